"""Rank correlations of many rows at once, on all subsets and with some of them left out.

Each correlation has one row a replicate and one column for each row of its inputs. NaN marks a
subset that a row does not cover.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from metaxfam_core.errors import unknown_name

FEWEST_SUBSETS = 3
_BLOCK_PAIRS = 2_000_000
_BLOCK_VALUES = 50_000
_BLOCK_PRODUCTS = 200_000


class Ranked(NamedTuple):
    """One side of a correlation, with all that can be summed before the other side is known.

    `ranks` has a row a subset, and 0 where `known` is false. `left_out[d, i]` is 1 if replicate d
    leaves out subset i. `size`, `total` and `squares` have a row a replicate.
    """

    ranks: np.ndarray
    known: np.ndarray
    left_out: csc_array
    size: np.ndarray
    total: np.ndarray
    squares: np.ndarray


def leaving_out(subsets: np.ndarray, sources: tuple[int, ...]) -> csc_array:
    """The first replicate keeps every subset. Each other leaves out those with one source."""
    replicate = np.zeros(max([subsets.max(initial=0), *sources]) + 1, int)
    replicate[list(sources)] = 1 + np.arange(len(sources))
    subset, place = np.nonzero(replicate[subsets])
    entries = np.ones(len(subset)), (replicate[subsets[subset, place]], subset)
    return csc_array(entries, shape=(1 + len(sources), len(subsets)))


def ranked(values: np.ndarray, left_out: csc_array) -> Ranked:
    """`values` has a column a subset."""
    ranks = np.ascontiguousarray(centred_ranks(values).T)
    known = ~np.isnan(ranks)
    ranks[~known] = 0
    sums = (_kept_sums(left_out, *each) for each in ([known], [ranks], [ranks, ranks]))
    return Ranked(ranks, known, left_out, *sums)


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Along the last axis, with ties sharing their mean rank. float32 holds them exactly."""
    rows = np.atleast_2d(values)
    ranks, step = np.empty(rows.shape, np.float32), 1 + _BLOCK_VALUES // max(rows.shape[1], 1)
    for at in range(0, len(rows) if rows.size else 0, step):
        _rank(rows[at : at + step], ranks[at : at + step])
    return ranks.reshape(values.shape)


def _rank(rows: np.ndarray, out: np.ndarray) -> None:
    gaps, width = np.isnan(rows), rows.shape[1]
    # One NaN would keep NumPy from its vectorised sort, so gaps sort last as infinity instead.
    keys = np.minimum(rows, np.finfo(np.result_type(rows, np.float32)).max)
    keys[gaps] = np.inf
    starts = np.arange(0, rows.size, width)
    order = (keys.argsort() + starts[:, None]).ravel()
    ordered, is_new = keys.take(order), np.ones(rows.size + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:-1])
    is_new[starts] = True
    edges = np.flatnonzero(is_new)
    twice = np.repeat(edges[:-1] + edges[1:], np.diff(edges)).reshape(rows.shape)
    twice -= (2 * starts + width - np.count_nonzero(gaps, axis=1))[:, None]
    out.ravel()[order] = twice.ravel() * 0.5
    out[gaps] = np.nan


def percentiles(values: np.ndarray) -> np.ndarray:
    """The share of the other values that each one is below, with ties counting half.

    This is the only percentile: of a score or a cost, for a planned subset or a hand-picked one.
    """
    return percentile_of(centred_ranks(values), (~np.isnan(values)).sum(-1, keepdims=True))


