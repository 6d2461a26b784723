"""Importing a CSV of 100,000 × 50, against `pandas.read_csv` told how the file is written."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import psutil

import metaxfam_core as mx
from benchmarks.timing import Comparison, seconds
from metaxfam_core.storage import workspace
from tests.support import command

_ROWS, _FEATURES, _FAMILIES = 100_000, 48, 20


def clean_table(digits: int | None = None) -> pd.DataFrame:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(_ROWS, _FEATURES))).add_prefix("x")
    frame["y"] = frame.sum(axis=1) + random.normal(size=_ROWS)
    frame["site"] = [f"site {each}" for each in random.integers(_FAMILIES, size=_ROWS)]
    return frame if digits is None else frame.round(digits)


def rough_table() -> pd.DataFrame:
    """Three columns of text, some of whole numbers, and 2% gaps in every feature."""
    random = np.random.default_rng(1)
    frame = clean_table()
    frame.iloc[:, :_FEATURES] *= 10.0 ** random.integers(4, size=_FEATURES)
    frame = frame.round(3)
    for name in ("x0", "x1", "x2"):
        frame[name] = random.choice(["Eiche", "Föhre", "Lärche; alt", "rote Buche"], _ROWS)
    for name in ("x3", "x4", "x5", "x6"):
        frame[name] = pd.array(random.integers(500, size=_ROWS), dtype="Int64")
    for name in frame.columns[:_FEATURES]:
        frame[name] = frame[name].mask(random.random(_ROWS) < 0.02)
    return frame


def dated_table() -> pd.DataFrame:
    """As R writes one: a column of row numbers, dates, and NA for a gap."""
    random = np.random.default_rng(2)
    frame = clean_table().round(6)
    frame["x0"] = np.arange(_ROWS) + 1
    days = pd.date_range("2020-01-01", periods=900).strftime("%Y-%m-%d")
    frame["x1"] = random.choice(days, _ROWS)
    for name in frame.columns[2:12]:
        frame[name] = frame[name].mask(random.random(_ROWS) < 0.05)
    return frame


def comparisons() -> Iterator[Comparison]:
    path = workspace.home().parent / "table.csv"
    cases: list[tuple[str, Any, dict[str, Any]]] = [
        ("17 digits", clean_table, {}),
        ("4 decimals", partial(clean_table, 4), {}),
        ("semicolons, decimal commas, text, gaps", rough_table, {"sep": ";", "decimal": ","}),
        ("tabs, dates, NA, Windows line ends", dated_table, {"sep": "\t"}),
    ]
    for case, table, dialect in cases:
        windows = {"na_rep": "NA", "lineterminator": "\r\n"} if table is dated_table else {}
        table().to_csv(path, index=False, **dialect, **windows)
        yield from _compare(f"100,000 × 50, {case}", path, dialect)


def _compare(case: str, path: Path, dialect: dict[str, Any]) -> Iterator[Comparison]:
    theirs = seconds(lambda: pd.read_csv(path, **dialect))
    ours = seconds(lambda: mx.import_data(path, "table", "site", "y", replace=True))
    yield Comparison("`import_data`", case, "`pandas.read_csv`", theirs, ours)
    program = [sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r}, **{dialect})"]
    roles = ("--family", "site", "--target", "y")
    line = command("import", path, "--name", "table", "--replace", *roles)
    theirs, ours = (median(_process_seconds(each) for _ in range(3)) for each in (program, line))
    yield Comparison("`metaxfam import`", case, "a program of `pandas.read_csv`", theirs, ours)


def _process_seconds(line: list[str]) -> float:
    before = sum(psutil.Process().cpu_times()[2:4])
    subprocess.run(line, check=True, capture_output=True)
    return float(sum(psutil.Process().cpu_times()[2:4]) - before)
