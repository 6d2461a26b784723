"""Training a model on some of a pool's rows, and predicting all of its inputs."""

import sys
from typing import Any

import numpy as np

from metaxfam_core.datasets.features import in_blocks
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.errors import UserError
from metaxfam_core.models.preprocessing import Preprocessing, model_inputs
from metaxfam_core.models.registry import ModelClass, needs_classes
from metaxfam_core.models.units import column_scaler, working_unit


def train_and_predict(
    model: ModelClass,
    seed: int,
    pool: Pool,
    preprocessing: Preprocessing,
    rows: np.ndarray,
    labels: np.ndarray,
    classes: bool = False,
) -> np.ndarray:
    """A prediction for each distinct input. `labels` has all of the pool's rows; `rows` rise."""
    if not classes:
        origin, scale = working_unit(labels)
        target = (labels[rows] - origin) / scale
        return origin + scale * _predictions(model, seed, pool, preprocessing, rows, target, False)
    # The classes that these rows have are numbered without gaps, which some libraries insist on.
    present, codes = np.unique(labels[rows], return_inverse=True)
    if len(present) == 1:
        return np.full(len(pool.distinct_inputs), float(present[0]))
    predicted = _predictions(model, seed, pool, preprocessing, rows, codes, True)
    if len(strays := predicted[~np.isin(predicted, range(len(present)))]):
        raise UserError(
            f"{model.name} predicted {strays[0]:g}, which is not a class that it was trained on. "
            "A target of classes needs a classifier."
        )
    return np.asarray(present[predicted.astype(int)], float)


def _predictions(
    model: ModelClass,
    seed: int,
    pool: Pool,
    preprocessing: Preprocessing,
    rows: np.ndarray,
    target: np.ndarray,
    classes: bool,
) -> np.ndarray:
    is_table = not pool.kind.is_picture and preprocessing.name == "raw"
    predictions = None
    # A table's columns are scaled afresh for each subset, which leaves no work to share.
    if model.shortcut and not is_table:
        predictions = model.shortcut(pool, preprocessing, rows, target, classes)
    if predictions is None:
        build = (model.build_classifier if classes else None) or model.build
        assert build is not None
        inputs = model_inputs(pool, preprocessing, model.images)
        training = inputs[pool.input_index[rows]]
        # Our own models read bytes as they are. Others get a copy that they may write to.
        view: Any = np.asarray if model.compiled else lambda block: block.astype(float)
        if is_table:
            view = column_scaler(pool, training)
        estimator = build(seed)
        if not classes and _is_classifier(estimator):
            raise needs_classes(model.name)
        # With wide tables, each copy of the training rows is hundreds of megabytes.
        training = view(training)
        if not model.is_users and hasattr(estimator, "copy_X"):
            estimator.set_params(copy_X=False)
        estimator.fit(training, target)
        del training

        def predict(block: np.ndarray) -> np.ndarray:
            return np.asarray(estimator.predict(view(block)), float).reshape(len(block))

        if view is np.asarray and isinstance(inputs, np.ndarray):
            predictions = predict(inputs)
        else:
            predictions = in_blocks(predict, inputs)
    return np.asarray(predictions)


def _is_classifier(estimator: Any) -> bool:
    if "sklearn" not in sys.modules:  # Then it cannot be one, and the import takes a second.
        return False
    from sklearn.base import BaseEstimator, is_classifier

    return isinstance(estimator, BaseEstimator) and bool(is_classifier(estimator))
