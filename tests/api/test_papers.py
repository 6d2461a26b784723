import json

import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.cli import main
from metaxfam_core.study.plan import make_plan
from tests.analysis.planted import noise, plant
from tests.support import saved, table_dataset

ODD = pd.DataFrame(
    {"a_b": ["50% & $x$ | <b>", "[1] \\input"], "rho": [-0.256, None], "reason": "why"}
)


def test_latex_and_markdown_keep_names_as_text():
    assert mx.format_table(ODD, "latex").splitlines()[2:6] == [
        r"a\_b & rho \\",
        r"\midrule",
        r"50\% \& \$x\$ $|$ $<$b$>$ & $-$0.26 \\",
        r"{[}1] \textbackslash{}input & undefined \\",
    ]
    assert mx.format_table(ODD, "markdown").splitlines()[:3] == [
        "| a_b | rho | reason |",
        "| --- | --: | --- |",
        r"| 50% \& \$x\$ \| \<b\> | -0.26 | why |",
    ]


def test_a_column_has_one_format():
    columns = {
        "p": [6.33e-05, 0.625],
        "n": [97, 3],
        "percentile": [97.0, 5.25],
        "tiny": [2e-9, 0.0],
    }
    assert [line.split() for line in mx.format_table(pd.DataFrame(columns)).splitlines()[1:]] == [
        ["<0.001", "97", "97.0", "2.00e-09"],
        ["0.625", "3", "5.2", "0.00e+00"],
    ]


def test_several_studies_stand_side_by_side(tmp_path, capsys):
    study = mx.Study(saved(table_dataset()), ["y"], ["ridge", "knn"])
    plant(make_plan(study), noise(0, 9))
    (tmp_path / "mine.toml").write_text(study.to_toml())
    arguments = ["results", "finding", str(tmp_path / "mine.toml"), "--score", "each_family"]
    main([*arguments, "--format", "json"])
    found = pd.DataFrame(json.loads(capsys.readouterr().out)).set_index(["dataset", "criterion"])
    alone = mx.results(study, "verdicts", "each_family").set_index("criterion")
    assert found.rho["toy"].to_dict() == pytest.approx(alone.rho.to_dict())
    main([*arguments, "--format", "markdown"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "| criterion | finding | mine |"
    assert next(line for line in lines if "geometry_cover" in line).endswith("| does not apply |")


def test_the_report_states_what_was_run(tmp_path):
    path = mx.write_report("ten-families", tmp_path / "r.html", "mean_r2", "kendall")
    methods = path.read_text(encoding="utf-8").partition("<h2>Methods</h2>")[2]
    for fact in ("10 families", "45 subsets of 2 and 120 subsets of 3", "mean_r2", "Kendall"):
        assert fact in methods
