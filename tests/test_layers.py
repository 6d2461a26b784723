import ast

import pytest

from tests.support import ROOT

LAYERS = ["cells", "datasets", "models", "criteria", "study", "analysis", "figures", "api", "cli"]
APART = {("criteria", "models"), ("study", "criteria")}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[:-2])
def test_imports_point_against_the_flow(layer):
    names = {
        name for path in (ROOT / "metaxfam_core" / layer).rglob("*.py") for name in imported(path)
    }
    used = {name.split(".")[1] for name in names if name.startswith("metaxfam_core.")}
    assert used
    assert not used & set(LAYERS[LAYERS.index(layer) + 1 :])
    assert not {(layer, other) for other in used} & APART


def test_the_core_knows_nothing_of_the_pages():
    names = {name for path in (ROOT / "metaxfam_core").rglob("*.py") for name in imported(path)}
    assert not {name.split(".")[0] for name in names} & {"streamlit", "pages"}
