import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from metaxfam_core.criteria.pairwise import squared_distances
from metaxfam_core.criteria.probe import learners as probe
from metaxfam_core.criteria.probe.views import views
from metaxfam_core.datasets.features import flat_inputs, median_positive
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.pool import make_pool
from tests.support import table_dataset


def test_the_linear_learner_is_ridge_regression():
    pool = make_pool(table_dataset()).pool.aimed_at("y")
    inputs, labels = flat_inputs(pool)[pool.input_index[pool.pilot_rows]], pool.pilot_labels["y"]
    rows, penalty = np.arange(20), 0.01 * median_positive(squared_distances(inputs, inputs))
    expected = Ridge(penalty).fit(inputs[rows], labels[rows]).predict(inputs)
    (found,) = probe._kernel_ridge(views(pool).kernels[0], rows[None], labels[None, rows])
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_one_clearly_best_stump_is_a_tree_of_depth_one():
    random = np.random.default_rng(0)
    switches = random.integers(0, 2, (12, 90), np.uint8)
    labels = 5.0 * switches[3, :60] + random.normal(size=60)
    labels -= labels.mean()
    tree = DecisionTreeRegressor(max_depth=1).fit(switches.T[:60], labels)
    found = probe._stumps(switches.T, np.arange(60)[None], labels[None])
    np.testing.assert_allclose(found[0], tree.predict(switches.T))


@pytest.mark.parametrize("target", ["C11", "C33"])
def test_its_variances_are_nearer_the_truth_than_the_pilots_own(target):
    labelled = make_pool(load_dataset("metaxfam-d"))
    pool = labelled.pool.aimed_at(target)
    truth = labelled.labels[target].reshape(18, -1).var(axis=1)
    plain = np.array([labels.var() for labels in pool.pilot_targets])
    assert np.log(probe.family_variances(pool, target) / truth).std() < np.log(plain / truth).std()
