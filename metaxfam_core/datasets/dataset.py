"""The Dataset type: families of rows, with inputs and named targets."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from metaxfam_core.cells.names import in_words
from metaxfam_core.datasets.kinds import InputKind, TargetKind, input_kind, target_kind
from metaxfam_core.storage.digest import digest

LEAST_FAMILIES = 3
# A pilot takes a third of so small a family, which leaves six rows to score.
LEAST_FAMILY_ROWS = 8
# Of the median family's spread. R² divides by its square, so errors there weigh 1,000 times more.
NARROW_SPREAD = 0.03
_LONG_ROW_BYTES = 1_024


class PackedCells:
    """A stack of cells at one bit a pixel. Indexing gives an array, and unpacks only those rows."""

    ndim, dtype = 3, np.dtype(np.uint8)

    def __init__(self, cells: np.ndarray) -> None:
        self.shape = cells.shape
        self.bits = np.packbits(cells.reshape(len(cells), -1), axis=1)

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, rows: Any) -> np.ndarray:
        if isinstance(rows, tuple):  # A second index would pick bytes, not pixels.
            raise IndexError("Index packed cells by row first, then by pixel.")
        bits, (_, height, width) = self.bits[rows], self.shape
        cells = np.unpackbits(bits, axis=-1, count=height * width)
        return cells.reshape(*bits.shape[:-1], height, width)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True, eq=False)
class Given:
    """What a user's table held besides the inputs and targets. `own_rows.py` writes and reads it.

    `content` is Parquet with all of their rows, and `places` finds each row of the dataset in it.
    """

    columns: tuple[str, ...]
    places: np.ndarray
    content: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows are grouped by family, in the order of `families`.

    `inputs` is either cells, uint8 of shape (rows, height, width) with 1 = solid and row index y
    pointing up, or a table, floats of shape (rows, columns) with NaN for a gap, or `images`.
    A target is NaN where a row has no label. A target that has names in `classes`, and a column
    that has names in `categories`, hold positions among those names.
    `about` is JSON that says where the rows came from. Its "rows_per_family", if present,
    is the number of rows that a study uses by default. Cells that were read from disk stay packed,
    since a server keeps them for as long as it runs.

    `origins` says where each row came from: a table's data row counted from 0, a DataFrame's
    index, or a cell's file. `parts.py` decides which rows take part for a target, unless the
    dataset is `fixed`: studies then use those families' fully labelled rows, in the stored order.
    A part's `places` say where the whole dataset holds each of its rows.
    """

    name: str
    families: tuple[str, ...]
    family_index: np.ndarray
    inputs: np.ndarray | PackedCells
    targets: dict[str, np.ndarray]
    columns: tuple[str, ...] = ()
    about: dict[str, Any] = field(default_factory=dict)
    origins: np.ndarray | None = None
    images: bool = False
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    given: Given | None = None
    fixed: tuple[str, ...] | None = None
    places: np.ndarray | None = None

    @cached_property
    def id(self) -> str:
        """A hash of the content, whatever the name."""
        inputs, rows = self.kind.pack(self.inputs), self.family_index.astype(np.int64)
        labels = [*self.targets.values(), *filter(None, [self.classes, self.categories])]
        return digest(self.families, list(self.targets), rows, inputs, *labels)

    @property
    def kind(self) -> InputKind:
        return input_kind(self.inputs.ndim, self.images)

    @cached_property
    def key(self) -> tuple[object, ...]:
        """What its cached parts, pools and audits depend on."""
        about = self.about.get("rows_per_family"), "recipe" in self.about
        parts = self.columns, self.fixed, self.given is None, digest(self.row_places)
        return self.id, self.name, self.inputs.shape, self.images, *about, *parts

    def kind_of(self, target: str) -> TargetKind:
        return target_kind(self.classes.get(target))

    def labels(self, target: str) -> Any:
        """A target as its user knows it: numbers, or the names of classes."""
        return self.kind_of(target).readable(self.targets[target])

    @property
    def family_label(self) -> Callable[[str], str]:
        """A family's name as it is shown. Only families that MetaXFam drew are put in words."""
        return in_words if "recipe" in self.about else str

    @property
    def notes(self) -> list[str]:
        """What the import set aside or decided, and why."""
        notes = self.about.get("notes")
        return notes if isinstance(notes, list) else []

    @property
    def family_sizes(self) -> np.ndarray:
        return np.bincount(self.family_index, minlength=len(self.families))

    @property
    def is_labelled(self) -> np.ndarray:
        """Whether each row has a value for every target."""
        return np.asarray(np.isfinite(list(self.targets.values())).all(axis=0))

    @property
    def row_origins(self) -> np.ndarray:
        """`origins`, or each row's position if the dataset was generated or never stored them."""
        return np.arange(len(self.family_index)) if self.origins is None else self.origins

    @property
    def row_places(self) -> np.ndarray:
        return np.arange(len(self.family_index)) if self.places is None else self.places

    def take(self, rows: np.ndarray) -> "Dataset":
        """These rows, which are grouped by family, and the families that they belong to."""
        if np.array_equal(rows, np.arange(len(self.family_index))):
            return self
        is_kept = np.bincount(self.family_index[rows], minlength=len(self.families)) > 0
        return replace(
            self,
            families=tuple(np.array(self.families, object)[is_kept]),
            family_index=(np.cumsum(is_kept, dtype=np.int32) - 1)[self.family_index[rows]],
            inputs=self.inputs[rows],
            targets={name: values[rows] for name, values in self.targets.items()},
            origins=self.row_origins[rows],
            places=self.row_places[rows],
            given=self.given and replace(self.given, places=self.given.places[rows]),
        )

    def description(self) -> dict[str, Any]:
        """All but the arrays, as JSON for a stored or exported file."""
        names = {"families": self.families, "targets": list(self.targets), "columns": self.columns}
        optional = {
            "origins": None if self.origins is None else self.origins.tolist(),
            "images": self.images,
            "classes": self.classes,
            "categories": self.categories,
        }
        rest = {"about": self.about, "studied": self.fixed}
        return names | rest | {key: value for key, value in optional.items() if value}

    @classmethod
    def described(
        cls,
        name: str,
        description: dict[str, Any],
        family_index: np.ndarray,
        inputs: Any,
        labels: np.ndarray,
    ) -> "Dataset":
        """From a `description` and its arrays. `labels` has one row a target."""
        origins = description.get("origins")
        fixed = description.get("studied", description["families"])
        return cls(
            name,
            tuple(description["families"]),
            family_index,
            inputs,
            dict(zip(description["targets"], labels, strict=True)),
            tuple(description["columns"]),
            description["about"],
            np.array(origins, object if isinstance(origins[0], str) else None) if origins else None,
            images=bool(description.get("images")),
            classes=named_tuples(description.get("classes", {})),
            categories=named_tuples(description.get("categories", {})),
            fixed=None if fixed is None else tuple(fixed),
        )


