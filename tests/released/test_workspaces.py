"""What each release stored, printed and documented still holds."""

import gzip
import json
import re
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.api import browsing, picks, progress
from metaxfam_core.api.results import read
from metaxfam_core.datasets.library import save_dataset
from metaxfam_core.execution import queue
from metaxfam_core.storage import fit_store, workspace
from metaxfam_core.storage.cache import memory
from metaxfam_core.study.listing import read_list
from metaxfam_core.study.spec import study_from_mapping
from tests.support import table_dataset, wait_until

HERE = Path(__file__).parent
# The changelog says why verdicts changed, and before that 0.1.0's intervals and their tests.
JUDGED = ["verdict", "reason", "tied_with_leader"]
REDEFINED = {"0.1.0": [*JUDGED, "low", "high", "p", "p_holm"], "0.2.0": JUDGED}
TESTED = ["p", "p_holm", "beats_control", "changes_with"]
ROW_NAMES = ("target", "model", "preprocessing", "budget", "criterion", "a", "b", "seed", "factor")
pytestmark = pytest.mark.filterwarnings("ignore:Some fits of")


def recorded(release, name="tables"):
    return json.loads(gzip.decompress((HERE / release / f"{name}.json.gz").read_bytes()))


@pytest.fixture
def restore(home):
    """Copies a release's workspace, with its studies pointed at the plug-ins here."""

    def copy(release):
        shutil.copytree(HERE / release / "workspace", home)
        files = {"plugin.py": HERE / release / "plugin.py", "earlier.py": HERE / "0.1.0/plugin.py"}
        for path in list((home / "studies").iterdir()):
            content = json.loads(path.read_text())
            if names := content["study"].get("plugins"):
                content["study"]["plugins"] = [str(files[Path(each).name]) for each in names]
                path.unlink()
                moved = path.with_stem(study_from_mapping(content["study"]).id)
                moved.write_text(json.dumps(content))

    return copy


def opened():
    found, problems = read_list()
    assert not problems
    return {each.name: each for each in found}


def in_order(table):
    table = table.map(lambda value: "+".join(value) if isinstance(value, list) else value)
    names = [name for name in (*ROW_NAMES, "family", "families", "training") if name in table]
    return table.set_index(names).sort_index()


