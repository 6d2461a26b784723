"""A target from a column: numbers, or classes from names or codes."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.errors import UserError, listed

# With more classes than this share of the labelled rows, the values name rows or measure something.
_MOST_CLASSES_A_ROW = 0.5

Labels: TypeAlias = np.ndarray | pd.Categorical


def coded(
    targets: Mapping[str, Labels],
) -> tuple[dict[str, np.ndarray], dict[str, tuple[str, ...]]]:
    """As a dataset holds them: floats with NaN for a missing label, and the names of classes."""
    floats, classes = {}, {}
    for name, each in targets.items():
        if isinstance(each, pd.Categorical):
            classes[name] = tuple(each.categories)
            floats[name] = np.where(each.codes < 0, np.nan, each.codes)
        else:
            floats[name] = np.where(np.isfinite(each), each, np.nan).astype(float)
    return floats, classes


def target_in(table: Table, column: str, is_declared: bool, notes: list[str]) -> Labels:
    """Numbers, unless the column is all text or `is_declared` to hold classes."""
    numbers, words = table.numbers_and_words(column)
    if not is_declared and (numbers.count() or words.empty):
        if len(words):
            raise table.mixed_target(words)
        return numbers.to_numpy(copy=True)
    if words.empty:
        return as_classes(numbers, column)  # 1 and 1.0 are one class.
    names, written = table.names(column), table.column(column)
    if len(unread := written[(names == "") & (written != "")].unique()):
        notes.append(f"Took {listed(unread)} in {column!r} for a missing label, not for a class.")
    return as_classes(values.in_one_spelling(names, "classes", notes), column)


def as_classes(labels: Any, target: str) -> pd.Categorical:
    """None, NaN and "" are missing labels. Classes are in scikit-learn's order, so ties agree."""
    text = values.as_text(values.tidy(pd.Series(np.asarray(labels, object), dtype=object)))
    names = pd.Series(sorted(set(text) - {""}), dtype="str")
    limits.CLASSES.check(len(names), f"The target {target!r}")
    labelled = int((text != "").sum())
    if len(names) > max(_MOST_CLASSES_A_ROW * labelled, 20):
        raise UserError(
            f"The target {target!r} has {len(names):,} different values in {labelled:,} rows, "
            f"such as {names[0][:60]!r}. That is too many to be classes."
        )
    if len(names) == 1 and labelled == len(text):
        raise UserError(f"The target {target!r} has only one class, {names[0][:60]!r}.")
    numbers = pd.to_numeric(names, errors="coerce")
    if numbers.notna().all():
        names = names[np.argsort(numbers.to_numpy(), kind="stable")]
    return pd.Categorical.from_codes(pd.Index(names).get_indexer(text), pd.Index(names))
