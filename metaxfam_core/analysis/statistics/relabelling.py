"""What ρ chance gives: keep the errors, and permute the families' names in a criterion's costs.

A name moves in both of its roles at once, so subsets that share a family stay as dependent as they
are. Spearman's ρ is a mean product of standardised ranks, which a relabelling only moves. So one
product of matrices gives it for every relabelling and every criterion.
"""

from collections.abc import Collection, Sequence
from itertools import permutations, product
from math import comb, factorial, prod

import numpy as np
import pandas as pd

from metaxfam_core.analysis.statistics.jackknife import FEWEST_FOR_INTERVAL
from metaxfam_core.analysis.statistics.ranks import FEWEST_SUBSETS, centred_ranks
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable

FEWEST_FAMILIES = 4
_MOST_LISTED, _DRAWN = 5_040, 1_000
# A larger table has an interval that is narrow enough, and would take seconds here.
_MOST_VALUES = 20_000
_BLOCK_VALUES = 200_000

# Groups of families that may take each other's names.
Roles = tuple[tuple[int, ...], ...]


def roles_of(names: Sequence[str], sources: Collection[int], scored: Collection[int]) -> Roles:
    """The sources that are also scored, and the others. Their names alone decide their order."""
    if len({*sources, *scored}) < FEWEST_FAMILIES:
        return ()
    ordered, scored = sorted(sources, key=names.__getitem__), set(scored)
    return tuple(tuple(f for f in ordered if (f in scored) == role) for role in (True, False))


def can_relabel(errors: ErrorTable, roles: Roles) -> bool:
    """It takes half of a budget's subsets, since a relabelled one must be looked up."""
    sources = len(errors.sources)
    values = errors.counted.size if errors.combine == "each" else len(errors)
    is_sparse = 2 * len(errors) < comb(sources, errors.subsets.shape[1])
    is_large = values > _MOST_VALUES and sources >= FEWEST_FOR_INTERVAL
    return bool(roles) and not is_sparse and not is_large and len(errors) >= FEWEST_SUBSETS


def relabelled_rhos(
    costs: Sequence[CostTable], errors: ErrorTable, roles: Roles
) -> list[np.ndarray]:
    """For each criterion, its ρ as it is and then under each other relabelling."""
    rows = errors.to_rank()
    names = _relabellings(roles, max(errors.counted.shape[1], max(errors.sources) + 1))
    # A last column of gaps stands for any subset that the table lacks.
    tables = np.full((1 + len(costs), len(rows), len(errors) + 1), np.nan)
    tables[:, :, :-1] = [rows, *map(errors.to_rank, costs)]
    tables = _standardised(tables.reshape(-1, len(errors) + 1)).reshape(tables.shape)
    moved_rows = names[:, : len(rows)] if len(rows) > 1 else np.zeros((len(names), 1), int)
    moved = moved_rows, _moved_subsets(errors.subsets, names)
    sums, shared = _products(tables[1:].reshape(len(costs), -1), tables[0], *moved)
    return [
        total / count if count.all() and 2 * count.mean() >= count[0] else np.array([])
        for total, count in zip(sums, shared, strict=True)
    ]


def _relabellings(roles: Roles, families: int) -> np.ndarray:
    """All of them, or a seeded sample. The first changes nothing."""
    if prod(factorial(min(len(each), 9)) for each in roles) <= _MOST_LISTED:
        moved = np.array([sum(each, ()) for each in product(*map(permutations, roles))])
    else:
        random = np.random.RandomState(0)
        lots = [random.rand(_DRAWN, len(each)) * (np.arange(_DRAWN) > 0)[:, None] for each in roles]
        orders = (each.argsort(kind="stable") for each in lots)
        moved = np.hstack([np.array(a, int)[b] for a, b in zip(roles, orders, strict=True)])
    names = np.tile(np.arange(families), (len(moved), 1))
    names[:, moved[0]] = moved
    return names


def _moved_subsets(subsets: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Where each relabelled subset is in the table. A sum of random tags names it in any order."""
    tags = np.random.RandomState(0).randint(2**63, size=(names.shape[1],), dtype=np.uint64)
    wanted = sum(tags[names][:, members] for members in subsets.T)
    found = pd.Index(tags[subsets].sum(axis=1)).get_indexer(np.ravel(wanted))
    return np.pad(found.reshape(len(names), -1), [(0, 0), (0, 1)], constant_values=-1) % (
        len(subsets) + 1
    )


def _standardised(values: np.ndarray) -> np.ndarray:
    """Each row's ranks, with a mean square of 1. A row that ranks nothing is all NaN."""
    ranks = centred_ranks(values).astype(float)
    count, squares = (~np.isnan(ranks)).sum(axis=1), np.nansum(ranks**2, axis=1)
    variance = np.where((squares > 0) & (count >= FEWEST_SUBSETS), squares / count.clip(1), np.nan)
    return np.asarray(ranks / np.sqrt(variance)[:, None], np.float32)


def _products(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Each of `left` times `right`, with its rows and columns moved by each relabelling; and the
    number of values that the two share.
    """
    step, blocks = 1 + _BLOCK_VALUES // right.size, []
    left, is_known = np.nan_to_num(left), (~np.isnan(left)).astype(np.float32)
    # Only a gap is exactly 0, so that one look-up finds both the values and the gaps.
    right = np.nan_to_num(right + np.float32(1e-20))
    for at in range(0, len(rows), step):
        places = rows[at : at + step, :, None] * right.shape[1] + columns[at : at + step, None]
        moved = right.take(places, mode="wrap").reshape(len(places), -1)
        blocks.append([moved @ left.T, (moved != 0).astype(np.float32) @ is_known.T])
    return np.concatenate(blocks, axis=1, dtype=float).mT
