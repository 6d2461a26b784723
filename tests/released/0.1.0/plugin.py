"""The plug-in that the recorded workspace's studies name. Its text must not change."""

import numpy as np
from sklearn.linear_model import Lasso

import metaxfam_core as mx


class Fussy(Lasso):
    """Fails on one pair of families, so that the workspace holds a failure."""

    def fit(self, X, y):
        if y.mean() > 1.03:
            raise ArithmeticError("no convergence")
        return super().fit(X, y)


@mx.model(label="Lasso")
def lasso(seed):
    return Fussy(alpha=0.05)


@mx.criterion(label="Median gap")
def median_gap(pool, train):
    medians = np.array([np.median(labels) for labels in pool.pilot_targets])
    return np.abs(medians[:, None] - medians[train]).min(axis=1)
