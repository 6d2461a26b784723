"""`predict` on tables of 20 features, against scikit-learn's bare fit and predict on arrays."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import metaxfam_core as mx
from benchmarks.timing import measure
from metaxfam_core.storage import workspace
from metaxfam_core.storage.cache import memory
from tests.support import command

_FEATURES, _FAMILIES = 20, 20
# Rows in all, and those that have labels.
_SIZES = ((10_000, 1_000), (100_000, 10_000), (1_000_000, 10_000), (1_000_000, 100_000))


def rows() -> Iterator[str]:
    """On the wall clock. The command also reads the dataset and writes Parquet."""
    yield "| Rows | Labels | Model | scikit-learn, s | Ours, s | Times as long | Command, s | MB |"
    yield "|--:|--:|---|--:|--:|--:|--:|--:|"
    forest = RandomForestRegressor(50, max_features=0.3, min_samples_leaf=2, random_state=0)
    peers: dict[str, Any] = {"forest": forest, "ridge": Ridge()}
    for count, labels in _SIZES:
        random = np.random.default_rng(0)
        inputs = random.normal(size=(count, _FEATURES))
        y = np.sin(inputs[:, 0]) + inputs[:, 1:6].sum(axis=1) + 0.1 * random.normal(size=count)
        table = pd.DataFrame(inputs).add_prefix("x")
        table["sample_id"] = [f"S-{row}" for row in range(count)]
        table["site"] = random.integers(_FAMILIES, size=count)
        table["y"] = np.where(np.arange(count) < labels, y, np.nan)
        mx.import_data(table, "table", "site", "y", replace=True)
        for model, peer in peers.items():
            if count == _SIZES[0][0]:
                mx.predict("table", "y", model=model)  # It compiles, and starts the child process.
            memory.clear()
            start = perf_counter()
            peer.fit(inputs[:labels], y[:labels]).predict(inputs[labels:])
            theirs = perf_counter() - start
            mx.predict("table", "y", model=model)
            ours = perf_counter() - start - theirs
            output = workspace.home().parent / "predictions.parquet"
            options = "--target", "y", "--model", model, "-o", output, "--replace"
            seconds, peak = measure(command("predict", "table", *options))
            yield (
                f"| {count:,} | {labels:,} | {model} | {theirs:.2f} | {ours:.2f} | "
                f"{ours / theirs:.1f}× | {seconds:.1f} | {peak:,.0f} |"
            )
