"""The subsets to train on: by real scores where they exist, and otherwise by rehearsal."""

from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from metaxfam_core.analysis.advice.buying import purchases
from metaxfam_core.analysis.advice.question import COVER, Question
from metaxfam_core.analysis.advice.rehearsing import (
    MOST_REHEARSED,
    Wanted,
    rehearsed,
    shortlist_length,
)
from metaxfam_core.analysis.advice.search import cheapest, is_exhaustive, staying_shares
from metaxfam_core.analysis.fit_table import errors
from metaxfam_core.analysis.picks import FEWEST_FOR_PERCENTILE, real_scores
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.ranks import percentiles
from metaxfam_core.criteria.rehearsal import REHEARSAL
from metaxfam_core.study.subsets import Subset

REAL = "real scores"
# An estimate outranks only the fitted subsets that fell below this real percentile.
_ESTIMATE_PERCENTILE = 75


class Estimate(NamedTuple):
    """The slow part of a shortlist, which no stored fit changes.

    `others` are worth rehearsing besides the `best`, in case the criterion misleads.
    """

    best: list[tuple[Subset, float]]
    is_exhaustive: bool
    others: Sequence[Subset] = ()
    stays: np.ndarray | None = None


class Shortlist(NamedTuple):
    """`table` has a record for each of the `subsets`. `studied` are the real fits that rank ahead.

    `rehearsed` counts the subsets that rehearsal has put in order, once all that are `wanted` are.
    """

    subsets: list[Subset]
    table: pd.DataFrame
    studied: Results
    rehearsed: int
    wanted: Wanted


def estimate(question: Question, budget: int, top: int, will_rehearse: bool) -> Estimate:
    """With money to spend, the `budget` plays no part."""
    count = max(top, MOST_REHEARSED) if will_rehearse else top
    if question.spend is not None:
        return Estimate(*purchases(question, count))
    found = Estimate(cheapest(question, budget, count), is_exhaustive(question, budget))
    if not will_rehearse:
        return found._replace(stays=staying_shares(question, budget))
    return found._replace(others=[each for each, _ in cheapest(question.by(COVER), budget, count)])


def shortlist(
    question: Question, estimated: Estimate, results: Results, top: int, real_first: bool
) -> Shortlist:
    """Best first. `percentile` is real, and averaged over the settings that fitted the subset."""
    costs, basis = dict(estimated.best), question.criterion.name
    real = real_percentiles(question, results, list(costs))
    leading = real if real_first else {}
    order, wanted = _in_order(list(costs), leading)[:top], Wanted()
    ranked: list[tuple[Subset, float]] = []
    if question.rehearsals and not all(subset in leading for subset in order):
        in_turn = filter(None, chain(*zip_longest(costs, estimated.others)))
        length = max(top, shortlist_length(question, len(order[0])))
        tried = list(dict.fromkeys(chain(order, in_turn)))[:length]
        ranked, wanted = rehearsed(question, tried)
    if ranked:
        costs, basis = dict(ranked), REHEARSAL.name
        order = _in_order(list(costs), {s: leading[s] for s in costs if s in leading})[:top]
    if new := [subset for subset in order if subset not in costs]:
        costs.update(zip(new, question.costs(new).tolist(), strict=True))

    table = _listed(question, order).assign(cost=[costs[subset] for subset in order])
    if estimated.stays is not None:
        shares = dict(zip(question.plan.labelled.families, estimated.stays.tolist(), strict=True))
        table["stays"] = [[shares[name] for name in each] for each in table.families]
    if real:
        table["percentile"] = [real.get(subset, np.nan) for subset in order]
    table["basis"] = [REAL if subset in leading else basis for subset in order]
    table.attrs["exhaustive"] = estimated.is_exhaustive
    studied = _studied(question, results) if leading else results.only([])
    return Shortlist(order, table, studied, len(ranked), wanted)


def _in_order(estimated: Sequence[Subset], real: Mapping[Subset, float]) -> list[Subset]:
    standing = dict.fromkeys(estimated, float(_ESTIMATE_PERCENTILE)) | dict(real)
    return sorted(standing, key=lambda subset: -standing[subset])


def _listed(question: Question, subsets: Sequence[Subset]) -> pd.DataFrame:
    """Of a purchase, only the families that it buys."""
    table, names = pd.DataFrame({"rank": range(1, len(subsets) + 1)}), question.plan.family_names
    if question.spend is None:
        return table.assign(families=list(map(names, subsets)))
    bought = [names(dict(question.prices).keys() & subset) for subset in subsets]
    return table.assign(families=bought, price=list(map(question.price, subsets)))


def _studied(question: Question, results: Results) -> Results:
    enough = [each for each, fits in results.fits.items() if len(fits) >= FEWEST_FOR_PERCENTILE]
    # A percentile on only some of the targets would not answer the question.
    return results.only(enough if {s.target for s in enough} == set(question.targets) else [])


def real_percentiles(
    question: Question, results: Results, also: Sequence[Subset]
) -> dict[Subset, float]:
    """Of every allowed subset that a study fitted, and of those in `also` that were hand-picked."""
    found: dict[Subset, list[float]] = {}
    for setting, each in _studied(question, results).fits.items():
        ranks = percentiles(errors(each, question.score))
        known = dict(zip(map(tuple, each.subsets.tolist()), ranks.tolist(), strict=True))
        picked = real_scores(results, setting, [subset for subset in also if subset not in known])
        for subset, rank in (known | {s: rank for s, (_, rank) in picked.items()}).items():
            if not np.isnan(rank):
                found.setdefault(subset, []).append(rank)
    required, allowed = set(question.required), set(question.allowed)
    return {s: sum(ranks) / len(ranks) for s, ranks in found.items() if required <= {*s} <= allowed}
