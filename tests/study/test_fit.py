from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from metaxfam_core import Study, model, results, run
from metaxfam_core.api.browsing import split_scores
from metaxfam_core.execution.attended import run_to_end
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.rows import FOLDS, Rows
from tests.execution.rig import fitted_here
from tests.support import as_studied, cell_dataset, saved, table_dataset


def one_fit(plan, subset, seed=0):
    return fitted_here(plan, plan.series(*plan.settings[0][:3], seed), Rows(subset))


def table_with_gaps():
    dataset = table_dataset()
    dataset.inputs[::7, 1] = dataset.inputs[-5, 2] = np.nan
    return as_studied(dataset)


def test_scores_equal_a_direct_computation(inline):
    dataset = table_with_gaps()
    study = Study(saved(dataset), models="ridge", max_subsets=6)
    run(study, progress=False)
    family, y = np.array(dataset.families)[dataset.family_index], dataset.targets["y"]
    scored = ~np.isin(np.arange(len(y)), make_plan(study).labelled.pool.pilot_rows)
    table = results(study, "scores")
    assert len(table) == 6
    for names, score in zip(table.families, table.score, strict=True):
        train = np.isin(family, names)
        x = np.where(
            np.isnan(dataset.inputs), np.nanmedian(dataset.inputs[train], 0), dataset.inputs
        )
        x = (x - x[train].mean(0)) / x[train].std(0)
        predicted = Ridge().fit(x[train], y[train]).predict(x)
        unseen = [scored & (family == name) for name in set(family) - set(names)]
        assert score == pytest.approx(min(r2_score(y[rows], predicted[rows]) for rows in unseen))


def test_pilot_rows_are_never_scored():
    dataset = table_dataset()
    plan = make_plan(Study(saved(dataset), models="ridge"))
    spoilt = dataset.targets["y"].copy()
    spoilt[plan.labelled.pool.pilot_rows[20:]] = 1e9
    labelled = replace(plan.labelled, labels={"y": spoilt})
    fitted = one_fit(replace(plan, labelled=labelled), (0, 1))
    errors = (fitted.predictions - dataset.targets["y"])[labelled.scored_rows]
    assert fitted.totals == pytest.approx((errors**2).reshape(9, 20).sum(axis=1))


def test_rows_are_read_back_from_their_key():
    every = [Rows(), Rows((0, 12)), Rows((3,), 40, (1, 2), pilot=True), Rows(fold=2, distinct=True)]
    assert [Rows.from_key(each.key) for each in every] == every
    assert [each.key for each in every[1:3]] == ["0.12", "3 reserved=40 barred=1.2 pilot=1"]


def test_a_split_score_is_that_of_its_folds_pooled_predictions(inline):
    dataset = as_studied(table_dataset())
    [request] = split_scores(saved(dataset), "y")[1].requests
    run_to_end(plan := make_plan(request.study), request)
    for split, duplicates, score in split_scores("toy", "y")[0].itertuples(index=False):
        predicted = np.full(270, np.nan)
        for fold in range(1, FOLDS + 1):
            rows = Rows(fold=fold, by_family=split == "family", distinct=not duplicates)
            scored = rows.scored(plan.labelled, "y")
            assert sorted([*scored, *rows.training(plan.labelled.pool)]) == list(range(270))
            predicted[scored] = fitted_here(plan, plan.fits[0].series, rows).predictions[scored]
        assert score == pytest.approx(r2_score(dataset.targets["y"], predicted))


def test_unseen_rows_do_not_reach_scaling_or_filling():
    dataset = table_with_gaps()
    moved = replace(dataset, name="moved", inputs=dataset.inputs.copy())
    moved.inputs[dataset.family_index >= 4] += 1000
    before, after = (
        one_fit(make_plan(Study(saved(each), models="ridge")), (0, 1)).totals
        for each in (dataset, moved)
    )
    assert after[:4] == pytest.approx(before[:4], rel=1e-12)
    assert (after[4:] != before[4:]).all()


def test_naming_test_families_needs_no_refit(inline):
    study = Study(saved(table_dataset()), models="ridge", max_subsets=20)
    run(study, progress=False)
    held_out = replace(study, test_families=("f0", "f5"))
    counts = run(held_out, progress=False)
    assert counts["fitted"] == 0 < counts["cached"] < 20
    assert not any({"f0", "f5"} & set(names) for names in results(held_out, "scores").families)


def test_a_model_that_writes_to_its_inputs_spoils_no_later_fit():
    class Scribbler:
        def fit(self, X, y):
            self.level = X.mean() + y.mean()
            X[:], y[:] = 7, 7

        def predict(self, X):
            X += 1
            return X[:, 0] + self.level

    @model()
    def scribbler(seed):
        return Scribbler()

    plan = make_plan(Study(saved(table_dataset()), models="scribbler", preprocessing="pca2"))
    assert one_fit(plan, (0, 1)).totals.tolist() == one_fit(plan, (0, 1)).totals.tolist()


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_model_learns_and_repeats_itself(name):
    cases = [(cell_dataset(families=4), "pca8")]
    cases += [(cell_dataset("raw", 4), "raw")]
    cases += [] if BUILT_IN[name].images else [(table_with_gaps(), "raw")]
    for dataset, preprocessing in cases:
        plan = make_plan(Study(saved(dataset), models=name, preprocessing=preprocessing))
        labelled, target = plan.labelled, plan.settings[0].target
        sums, predictions = one_fit(plan, (0, 2), seed=3)
        assert predictions.shape == (len(labelled.pool.distinct_inputs),)
        assert one_fit(plan, (0, 2), seed=3).totals.tolist() == sums.tolist()
        train = np.isin(labelled.pool.family_index, (0, 2))
        fitted = predictions[labelled.pool.input_index[train]]
        assert r2_score(labelled.labels[target][train], fitted) > 0.3
