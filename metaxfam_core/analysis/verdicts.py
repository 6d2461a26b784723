"""A study's verdicts: those of the statistics, with what its data says against them."""

import pandas as pd

from metaxfam_core.analysis.families import decider
from metaxfam_core.analysis.rankings import evidence
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.verdicts import judge
from metaxfam_core.storage.cache import cached

# Past this share of scored rows, a criterion that sees the pilot has seen part of the answer.
MOST_COPIES = 0.05
_COPIES = (
    "It would hold, but {:.0%} of the scored rows are copies of pilot rows, which it sees. The "
    "same study with `deduplicate = true` would settle it."
)


@cached
def verdicts_table(results: Results) -> pd.DataFrame:
    """The leaderboard, by mean ρ. Settings that have not been run take no part."""
    results = results.rankable
    criteria, copies, found = results.criteria, copied_share(results), decider(results)
    helped = [name for name in criteria if criteria[name].sees == "pilot" and copies > MOST_COPIES]
    table = judge(
        evidence(results),
        controls=[name for name in criteria if criteria[name].group == "control"],
        doubts=dict.fromkeys(helped, _COPIES.format(copies)),
    )
    if found and found.is_narrow:
        narrow = f"{found.family}, which sets {found.share:.0%} of the scores"
        table["reason"] = (table.reason + f" The target barely varies in {narrow}.").str.lstrip()
    return table


def copied_share(results: Results) -> float:
    """The largest share, over the targets, of scored rows that repeat a pilot row and its label."""
    targets = {each.target for each in results.fits}
    labelled, scored = results.plan.labelled, results.plan.scope.scored
    return max((labelled.copied_share(each, scored) for each in targets), default=0)
