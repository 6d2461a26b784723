"""Predictions for the rows that still have no label, or for new rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.analysis.advice.remoteness import beyond_training, nearest_distances
from metaxfam_core.datasets import parts
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.new_rows import read_new_rows
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.own_rows import own_rows
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.errors import UserError, counted, listed
from metaxfam_core.execution.backends import fit_once
from metaxfam_core.storage.fit_store import Failure
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.plan import known_families, plan_on
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import Study, as_names

_FEWEST_LABELS = 5


def predict(
    dataset: str,
    target: str,
    families: Sequence[str] = (),
    model: str | None = None,
    preprocessing: str = "raw",
    plugins: Sequence[str] = (),
    rows: Source | pd.DataFrame | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    gap: Any = (),
) -> pd.DataFrame:
    """Train on every label, or on those of `families`, and predict the rows that have none.

    `rows` is a table of new rows to predict instead, with the dataset's feature columns. A row is
    `far` when its `distance` from the training rows is above 1.
    """
    whole, notes = load_dataset(dataset), list[str]()
    training = _training_rows(whole, target, as_names(families))
    hand_back: Callable[..., pd.DataFrame]
    if rows is None:
        if not len(unlabelled := np.flatnonzero(np.isnan(whole.targets[target]))):
            raise UserError(
                f"Every row of {dataset} has a label for {target}: none is left to predict. "
                "To predict new ones, use --rows."
            )
        if preprocessing != "raw":  # These rows then shape the principal components.
            unlabelled = parts.in_set_order(whole, unlabelled, target)
        inputs, hand_back = whole.inputs[unlabelled], partial(own_rows, whole, unlabelled)
    else:
        options = ReadOptions(decimal, sheet, encoding, gap=as_names(gap))
        inputs, hand_back = read_new_rows(rows, options, whole, target, training, notes)
    beyond = beyond_training(whole, whole.inputs[training], inputs)
    labelled = make_pool(_side_by_side(whole, target, training, inputs, notes))
    names = as_names(model or ()), (preprocessing,)
    plan = plan_on(labelled, Study(dataset, (target,), *names, plugins=as_names(plugins)))
    pool, chosen = labelled.pool, plan.models[plan.study.models[0]]
    chosen.check_trainable()
    series = plan.series(target, chosen.name, plan.study.preprocessing[0], 0)
    fitted = fit_once(plan, Fit(series, Rows((0,))))
    if isinstance(fitted, Failure):
        raise UserError(f"The model {chosen.name} failed. {fitted.reason}")
    values = fitted.predictions[pool.input_index[len(training) :]]
    distance = np.maximum(nearest_distances(pool, len(training)), beyond)
    predicted = np.asarray(pool.kind_of(target).readable(values))
    table = hand_back(predicted=predicted, distance=distance, far=distance > 1)
    far = f"{table.far.sum():,} of the {len(table):,} predictions are for rows far from those"
    trust = f"{far}, so trust them least" if table.far.any() else "No row is far from those"
    trained = f"{chosen.label} trained on {counted(len(training), 'label')}"
    table.attrs["notes"] = [f"{trained}. {trust}.", *notes]
    return table


def _training_rows(dataset: Dataset, target: str, families: Sequence[str]) -> np.ndarray:
    parts.check_targets(dataset, [target])
    # A family of one row may be a total.
    is_chosen = dataset.family_sizes > 1
    if families:
        is_chosen = np.isin(dataset.families, known_families(dataset, families))
    rows = np.flatnonzero(np.isfinite(dataset.targets[target]) & is_chosen[dataset.family_index])
    if len(rows) < _FEWEST_LABELS:
        raise UserError(
            f"Training takes at least {_FEWEST_LABELS} labels for {target}, and there are "
            f"{len(rows)}. Add more labels."
        )
    return parts.in_set_order(dataset, rows, target)


def _side_by_side(
    dataset: Dataset, target: str, training: np.ndarray, wanted: np.ndarray, notes: list[str]
) -> Dataset:
    """The training rows as one family, and the inputs to predict as another."""
    inputs = np.concatenate([dataset.inputs[training], wanted])
    if dataset.columns and (blank := parts.unknown_in(wanted, inputs[: len(training)])).any():
        names = listed(np.array(dataset.columns)[blank])
        if blank.all():
            raise UserError(f"The rows to predict have no value for any feature: {names}.")
        notes.append(f"Left out {names}, since the rows to predict have no value there.")
        inputs, dataset = inputs[:, ~blank], replace(dataset, columns=_kept(dataset, blank))
    both = replace(
        dataset,
        families=("training", "wanted"),
        family_index=np.repeat([0, 1], [len(training), len(wanted)]),
        inputs=np.ascontiguousarray(inputs),
        targets={
            target: np.append(dataset.targets[target][training], np.full(len(wanted), np.nan))
        },
        classes={name: each for name, each in dataset.classes.items() if name == target},
        about={},
    )
    return parts.encoded(both, slice(len(training)))


def _kept(dataset: Dataset, is_dropped: np.ndarray) -> tuple[str, ...]:
    return tuple(np.array(dataset.columns, object)[~is_dropped])
