from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern

from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.study.stand_ins.gaussian_process import (
    Kernels,
    Points,
    Process,
    likeliest_weights,
)
from metaxfam_core.study.stand_ins.teacher import taught_labels
from tests.support import cell_dataset, class_dataset, table_dataset

RANDOM = np.random.default_rng(0)
POINTS = Points(np.arange(60), [RANDOM.normal(size=(60, 3))])
LABELS = np.sin(2 * POINTS.views[0][:, :1]) + 0.2 * RANDOM.normal(size=(60, 1))


def taught(dataset, target):
    """The stand-in and real labels outside the pilot."""
    labelled = make_pool(dataset)
    pool, rows = labelled.pool.aimed_at(target), labelled.scored_rows
    found = taught_labels(pool, pool.pilot_rows, pool.pilot_labels[target])
    assert (found[pool.pilot_rows] == pool.pilot_labels[target]).all()
    return found[rows], labelled.labels[target][rows]


def test_the_posterior_mean_equals_scikit_learns():
    weights = np.array([0.5, 2.0, 0.7, 0, 0, 0.1])
    kernel = ConstantKernel() + 0.5 * DotProduct(0) + 2 * RBF(0.5**0.5) + 0.7 * Matern(nu=0.5)
    [inputs], known, rest = POINTS.views, slice(40), slice(40, None)
    with np.errstate(divide="ignore"):
        peer = GaussianProcessRegressor(kernel, alpha=0.1 + 4.3e-4, optimizer=None)
        expected = peer.fit(inputs[known], LABELS[known]).predict(inputs[rest])
    found = Process(POINTS.only(known), LABELS[known], weights).predict(POINTS.only(rest))
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-6)


def test_the_weights_are_the_likeliest_nearby():
    kernels = np.array(list(Kernels.between(POINTS, POINTS)))
    weights, misfit = likeliest_weights(kernels, LABELS)

    def likelihood(weights):
        noise = (weights[-1] + 1e-4 * (1 + weights.sum())) * np.eye(60)
        covariance = 1 + np.tensordot(weights[:-1], kernels, 1) + noise
        return multivariate_normal(cov=covariance).logpdf(LABELS[:, 0])

    assert likelihood(weights) == pytest.approx(-misfit - 30 * np.log(2 * np.pi))
    nearby = weights * np.exp(0.3 * np.random.default_rng(1).normal(size=(20, 6)))
    assert max(map(likelihood, nearby)) < likelihood(weights) + 0.05


@pytest.mark.parametrize(("dataset", "target"), [(table_dataset(), "y"), (cell_dataset(), "C22")])
def test_it_learns_numbers_from_the_pilot(dataset, target):
    found, real = taught(dataset, target)
    assert np.mean((found - real) ** 2) < 0.3 * real.var()


def test_it_learns_classes():
    found, real = taught(class_dataset(), "kind")
    assert np.mean(found == real) > 0.6


def test_it_learns_what_sets_a_family_apart_though_no_input_shows_it():
    data, random = table_dataset(), np.random.default_rng(0)
    inputs = random.normal(size=data.inputs.shape)
    labels = inputs[:, 0] + 3 * random.normal(size=9)[data.family_index]
    found, real = taught(replace(data, inputs=inputs, targets={"y": labels}), "y")
    assert np.mean((found - real) ** 2) < 0.2 * real.var()


def test_it_follows_the_targets_unit_and_a_long_tail():
    data = table_dataset()
    usual, _ = taught(data, "y")
    scaled, _ = taught(replace(data, targets={"y": 1e9 * data.targets["y"]}), "y")
    np.testing.assert_allclose(scaled / 1e9, usual, atol=0.05 * usual.std())
    found, _ = taught(replace(data, targets={"y": np.exp(2 * data.targets["y"])}), "y")
    assert found.min() > 0


def test_it_survives_gaps_copies_and_a_constant_pilot():
    data = table_dataset()
    inputs = data.inputs.copy()
    inputs[::7, 0], inputs[:, 1], inputs[data.family_index < 6] = np.nan, 3.0, 1.0
    assert np.isfinite(taught(replace(data, inputs=inputs), "y")[0]).all()
    assert taught(replace(data, targets={"y": np.full(270, 2.0)}), "y")[0] == pytest.approx(2)
