"""Both halves of the finding: how far subset rankings agree, and how far criterion rankings do."""

import numpy as np
import pandas as pd

from metaxfam_core.analysis.fit_table import FitTable, error_table, errors
from metaxfam_core.analysis.rankings import correlation, refit_rho
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import Score, scores_of
from metaxfam_core.analysis.statistics.comparisons import agreement, neighbours
from metaxfam_core.analysis.statistics.jackknife import Estimate
from metaxfam_core.analysis.statistics.ranks import percentiles, spearman
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.setting import Setting

_MOST_NESTED = 2_000


@cached
def subset_agreement(first: FitTable, second: FitTable, score: Score) -> Estimate:
    """Across budgets, a larger subset is set against the mean rank of the smaller ones in it."""
    left, right = sorted((first, second), key=lambda fits: fits.subsets.shape[1])
    if left.subsets.shape[1] == right.subsets.shape[1]:
        return agreement(error_table(left, score), error_table(right, score))
    a, b = errors(left, score), errors(right, score)
    small, large = (each.members[:_MOST_NESTED].astype(np.float32) for each in (left, right))
    ranks = percentiles(a[:_MOST_NESTED])
    inside = (large @ small.T == left.subsets.shape[1]) & ~np.isnan(ranks)
    count = np.where(inside.any(axis=1), inside.sum(axis=1), np.nan)
    return Estimate(spearman(-(inside @ np.nan_to_num(ranks)) / count, b[:_MOST_NESTED]))


def criterion_agreement(results: Results, first: Setting, second: Setting) -> float:
    return spearman(_rhos(results, first, second), _rhos(results, second, first))


@cached
def factors_table(results: Results) -> pd.DataFrame:
    """For each factor, the median agreement over all pairs of settings where only it changes."""
    fits, score = results.rankable.fits, results.score
    records = [
        (
            factor,
            subset_agreement(fits[a], fits[b], score).value,
            criterion_agreement(results, a, b),
        )
        for factor, a, b in neighbours(fits)
    ]
    # `each_family` is another question, and not another way to score a subset.
    others = (each for each in scores_of(score.kind).values() if each.combine != "each")
    for other in (results.under(each) for each in others if each != score):
        for setting, table in fits.items():
            subsets = spearman(errors(table, score), errors(table, other.score))
            rhos = (_rhos(each, setting, setting) for each in (results, other))
            records.append(("score", subsets, spearman(*rhos)))
    pairs = pd.DataFrame(records, columns=["factor", "subsets", "criteria"])
    summary = pairs.groupby("factor", as_index=False).agg(
        pairs=("subsets", "size"),
        subset_agreement=("subsets", "median"),
        criterion_agreement=("criteria", "median"),
    )
    return summary.sort_values("criterion_agreement", ignore_index=True)


def ceilings_table(results: Results) -> pd.DataFrame:
    """If two seeds' rankings agree at r, no criterion can expect a ρ above about √r."""
    records = []
    for setting, first in results.rankable.fits.items():
        n, agreement, cause = 0, np.nan, "No second seed has been run."
        for second in results.repeats[setting][:1]:
            n = len(_shared(first, second))
            agreement = refit_rho(results, setting)
            cause = (
                "Too few subsets differ in score under both seeds." if np.isnan(agreement) else ""
            )
        records.append((*setting, n, agreement, np.sqrt(np.clip(agreement, 0, 1)), cause))
    columns = [*Setting._fields, "n", "seed_agreement", "ceiling", "cause"]
    return pd.DataFrame(records, columns=columns)


def _rhos(results: Results, setting: Setting, other: Setting) -> np.ndarray:
    fits = _shared(results.fits[setting], results.fits[other])
    return np.array(
        [correlation(results, name, setting, fits).rhos[0] for name in results.criteria]
    )


def _shared(fits: FitTable, other: FitTable) -> FitTable:
    """Two budgets share only their families, so each then keeps all its rows."""
    same_budget = fits.subsets.shape[1] == other.subsets.shape[1]
    return fits.only(np.isin(fits.positions, other.positions)) if same_budget else fits
