"""The space that a workspace uses, and clearing parts of it."""

import shutil
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from metaxfam_core.api.studies import find
from metaxfam_core.datasets import library
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.errors import UserError, counted, listed
from metaxfam_core.execution import clearing, queue
from metaxfam_core.storage import workspace
from metaxfam_core.study.listing import ListedStudy, read_list
from metaxfam_core.study.spec import StudyLike

PARTS = {
    "fits": "Stored fits",
    "datasets": "Your datasets",
    "tables": "Derived tables (rebuilt when needed)",
    "scores": "Imported model scores",
    "costs": "Uploaded criteria",
    "studies": "Study list",
}


@dataclass(frozen=True)
class StoredFits:
    dataset: str
    model: str
    count: int


def storage() -> pd.DataFrame:
    """The bytes that each part of the workspace uses, and the fits by dataset and model."""
    parts = [{"part": part, "bytes": size} for part, size in bytes_used().items()]
    fits = [
        {"part": "fits", "dataset": each.dataset, "model": each.model, "fits": each.count}
        for each in stored_fits()
    ]
    columns = ["part", "bytes", "dataset", "model", "fits"]
    return pd.DataFrame(parts + fits, columns=columns).convert_dtypes()


def to_clear(
    what: ListedStudy | Collection[tuple[str, str | None]], unused: bool = False
) -> clearing.Clearing:
    """What clearing a study, or some datasets' models, would take. Nothing goes yet."""
    if isinstance(what, ListedStudy):
        return clearing.of_study(what)
    return clearing.of_models(what, unused)


def clear(dataset: str, model: str | None = None, unused: bool = False, yes: bool = False) -> int:
    """Delete the fits that were computed here for a dataset, or one of its models; count them.

    Fits that another dataset's studies use stay; with `unused`, so do those of every study. If
    more than one study would lose fits, they are named, and nothing goes without `yes`.
    """
    doomed = to_clear([(dataset, model or None)], unused)
    if not doomed.count and not doomed.spared:
        raise UserError(f"No such fits are stored for {dataset!r}.")
    if len(doomed.studies) > 1 and not yes:
        raise UserError(
            f"That takes fits from {named(doomed.studies)}. Confirm with --yes (yes=True), or "
            "spare them with --unused. `clear-study` clears a single study."
        )
    if doomed.studies:
        warnings.warn(f"This takes fits from {named(doomed.studies)}.", stacklevel=2)
    return _carry_out(doomed)


def clear_study(study: ListedStudy | StudyLike) -> int:
    """Delete the fits that this study alone uses, and count them. It stays in the list."""
    return _carry_out(to_clear(find(study)))


def delete_study(study: ListedStudy | StudyLike, fits: bool = False) -> int:
    """Stop a study and take it off the list. With `fits`, first `clear_study`; count what goes."""
    found = find(study)
    count = clear_study(found) if fits else 0
    group = found.study.id
    queue.stop_where(lambda each: each.group == group and each.attended, "The study was deleted.")
    queue.withdraw_group(group)
    workspace.remove(found.path)
    return count


def delete_dataset(dataset: str, yes: bool = False) -> None:
    """If studies use it, they are named, and it stays unless `yes`. Their fits stay either way."""
    users = _studies_of(dataset) if dataset not in library.BUILT_IN else []
    if users and not yes:
        raise UserError(f"{dataset!r} is used by {named(users)}. Confirm with --yes (yes=True).")
    with _changing(dataset, "deleted"):
        library.delete_dataset(dataset)


def dataset_users(dataset: str) -> str:
    """Sentences that name the studies of a dataset, and of the data that it replaced."""
    users = _studies_of(dataset)
    now = f"It is used by {named(users)}." if users else ""
    return f"{now} {past_users(dataset)}".strip()


def past_users(dataset: str) -> str:
    """If studies were run on data that is no longer here under this name, a sentence says so."""
    own = (each for each in read_list()[0] if each.study.dataset == dataset)
    if not (past := [each for each in own if not each.has_its_data]):
        return ""
    how = "replaced, or given new labels," if dataset in library.dataset_names() else "deleted"
    return f"The dataset {dataset} was {how} after {named(past)} ran on it."


def check_dataset_name(name: str, replace: bool) -> None:
    """Before any long work: refuse a taken name, and name the studies that use the dataset."""
    users = dataset_users(name) if name not in library.BUILT_IN and _studies_of(name) else ""
    try:
        library.check_name_is_free(name, replace)
    except UserError as error:
        raise UserError(f"{error} {users}".strip()) from None
    if users:
        warnings.warn(f"Replacing the dataset {name!r}. {users}", stacklevel=3)


def save_dataset(dataset: Dataset, replace: bool, how: str = "replaced") -> None:
    with _changing(dataset.name, how):
        library.save_dataset(dataset, replace)


def named(studies: list[ListedStudy]) -> str:
    titles = listed(sorted(each.title for each in studies))
    return f"the study {titles}" if len(studies) == 1 else f"{len(studies)} studies: {titles}"


def bytes_used() -> dict[str, int]:
    return {part: _folder_bytes(workspace.folder(part)) for part in PARTS}


def stored_fits() -> list[StoredFits]:
    """What was computed or imported here. The shipped fits take no room in the workspace."""
    counts: Counter[tuple[str, str]] = Counter()
    for each in clearing.stored_settings():
        counts[each.dataset, each.series.model] += len(each.keys)
    return [StoredFits(*group, count) for group, count in sorted(counts.items()) if count]


def clear_tables() -> None:
    folder = workspace.folder("tables")
    if folder.exists():
        with workspace.explaining_disk_errors(folder):
            shutil.rmtree(folder)


def _studies_of(dataset: str) -> list[ListedStudy]:
    """Those that use the dataset as it is now."""
    return [each for each in read_list()[0] if each.study.dataset == dataset and each.has_its_data]


@contextmanager
def _changing(dataset: str, how: str) -> Iterator[None]:
    """After the block, work on the dataset stops, and its studies note the data that they had."""
    had = [replace(each, old_pool=each.pool_now) for each in _studies_of(dataset)]
    yield
    for each in had:
        each.save()
    queue.stop_where(lambda r: r.study.dataset == dataset, f"The dataset {dataset} was {how}.")


def _carry_out(doomed: clearing.Clearing) -> int:
    doomed.carry_out()
    if doomed.spared:
        warnings.warn(f"Kept {counted(doomed.spared, 'fit')} that studies still use.", stacklevel=3)
    return doomed.count


def _folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # The worker's scratch files come and go.
            total += path.stat().st_size if path.is_file() else 0
    return total
