"""A dataset from arrays in memory."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.assemble import assemble, choose_rows, stored_table
from metaxfam_core.datasets.importing.images.cells import CellFiles, dataset_from_cells
from metaxfam_core.datasets.importing.images.formats import adjusted, size_check
from metaxfam_core.datasets.importing.images.levels import as_images
from metaxfam_core.datasets.importing.images.stacks import as_pixels, as_stack, without_channel
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.targets import Labels, as_classes
from metaxfam_core.errors import UserError, unknown_name


def dataset_from_arrays(
    inputs: Any,
    targets: Any,
    families: Any,
    images: bool = False,
    classes: bool | Collection[str] = False,
) -> Dataset:
    """`inputs` is cells (rows, height, width) with y pointing up, or features (rows, columns).

    `targets` is one array (named "y", or "y1", "y2", ... by column), a dict or DataFrame of them,
    or None to solve the cells' stiffness. `families` has one name or number a row. A target
    of text is classes, and so are those that `classes` names, or all of them if it is True.
    """
    rows_of_inputs = _numeric(inputs, "inputs")
    notes: list[str] = []
    if images:
        rows_of_inputs, notes = as_images(rows_of_inputs, "inputs")
    else:
        rows_of_inputs = without_channel(rows_of_inputs)
    shape = rows_of_inputs.shape
    if not images and (len(shape) not in (2, 3) or not all(shape)):
        raise UserError(
            f"inputs has shape {shape}. Give (rows, columns) or cells of (rows, height, width). "
            "For grey or colour images, pass images=True."
        )
    names = values.names_of(_one_a_row(np.asarray(families, object), "families", shape[0]))
    columns: list[str] = []
    if len(shape) == 3 and not images:
        limits.check_cells(shape[0], shape[1], shape[2], "inputs")
        rows_of_inputs = as_pixels(rows_of_inputs, "inputs")
        if targets is None:
            return dataset_from_cells(
                CellFiles("arrays", rows_of_inputs, names, np.arange(shape[0]), {})
            )
    elif not images:
        limits.check_table(shape[0], shape[1], "inputs", limits.NUMBERS)
        numbered = (f"x{place + 1}" for place in range(shape[1]))
        columns = values.unique_names(list(map(str, getattr(inputs, "columns", numbered))))
    given = {str(target): each for target, each in _named(targets).items()}
    declared = (given if classes else ()) if isinstance(classes, bool) else classes
    for target in declared:
        if target not in given:
            raise unknown_name("target", target, given)
    labels = {name: _labels(each, name, shape[0], name in declared) for name, each in given.items()}
    if not labels:
        raise UserError("Give at least one target. Only cells can be solved for theirs.")
    chosen = choose_rows(names, labels)
    if columns:
        inputs = stored_table(list(rows_of_inputs.T), "inputs", chosen.rows)
    else:
        inputs = rows_of_inputs[chosen.rows]
    about = {"source": "arrays"}
    return assemble(
        chosen, inputs, chosen.rows, about, notes, columns=tuple(columns), images=images
    )


def cells_from_array(cells: Any, options: ReadOptions) -> np.ndarray:
    """One cell or a stack of them, as a stack."""
    pixels = as_pixels(_numeric(cells, "cells"), "cells", options.threshold)
    stack = as_stack(pixels, options.layout or "first", "cells")
    size_check("cells", options)(*stack.shape)
    return adjusted(stack, options)


def _named(targets: Any) -> Mapping[Any, Any]:
    if targets is None:
        return {}
    if isinstance(targets, Mapping | pd.DataFrame):
        return dict(targets.items())
    array = _rectangular(targets, "targets")
    if array.ndim == 2:
        return {f"y{place + 1}": column for place, column in enumerate(array.T)}
    return {getattr(targets, "name", None) or "y": array}


def _labels(given: Any, target: str, rows: int, is_declared: bool) -> Labels:
    array = _one_a_row(_rectangular(given, target), target, rows)
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    if not is_declared and array.dtype.kind in "OUT":
        text = values.as_text(pd.Series(array, dtype=object))
        known = text[~values.is_gap_among_words(text)]
        is_declared = len(known) > 0 and pd.to_numeric(known, errors="coerce").isna().all()
    return as_classes(array, target) if is_declared else _numeric(array, target).astype(float)


def _rectangular(given: Any, subject: str) -> np.ndarray:
    try:
        # Among text, NumPy would turn a list's NaN into the word "nan".
        has_text = isinstance(given, list | tuple) and any(isinstance(v, str) for v in given)
        return np.asarray(given, object if has_text else None)
    except (TypeError, ValueError) as error:
        raise UserError(f"{subject} must be a rectangular array: {error}") from error


def _numeric(given: Any, subject: str) -> np.ndarray:
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biuf":
            return array
        return np.where(pd.isna(array), np.nan, array.astype(object)).astype(float)
    except (TypeError, ValueError) as error:
        raise UserError(f"{subject} must be a rectangular array of numbers: {error}") from error


def _one_a_row(array: np.ndarray, subject: str, rows: int) -> np.ndarray:
    if array.shape != (rows,):
        raise UserError(f"{subject} has shape {array.shape}, but inputs has {rows:,} rows.")
    return array
