"""Small datasets and process helpers that tests share."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from metaxfam_core.api import studies
from metaxfam_core.datasets import parts
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.library import load_dataset, save_dataset
from metaxfam_core.study.plan import make_plan

ROOT = Path(__file__).parents[1]


def table_dataset(name="toy", families=9, rows=30, seed=0):
    """Families with shifted features and one smooth law. `families` is a count or the names."""
    names = [f"f{i}" for i in range(families)] if isinstance(families, int) else families
    random = np.random.default_rng(seed)
    family_index = np.repeat(np.arange(len(names)), rows)
    centres = random.normal(size=(len(names), 4))
    inputs = centres[family_index] + 0.6 * random.normal(size=(len(family_index), 4))
    y = np.sin(inputs[:, 0]) + inputs[:, 1] + 0.3 * inputs[:, 2] ** 2
    targets = {"y": y, "z": inputs[:, 3] - inputs[:, 0] ** 2}
    return Dataset(name, tuple(names), family_index, inputs, targets, tuple("abcd"))


def plant_table(rows=120, sites=4, seed=0):
    """As a user has it: an id, sites that take turns, numbers and text."""
    random, site = np.random.default_rng(seed), np.arange(rows) % sites
    heat, load = random.normal(site / 3, 0.7, (2, rows))
    alloy = random.choice(["brass", "steel"], rows)
    wear = 2 * heat + load + (alloy == "steel") + random.normal(0, 0.1, rows)
    names = {
        "sample_id": [f"S-{n}" for n in range(rows)],
        "site": [f"site {chr(65 + n)}" for n in site],
    }
    return pd.DataFrame(names | {"heat": heat, "load": load, "alloy": alloy, "wear": wear})


def results_table(families=6, seed=0, noise=0.5):
    """As a paper has it. Accuracy follows closeness, and far more the target's difficulty."""
    random, names = np.random.default_rng(seed), [f"domain {n}" for n in range(families)]
    places, ease = random.normal(size=(families, 2)), 10 * random.permutation(families)
    rows = [
        (names[a], names[b], model, 30 + ease[b] + 3 * near + noise * random.normal(), near, *rest)
        for a, b in permutations(range(families), 2)
        for near in [-np.linalg.norm(places[a] - places[b])]
        for rest in [(random.random(), ease[b] + random.normal())]
        for model in ("convnet", "transformer")
    ]
    columns = ["source", "target", "backbone", "accuracy", "closeness", "coin", "difficulty"]
    return pd.DataFrame(rows, columns=columns).round(3)


def cell_dataset(name="cells", families=9, rows=24):
    """The first rows of the first families of metaxfam-d, at a quarter of the pixels."""
    full = load_dataset("metaxfam-d")
    kept = np.concatenate([np.flatnonzero(full.family_index == f)[:rows] for f in range(families)])
    targets = {key: values[kept] for key, values in full.targets.items()}
    cells = np.ascontiguousarray(full.inputs[kept][:, ::2, ::2])
    return Dataset(name, full.families[:families], full.family_index[kept], cells, targets)


def class_dataset(name="kinds", families=9, rows=30):
    """`table_dataset`, with y cut into four classes. The last family has only two of them."""
    table = table_dataset(name, families, rows)
    y = table.targets["y"]
    codes = np.digitize(y, np.quantile(y, [0.3, 0.6, 0.85])).astype(float)
    codes[-rows:] = np.arange(rows) % 2
    return replace(table, targets={"kind": codes}, classes={"kind": tuple("abcd")})


def digit_dataset(name="digits", families=6, rows=40):
    full = load_dataset("shifted-digits")
    kept = np.concatenate([np.flatnonzero(full.family_index == f)[:rows] for f in range(families)])
    return replace(
        full,
        name=name,
        families=full.families[:families],
        family_index=full.family_index[kept],
        inputs=np.ascontiguousarray(full.inputs[kept][:, ::2, ::2]),
        targets={"digit": full.targets["digit"][kept]},
        origins=None,
    )


def as_studied(dataset):
    """With its rows in the order that a study gives them, for a direct computation to follow."""
    return parts.studied(dataset, list(dataset.targets))


def saved(dataset):
    save_dataset(dataset)
    return dataset.name


def listed(study, name=""):
    return studies.add(make_plan(study), name)


def command(*arguments):
    return [sys.executable, "-m", "metaxfam_core", *map(str, arguments)]


def metaxfam(*arguments, **options):
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, check=False, **options
    )


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def stop_worker(home):
    """Ends the detached worker that a test started in its own workspace."""
    with suppress(OSError, psutil.Error):
        pid = json.loads((home / "worker" / "status.json").read_text())["pid"]
        process = psutil.Process(pid)
        if pid != os.getpid() and process.environ().get("METAXFAM_HOME") == str(home):
            process.kill()
