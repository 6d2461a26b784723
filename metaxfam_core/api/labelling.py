"""The rows to label next, and the labels that come back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis.advice.labelling import most_useful_rows
from metaxfam_core.analysis.advice.question import allowed_families
from metaxfam_core.api.storage import save_dataset
from metaxfam_core.datasets.importing.added_labels import with_labels
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.datasets.importing.tables.formats import read_table
from metaxfam_core.datasets.library import BUILT_IN, load_dataset
from metaxfam_core.datasets.own_rows import own_rows
from metaxfam_core.errors import UserError, counted
from metaxfam_core.storage import workspace
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.spec import Study, as_names


def rows_to_label(
    study: Study,
    count: int,
    require: Sequence[str] = (),
    exclude: Sequence[str] = (),
    at_most: bool = False,
) -> pd.DataFrame:
    """That many of the rows that lack one of the study's targets, in the order chosen."""
    plan, whole = make_plan(study, all_rows=True), load_dataset(study.dataset)
    pool, targets, notes = plan.labelled.pool, plan.study.targets, []
    held_at = plan.labelled.places
    required, excluded = (plan.family_indices(as_names(each)) for each in (require, exclude))
    allowed = allowed_families(plan, required, excluded)
    has_label = np.isfinite([whole.targets[each][held_at] for each in targets]).all(axis=0)
    if has_label.all():
        has_label = ~has_label
        notes.append("Every row has a label already, so this is the list that would start afresh.")
    is_allowed = np.isin(pool.family_index, allowed)
    free, known = np.flatnonzero(is_allowed & ~has_label), np.flatnonzero(is_allowed & has_label)
    if not len(free):
        raise UserError("Every row of the allowed families has a label already.")
    if at_most and count > len(free):
        notes.append(f"These families have only {len(free):,} of the {count:,} rows asked for.")
        count = len(free)
    if not isinstance(count, int | np.integer) or not 1 <= count <= len(free):
        raise UserError(
            f"labels cannot be {count}. Allowed: 1 to {len(free):,}, the unlabelled rows of "
            f"{counted(len(allowed), 'allowed family', 'allowed families')}."
        )
    wanted = np.flatnonzero(np.isin(pool.family_index, plan.scope.scored))
    with threadpool_limits(1):
        chosen = most_useful_rows(pool, int(count), free, known, wanted, required)
    table = own_rows(whole, held_at[chosen])
    held = f", beside the {counted(len(known), 'label')} that they hold" if len(known) else ""
    spread = counted(table.family.nunique(), "family", "families")
    table.attrs["notes"] = [*notes, f"{counted(count, 'row')} from {spread}{held}."]
    return table


def add_labels(
    dataset: str,
    source: Source | pd.DataFrame,
    replace: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    gap: Any = (),
) -> int:
    """Add the labels of a filled-in list of rows, and count them. Any mistake adds none.

    A label that the dataset has already is changed only with `replace`, and then counts too.
    """
    if dataset in BUILT_IN:
        raise UserError(f"{dataset!r} is a built-in dataset, and its labels cannot be changed.")
    load_dataset(dataset)
    table = read_table(source, ReadOptions(decimal, sheet, encoding, gap=as_names(gap)))
    # Two lists that arrive at once must not each start from the dataset without the other.
    lock = workspace.writable_folder("worker") / "labels.lock"
    with workspace.explaining_disk_errors(lock), FileLock(lock):
        labelled, count = with_labels(load_dataset(dataset), table, replace)
        if count:
            save_dataset(labelled, True, "given new labels")
    return count


def label_counts(dataset: str) -> pd.DataFrame:
    """For every family, how many of its rows lack each target."""
    whole = load_dataset(dataset)
    gaps = pd.DataFrame({name: np.isnan(values) for name, values in whole.targets.items()})
    return gaps.groupby(whole.family_index).sum().set_axis(list(whole.families))
