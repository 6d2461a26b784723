"""What a model sees: raw inputs, principal components, or two-point statistics."""

import re
from dataclasses import dataclass, field

import numpy as np

from metaxfam_core.datasets.features import (
    PCA_SIZE,
    Rows,
    pca_basis,
    project,
    two_point,
    unit_pixels,
)
from metaxfam_core.datasets.kinds import InputKind
from metaxfam_core.datasets.pool import Pool, per_pool
from metaxfam_core.errors import UserError

MOST_COMPONENTS = 512


@dataclass(frozen=True)
class Preprocessing:
    """It carries its basis, so that every worker, near or remote, uses the same one."""

    name: str
    basis: np.ndarray | None = field(default=None, compare=False, repr=False)


def pca_size(name: str) -> int | None:
    match = re.fullmatch(r"pca([1-9][0-9]{0,5})?", name)
    return int(match[1] or PCA_SIZE) if match else None


def checked_preprocessing(name: str, kind: InputKind) -> str:
    """The one spelling of a valid name."""
    size = pca_size(name)
    if size == PCA_SIZE:
        return "pca"
    if name in kind.preprocessing or (size and size <= MOST_COMPONENTS):
        return name
    raise UserError(
        f"Unknown preprocessing {name!r} for this dataset. Allowed: "
        f"{', '.join(kind.preprocessing)}, or pca1 to pca{MOST_COMPONENTS}."
    )


def preprocessing_label(name: str) -> str:
    labels = {"raw": "raw inputs", "pca": "PCA", "two_point": "two-point"}
    return labels.get(name) or f"PCA of {pca_size(name)}"


def prepare(pool: Pool, name: str) -> Preprocessing:
    size = pca_size(name)
    return Preprocessing(name, pca_basis(pool.aimed_at(""), size) if size else None)


@per_pool
def model_inputs(pool: Pool, preprocessing: Preprocessing, images: bool) -> Rows:
    """One row for each distinct input. An image model gets the PCA reconstruction."""
    inputs, basis = pool.distinct_inputs, preprocessing.basis
    if basis is not None:
        coordinates = project(pool, basis)
        if not images:
            return coordinates
        return (coordinates.astype(np.float32) @ basis[1:] + basis[0]).reshape(inputs.shape)
    if preprocessing.name == "two_point":
        inputs = two_point(inputs)
        if not images:
            # S(r) = S(-r), so the other half repeats this one.
            inputs = inputs[:, : inputs.shape[1] // 2 + 1]
    return unit_pixels(pool, inputs if images else inputs.reshape(len(inputs), -1))