def assert_as_printed(found, records, redefined=()):
    if not records:
        assert found.empty
        return
    expected = in_order(pd.DataFrame(records)).drop(columns=list(redefined), errors="ignore")
    found = in_order(found).loc[expected.index, expected.columns]
    # Small studies have gained tests.
    found = found.mask(expected.isna() & expected.columns.isin(TESTED))
    pd.testing.assert_frame_equal(found, expected.astype(found.dtypes), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(("release", "name"), [(r, n) for r in REDEFINED for n in recorded(r)])
def test_it_prints_the_same_tables(restore, quick, monkeypatch, release, name):
    """With no floor, and with the score that was the default for classes."""
    monkeypatch.setattr("metaxfam_core.analysis.floor._MARGIN", -float("inf"))
    memory.clear()
    restore(release)
    printed = recorded(release)[name]
    study = opened()[f"{name} (outdated)" if (release, name) == ("0.1.0", "tiny") else name].study
    # Agreement between criteria depends on which there are, so later ones are left out.
    study = replace(study, criteria=[each["criterion"] for each in printed["criteria"]])
    results = read(study, printed["scores"][0].get("score_name"))
    for kind, records in printed.items():
        found = mx.results(results, kind).replace("-outdated", "", regex=True)
        assert_as_printed(found, records, REDEFINED[release])
    memory.clear()


@pytest.mark.parametrize("release", REDEFINED)
def test_every_study_and_fit_is_there_and_none_is_repeated(restore, quick, monkeypatch, release):
    restore(release)
    # A study's state waits only briefly for the check of a plug-in, which a busy machine can miss.
    monkeypatch.setattr("metaxfam_core.execution.checking._PAGE_SECONDS", 90)
    studies = opened()
    phases = {name: progress.state(each).phase for name, each in studies.items()}
    unfinished = {"interrupted": "interrupted", "tiny": "paused"}
    unfinished = unfinished if release == "0.1.0" else {"interrupted": "paused"}
    names = [*recorded("0.1.0"), *recorded(release), "tiny (outdated)"]
    assert phases == dict.fromkeys(names, "finished") | unfinished
    fits = mx.storage().dropna(subset="model").set_index(["dataset", "model"]).fits
    forests = 33 if release == "0.1.0" else 33 + 4 + 16
    assert fits["sites"].to_dict() == {"forest": forests, "lasso": 28, "net": 28, "ridge": 34}
    assert (fits["cells"].tolist(), fits["tiny", "forest-outdated"]) == ([20] * 6, 10)
    for name in studies.keys() - unfinished:
        assert mx.run(studies[name].study, progress=False)["fitted"] == 0
    assert not fit_store.entries("catalogue") and not fit_store.entries("adopted")
    predicted, missing = picks.predictions(read(mx.Study("sites", "y", "ridge")), (0, 3, 5))
    assert len(predicted["ridge"]) and not any(missing)


def test_comparisons_and_splits_need_no_new_fit(restore):
    restore("0.2.0")
    for name, records in recorded("0.2.0", "answers").items():
        question, dataset = name.split()
        target = "kind" if dataset == "kinds" else "y"
        if question == "compare":
            found, missing = picks.comparison(
                read(mx.Study(dataset, target, "forest")), (0, 2), (1,)
            )
            assert_as_printed(found, records)
        else:
            found, missing = browsing.split_scores(dataset, target)
            assert found.iloc[:, 2].tolist() == pytest.approx(
                pd.DataFrame(records).iloc[:, 2].tolist()
            )
        assert not any(missing)
    assert not queue.pending()


def test_fits_that_a_unit_spoilt_keep_a_name_of_their_own(restore, inline):
    """The target of `tiny` is that of `sites` times 1e-12. Its forest learnt nothing."""
    restore("0.1.0")
    with pytest.warns(UserWarning, match="kept as the model forest-outdated"):
        studies = opened()
    with pytest.warns(UserWarning, match="too few stored fits"):
        assert set(mx.results(studies["tiny"].study, "scores").model) == {"ridge"}
    assert mx.run(studies["tiny"].study, progress=False)["fitted"] == 10
    before, after, usual = (
        in_order(mx.results(studies[name].study, "scores").replace("forest-outdated", "forest"))
        for name in ("tiny (outdated)", "tiny", "sites")
    )
    gaps = [(table.score - usual.score[after.index]).abs().mean() for table in (before, after)]
    assert gaps[1] < gaps[0] / 5


def test_fits_whose_data_is_away_come_back_with_it(restore, home, tmp_path):
    restore("0.1.0")
    away = shutil.move(home / "datasets" / "tiny.npz", tmp_path)
    study = opened()["tiny"].study
    shutil.move(away, home / "datasets")
    scores = mx.results(replace(study, models=["forest-outdated", "ridge-outdated"]), "scores")
    assert scores.score.notna().sum() == 20


def test_its_table_takes_labels_and_new_rows(restore, quick):
    restore("0.2.0")
    rows = mx.recommend("sites", "y", labels=6)
    predicted = mx.predict("sites", "y", model="ridge", rows=rows[list(table_dataset().columns)])
    assert predicted.predicted.corr(rows.y) > 0.5
    assert mx.add_labels("sites", rows) == 0
    assert mx.add_labels("sites", rows.assign(y=rows.y + 1), replace=True) == 6


def test_uploaded_costs_follow_the_content_and_not_the_name(restore):
    restore("0.1.0")
    assert "uploaded" in read(mx.Study("sites")).criteria
    save_dataset(table_dataset("sites", seed=1), replace=True)
    assert "uploaded" not in read(mx.Study("sites")).criteria


@pytest.mark.parametrize("step", ["fit_store.record", "workspace.write_json"])
def test_a_migration_that_is_cut_short_loses_nothing(restore, home, monkeypatch, step):
    def contents():
        fits = {prefix: fit_store.entries(prefix) for prefix in fit_store.revisions()}
        return fits, fit_store.index(), fit_store.sources(), sorted(opened())

    def stop_at_the_marker(path, content, write=workspace.write_json):
        return cut() if path.name == "workspace.json" else write(path, content)

    def cut(*_):
        raise KeyboardInterrupt

    restore("0.2.0")
    expected = contents()
    shutil.move(home, home.with_name("first"))
    restore("0.2.0")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        stop = cut if step == "fit_store.record" else stop_at_the_marker
        patched.setattr(f"metaxfam_core.storage.{step}", stop)
        opened()
    assert contents() == expected


def test_threads_that_open_it_at_once_all_wait_for_the_migration(restore):
    restore("0.2.0")
    with ThreadPoolExecutor(4) as threads, warnings.catch_warnings(action="ignore"):
        found = list(threads.map(lambda _: len(fit_store.own_index()), range(4)))
    assert found == [len(fit_store.own_index())] * 4 != [0] * 4


def test_its_interrupted_study_resumes(restore):
    restore("0.1.0")
    mx.resume(study := opened()["interrupted"])
    wait_until(lambda: progress.state(study).phase == "finished")
    assert len(mx.results(study.study, "scores")) == 6


def test_its_documented_examples_run(tmp_path):
    text = (HERE / "0.1.0" / "examples.md").read_text()
    (tmp_path / "examples.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)))
    done = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "median_gap" in done.stdout
    assert "'cached': 90, 'fitted': 45" in done.stdout
    assert "extra_trees/raw" in done.stdout
