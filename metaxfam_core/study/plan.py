"""The one route from a study to its pool, and to the fits that it calls for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import comb

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.deduplicate import deduplicated
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import default_target, every_row, studied
from metaxfam_core.datasets.pool import LabelledPool, Pool, make_pool
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.models.preprocessing import checked_preprocessing
from metaxfam_core.models.registry import ModelClass, needs_classes, trainable_models
from metaxfam_core.storage import fit_store, plugins
from metaxfam_core.study.keys import Series
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import MOST_SUBSETS, Study
from metaxfam_core.study.stand_ins.sources import StandIn, named_stand_in, teacher, without_feature
from metaxfam_core.study.subsets import Scope, Subset

MOST_FITS = 1_000_000


@dataclass(frozen=True)
class PlannedFits:
    """The fits that a plan asks of one series, each on `budget` whole families."""

    series: Series
    budget: int
    rows: tuple[Rows, ...]


@dataclass(frozen=True)
class Plan:
    """`study` has its defaults filled in. `models` holds all that apply to the pool.

    `notes` say why stored fits of a user's model are not read. With `all_rows`, the pool is the
    whole dataset, with NaN for a missing label: for advice.
    """

    study: Study
    labelled: LabelledPool
    scope: Scope
    models: dict[str, ModelClass]
    stand_in: StandIn
    notes: tuple[str, ...] = ()
    all_rows: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        versions = (self.models[name].version for name in self.study.models)
        return self.labelled.id, self.study, self.stand_in.key, *versions

    @property
    def settings(self) -> list[Setting]:
        study = self.study
        grid = product(study.targets, study.models, study.preprocessing, study.budgets)
        return [Setting(*values) for values in grid]

    def series(
        self, target: str, model: str, preprocessing: str, seed: int, rehearsed: bool = False
    ) -> Series:
        version, stand_in = self.models[model].version, self.stand_in.key if rehearsed else ""
        return Series(self.labelled.id, target, model, version, preprocessing, seed, stand_in)

    def draws(self, budget: int) -> int:
        return min(self.study.max_subsets, comb(len(self.scope.families), budget))

    def repeat_draws(self, budget: int) -> int:
        """The draws for each seed after the first."""
        return min(self.draws(budget), self.study.repeat_subsets or MOST_SUBSETS)

    def subset_count(self, budget: int) -> int:
        """Fewer than the draws, where some of them hold a test family."""
        return len(self.scope.subsets(budget, self.draws(budget)))

    @cached_property
    def fits(self) -> list[PlannedFits]:
        fits, first = [], self.study.seeds[0]
        real = [(seed, False) for seed in self.study.seeds]
        for seed, rehearsed in [*real, (first, True)] if self.study.rehearses else real:
            draws = self.draws if seed == first else self.repeat_draws
            drawn = {
                budget: tuple(map(Rows, self.scope.subsets(budget, draws(budget)).values()))
                for budget in self.study.budgets
            }
            for target, model, preprocessing, budget in self.settings:
                series = self.series(target, model, preprocessing, seed, rehearsed)
                fits.append(PlannedFits(series, budget, drawn[budget]))
        return fits

    def fits_on(self, rows: Sequence[Rows], rehearsed: bool = False) -> list[PlannedFits]:
        """The fits of its settings on these rows, in place of its own."""
        study, sizes = self.study, dict.fromkeys(len(each.families) for each in rows)
        grid = product(study.targets, study.models, study.preprocessing, study.seeds)
        return [
            PlannedFits(series, size, tuple(each for each in rows if len(each.families) == size))
            for series in (self.series(*each, rehearsed) for each in grid)
            for size in sizes
        ]

    def scoring(self, test_families: Sequence[str]) -> "Plan":
        """The same plan with other test families, less the budgets that those rule out."""
        scope = Scope(self.scope.families, self.family_indices(test_families))
        budgets = tuple(each for each in self.study.budgets if each <= scope.largest_budget)
        study = replace(self.study, test_families=tuple(test_families), budgets=budgets)
        return _scoped(replace(self, study=study))

    def family_indices(self, names: Iterable[str]) -> Subset:
        families = self.labelled.families
        return tuple(
            sorted({families.index(name) for name in known_families(self.labelled.pool, names)})
        )

    def family_label(self, name: str) -> str:
        return self.labelled.pool.family_label(name)

    def family_names(self, subset: Iterable[int]) -> list[str]:
        return sorted(self.labelled.families[family] for family in subset)


def pool_of(study: Study, all_rows: bool = False) -> LabelledPool:
    whole, rows = load_dataset(study.dataset), study.rows_per_family
    whole = without_feature(whole, study.stand_in) if study.stand_in else whole
    targets = study.targets or (default_target(whole),)
    if all_rows:
        dataset, rows = every_row(whole, targets), len(whole.family_index)
    elif study.deduplicate:
        dataset = deduplicated(studied(whole, targets), study.deduplicate == "control")
    else:
        dataset = studied(whole, targets)
    return make_pool(dataset, rows, study.pilot_size, study.pilot_seed)


def make_plan(study: Study, all_rows: bool = False) -> Plan:
    """Any mistake in the study, or a size past the limits, raises UserError at once."""
    dataset, labelled = load_dataset(study.dataset), pool_of(study, all_rows)
    study = replace(
        _among(study, dataset, labelled.families) if study.deduplicate else study,
        targets=study.targets or (default_target(dataset),),
    )
    plan = plan_on(labelled, study)
    if study.stand_in:
        stand_in = named_stand_in(study.stand_in, dataset, labelled, study.targets)
    else:
        stand_in = teacher(labelled, every_label=all_rows)
    return _scoped(replace(plan, stand_in=stand_in, all_rows=all_rows))


def plan_on(labelled: LabelledPool, study: Study) -> Plan:
    """The study's models and preprocessing for this pool, with no subsets yet."""
    kind, trainable = labelled.pool.kind, trainable_models(study.plugins)
    models = {
        name: trainable.get(name, model)
        for name, model in (trainable | _imported_models(labelled)).items()
        if (kind.is_picture or not model.images)
    }
    study = replace(
        study,
        models=study.models or kind.default_models,
        preprocessing=tuple(checked_preprocessing(p, kind) for p in study.preprocessing),
    )
    _check_models(plan := Plan(study, labelled, Scope(()), models, teacher(labelled, False)))
    return plan


