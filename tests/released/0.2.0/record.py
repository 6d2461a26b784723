"""Records what release 0.2.0 can store beyond release 0.1.0, and the tables that it prints.

It was run with that release (commit b38c278), whose modules it imports, on a copy of the 0.1.0
workspace: `METAXFAM_HOME=FOLDER/workspace python record.py FOLDER`. FOLDER holds plugin.py, and
the 0.1.0 plug-in as earlier.py.
"""

import gzip
import json
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

import metaxfam_core as mx

support = import_module("tests.support")
browsing, control, queue, attended = (
    import_module(f"metaxfam_core.{name}")
    for name in ("api.browsing", "execution.control", "execution.queue", "execution.attended")
)
TABLES = "criteria verdicts scores comparisons families failures"
folder = Path(sys.argv[1])

control.delete(control.find("own"))
support.saved(support.class_dataset("kinds", families=5, rows=24))
copies = support.table_dataset("copies", families=5, rows=24)
copies.inputs[1::4] = copies.inputs[::4]
support.saved(copies)
studies = {
    "own": mx.Study("sites", ["y"], ["ridge", "lasso"], plugins=[folder / "earlier.py"]),
    "tiny": control.find("tiny").study,
    "plugged": mx.Study("tiny", ["y"], ["stiff", "loose"], plugins=[folder / "plugin.py"]),
    "kinds": mx.Study("kinds", models=["ridge", "knn"]),
    "distinct": mx.Study("copies", ["y"], ["ridge"], deduplicate=True),
}
for name, study in studies.items():
    control.add(study, name)
    mx.run(study)
planned = mx.planned_subsets(studies["kinds"])
planned["accuracy"] = np.random.default_rng(0).uniform(0, 1, len(planned))
mx.import_scores(studies["kinds"], planned, "net")
studies["outside kinds"] = control.add(mx.Study("kinds", models=["net"]), "outside kinds").study
mx.import_costs("kinds", planned.drop(columns="target").rename(columns={"accuracy": "cost"}), "own")

# Replaced and brought back, so that its study remembers a pool.
for data in (replace(copies, inputs=copies.inputs + 1), copies):
    import_module("metaxfam_core.api.storage").save_dataset(data, True)
pick = mx.Study("sites", ["y"], ["ridge"])
attended.run_to_end(queue.Request(pick, "check", (("f0", "f1"),)))
answers = {}
for dataset, target in (("sites", "y"), ("kinds", "kind"), ("tiny", "y")):
    answers[f"compare {dataset}"] = mx.compare(
        dataset, target, ["f0", "f2"], "forest", exclude="f1"
    )
    attended.run_to_end(browsing.split_scores(dataset, target)[0])
    answers[f"split {dataset}"] = browsing.split_scores(dataset, target)[1]
queue.submit(queue.Request(pick, "predictions", (("f1", "f2", "f3"),)))


def records(table):
    return json.loads(table.to_json(orient="records", double_precision=15))


printed = {
    name: {kind: records(mx.results(study, kind)) for kind in TABLES.split()}
    for name, study in studies.items()
}
for name, content in (
    ("tables", printed),
    ("answers", {k: records(v) for k, v in answers.items()}),
):
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(content).encode(), mtime=0))
