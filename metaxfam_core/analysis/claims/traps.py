"""The usual ways in which a table of results looks like more evidence than it is."""

import pandas as pd

from metaxfam_core.analysis.claims.claims import Claims
from metaxfam_core.analysis.statistics.ranks import METHODS
from metaxfam_core.analysis.statistics.rule import USEFUL_RHO
from metaxfam_core.errors import listed

_IMPRESSIVE = 0.3


def traps(claims: Claims) -> list[str]:
    verdicts, found = {name: case.verdicts for name, case in claims.cases.items()}, []
    if len({s.model for case in claims.cases.values() for s in case.evidence.errors}) < 2:
        found.append(
            "Only one model class was tried, so no criterion can hold: one can be perfectly "
            "repeatable under a model and still measure only that model. Add rows for a second "
            "class, and name their column in --model."
        )
    inflated: dict[str, tuple[float, str]] = {}
    for dataset, table in verdicts.items():
        like = METHODS[claims.cases[dataset].evidence.method].like
        for row in table.fillna({"rho": 0}).itertuples():
            pooled = claims.pooled[dataset][row.criterion]
            if pooled >= _IMPRESSIVE and like(pooled - USEFUL_RHO) > row.rho:
                inflated.setdefault(row.criterion, (pooled, dataset))
    for name, (pooled, dataset) in inflated.items():
        found.append(
            f"{name!r} correlates at {pooled:.2f} with the score over all rows"
            f"{f' of {dataset!r}' if dataset else ''}, but much less within each target. That "
            "comes from the targets' difficulty, and does not help to choose a source."
        )
    every = pd.concat(verdicts.values())
    if len(backwards := every.criterion[every.verdict == "misleads"].unique()):
        found.append(
            f"{listed(backwards)} ranks the sources backwards. If it was read in the wrong "
            "direction, use --lower-is-better."
        )
    return found
