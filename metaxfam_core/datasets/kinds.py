"""The kinds of input and of target, each with all that sets it apart from the others."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metaxfam_core.datasets.measures import ERROR_RATE, RMSE, Measure

_DENSITY_EDGES = np.linspace(0.45, 0.75, 11)[1:-1]


@dataclass(frozen=True)
class InputKind:
    """`pack` gives the form that is stored and hashed. `strata` numbers each row's stratum: rows
    that a study samples are spread over the strata alike in every family.
    """

    noun: str
    preprocessing: tuple[str, ...]
    default_models: tuple[str, ...]
    export_suffix: str
    pack: Callable[[Any], np.ndarray]
    strata: Callable[[Any], np.ndarray]
    # Pixels on a grid and on one scale. Otherwise named columns, each with its own unit and gaps.
    is_picture: bool = False
    # Solid or void pixels that tile the plane.
    is_unit_cell: bool = False
    # The stored value that models and criteria see as 1.
    full_scale: int = 1


TABLE = InputKind(
    noun="row",
    preprocessing=("raw", "pca"),
    default_models=("forest", "ridge"),
    export_suffix=".parquet",
    pack=np.asarray,
    strata=lambda rows: np.zeros(len(rows), int),
)
CELLS = InputKind(
    noun="cell",
    preprocessing=("raw", "pca", "two_point"),
    default_models=("forest", "cnn"),
    export_suffix=".zip",
    pack=np.packbits,
    strata=lambda cells: np.digitize(np.mean(cells, axis=(1, 2)), _DENSITY_EDGES),
    is_picture=True,
    is_unit_cell=True,
)
# uint8 of shape (rows, height, width) or (rows, height, width, 3), with the top row first.
IMAGES = InputKind(
    noun="image",
    preprocessing=("raw", "pca"),
    default_models=("forest", "cnn"),
    export_suffix=".zip",
    pack=np.asarray,
    strata=TABLE.strata,
    is_picture=True,
    full_scale=255,
)


def input_kind(axes: int, images: bool) -> InputKind:
    return IMAGES if images else TABLE if axes == 2 else CELLS


@dataclass(frozen=True)
class TargetKind:
    """A target of numbers. `Classes` overrides what differs for the other kind.

    `column` names the score of one family in a table, and `error` is what a pick is told in.
    `order` says how rows run when they are sorted by the target.
    """

    noun: str = "numbers"
    column: str = "r2"
    default_score: str = "worst_r2"
    error: Measure = RMSE
    order: str = "from low to high"
    totals_a_family: int = 1
    is_classes: bool = False

    def totals(
        self, predicted: np.ndarray, labels: np.ndarray, family: np.ndarray, families: int
    ) -> np.ndarray:
        """What a fit stores. It starts with the sum of each family's losses."""
        return np.bincount(family, self.error.losses(predicted, labels), families).astype(float)

    def constant_totals(
        self, members: np.ndarray, labels: np.ndarray, family: np.ndarray, scored: np.ndarray
    ) -> np.ndarray:
        """For each subset, the `totals` of the best constant guess from its own rows."""
        labels = labels - labels.mean()
        guess = (members @ np.bincount(family, labels)) / (members @ np.bincount(family))
        labels, family = labels[scored], family[scored]
        count = np.bincount(family)
        mean = np.bincount(family, labels) / count
        squares = np.bincount(family, (labels - mean[family]) ** 2)
        return np.asarray(squares + count * (mean - guess[:, None]) ** 2)

    def yardstick(self, labels: np.ndarray) -> float:
        """The total loss at which the score in `column` is 0."""
        return float(len(labels) * labels.var())

    def tied(self, errors: np.ndarray) -> np.ndarray:
        """With errors that are truly equal made exactly so."""
        return errors

    def readable(self, labels: np.ndarray) -> Any:
        """Labels or predictions as their user knows them."""
        return labels


@dataclass(frozen=True)
class Classes(TargetKind):
    """Each label is a position among `names`. All targets of classes are of one kind."""

    names: tuple[str, ...] = field(default=(), compare=False)

    def totals(
        self, predicted: np.ndarray, labels: np.ndarray, family: np.ndarray, families: int
    ) -> np.ndarray:
        """Each family's mistakes, then the same with the family's classes weighted equally."""
        labels, counts = labels.astype(int), np.zeros((families, len(self.names)))
        np.add.at(counts, (family, labels), 1)
        even = counts.sum(axis=1) / np.count_nonzero(counts, axis=1).clip(1)
        wrong, weights = predicted != labels, even[family] / counts[family, labels]
        # Rounded, so that a family that is wholly wrong has an accuracy of exactly 0.
        balanced = np.bincount(family, wrong * weights, families).round(9)
        return np.concatenate([super().totals(predicted, labels, family, families), balanced])

    def constant_totals(
        self, members: np.ndarray, labels: np.ndarray, family: np.ndarray, scored: np.ndarray
    ) -> np.ndarray:
        counts = np.zeros((families := members.shape[1], len(self.names)))
        np.add.at(counts, (family, labels), 1)
        guesses, place = np.unique((members @ counts).argmax(axis=1), return_inverse=True)
        totals = [self.totals(each, labels[scored], family[scored], families) for each in guesses]
        return np.asarray(np.reshape(totals, (-1, 2 * families))[place])

    def yardstick(self, labels: np.ndarray) -> float:
        return len(labels)

    def tied(self, errors: np.ndarray) -> np.ndarray:
        """Counts of mistakes often tie, and the order of a sum must not part them."""
        return errors.round(12)

    def readable(self, labels: np.ndarray) -> Any:
        import pandas as pd  # Here, so that no worker process waits for it.

        codes = np.nan_to_num(labels, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, pd.Index(self.names, dtype="str"))


NUMBERS = TargetKind()
CLASSES = Classes(
    "classes", "accuracy", "worst_balanced_accuracy", ERROR_RATE, "through the classes of", 2, True
)


def target_kind(class_names: tuple[str, ...] | None) -> TargetKind:
    return NUMBERS if class_names is None else replace(CLASSES, names=class_names)


def is_constant(numbers: np.ndarray) -> bool:
    """Whether the finite ones differ by no more than round-off."""
    first = numbers[:8][np.isfinite(numbers[:8])]
    if len(first) and np.ptp(first) > 1e-11 * np.abs(first).max():
        return False  # This spares reading the rest of each of an embedding's columns.
    known = numbers[np.isfinite(numbers)]
    return not len(known) or bool(np.ptp(known) <= 1e-12 * np.abs(known).max())
