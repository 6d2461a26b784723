"""Datasets by name: the built-in ones in the package, and the user's in the workspace."""

from pathlib import Path

import numpy as np

from metaxfam_core.datasets.dataset import Dataset, PackedCells
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.storage import workspace
from metaxfam_core.storage.archive import read_archive, write_archive
from metaxfam_core.storage.cache import cached, file_state

BUILT_IN_CELLS = ("metaxfam22", "metaxfam-d")
BUILT_IN = (*BUILT_IN_CELLS, "shifted-digits")
BUILT_IN_FOLDER = Path(__file__).parent / "built_in"


def dataset_names() -> list[str]:
    return [*BUILT_IN, *sorted(path.stem for path in workspace.folder("datasets").glob("*.npz"))]


def dataset_path(name: str) -> Path:
    if name not in dataset_names():
        raise unknown_name("dataset", name, dataset_names())
    return (BUILT_IN_FOLDER if name in BUILT_IN else workspace.folder("datasets")) / f"{name}.npz"


def load_dataset(name: str) -> Dataset:
    path = dataset_path(name)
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
                f"A dataset named {taken!r} exists. Choose another name, or ask to replace it."
            )


def save_dataset(dataset: Dataset, replace: bool = False) -> Path:
    check_name_is_free(dataset.name, replace)
    path = workspace.writable_folder("datasets") / f"{dataset.name}.npz"
    whole = dataset.all_rows
    header = dataset.description() | {"shape": whole.inputs.shape, "studied": dataset.families}
    arrays = {
        "family_index": whole.family_index.astype(np.int32),
        "inputs": whole.kind.pack(whole.inputs),
        "targets": np.array(list(whole.targets.values()), np.float64),
    }
    # Compressing a table's floats takes longer than all the rest of its import, and saves little.
    write_archive(path, header, arrays, compress=whole.kind.is_picture)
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
    whole = Dataset.described(path.stem, header, arrays["family_index"], inputs, arrays["targets"])
    return whole.labelled_part(header.get("studied", whole.families))
