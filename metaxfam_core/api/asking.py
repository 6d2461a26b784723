"""From what a user asks to a question: its pool, first estimate, and models that rehearse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from metaxfam_core.analysis.advice.question import Question, can_rehearse, first_estimator
from metaxfam_core.analysis.results import Results, Source, read_results
from metaxfam_core.api import studies
from metaxfam_core.criteria.registry import with_rehearsal
from metaxfam_core.criteria.rehearsal import REHEARSAL
from metaxfam_core.datasets.dataset import LEAST_FAMILIES, Dataset
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import holdings, studied_families, studied_rows
from metaxfam_core.errors import UserError, counted, listed, unknown_name
from metaxfam_core.study.plan import known_families
from metaxfam_core.study.spec import Study


@dataclass(frozen=True)
class Asked:
    """The `study` names the data, targets, models and budget. `prices` are those of families."""

    study: Study
    score: str | None = None
    criterion: str | None = None
    require: Sequence[str] = ()
    exclude: Sequence[str] = ()
    prices: Mapping[str, float] = field(default_factory=dict)
    spend: float | None = None
    source: Source = Source.POOL

    @property
    def cheap_criterion(self) -> str | None:
        """The one that was named, unless it takes a rehearsal."""
        return None if self.criterion == REHEARSAL.name else self.criterion


def question_of(asked: Asked) -> tuple[Question, Results]:
    """And the real fits that may answer it."""
    study, dataset = asked.study, load_dataset(asked.study.dataset)
    if len(set(map(dataset.kind_of, study.targets))) > 1:
        raise UserError("Numbers and classes are judged apart. Name targets of one kind.")
    owned = studied_families(dataset, study.targets)
    require, exclude = (known_families(dataset, each) for each in (asked.require, asked.exclude))
    all_rows = _needs_unlabelled_rows(asked, dataset, owned)
    question, results = _first_estimate(asked, all_rows)
    # A named criterion may be the user's, so what it sees is known only now.
    is_blind = study.stand_in or (asked.cheap_criterion and question.criterion.sees == "inputs")
    if is_blind and not all_rows and holdings(dataset, study.targets).unlabelled:
        question, results = _first_estimate(asked, all_rows=True)
    plan = question.plan
    if asked.spend is not None:
        for_sale = {f: price for f, price in asked.prices.items() if f not in owned}
        _check_purchase(asked, dataset, owned, for_sale)
        require += tuple(f for f in owned if f not in (*exclude, *plan.study.test_families))
        exclude += tuple(f for f in dataset.families if f not in (*owned, *for_sale))
        prices = sorted((plan.family_indices([f])[0], price) for f, price in for_sale.items())
        question = replace(question, prices=tuple(prices), spend=asked.spend)
    barred = plan.family_indices(each for each in exclude if each in plan.labelled.families)
    question = replace(question, required=plan.family_indices(require), excluded=barred)
    return _rehearsing(question, asked), results


def _needs_unlabelled_rows(asked: Asked, dataset: Dataset, owned: Sequence[str]) -> bool:
    """Otherwise the question is about the rows that a study uses, where real scores can exist."""
    study = asked.study
    named = known_families(dataset, (*asked.require, *study.test_families))
    if asked.spend is not None or len(owned) < LEAST_FAMILIES or not set(named) <= set(owned):
        return True
    in_owned = dataset.family_sizes[np.isin(dataset.families, owned)].sum()
    are_pilots = 2 * len(studied_rows(dataset, study.targets)) < int(in_owned)
    takes_all = len(owned) <= study.budgets[0] < len(dataset.families)
    return takes_all or (are_pilots and not asked.cheap_criterion)


def _first_estimate(asked: Asked, all_rows: bool) -> tuple[Question, Results]:
    plan = studies.plan(asked.study, all_rows)
    score = asked.score
    if all_rows and score is None:
        # The worst family is often one that no choice can help, and then every subset ties.
        is_classes = plan.labelled.pool.kind_of(plan.study.targets[0]).is_classes
        score = "balanced_accuracy" if is_classes else "pooled_r2"
    # No real fit is stored for a pool of all rows.
    results = read_results(plan, asked.source, score, [] if all_rows else None)
    if not (name := asked.cheap_criterion):
        return Question(plan, results.score, first_estimator(plan)), results
    if not (criterion := results.criteria.get(name)):
        error = unknown_name("criterion for this dataset", name, with_rehearsal(results.criteria))
        raise UserError(" ".join([str(error), *results.problems]))
    if all_rows and criterion.sees_target:
        usable = ", ".join(key for key, each in results.criteria.items() if each.sees == "inputs")
        raise UserError(
            f"{name} needs labels on every row that takes part. These criteria need none: {usable}."
        )
    return Question(plan, results.score, criterion), results


def _rehearsing(question: Question, asked: Asked) -> Question:
    plan = question.plan
    if asked.cheap_criterion:
        return question
    models = [name for name in plan.study.models if plan.models[name].build]
    if not (models and can_rehearse(plan)):
        if asked.criterion:
            raise UserError(
                "A rehearsal takes a model that trains here, and either --stand-in or labels in "
                f"{LEAST_FAMILIES} or more families."
            )
        return question
    grid = product(question.targets, models, plan.study.preprocessing, plan.study.seeds[:1])
    return replace(question, rehearsals=tuple(plan.series(*each, True) for each in grid))


def _check_purchase(
    asked: Asked, dataset: Dataset, owned: Sequence[str], for_sale: Mapping[str, float]
) -> None:
    if not 0 <= (asked.spend or 0) < np.inf:
        raise UserError(f"The sum to spend cannot be {asked.spend}. Allowed: 0 or more.")
    if not for_sale:
        raise UserError(
            f"None of the {counted(len(asked.prices), 'priced family', 'priced families')} is left "
            f"to buy, since a family that has labels for {listed(asked.study.targets)} is owned."
        )
    required = known_families(dataset, asked.require)
    if unpriced := [each for each in required if each not in (*owned, *for_sale)]:
        raise UserError(f"{listed(unpriced)} is required, and has neither labels nor a price.")
