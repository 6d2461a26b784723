"""What a study's data can say against its verdicts: a constant guess, and shared rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

import metaxfam_core as mx
from metaxfam_core.api.results import report_html
from metaxfam_core.cli import main
from metaxfam_core.study.spec import built_in_studies
from tests.analysis.test_calibration import noise_table
from tests.support import class_dataset, saved, table_dataset

pytestmark = pytest.mark.usefixtures("quick")


def ran(table, models=("ridge", "knn"), **options):
    name = saved(table) if not isinstance(table, pd.DataFrame) else "own"
    if isinstance(table, pd.DataFrame):
        mx.import_data(table, name, "site", "y")
    mx.run(study := mx.Study(name, models=models, **options), progress=False)
    return study


@pytest.mark.parametrize(
    ("dataset", "dummy", "scores"),
    [
        (table_dataset, DummyRegressor, ["mean_r2", "worst_rmse"]),
        (class_dataset, DummyClassifier, ["balanced_accuracy", "mean_accuracy"]),
    ],
)
def test_the_constant_is_scikit_learns_and_a_model_that_equals_it_gives_no_evidence(
    dataset, dummy, scores
):
    @mx.model()
    def constant(seed):
        return dummy()

    study = ran(dataset(), ["knn", "constant"])
    for score in scores:
        own = mx.results(study, "transfer", score).query("model == 'constant'")
        assert own.score.tolist() == pytest.approx(own.constant.tolist())
    assert mx.results(study, "floor").set_index("model").learned.to_dict() == {
        "knn": True,
        "constant": False,
    }
    found = mx.results(study, "verdicts", "each_family")
    alone = (
        mx.results(study, "criteria", "each_family").query("model == 'knn'").set_index("criterion")
    )
    assert found.rho.tolist() == pytest.approx(alone.rho[found.criterion].tolist(), nan_ok=True)
    assert "holds" not in set(found.verdict)
    assert any("does not beat a constant guess" in note for note in found.attrs["notes"])


def test_on_noise_every_output_leads_with_nothing_learned(tmp_path, capsys):
    study = ran(noise_table(0, "spreads"))
    found = mx.results(study, "verdicts").set_index("criterion")
    assert set(found.verdict) == {"nothing learned"} and found.rho.pilot_probe > 0.5
    assert found.p.isna().all() and found.beats_control.isna().all()
    assert set(mx.results(study, "overall").verdict) == {"nothing learned"}
    (tmp_path / "s.toml").write_text(study.to_toml())
    main(["results", str(tmp_path / "s.toml")])
    assert capsys.readouterr().err.startswith("Nothing learned")
    report = report_html(study).partition("<body>")[2]
    assert (
        report.index("Nothing learned") < report.index("<h2>") and "the best control" not in report
    )


@pytest.mark.parametrize("name", built_in_studies())
def test_every_model_of_a_built_in_study_passes(name):
    assert mx.results(name, "floor").learned.all()


def test_a_rare_class_weighs_as_much_as_a_common_one():
    random, table = np.random.default_rng(0), noise_table(0, "sizes")
    table["y"] = np.where(random.random(len(table)) < 0.02 + 0.03 * table.site, "yes", "no")
    study = ran(table)
    assert set(mx.results(study, "scores").score_name) == {"worst_balanced_accuracy"}
    assert set(mx.results(study, "transfer", "each_family").score_name) == {"balanced_accuracy"}
    for score in (None, "each_family", "mean_accuracy"):
        assert set(mx.results(study, "verdicts", score).verdict) == {"nothing learned"}


def test_scores_that_were_imported_with_plain_accuracy_alone_are_still_ranked():
    study = mx.Study(saved(class_dataset()))
    table = mx.planned_subsets(study)
    mx.import_scores(study, table.assign(accuracy=np.linspace(0.6, 0.9, len(table))), "net")
    for score in (None, "each_family"):
        with pytest.warns(UserWarning, match="plain accuracy is used"):
            assert mx.results(mx.Study("kinds", models="net"), score=score).rho.notna().any()


def test_memorised_rows_earn_no_criterion_a_holds():
    """Every family is drawn alike, so only the rows that neighbours share set subsets apart."""

    @mx.model()
    def nearest(seed):
        from sklearn.neighbors import KNeighborsRegressor

        return KNeighborsRegressor(1)

    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(600, 3))).add_prefix("x")
    rows["y"] = 3 * rows.x0 + random.normal(size=600)
    parts = [
        rows.take(np.arange(60 * site, 60 * site + 80) % 600).assign(site=site)
        for site in range(10)
    ]
    study = ran(pd.concat(parts, ignore_index=True), ["nearest", "forest"])
    found = mx.results(study, "verdicts", "each_family").set_index("criterion")
    assert found.p.nearest_neighbor < 0.01 and "holds" not in set(found.verdict)
    assert "memorise" in found.reason.nearest_neighbor


def test_metaxfam22_still_shows_the_published_finding():
    mmd = mx.results({"dataset": "metaxfam22"}, "verdicts").set_index("criterion").loc["mmd"]
    assert (mmd.verdict, mmd.changes_with) == ("depends", ["model"])
