"""A study's fits and costs, handed to the statistics. Each correlation is cached on its own."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from metaxfam_core.analysis.fit_table import FitTable, error_table
from metaxfam_core.analysis.floor import floor_table
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import Score
from metaxfam_core.analysis.statistics import comparisons
from metaxfam_core.analysis.statistics.correlation import Correlation, correlate
from metaxfam_core.analysis.statistics.evidence import Evidence, rank_criteria, with_relabellings
from metaxfam_core.analysis.statistics.jackknife import Estimate
from metaxfam_core.analysis.statistics.relabelling import Roles, roles_of
from metaxfam_core.analysis.statistics.tables import ErrorTable
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.plan import core_count
from metaxfam_core.study.setting import Setting

# Each thread holds its own temporary arrays, and they all share the GIL.
_MOST_THREADS = 4
_IDLE = " Nothing learned: the model does not beat a constant guess."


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
    alone = {setting: results.only([setting]) for setting in results.fits}
    for _ in in_threads([partial(_relabelled, each) for each in alone.values()]):
        pass
    return {(c, s): each for s in alone for c, each in _relabelled(alone[s]).items()}


@cached
def _relabelled(results: Results) -> dict[str, Correlation]:
    """Of one setting. All criteria share the work."""
    [(setting, fits)], names = results.fits.items(), list(results.criteria)
    found = [correlation(results, name, setting) for name in names]
    costs, errors = (results.costs(n, setting) for n in names), error_table(fits, results.score)
    return dict(zip(names, with_relabellings(found, costs, errors, _roles(results)), strict=True))


def _roles(results: Results) -> Roles:
    scope = results.plan.scope
    return roles_of(results.plan.labelled.families, scope.candidates, scope.scored)


def error_tables(results: Results) -> dict[Setting, ErrorTable]:
    return {setting: error_table(fits, results.score) for setting, fits in results.fits.items()}


def evidence(results: Results) -> Evidence:
    families = results.plan.labelled.families, _roles(results)
    known = results.correlation, correlations(results)
    return Evidence(list(results.criteria), results.costs, error_tables(results), *families, *known)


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
    """A setting whose model has learned nothing has no test."""
    table, floor = rank_criteria(evidence(results)), floor_table(results)
    refits = {setting: refit_rho(results, setting) for setting in results.fits}
    settings = table[list(Setting._fields)].itertuples(index=False)
    table.insert(table.columns.get_loc("regret"), "refit", [refits[Setting(*s)] for s in settings])
    idle = floor[~floor.learned]
    for target, model in set(zip(idle.target, idle.model, strict=True)):
        own = (table.target == target) & (table.model == model)
        table.loc[own, ["p", "chance_low", "chance_high"]] = np.nan
        table.loc[own, "cause"] = (table.cause[own] + _IDLE).str.lstrip()
    return table


def refit_rho(results: Results, setting: Setting) -> float:
    """The ρ of the real fits under a second seed, taken as a criterion. NaN with no such fits."""
    first, later = results.fits[setting], results.repeats[setting]
    return _agreement(first, later[0], results.score, results.correlation) if later else np.nan


@cached
def _agreement(first: FitTable, second: FitTable, score: Score, method: str) -> float:
    tables = error_table(first, score), error_table(second, score)
    return comparisons.agreement(*tables, method).value


def difference(results: Results, criterion: str, first: Setting, second: Setting) -> Estimate:
    pairing = comparisons.Pairing(evidence(results.only([first, second])))
    return comparisons.difference([pairing.pair((criterion, first), (criterion, second))])
