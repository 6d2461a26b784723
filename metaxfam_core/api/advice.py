"""Which families to train on, and `recommend`, which also lists the rows to label."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis.advice.search import ADVISER, Question, best_changes, question_on
from metaxfam_core.analysis.advice.shortlist import Estimate, estimate, shortlist
from metaxfam_core.analysis.results import Results, Source, read_results
from metaxfam_core.analysis.scores import score_named
from metaxfam_core.api import studies
from metaxfam_core.api.background import started
from metaxfam_core.api.labelling import label_counts, rows_to_label
from metaxfam_core.datasets.dataset import LEAST_FAMILIES
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import ready_targets, studied_families
from metaxfam_core.errors import UserError, listed, unknown_name
from metaxfam_core.execution.background import Job
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import Study, as_names
from metaxfam_core.study.subsets import Subset

ADVISER_WITHOUT_LABELS = "nearest_neighbor"
_TOP = 10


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
) -> pd.DataFrame:
    """With `labels`, that many rows to label next, kept to `budget` families if that is given.

    With `budget` alone, the subsets to train on, best first. Stored scores of `models` rank ahead
    of estimates, unless a `criterion` is named. Nothing is trained.
    """
    if budget is None and labels is None:
        raise UserError(
            "Say how many rows you can label (--labels N), or how many families (--budget K)."
        )
    study = Study(
        dataset,
        as_names(target),
        as_names(models),
        budgets=(1 if budget is None else budget,),
        test_families=as_names(test_families),
        plugins=as_names(plugins),
    )
    if budget is None:
        return rows_to_label(study, labels or 0, require, exclude)
    table = families_to_choose(study, score, criterion, require, exclude, top)
    if labels is None:
        return table
    everyone = load_dataset(dataset).families
    rows = rows_to_label(study, labels, (), [f for f in everyone if f not in table.families[0]])
    rows.attrs["notes"] += table.attrs["notes"]
    return rows


def families_to_choose(
    study: Study,
    score: str | None = None,
    criterion: str | None = None,
    require: Sequence[str] = (),
    exclude: Sequence[str] = (),
    top: int = _TOP,
) -> pd.DataFrame:
    """The best subsets of the study's budget, for its targets."""
    with threadpool_limits(1):
        question, results = _question(study, score, criterion, as_names(require), as_names(exclude))
        estimated = estimate(question, study.budgets[0], top)
        table = shortlist(question, estimated, results, top, not criterion)
    for note in results.notes:
        warnings.warn(note, stacklevel=3)
    return table


def question_about(
    results: Results, targets: Sequence[str], criterion: str, required: Subset, excluded: Subset
) -> Question:
    """The question of `families_to_choose`, about the pool and score of a page's results."""
    usual = question_on(results, targets[0], excluded)
    plan = replace(usual.plan, study=replace(usual.plan.study, targets=tuple(targets)))
    chosen = results.criteria[criterion] if criterion else usual.criterion
    return replace(usual, plan=plan, criterion=chosen, required=required)


def search(question: Question, budget: int) -> Job:
    """The slow part of a shortlist. A user's criterion may change unseen, so its is not kept."""
    if question.criterion.group != "own":
        return started(estimate, question, budget)
    (job := Job(estimate, question, budget)).exception()
    return job


def shortlist_of(
    question: Question,
    estimated: Estimate,
    results: Results,
    settings: Sequence[Setting],
    by_name: bool,
) -> pd.DataFrame:
    """The table of `families_to_choose`, from a finished `search` and the settings' fits."""
    budget = len(estimated.best[0][0])
    read = results.at(
        s._replace(target=t, budget=budget) for s in settings for t in question.targets
    )
    return shortlist(question, estimated, read, _TOP, not by_name)


def single_changes(question: Question, subset: Subset) -> Job:
    """The best subset with one family added, and with one swapped."""
    return started(best_changes, question, subset)


def can_be_studied(dataset: str) -> bool:
    return bool(ready_targets(load_dataset(dataset)))


def _question(
    study: Study,
    score: str | None,
    criterion: str | None,
    require: Sequence[str],
    exclude: Sequence[str],
) -> tuple[Question, Results]:
    """Families with too few labels take part when the criterion sees only inputs."""
    dataset = load_dataset(study.dataset)
    labelled = studied_families(dataset, study.targets)
    others = [name for name in dataset.families if name not in labelled]
    needed = [name for name in (*require, *study.test_families) if name in others]
    blind = bool(needed) or len(labelled) < LEAST_FAMILIES
    plan = make_plan(study, all_rows=True) if blind else studies.plan(study)
    if len({plan.labelled.pool.kind_of(target) for target in plan.study.targets}) > 1:
        raise UserError("Numbers and classes are judged apart. Name targets of one kind.")
    chosen = score_named(score, plan.labelled.pool.kind_of(plan.study.targets[0]))
    # No fit is stored for a pool of all rows.
    results = read_results(plan, Source.POOL, chosen.name, [] if blind else None)
    criteria, name = results.criteria, criterion or (ADVISER_WITHOUT_LABELS if blind else ADVISER)
    if name not in criteria:
        error = unknown_name("criterion for this dataset", name, criteria)
        raise UserError(" ".join([str(error), *results.problems]))
    if blind and criteria[name].sees_target:
        usable = ", ".join(key for key, each in criteria.items() if each.sees == "inputs")
        raise UserError(
            f"{name} needs labels, and there are too few in {listed(needed or others)}. "
            f"These criteria need none: {usable}."
        )
    lacking = label_counts(study.dataset).loc[others, list(study.targets)]
    if criteria[name].sees == "inputs" and lacking.any(axis=None):
        blind, plan, results = True, make_plan(study, all_rows=True), results.only([])
    barred = plan.family_indices(each for each in exclude if blind or each not in others)
    return Question(plan, chosen, criteria[name], plan.family_indices(require), barred), results
