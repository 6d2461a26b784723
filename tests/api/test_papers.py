import json
import shutil
import subprocess
import textwrap

import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.api.results import _TABLES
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
        r"50\% \& \$x\$ \textbar{} \ensuremath{<}b\ensuremath{>} & \ensuremath{-}0.26 \\",
        r"{}[1] {\textbackslash}input & undefined \\",
    ]
    assert mx.format_table(ODD.assign(reason="__init__"), "markdown").splitlines()[:3] == [
        "| a_b | rho | reason |",
        "| --- | --: | --- |",
        r"| 50% \& \$x\$ \| \<b\> | -0.26 | \_\_init\_\_ |",
    ]


def test_a_papers_numbers_keep_what_tells_them_apart():
    table = pd.DataFrame(
        {"difference": [0.0149, 0.0051, 0.5], "p": [0.0469, 0.04996, 6.77e-9], "cost": 6.77e-9}
    ).assign(sure=[True, False, True])
    assert mx.format_table(table, "latex").splitlines()[4:7] == [
        r"0.015 & 0.047 & $6.77\times10^{-9}$ & yes \\",
        r"0.005 & 0.04996 & $6.77\times10^{-9}$ & no \\",
        r"0.500 & \ensuremath{<}0.001 & $6.77\times10^{-9}$ & yes \\",
    ]


def test_latex_has_the_pages_labels_and_each_interval_beside_its_estimate():
    table = mx.results("finding", "verdicts", "each_family")
    lines, best = mx.format_table(table, "latex").splitlines(), table.iloc[0]
    assert lines[2].startswith(r"Criterion & Verdict & \ensuremath{\rho} (95\% interval) & p &")
    assert lines[4].startswith(
        f"Rehearsal & unproven & {best.rho:.2f} ({best.low:.2f}, {best.high:.2f})"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs pdfLaTeX, with booktabs.")
def test_every_table_and_any_name_compiles(tmp_path):
    letters = "".join(map(chr, [*range(32, 0x500), *range(0x2000, 0x2300), 0x4E2D, 0x1F600]))
    names = pd.DataFrame({"name": ["α-phase", "5 μm", "*", *textwrap.wrap(letters, 30)]})
    study = mx.Study("metaxfam-d", criteria=["mmd", "pilot_probe", "random"])
    tables = [mx.results(study, name).head(30) for name in (*_TABLES, "comparisons", "overall")]
    tables += [ODD, names, mx.results([study, "shifted-digits-pairs"])]
    body = "\n\n".join(mx.format_table(each, "latex") for each in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]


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


@pytest.mark.filterwarnings("ignore:1 of 4 settings")
def test_the_report_names_no_fit_that_was_not_run(tmp_path):
    study = mx.Study("metaxfam-d", budgets=[2, 4], max_subsets=150, criteria=["mmd", "random"])
    report = mx.write_report(study, tmp_path / "r.html").read_text(encoding="utf-8")
    assert "3 of 4 settings have been run" in report
    assert "We trained Forest and CNN on 150 subsets of 2 families, for C22" in report
    assert "; Forest on 150 subsets of 4 families, for C22" in report
    with pytest.raises(mx.UserError, match="of one study"):
        mx.figure([study, "finding"])
