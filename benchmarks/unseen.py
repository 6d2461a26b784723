"""Data that played no part in developing rehearsal, the advice on buying, or the forecast.

The folder that is named on the command line holds the two public tables:
Li_DFT_dataset_clean.csv (Li, Jacobs and Morgan, 2018) and txhousing.csv (from plotnine).
"""

import sys
from pathlib import Path

import metaxfam_core as mx
from metaxfam_core.datasets.library import dataset_names

SEED = 201
_STIFFNESS = ("C11", "C22", "C33")
_RECIPES = {"metaxfam-d": _STIFFNESS, "metaxfam22": _STIFFNESS, "shifted-digits": ("digit",)}
# Each table's file, family column, target, and the columns that are other outcomes.
_TABLES = {
    "perovskites": (
        "Li_DFT_dataset_clean.csv",
        "A site #1",
        "formation_energy (eV/atom)",
        ["energy_above_hull (meV/atom)"],
    ),
    "txhousing": ("txhousing.csv", "city", "median", []),
}


def unseen_datasets() -> dict[str, tuple[str, ...]]:
    """The targets of each, by its name. Any that the workspace lacks is added to it."""
    found = {}
    for name, (file, family, target, outcomes) in _TABLES.items():
        if name not in dataset_names():
            mx.import_data(Path(sys.argv[1], file), name, family, target, ignore=outcomes)
        found[name] = (target,)
    for recipe, targets in _RECIPES.items():
        if (name := f"{recipe}-{SEED}") not in dataset_names():
            mx.generate(recipe, name, SEED)
        found[name] = targets
    return found
