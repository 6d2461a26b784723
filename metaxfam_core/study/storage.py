"""The space that a workspace uses, and clearing parts of it."""

import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from metaxfam_core import workspace
from metaxfam_core.errors import UserError
from metaxfam_core.study import queue, store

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


def bytes_used() -> dict[str, int]:
    return {part: _folder_bytes(workspace.folder(part)) for part in PARTS}


def stored_fits() -> list[StoredFits]:
    """What was computed here. The shipped fits take no room in the workspace."""
    groups = (
        StoredFits(*group, sum(store.count(f"fit/{series}") for series in ids))
        for group, ids in sorted(_series_by_group().items())
    )
    return [group for group in groups if group.count]


def clear_fits(dataset: str, model: str | None = None) -> None:
    if queue.pending():
        raise UserError("Work is still queued. Pause every study before clearing fits.")
    chosen = [
        ids
        for (its_dataset, its_model), ids in _series_by_group().items()
        if its_dataset == dataset and model in (None, its_model)
    ]
    if not chosen:
        raise UserError(f"No such fits are stored for {dataset!r}.")
    store.remove(set().union(*chosen))


def clear_tables() -> None:
    folder = workspace.folder("tables")
    if folder.exists():
        with workspace.explaining_disk_errors(folder):
            shutil.rmtree(folder)


def _series_by_group() -> dict[tuple[str, str], set[str]]:
    groups = defaultdict(set)
    for name, entry in store.own_catalogue().items():
        groups[entry["dataset"], entry["series"]["model"]].add(name.partition("/")[0])
    return groups


def _folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # The worker's scratch files come and go.
            total += path.stat().st_size if path.is_file() else 0
    return total
