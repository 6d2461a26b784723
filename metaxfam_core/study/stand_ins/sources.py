"""Where a study's stand-in labels come from: the teacher, a column, or a coarse solve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from metaxfam_core.cells.material import STIFFNESS_NAMES, Material
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.pool import LabelledPool, Pool
from metaxfam_core.errors import UserError, listed
from metaxfam_core.storage.cache import cached, stored
from metaxfam_core.storage.digest import digest

COARSE = "coarse"
TEACHER_VERSION = 1
# A coarse cell has this many times fewer pixels along each side. With 3, thin struts vanish.
COARSENING = 2
_FEWEST_PIXELS = 8


@dataclass(frozen=True)
class StandIn:
    """With the pool and the target, `key` names the labels. `origin` says where they come from.

    `labels(target)` has one for each row of the pool. It may be slow the first time.
    """

    key: str
    origin: str
    labels: Callable[[str], np.ndarray]
    is_taught: bool = False


def teacher(labelled: LabelledPool, every_label: bool) -> StandIn:
    """It learns from the pilot or, where nothing is scored against them, from every label."""

    def labels(target: str) -> np.ndarray:
        pool, known = labelled.pool.aimed_at(target), labelled.labels[target]
        rows = np.flatnonzero(np.isfinite(known)) if every_label else pool.pilot_rows
        return _taught(pool, rows, known[rows])

    seen = "labels" if every_label else "pilots"
    origin = f"a teacher that is trained on the {seen}"
    return StandIn(f"teacher {TEACHER_VERSION} {seen}", origin, labels, is_taught=True)


def named_stand_in(
    name: str, dataset: Dataset, labelled: LabelledPool, targets: tuple[str, ...]
) -> StandIn:
    """The one that a study's `stand_in` names. Any mistake in it is raised at once."""
    if name == COARSE and dataset.kind.is_unit_cell and name not in dataset.targets:
        return _coarse(dataset, labelled.pool, targets)
    from metaxfam_core.study.stand_ins.column import column_labels

    if len(targets) > 1:
        raise UserError(f"The column {name!r} can stand in for one target, not {listed(targets)}.")
    values = column_labels(dataset, name, targets[0], labelled.places)
    hidden = ", which models do not see" if name in dataset.columns else ""
    return StandIn(f"column {digest(values)}", f"the column {name}{hidden}", lambda _: values)


@cached
def without_feature(dataset: Dataset, name: str) -> Dataset:
    """A model that had its stand-in label among its inputs would only copy it."""
    if name not in dataset.columns:
        return dataset
    place = dataset.columns.index(name)
    columns = dataset.columns[:place] + dataset.columns[place + 1 :]
    if not columns:
        raise UserError(f"{name!r} is the only feature, so it cannot also be the stand-in.")
    return replace(dataset, inputs=np.delete(dataset.inputs, place, axis=1), columns=columns)


@stored(TEACHER_VERSION)
def _taught(pool: Pool, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from metaxfam_core.study.stand_ins.teacher import taught_labels

    return taught_labels(pool, rows, labels)


def _coarse(dataset: Dataset, pool: Pool, targets: tuple[str, ...]) -> StandIn:
    if others := [each for each in targets if each not in STIFFNESS_NAMES]:
        raise UserError(f"A coarse solve gives {listed(STIFFNESS_NAMES)}, not {listed(others)}.")
    side = max(pool.distinct_inputs.shape[1:])
    if (size := side // COARSENING) < _FEWEST_PIXELS:
        raise UserError(f"Cells of {side} pixels a side are too small for a coarser solve.")
    material = Material(**dataset.about.get("material", {}))
    return StandIn(
        f"coarse {size} {digest(vars(material))}",
        f"each cell solved at {size} pixels a side and not {side}",
        partial(_coarse_labels, pool, size, material),
    )


def _coarse_labels(pool: Pool, size: int, material: Material, target: str) -> np.ndarray:
    return np.asarray(
        _solved(pool, size, material)[pool.input_index, STIFFNESS_NAMES.index(target)]
    )


@stored(version=1)
def _solved(pool: Pool, size: int, material: Material) -> np.ndarray:
    from metaxfam_core.cells.homogenize import homogenize_all
    from metaxfam_core.cells.resample import resample

    return homogenize_all(resample(pool.distinct_inputs, size), material)
