"""Which families to train on or to buy, and `recommend`, which also lists the rows to label."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis.advice import caveats
from metaxfam_core.analysis.advice.question import Question
from metaxfam_core.analysis.advice.rehearsing import rehearsed, shortlist_length
from metaxfam_core.analysis.advice.search import single_changes
from metaxfam_core.analysis.advice.shortlist import Estimate, estimate, real_percentiles, shortlist
from metaxfam_core.analysis.results import Results
from metaxfam_core.api import studies
from metaxfam_core.api.asking import Asked, question_of
from metaxfam_core.api.background import started
from metaxfam_core.api.labelling import rows_to_label
from metaxfam_core.api.prices import Prices, read_prices
from metaxfam_core.api.progress import Missing, missing_fits
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import check_targets, ready_targets, studied_families
from metaxfam_core.errors import UserError, counted, listed
from metaxfam_core.execution.background import Job
from metaxfam_core.study.spec import Study, as_names
from metaxfam_core.study.subsets import Subset

_TOP = 10


class Advising(NamedTuple):
    """A question on its way to an answer. `search` is the slow part that needs no fit."""

    asked: Asked
    question: Question
    results: Results
    top: int
    search: Job


def recommend(
    dataset: str,
    target: str | Sequence[str],
    budget: int | None = None,
    require: Sequence[str] = (),
    exclude: Sequence[str] = (),
    test_families: Sequence[str] = (),
    top: int = _TOP,
    criterion: str | None = None,
    plugins: Sequence[str] = (),
    labels: int | None = None,
    score: str | None = None,
    models: Sequence[str] = (),
    prices: Prices | None = None,
    spend: float | None = None,
    stand_in: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """With `labels`, that many rows to label next, kept to `budget` families if that is given.

    With `budget` alone, the subsets to train on, best first. With `prices` and a sum to `spend`,
    the sets of further families to buy. Stored scores of `models` rank first, and those models
    rehearse the rest, unless another `criterion` is named.
    """
    is_buying = prices is not None or spend is not None
    if is_buying and (prices is None or spend is None or (budget, labels) != (None, None)):
        raise UserError("--prices and --spend go together, and take no --budget or --labels.")
    if budget is None and labels is None and not is_buying:
        raise UserError(
            "Say how many rows you can label (--labels N), how many families (--budget K), or what "
            "you can pay (--prices FILE --spend N)."
        )
    whole = load_dataset(dataset)
    check_targets(whole, targets := as_names(target))
    study = Study(
        dataset,
        targets,
        as_names(models or "forest"),
        budgets=(1 if budget is None else budget,),
        test_families=as_names(test_families),
        plugins=as_names(plugins),
        stand_in=stand_in,
    )
    if budget is None and labels is not None:
        return rows_to_label(study, labels, require, exclude)
    asked = Asked(study, score, criterion, as_names(require), as_names(exclude))
    if prices is not None:
        known = read_prices(prices, whole, ReadOptions(decimal, sheet, encoding))
        asked = replace(asked, prices=known, spend=spend)
    table, missing = advice_so_far(begun := advising(asked, top))
    if any(missing):
        first = f"First estimate: {' + '.join(table.families[0])}. Rehearsing"
        studies.fit_now(begun.question.plan, missing, first if progress else "")
        table, _ = advice_so_far(begun)
    for note in begun.results.notes:
        warnings.warn(note, stacklevel=2)
    return table if labels is None else rows_in_first(study, labels, table)


def advising(asked: Asked, top: int = _TOP) -> Advising:
    """It returns at once. A user's criterion may change unseen, so its search is never kept."""
    if top < 1:
        raise UserError(f"top cannot be {top}. Allowed: 1 or more.")
    question, results = question_of(asked)
    arguments = _estimate, question, asked.study.budgets[0], top, bool(question.rehearsals)
    if question.criterion.group != "own":
        return Advising(asked, question, results, top, started(*arguments))
    (job := Job(*arguments)).exception()
    return Advising(asked, question, results, top, job)


def advice_so_far(begun: Advising) -> tuple[pd.DataFrame, Missing]:
    """The table of `recommend`, and the rehearsals that may yet change it. It awaits the search.

    The last note says what the first subset costs against a spread, or else what is owned.
    """
    asked, question, results, top, search = begun
    found = shortlist(question, search.result(), results, top, real_first=not asked.criterion)
    missing = missing_fits(question.plan, found.wanted)
    if found.wanted and not (found.rehearsed or any(missing)):  # The last has just arrived.
        found = shortlist(question, search.result(), results, top, real_first=not asked.criterion)
    last = _owned(asked) or caveats.restriction(question, found.subsets[0], results)
    found.table.attrs["notes"] = [*caveats.caveats(question, search.result(), found), last]
    return found.table, missing


def rows_in_first(study: Study, count: int, subsets: pd.DataFrame) -> pd.DataFrame:
    """The rows to label in the first of some recommended subsets: `count`, or all that it has."""
    others = [f for f in load_dataset(study.dataset).families if f not in subsets.families[0]]
    rows = rows_to_label(study, count, (), others, at_most=True)
    rows.attrs["notes"] += subsets.attrs["notes"]
    return rows


def changes_to(question: Question, names: Sequence[str]) -> Job:
    """Finds the subsets with one family added to these, and with one swapped."""
    return started(single_changes, question, question.plan.family_indices(names))


def best_changes(
    begun: Advising, names: Sequence[str], changes: Sequence[list[Subset]]
) -> tuple[list[list[str]], Missing]:
    """The best addition and the best swap among `changes_to`, once those are rehearsed.

    Either is empty if there is none, or if no swap is better than the subset itself. A swap
    whose real score is known to be worse is never offered.
    """
    question, subset = begun.question, begun.question.plan.family_indices(names)
    real = real_percentiles(question, begun.results, [subset])
    changes = (
        changes[0],
        [each for each in changes[1] if real.get(each, 100) >= real.get(subset, 0)],
    )
    if question.rehearsals and any(changes):
        most = shortlist_length(question, len(subset)) // 4
        is_allowed = set(question.required) <= set(subset)
        tried = [*changes[0][:most], *changes[1][:most], *([subset] if is_allowed else [])]
        ranked, wanted = rehearsed(question, list(dict.fromkeys(tried)))
        if not ranked:
            return [[], []], missing_fits(question.plan, wanted)
        order = [each for each, _ in ranked]
        changes = [[s for s in order if len(s) == len(subset) + more] for more in (1, 0)]
    best = [next(iter(each), subset) for each in changes]
    named = [question.plan.family_names(each) if each != subset else [] for each in best]
    return named, Missing([], {})


def can_be_studied(dataset: str) -> bool:
    return bool(ready_targets(load_dataset(dataset)))


def _estimate(question: Question, budget: int, top: int, will_rehearse: bool) -> Estimate:
    # Criteria multiply small matrices, where threads only fight with the worker for cores.
    with threadpool_limits(1):
        return estimate(question, budget, top, will_rehearse)


def _owned(asked: Asked) -> str:
    if asked.spend is None:
        return ""
    owned = studied_families(load_dataset(asked.study.dataset), asked.study.targets)
    if not owned:
        return "No family has labels yet, so none is owned."
    note = f"Every set adds to the {counted(len(owned), 'family', 'families')} that you own"
    priced = [name for name in owned if name in asked.prices]
    return f"{note}, so no price counts for {listed(priced)}." if priced else f"{note}."
