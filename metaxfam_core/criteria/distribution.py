"""Distances between the training rows and each family, in the 48 principal components."""

import numpy as np
from scipy.spatial.distance import cdist

from metaxfam_core.criteria.definition import Costs, Subsets, built_in
from metaxfam_core.criteria.pairwise import (
    family_components,
    least,
    mean_distance,
    mean_kernel,
    nearest_distance,
    pooled_mean,
    pooled_moments,
    pooled_weights,
    weighted_points,
)
from metaxfam_core.datasets.pool import Pool, per_pool

_FRECHET_COMPONENTS = 16


@built_in(
    "MMD",
    "inputs",
    "published",
    r"\mathbb{E}\,k(s,s') + \mathbb{E}\,k(f,f') - 2\,\mathbb{E}\,k(s,f),\quad k = e^{-d^2/m}",
)
def mmd(pool: Pool, train: Subsets) -> Costs:
    """Squared maximum mean discrepancy between the pooled training rows and each family.

    The biased estimate. Its three means are linear in the table of mean kernel values.
    """
    return _discrepancy(pool, train, mean_kernel(pool))


@built_in(
    "Energy distance",
    "inputs",
    "added",
    r"2\,\mathbb{E}\|s-f\| - \mathbb{E}\|s-s'\| - \mathbb{E}\|f-f'\|",
)
def energy(pool: Pool, train: Subsets) -> Costs:
    """Energy distance to the pooled training rows: MMD with distance in place of a kernel."""
    return -_discrepancy(pool, train, mean_distance(pool))


@built_in(
    "Fréchet distance",
    "inputs",
    "added",
    r"\|\mu_S-\mu_f\|^2 + \mathrm{tr}\big(\Sigma_S+\Sigma_f-2(\Sigma_S\Sigma_f)^{1/2}\big)",
)
def frechet(pool: Pool, train: Subsets) -> Costs:
    """Squared Fréchet distance between Gaussians fitted in the 16 leading components."""
    means, covariances, roots = _gaussians(pool)
    mean, pooled = pooled_moments(pool, train, means, covariances)
    overlap = _root_traces(roots, pooled)
    spread = np.linalg.trace(covariances) + np.linalg.trace(pooled)[:, None] - 2 * overlap
    return np.asarray(cdist(mean, means, "sqeuclidean") + spread)


@built_in("Nearest neighbour", "inputs", "added", r"\mathbb{E}_f\,\min_{s}\|f-s\|")
def nearest_neighbor(pool: Pool, train: Subsets) -> Costs:
    """Mean distance from a family's rows to the nearest training row."""
    _, shares, starts = weighted_points(pool)
    return np.add.reduceat(least(nearest_distance(pool), train) * shares, starts, axis=1)


@built_in(
    "Support coverage",
    "inputs",
    "added",
    r"\Pr_{f,\,c}\big[f_c \notin [\min_s s_c,\ \max_s s_c]\big]",
)
def support_coverage(pool: Pool, train: Subsets) -> Costs:
    """Share of a family's component values outside the range that the training rows span."""
    return np.asarray(least(_outside_shares(pool), train).sum(axis=2).mean(axis=2))


@built_in(
    "DPP diversity",
    "inputs",
    "added",
    r"-\log\det L_S,\quad L_{fg} = \bar k_{fg} \big/ \sqrt{\bar k_{ff}\,\bar k_{gg}}",
)
def dpp_diversity(pool: Pool, train: Subsets) -> Costs:
    """Minus the log-volume that the training families' mean embeddings span."""
    lengths = np.sqrt(mean_kernel(pool).diagonal())[train]
    kernel = mean_kernel(pool)[train[:, None], train[..., None]]
    similarity = kernel / (lengths[:, None] * lengths[..., None])
    own = np.arange(train.shape[1])
    similarity[:, own, own] = 1 + 1e-6  # Keeps two identical families finite.
    return np.asarray(-np.linalg.slogdet(similarity).logabsdet)


def _discrepancy(pool: Pool, train: Subsets, table: np.ndarray) -> Costs:
    to_training = pooled_mean(pool, train, table)
    within = np.vecdot(np.take_along_axis(to_training, train, 1), pooled_weights(pool, train))
    return np.asarray(table.diagonal() + within[:, None] - 2 * to_training)


def _root_traces(roots: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """[s, f] is tr (Σ_s Σ_f)^½, from the symmetric Σ_f^½ Σ_s Σ_f^½, whose spectrum is the same."""
    spectra = np.linalg.eigvalsh(roots @ covariances[:, None] @ roots)
    return np.asarray(np.sqrt(spectra.clip(0)).sum(axis=2))


@per_pool
def _gaussians(pool: Pool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    families = [rows[:, :_FRECHET_COMPONENTS] for rows in family_components(pool)]
    covariances = np.array([np.atleast_2d(np.cov(rows.T, bias=True)) for rows in families])
    values, vectors = np.linalg.eigh(covariances)
    roots = (vectors * np.sqrt(values.clip(0))[:, None]) @ vectors.mT
    return np.array([rows.mean(axis=0) for rows in families]), covariances, roots


@per_pool
def _outside_shares(pool: Pool) -> np.ndarray:
    """[g, f, side, c] is the share of family f below or above family g's range in component c."""
    families = family_components(pool)
    slack = 1e-9 * max(np.abs(rows).max() for rows in families)
    lows = np.array([rows.min(axis=0) for rows in families])[:, None] - slack
    highs = np.array([rows.max(axis=0) for rows in families])[:, None] + slack
    shares = [[(rows < lows).mean(axis=1), (rows > highs).mean(axis=1)] for rows in families]
    return np.ascontiguousarray(np.transpose(shares, (2, 0, 1, 3)), np.float32)
