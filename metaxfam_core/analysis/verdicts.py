"""A study's verdicts: those of the statistics, with what its data says against them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metaxfam_core.analysis.families import decider
from metaxfam_core.analysis.floor import learned_settings
from metaxfam_core.analysis.rankings import evidence
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics import comparisons
from metaxfam_core.analysis.statistics.verdicts import Case, Doubt, judge
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.storage.cache import cached

# Past this share of scored rows, a criterion that sees the pilot has seen part of the answer.
MOST_COPIES = 0.05
# Past this share of a family's scored rows, a model that trains on the copies has too.
_MOST_SHARED = 0.01
_DEDUPLICATE = "The same study with `deduplicate = true` would settle it."
_COPIES = "It would hold, but {:.0%} of the scored rows are copies of pilot rows, which it sees. "
_SHARED = (
    "It would hold, but not without the cases in which a training family holds copies of the "
    "scored rows, which a model can memorise. "
)


@cached
def verdicts_table(results: Results) -> pd.DataFrame:
    """The leaderboard, by mean ρ. Settings that have not been run take no part."""
    table, found = judge(case_of(results)), decider(results.rankable)
    if found and found.is_narrow:
        narrow = f"{found.family}, which sets {found.share:.0%} of the scores"
        table["reason"] = (table.reason + f" The target barely varies in {narrow}.").str.lstrip()
    return table


@cached
def comparisons_table(results: Results, against: str | None) -> pd.DataFrame:
    return comparisons.between_criteria(case_of(results).evidence, against)


@cached
def differences_table(results: Results) -> pd.DataFrame:
    return comparisons.between_settings(case_of(results).evidence)


@cached
def effects_table(results: Results) -> pd.DataFrame:
    return comparisons.between_values(case_of(results).evidence)


@cached
def case_of(results: Results) -> Case:
    """The settings whose models beat the floor, or all of them if none does."""
    learned = learned_settings(results)
    results = results.only(learned) if learned else results.rankable
    criteria, labelled, doubts = results.criteria, results.plan.labelled, {}
    origin = load_dataset(results.plan.study.dataset).id
    if (copies := copied_share(results)) > MOST_COPIES:
        helped = [name for name in criteria if criteria[name].sees == "pilot"]
        doubts = dict.fromkeys(helped, Doubt(_COPIES.format(copies) + _DEDUPLICATE))
    shared = {s: _sharing(labelled, s.target) for s in results.fits}
    if any(fits.scores_copies(shared[s], results.score) for s, fits in results.fits.items()):
        others = {name: each for name, each in criteria.items() if name not in doubts}
        sound = {s: fits.apart_from(shared[s]) for s, fits in results.fits.items()}
        rest = partial(_plain_case, replace(results, fits=sound, criteria=others), origin)
        doubts |= dict.fromkeys(others, Doubt(_SHARED + _DEDUPLICATE, rest))
    controls = [name for name in criteria if criteria[name].group == "control"]
    return Case(evidence(results), controls, doubts, bool(learned) or not results.fits, origin)


@cached
def _plain_case(results: Results, origin: str) -> Case:
    return Case(evidence(results), origin=origin)


def copied_share(results: Results) -> float:
    """The largest share, over the targets, of scored rows that repeat a pilot row and its label."""
    targets = {each.target for each in results.fits}
    labelled, scored = results.plan.labelled, results.plan.scope.scored
    return max((labelled.copied_share(each, scored) for each in targets), default=0)


@cached
def _sharing(labelled: LabelledPool, target: str) -> np.ndarray:
    """[s, f] says whether family s holds copies of too many of family f's scored rows.

    Inputs that also occur with another label are only alike by chance, and give nothing away.
    """
    from scipy.sparse import csr_array

    pool, scored = labelled.pool, labelled.scored_rows
    is_sure = pd.Series(labelled.labels[target]).groupby(pool.input_index).transform("nunique") == 1
    shape = len(pool.families), len(pool.distinct_inputs)
    holds = csr_array((is_sure.to_numpy(), (pool.family_index, pool.input_index)), shape)
    places = pool.family_index[scored], pool.input_index[scored]
    copies = (holds @ csr_array((np.ones(len(scored)), places), shape).T).toarray()
    np.fill_diagonal(copies, 0)
    return np.asarray(copies > _MOST_SHARED * np.bincount(places[0]))
