"""One verdict for each criterion, over one dataset's settings or over several datasets."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metaxfam_core.analysis.statistics import reasons, rule
from metaxfam_core.analysis.statistics.chance import ALPHA, Tested
from metaxfam_core.analysis.statistics.comparisons import Pairing
from metaxfam_core.analysis.statistics.correlation import CONSTANT, Correlation
from metaxfam_core.analysis.statistics.evidence import TEST_COLUMNS, Evidence, test_fields
from metaxfam_core.analysis.statistics.jackknife import Estimate, holm
from metaxfam_core.analysis.statistics.ranks import METHODS
from metaxfam_core.analysis.statistics.relabelling import FEWEST_FAMILIES
from metaxfam_core.analysis.statistics.rule import NOTHING_LEARNED, VERDICTS, Support
from metaxfam_core.study.setting import Setting

_NO_TEST = (
    f"A test takes {FEWEST_FAMILIES} families and half of a budget's subsets, or else an interval."
)


class Doubt(NamedTuple):
    """A criterion holds only if it also does on the `sound` part of the evidence, if any is."""

    reason: str
    sound: Callable[[], "Case | None"] = lambda: None


@dataclass(frozen=True, eq=False)
class Case:
    """One dataset's evidence. Cases of one `origin` are not independent of each other."""

    evidence: Evidence
    controls: Collection[str] = ()
    doubts: Mapping[str, Doubt] = field(default_factory=dict)
    has_learned: bool = True
    origin: Hashable = field(default_factory=object)
    _supports: dict[str, Support | None] = field(default_factory=dict)

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing(self.evidence)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return judge(self)

    def covered(self, criterion: str) -> dict[Setting, Correlation]:
        """The most settings that one kind of test covers, or else all that have a ρ."""
        found = {s: self.evidence.correlation(criterion, s) for s in self.evidence.errors}
        relabelled = {s: each for s, each in found.items() if len(each.relabelled)}
        with_interval = {s: each for s, each in found.items() if not each.cause}
        defined = {s: each for s, each in found.items() if not np.isnan(each.rhos[0])}
        return max(relabelled, with_interval, key=len) or defined

    def support(self, criterion: str) -> Support | None:
        if criterion not in self._supports:
            found = self.covered(criterion) if criterion in self.evidence.criteria else {}
            pairs = self.pairing.of_settings(criterion) if found else {}
            pairs = {key: both for key, both in pairs.items() if found.keys() >= {*key[1:]}}
            self._supports[criterion] = rule.support(found, pairs) if found else None
        return self._supports[criterion]


def judge(case: Case) -> pd.DataFrame:
    """The leaderboard of one dataset, by mean ρ."""
    table, records = _judge([case]), []
    for name in table.criterion:
        found = np.array([(c.rhos[0], c.picking[2]) for c in case.covered(name).values()])
        records.append(
            (np.median(found[:, 0]), found[:, 1].mean()) if len(found) else (np.nan,) * 2
        )
    table.insert(table.columns.get_loc("changes_with"), "median_rho", [each[0] for each in records])
    more = _standing(case, table) | {"hit_rate": [each[1] for each in records]}
    return table.assign(**more, reason=table.pop("reason"))


def judge_together(cases: Mapping[str, Case]) -> pd.DataFrame:
    """One verdict over the datasets where something was learned, with each one's ρ beside it."""
    learned = [each for each in cases.values() if each.has_learned]
    table = _judge(learned or list(cases.values()))
    rhos = {
        f"rho_{name}": [
            s.overall.value if s else np.nan for s in map(case.support, table.criterion)
        ]
        for name, case in cases.items()
    }
    counts = [sum(each.support(name) is not None for each in learned) for name in table.criterion]
    reason = table.pop("reason")
    return pd.concat([table.assign(datasets=counts), pd.DataFrame(rhos), reason], axis=1)


def by_verdict(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: rows for name in VERDICTS if len(rows := table[table.verdict == name])}


def _judge(cases: Sequence[Case]) -> pd.DataFrame:
    method, records = cases[0].evidence.method, []
    for name in dict.fromkeys(name for each in cases for name in each.evidence.criteria):
        found = _support(cases, name)
        overall, changes = (found.overall, found.changes()) if found else (Tested(np.nan), [])
        if cases[0].has_learned:
            verdict, reason = _verdict(
                [c for c in cases if name in c.evidence.criteria], name, found
            )
        else:
            verdict, reason = NOTHING_LEARNED, VERDICTS[NOTHING_LEARNED]
            overall, changes = Tested(overall.value, overall.low, overall.high), []
        records.append((name, verdict, *test_fields(overall, method), changes, reason))
    columns = ["criterion", "verdict", *TEST_COLUMNS, "changes_with", "reason"]
    table = pd.DataFrame(records, columns=columns)
    return table.sort_values("rho", ascending=False, kind="stable", ignore_index=True)


