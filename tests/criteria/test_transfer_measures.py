"""The criteria of the transfer-learning literature, against direct computations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression, RidgeClassifier

from metaxfam_core.criteria.discrimination import halves
from metaxfam_core.criteria.labelled_transport import least_mean_cost
from metaxfam_core.criteria.pairwise import family_components
from metaxfam_core.criteria.probe.guesses import guessed_classes
from metaxfam_core.criteria.registry import applicable_criteria
from metaxfam_core.datasets.features import components
from metaxfam_core.datasets.pool import make_pool
from tests.support import class_dataset, digit_dataset

TRAIN, UNSEEN = [1, 4], [0, 2, 3, 5, 6, 7, 8]


@pytest.fixture(scope="module")
def pool():
    """Families, and so pilots, of unequal sizes."""
    table = class_dataset(rows=48)
    rows = np.flatnonzero(np.tile(np.arange(48), 9) < 48 - 3 * table.family_index)
    uneven = replace(table, family_index=table.family_index[rows], inputs=table.inputs[rows])
    return make_pool(replace(uneven, targets={"kind": table.targets["kind"][rows]})).pool.aimed_at(
        "kind"
    )


def cost(name, pool):
    return applicable_criteria(pool)[name].cost(pool, np.array([TRAIN]))[0]


def pilots(pool, families):
    points = pool.split_pilot(components(pool)[pool.input_index[pool.pilot_rows]])
    return (np.concatenate([each[f] for f in families]) for each in (points, pool.pilot_targets))


def linear_programme(costs):
    n, m = costs.shape
    sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    return linprog(costs.ravel(), A_eq=sums, b_eq=np.r_[np.full(n, 1 / n), np.full(m, 1 / m)]).fun


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (7, 1), (12, 12), (23, 9), (6, 17)])
def test_the_transport_solver_is_exact_even_with_ties(shape):
    random = np.random.default_rng(0)
    for costs in (random.random(shape), random.integers(3, size=shape).astype(float)):
        assert least_mean_cost(costs) == pytest.approx(linear_programme(costs), abs=1e-9)


def test_otdd_is_the_transport_of_rows_and_their_classes(pool):
    def move(x, y, own, u, v, other):
        a, b = own[0][own[1] == y], other[0][other[1] == v]
        gaps = x - u, a.mean(axis=0) - b.mean(axis=0), a.std(axis=0) - b.std(axis=0)
        return sum(gap @ gap for gap in gaps)

    source = tuple(pilots(pool, TRAIN))
    for family in UNSEEN:
        target = tuple(pilots(pool, [family]))
        costs = [
            [move(*row, source, *column, target) for column in zip(*target, strict=True)]
            for row in zip(*source, strict=True)
        ]
        assert cost("otdd", pool)[family] == pytest.approx(linear_programme(np.array(costs)) ** 0.5)


def test_leep_follows_its_definition(pool):
    scale = np.sqrt(next(pilots(pool, range(9))).var(axis=0).mean())
    points, labels = pilots(pool, TRAIN)
    source, found = LogisticRegression().fit(points / scale, labels), cost("leep", pool)
    for family in UNSEEN:
        points, labels = pilots(pool, [family])
        theta = source.predict_proba(points / scale)
        given = {y: theta[labels == y].sum(axis=0) / theta.sum(axis=0) for y in set(labels)}
        leep = np.mean([np.log(given[y] @ row) for y, row in zip(labels, theta, strict=True)])
        assert found[family] == pytest.approx(-leep)


def test_proxy_a_distance_is_that_of_a_trained_domain_classifier(pool):
    rows, sizes = family_components(pool), np.bincount(pool.family_index)
    found = cost("proxy_a_distance", pool)
    for family in UNSEEN:
        shares = {f: sizes[f] / sizes[TRAIN].sum() / 2 for f in TRAIN} | {family: 1 / 2}

        def half(start, shares=shares, family=family):
            parts = {f: rows[f][start::2] for f in shares}
            sides = [[f == family] * len(part) for f, part in parts.items()]
            weights = [[shares[f] / len(part)] * len(part) for f, part in parts.items()]
            return map(np.concatenate, (list(parts.values()), sides, weights))

        error = 1 - RidgeClassifier(halves(pool).penalty).fit(*half(0)).score(*half(1))
        assert found[family] == pytest.approx(2 * (1 - 2 * error))
    assert np.ptp(found[UNSEEN]) > 0


def test_label_shift_for_classes_is_a_total_variation():
    pool = make_pool(class_dataset()).pool.aimed_at("kind")
    training = np.concatenate([pool.pilot_targets[f] for f in TRAIN])
    direct = [
        sum(max(np.mean(own == c) - np.mean(training == c), 0) for c in range(4))
        for own in pool.pilot_targets
    ]
    np.testing.assert_allclose(cost("label_shift", pool), direct, atol=1e-12)


def test_the_probe_guesses_most_classes_and_keeps_the_pilots():
    labelled = make_pool(digit_dataset(rows=60))
    guessed, true = guessed_classes(labelled.pool, "digit"), labelled.labels["digit"]
    pilot = labelled.pool.pilot_rows
    meaning = dict(zip(guessed[pilot], true[pilot], strict=True))
    right = np.array([meaning[each] for each in guessed]) == true
    assert right[pilot].all()
    assert right[labelled.scored_rows].mean() > 0.5
