"""The subsets to train on: by real scores where they exist, and otherwise by a criterion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from metaxfam_core.analysis.advice.comparison import alternatives, comparison_table
from metaxfam_core.analysis.advice.neighbours import expected_ratio
from metaxfam_core.analysis.advice.search import REDRAWS, Question, cheapest, staying_shares
from metaxfam_core.analysis.fit_table import errors
from metaxfam_core.analysis.picks import FEWEST_FOR_PERCENTILE, real_score
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.ranks import percentiles
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.errors import counted
from metaxfam_core.study.subsets import Subset

# An estimate outranks only the fitted subsets that fell below this real percentile.
_ESTIMATE_PERCENTILE = 75


class Estimate(NamedTuple):
    """The slow part of a shortlist, which no stored fit changes."""

    best: list[tuple[Subset, float]]
    stays: np.ndarray | None


def estimate(question: Question, budget: int, top: int = 10) -> Estimate:
    return Estimate(cheapest(question, budget, top), staying_shares(question, budget))


def shortlist(
    question: Question, estimated: Estimate, results: Results, top: int, real_first: bool
) -> pd.DataFrame:
    """Best first. `percentile` is real, and averaged over the settings that fitted the subset.

    Its last note says what the first subset costs against a spread.
    """
    plan, costs = question.plan, dict(estimated.best)
    budget = len(estimated.best[0][0])
    studied = [each for each, fits in results.fits.items() if len(fits) >= FEWEST_FOR_PERCENTILE]
    # A percentile on only some of the targets would not answer the question.
    studied = studied if {each.target for each in studied} == set(question.targets) else []
    real = _real_percentiles(question, results.only(studied), list(costs))
    order = list(costs)
    if real_first and real:
        ranked = dict.fromkeys(costs, float(_ESTIMATE_PERCENTILE)) | real
        order = sorted(ranked, key=lambda subset: -ranked[subset])[:top]
    if new := [subset for subset in order if subset not in costs]:
        costs.update(zip(new, question.costs(new).tolist(), strict=True))
    names = [plan.family_names(subset) for subset in order]
    table = pd.DataFrame(
        {"rank": range(1, len(order) + 1), "families": names, "cost": map(costs.get, order)}
    )
    if estimated.stays is not None:
        shares = dict(zip(plan.labelled.families, estimated.stays.tolist(), strict=True))
        table["stays"] = [[shares[name] for name in each] for each in names]
    if real:
        table["percentile"] = [real.get(subset, np.nan) for subset in order]
    table.attrs["exhaustive"] = question.is_exhaustive(budget)
    table.attrs["notes"] = [
        *_limits(question, estimated, results.only(studied if real_first else [])),
        _restriction(question, order[0], results),
    ]
    return table


def _restriction(question: Question, subset: Subset, results: Results) -> str:
    """What keeping to these families costs against a spread: measured, if those fits are stored."""
    plan, ratios = question.plan, []
    ways = alternatives(plan, subset, question.excluded)
    pick, spread = ways["pick"], ways["spread"]
    for setting, fits in results.fits.items():
        both = comparison_table(results, [fits.series], {"pick": pick, "spread": spread})
        if len(both) == 2:
            own, least = both[question.score.kind.error.column]
            ratios += [(setting.target, own / least)] if least else []
    is_real = {target for target, _ in ratios} == set(question.targets)
    if not is_real:
        ratios = [(each, expected_ratio(plan, each, pick, spread)) for each in question.targets]
    ratio = float(np.mean([ratio for _, ratio in ratios]))
    kept = f"Keeping to the {counted(len(subset), 'recommended family', 'recommended families')}"
    other = f"the same {pick.reserved:,} labels spread evenly over {len(question.allowed)} families"
    if np.isnan(ratio) or len(subset) == len(question.allowed):
        return f"{kept} cannot be compared with an even spread on these rows."
    if np.isnan(plan.labelled.labels[question.targets[0]]).any():
        return (
            f"{kept} leaves the other rows {ratio:.1f} times as far from a training row as {other} "
            "would. Errors cannot be compared until there are labels."
        )
    if is_real:
        return f"{kept} gave {ratio:.1f} times the error of {other}, in real fits."
    return (
        f"{kept} is expected to give {ratio:.1f} times the error of {other}, going by nearest "
        "neighbours."
    )


def _real_percentiles(
    question: Question, results: Results, also: Sequence[Subset]
) -> dict[Subset, float]:
    """Of every allowed subset that a study fitted, and of those in `also` that were hand-picked."""
    found: dict[Subset, list[float]] = {}
    for setting, each in results.fits.items():
        ranks = percentiles(errors(each, question.score))
        known = dict(zip(map(tuple, each.subsets.tolist()), ranks.tolist(), strict=True))
        known |= {s: real_score(results, setting, s)[1] for s in also if s not in known}
        for subset, rank in known.items():
            if not np.isnan(rank):
                found.setdefault(subset, []).append(rank)
    required, allowed = set(question.required), set(question.allowed)
    return {s: sum(ranks) / len(ranks) for s, ranks in found.items() if required <= {*s} <= allowed}


def _limits(question: Question, estimated: Estimate, studied: Results) -> list[str]:
    plan, budget, label = question.plan, len(estimated.best[0][0]), question.criterion.label
    notes = [f"This order is an estimate by {label}, not a real score, and it can be wrong."]
    if fits := studied.fits.values():
        models = " and ".join(dict.fromkeys(plan.models[each.series.model].label for each in fits))
        notes = [
            f"Real scores come first: {max(map(len, fits)):,} subsets of this size are fitted "
            f"({models}; {question.score.label}). {label} estimates any others."
        ]
    if not question.is_exhaustive(budget):
        notes.append(
            f"The search was partial: it tried only some of the {question.possible(budget):,} "
            "subsets, so a better one may exist."
        )
    if (stays := estimated.stays) is not None:
        steadiest = [f for f in np.argsort(-stays, kind="stable")[: budget + 3] if stays[f]]
        counts = (
            f"{plan.family_label(plan.labelled.families[f])} in {round(stays[f] * REDRAWS)}"
            for f in steadiest
        )
        notes.append(
            f"Over {REDRAWS} redrawn pilots, the estimate's first choice held {', '.join(counts)}."
        )
    everyone = load_dataset(plan.study.dataset).families
    if others := len(everyone) - len(plan.labelled.families):
        notes.append(
            f"This leaves out {counted(others, 'family', 'families')} with too few labels."
        )
    return notes