def _support(cases: Sequence[Case], name: str) -> Support | None:
    """Over the datasets that have a test, or else all that have a ρ."""
    found = [(own, case.origin) for case in cases if (own := case.support(name))]
    found = [each for each in found if len(each[0].overall.draws)] or found
    if not found:
        return None
    supports, origins = zip(*found, strict=True)
    return rule.pooled_support(supports, origins, _useful(cases))


def _useful(cases: Sequence[Case]) -> float:
    return float(METHODS[cases[0].evidence.method].like(rule.USEFUL_RHO))


def _verdict(cases: Sequence[Case], name: str, found: Support | None) -> tuple[str, str]:
    evidence, method = cases[0].evidence, METHODS[cases[0].evidence.method]
    every = [c.evidence.correlation(name, s) for c in cases for s in c.evidence.errors]
    gaps = _missing_costs(cases, name)
    if found is None or not len(found.overall.draws):
        cause = next((each.cause for each in every), "No setting has been run yet.")
        if every and all(each.cause == CONSTANT for each in every):
            return "no signal", f"{CONSTANT} So it cannot rank them."
        return "unproven", _sentences(gaps, cause, _NO_TEST if found else "")
    useful = _useful(cases)
    verdict = rule.decide(found, useful)
    spread = reasons.spread(
        [each.value for each in found.singles],
        method.symbol,
        "datasets" if "dataset" in found.moved else "settings",
    )
    doubts = [case.doubts[name] for case in cases if name in case.doubts]
    if verdict == "holds" and doubts:
        sound = [c.doubts[name].sound() if name in c.doubts else c for c in cases]
        rest = _support([each for each in sound if each], name)
        if rest is None or rule.decide(rest, useful) != "holds":
            return "unproven", _sentences(doubts[0].reason, spread)
    covered = sum(len(case.covered(name)) for case in cases)
    is_open = verdict == "unproven" and not gaps
    return verdict, _sentences(
        gaps,
        reasons.why(verdict, found, method.symbol, useful),
        reasons.what_would_settle(found, next(iter(evidence.errors.values())), useful)
        if is_open
        else "",
        reasons.nearness(verdict, found, useful),
        f"This covers {covered} of the {len(every)} settings." if covered < len(every) else "",
        spread,
    )


def _missing_costs(cases: Sequence[Case], name: str) -> str:
    """In the setting that lacks most."""
    counts = (
        (errors.uncosted(case.evidence.costs(name, setting)), len(errors))
        for case in cases
        for setting, errors in case.evidence.errors.items()
        if not (found := case.evidence.correlation(name, setting)).used.all() or found.cause
    )
    missing, subsets = max(counts, default=(0, 0))
    return f"It has no cost for {missing:,} of {subsets:,} subsets." if missing else ""


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _standing(case: Case, table: pd.DataFrame) -> dict[str, Any]:
    """Each criterion against the best control, and against the leader."""
    names, ranked = table.criterion.tolist(), table.criterion[table.rho.notna()].tolist()
    ranked = ranked if case.has_learned else []
    controls = [name for name in ranked if name in case.controls]

    def against(rivals: list[str]) -> dict[str, Estimate]:
        pairs = ((a, b) for b in rivals[:1] for a in names if a not in rivals)
        gaps = {a: case.pairing.of_criteria(a, b) for a, b in pairs}
        return {name: gap for name, gap in gaps.items() if not np.isnan(gap.p)}

    beats = {name: gap.value > 0 and gap.p < ALPHA for name, gap in against(controls).items()}
    # Holm's adjustment here is over the leader's comparisons alone.
    leader = against(ranked[:1])
    ties = dict(zip(leader, holm(gap.p for gap in leader.values()) >= ALPHA, strict=True))
    ties |= dict.fromkeys(ranked[:1] if ties else (), True)
    # What cannot be told from chance is not called a tie, since that would only reward noise.
    clear = set(table.criterion[table.p <= ALPHA])
    ties = {name: is_tied for name, is_tied in ties.items() if name in clear or not is_tied}
    return {
        "control": next(iter(controls), None),
        "beats_control": pd.array(list(map(beats.get, names)), "boolean"),
        "tied_with_leader": pd.array(list(map(ties.get, names)), "boolean"),
    }
