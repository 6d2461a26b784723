"""scikit-learn's multi-layer perceptron, on a standardised target."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler


class DenseRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, hidden_units: int = 64, epochs: int = 200, random_state: int = 0) -> None:
        self.hidden_units = hidden_units
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        network = MLPRegressor(
            hidden_layer_sizes=(self.hidden_units,),
            # Small families get small batches, or they would see too few steps to learn.
            batch_size=min(64, max(1, len(X) // 4)),
            max_iter=self.epochs,
            random_state=self.random_state,
        )
        self.network_ = TransformedTargetRegressor(network, transformer=StandardScaler()).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.network_.predict(X))
