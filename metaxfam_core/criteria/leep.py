"""LEEP, the log expected empirical prediction, from a classifier trained on the pilot."""

import threading
import warnings

import numpy as np

from metaxfam_core.criteria.definition import (
    CostPerFamily,
    FamilyIndex,
    built_in,
    has_classes,
    one_at_a_time,
)
from metaxfam_core.criteria.pairwise import thinned_pilot
from metaxfam_core.datasets.pool import Pool

_MOST_ROWS_A_FAMILY = 100
# Threads that overlap in `catch_warnings` can leave every warning silenced.
_SILENCING = threading.Lock()


@built_in(
    "LEEP on the pilot",
    "pilot",
    "added",
    r"-\mathbb{E}_f \log \sum_z \hat P_f(y \mid z)\,\theta_S(x)_z",
    has_classes,
    citation="Nguyen et al., LEEP: A New Measure to Evaluate Transferability of Learned "
    "Representations (ICML, 2020).",
)
@one_at_a_time
def leep(pool: Pool, train: FamilyIndex) -> CostPerFamily:
    """Minus LEEP, from a logistic regression on the subset's pilot. With so few rows it mostly
    measures how confident that model is on a family, and hardly depends on the family's labels.
    The paper's LEEP has many rows, and predicts accuracy after fine-tuning.

    P̂(y | z) is the mean of θ(x)_z over the family's rows of class y, normalised over y.
    """
    places, family, points = thinned_pilot(pool, _MOST_ROWS_A_FAMILY)
    labels = pool.pilot_labels[pool.target][places]
    theta = _probabilities(points, labels, np.isin(family, train))
    _, group = np.unique(family * len(pool.classes[pool.target]) + labels, return_inverse=True)
    joint, marginal = _totals(theta, group), _totals(theta, family)
    expected = np.vecdot(joint[group] / marginal[family].clip(1e-300), theta)
    return np.asarray(-np.bincount(family, np.log(expected)) / np.bincount(family))


def _probabilities(points: np.ndarray, labels: np.ndarray, is_training: np.ndarray) -> np.ndarray:
    """The components are scaled together, to a mean variance of 1 over the pilot."""
    from sklearn.linear_model import LogisticRegression

    if not np.ptp(labels[is_training]):
        return np.ones((len(points), 1))
    points = points / (np.sqrt(points.var(axis=0).mean()) or 1)
    # It warns of few rows a class, which is what a pilot has.
    with _SILENCING, warnings.catch_warnings(action="ignore"):
        classifier = LogisticRegression().fit(points[is_training], labels[is_training])
    return np.asarray(classifier.predict_proba(points))


def _totals(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    totals = np.zeros((group.max() + 1, values.shape[1]))
    np.add.at(totals, group, values)
    return totals
