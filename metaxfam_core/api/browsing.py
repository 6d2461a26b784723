"""What a dataset looks like: its rows, distributions, duplicates and split scores."""

import numpy as np
import pandas as pd

from metaxfam_core.api.progress import Missing, missing_fits
from metaxfam_core.criteria.anisotropy import anisotropy, has_stiffness
from metaxfam_core.datasets import audit, profile
from metaxfam_core.datasets.audit import Summary
from metaxfam_core.datasets.dataset import Dataset, distinct_rows
from metaxfam_core.datasets.importing.tables.values import unique_names
from metaxfam_core.datasets.kinds import target_kind
from metaxfam_core.datasets.parts import encoded
from metaxfam_core.datasets.pool import Pool, make_pool
from metaxfam_core.figures.labels import target_label
from metaxfam_core.storage import fit_store
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.rows import FOLDS, Rows
from metaxfam_core.study.spec import Study

_MOST_COLUMNS = 200


@cached
def as_modelled(dataset: Dataset) -> Dataset:
    """Every row, with the inputs that models would see."""
    return encoded(dataset)


def pool_of(dataset: Dataset) -> Pool:
    return make_pool(as_modelled(dataset)).pool


def family_rows(dataset: Dataset, family: str, target: str) -> tuple[np.ndarray, np.ndarray]:
    """A family's rows from low to high `target`: all of them, and one for each distinct input."""
    rows = np.flatnonzero(dataset.family_index == dataset.families.index(family))
    rows = rows[np.argsort(dataset.targets[target][rows], kind="stable")]
    return rows, rows[distinct_rows(dataset.inputs[rows])[0]]


def sample(dataset: Dataset, count: int) -> pd.DataFrame:
    """Rows from all over the dataset as they are stored, indexed by position."""
    rows = np.unique(np.linspace(0, len(dataset.family_index) - 1, count).astype(int))
    return stored_rows(dataset, rows, list(dataset.targets))


def stored_rows(dataset: Dataset, rows: np.ndarray, targets: list[str]) -> pd.DataFrame:
    """With these targets and the first features, indexed by position."""
    columns = dataset.columns[:_MOST_COLUMNS]
    inputs = zip(columns, dataset.inputs[rows].T, strict=False)
    values = [
        dataset.row_origins[rows],
        np.array(dataset.families)[dataset.family_index[rows]],
        *(dataset.labels(target)[rows] for target in targets),
        *(target_kind(dataset.categories.get(name)).readable(each) for name, each in inputs),
    ]
    names = unique_names(["row", "family", *targets, *columns])
    return pd.DataFrame(dict(zip(names, values, strict=True)), rows)


def input_columns(dataset: Dataset) -> list[str]:
    """Those that models see, with those that only say yes or no last."""
    return [as_modelled(dataset).columns[at] for at in profile.column_order(pool_of(dataset))]


def family_map(dataset: Dataset) -> pd.DataFrame:
    return profile.map_table(pool_of(dataset))


def distributions(dataset: Dataset, target: str, column: str | None = None) -> pd.DataFrame:
    """Histograms of a target, of `column`, and of what else describes the families.

    The family with the highest median target comes first.
    """
    pool, labels = pool_of(dataset), make_pool(as_modelled(dataset)).labels
    measures = {target_label(target): labels[target]}
    if column is not None:
        place = as_modelled(dataset).columns.index(column)
        measures[column] = pool.distinct_inputs[pool.input_index, place]
    if dataset.kind.is_unit_cell:
        density = pool.distinct_inputs.mean(axis=(1, 2))
        measures["Density (solid fraction)"] = density[pool.input_index]
    if has_stiffness(pool):
        measures["Anisotropy"] = anisotropy(labels["C11"], labels["C22"])
    classes = {target_label(name): names for name, names in dataset.classes.items()}
    return profile.histogram_table(pool, measures, classes)


@cached
def duplicates(dataset: Dataset) -> tuple[Summary, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """In all, within each family, between families, and as the grid coarsens."""
    pairs = audit.shared_between_families(dataset)
    return audit.summary(dataset), audit.audit(dataset), pairs, audit.coarsening(dataset)


def split_rows(pool: Pool) -> dict[tuple[str, bool], list[Rows]]:
    """Each split's folds, with duplicates if the pool has any, and without them."""
    has_copies = len(pool.distinct_inputs) < len(pool.input_index)
    return {
        (split, duplicates): [
            Rows(fold=fold + 1, by_family=split == "family", distinct=not duplicates)
            for fold in range(FOLDS)
        ]
        for duplicates in ((True, False) if has_copies else (False,))
        for split in ("random", "family")
    }


def split_scores(dataset: str, target: str) -> tuple[pd.DataFrame, Missing]:
    """A forest's score over four folds of random rows, and of whole families, once all are in."""
    plan = make_plan(Study(dataset, targets=(target,), models=("forest",)))
    labelled, series = plan.labelled, plan.series(target, "forest", "raw", 0)
    pool, kind = labelled.pool, labelled.pool.kind_of(target)
    splits = split_rows(pool)
    missing = missing_fits(plan, {series: [rows for folds in splits.values() for rows in folds]})
    records = []
    for split, folds in () if any(missing) else splits.items():
        totals = [np.asarray(fit_store.result(series.prefix(), rows.key)) for rows in folds]
        loss = sum(each[: len(pool.families)].sum() for each in totals)
        scored = np.concatenate([rows.scored(labelled, target) for rows in folds])
        records.append((*split, 1 - loss / kind.yardstick(labelled.labels[target][scored])))
    return pd.DataFrame(records, columns=["split", "duplicates", kind.column]), missing
