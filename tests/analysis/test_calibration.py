"""The rates that docs/methods.md states, from seeded simulations."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.analysis.statistics.rule import decide, pooled_support
from metaxfam_core.api.results import read
from metaxfam_core.study.setting import Setting
from tests.analysis import simulation
from tests.support import ROOT

METHODS = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
QUESTIONS = {"worst": "Worst family", "each": "Any one"}
# The question, families, budget, whether they are unequal, and the number of datasets.
ROWS = [
    *(("each", count, budget, False, 1) for count in (4, 5, 6, 8, 22) for budget in (1, 2)),
    *(("each", count, budget, True, 1) for count, budget in ((4, 2), (6, 1), (8, 2))),
    ("each", 4, 1, False, 3),
    ("each", 4, 2, True, 3),
    *(("worst", count, 2, count != 8, 1) for count in (6, 8, 22)),
]
STUDIES, NULLS = 50, 6


def verdicts(world, random, datasets, **kind):
    cases = [simulation.case(world, random, **kind) for _ in range(datasets)]
    found = {name: [each.support(name) for each in cases] for name in cases[0].evidence.criteria}
    return [
        decide(pooled_support(each, range(datasets))) if all(each) else "unproven"
        for each in found.values()
    ]


def coverage(world, random):
    estimates, truths = zip(*(simulation.study(world, random) for _ in range(400)), strict=True)
    value, low, high, _ = np.transpose(estimates)
    truth = np.array(truths) if world.question == "worst" else value.mean()
    return 100 * np.mean((low < truth) & (truth < high))


def rates(question, families, budget, unequal, datasets):
    """In percent: false `holds`, `misleads` and `depends`, the two powers, and any coverage."""
    world = simulation.World(families, budget, question, unequal)
    random = np.random.RandomState(0)
    drawn = [verdicts(world, random, datasets, nulls=NULLS) for _ in range(STUDIES)]
    true, null = Counter(each[0] for each in drawn), Counter(v for e in drawn for v in e[1:])
    fickle = Counter(verdicts(world, random, datasets, is_fickle=True)[0] for _ in range(STUDIES))
    counts = null["holds"] / NULLS, null["misleads"] / NULLS, true["depends"], true["holds"]
    found = [100 * each / STUDIES for each in (*counts, fickle["depends"])]
    return found + ([coverage(world, random)] if families >= 8 else [])


def heading(question, families, budget, unequal, datasets):
    kind = f"{f'{datasets} × ' if datasets > 1 else ''}{families}{', unequal' if unequal else ''}"
    return f"| {QUESTIONS[question]} | {kind} | {budget} |"


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_intervals_cover_and_verdicts_seldom_err(row):
    found = false_holds, false_misleads, false_depends, _, _, *covered = rates(*row)
    assert false_holds <= 5 and false_misleads <= 5 and false_depends <= 7
    assert all(each >= 93 for each in covered)
    [stated] = re.findall(rf"{re.escape(heading(*row))}(.*)", METHODS)
    assert list(map(float, re.findall(r"[\d.]+", stated))) == pytest.approx(found, abs=0.06)


def noise_table(seed, unequal):
    """Inputs that tell the families apart, and labels that have nothing to do with them."""
    random = np.random.default_rng(seed)
    sizes = random.integers(15, 150, 6) if unequal == "sizes" else np.full(6, 60)
    site = np.repeat(np.arange(6), sizes)
    table = pd.DataFrame(random.normal(size=(6, 3))[site] + random.normal(size=(len(site), 3)))
    y = random.normal(size=len(site)) * (
        np.exp(random.normal(size=6))[site] ** (unequal == "spreads")
    )
    if unequal == "shares":
        y = np.where(random.random(len(site)) < random.uniform(0.05, 0.8, 6)[site], "yes", "no")
    return table.add_prefix("x").assign(site=site, y=y)


@pytest.mark.parametrize("unequal", ["spreads", "sizes", "shares"])
def test_no_built_in_criterion_holds_on_noise(inline, unequal):
    found = []
    for seed in range(8):
        mx.import_data(noise_table(seed, unequal), f"noise{seed}", "site", "y")
        study = mx.Study(f"noise{seed}", models=["ridge", "knn"], budgets=[1, 2])
        mx.run(study, progress=False)
        found += [
            v for s in (None, "each_family") for v in mx.results(study, "verdicts", s).verdict
        ]
    assert found.count("holds") == 0
    assert found.count("nothing learned") >= 0.75 * len(found)


def test_the_probe_holds_on_most_draws_of_six_families():
    """Each draw is a part of the shipped pairs, for one target under the forest and the CNN."""
    settings = [Setting(t, m, "raw", 2) for t in ("C11", "C22", "C33") for m in ("forest", "cnn")]
    study = mx.Study("metaxfam-d", criteria=["pilot_probe"])
    table = mx.results(read(study, "each_family", settings), "transfer")
    random, holds = np.random.default_rng(0), []
    for draw in range(60):
        kept = set(random.choice(table.unseen.unique(), 6, replace=False))
        own = table[table.unseen.isin(kept) & (table.target == settings[2 * (draw % 3)].target)]
        own = own[own.families.map(kept.issuperset)]
        cost = "cost_pilot_probe"
        found = mx.check(own, "families", "unseen", "score", cost, "model", lower_is_better=cost)
        holds.append(found.verdict[0] == "holds")
    assert np.mean(holds) >= 0.8
    assert f"holds on {sum(holds)} of 60 random draws" in METHODS
