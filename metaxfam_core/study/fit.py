"""One fit, and the batch function that local and remote workers both run."""

import time
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.models.preprocessing import Preprocessing, prepare
from metaxfam_core.models.registry import ModelClass
from metaxfam_core.models.training import train_and_predict
from metaxfam_core.storage.fit_store import Failure
from metaxfam_core.storage.plugins import describe
from metaxfam_core.study.keys import Fit, Series
from metaxfam_core.study.plan import Plan


class Fitted(NamedTuple):
    """Each family's error totals and, if they were asked for, each distinct input's prediction."""

    totals: np.ndarray
    predictions: np.ndarray


Outcome = Fitted | Failure


@dataclass(frozen=True)
class Batch:
    """Some fits of one model on one pool, with all that a worker needs besides the pool.

    It carries its rehearsals' labels, so that every worker, near or remote, uses the same ones.
    """

    model: ModelClass
    fits: tuple[Fit, ...]
    preprocessing: dict[str, Preprocessing]
    stand_ins: dict[Series, np.ndarray]
    with_predictions: bool = False

    @classmethod
    def of(
        cls, plan: Plan, model: ModelClass, *fits: Fit, with_predictions: bool = False
    ) -> "Batch":
        names = {fit.series.preprocessing for fit in fits}
        prepared = {name: prepare(plan.labelled.pool, name) for name in names}
        stand_ins = {each: plan.stand_in.labels(each.target) for each, _ in fits if each.stand_in}
        return cls(model, fits, prepared, stand_ins, with_predictions)


def run_batch(labelled: LabelledPool, batch: Batch) -> tuple[list[Outcome], float]:
    """Each fit's outcome, and the seconds that one took."""
    start = time.perf_counter()
    outcomes = [run_fit(labelled, batch, fit) for fit in batch.fits]
    return outcomes, (time.perf_counter() - start) / len(outcomes)


def run_fit(labelled: LabelledPool, batch: Batch, fit: Fit) -> Outcome:
    """Rows with no label are neither trained on nor scored."""
    (series, rows), pool = fit, labelled.pool
    labels = batch.stand_ins.get(series, labelled.labels[series.target])
    kind = pool.kind_of(series.target)
    training, scored = (
        each[np.isfinite(labels[each])]
        for each in (rows.training(pool), rows.scored(labelled, series.target))
    )
    inputs = batch.preprocessing[series.preprocessing]
    try:
        with warnings.catch_warnings(action="ignore"):
            predictions = train_and_predict(
                batch.model, series.training_seed, pool, inputs, training, labels, kind.is_classes
            )
            predicted, family = predictions[pool.input_index[scored]], pool.family_index[scored]
            totals = kind.totals(predicted, labels[scored], family, len(pool.families))
    except (Exception, SystemExit) as error:
        return Failure(describe(error))
    if not (np.isfinite(predictions).all() and np.isfinite(totals).all()):
        return Failure("The model predicted NaN or infinite values.")
    return Fitted(totals, predictions if batch.with_predictions else np.array([]))
