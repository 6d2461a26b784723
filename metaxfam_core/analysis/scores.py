"""Scores, derived from each family's error totals, so that a new one never needs a refit."""

from dataclasses import dataclass, replace

import numpy as np

from metaxfam_core.analysis.statistics.tables import Combine, combined
from metaxfam_core.datasets.features import FLOAT_NOISE
from metaxfam_core.datasets.kinds import CLASSES, NUMBERS, TargetKind
from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.storage.cache import cached

# A family whose labels spread less than this share of the whole pool's has no meaningful R².
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True)
class Moments:
    """Of each family's scored labels: the count, mean less the pool's, and squared deviations."""

    count: np.ndarray
    offset: np.ndarray
    squares: np.ndarray
    varies: np.ndarray

    @property
    def spreads(self) -> np.ndarray:
        return np.asarray(np.sqrt(self.squares / self.count))


@cached
def moments(labelled: LabelledPool, target: str) -> Moments:
    rows = labelled.scored_rows
    family, labels = labelled.pool.family_index[rows], labelled.labels[target][rows]
    centred, count = labels - labels.mean(), np.bincount(family)
    offset = np.bincount(family, centred) / count
    squares = np.bincount(family, (centred - offset[family]) ** 2)
    least = max(_LEAST_SPREAD * labels.std(), FLOAT_NOISE * np.abs(labels).max())
    return Moments(count, offset, squares, np.sqrt(squares / count) > least)


@dataclass(frozen=True)
class Metric:
    """One family's score. Its *error*, where lower is better, is the RMSE or 1 − the score.

    It reads that `part` of a fit's totals. A relative one divides by the family's own variance.
    """

    column: str
    kind: TargetKind
    why_undefined: str
    bounds: tuple[float, float] = (0, 1)
    part: int = 0
    is_relative: bool = False
    is_root: bool = False

    def losses(self, totals: np.ndarray) -> np.ndarray:
        return np.split(totals, self.kind.totals_a_family, axis=-1)[self.part]

    def value(self, error: np.ndarray) -> np.ndarray:
        return error if self.is_root else 1 - error

    def family_errors(self, totals: np.ndarray, labels: Moments) -> np.ndarray:
        own = self.losses(totals)
        if self.is_relative:
            return np.asarray(own / np.where(labels.varies, labels.squares, np.nan))
        return np.asarray(np.sqrt(own / labels.count) if self.is_root else own / labels.count)

    def total(self, value: float, labels: Moments, family: int) -> float:
        """The total that gives a family this score."""
        scale = (labels.squares if self.is_relative else labels.count)[family]
        return float(scale * (value**2 if self.is_root else 1 - value))


_CONSTANT = "The target is too constant in the unseen families to give a score."
_NOT_GIVEN = "The imported scores give no {} for these families."
R2 = Metric("r2", NUMBERS, _CONSTANT, (-np.inf, 1), is_relative=True)
RMSE = Metric("rmse", NUMBERS, _CONSTANT, (0, np.inf), is_root=True)
ACCURACY = Metric("accuracy", CLASSES, _NOT_GIVEN.format("accuracy"))
BALANCED = Metric("balanced_accuracy", CLASSES, _NOT_GIVEN.format("balanced accuracy"), part=1)


