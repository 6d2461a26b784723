"""The rates that docs/methods.md states, from seeded simulations."""

import re
from collections import Counter

import numpy as np
import pytest

from metaxfam_core.analysis.statistics.jackknife import estimate
from tests.analysis import simulation
from tests.support import ROOT

WORLDS = {
    "22 families": simulation.World(22),
    "22, one dominant": simulation.World(22, dominant=1),
    "10 families": simulation.World(10),
}
QUESTIONS = {"worst": "The worst of these", "each": "Any one family"}


def rates(world, question):
    """In percent: coverage, false `holds` or `misleads`, false `depends`, and the two powers."""
    random = np.random.RandomState(0)
    studies = [simulation.study(world, random, question) for _ in range(1000)]
    value, low, high, _ = np.transpose([estimate(rhos) for rhos, _ in studies])
    truth = [each for _, each in studies] if question == "worst" else value.mean()
    null, true, fickle = (
        Counter(simulation.verdict(world, random, question, kind) for _ in range(200))
        for kind in ("null", "true", "fickle")
    )
    counts = null["holds"] + null["misleads"], true["depends"], true["holds"], fickle["depends"]
    return [100 * np.mean((low < truth) & (truth < high)), *np.divide(counts, 2)]


# Any one family ranks each family's errors apart, so a dominant family changes nothing there.
@pytest.mark.parametrize(
    ("world", "question"),
    [(w, q) for q in QUESTIONS for w in WORLDS if (q, WORLDS[w].dominant) != ("each", 1)],
)
def test_intervals_cover_and_verdicts_seldom_err(world, question):
    found = coverage, false_verdicts, false_depends, *_ = rates(WORLDS[world], question)
    assert coverage >= 93 and false_verdicts <= 5 and false_depends <= 7
    methods = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    [row] = re.findall(rf"\| {QUESTIONS[question]} \| {world} \|(.*)", methods)
    assert list(map(float, re.findall(r"[\d.]+", row))) == pytest.approx(found, abs=0.11)