def study_of(plan: Plan, settings: list[Setting]) -> Study:
    """The plan's study, with the smallest grid that holds these settings."""
    targets, models, inputs, budgets = zip(*settings, strict=True)
    return replace(
        plan.study, targets=targets, models=models, preprocessing=inputs, budgets=budgets
    )


def core_count() -> int:
    """The cores that this process may use, within a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def _scoped(plan: Plan) -> Plan:
    """With its families and budgets filled in, and everything checked."""
    named = plan.study.families, plan.study.test_families
    families, tested = (known_families(plan.labelled.pool, each) for each in named)
    scope = Scope(*map(plan.family_indices, (families or plan.labelled.families, tested)))
    budgets = plan.study.budgets or (scope.usual_budget(2),)
    study = replace(plan.study, families=families, test_families=tested, budgets=budgets)
    plan = replace(plan, study=study, scope=scope)
    _check_size(plan)
    return plan


def _among(study: Study, everyone: Dataset, kept: tuple[str, ...]) -> Study:
    """The study less the families that have too few rows without their duplicates."""
    named, tested = (
        known_families(everyone, each) for each in (study.families, study.test_families)
    )
    families = tuple(name for name in named if name in kept)
    if lost := [name for name in (*tested, *(families or named)) if name not in kept]:
        raise UserError(f"Without duplicates, too few rows remain in {', '.join(lost)}.")
    return replace(study, families=families)


def known_families(data: Dataset | Pool, names: Iterable[str]) -> tuple[str, ...]:
    """The families' own names, from those or from the words that pages show."""
    families = data.families
    spellings = {spell(name): name for spell in (data.family_label, str) for name in families}
    try:
        return tuple(spellings[name] for name in names)
    except KeyError as error:
        raise unknown_name("family", error.args[0], families) from None


def _imported_models(labelled: LabelledPool) -> dict[str, ModelClass]:
    found = (
        Series(**entry["series"])
        for file in fit_store.imported_files().values()
        for entry in file.index.values()
    )
    summary = "Only its scores are here, so it cannot be trained."
    return {
        series.model: ModelClass(series.model, series.model, summary, series.version, None)
        for series in found
        if series.pool == labelled.id
    }


def _check_models(plan: Plan) -> None:
    study = plan.study
    for model in study.models:
        if model not in plan.models:
            error = unknown_name("model for this dataset", model, plan.models)
            raise UserError(" ".join([str(error), *plugins.problems(study.plugins)]))
        numbers = [
            each for each in study.targets if not plan.labelled.pool.kind_of(each).is_classes
        ]
        if numbers and plan.models[model].classes_only:
            raise needs_classes(model, numbers[0])


def _check_size(plan: Plan) -> None:
    study, largest = plan.study, plan.scope.largest_budget
    if largest < 1 or len({*plan.scope.families, *plan.scope.test_families}) < 3:
        raise UserError("A study needs at least 3 families, one of them free to train on.")
    for budget in study.budgets:
        if not 1 <= budget <= largest:
            raise UserError(
                f"A budget of {budget} is impossible with these {len(plan.scope.families)} "
                f"families. Allowed: 1 to {largest}."
            )
    draws = [plan.draws(budget) for budget in study.budgets]
    repeats = sum(map(plan.repeat_draws, study.budgets))
    grid = len(study.targets) * len(study.models) * len(study.preprocessing)
    fits = grid * (sum(draws) * (1 + study.rehearses) + repeats * (len(study.seeds) - 1))
    if fits > MOST_FITS or max(draws) > MOST_SUBSETS:
        raise UserError(
            f"This study plans {fits:,} fits, with up to {max(draws):,} subsets a budget. Allowed: "
            f"{MOST_FITS:,} fits and {MOST_SUBSETS:,} subsets. "
            "Lower max_subsets or shrink the grid."
        )
    if plan.scope.test_families:
        for budget, count in zip(study.budgets, draws, strict=True):
            if not plan.subset_count(budget):
                raise UserError(
                    f"All {count} subsets of {budget} that were drawn hold a test family. "
                    "Raise max_subsets, or leave the test families out of `families`."
                )
