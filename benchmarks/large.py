"""Judging the criteria of large studies, on the wall clock, with no cost cached."""

import time
from collections.abc import Iterator
from dataclasses import replace
from math import comb
from pathlib import Path

import numpy as np
import psutil

from benchmarks import inputs
from benchmarks.pages import load, watched_page
from benchmarks.timing import Comparison, measure, scratch_workspace
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.library import load_dataset, save_dataset
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.spec import Study
from tests.analysis.planted import noise, plant
from tests.pages.driving import chromium, serving
from tests.support import command

_FAMILIES, _PAIRS = 200, 5_209
_FIRST_SECONDS, _WHOLE_SECONDS = 3, 15
_NOTE_FIRST = """
new MutationObserver(() => {
  if (document.querySelector(".first-results li")) window.firstResults ??= performance.now();
}).observe(document, {childList: true, subtree: true});
"""


def comparisons() -> Iterator[Comparison]:
    yield _results(Study("metaxfam22", budgets=(5,), max_subsets=comb(22, 5)))
    blobs = replace(inputs.blobs(families=20), name="blobs")
    yield _results(Study(blobs.name, budgets=(5,), max_subsets=comb(20, 5)), blobs)
    yield from _first_view("200 families of 600 cells", shifted_cells(_FAMILIES, 600))
    table = replace(inputs.table(_FAMILIES), name="table")
    targets = {f"y{power}": table.targets["y"] ** power for power in (1, 2, 3)}
    yield from _first_view("a table of 200 families, not tuned on", replace(table, targets=targets))


def _results(study: Study, untuned: Dataset | None = None) -> Comparison:
    with scratch_workspace() as home:
        if untuned:
            save_dataset(untuned)
        path = home.parent / "study.toml"
        path.write_text(
            replace(study, models=("ridge",), preprocessing=("pca",)).to_toml(), encoding="utf-8"
        )
        fitting, judging = (measure(command(verb, path))[0] for verb in ("run", "results"))
    case = f"{study.dataset}, {study.max_subsets:,} sets of {study.budgets[0]}"
    case += ", not tuned on" if untuned else ""
    return Comparison("`results`", case, "fitting them under ridge on PCA", fitting, judging)


def _first_view(case: str, dataset: Dataset) -> list[Comparison]:
    """Twelve settings. The stored fits are made up, since only judging them is timed."""
    with scratch_workspace() as home:
        save_dataset(dataset)
        targets = tuple(name for name in dataset.targets if name not in ("C12", "C13", "C23"))
        study = Study(dataset.name, targets, ("forest", "ridge"), ("raw", "pca"), (2,), _PAIRS)
        plant(make_plan(study), noise(0, _FAMILIES))
        with serving(home) as server, chromium() as browser:
            page, process = watched_page(browser), psutil.Process(server.process.pid)
            page.add_init_script(_NOTE_FIRST)
            page.set_default_timeout(600_000)
            load(page, server.url)
            time.sleep(6)  # The server now prepares the built-in studies, which is not timed.
            while process.cpu_percent(1) > 10:
                pass
            whole = load(page, f"{server.url}/criteria?dataset={dataset.name}")
            first = page.evaluate("window.firstResults") / 1000
            case += f"; the server peaks at {peak_megabytes(process):,.0f} MB"
    return [
        Comparison("First Criteria view", case, "the limit", _WHOLE_SECONDS, whole),
        Comparison(
            "Its progress and first results", "the same", "the limit", _FIRST_SECONDS, first
        ),
    ]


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
