"""Criteria from the pilot labels of the target."""

import numpy as np

from metaxfam_core.criteria.cover import cover, standardize
from metaxfam_core.criteria.definition import (
    Costs,
    Subsets,
    built_in,
    has_classes,
    has_numbers,
)
from metaxfam_core.criteria.pairwise import pooled_mean
from metaxfam_core.datasets.pool import Pool, per_pool


@built_in(
    "Response cover",
    "pilot",
    "published",
    r"\min_{s \in S}\|(\mu_f,\sigma_f) - (\mu_s,\sigma_s)\|",
    has_numbers,
)
def response_cover(pool: Pool, train: Subsets) -> Costs:
    """Distance to the nearest training family in the standardised (mean, sd) of the target."""
    return cover(_standard_profile(pool, pool.target), train)


@built_in(
    "Response span",
    "pilot",
    "published",
    r"\max\big(0,\ \min_s(\mu_s-\sigma_s) - \mu_f,\ \mu_f - \max_s(\mu_s+\sigma_s)\big)",
    has_numbers,
)
def response_span(pool: Pool, train: Subsets) -> Costs:
    """How far a family's mean target lies outside the training families' means ± one sd."""
    mean, sd = _profile(pool, pool.target).T
    low, high = (mean - sd)[train, None].min(axis=1), (mean + sd)[train, None].max(axis=1)
    return np.asarray(np.maximum(np.maximum(low - mean, mean - high), 0))


@built_in(
    "Label shift",
    "pilot",
    "control",
    r"1 + (\mu_f - \mu_S)^2 / \sigma_f^2",
    has_numbers,
    variances=lambda pool, target: _profile(pool, target)[:, 1] ** 2,
)
def label_shift(pool: Pool, train: Subsets) -> Costs:
    """The pilot error, 1 − R², of a model that only predicts the training mean."""
    mean, sd = _profile(pool, pool.target).T
    gap = mean - pooled_mean(pool, train, mean)[:, None]
    # A pilot of equal labels would otherwise divide by zero.
    return np.asarray(1 + (gap / np.maximum(sd, 1e-3 * sd.max() or 1)) ** 2)


@built_in(
    "Label shift",
    "pilot",
    "control",
    r"\tfrac12 \sum_c |p_f(c) - p_S(c)|",
    has_classes,
    name="label_shift",
)
def class_shift(pool: Pool, train: Subsets) -> Costs:
    """The total variation between the training pilots' class shares and a family's."""
    shares = _class_shares(pool, pool.target)
    return np.asarray(np.abs(shares - pooled_mean(pool, train, shares)[:, None]).sum(axis=2) / 2)


@per_pool
def _profile(pool: Pool, _target: str) -> np.ndarray:
    return np.array([(labels.mean(), labels.std()) for labels in pool.pilot_targets])


@per_pool
def _standard_profile(pool: Pool, target: str) -> np.ndarray:
    return standardize(_profile(pool, target))


@per_pool
def _class_shares(pool: Pool, target: str) -> np.ndarray:
    count = len(pool.classes[target])
    return np.array([np.bincount(own, minlength=count) / len(own) for own in pool.pilot_targets])
