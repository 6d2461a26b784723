"""Why a criterion has its verdict, and what would settle one that is unproven."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from metaxfam_core.analysis.statistics.chance import ALPHA
from metaxfam_core.analysis.statistics.rule import Support, decide
from metaxfam_core.analysis.statistics.tables import ErrorTable
from metaxfam_core.errors import joined

_MOST_FAMILIES_SUGGESTED = 200


def why(verdict: str, found: Support, symbol: str, useful: float) -> str:
    changes, count = joined([f"the {factor}" for factor in found.changes()]), len(found.by_model)
    positive = sum(each.is_clear(1) for each in found.by_model.values())
    match verdict:
        case "holds":
            everyone = "both" if count == 2 else f"all {count}"
            models = everyone if positive == count else f"{positive} of {count}"
            varies = f", though its strength changes with {changes}" if changes else ""
            return f"It is clearly positive under {models} model classes{varies}."
        case "depends":
            return f"It changes with {changes}."
        case "misleads":
            return "It is clearly negative, so it prefers the worse subsets."
        case "no signal":
            only = ", under the one model class that gives evidence" if count == 1 else ""
            return f"A {symbol} of {useful:.2g} or more is ruled out{only}."
    sign = 1 if found.overall.value > 0 else -1
    if found.overall.is_clear(sign) and not found.overall.is_useful(sign, useful):
        return f"It is beyond chance, but weaker than the {useful:.2g} that would make it useful."
    if found.overall.is_clear(1) and count == 1:
        return "It is positive, but only one model class gives evidence. A second would settle it."
    if found.overall.is_clear(1) and positive >= 2:
        return "It is positive overall, but one setting is clearly against it. Test that one alone."
    if found.overall.is_clear(sign):
        return "It is clear overall, but not under two model classes taken one at a time."
    return f"Chance could give this {symbol}, and a useful one is not ruled out."


def what_would_settle(found: Support, errors: ErrorTable, useful: float) -> str:
    """An interval narrows with the square root of the number of families. So does the range of
    chance, or with that number itself where each family adds a ranking.
    """
    overall, families = found.overall, len(errors.sources)
    clear = sum(each.is_clear(1) for each in found.by_model.values())
    is_shown = overall.is_clear(1) and overall.is_useful(1, useful)
    if is_shown and clear >= min(2, len(found.by_model)):
        return ""  # `why` has said it.
    models = sorted(found.by_model.values(), key=lambda each: -abs(each.value))[:2]
    with np.errstate(divide="ignore", invalid="ignore"):
        to_show = max(np.divide(np.ptp(each.chance), 2 * abs(each.value)) for each in models)
        to_show **= 1 if errors.combine == "each" and overall.is_spearman else 2
        reach = np.nan_to_num(overall.high - overall.value, nan=overall.chance[1])
        if abs(overall.value) < useful:
            to_show = max(to_show, np.divide(reach, overall.value) ** 2)
        to_rule_out = np.divide(reach, max(useful - overall.value, 0)) ** 2
    needed = max(families + 1, families * np.fmin(to_show, to_rule_out))
    step = 5 if needed > 10 else 1
    is_near = needed <= _MOST_FAMILIES_SUGGESTED
    remedies = [f"about {ceil(needed / step) * step} families" if is_near else "many more families"]
    remedies.append("pooling further datasets")
    if errors.combine != "each":
        remedies.append("asking about any one family")
    if len(found.by_model) < 2:
        remedies.append("a second model class")
    return f"What could settle it: {joined(remedies, 'or')}."


def nearness(verdict: str, found: Support, useful: float) -> str:
    """If halving or doubling the 5% would change the verdict."""
    for alpha in (ALPHA / 2, ALPHA * 2):
        if (other := decide(found, useful, alpha)) != verdict:
            level = f"{100 * alpha:g}%"
            return f"This is near the threshold: at the {level} level the verdict is “{other}”."
    return ""


def spread(values: Sequence[float], symbol: str, over: str) -> str:
    ends = sorted(values)
    texts = [f"{each:z.2f}".replace("-", "−") for each in (*ends[:1], *ends[-1:])]
    below = sum(each < 0 for each in ends)
    sign = f", and is negative in {below} of {len(ends)}" if 0 < below < len(ends) / 2 else ""
    runs = f"Over the {over}, {symbol} runs from {' to '.join(texts)}{sign}."
    return runs if len(set(texts)) > 1 else ""