def percentile_of(ranks: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.asarray(50 - 100 * ranks.astype(float) / np.maximum(count - 1, 1))


def spearman(left: np.ndarray, right: np.ndarray) -> float:
    """ρ over the entries that both define, averaged over rows. NaN if it is undefined in all."""
    gaps = np.atleast_2d(np.isnan(left) | np.isnan(right))
    sides = (
        ranked(np.where(gaps, np.nan, side), csc_array((1, gaps.shape[1])))
        for side in (left, right)
    )
    return float(mean_of_defined(_spearman(*sides))[0])


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    count = (~np.isnan(values)).sum(-1)
    return np.asarray(np.nansum(values, -1) / np.where(count, count, np.nan))


def _kept_sums(left_out: csc_array, *factors: np.ndarray) -> np.ndarray:
    """Of the factors' product: the whole sum, less the few subsets that are left out.

    Sums of ranks are exact, so nothing cancels. Blocks keep the product in the processor's cache.
    """
    subsets, rows = factors[0].shape
    sums, step = np.zeros((left_out.shape[0], rows)), 1 + _BLOCK_PRODUCTS // rows
    for block in (slice(at, at + step) for at in range(0, subsets, step)):
        product = factors[0][block].astype(float)
        for each in factors[1:]:
            product *= each[block]
        sums += product.sum(axis=0) - (left_out[:, block] if subsets > step else left_out) @ product
    return sums


def _spearman(left: Ranked, right: Ranked) -> np.ndarray:
    """A replicate keeps the ranks that its subsets have among all, so it is one sum of products.

    Ranking afresh would move an interval's ends by about 0.01, and take many times as long.
    """
    products = _kept_sums(left.left_out, left.ranks, right.ranks)
    n = left.size
    aa, bb = (n * side.squares - side.total**2 for side in (left, right))
    return _ratio(n * products - left.total * right.total, aa, bb, n)


def _kendall(left: Ranked, right: Ranked, weighted: bool) -> np.ndarray:
    """Kendall's τ-b, or Vigna's weighted τ, where a pair weighs 1/rank + 1/rank from the best.

    Vigna, "A Weighted Correlation Index for Rankings with Ties" (2015), as SciPy computes it.
    """
    columns, kept = [], left.left_out.toarray() == 0
    for a, b, known in zip(left.ranks.T, right.ranks.T, left.known.T, strict=True):
        a, b, inside = a[known], b[known], kept[:, known].astype(np.float32)
        sums, step = np.empty((3, *inside.shape)), max(1, _BLOCK_PAIRS // max(len(a), 1))
        for block in (slice(at, at + step) for at in range(0, len(a), step)):
            x, y = np.sign(a[:, None] - a[block]), np.sign(b[:, None] - b[block])
            sums[:, :, block] = [inside @ each for each in (x * y, x * x, y * y)]
        weights = [inside]
        if weighted:
            orders = np.lexsort((b, a)), np.lexsort((a, b))
            ranks = (inside[:, each].cumsum(1, float)[:, each.argsort()] for each in orders)
            weights = [inside / each.clip(1) for each in ranks]
        taus = [_ratio(*(sums * each).sum(-1), inside.sum(1)) for each in weights]  # type: ignore[call-arg]
        columns.append(np.mean(taus, axis=0))
    return np.transpose(columns)


def _ratio(both: np.ndarray, left: np.ndarray, right: np.ndarray, n: np.ndarray) -> np.ndarray:
    is_defined = (left > 0) & (right > 0) & (n >= FEWEST_SUBSETS)
    return np.asarray((both / np.sqrt(np.where(is_defined, left * right, np.nan))).clip(-1, 1))


def _tau_like(rho: Any) -> Any:
    """For two normal variables, τ = (2/π) asin r and ρ = (6/π) asin(r/2)."""
    return 2 / np.pi * np.arcsin(np.clip(2 * np.sin(np.pi / 6 * np.asarray(rho)), -1, 1))


class Method(NamedTuple):
    """`like` gives the value that is as strong as a Spearman's ρ."""

    label: str
    symbol: str
    correlate: Callable[[Ranked, Ranked], np.ndarray]
    like: Callable[[Any], Any]


METHODS = {
    "spearman": Method("Spearman's ρ", "ρ", _spearman, np.asarray),
    "kendall": Method("Kendall's τ", "τ", partial(_kendall, weighted=False), _tau_like),
    "weighted_kendall": Method(
        "weighted Kendall's τ", "τ", partial(_kendall, weighted=True), _tau_like
    ),
}


def known_method(name: str) -> str:
    if name not in METHODS:
        raise unknown_name("correlation", name, METHODS)
    return name
