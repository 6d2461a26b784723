"""Records a workspace with every kind of stored thing, and the tables that it prints.

It was run with the release that wrote format 1 (commit 97039a9), whose modules it imports:
`METAXFAM_HOME=FOLDER/workspace python record.py FOLDER`, where FOLDER holds plugin.py.
"""

import gzip
import json
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

import metaxfam_core as mx

support, saved, queue, attended = map(
    import_module,
    ["tests.support", *(f"metaxfam_core.study.{name}" for name in ("saved", "queue", "attended"))],
)
TABLES = "criteria agreement verdicts scores differences factors families ceilings failures"
folder = Path(sys.argv[1])

table = support.table_dataset("sites", families=8, rows=24)
support.saved(table)
support.saved(replace(table, name="tiny", targets={"y": table.targets["y"] * 1e-12}))
support.saved(support.cell_dataset("cells", families=5, rows=15))
studies = {
    "sites": mx.Study("sites", ["y"], ["forest", "ridge"], seeds=[0, 1], repeat_subsets=5),
    "own": mx.Study("sites", ["y"], ["ridge", "lasso"], plugins=[folder / "plugin.py"]),
    "tiny": mx.Study("tiny", ["y"], ["forest", "ridge"], max_subsets=10),
    "cells": mx.Study(
        "cells", ["C22"], ["forest", "cnn", "ridge", "knn", "mlp", "boosting"], ["raw", "pca8"]
    ),
}
for name, study in studies.items():
    saved.save(study, name)
    mx.run(study)
pick = replace(studies["sites"], models=["ridge"], seeds=[0])
attended.run_to_end(queue.Request(pick, "predictions", (("f0", "f3", "f5"),)))

planned = mx.planned_subsets(studies["sites"])
planned["r2"] = np.random.default_rng(0).uniform(-5, 1, len(planned))
mx.import_scores(studies["sites"], planned, "net")
studies["outside"] = saved.save(mx.Study("sites", ["y"], ["ridge", "net"]), "outside").study
scores = mx.results(studies["sites"], "scores").query("model == 'ridge' and seed == 0")
mx.import_costs("sites", scores[["families"]].assign(cost=np.round(-scores.score)), "uploaded")

unfinished = saved.save(mx.Study("sites", ["z"], ["ridge"], max_subsets=6), "interrupted")
queue.submit(queue.Request(unfinished.study))

printed = {
    name: {
        kind: json.loads(mx.results(study, kind).to_json(orient="records", double_precision=15))
        for kind in TABLES.split()
    }
    for name, study in studies.items()
}
(folder / "tables.json.gz").write_bytes(gzip.compress(json.dumps(printed).encode(), mtime=0))
