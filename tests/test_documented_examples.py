import re
import subprocess
import sys
from importlib import import_module

from metaxfam_core.cli.grammar import build_parser
from metaxfam_core.study.spec import read_study
from tests.support import ROOT, command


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
    assert "Which criteria hold up on sites?" in (tmp_path / "sites.html").read_text(
        encoding="utf-8"
    )


def walk_through(number, folder):
    """Saves the section's named blocks, runs the others, and returns what each one printed."""
    text = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")
    section, runs, script = text.split("\n## ")[number], [], ""
    for language, name, block in re.findall(r"```(\w+) ?(\S*)\n(.*?)```", section, re.DOTALL):
        if name:
            (folder / name).write_text(block, encoding="utf-8")
        elif language == "sh":
            runs += [command(*line.split()[1:]) for line in block.replace("\\\n", "").splitlines()]
        else:
            script += block
    runs += [[sys.executable, "-c", script]] if script else []
    done = [
        subprocess.run(each, cwd=folder, capture_output=True, encoding="utf-8") for each in runs
    ]
    assert not [each.stderr for each in done if each.returncode]
    return [each.stdout for each in done]


def test_the_guide_shows_the_finding(tmp_path):
    assert re.search(r"C22 +forest +raw +2 +mmd +231 +0.54", walk_through(1, tmp_path)[-1])
    assert "The number that looked real" in (tmp_path / "finding.html").read_text(encoding="utf-8")


def test_the_guide_tests_a_criterion(tmp_path):
    verdicts, comparisons, *_, latex = walk_through(2, tmp_path)
    assert re.search("mean_gap +holds", verdicts)
    assert re.search("mean_gap +rehearsal .* loses", comparisons)
    assert re.search(r"Rehearsal & holds &.*Mean gap &.*end\{tabular\}", latex, re.DOTALL)


def test_the_guide_checks_a_table(tmp_path):
    assert re.search("cost_leep +holds", walk_through(3, tmp_path)[-1])


def test_the_guide_chooses_what_to_label_and_buy(tmp_path):
    [printed] = walk_through(4, tmp_path)
    assert "[240 rows x" in printed
    assert re.search(r"\[D, E\] +900.0 .* rehearsal", printed)
    assert "(a new family)" in printed


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        links = re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        for file, anchor in links:
            target = page.parent / file if file else page
            assert target.exists(), file
            if anchor:
                titles = re.findall("(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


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
