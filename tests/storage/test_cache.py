"""A derived value is never served after anything that it came from has changed."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from metaxfam_core.analysis.cost_table import COSTS_VERSION
from metaxfam_core.api.background import started
from metaxfam_core.models import registry
from metaxfam_core.storage import cache
from metaxfam_core.storage.archive import read_archive
from metaxfam_core.study.spec import Study
from tests.support import ROOT, saved, table_dataset

MMD = """
from metaxfam_core.api.results import read
found = read({"dataset": "toy"})
print(found.costs("mmd", found.settings[0]).values.sum())
"""
KERNEL = """
from metaxfam_core.kernels.compiled import kernel
from metaxfam_core.kernels.inner import STEP
@kernel()
def outer(x):
    return x + STEP
"""


@pytest.fixture
def copy(tmp_path):
    """A copy of the package to edit, without its data."""
    ignored = shutil.ignore_patterns("*.npz", "__pycache__")
    return shutil.copytree(ROOT / "metaxfam_core", tmp_path / "metaxfam_core", ignore=ignored)


def printed(copy, code):
    return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=copy.parent, text=True)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def test_a_key_follows_the_arguments():
    calls = []

    @cache.cached
    def total(values, study):
        calls.append(study)
        return values.sum()

    for values in (np.arange(4), np.arange(4), np.arange(4).reshape(2, 2), np.arange(4.0)):
        assert total(values, Study("a")) == total(values, Study("b")) == 6
    assert len(calls) == 6


def test_a_new_version_gives_new_costs_wherever_the_change_lies(copy, home):
    saved(table_dataset())
    before = printed(copy, MMD)
    edit(copy / "criteria" / "pairwise.py", "/ bandwidth(pool)", "/ bandwidth(pool) / 2")
    assert printed(copy, MMD) == before
    edit(copy / "analysis" / "cost_table.py", "COSTS_VERSION = ", "COSTS_VERSION = 98 + ")
    assert printed(copy, MMD) != before
    [path] = (home / "tables").glob(f"costs-v{98 + COSTS_VERSION}-*")
    assert "'mmd'" in read_archive(path)[0]["arguments"]


def test_a_fit_key_follows_the_models_revision():
    ridge = registry.BUILT_IN["ridge"]
    versions = [registry._built_in("ridge", "", "", ridge.build, "", n).version for n in (1, 2)]
    assert versions[0] == ridge.version != versions[1]


def test_a_background_failure_is_shown_once_and_then_tried_again():
    answers = [ArithmeticError("once"), 7, 8]

    def flaky():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    assert started(flaky).exception() is started(flaky).exception()
    with pytest.raises(ArithmeticError):
        started(flaky).result()
    assert started(flaky).result() == started(flaky).result() == 7


def test_a_kernel_is_compiled_again_when_only_what_it_imports_changes(copy):
    (copy / "kernels" / "outer.py").write_text(KERNEL)
    code = "from metaxfam_core.kernels.outer import *; print(outer(1), len(outer.stats.cache_hits))"
    for step, expected in ((1, "2 0"), (1, "2 1"), (2, "3 0")):
        (copy / "kernels" / "inner.py").write_text(f"STEP = {step}")
        assert printed(copy, code).strip() == expected
