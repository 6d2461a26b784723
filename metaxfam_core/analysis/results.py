"""Which fits and criteria are read for a plan."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from metaxfam_core.analysis.cost_table import cost_table
from metaxfam_core.analysis.fit_table import FitTable, read_fits
from metaxfam_core.analysis.rehearsal import described, rehearsal_costs
from metaxfam_core.analysis.scores import BALANCED, SCORES, Score, score_named
from metaxfam_core.analysis.statistics.ranks import FEWEST_SUBSETS, known_method
from metaxfam_core.analysis.statistics.tables import Combine, CostTable
from metaxfam_core.criteria.definition import Criterion
from metaxfam_core.criteria.registry import (
    applicable_criteria,
    available_criteria,
    left_out,
    with_rehearsal,
)
from metaxfam_core.criteria.rehearsal import REHEARSAL
from metaxfam_core.criteria.uploaded import for_model
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.errors import joined
from metaxfam_core.storage import fit_store
from metaxfam_core.storage.digest import digest
from metaxfam_core.storage.fit_files import shipped
from metaxfam_core.study.keys import Fit, Series
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import MOST_SUBSETS


class Source(StrEnum):
    # The subsets and seeds that the study plans, however many more are stored.
    STUDY = "the fits of one study"
    # Every subset and seed that is stored for the settings, whichever study fitted it.
    POOL = "all stored fits"
    # As STUDY, but nothing in the workspace or in a plug-in takes part.
    SHIPPED = "the results that ship with MetaXFam"


@dataclass(frozen=True, eq=False)
class Results:
    """Some settings of one pool, read at one moment and judged by one score.

    Correlations use `fits`; `repeats` are under further seeds, and `rehearsals` on stand-in
    labels. A user's criterion is asked once a reading, and `asked` has each answer and its hash.
    """

    plan: Plan
    score: Score
    source: Source
    criteria: Mapping[str, Criterion]
    problems: Sequence[str] = ()
    fits: Mapping[Setting, FitTable] = field(default_factory=dict)
    repeats: Mapping[Setting, Sequence[FitTable]] = field(default_factory=dict)
    rehearsals: Mapping[Setting, FitTable] = field(default_factory=dict)
    correlation: str = "spearman"
    asked: dict[Hashable, tuple[CostTable, str]] = field(default_factory=dict)

    @property
    def settings(self) -> list[Setting]:
        return list(self.fits)

    @cached_property
    def key(self) -> str:
        read = [each.key for s in self.fits for each in (self.fits[s], *self.repeats[s])]
        costs = [self.costs_key(name, each) for name in self.criteria for each in self.fits]
        kinds = [(name, each.group, each.sees) for name, each in self.criteria.items()]
        return digest(self.score.key, self.correlation, read, kinds, costs)

    @property
    def notes(self) -> list[str]:
        """What went wrong without stopping the reading, such as a plug-in that failed."""
        own = (name for name, each in self.criteria.items() if each.group == "own")
        costs = (self.costs(name, setting).note for name in own for setting in self.fits)
        return list(dict.fromkeys(filter(None, [*self.plan.notes, *self.problems, *costs])))

    @property
    def inapplicable(self) -> list[str]:
        """Why some built-in criteria take no part."""
        return [] if self.plan.study.criteria else left_out(_aimed(self.plan, self.score))

    @property
    def rankable(self) -> "Results":
        """The settings that have enough fits to rank."""
        enough = [each for each in self.fits if len(self.fits[each]) >= FEWEST_SUBSETS]
        return self if len(enough) == len(self.fits) else self.only(enough)

    @property
    def unrehearsed(self) -> list[Setting]:
        """The settings that can be ranked and trained here, and have too few rehearsals to rank."""
        trainable = (each for each in self.rankable.fits if self.plan.models[each.model].build)
        return [each for each in trainable if len(self.rehearsals[each]) < FEWEST_SUBSETS]

    @property
    def published(self) -> "Results":
        nine = {name: each for name, each in self.criteria.items() if each.group == "published"}
        return replace(self, criteria=nine)

    def only(self, settings: Iterable[Setting]) -> "Results":
        return replace(self, fits={each: self.fits[each] for each in settings})

    def at(self, settings: Iterable[Setting]) -> "Results":
        """The same reading of other settings, whose targets are of the score's kind."""
        tables = _fit_tables(self.plan, self.source, settings)
        return replace(
            self,
            fits={setting: found[0] for setting, found in tables.items()},
            repeats={setting: found[1:-1] for setting, found in tables.items()},
            rehearsals={setting: found[-1] for setting, found in tables.items()},
        )

    def correlated_by(self, name: str) -> "Results":
        return replace(self, correlation=known_method(name))

    def under(self, score: Score) -> "Results":
        return replace(self, score=score.for_kind(self.score.kind))

    def asking(self, combine: Combine) -> "Results":
        return replace(self, score=self.score.asking(combine))

    def stored(self, fit: Fit, predictions: bool = False) -> fit_store.Result | None:
        """One fit's totals or predictions, wherever it lies in the order."""
        prefix = fit.series.prefix(predictions)
        if self.source == Source.SHIPPED:
            return shipped().results.get(prefix, {}).get(fit.rows.key)
        return fit_store.result(prefix, fit.rows.key)

    def costs(self, name: str, setting: Setting) -> CostTable:
        if self.criteria[name].group == "own":
            return self._asked(name, setting)[0]
        if name == REHEARSAL.name:
            draws = self.fits[setting].draws
            return rehearsal_costs(self.plan, self.rehearsals[setting], draws, self.score)
        return self._cost_table(self.criteria[name], setting)

    def costs_key(self, name: str, setting: Setting) -> str:
        """With the setting's fits, it names those costs. A built-in one's are not computed."""
        if name == REHEARSAL.name:
            return self.rehearsals[setting].key
        return self._asked(name, setting)[1] if self.criteria[name].group == "own" else name

    def _cost_table(self, criterion: Criterion, setting: Setting) -> CostTable:
        pool, families = self.plan.labelled.pool.aimed_at(setting.target), self.plan.scope.families
        draws = self.fits[setting].draws
        return cost_table(criterion, pool, families, setting.budget, draws, self.score)

    def _asked(self, name: str, setting: Setting) -> tuple[CostTable, str]:
        """Users' costs are in no unit, so the same ones serve every score."""
        criterion = for_model(self.criteria[name], setting.model)
        key = criterion.key, setting.target if criterion.sees_target else "", setting.budget
        if key not in self.asked or len(self.asked[key][0].values) < self.fits[setting].draws:
            table = self._cost_table(criterion, setting)
            self.asked[key] = table, digest(table.values, table.values.shape, table.note)
        return self.asked[key]


