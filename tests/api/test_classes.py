"""Studies of classes, and of few families, from the fits to the tables."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metaxfam_core as mx
from metaxfam_core.api.picks import _predictions as predictions_table
from metaxfam_core.api.results import read as read_study
from metaxfam_core.api.results import report_html
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.figures.picks import predictions_figure
from tests.support import as_studied, class_dataset, digit_dataset, saved, table_dataset

pytestmark = [
    pytest.mark.usefixtures("inline"),
    pytest.mark.filterwarnings("ignore:y_pred contains classes"),
]
REFERENCE = {"ridge": RidgeClassifier, "knn": KNeighborsClassifier}


def ran(dataset, **grid):
    study = mx.Study(saved(dataset), **{"models": ["ridge", "knn"]} | grid)
    assert not mx.run(study, progress=False)["failed"]
    return study


def scores(study, score=None):
    table = mx.results(study, "scores", score)
    return {(row.model, tuple(row.families)): row.score for row in table.itertuples()}


@pytest.mark.parametrize("make", [digit_dataset, class_dataset])
def test_accuracies_equal_a_scikit_learn_loop(make):
    dataset = as_studied(make(families=5))
    study, (y,) = ran(dataset), dataset.targets.values()
    x = dataset.inputs.reshape(len(y), -1) / (255 if dataset.images else 1)
    scored = np.isin(np.arange(len(y)), make_pool(dataset).scored_rows)
    worst, mean, balanced = (
        scores(study, s) for s in ("worst_accuracy", "mean_accuracy", "balanced_accuracy")
    )
    usual = scores(study)
    for name, build in REFERENCE.items():
        for pair in combinations(range(5), 2):
            model = build() if dataset.images else make_pipeline(StandardScaler(), build())
            train = np.isin(dataset.family_index, pair)
            predicted = model.fit(x[train], y[train]).predict(x)
            unseen = [scored & (dataset.family_index == f) for f in range(5) if f not in pair]
            plain, even = (
                [measure(y[rows], predicted[rows]) for rows in unseen]
                for measure in (accuracy_score, balanced_accuracy_score)
            )
            key = name, tuple(sorted(dataset.families[f] for f in pair))
            expected = min(plain), np.mean(plain), np.mean(even)
            assert usual[key] == pytest.approx(min(even), abs=1e-9)
            assert (worst[key], mean[key], balanced[key]) == pytest.approx(expected, abs=1e-9)


def test_renumbering_the_classes_changes_no_result():
    dataset = digit_dataset(families=4, rows=30)
    codes = np.random.default_rng(0).permutation(10)[dataset.targets["digit"].astype(int)]
    other = replace(dataset, name="renumbered", targets={"digit": codes.astype(float)})
    # Nearest neighbours are left out: a tied vote goes to the lowest class, as in scikit-learn.
    first, second = (ran(each, models=["ridge", "forest"]) for each in (dataset, other))
    for score in ("worst_accuracy", "balanced_accuracy"):
        assert scores(first, score) == pytest.approx(scores(second, score))
    a, b = (mx.results(each).set_index(["model", "criterion"]).rho for each in (first, second))
    np.testing.assert_allclose(a, b[a.index])


def test_every_table_and_the_report_speak_of_classes():
    study = ran(class_dataset())
    table = mx.results(study)
    assert {"otdd", "leep", "proxy_a_distance", "label_shift"} <= set(table.criterion)
    assert "numbers to predict: Response cover, Response span." in " ".join(table.attrs["notes"])
    for name in ("verdicts", "agreement", "costs", "each_family", "factors", "fragility"):
        assert len(mx.results(study, name))
    assert mx.results(study, score="each_family").rho.notna().any()
    assert "Worst balanced accuracy" in report_html(study)
    with pytest.raises(mx.UserError, match="Allowed: worst_balanced_accuracy"):
        mx.results(study, score="worst_r2")
    with pytest.raises(mx.UserError, match="needs numbers to predict"):
        mx.results(replace(study, criteria=["response_span"]))


def test_the_score_says_which_kind_of_target_is_read():
    numbers, classes = table_dataset(families=5), class_dataset(families=5)
    both = replace(classes, targets=classes.targets | {"z": numbers.targets["z"]})
    study = ran(both, targets=["kind", "z"])
    with pytest.warns(UserWarning, match="leaves out z. For numbers, ask for .* worst_r2"):
        assert set(mx.results(study).target) == {"kind"}
    alone = ran(numbers, targets=["z"])
    with pytest.warns(UserWarning, match="leaves out kind"):
        assert scores(study, "mean_r2") == scores(alone, "mean_r2")
    across = mx.results([alone, replace(study, targets=["kind"])], score="mean_r2")
    assert across.attrs["notes"][-1] == "Scores: toy, mean_r2; kinds, balanced_accuracy."


def test_a_plugged_in_model_must_suit_the_target():
    @mx.model(version=1)
    def logistic(seed):
        return LogisticRegression()

    @mx.model(version=1)
    def line(seed):
        return Ridge()

    @mx.model(classes=True, version=1)
    def declared(seed):
        return LogisticRegression()

    def reasons(dataset, model):
        study = mx.Study(dataset, models=[model], budgets=[1])
        mx.run(study, progress=False)
        return " ".join(mx.results(study, "failures").reason)

    dataset = class_dataset(families=4)
    dataset.targets["kind"][:30] = 3  # Logistic regression refuses a single class.
    classes, codes = saved(dataset), saved(replace(dataset, name="codes", classes={}))
    assert not reasons(classes, "logistic")
    with pytest.warns(UserWarning, match="too few stored fits"):
        assert "--classes" in reasons(codes, "logistic")
    with pytest.warns(UserWarning, match="too few stored fits"):
        assert "needs a classifier" in reasons(classes, "line")
    with pytest.raises(mx.UserError, match="--classes"):
        reasons(codes, "declared")


def test_an_outside_models_accuracies_are_kept():
    study = mx.Study(saved(class_dataset(families=4)))
    table, outside = mx.planned_subsets(study), replace(study, models=["net"])
    assert list(table.columns) == ["target", "families", "unseen", "accuracy", "balanced_accuracy"]
    table["accuracy"] = np.random.default_rng(0).random(len(table))
    with pytest.raises(mx.UserError, match="from 0 to 1"):
        mx.import_scores(study, table.assign(accuracy=100 * table.accuracy), "net")
    assert mx.import_scores(study, table, "net") == 6
    given = table.groupby(table.families.map(lambda names: ("net", tuple(names)))).accuracy
    assert scores(outside, "worst_accuracy") == pytest.approx(dict(given.min()))
    assert "no balanced accuracy" in mx.results(outside, score="balanced_accuracy").cause[0]
    mx.import_scores(study, table.assign(balanced_accuracy=table.accuracy / 2), "net", replace=True)
    assert scores(outside, "balanced_accuracy") == pytest.approx(dict(given.mean() / 2))


@pytest.mark.parametrize("families", [3, 10])
@pytest.mark.parametrize("make", [table_dataset, class_dataset])
def test_leaving_one_family_out_gives_scores_agreement_and_rho(make, families):
    study = ran(make(families=families), budgets=[families - 1])
    assert len(scores(study)) == 2 * families
    assert mx.results(study, "agreement").rho.notna().all()
    mmd = mx.results(study).query("criterion == 'mmd'")
    assert mmd.rho.notna().all()
    assert mmd.low.isna().all()
    assert mmd.cause.str.startswith("No interval").all()
    assert mmd.p.notna().all() == (families > 3 and mx.results(study, "floor").learned.all())
    assert mx.results(study, score="each_family").cause.str.contains("smaller budget").all()
    assert "jackknife" not in report_html(study)


def test_predictions_are_shown_by_class_name():
    results = read_study(mx.Study(saved(class_dataset(families=4)), models=["ridge"]))
    always_b = np.ones(len(results.plan.labelled.pool.distinct_inputs))
    table = predictions_table(results, results.settings[0], (0, 1), always_b)
    assert set(table.predicted) == {"b"}
    hover = predictions_figure(table, "kind", str).data[0].hovertext
    assert f"100% of a taken for b ({(table.true[~table.trained_on] == 'a').sum()})" in hover


def test_classes_get_a_recommendation_from_a_search_of_bounded_length():
    name = saved(class_dataset(families=12, rows=12))
    assert mx.recommend(name, "kind", 2).attrs["exhaustive"]
    longer = mx.recommend(name, "kind", 5, criterion="pilot_probe")
    assert not longer.attrs["exhaustive"]
    assert longer.cost.is_monotonic_increasing
    assert longer.cost.between(0, 1).all()
