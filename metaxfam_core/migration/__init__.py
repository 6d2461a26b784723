"""Brings a workspace from format 1, of releases 0.1.0 and 0.2.0, to format 2.

No other code knows the old format. Each step can be repeated, and the marker changes last, so a
migration that is cut short starts again and loses nothing.
"""

import json
import shutil
import threading
import warnings
from contextlib import suppress
from dataclasses import replace

from filelock import FileLock

from metaxfam_core.criteria.uploaded import costs_folder
from metaxfam_core.datasets.library import dataset_names, load_dataset
from metaxfam_core.datasets.parts import studied_rows
from metaxfam_core.errors import UserError
from metaxfam_core.migration.fits import migrate_fits
from metaxfam_core.storage import workspace
from metaxfam_core.storage.fit_files import read_fit_file, write_fit_file
from metaxfam_core.study.listing import read_list
from metaxfam_core.study.plan import pool_of

_running = threading.local()


def migrate() -> None:
    """Its own steps open the workspace too, and are let through. Other threads wait."""
    if vars(_running).get("is_migrating"):
        return
    marker, notes = workspace.home() / "workspace.json", []
    _running.is_migrating = True
    try:
        with workspace.explaining_disk_errors(marker), FileLock(marker.with_suffix(".lock")):
            if json.loads(marker.read_bytes())["format"] == 1:
                _move_costs()
                _rewrite_imported_scores()
                _rewrite_requests()
                _correct_old_pools()
                notes = migrate_fits()
                shutil.rmtree(workspace.folder("tables"), ignore_errors=True)
                workspace.write_json(marker, {})
    except UserError as error:
        raise UserError(f"This workspace must be upgraded once, which failed. {error}") from error
    finally:
        _running.is_migrating = False
    for note in notes:
        warnings.warn(note, stacklevel=2)


def _move_costs() -> None:
    """Release 0.2.0 filed uploaded costs under the studied rows, and 0.1.0 under the name."""
    costs = workspace.folder("costs")
    for name in dataset_names() if costs.exists() else ():
        with suppress(UserError):  # The dataset may be damaged.
            if (dataset := load_dataset(name)).fixed is None:  # No earlier release had it.
                continue
            studied = dataset.take(studied_rows(dataset, []))
            for path in [*costs.glob(f"@{studied.id}/*.json"), *costs.glob(f"{name}/*.json")]:
                if not (copy := workspace.writable_folder(costs_folder(name)) / path.name).exists():
                    workspace.write_bytes(copy, path.read_bytes())
            shutil.rmtree(costs / name, ignore_errors=True)


def _rewrite_imported_scores() -> None:
    for path in list(workspace.folder("scores").glob("*.npz")):
        with suppress(UserError):  # A damaged one is named when it is read.
            file = read_fit_file(path)
            for line in file.index.values():
                line["series"].pop("corrected", None)
            write_fit_file(path, file)


def _rewrite_requests() -> None:
    """A waiting study stays in the queue. A page asks for its hand pick again."""
    for path in list(workspace.folder("queue").glob("*.json")):
        with suppress(UserError, KeyError):
            old = workspace.read_json(path)
            if old.get("subsets"):
                workspace.remove(path)
            else:
                kept = {key: old[key] for key in ("study", "fresh", "retry", "owner", "private")}
                workspace.write_json(path, kept | {"rows": []})


def _correct_old_pools() -> None:
    """Release 0.2.0 had a study without duplicates remember the pool with them."""
    for listed in read_list()[0]:
        with suppress(UserError):
            with_duplicates = replace(listed.study, deduplicate=False)
            if listed.old_pool and listed.old_pool == pool_of(with_duplicates).id:
                replace(listed, old_pool="").save()
