"""The results that ship must be those that today's code would compute."""

from dataclasses import replace

import numpy as np
import pytest

import metaxfam_core as mx
from metaxfam_core.analysis.results import Source, read_results
from metaxfam_core.api import finding
from metaxfam_core.criteria.costs import cost_matrix
from metaxfam_core.datasets.library import BUILT_IN_CELLS
from metaxfam_core.figures.finding import scenes
from metaxfam_core.storage import fit_files
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import built_in_studies, read_study
from metaxfam_core.study.stand_ins.teacher import taught_labels
from metaxfam_core.study.subsets import first_subsets
from tests.execution.rig import fitted_here

STALE = "The shipped results are stale. Rebuild them with `make results`."


def test_the_file_is_small():
    assert sum(path.stat().st_size for path in fit_files.SHIPPED.parent.iterdir()) <= 12_000_000


@pytest.mark.parametrize("name", built_in_studies())
def test_every_built_in_study_is_shipped_under_todays_model_versions(name):
    for planned in make_plan(read_study(name)).fits:
        prefix = fit_files.shipped().results.get(planned.series.prefix(), {})
        assert all(rows.key in prefix for rows in planned.rows), STALE


@pytest.fixture(scope="module", params=BUILT_IN_CELLS)
def from_cells(request):
    """A plan whose pool has nothing derived yet, and an id under which nothing is cached."""
    plan = make_plan(mx.Study(request.param))
    pool = replace(plan.labelled.pool, id=f"from the cells of {request.param}", memo={})
    return plan, replace(plan.labelled, pool=pool)


# The CNN's float32 rounding differs between processors, and training amplifies it.
@pytest.mark.parametrize(
    ("model", "preprocessing", "tolerance"),
    [("forest", "raw", 1e-6), ("ridge", "raw", 1e-6), ("ridge", "pca", 1e-2), ("cnn", "raw", 0.15)],
)
def test_shipped_fits_follow_from_the_cells(from_cells, model, preprocessing, tolerance):
    plan, labelled = from_cells
    series = plan.series("C33", model, preprocessing, 0)
    rows = list(map(Rows, first_subsets(plan.scope.families, 2, 2)))
    shipped = [fit_files.shipped().results[series.prefix()][each.key] for each in rows]
    refitted = [fitted_here(replace(plan, labelled=labelled), series, each).totals for each in rows]
    gaps = np.abs(np.array(refitted) / shipped - 1)
    assert (np.median(gaps) if model == "cnn" else gaps.max()) < tolerance, STALE


def test_shipped_rehearsals_follow_from_the_pilot():
    plan = make_plan(mx.Study("shifted-digits"))
    pool, shipped = plan.labelled.pool.aimed_at("digit"), plan.stand_in.labels("digit")
    taught = taught_labels(pool, pool.pilot_rows, pool.pilot_labels["digit"])
    assert np.mean(taught == shipped) > 0.99, STALE
    series, rows = plan.series("digit", "knn", "raw", 0, rehearsed=True), Rows((0, 1))
    stored = fit_files.shipped().results[series.prefix()][rows.key]
    np.testing.assert_allclose(fitted_here(plan, series, rows).totals, stored, err_msg=STALE)


def test_shipped_costs_follow_from_the_cells(from_cells, home):
    plan, labelled = from_cells
    subsets = first_subsets(plan.scope.families, 2, 5)
    read = read_results(make_plan(read_study(f"{plan.study.dataset}-pairs")), Source.SHIPPED)
    shipped = {name: read.costs(name, read.settings[0]).values for name in read.criteria}
    assert not (home / "tables").exists(), STALE
    assert np.isfinite(shipped.pop("rehearsal")).all(), STALE
    for name in shipped:
        criterion = read.criteria[name]
        found = cost_matrix(criterion, labelled.pool.aimed_at("C11"), subsets)
        np.testing.assert_allclose(found, shipped[name][:5], rtol=1e-3, atol=1e-4, err_msg=STALE)


def test_shipped_fits_are_reused_unless_a_fresh_run_is_asked_for():
    study = mx.Study("metaxfam-d", ["C22"], ["ridge"], ["pca"], max_subsets=4)
    assert mx.run(study, progress=False)["fitted"] == 0
    before = mx.results(study, "scores").score
    assert mx.run(study, workers=1, fresh=True, progress=False)["fitted"] == 4
    np.testing.assert_allclose(mx.results(study, "scores").score, before, rtol=1e-6)


def test_the_published_finding_is_reproduced():
    rho = mx.results("finding").set_index(["criterion", "target", "model"]).rho["mmd"]
    assert 0.45 <= rho["C22", "forest"] <= 0.65
    assert rho["C22", "cnn"] <= rho["C22", "forest"] - 0.2
    assert rho["C11", "forest"] < 0.05
    assert mx.results("finding", "agreement").rho.min() >= 0.45


def test_what_the_scenes_say_in_words_is_so():
    facts = scenes.facts(finding.story())
    assert facts["drop"].low > 0
    assert (
        min(facts["agreement"].values()) > max(facts["mmd"].values()) > facts["orders_agree"] + 0.5
    )
    assert len({tuple(order) for order in facts["orders"].values()}) == 4
    worst, typical = np.transpose([both["mmd"] for both in facts["rivals"].values()])
    assert 0.2 < typical.min() < typical.max() < 0.4
    assert worst.argmax() == 0
    assert all(
        np.greater(both["rehearsal"], both["mmd"]).all() for both in facts["rivals"].values()
    )
