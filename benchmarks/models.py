"""One fit inside a study, beside the fastest peer: train on a subset, and predict the whole pool.

Both sides predict each distinct input once. The peer's inputs are ready in the type that it likes
best. Our time includes the work that subsets share, spread over all the pairs of one target.
"""

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import inputs
from benchmarks.peers import PEERS
from benchmarks.timing import Comparison, measure, seconds
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.library import load_dataset, save_dataset
from metaxfam_core.datasets.parts import default_target
from metaxfam_core.datasets.pool import Pool, make_pool
from metaxfam_core.models.preprocessing import model_inputs, prepare
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.models.training import train_and_predict
from metaxfam_core.storage import workspace
from metaxfam_core.study.spec import Study
from tests.support import command

# How many subsets a peer is timed on, where that is not two.
_SUBSETS = {"forest": 4, "ridge": 8, "knn": 4}


def comparisons() -> Iterator[Comparison]:
    old, new, digits = load_dataset("metaxfam22"), load_dataset("metaxfam-d"), inputs.digits()
    for dataset in old, new:
        yield from (compare("forest", dataset, budget=budget) for budget in (2, 4))
    yield from (compare("forest", new, name) for name in ("pca", "two_point"))
    yield from (compare("forest", dataset) for dataset in (inputs.table(), digits))
    for model in ("knn", "ridge", "boosting", "mlp", "cnn"):
        yield from (compare(model, dataset) for dataset in (old, new))
    yield through_the_command(inputs.blobs(48))
    yield compare("cnn", new, "pca")
    yield compare("cnn", digits)


def through_the_command(dataset: Dataset) -> Comparison:
    """What each further CNN fit adds to the processor time of `metaxfam run` and its children."""
    save_dataset(replace(dataset, name="cells"))

    def run(subsets: int) -> float:
        path = workspace.home() / "study.toml"
        study = Study("cells", models=("cnn",), max_subsets=subsets)
        path.write_text(study.to_toml(), encoding="utf-8")
        before = os.times()
        measure(command("run", path, "--workers", 1))
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])

    alone = compare("cnn", dataset)
    case = f"{alone.case}, through `metaxfam run`"
    one, eight_more = run(1), run(9)
    return replace(alone, case=case, our_seconds=(eight_more - one) / 7)


def compare(
    name: str,
    dataset: Dataset,
    preprocessing: str = "raw",
    budget: int = 2,
) -> Comparison:
    model, labelled, target = BUILT_IN[name], make_pool(dataset), default_target(dataset)
    labels, classes = labelled.labels[target], target in dataset.classes
    pool = replace(labelled.pool, memo={})
    prepared = prepare(pool, preprocessing)
    seen = model_inputs(pool, prepared, model.images)
    every = np.random.RandomState(0).permutation(
        list(combinations(range(len(pool.families)), budget))
    )
    subsets = [np.flatnonzero(np.isin(pool.family_index, subset)) for subset in every[:231]]
    sample = subsets[: _SUBSETS.get(name, 2)]

    def ours(pool: Pool, subsets: list[np.ndarray]) -> float:
        def work() -> None:
            for rows in subsets:
                train_and_predict(model, 0, pool, prepared, rows, labels, classes)

        return seconds(work, repeats=1, warm_up=False) / len(subsets)

    def theirs(peer: str, subsets: list[np.ndarray]) -> float:
        build, dtype = PEERS[name][peer]
        ready = seen[:].astype(dtype)

        def work() -> None:
            for rows in subsets:
                estimator: Any = build(0, classes)
                if not pool.kind.is_picture:
                    estimator = make_pipeline(StandardScaler(), estimator)
                estimator.fit(ready[pool.input_index[rows]], labels[rows]).predict(ready)

        with warnings.catch_warnings(action="ignore"):
            return seconds(work, repeats=1, warm_up=False) / len(subsets)

    ours(replace(pool, memo=dict(pool.memo)), subsets[:1])  # Compiles, and keeps no shared work.
    for peer in PEERS[name]:
        theirs(peer, [subsets[0][:32]])  # Warms up.
    peers = sorted(PEERS[name], key=lambda peer: len(PEERS[name]) > 1 and theirs(peer, sample[:1]))
    case = f"{dataset.name}, {preprocessing}, {len(sample[0]):,} rows"
    our_seconds = ours(pool, subsets if model.shortcut else sample)
    return Comparison(model.label, case, peers[0], theirs(peers[0], sample), our_seconds)
