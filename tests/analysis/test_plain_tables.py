"""The statistics, from nothing but arrays."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import spearmanr

from metaxfam_core.analysis.statistics.evidence import Evidence
from metaxfam_core.analysis.statistics.relabelling import roles_of
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable, membership
from metaxfam_core.analysis.statistics.verdicts import Case, judge
from metaxfam_core.study.setting import Setting

PAIRS = np.array(list(combinations(range(12), 2)))
UNSEEN = ~membership(PAIRS, 12)


@pytest.mark.parametrize("combine", ["worst", "mean", "each"])
def test_two_tables_give_verdicts_and_touch_no_workspace(combine, home):
    random = np.random.default_rng(0)
    places = random.normal(size=12)
    far = np.abs(places[PAIRS, None] - places).min(axis=1)
    costs = {"far": far, "near": -far, "coin": random.random((len(PAIRS), 1))}
    errors = {
        Setting("y", model, "raw", 2): ErrorTable(
            np.arange(len(PAIRS)), PAIRS, tuple(range(12)), UNSEEN, noisy, combine
        )
        for model in "ab"
        for noisy in [far + 0.1 * random.random(far.shape)]
    }
    names = list("abcdefghijkl")
    roles = roles_of(names, range(12), range(12))
    evidence = Evidence(list(costs), lambda name, _: CostTable(costs[name]), errors, names, roles)
    table = judge(Case(evidence, controls=["coin"])).set_index("criterion")
    assert table.verdict.far == "holds" != table.verdict.coin
    assert table.beats_control.far and table.rho.near < 0

    def rho(values):
        if combine == "each":
            columns = zip(far.T, values.T, UNSEEN.T, strict=True)
            return np.mean([spearmanr(a[own], b[own]).statistic for a, b, own in columns])
        over = np.nanmax if combine == "worst" else np.nanmean
        return spearmanr(*(over(np.where(UNSEEN, v, np.nan), 1) for v in (far, values))).statistic

    assert table.rho.far == pytest.approx(np.mean([rho(e.values) for e in errors.values()]))
    assert not home.exists()
