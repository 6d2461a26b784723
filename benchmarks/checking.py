"""`check` on tables of 100,000 rows and three criteria, in several shapes."""

from collections.abc import Iterator
from itertools import combinations, product
from time import perf_counter

import numpy as np
import pandas as pd

import metaxfam_core as mx
from benchmarks.timing import measure
from metaxfam_core.storage import workspace
from tests.support import command

_CRITERIA = ["near", "coin", "size"]
# Datasets, models, sources and targets. A source that is a number is a size of subset.
_SHAPES = {
    "224 families, each a source; 2 models": (1, 2, 1, 224),
    "pairs of 38 families; 4 models": (1, 4, 2, 38),
    "5,000 networks, 10 targets; 2 models": (1, 2, range(5_000), 10),
    "10 networks, 5,000 targets; 2 models": (1, 2, range(10), 5_000),
    "46 families; 48 models": (1, 48, 1, 46),
    "66 datasets of 20 families; 4 models": (66, 4, 1, 20),
    "1,667 datasets of 6 families; 2 models": (1_667, 2, 1, 6),
}


def table(datasets: int, models: int, sources: int | range, targets: int) -> pd.DataFrame:
    names = [f"family {each}" for each in range(targets)]
    networks = isinstance(sources, range)
    subsets = [(f"net {n}",) for n in sources] if networks else combinations(names, sources)
    pairs = [(" + ".join(each), name) for each, name in product(subsets, names) if name not in each]
    cases = [(d, m, *pair) for d, m, pair in product(range(datasets), range(models), pairs)]
    frame = pd.DataFrame(cases, columns=["dataset", "model", "source", "unseen"])
    numbers = np.random.default_rng(0).normal(size=(4, len(frame)))
    return frame.assign(**dict(zip(_CRITERIA, numbers[1:], strict=True)), score=sum(numbers[:2]))


def rows() -> Iterator[str]:
    yield "| Table | Rows | `mx.check`, s | Command, s | Largest process, MB |"
    yield "|---|--:|--:|--:|--:|"
    path = workspace.home().parent / "results.csv"
    for name, shape in _SHAPES.items():
        (frame := table(*shape)).to_csv(path, index=False)
        roles = ["source", "unseen", "score", "model", *(["dataset"] if shape[0] > 1 else [])]
        start = perf_counter()
        mx.check(path, criterion=_CRITERIA, **{role: role for role in roles})
        ours = perf_counter() - start
        options = [part for role in roles for part in (f"--{role}", role)]
        seconds, peak = measure(command("check", path, *options, "--criterion", *_CRITERIA))
        yield f"| {name} | {len(frame):,} | {ours:.1f} | {seconds:.1f} | {peak:,.0f} |"
