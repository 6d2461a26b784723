"""Datasets by name: the built-in ones in the package, and the user's in the workspace."""

from dataclasses import replace as changed
from pathlib import Path

import numpy as np

from metaxfam_core.datasets import gapminder
from metaxfam_core.datasets.dataset import Dataset, Given, PackedCells
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.storage import workspace
from metaxfam_core.storage.archive import read_archive, write_archive
from metaxfam_core.storage.cache import cached, file_state

BUILT_IN_CELLS = ("metaxfam22", "metaxfam-d")
BUILT_IN = (*BUILT_IN_CELLS, "shifted-digits", gapminder.NAME)
BUILT_IN_FOLDER = Path(__file__).parent / "built_in"


def dataset_names() -> list[str]:
    own = sorted(path.stem for path in workspace.folder("datasets").glob("*.npz"))
    return list(dict.fromkeys([*BUILT_IN, *own]))


def dataset_path(name: str) -> Path:
    """The user's file comes first, since it may be older than a built-in dataset of its name."""
    if name not in dataset_names():
        raise unknown_name("dataset", name, dataset_names())
    own = workspace.folder("datasets") / f"{name}.npz"
    return BUILT_IN_FOLDER / own.name if name in BUILT_IN and not own.exists() else own


def load_dataset(name: str) -> Dataset:
    if not (path := dataset_path(name)).exists() and name == gapminder.NAME:
        return gapminder.gapminder()
    return _read(path, file_state(path))


def check_name_is_free(name: str, replace: bool = False) -> None:
    """Call this before any long work, so that a taken name costs the user nothing."""
    workspace.checked_name("dataset", name)
    for taken in dataset_names():
        # Letter case is ignored because it is on most laptops' file systems.
        if taken.casefold() != name.casefold():
            continue
        if taken in BUILT_IN:
            raise UserError(f"{taken!r} is a built-in dataset. Choose another name.")
        if not replace or taken != name:
            raise UserError(
                f"A dataset named {taken!r} exists. Choose another name, or use --replace."
            )


def save_dataset(dataset: Dataset, replace: bool = False) -> Path:
    check_name_is_free(dataset.name, replace)
    path = workspace.writable_folder("datasets") / f"{dataset.name}.npz"
    header = dataset.description() | {"shape": dataset.inputs.shape}
    arrays = {
        "family_index": dataset.family_index.astype(np.int32),
        "inputs": dataset.kind.pack(dataset.inputs),
        "targets": np.array(list(dataset.targets.values()), np.float64),
    }
    if given := dataset.given:
        header["given"] = given.columns
        arrays |= {"places": given.places, "given": given.content}
    # Compressing a table's floats takes longer than all the rest of its import, and saves little.
    write_archive(path, header, arrays, compress=dataset.kind.is_picture)
    return path


def delete_dataset(name: str) -> None:
    if name in BUILT_IN:
        raise UserError(f"{name!r} is a built-in dataset and cannot be deleted.")
    workspace.remove(dataset_path(name))


@cached
def _read(path: Path, _state: object) -> Dataset:
    header, arrays = read_archive(path)
    shape = header["shape"]
    inputs: np.ndarray | PackedCells = arrays["inputs"]
    if len(shape) == 3 and not header.get("images"):
        inputs = PackedCells(np.unpackbits(inputs, count=np.prod(shape)).reshape(shape))
    read = Dataset.described(path.stem, header, arrays["family_index"], inputs, arrays["targets"])
    if "given" not in header:
        return read
    return changed(read, given=Given(tuple(header["given"]), arrays["places"], arrays["given"]))
