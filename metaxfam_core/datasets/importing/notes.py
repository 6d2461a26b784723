"""What a user should know about a dataset's labels. These notes change when labels are added."""

import numpy as np
import pandas as pd

from metaxfam_core.datasets.dataset import LEAST_FAMILIES, LEAST_FAMILY_ROWS, NARROW_SPREAD, Dataset
from metaxfam_core.datasets.parts import encoded
from metaxfam_core.errors import UserError, counted, listed

_LEAST_SPREAD = 1e-6
_GIVEAWAY_CORRELATION = 0.9
_GIVEAWAY_CORRELATION_RATIO = 0.99
_MOST_LIKELY_CODES = 20
_GIVEAWAY_ROWS = 3_000


def label_notes(dataset: Dataset) -> list[str]:
    labels, notes = pd.DataFrame(dataset.targets), []
    families = pd.Categorical.from_codes(dataset.family_index, pd.Index(dataset.families))
    sizes = pd.Series(dataset.family_sizes, dataset.families)
    counts = labels.groupby(families).count()
    if unlabelled := (~dataset.is_labelled).sum():
        notes.append(
            f"Kept {counted(unlabelled, 'unlabelled row')}, with no value for "
            f"{listed(labels.columns[labels.isna().any()])}. Studies use only labelled rows."
        )
    if (small := (counts.max(axis=1) < LEAST_FAMILY_ROWS).to_numpy()).any():
        notes.append(
            f"Studies leave out {counted(small.sum(), 'family', 'families')} with fewer than "
            f"{LEAST_FAMILY_ROWS} labelled rows ({counted(sizes[small].sum(), 'row')}): "
            f"{listed(sizes.index[small])}."
        )
    numbers = labels.drop(columns=list(dataset.classes))
    notes += _spread_notes(spreads_of(numbers, families), counts >= LEAST_FAMILY_ROWS)
    for target, own in numbers.items():
        known = own.dropna()
        is_whole = len(known) and (known % 1 == 0).all()
        if is_whole and np.ptp(known) < known.nunique() <= _MOST_LIKELY_CODES:
            notes.append(
                f"{target!r} has only {known.nunique()} whole values, and is scored by R² as a "
                "number. If they stand for classes, import it again and name it in --classes."
            )
    for target, names in dataset.classes.items():
        if names[:1] == ("-1",) and len(names) > 2 and "0" in names:
            notes.append(
                f"-1 is a class of {target!r}. If it means that a row has no label, import it "
                "again and use --gap -1."
            )
    return notes + [note for target in labels for note in _giveaway_notes(dataset, target)]


def spreads_of(numbers: pd.DataFrame, families: object) -> pd.DataFrame:
    """Each target's spread in each family, or NaN where it has none."""
    spreads = numbers.groupby(families).std(ddof=0)
    least = np.maximum(_LEAST_SPREAD * numbers.std(ddof=0), 1e-12 * numbers.abs().max())
    return spreads.where(spreads > least)


def _spread_notes(spreads: pd.DataFrame, is_studied: pd.DataFrame) -> list[str]:
    notes = [
        f"{target!r} is too constant to have an R² in {listed(own.index[constant])}."
        for target, own in spreads.items()
        if (constant := own.isna() & is_studied[target]).any()
    ]
    spreads = spreads.where(is_studied)
    shares = spreads / spreads.median()
    narrow = shares < NARROW_SPREAD
    if narrow.any(axis=None):
        notes.append(
            f"The spread of {listed(narrow.columns[narrow.any()])} in "
            f"{listed(narrow.index[narrow.any(axis=1)])} is as little as "
            f"{shares.min(axis=None):.1g} of the median family's. R² divides by a family's own "
            "spread, so such a family tends to decide the worst-family R². RMSE does not."
        )
    return notes


def _giveaway_notes(dataset: Dataset, target: str) -> list[str]:
    """Judged on an even sample of the labelled rows."""
    rows = np.flatnonzero(np.isfinite(dataset.targets[target]))
    least = LEAST_FAMILIES * LEAST_FAMILY_ROWS // 2
    if not dataset.columns or len(rows) < least:
        return []
    sample = dataset.take(
        rows[np.linspace(0, len(rows) - 1, min(len(rows), _GIVEAWAY_ROWS), dtype=int)]
    )
    try:
        sample = encoded(sample)
    except UserError:  # Nothing varies in these rows.
        return []
    features, labels = pd.DataFrame(sample.inputs[:]), sample.targets[target]
    features = features.loc[:, (features.count() > len(features) / 2) & (features.std() > 0)]
    is_classes = target in dataset.classes
    with np.errstate(invalid="ignore", divide="ignore"):
        # Classes have no order, so each feature is compared with its own class means.
        guide = features.groupby(labels).transform("mean") if is_classes else pd.Series(labels)
        strength = features.corrwith(guide, min_periods=least).abs()
    if not strength.max() >= (_GIVEAWAY_CORRELATION_RATIO if is_classes else _GIVEAWAY_CORRELATION):
        return []
    return [
        f"{sample.columns[strength.idxmax()]!r} nearly gives {target!r} away (correlation "
        f"{strength.max():.2f}). Leave it out unless it is known before the target is."
    ]
