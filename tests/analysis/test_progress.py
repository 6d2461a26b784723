"""Large results are worked out in steps, and come out as small ones do."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from metaxfam_core import Study, results
from metaxfam_core.analysis.statistics.ranks import centred_ranks
from metaxfam_core.api.first_results import working_out
from metaxfam_core.api.results import read
from metaxfam_core.storage import cache
from metaxfam_core.study.plan import make_plan
from tests.analysis.planted import noise, plant
from tests.support import saved, table_dataset


@pytest.fixture
def study():
    name = saved(table_dataset(families=14))
    study = Study(name, ["y"], ["ridge", "knn"], budgets=[3], max_subsets=364)
    plant(make_plan(study), noise(0, 14))
    return study


def test_first_results_are_those_of_a_shorter_study_and_the_rest_is_unchanged(
    study, home, monkeypatch
):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    shorter = replace(study, max_subsets=256)
    whole, first = (results(each, score="each_family") for each in (study, shorter))
    assert not list(working_out(read(shorter, "each_family")))
    cache.memory.clear()
    for path in (home / "tables").iterdir():
        path.unlink()

    *_, last = seen = list(working_out(found := read(study, "each_family")))
    assert [each.done for each in seen] == list(range(1, last.total + 1))
    assert last.first_rhos == pytest.approx(dict(first.groupby("criterion").rho.mean()), abs=1e-5)
    pd.testing.assert_frame_equal(results(found), whole, atol=1e-5)


def test_ranking_does_not_load_numba(study):
    code = (
        f"import sys, metaxfam_core as mx; mx.results(mx.Study({study.dataset!r}, ['y'], ['ridge'],"
        " budgets=[3])); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_threads_that_ask_at_once_share_one_computation():
    calls, everyone = [], threading.Barrier(4)

    @cache.cached
    def slow(value):
        calls.append(value)
        np.sort(np.random.default_rng(0).random(10**6))  # It frees the GIL for the others.
        return value

    def ask(value):
        everyone.wait()
        return slow(value)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ask, [1, 1, 1, 2])) == [1, 1, 1, 2]
    assert sorted(calls) == [1, 2]


def test_ranks_match_scipys_with_ties_gaps_and_infinities():
    values = np.random.default_rng(0).choice([-np.inf, -0.0, 0, 1, 2, np.inf, np.nan], (900, 70))
    values[3], values[4] = np.nan, 1
    middle = (np.count_nonzero(~np.isnan(values), axis=1, keepdims=True) + 1) / 2
    expected = rankdata(values, axis=1, nan_policy="omit") - middle
    np.testing.assert_array_equal(centred_ranks(values), expected)
