"""Adding datasets from files and arrays, and solving cells.

An import is `read_source`, `build_dataset` and `add_dataset`. A page shows each step's result.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metaxfam_core.api.datasets import audit, counting
from metaxfam_core.api.storage import check_dataset_name, save_dataset
from metaxfam_core.cells.material import STIFFNESS_NAMES, Material
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.arrays import cells_from_array, dataset_from_arrays
from metaxfam_core.datasets.importing.images.cells import CellFiles, dataset_from_cells
from metaxfam_core.datasets.importing.images.reading import holds_cells, read_cell_file, read_cells
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.formats import read_table
from metaxfam_core.datasets.importing.tables.roles import dataset_from_table
from metaxfam_core.errors import UserError
from metaxfam_core.study.spec import as_names


def homogenize(
    cells: ArrayLike | str | Path | Iterable[str | Path],
    size: int | None = None,
    invert: bool = False,
    plane: str | None = None,
    young: float | None = None,
    poisson: float | None = None,
    void: float | None = None,
    void_poisson: float | None = None,
    threshold: float | None = None,
    layout: str | None = None,
) -> pd.DataFrame:
    """The stiffness of one cell or a stack, or of the cells in files, with their solid fraction.

    `plane` is "strain" or "stress", and `void` and `void_poisson` describe the second phase.
    `threshold` splits grey pixels into two phases, and `layout` says which axes are a cell's.
    """
    from metaxfam_core.cells.homogenize import homogenize_all

    material = _given(
        plane=plane, young=young, poisson=poisson, void=void, void_poisson=void_poisson
    )
    phases = Material(**material)
    options = ReadOptions(size=size, invert=invert, threshold=threshold, layout=layout)
    given = (
        [cells] if isinstance(cells, str | Path) or not isinstance(cells, Iterable) else [*cells]
    )
    paths = [each for each in given if isinstance(each, str | Path)]
    if not paths or len(paths) < len(given):
        stack = cells_from_array(given, options)
        return pd.DataFrame(homogenize_all(stack, phases), columns=STIFFNESS_NAMES)
    found = [(str(path), cell) for path in paths for cell in read_cell_file(path, options)]
    files, read = zip(*found, strict=True)
    table = pd.DataFrame(homogenize_all(read, phases), columns=STIFFNESS_NAMES)
    table.insert(0, "file", files)
    return table.assign(solid_fraction=[cell.mean() for cell in read])


def import_data(
    source: Source | pd.DataFrame,
    name: str,
    family: str | None = None,
    targets: str | Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    size: int | None = None,
    invert: bool = False,
    replace: bool = False,
    progress: bool = True,
    features: Sequence[str] = (),
    plane: str | None = None,
    young: float | None = None,
    poisson: float | None = None,
    void: float | None = None,
    void_poisson: float | None = None,
    threshold: float | None = None,
    layout: str | None = None,
    folder: str | None = None,
    encoding: str | None = None,
    classes: str | Sequence[str] = (),
    images: bool = False,
    labels: str | Path | pd.DataFrame | None = None,
    gap: Any = (),
    clusters: int | None = None,
) -> pd.DataFrame:
    """Add a dataset from cells, `images`, table files or a DataFrame, and return its audit.

    Features are all other columns, less row ids, unless they are named. A target of text is
    classes, and `classes` names targets whose numbers stand for classes. The options for cells are
    as for `homogenize`, and `folder` picks one part of an archive. `labels` is a table of the
    families and targets of embeddings or pictures. `gap` names codes for a missing value, and
    `clusters` makes that many families from the inputs. `attrs["notes"]` says what was set aside.
    """
    check_dataset_name(name, replace)
    pictures = size, invert, threshold, layout, folder, images
    options = ReadOptions(decimal, sheet, encoding, *pictures, labels, family, as_names(gap))
    with counting(progress, "file") as count:
        content = read_source(source, options, count)
    material = _given(
        plane=plane, young=young, poisson=poisson, void=void, void_poisson=void_poisson
    )
    with counting(progress) as count:
        dataset = build_dataset(
            content, family, targets, features, ignore, count, classes, clusters, **material
        )
    add_dataset(dataset, name, replace)
    return audit(name)


def import_arrays(
    inputs: np.ndarray,
    targets: np.ndarray | Mapping[str, np.ndarray] | None,
    families: Sequence[object] | np.ndarray,
    name: str,
    replace: bool = False,
    images: bool = False,
    classes: bool | str | Sequence[str] = False,
) -> pd.DataFrame:
    """As `import_data`, from (rows, columns) features, (rows, height, width) cells, or `images`.

    A target of text is classes. `classes` declares coded ones: True for all targets, or names.
    """
    check_dataset_name(name, replace)
    declared = classes if isinstance(classes, bool) else as_names(classes)
    add_dataset(dataset_from_arrays(inputs, targets, families, images, declared), name, replace)
    return audit(name)


def read_source(
    source: Source | pd.DataFrame,
    options: ReadOptions,
    progress: Callable[[int, int], None] | None = None,
) -> Table | CellFiles:
    source = source[0] if isinstance(source, list) and len(source) == 1 else source
    if not isinstance(source, pd.DataFrame) and holds_cells(source, options):
        return read_cells(source, options, progress)
    if options.for_cells:
        raise UserError(
            f"--{options.for_cells[0]} applies to cells and images, and this is a table."
        )
    table = read_table(source, options)
    is_lone_matrix = table.how_read.get("format") == "NPY" and "family" not in table.where
    if (is_lone_matrix and options.labels is None) or not table.single_columns:
        raise UserError(
            f"{table.name} holds only numbers. Give --labels a table with the family and the "
            "targets of each row."
        )
    return table


def build_dataset(
    content: Table | CellFiles,
    family: str | None = None,
    targets: str | Sequence[str] = (),
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    progress: Callable[[int, int], None] | None = None,
    classes: str | Sequence[str] = (),
    clusters: int | None = None,
    **material: Any,
) -> Dataset:
    """Exactly what `add_dataset` will save. `progress(done, total)` counts the cells solved."""
    if isinstance(content, Table):
        if material:
            raise UserError("A material applies to cells, and this is a table.")
        return dataset_from_table(
            content, family, targets, features or None, ignore, classes, clusters
        )
    if features or ignore or clusters or (family and "families from" not in content.how_read):
        raise UserError(
            "Pictures take their families from folders, file names or --labels. Name only targets."
        )
    if material and content.images:
        raise UserError("A material applies to cells, and these are images.")
    return dataset_from_cells(
        content, Material(**material), progress, as_names(targets), as_names(classes)
    )


def add_dataset(dataset: Dataset, name: str, replace: bool = False) -> None:
    save_dataset(dataclasses.replace(dataset, name=name), replace)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
