"""What each family does: how often it decides the score, and what it is worth to train on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from metaxfam_core.analysis.fit_table import FitTable, errors
from metaxfam_core.analysis.rankings import correlation
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import Score
from metaxfam_core.analysis.statistics.ranks import percentiles
from metaxfam_core.datasets.dataset import NARROW_SPREAD
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.setting import Setting


class Decider(NamedTuple):
    family: str
    share: float
    is_narrow: bool


def families_table(results: Results) -> pd.DataFrame:
    """Over all run settings. `decides` is the share of fits in which the family has the largest
    error. `worth` is the mean percentile of the subsets that train on it; 50 is average.
    """
    labelled, scope, score = results.plan.labelled, results.plan.scope, results.score
    worst, percentile_sums, trained = np.zeros((3, len(labelled.families)))
    for fits in results.rankable.fits.values():
        worst += _times_worst(fits, score)
        fits = fits.only(~np.isnan(errors(fits, score)))
        percentile_sums += percentiles(errors(fits, score)) @ fits.members
        trained += fits.members.sum(axis=0)
    table = pd.DataFrame(
        {
            "family": labelled.families,
            "decides": worst / (worst.sum() or np.nan),
            "worth": percentile_sums / np.where(trained > 0, trained, np.nan),
        }
    )
    in_scope = table.iloc[sorted({*scope.families, *scope.test_families})]
    return in_scope.sort_values("decides", ascending=False, kind="stable", ignore_index=True)


@cached
def fragility_table(results: Results) -> pd.DataFrame:
    """The family that most often has the largest error, and ρ in a study that never had it."""
    results, records = results.rankable, []
    for setting, fits in results.fits.items():
        times = _times_worst(fits, results.score)
        family = (
            results.plan.labelled.families[times.argmax()],
            times.max() / (times.sum() or np.nan),
        )
        rest = fits.without(int(times.argmax()))
        for name in results.criteria:
            whole, without = (correlation(results, name, setting, each) for each in (fits, rest))
            # With its only test family gone, a study would score other families.
            lone = len(fits.scope.test_families) == 1
            rhos = whole.rhos[0], np.nan if lone else without.rhos[0]
            records.append((*setting, name, *family, *rhos))
    columns = [*Setting._fields, "criterion", "family", "decides", "rho", "rho_without"]
    return pd.DataFrame(records, columns=columns)


@cached
def decider(results: Results) -> Decider | None:
    """The family that sets over half of some target's scores, if one does. A narrow one first."""
    if results.score.combine == "each":
        return None
    found = []
    for target in dict.fromkeys(each.target for each in results.rankable.fits):
        tables = [fits for each, fits in results.rankable.fits.items() if each.target == target]
        times = np.sum([_times_worst(fits, results.score) for fits in tables], axis=0)
        spreads, family = tables[0].labels.spreads, int(times.argmax())
        narrow = results.score.is_relative and spreads[family] < NARROW_SPREAD * np.median(spreads)
        if times[family] > times.sum() / 2:
            name = results.plan.labelled.families[family]
            found.append(Decider(name, times[family] / times.sum(), bool(narrow)))
    return max(found, key=lambda each: (each.is_narrow, each.share), default=None)


@cached
def _times_worst(fits: FitTable, score: Score) -> np.ndarray:
    fits = fits.only(~np.isnan(errors(fits, score)))
    each = fits.totals if score.is_pooled else score.metric.family_errors(fits.totals, fits.labels)
    counted = fits.counted(score)
    return np.bincount(np.where(counted, each, -np.inf).argmax(axis=1), minlength=counted.shape[1])
