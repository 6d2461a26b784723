"""Generating, describing and exporting datasets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from metaxfam_core.api.storage import check_dataset_name, save_dataset
from metaxfam_core.datasets import audit as duplicates
from metaxfam_core.datasets.export import dataset_bytes
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.errors import UserError
from metaxfam_core.storage import workspace


def generate(
    recipe: str, name: str, seed: int = 0, replace: bool = False, progress: bool = True
) -> pd.DataFrame:
    """Draw and solve a new dataset like a built-in one, and return its audit."""
    from metaxfam_core.datasets.generate import generate_dataset

    check_dataset_name(name, replace)
    with counting(progress) as count:
        save_dataset(generate_dataset(recipe, seed, name, count), replace)
    return audit(name)


def audit(dataset: str) -> pd.DataFrame:
    """Each family's rows, unlabelled rows and duplicates, summed up in `attrs["notes"]`."""
    loaded = load_dataset(dataset)
    table, total = duplicates.audit(loaded), duplicates.summary(loaded)
    table.attrs["notes"] = [
        *loaded.notes,
        f"{total.rows:,} rows in {len(table)} families, {total.duplicate_share:.1%} duplicates. "
        f"In a random 75/25 split, {total.leaked_test_share:.1%} of test rows occur in training.",
    ]
    return table


def export_dataset(dataset: str, path: str | Path | None = None, replace: bool = False) -> Path:
    """Write a dataset in a form that `import_data` reads back unchanged.

    With no `path`, the file is named after the dataset, and overwrites one only with `replace`.
    """
    file_name, content = dataset_bytes(load_dataset(dataset))
    if path is None:
        workspace.check_file_is_free(Path(file_name), replace)
    if Path(path or file_name).suffix.lower() != (suffix := Path(file_name).suffix):
        raise UserError(f"Cannot write {path}. Allowed for this dataset: a {suffix} file.")
    return workspace.write_bytes(Path(path or file_name), content)


@contextmanager
def counting(shown: bool, unit: str = "cell") -> Iterator[Callable[[int, int], None]]:
    with tqdm(unit=unit, disable=not shown, delay=0.5) as bar:

        def count(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield count