@dataclass(frozen=True)
class Score:
    """A subset's score, from its unseen families'. A pooled one is one R² over all their rows."""

    name: str
    label: str
    summary: str
    combine: Combine
    metric: Metric = R2
    is_pooled: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.metric.column

    @property
    def kind(self) -> TargetKind:
        return self.metric.kind

    @property
    def is_r2(self) -> bool:
        return self.metric == R2

    @property
    def higher_is_better(self) -> bool:
        return not self.metric.is_root

    @property
    def is_relative(self) -> bool:
        """Whether each family's error is divided by that family's own variance."""
        return self.metric.is_relative and not self.is_pooled

    @property
    def is_in_units(self) -> bool:
        """Whether families' errors are compared in the target's own unit."""
        return self.is_pooled or self.metric.is_root

    def value(self, error: np.ndarray) -> np.ndarray:
        return self.metric.value(error)

    def scorable(self, labels: Moments) -> np.ndarray:
        return labels.varies if self.is_relative else np.ones_like(labels.varies)

    def for_kind(self, kind: TargetKind) -> "Score":
        """This score, or the one that asks the same question of the other kind of target."""
        alike = (each for each in scores_of(kind).values() if each.combine == self.combine)
        return self if self.kind == kind else next(alike)

    def asking(self, combine: Combine) -> "Score":
        """This score, or the nearest one that combines the unseen families in that way."""
        alike = [each for each in scores_of(self.kind).values() if each.combine == combine]
        nearest = next((each for each in alike if each.metric == self.metric), alike[0])
        return self if self.combine == combine else nearest

    def subset_errors(self, totals: np.ndarray, labels: Moments, counted: np.ndarray) -> np.ndarray:
        """Each subset's error over its `counted` families."""
        if not self.is_pooled:
            by_family = self.metric.family_errors(totals, labels)
            return self.kind.tied(combined(by_family, counted, self.combine))
        first = labels.count * labels.offset
        second = labels.squares + first * labels.offset
        error, count, total, squares = (
            np.where(counted, part, 0).sum(axis=1) for part in (totals, labels.count, first, second)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = squares - total**2 / count
            return np.where(spread > _LEAST_SPREAD**2 * second.sum(), error / spread, np.nan)


SCORES = {
    score.name: score
    for score in (
        Score("worst_r2", "Worst-family R²", "The lowest R² over the unseen families.", "worst"),
        Score("mean_r2", "Mean R²", "The mean of the unseen families' R².", "mean"),
        Score("pooled_r2", "Pooled R²", "One R² over all unseen rows together.", "mean", R2, True),
        Score(
            "worst_rmse",
            "Worst-family RMSE",
            "The largest root-mean-square error over the unseen families.",
            "worst",
            RMSE,
        ),
        Score(
            "worst_balanced_accuracy",
            "Worst balanced accuracy",
            "The lowest accuracy over the unseen families, with each family's classes weighted "
            "equally.",
            "worst",
            BALANCED,
        ),
        Score(
            "balanced_accuracy",
            "Balanced accuracy",
            "The mean over the unseen families of the accuracy with each family's classes weighted "
            "equally.",
            "mean",
            BALANCED,
        ),
        Score(
            "worst_accuracy",
            "Worst-family accuracy",
            "The lowest accuracy over the unseen families.",
            "worst",
            ACCURACY,
        ),
        Score(
            "mean_accuracy",
            "Mean accuracy",
            "The mean of the unseen families' accuracies.",
            "mean",
            ACCURACY,
        ),
        Score(
            "each_family",
            "Any one family",
            "Subsets are ranked by their error on one unseen family at a time, and the families' "
            "correlations are averaged. A whole subset shows its mean.",
            "each",
        ),
        Score(
            "each_family_accuracy",
            "Any one family, by accuracy",
            "As for any one family, but with rows and not classes weighted equally.",
            "each",
            ACCURACY,
        ),
    )
}


def scores_of(kind: TargetKind) -> dict[str, Score]:
    """The scores for one kind of target, its default first. `each_family` serves both kinds."""
    usual = replace(SCORES["each_family"], metric=SCORES[kind.default_score].metric)
    every = SCORES | {usual.name: usual}
    return {name: each for name, each in every.items() if each.kind == kind}


def score_named(name: str | None, *kinds: TargetKind) -> Score:
    """For the first of these kinds of target that it can score. None is that kind's default."""
    for kind in kinds:
        if (found := scores_of(kind).get(name or kind.default_score)) is not None:
            return found
    allowed = list(dict.fromkeys(each for kind in kinds for each in scores_of(kind)))
    if name not in SCORES:
        raise unknown_name("score", name, allowed)
    raise UserError(
        f"{name} is a score for {SCORES[name].kind.noun}, and this target holds {kinds[0].noun}. "
        f"Allowed: {', '.join(allowed)}."
    )
