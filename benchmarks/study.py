"""Whole studies through `metaxfam run`, on the wall clock, with start-up and storing included."""

import time
from collections.abc import Iterator

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestRegressor

from benchmarks.timing import Comparison, measure, scratch_workspace
from metaxfam_core.datasets.library import BUILT_IN_CELLS
from metaxfam_core.study.plan import core_count, make_plan
from metaxfam_core.study.spec import Study
from tests.support import command

_PEER_STRIDE = 12


def comparisons() -> Iterator[Comparison]:
    run(Study("metaxfam-d", models=("forest", "cnn"), max_subsets=2))  # Compiles the kernels.
    for dataset in BUILT_IN_CELLS:
        study = Study(dataset, ("C11", "C22", "C33"), ("forest",), budgets=(2, 4))
        fits = sum(len(planned.rows) for planned in make_plan(study).fits)
        case = f"{dataset}, {fits:,} fits, budgets 2 and 4, {core_count()} cores"
        peer = f"joblib and scikit-learn, from 1 fit in {_PEER_STRIDE}"
        yield Comparison("Forest study", case, peer, _joblib_seconds(study), run(study)[0])
    study = Study("metaxfam22", models=("cnn",), max_subsets=120)
    one, two = (run(study, "--workers", str(count))[0] for count in (1, 2))
    yield Comparison("CNN study", "metaxfam22, 120 pairs, two workers", "one worker", one, two)


def run(study: Study, *flags: str) -> tuple[float, float]:
    with scratch_workspace() as home:
        path = home.parent / "study.toml"
        path.write_text(study.to_toml(), encoding="utf-8")
        return measure(command("run", path, "--fresh", *flags))


def _joblib_seconds(study: Study) -> float:
    plan = make_plan(study)
    pool = plan.labelled.pool
    inputs = (
        pool.distinct_inputs[pool.input_index].reshape(len(pool.input_index), -1).astype(np.float32)
    )
    jobs = [
        (planned.series.target, rows.families) for planned in plan.fits for rows in planned.rows
    ]
    sample = [
        (plan.labelled.labels[t], pool.family_index, subset) for t, subset in jobs[::_PEER_STRIDE]
    ]
    with Parallel(core_count()) as parallel:
        parallel(delayed(_fit)(inputs, *job) for job in sample[:4])  # Its start-up is not counted.
        start = time.perf_counter()
        parallel(delayed(_fit)(inputs, *job) for job in sample)
        return (time.perf_counter() - start) * len(jobs) / len(sample)


def _fit(
    inputs: np.ndarray, labels: np.ndarray, family: np.ndarray, subset: tuple[int, ...]
) -> np.ndarray:
    rows = np.isin(family, subset)
    forest = RandomForestRegressor(50, max_features=0.3, min_samples_leaf=2, random_state=0)
    return np.bincount(
        family, (forest.fit(inputs[rows], labels[rows]).predict(inputs) - labels) ** 2
    )
