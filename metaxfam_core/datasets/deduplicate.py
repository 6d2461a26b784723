"""A dataset without its duplicates, and a control of the same size that keeps them."""

import numpy as np

from metaxfam_core.datasets.dataset import LEAST_FAMILIES, LEAST_FAMILY_ROWS, Dataset, distinct_rows
from metaxfam_core.errors import UserError
from metaxfam_core.storage.cache import cached


@cached
def deduplicated(dataset: Dataset, as_control: bool) -> Dataset:
    """The first row with each input, in the families where enough of those remain.

    The control has the same families and as many rows in each, drawn with their duplicates.
    """
    rows = distinct_rows(dataset.inputs)[0]
    counts = np.bincount(dataset.family_index[rows], minlength=len(dataset.families))
    is_kept = counts >= LEAST_FAMILY_ROWS
    if is_kept.sum() < LEAST_FAMILIES:
        raise UserError(
            f"Without its duplicates, {dataset.name} has {is_kept.sum()} families of "
            f"{LEAST_FAMILY_ROWS} or more rows. A study needs {LEAST_FAMILIES}."
        )
    if as_control:
        random = np.random.RandomState(0)
        members = (np.flatnonzero(dataset.family_index == family) for family in range(len(counts)))
        drawn = [random.permutation(each)[:n] for each, n in zip(members, counts, strict=True)]
        rows = np.sort(np.concatenate(drawn))
    return dataset.take(rows[is_kept[dataset.family_index[rows]]])
