"""What a shortlist rests on, and what following it would cost, in sentences."""

import numpy as np

from metaxfam_core.analysis.advice.comparison import alternatives, comparison_table
from metaxfam_core.analysis.advice.neighbours import expected_errors
from metaxfam_core.analysis.advice.question import COVER, Question, can_rehearse
from metaxfam_core.analysis.advice.search import REDRAWS, possible
from metaxfam_core.analysis.advice.shortlist import REAL, Estimate, Shortlist
from metaxfam_core.analysis.results import Results
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.errors import counted, joined
from metaxfam_core.study.subsets import Subset


def caveats(question: Question, estimated: Estimate, found: Shortlist) -> list[str]:
    plan, budget, notes = question.plan, len(found.subsets[0]), _grounds(question, found)
    table = found.table[found.table.basis != REAL]
    if (tied := int((table.cost == found.table.cost[0]).sum())) > 1 and table.index[0] == 0:
        notes.append(f"The first {tied} have the same cost, so their order means nothing.")
    if not estimated.is_exhaustive:
        among = "" if question.spend is not None else f" {possible(question, budget):,}"
        notes.append(
            f"The search was partial: it tried only some of the{among} subsets, so a better one "
            "may exist."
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
    if others := len(load_dataset(plan.study.dataset).families) - len(plan.labelled.families):
        notes.append(
            f"This leaves out {counted(others, 'family', 'families')} with too few labels."
        )
    return notes


def _grounds(question: Question, found: Shortlist) -> list[str]:
    plan, label, notes = question.plan, question.criterion.label, []
    if fits := found.studied.fits.values():
        models = joined(dict.fromkeys(plan.models[each.series.model].label for each in fits))
        notes.append(
            f"Real scores come first: {max(map(len, fits)):,} subsets of this size are fitted "
            f"({models}; {question.score.label})."
        )
    if found.rehearsed:
        models = joined(dict.fromkeys(plan.models[s.model].label for s in question.rehearsals))
        notes.append(
            f"{models} rehearsed {counted(found.rehearsed, 'subset')} on stand-in labels from "
            f"{plan.stand_in.origin}. That is an estimate, not a real score."
        )
    elif found.wanted:
        notes.append(f"This is a first estimate by {label}, until the rehearsal has ended.")
    elif question.criterion.name == COVER and not can_rehearse(plan):
        notes.append(
            "There are too few labels for a teacher, so this order comes from covering the inputs: "
            "it brings the other rows nearest to a training row."
        )
    elif (found.table.basis != REAL).any():
        notes.append(f"An order by {label} is an estimate, not a real score, and it can be wrong.")
    return notes


def restriction(question: Question, subset: Subset, results: Results) -> str:
    """What keeping to these families costs against a spread: measured, if those fits are stored."""
    plan, found = question.plan, []
    ways = alternatives(plan, subset, question.excluded)
    pick, spread = ways["pick"], ways["spread"]
    for setting, fits in results.fits.items():
        both = comparison_table(results, [fits.series], {"pick": pick, "spread": spread})
        if len(both) == 2:
            found.append(
                (setting.target, [*both[question.score.kind.error.column], both.baseline[0]])
            )
    is_real = {target for target, _ in found} == set(question.targets)
    if not is_real:
        found = [(each, expected_errors(plan, each, pick, spread)) for each in question.targets]
    own, least, guessed = np.transpose([errors for _, errors in found])
    ratio = float(np.mean(own / np.where(least, least, np.nan)))
    kept = f"Keeping to the {counted(len(subset), 'recommended family', 'recommended families')}"
    other = f"the same {pick.reserved:,} labels spread evenly over {len(question.allowed)} families"
    if np.isnan(ratio) or len(subset) == len(question.allowed):
        return f"{kept} cannot be compared with an even spread on these rows."
    if np.isnan(plan.labelled.labels[question.targets[0]]).any():
        return (
            f"{kept} leaves the other rows {ratio:.1f} times as far from a training row as {other} "
            "would. Errors cannot be compared until there are labels."
        )
    is_idle = (np.minimum(own, least) >= guessed).all()
    doubt = " Neither beats a constant guess, so there may be nothing to learn." if is_idle else ""
    if is_real:
        return f"{kept} gave {ratio:.1f} times the error of {other}, in real fits.{doubt}"
    return (
        f"{kept} is expected to give {ratio:.1f} times the error of {other}, going by nearest "
        f"neighbours.{doubt}"
    )
