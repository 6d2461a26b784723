"""Does `recommend --labels` beat a random even spread? Run it with a scratch METAXFAM_HOME.

    python -m benchmarks.labelling [--seeds 101 102] [--table PATH FAMILY TARGET [IGNORED...]]...

A third of each dataset is held out. The rest is stored with no labels, for `recommend` to list.
`ratio` is the plan's RMSE over the spread's, as a geometric mean. `ratio_fewer` gives the plan a
third fewer labels than the spread.
"""

from argparse import ArgumentParser
from dataclasses import replace

import numpy as np
import pandas as pd

import metaxfam_core as mx
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.library import load_dataset, save_dataset
from metaxfam_core.datasets.parts import encoded
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.models.preprocessing import prepare
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.models.training import train_and_predict

COUNTS = (90, 180, 360)
SPREADS = 3


def random_spread(families: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    order = random.permutation(len(families))
    turn = pd.Series(families[order]).groupby(families[order]).cumcount().to_numpy()
    return order[np.argsort(turn + random.random(len(turn)))[:count]]


def trial(dataset: Dataset, targets: list[str], seed: int) -> list[dict[str, object]]:
    random, labelled = np.random.default_rng(seed), make_pool(encoded(dataset))
    is_held = random.random(len(dataset.family_index)) < 1 / 3
    offered, pool = np.flatnonzero(~is_held), labelled.pool
    unknown = {"y": np.full(len(offered), np.nan)}
    blank = replace(encoded(dataset).take(offered), name="blank", targets=unknown, origins=offered)
    save_dataset(blank, replace=True)

    def log_error(model: str, target: str, rows: np.ndarray) -> float:
        labels, raw = labelled.labels[target], prepare(pool, "raw")
        predicted = train_and_predict(BUILT_IN[model], seed, pool, raw, np.sort(rows), labels)
        return float(np.log(np.mean((predicted[pool.input_index] - labels)[is_held] ** 2)) / 2)

    records: list[dict[str, object]] = []
    for count in COUNTS:
        plans = [mx.recommend(blank.name, "y", labels=n).row for n in (count, count * 2 // 3)]
        spreads = [
            offered[random_spread(blank.family_index, count, random)] for _ in range(SPREADS)
        ]
        for model in dataset.kind.default_models:
            for target in targets:
                usual = np.mean([log_error(model, target, rows) for rows in spreads])
                same, fewer = (log_error(model, target, rows.to_numpy()) - usual for rows in plans)
                records.append(
                    {"model": model, "labels": count, "ratio": same, "ratio_fewer": fewer}
                )
    return records


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--seeds", type=int, nargs="*", default=[101, 102, 103])
    parser.add_argument("--table", nargs="+", action="append", default=[])
    parser.add_argument("--splits", type=int, default=5, help="hold-outs of each table")
    args, records = parser.parse_args(), []
    for seed in args.seeds:
        mx.generate("metaxfam-d", seed=seed, name="fresh", replace=True, progress=False)
        found = trial(load_dataset("fresh"), ["C11", "C22", "C33"], seed)
        records += [each | {"dataset": "metaxfam-d"} for each in found]
    for path, family, target, *ignored in args.table:
        mx.import_data(path, "table", family, target, ignored, replace=True)
        for seed in range(args.splits):
            found = trial(load_dataset("table"), [target], seed)
            records += [each | {"dataset": path.rpartition("/")[2]} for each in found]
    table = pd.DataFrame(records)
    for keys in (["dataset", "model", "labels"], ["dataset", "model"]):
        groups = table.groupby(keys, sort=False)
        summary = groups[["ratio", "ratio_fewer"]].mean().apply(np.exp)
        wins = groups.ratio.agg(lambda logs: f"{(logs < 0).sum()} of {len(logs)}")
        print(summary.assign(wins=wins).round(2).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
