"""One verdict for each criterion over the chosen settings, with its strength and its reason."""

from collections.abc import Collection, Mapping
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.analysis.statistics.comparisons import Pairing
from metaxfam_core.analysis.statistics.evidence import Evidence, rank_criteria
from metaxfam_core.analysis.statistics.jackknife import Estimate, holm
from metaxfam_core.analysis.statistics.ranks import mean_of_defined
from metaxfam_core.analysis.statistics.rule import USEFUL_RHO, VERDICTS, Judgement, decide
from metaxfam_core.analysis.statistics.tables import ErrorTable
from metaxfam_core.errors import joined

_MOST_FAMILIES_SUGGESTED = 200
_COLUMNS = ["criterion", "verdict", "rho", "low", "high", "median_rho", "changes_with", "reason"]


def judge(
    evidence: Evidence, controls: Collection[str] = (), doubts: Mapping[str, str] = {}
) -> pd.DataFrame:
    """The leaderboard, by mean ρ. A criterion in `doubts` cannot hold, for the reason given."""
    pairing, records = Pairing(evidence), []
    for name in evidence.criteria:
        found = {each: evidence.correlation(name, each) for each in evidence.errors}
        values = np.array([each.rhos[0] for each in found.values()])
        overall, verdict = Estimate(float(mean_of_defined(values))), "unproven"
        changes: list[str] = []
        reason = next((each.cause for each in found.values()), "No setting has been run yet.")
        if rhos := {setting: each.rhos for setting, each in found.items() if not each.cause}:
            judged = decide(rhos, pairing.of_settings(name))
            verdict, overall, _, changes = judged
            reason = _reason(judged, evidence.errors[next(iter(rhos))])
            if len(rhos) < len(found):
                reason += f" This covers {len(rhos)} of the {len(found)} settings."
        if verdict == "holds" and name in doubts:
            verdict, reason = "unproven", doubts[name]
        reason = " ".join(filter(None, [reason, _span(values)]))
        records.append((name, verdict, *overall[:3], pd.Series(values).median(), changes, reason))
    table = pd.DataFrame(records, columns=_COLUMNS)
    table = table.sort_values("rho", ascending=False, kind="stable", ignore_index=True)
    hits = rank_criteria(evidence).groupby("criterion").hit_rate.mean()
    more = _standing(controls, pairing, table) | {"hit_rate": table.criterion.map(hits)}
    return table.assign(**more, reason=table.pop("reason"))


def by_verdict(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: rows for name in VERDICTS if len(rows := table[table.verdict == name])}


def _standing(controls: Collection[str], pairing: Pairing, table: pd.DataFrame) -> dict[str, Any]:
    """Each criterion against the best control, and against the leader."""
    names, ranked = table.criterion.tolist(), table.criterion[table.rho.notna()].tolist()
    controls = [name for name in ranked if name in controls]

    def against(rivals: list[str]) -> dict[str, Estimate]:
        gaps = {a: pairing.of_criteria(a, b) for b in rivals[:1] for a in names if a not in rivals}
        return {name: gap for name, gap in gaps.items() if not np.isnan(gap).any()}

    beats = {name: gap.low > 0 for name, gap in against(controls).items()}
    # Holm's adjustment here is over the leader's comparisons alone.
    leader = against(ranked[:1])
    ties = dict(zip(leader, holm(gap.p for gap in leader.values()) >= 0.05, strict=True))
    ties |= dict.fromkeys(ranked[:1] if ties else (), True)
    return {
        "control": next(iter(controls), None),
        "beats_control": pd.array(list(map(beats.get, names)), "boolean"),
        "tied_with_leader": pd.array(list(map(ties.get, names)), "boolean"),
    }


def _reason(judged: Judgement, errors: ErrorTable) -> str:
    changes = joined([f"the {factor}" for factor in judged.changes])
    positive, count = sum(each.low > 0 for each in judged.by_model.values()), len(judged.by_model)
    match judged.verdict:
        case "holds":
            everyone = "both" if count == 2 else f"all {count}"
            models = everyone if positive == count else f"{positive} of {count}"
            varies = f", though its strength changes with {changes}" if changes else ""
            return f"It is clearly positive under {models} model classes{varies}."
        case "depends":
            return f"It changes with {changes}."
        case "misleads":
            return "It is clearly negative, so it prefers the worse subsets."
        case "no signal":
            only = ", under the one model class that was tried" if count == 1 else ""
            return f"A ρ of {USEFUL_RHO} or more is ruled out{only}."
    if judged.overall.low > 0 and count == 1:
        return "It is positive, but only one model class was tried. A second would settle it."
    if judged.overall.low > 0 and positive >= 2:
        return "It is positive overall, but one setting is clearly against it. Test that one alone."
    return _what_would_settle(judged, errors)


def _what_would_settle(judged: Judgement, errors: ErrorTable) -> str:
    """An interval narrows with the square root of the number of families."""
    overall, cause = judged.overall, "Its interval includes both zero and a useful ρ."
    if overall.low > 0 or overall.high < 0:
        cause = "It is clear overall, but not under two model classes taken one at a time."
    models = sorted(judged.by_model.values(), key=lambda each: -abs(each.value))[:2]
    with np.errstate(divide="ignore"):
        to_show = max(np.divide(each.high - each.low, 2 * abs(each.value)) for each in models)
        to_rule_out = np.divide(overall.high - overall.value, max(USEFUL_RHO - overall.value, 0))
    families = len(errors.sources)
    needed = max(families * min(to_show, to_rule_out) ** 2, families + 1)
    remedies = (
        [f"about {ceil(needed / 5) * 5} families"]
        if needed <= _MOST_FAMILIES_SUGGESTED
        else ["many more families"]
    )
    if errors.combine != "each":
        remedies.append("asking about any one family")
    if len(judged.by_model) < 2:
        remedies.append("a second model class")
    return f"{cause} What could settle it: {joined(remedies, 'or')}."


def _span(values: np.ndarray) -> str:
    ends = sorted(values[~np.isnan(values)])
    texts = [f"{each:z.2f}".replace("-", "−") for each in (*ends[:1], *ends[-1:])]
    below = int((values < 0).sum())
    sign = f", and is negative in {below} of {len(ends)}" if 0 < below < len(ends) / 2 else ""
    return (
        f"Over the settings, ρ runs from {' to '.join(texts)}{sign}." if len(set(texts)) > 1 else ""
    )
