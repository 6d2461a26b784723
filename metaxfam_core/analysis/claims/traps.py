"""The usual ways in which a table of results looks like more evidence than it is."""

import numpy as np
import pandas as pd

from metaxfam_core.analysis.claims.claims import Claims
from metaxfam_core.analysis.statistics.ranks import METHODS
from metaxfam_core.errors import joined, listed

_IMPRESSIVE = 0.3


def traps(claims: Claims) -> list[str]:
    verdicts, found = {name: case.verdicts for name, case in claims.cases.items()}, []
    if len({s.model for case in claims.cases.values() for s in case.evidence.errors}) < 2:
        found.append(
            "Only one model class was tried, so no criterion can hold: one can be perfectly "
            "repeatable under a model and still measure only that model. Add rows for a second "
            "class, and name their column in --model."
        )
    inflated: dict[str, float] = {}
    for dataset, table in verdicts.items():
        like = METHODS[claims.cases[dataset].evidence.method].like
        for name, verdict, rho in zip(table.criterion, table.verdict, table.rho, strict=True):
            pooled = claims.pooled[dataset][name]
            if verdict != "holds" and pooled >= _IMPRESSIVE and not rho >= like(pooled / 2):
                inflated[name] = max(pooled, inflated.get(name, 0))
    if inflated:
        found.append(
            "Over all rows, the score correlates with "
            f"{joined(f'{name!r} at {rho:.2f}' for name, rho in inflated.items())}. Most of that "
            "comes from the targets' difficulty: within a target, where a source is chosen, less "
            "than half of it is left."
        )
    every = pd.concat(verdicts.values())
    if len(
        backwards := every.criterion[
            every.rho < np.minimum(every.chance_low, -_IMPRESSIVE)
        ].unique()
    ):
        found.append(
            f"{listed(backwards)} ranks the sources backwards. If it was read in the wrong "
            "direction, use --lower-is-better."
        )
    return found
