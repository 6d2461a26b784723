"""Confirms the frozen probe for classes on digits that played no part in developing it.

Run it as `METAXFAM_HOME=build/confirm python -m benchmarks.confirm_class_probe`. It resumes.
"""

from dataclasses import replace

import metaxfam_core as mx
from metaxfam_core.datasets.library import dataset_names
from metaxfam_core.study.spec import read_study

SEED = 101


def main() -> None:
    name = f"shifted-digits-{SEED}"
    if name not in dataset_names():
        mx.generate("shifted-digits", name, SEED)
    study = replace(read_study("shifted-digits-pairs"), dataset=name, criteria=("pilot_probe",))
    mx.run(study)
    for score in ("each_family_accuracy", "worst_accuracy"):
        table = mx.results(study, score=score)[["model", "rho", "low", "high", "percentile"]]
        print(score, table.round(2).to_string(index=False), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
