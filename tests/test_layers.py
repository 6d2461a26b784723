import ast
from graphlib import TopologicalSorter
from importlib import import_module
from inspect import isfunction, ismodule

import pytest

import metaxfam_core
from tests.support import ROOT

LAYERS = [
    *("errors", "storage", "kernels", "cells", "datasets", "models", "criteria", "study"),
    *("migration", "execution", "analysis", "figures", "api", "cli"),
]
APART = {("criteria", "models"), ("study", "criteria"), ("execution", "criteria")}
APART |= {("analysis", "execution"), ("figures", "execution")}
CORE = ROOT / "metaxfam_core"


def imported(*paths):
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Relative imports would slip past these checks."
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def test_every_module_belongs_to_a_layer():
    tops = {path.relative_to(CORE).parts[0].removesuffix(".py") for path in CORE.rglob("*.py")}
    assert tops == {*LAYERS, "__init__", "__main__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_against_the_flow(layer):
    names = list(imported(*(CORE / layer).rglob("*.py"), *CORE.glob(f"{layer}.py")))
    assert names
    assert not {name[0] for name in names} & {"streamlit", "pages"}
    used = {(*name, "cli")[1] for name in names if name[0] == "metaxfam_core"}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert not {(layer, other) for other in used} & APART


def test_no_modules_import_each_other_in_a_circle():
    paths = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in CORE.rglob("*.py")}
    uses = {
        module: {".".join(n[:end]) for n in imported(path) for end in (-1, None)} & paths.keys()
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(uses).static_order())) == len(paths)


def test_statistics_reach_no_pool_store_or_cache():
    names = imported(*(CORE / "analysis" / "statistics").glob("*.py"), CORE / "study/setting.py")
    used = {".".join(name[1:-1]) for name in names if name[0] == "metaxfam_core"}
    assert {n for n in used if not n.startswith("analysis.statistics")} == {
        "errors",
        "study.setting",
    }


def test_pages_get_every_figure_and_action_through_the_api():
    """From the layers that compute or run anything, they take only types and constants."""
    names = imported(ROOT / "app.py", *(ROOT / "pages").rglob("*.py"))
    layers = ("analysis", "criteria", "execution")
    inner = [n for n in names if n[0] == "metaxfam_core" and len(n) > 2 and n[1] in layers]
    taken = [vars(import_module(".".join(n[:-1])))[n[-1]] for n in inner if n[-1] != "published"]
    assert taken
    assert not [each for each in taken if isfunction(each) or ismodule(each)]


def test_the_api_passes_on_no_name_that_it_does_not_use():
    """Ruff finds unused imports, unless they are marked in one of these two ways."""
    for path in (CORE / "api").glob("*.py"):
        aliases = (n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.alias))
        assert not [each.name for each in aliases if each.name == each.asname]
        assert b"noqa" not in path.read_bytes()


def test_no_public_name_hides_a_subpackage():
    import metaxfam_core.storage.cache as cache

    assert cache.cached
    assert "bytes" in metaxfam_core.storage()
    assert set(metaxfam_core.__all__) & set(LAYERS) == {"storage"}
