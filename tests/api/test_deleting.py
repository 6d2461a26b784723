"""Nothing disappears unannounced, and what others use is spared."""

from dataclasses import replace

import pytest

import metaxfam_core as mx
from metaxfam_core.api import storage, studies
from metaxfam_core.cli import main
from metaxfam_core.execution import queue
from metaxfam_core.study.rows import Rows
from tests.support import listed, table_dataset, wait_until

pytestmark = [
    pytest.mark.usefixtures("inline"),
    pytest.mark.filterwarnings("ignore:(Kept|This takes|Replacing)"),
]


def imported(name, seed=0, **options):
    data = table_dataset(families=6, seed=seed)
    mx.import_arrays(data.inputs, data.targets, data.family_index, name, **options)


def ran(name, dataset="d", **grid):
    study = listed(mx.Study(dataset, **{"models": "ridge"} | grid), name).study
    mx.run(study, progress=False)
    return study


def listing(column="done"):
    return mx.list_studies().set_index("name")[column].to_dict()


@pytest.mark.parametrize("order", [("d", "scratch"), ("scratch", "d")])
def test_clearing_a_dataset_spares_its_twin_and_counts_each_fit_once(order):
    grids = {"d": {"max_subsets": 10}, "scratch": {"budgets": [2, 3]}}
    for name in order:
        imported(name)
        ran(name, name, **grids[name])
    assert mx.storage().fits.sum() == 35
    with pytest.warns(UserWarning) as said:
        assert mx.clear("scratch") == 25
    assert [str(each.message) for each in said] == [
        "This takes fits from the study 'scratch'.",
        "Kept 10 fits that studies still use.",
    ]
    assert listing() == {"d": 10, "scratch": 10}
    assert mx.storage().fits.sum() == 10


def test_one_studys_own_fits_can_be_cleared_and_others_are_named_first():
    imported("d")
    ran("few", max_subsets=5)
    ran("both", models=["ridge", "knn"], max_subsets=8)
    ran("all")
    with pytest.raises(mx.UserError, match=r"3 studies: 'all', 'both', 'few'.*--yes"):
        mx.clear("d")
    assert mx.clear_study("few") == 0
    assert mx.delete_study("all", fits=True) == 7
    assert listing() == {"few": 5, "both": 16}
    assert mx.delete_study("both") == 0
    assert mx.clear("d", unused=True) == 11
    assert (listing(), storage.stored_fits()) == ({"few": 5}, [storage.StoredFits("d", "ridge", 5)])
    ran("again")
    assert mx.clear("d", yes=True) == 15
    assert listing() == {"few": 0, "again": 0}


def test_studies_are_named_before_their_dataset_changes_and_say_so_afterwards():
    imported("d")
    ran("mine")
    with pytest.raises(mx.UserError, match=r"exists.*used by the study 'mine'"):
        imported("d", seed=1)
    with pytest.warns(UserWarning, match="Replacing the dataset 'd'.*'mine'"):
        imported("d", seed=1, replace=True)
    assert listing("state") == {"mine": "replaced"}
    imported("d", replace=True)
    assert listing("state") == {"mine": "finished"}

    with pytest.raises(mx.UserError, match="used by the study 'mine'"):
        mx.delete_dataset("d")
    mx.delete_dataset("d", yes=True)
    assert listing("state") == {"mine": "deleted"}
    imported("d", seed=2)
    assert listing("state") == {"mine": "replaced"}
    assert mx.clear_study("mine") == 15
    ran("mine")
    assert listing("state") == {"mine": "finished"}


def test_work_stops_when_its_dataset_is_replaced_or_deleted(monkeypatch):
    imported("d")
    study = ran("mine", max_subsets=1)
    queue.submit(queue.Request(study, (Rows((0, 1)),)))
    mx.delete_dataset("d", yes=True)
    assert not queue.pending()

    @mx.model(version=1)
    def replacing(seed):
        imported("d", seed=1, replace=True)

    imported("d")
    monkeypatch.setattr("metaxfam_core.execution.worker._POLL_SECONDS", 0)
    monkeypatch.setattr("metaxfam_core.execution.worker.packed", lambda model: model)
    with pytest.raises(mx.UserError, match="The dataset d was replaced"):
        ran("running", models="replacing")
    assert listing("state")["running"] == "replaced"


def copied(name):
    data = table_dataset(families=6)
    data.inputs[1::3] = data.inputs[::3]
    mx.import_arrays(data.inputs, data.targets, data.family_index, name)


@pytest.mark.parametrize("deduplicate", [True, "control"])
def test_clearing_takes_only_what_was_named_whichever_pool_a_study_has(deduplicate):
    copied("d")
    ran("plain")
    ran("other pool", deduplicate=deduplicate)
    assert mx.clear("d", unused=True) == 0
    assert listing() == {"plain": 15, "other pool": 15}
    assert mx.clear_study("other pool") == 15
    assert listing() == {"plain": 15, "other pool": 0}


def test_a_study_without_duplicates_keeps_its_fits_while_its_data_is_away():
    copied("d")
    ran("distinct", deduplicate=True)
    imported("d", seed=1, replace=True)
    assert mx.clear("d", unused=True) == 0
    mx.delete_dataset("d")
    copied("d")
    assert (listing(), listing("state")) == ({"distinct": 15}, {"distinct": "finished"})


def test_the_fits_of_a_comparison_are_counted_and_cleared_like_any_other():
    imported("d")
    ran("mine", max_subsets=1, budgets=[3])
    mx.compare("d", "y", ["0", "1"], "ridge")
    assert mx.storage().fits.sum() == 1 + 5
    assert (mx.clear("d", unused=True), mx.storage().fits.sum()) == (5, 1)


@pytest.mark.parametrize("by", ["name", "file"])
def test_a_listed_study_is_found_beside_a_plugin_option(rig, inline, tmp_path, by):
    file = tmp_path / "mine.toml"
    file.write_text(replace(rig.study, plugins=(), max_subsets=1).to_toml())
    plugin = ["--plugin", *rig.study.plugins]
    main([*plugin, "run", str(file)])
    queue.submit(queue.Request(studies.find("mine").study))
    main([*plugin, "pause", "mine" if by == "name" else str(file)])
    assert not queue.pending()


def test_a_grid_keeps_its_first_name():
    imported("d")
    study = listed(mx.Study("d"), "first").study
    assert listed(study, "second").name == "first"
    listed(replace(study, max_subsets=3), "first")
    with pytest.raises(mx.UserError, match=f"2 studies are named 'first'.*{study.id}"):
        mx.pause("first")


def test_commands_list_pause_resume_and_delete(rig, capsys):
    def say(*words):
        main(list(map(str, words)))
        return "".join(capsys.readouterr())

    listed(rig.study, "mine")
    rig.hold_after(2)
    assert "Resumed" in say("resume", "mine")
    rig.held_process()
    assert "running" in say("studies")
    say("pause", rig.file)
    # Once released, these quick fits could all end before the worker next looks at the queue.
    wait_until(lambda: not queue.read_status().progress)
    rig.release()
    wait_until(lambda: not queue.worker_is_running())
    assert "paused" in say("studies")
    done = listing()["mine"]
    with pytest.raises(SystemExit):
        say("delete-dataset", "toy")
    assert "used by the study 'mine'" in capsys.readouterr().err
    assert f"Fits deleted: {done}." in say("delete-study", rig.study.id, "--fits")
    assert "Deleted" in say("delete-dataset", "toy")
    assert mx.list_studies().empty