def named_tuples(names: Mapping[str, Iterable[object]]) -> dict[str, tuple[str, ...]]:
    return {key: tuple(map(str, each)) for key, each in names.items()}


def distinct_rows(inputs: np.ndarray | PackedCells) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct input, and each row's position among those."""
    seen: dict[bytes, int] = {}
    if isinstance(inputs, np.ndarray) and inputs.ndim == 3 and inputs.max(initial=0) <= 1:
        inputs = PackedCells(inputs)
    flat = inputs.bits if isinstance(inputs, PackedCells) else inputs
    if flat.dtype == np.float64 and flat.flags.c_contiguous:
        # Rows whose bits have different weighted sums are distinct. That settles most tables.
        weights = np.random.RandomState(0).randint(2**62, size=flat.shape[1], dtype=np.uint64) | 1
        sums = np.sort(flat.view(np.uint64) @ weights)
        if (sums[1:] != sums[:-1]).all():
            return np.arange(len(flat)), np.arange(len(flat))
    # A long row is known by its hash, so that no second copy of the inputs builds up.
    keys: Iterable[bytes] = map(np.ndarray.tobytes, flat)
    if flat[:1].nbytes > _LONG_ROW_BYTES:
        keys = (sha256(key).digest() for key in keys)
    position = np.array([seen.setdefault(key, len(seen)) for key in keys], np.intp)
    return np.unique(position, return_index=True)[1], position
