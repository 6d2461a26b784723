"""Putting a shortlist in order by rehearsing it under the user's model."""

from collections.abc import Sequence

import numpy as np

from metaxfam_core.analysis.advice.question import Aim, Question, as_array, usual_size
from metaxfam_core.analysis.rehearsal import family_costs
from metaxfam_core.storage import fit_store
from metaxfam_core.study.keys import Series
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.subsets import Subset
from metaxfam_core.study.timing import rough_seconds

# A shortlist is as long as one core rehearses in about this time, within these bounds.
_SECONDS, _FEWEST, MOST_REHEARSED = 10, 12, 240

# The fits that an answer waits for.
Wanted = dict[Series, list[Rows]]


def shortlist_length(question: Question, budget: int) -> int:
    """It rests on guessed times and not on measured ones, so that advice is repeatable."""
    seconds = sum(rough_seconds(question.plan, each, budget) for each in question.rehearsals)
    return int(np.clip(_SECONDS / seconds, _FEWEST, MOST_REHEARSED))


def rehearsed(
    question: Question, subsets: Sequence[Subset]
) -> tuple[list[tuple[Subset, float]], Wanted]:
    """The subsets best first with their costs, or none until all are rehearsed; and those fits.

    Several models or targets count alike: each one's costs are divided by their median.
    """
    rows = list(map(Rows, subsets))
    wanted, costs = dict.fromkeys(question.rehearsals, rows), []
    for series in question.rehearsals:
        found = fit_store.results_of(series.prefix(), [each.key for each in rows])
        if not all(isinstance(each, np.ndarray) for each in found):
            return [], wanted
        aim = Aim(question.plan, series.target, question.score)
        by_family = family_costs(aim.plan, aim.target, np.array(found), aim.score)
        costs.append(aim.combine(by_family, as_array(subsets)))
    if len(costs) > 1:
        costs = [np.mean([each / usual_size(each) for each in costs], axis=0)]
    return question.ranked(subsets, question.for_the_money(subsets, costs[0])), wanted
