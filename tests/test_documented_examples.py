import re
import subprocess
import sys
from importlib import import_module

import numpy as np

from metaxfam_core.cli.grammar import build_parser
from metaxfam_core.study.spec import read_study
from tests.support import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_worked_examples_run_as_a_plain_script(tmp_path):
    script = tmp_path / "examples.py"
    script.write_text("\n".join(blocks(ROOT / "docs" / "extending.md", "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "median_gap" in done.stdout
    assert "'cached': 90, 'fitted': 45" in done.stdout
    assert "extra_trees/raw" in done.stdout
    assert re.search(r"Mean image gap & holds &.*end\{tabular\}", done.stdout, re.DOTALL)
    assert len(blocks(ROOT / "docs" / "extending.md", "python")[-1].splitlines()) < 30
    assert "Which criteria hold up on sites?" in (tmp_path / "sites.html").read_text(
        encoding="utf-8"
    )


def test_the_guide_goes_from_no_labels_to_predictions():
    exec(blocks(ROOT / "docs" / "guide.md", "python")[0], names := {})
    found, heat, load = names["predictions"], names["heat"], names["load"]
    true = (np.sin(heat) + load)[found.row]
    assert len(found) == 240
    assert (found.predicted - true).std() < 0.4 * true.std()


def test_documented_commands_parse_and_study_files_read(tmp_path):
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    scripts = [block.replace("\\\n", "") for page in pages for block in blocks(page, "sh")]
    lines = [line for script in scripts for line in script.splitlines()]
    commands = [line.partition("#")[0].split()[1:] for line in lines if line.startswith("metaxfam")]
    assert len(commands) >= 3
    for arguments in commands:
        build_parser().parse_args(arguments)
    for block in (block for page in pages for block in blocks(page, "toml")):
        (tmp_path / "study.toml").write_text(block, encoding="utf-8")
        assert read_study(tmp_path / "study.toml").dataset


def test_the_architecture_names_functions_that_exist():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    steps = re.findall(r"^\| \d+ \| `(\w+)` \| `([\w/]+)\.py`", text, re.MULTILINE)
    assert len(steps) == 10
    for function, file in steps:
        module = import_module(f"metaxfam_core.{file.replace('/', '.')}")
        assert getattr(module, function).__module__ == module.__name__
