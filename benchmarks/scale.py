"""Time and peak memory at the usual size, with ten times the rows, and with 200 families.

The larger datasets are shifted copies of real cells, and the stored fits are made-up error sums:
only the speed of reading them is measured.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks.pages import load, watched_page
from benchmarks.timing import measure, scratch_workspace
from metaxfam_core.api import storage
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.export import dataset_bytes
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.spec import Study
from tests.analysis.planted import noise, plant
from tests.pages.driving import chromium, serving
from tests.support import command, listed

# Families, rows a family, and subsets a budget. Each study has 96 settings.
SIZES = {
    "Usual: 22 × 600 rows": (22, 600, 231),
    "Ten times the rows: 22 × 6,000": (22, 6_000, 231),
    "200 families × 600 rows": (200, 600, 5_209),
}
_VIEWS = {
    "Finding": "?",
    "Criteria, 12 settings": "criteria?",
    "Pick": "pick?",
    "Data": "data?",
    "Data, duplicates": "data?section=duplicates&",
    "Studies": "studies?section=list&",
    "Criteria, all four scores": "criteria?show=factors&",
    "Criteria, 48 settings": "criteria?models=forest&models=cnn&models=ridge&models=knn"
    "&budgets=2&budgets=3&",
}
_PLAN = "from metaxfam_core.api import progress, studies; progress.outlook(studies.plan({!r}))"


def rows() -> Iterator[str]:
    columns = {name: dict(_measure(*size)) for name, size in SIZES.items()}
    yield f"\n| Step | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
    for step in next(iter(columns.values())):
        yield f"| {step} | {' | '.join(column[step] for column in columns.values())} |"


def _measure(families: int, rows_each: int, subsets: int) -> Iterator[tuple[str, str]]:
    def shown(seconds: float, megabytes: float) -> str:
        print(f"{seconds:.1f} s, {megabytes:,.0f} MB", file=sys.stderr)
        return f"{seconds:.1f} s, {megabytes:,.0f} MB"

    with scratch_workspace() as home:
        archive = home.parent / "cells.zip"
        archive.write_bytes(dataset_bytes(shifted_cells(families, rows_each))[1])
        yield "Import a zip of cells", shown(*measure(command("import", archive, "--name", "big")))
        targets, models = ("C11", "C22", "C33", "C12"), ("forest", "cnn", "ridge", "knn")
        study = Study("big", targets, models, ("raw", "pca"), (2, 3, 4), subsets)
        file = home.parent / "study.toml"
        file.write_text(study.to_toml(), encoding="utf-8")
        plan = make_plan(study)
        plant(plan, noise(0, families))
        listed(study)
        yield "Stored fits", f"{sum(len(planned.rows) for planned in plan.fits):,}"
        yield (
            "Plan, and count what is stored",
            shown(*measure([sys.executable, "-c", _PLAN.format(str(file))])),
        )
        verdicts = command("results", file, "--table", "verdicts")
        yield "All verdicts, first time", shown(*measure(verdicts))
        yield "All verdicts, costs cached", shown(*measure(verdicts))
        storage.clear_tables()  # The pages start from nothing, too.
        with serving(home) as server, chromium() as browser:
            page, process = watched_page(browser), psutil.Process(server.process.pid)
            page.set_default_timeout(600_000)
            for name, path in _VIEWS.items():
                first, again = (load(page, f"{server.url}/{path}dataset=big") for _ in range(2))
                yield (
                    f"{name}: first; again",
                    f"{first:.1f} s; {shown(again, peak_megabytes(process))}",
                )


def peak_megabytes(process: psutil.Process) -> float:
    """The server's high-water mark so far, in MB. Only Linux keeps one; elsewhere, its size now."""
    if not psutil.LINUX:
        return process.memory_info().rss / 1e6
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def shifted_cells(families: int, rows_each: int) -> Dataset:
    """A periodic shift leaves a cell's stiffness as it was, so the labels carry over."""
    source, random = load_dataset("metaxfam22"), np.random.default_rng(0)
    family = np.repeat(np.arange(families), rows_each)
    rows = family % 22 * 600 + np.tile(np.arange(rows_each) % 600, families)
    cells = source.inputs[rows]
    for start in range(0, len(cells), 600):
        cells[start : start + 600] = np.roll(
            cells[start : start + 600], random.integers(48, size=2), (1, 2)
        )
    return replace(
        source,
        name="big",
        families=tuple(f"family {number}" for number in range(families)),
        family_index=family,
        inputs=cells,
        targets={name: values[rows] for name, values in source.targets.items()},
        about={},
        fixed=None,
    )