def read_results(
    plan: Plan, source: Source, score: str | None = None, settings: Sequence[Setting] | None = None
) -> Results:
    """No score or criterion means the same for numbers and for classes, so it reads one kind."""
    settings = plan.settings if settings is None else settings
    targets = [each.target for each in settings] or [*plan.study.targets, *plan.labelled.labels]
    kinds = {target: plan.labelled.pool.kind_of(target) for target in targets}
    chosen = score_named(score, *kinds.values())
    study, pool = plan.study, _aimed(plan, chosen)
    criteria, problems = (
        (with_rehearsal(applicable_criteria(pool)), [])
        if source == Source.SHIPPED
        else available_criteria(pool, study.dataset, study.plugins, study.criteria)
    )
    if others := [each.target for each in settings if kinds[each.target] != chosen.kind]:
        other, names = kinds[others[0]], joined(dict.fromkeys(others))
        problems.append(
            f"Numbers and classes are judged apart, so this leaves out {names}. "
            f"For {other.noun}, ask for a score such as {other.default_score}."
        )
    judged = (each for each in settings if each.target not in others)
    results = _with_stand_in(Results(plan, chosen, source, criteria, problems).at(judged))
    if chosen.metric == BALANCED and score in (None, "each_family"):
        given = {s.model: BALANCED.losses(each.totals) for s, each in results.fits.items()}
        if plain := [name for name, own in given.items() if own.size and np.isnan(own).all()]:
            problems.append(
                f"The imported scores of {joined(plain)} have no balanced_accuracy, so plain "
                "accuracy is used. Import that column too, to weigh classes equally."
            )
            return results.under(SCORES["worst_accuracy"].asking(chosen.combine))
    return results


def _with_stand_in(results: Results) -> Results:
    """Unless the study asks for it, rehearsal takes part only where every setting has it."""
    criteria, plan = dict(results.criteria), results.plan
    is_stored = any(results.rehearsals.values()) and not results.unrehearsed
    if plan.study.rehearses or (is_stored and REHEARSAL.name in criteria):
        return replace(results, criteria=criteria | {REHEARSAL.name: described(plan)})
    criteria.pop(REHEARSAL.name, None)
    return replace(results, criteria=criteria)


def stored_seeds(plan: Plan) -> dict[Setting, list[int]]:
    """Every setting that has been run on the plan's pool by today's models, with its seeds."""
    found: dict[Setting, list[int]] = {}
    for line in fit_store.index().values():
        if line["series"]["pool"] == plan.labelled.id and line["series"]["model"] in plan.models:
            series = Series(**line["series"])
            setting = series.setting(line["budget"])
            is_current = series == plan.series(*setting[:3], series.seed)
            if is_current and 1 <= setting.budget <= plan.scope.largest_budget:
                found.setdefault(setting, []).append(series.seed)
    return found


def rankable_settings(plan: Plan) -> list[Setting]:
    """The stored settings with enough fits to rank, and not those known from hand picks alone."""
    tables = _fit_tables(plan, Source.POOL, stored_seeds(plan))
    return [setting for setting, found in tables.items() if len(found[0]) >= FEWEST_SUBSETS]


def _aimed(plan: Plan, score: Score) -> Pool:
    pool = plan.labelled.pool
    targets = (*plan.study.targets, *plan.labelled.labels)
    return pool.aimed_at(next(each for each in targets if pool.kind_of(each) == score.kind))


def _fit_tables(
    plan: Plan, source: Source, settings: Iterable[Setting]
) -> dict[Setting, list[FitTable]]:
    """A table for each seed, and last the rehearsals of the first, which correlations read."""
    revisions = {} if source == Source.SHIPPED else fit_store.revisions()

    def read(setting: Setting, seed: int, draws: int, rehearsed: bool = False) -> FitTable:
        series = plan.series(*setting[:3], seed, rehearsed)
        revision = revisions.get(series.prefix(), "")
        return read_fits(plan.labelled, series, plan.scope, setting.budget, draws, revision)

    if source == Source.POOL:
        seeds = stored_seeds(plan)
        found = {s: [read(s, seed, MOST_SUBSETS) for seed in seeds.get(s, [0])] for s in settings}
        found = {s: sorted(found[s], key=lambda t: (-len(t), t.series.seed)) for s in found}
    else:
        first, *later = plan.study.seeds
        found = {
            each: [read(each, first, plan.draws(each.budget))]
            + [read(each, seed, plan.repeat_draws(each.budget)) for seed in later]
            for each in settings
        }
    return {s: [*own, read(s, own[0].series.seed, own[0].draws, True)] for s, own in found.items()}
