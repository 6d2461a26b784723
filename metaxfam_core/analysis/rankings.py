"""A study's fits and costs, handed to the statistics. Each correlation is cached on its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import NamedTuple

import pandas as pd

from metaxfam_core.analysis.fit_table import FitTable, error_table
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import SCORES
from metaxfam_core.analysis.statistics import comparisons
from metaxfam_core.analysis.statistics.correlation import Correlation, correlate
from metaxfam_core.analysis.statistics.evidence import Evidence, rank_criteria
from metaxfam_core.analysis.statistics.jackknife import Estimate
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.plan import core_count
from metaxfam_core.study.setting import Setting

# Each thread holds its own temporary arrays, and they all share the GIL.
_MOST_THREADS = 4


class _Asked(NamedTuple):
    results: Results
    criterion: str
    setting: Setting
    fits: FitTable

    @property
    def key(self) -> tuple[object, ...]:
        costs = self.results.costs_key(self.criterion, self.setting)
        return costs, self.fits.key, self.results.score.key, self.results.correlation


def correlation(
    results: Results, criterion: str, setting: Setting, fits: FitTable | None = None
) -> Correlation:
    """Over the setting's fits, or over `fits`, which are some of them."""
    fits = results.fits[setting] if fits is None else fits
    return _correlation(_Asked(results, criterion, setting, fits))


@cached
def _correlation(asked: _Asked) -> Correlation:
    results, criterion, setting, fits = asked
    errors = error_table(fits, results.score)
    return correlate(results.costs(criterion, setting), errors, results.correlation)


def correlations_of(results: Results, criterion: str) -> list[Correlation]:
    return [correlation(results, criterion, setting) for setting in results.fits]


@cached
def correlations(results: Results) -> dict[tuple[str, Setting], Correlation]:
    for _ in in_threads([partial(correlations_of, results, name) for name in results.criteria]):
        pass
    return {(c, s): correlation(results, c, s) for s in results.fits for c in results.criteria}


def evidence(results: Results) -> Evidence:
    errors = {setting: error_table(fits, results.score) for setting, fits in results.fits.items()}
    known = correlations(results)
    return Evidence(list(results.criteria), results.costs, errors, results.correlation, known)


def in_threads(steps: Sequence[Callable[[], object]]) -> Iterator[int]:
    """Counts the steps as they end. If the caller leaves, those not yet started are dropped."""
    threads = ThreadPoolExecutor(min(core_count(), _MOST_THREADS))
    try:
        for done, future in enumerate(as_completed([threads.submit(each) for each in steps]), 1):
            future.result()
            yield done
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@cached
def criteria_table(results: Results) -> pd.DataFrame:
    return rank_criteria(evidence(results))


@cached
def differences_table(results: Results) -> pd.DataFrame:
    return comparisons.between_settings(evidence(results.rankable))


@cached
def effects_table(results: Results) -> pd.DataFrame:
    return comparisons.between_values(evidence(results))


@cached
def comparisons_table(results: Results) -> pd.DataFrame:
    return comparisons.between_criteria(evidence(results))


def difference(results: Results, criterion: str, first: Setting, second: Setting) -> Estimate:
    pairing = comparisons.Pairing(evidence(results.only([first, second])))
    return pairing.difference((criterion, first), (criterion, second))


def pooled_effect(results: Results, criteria: Iterable[str], factor: str) -> Estimate:
    return comparisons.Pairing(evidence(results)).of_factor(criteria, factor)


def each_family_table(results: Results) -> pd.DataFrame:
    """The correlations that `each_family` averages: one a setting, criterion and unseen family."""
    names, found = (
        results.plan.labelled.families,
        correlations(results.under(SCORES["each_family"])),
    )
    records = [
        (*setting, name, names[family], rho)
        for name, setting in sorted(found, key=lambda key: (key[1].budget, key[1].target))
        for family, rho in enumerate(found[name, setting].by_family)
        if family in results.plan.scope.scored
    ]
    return pd.DataFrame(records, columns=[*Setting._fields, "criterion", "unseen", "rho"])
