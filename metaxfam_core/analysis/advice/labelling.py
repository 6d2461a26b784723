"""The rows to label next, chosen from their inputs alone.

Each is the row whose label would most reduce a Gaussian process's variance, summed over the rows to
be predicted. That variance does not depend on the labels.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import sger

from metaxfam_core.criteria.pairwise import bandwidth, squared_distances
from metaxfam_core.datasets.features import components
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.subsets import Subset

_NOISE = 0.05
_EVEN_SHARE = 0.5
# Past these, rows are sampled. A careful choice gains little once so many have labels.
_MOST_CHOSEN, _MOST_CANDIDATES, _MOST_SAMPLED = 1_000, 3_000, 1_500


@cached
def most_useful_rows(
    pool: Pool,
    count: int,
    free: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
    first: Subset = (),
) -> np.ndarray:
    """`count` of the `free` rows, in the order chosen. `known` have labels; `wanted` need answers.

    The first half go to the families with the fewest labels, and the rest wherever they help most.
    Among families with equally few, those in `first` lead.
    """
    free = _in_turns(pool, free, known)
    # A copy of a row that has or will have a label comes last.
    firsts = np.unique(pool.input_index[np.concatenate([known, free])], return_index=True)[1]
    candidates = free[np.sort(firsts[firsts >= len(known)]) - len(known)]
    tried, chosen = candidates[:_MOST_CANDIDATES], []
    if len(tried):
        process = _Process(pool, tried, _sample(known), _sample(wanted), min(count, _MOST_CHOSEN))
        family, is_open = pool.family_index[tried], np.ones(len(tried), bool)
        held = np.bincount(pool.family_index[known], minlength=len(pool.families)).astype(float)
        held[list(first)] -= 0.5
        for step in range(min(count, _MOST_CHOSEN, len(tried))):
            fewest = held[family[is_open]].min()
            evenly = step < _EVEN_SHARE * count or fewest <= 0
            options = np.flatnonzero(is_open & (held[family] == fewest) if evenly else is_open)
            best = options[process.gains()[options].argmax()]
            process.observe(best)
            is_open[best] = False
            held[family[best]] += 1
            chosen.append(tried[best])
    order = np.concatenate([np.array(chosen, int), candidates, free])
    return order[np.sort(np.unique(order, return_index=True)[1])][:count]


class _Process:
    """The posterior covariance of some candidates with the wanted rows, under exp(−d/median d)."""

    def __init__(
        self, pool: Pool, candidates: np.ndarray, known: np.ndarray, wanted: np.ndarray, steps: int
    ) -> None:
        self._pool, self._used = pool, len(known)
        self._points = self._at(candidates)
        self._covariance = self._kernel(self._points, self._at(wanted))
        # The prior covariance among the candidates, less factors.T @ factors, is the posterior's.
        self._factors = np.zeros((len(known) + steps, len(candidates)))
        if len(known):
            points = self._at(known)
            root = cholesky(self._kernel(points, points) + _NOISE * np.eye(len(known)), lower=True)
            to_candidates, to_wanted = (
                solve_triangular(root, self._kernel(points, each), lower=True)
                for each in (self._points, self._at(wanted))
            )
            self._factors[: len(known)] = to_candidates
            self._covariance -= to_candidates.T @ to_wanted
        self._covariance = self._covariance.astype(np.float32)
        self._variance = 1 + _NOISE - (self._factors**2).sum(axis=0)

    def gains(self) -> np.ndarray:
        return np.asarray(np.vecdot(self._covariance, self._covariance) / self._variance)

    def observe(self, candidate: int) -> None:
        factors, scale = self._factors[: self._used], np.sqrt(self._variance[candidate])
        prior = self._kernel(self._points[[candidate]], self._points)[0]
        factor = (prior - factors[:, candidate] @ factors) / scale
        to_wanted = self._covariance[candidate] / scale
        self._covariance = sger(-1, to_wanted, factor, a=self._covariance.T, overwrite_a=True).T
        self._variance = np.maximum(self._variance - factor**2, _NOISE)
        self._factors[self._used] = factor
        self._used += 1

    def _at(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(components(self._pool)[self._pool.input_index[rows]])

    def _kernel(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-np.sqrt(squared_distances(left, right) / bandwidth(self._pool))))


def _sample(rows: np.ndarray) -> np.ndarray:
    return np.random.RandomState(0).permutation(rows)[:_MOST_SAMPLED]


def _in_turns(pool: Pool, rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Shuffled, then ordered so that any start leaves the families' labels as level as it can."""
    rows = np.random.RandomState(0).permutation(rows)
    family = pool.family_index[rows]
    by_family = np.argsort(family, kind="stable")
    turn = np.empty(len(rows), int)
    turn[by_family] = np.arange(len(rows)) - np.searchsorted(family[by_family], family[by_family])
    held = np.bincount(pool.family_index[known], minlength=len(pool.families))
    # Each family's first row stays near the front, so that sampling never drops a family.
    return rows[np.argsort(turn + held[family] * (turn > 0), kind="stable")]
