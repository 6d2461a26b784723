"""The floor: whether a model beats the constant guess that its own training rows give."""

from itertools import compress

import numpy as np
import pandas as pd

from metaxfam_core.analysis.fit_table import FitTable
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import Score
from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.setting import Setting

# Over n scored rows, luck moves a ratio of losses by about 1/√n. A model must gain this many.
_MARGIN = 2


@cached
def constant_totals(labelled: LabelledPool, fits: FitTable) -> np.ndarray:
    """What each of these fits would have stored, had it guessed a constant."""
    target, family, rows = fits.series.target, labelled.pool.family_index, labelled.scored_rows
    labels, kind = labelled.labels[target], labelled.pool.kind_of(target)
    return kind.constant_totals(fits.members, labels, family, rows)


@cached
def floor_table(results: Results) -> pd.DataFrame:
    """One record a setting. A model has `learned` a target if any of its settings has passed."""
    labelled, score = results.plan.labelled, results.score
    records = [(*s, *_against(labelled, fits, score)) for s, fits in results.rankable.fits.items()]
    table = pd.DataFrame(records, columns=[*Setting._fields, "beats_constant", "ratio", "needed"])
    # With no ratio there is no score either, which the correlations will say.
    passed = (table.ratio < table.needed) | table.ratio.isna()
    return table.assign(
        learned=passed.groupby([table.target, table.model]).transform("any").astype(bool)
    )


def learned_settings(results: Results) -> list[Setting]:
    return list(compress(results.rankable.fits, floor_table(results).learned))


@cached
def _against(labelled: LabelledPool, fits: FitTable, score: Score) -> tuple[float, float, float]:
    """Over subsets and unseen families: the share that beat the constant, the median ratio of the
    two losses, and the ratio that passes.
    """
    counted = fits.counted(score)
    own, constant = (
        score.metric.losses(each)[counted]
        for each in (fits.totals, constant_totals(labelled, fits))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(own == constant, 1, own / constant)[~np.isnan(own)]
    if not len(ratios):
        return np.nan, np.nan, np.nan
    needed = 1 - _MARGIN / np.sqrt(fits.labels.count[counted.any(axis=0)].sum())
    return float(np.mean(ratios < 1)), float(np.median(ratios)), float(needed)
