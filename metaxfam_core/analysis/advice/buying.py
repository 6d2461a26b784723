"""The sets of further families that a sum of money buys."""

from math import fsum

import numpy as np

from metaxfam_core.analysis.advice.question import Question
from metaxfam_core.errors import UserError
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.subsets import Subset

# In sets × families scored, for each family that is added.
_WORK = 40_000
_ROUND_OFF = 1e-9


@cached
def purchases(question: Question, top: int) -> tuple[list[tuple[Subset, float]], bool]:
    """The best subsets to which no family can be added for the money, and whether all were tried.

    Sets grow by one family at a time. Where they get too many, the search keeps those that have
    gained most, and those that have gained most for their price.
    """
    assert question.spend is not None
    prices, spend = dict(question.prices), question.spend * (1 + _ROUND_OFF)
    if (owed := question.price(question.required)) > spend:
        raise UserError(f"The required families cost {owed:,g}, and there is {spend:,g} to spend.")
    width = max(2, _WORK // len(question.plan.labelled.families) // max(len(question.free), 1))
    growing, complete, is_exhaustive = [question.required], [], True
    while growing:
        larger = set()
        for subset in growing:
            left = spend - question.price(subset)
            within = [f for f in question.free if f not in subset and prices[f] <= left]
            larger |= {tuple(sorted((*subset, family))) for family in within}
            complete += [] if within else [subset]
        if len(growing := sorted(larger)) > 2 * width:
            growing, is_exhaustive = _promising(question, growing, width), False
    if not any(set(subset) & prices.keys() for subset in complete):
        least = min((prices[family] for family in question.free), default=None)
        cheapest = "None is for sale." if least is None else f"The cheapest costs {least:,g}."
        raise UserError(f"{question.spend:,g} buys no family. {cheapest}")
    return question.ranked(complete, question.costs(complete))[:top], is_exhaustive


def _promising(question: Question, subsets: list[Subset], count: int) -> list[Subset]:
    costs, prices = question.costs(subsets), np.array(list(map(question.price, subsets)))
    start = question.costs([question.required])[0] if question.required else np.nanmax(costs)
    value = (start - costs) / (prices + _ROUND_OFF * (fsum(prices) or 1))
    kept = {*np.argsort(costs, kind="stable")[:count], *np.argsort(-value, kind="stable")[:count]}
    return [subsets[place] for place in sorted(kept)]
