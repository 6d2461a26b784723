"""Families for a table that has none, as in leave-one-cluster-out validation."""

import numpy as np

from metaxfam_core.datasets.dataset import LEAST_FAMILIES, LEAST_FAMILY_ROWS, Dataset
from metaxfam_core.datasets.features import flat_inputs
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.parts import every_row
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.errors import UserError, counted, joined

_MOST_FITTED_VALUES = 2_000_000
_MOST_TRAITS = 3


def clustered(dataset: Dataset, count: int) -> tuple[np.ndarray, list[str]]:
    """Each row's cluster by seeded k-means on its inputs, and a note on each cluster.

    `dataset` has all of the rows in one family.
    """
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    part = every_row(dataset, list(dataset.targets))
    rows = part.row_places
    pool = make_pool(part).pool
    most = min(limits.FAMILIES.most, len(pool.distinct_inputs), len(rows) // LEAST_FAMILY_ROWS)
    if not isinstance(count, int | np.integer) or not LEAST_FAMILIES <= count <= most:
        raise UserError(
            f"--clusters cannot be {count}. It takes at least {LEAST_FAMILIES}, and these rows "
            f"allow at most {most}."
        )
    points = flat_inputs(pool)[pool.input_index]
    # Standardised, a rare category would lie far from all else and take a cluster for itself.
    for place, name in enumerate(part.columns):
        if name not in dataset.columns:
            points[:, place] *= np.asarray(part.inputs)[:, place].std()
    # The rows are in a random order already. One thread adds them up alike on every machine.
    with threadpool_limits(1):
        sample = points[: max(20 * count, _MOST_FITTED_VALUES // points.shape[1])]
        found = KMeans(count, n_init=10, random_state=0).fit(sample).predict(points)
    names, notes = np.empty(len(rows), object), []
    sizes = np.bincount(found)
    for place, cluster in enumerate(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]):
        members, name = found == cluster, f"cluster {place + 1}"
        names[rows[members]] = name
        traits = _traits(part, members, points[members].mean(axis=0))
        notes.append(f"{name.capitalize()} has {counted(sizes[cluster], 'row')}, with {traits}.")
    return names, notes


def _traits(part: Dataset, members: np.ndarray, centre: np.ndarray) -> str:
    """The inputs in which a cluster lies farthest from the mean."""
    traits = []
    for place in np.argsort(-np.abs(centre), kind="stable")[:_MOST_TRAITS]:
        if abs(centre[place]) >= np.abs(centre).max() / 2:
            column, name = np.asarray(part.inputs)[:, place], part.columns[place]
            known = ~np.isnan(column)
            own, usual = (column[known & rows].mean() for rows in (members, known))
            level = "high" if own > usual else "low"
            traits.append(
                f"{name} in {own:.0%} of them ({usual:.0%} overall)"
                if np.isin(column, (0, 1)).all()
                else f"{level} {name} (mean {own:.4g}, {usual:.4g} overall)"
            )
    return joined(traits)
