"""Tests the frozen rehearsal on the data of `unseen.py`. It resumes.

Run it as `METAXFAM_HOME=build/confirm python -m benchmarks.confirm_rehearsal FOLDER`.
"""

from dataclasses import replace

import pandas as pd

import metaxfam_core as mx
from benchmarks.unseen import unseen_datasets
from metaxfam_core.api.results import read
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.models.registry import BUILT_IN

# The networks take a second a fit on pictures.
PAIRS_OF_PICTURES, PAIRS_OF_TABLES, REFITS = 50, 150, 30
_SHOWN = ["mmd", "pilot_probe", "rehearsal", "refit", "coarse", "best without labels"]


def rhos(name: str, targets: tuple[str, ...]) -> pd.DataFrame:
    """Under `each_family`, a row for each target and model."""
    kind = load_dataset(name).kind
    models = tuple(key for key, each in BUILT_IN.items() if kind.is_picture or not each.images)
    pairs = PAIRS_OF_PICTURES if kind.is_picture else PAIRS_OF_TABLES
    study = mx.Study(name, targets, models, max_subsets=pairs, seeds=(0, 1), repeat_subsets=REFITS)
    mx.run(replace(study, criteria=("rehearsal",)))
    found, setting = read(study, "each_family"), ["target", "model"]
    table = mx.results(found).pivot_table("rho", setting, "criterion")
    blind = [key for key, each in found.criteria.items() if each.sees != "pilot"]
    table["best without labels"] = table[table.filter(blind).mean().idxmax()]
    table["refit"] = mx.results(found, "ceilings").set_index(setting).seed_agreement
    table["learned"] = mx.results(found, "floor").set_index(setting).learned
    if kind.is_unit_cell:
        mx.run(coarse := replace(study, stand_in="coarse", criteria=("rehearsal",)))
        table["coarse"] = mx.results(coarse, score="each_family").set_index(setting).rho
    return table.filter([*_SHOWN, "learned"])


def main() -> None:
    table = pd.concat({name: rhos(name, targets) for name, targets in unseen_datasets().items()})
    print(table.round(2).to_string(), end="\n\n")
    passed = table[table.pop("learned")]
    print(passed.groupby(level=0, sort=False).mean().round(2).to_string(), end="\n\n")
    print(passed.groupby(level="model").mean().round(2).to_string(), end="\n\n")
    behind = (passed.pilot_probe - passed.rehearsal).max()
    near = (passed.rehearsal >= 0.9 * passed.refit).sum()
    print(f"Of {len(passed)} settings above the floor, {near} reach 90% of the refit's ρ.")
    print(f"The probe leads rehearsal by at most {behind:.2f}.")


if __name__ == "__main__":
    main()
