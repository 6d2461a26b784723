"""The steps that go beyond the published study: duplicates, any one family, and what holds."""

import pandas as pd

from metaxfam_core.analysis.rankings import difference
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.verdicts import verdicts_table
from metaxfam_core.figures.answers import estimate_in_words, scope
from metaxfam_core.figures.finding.charts import intervals_figure
from metaxfam_core.figures.finding.parts import (
    CNN,
    FOREST,
    RHO_AXIS,
    Step,
    Story,
    paired,
    records,
    view_of,
)
from metaxfam_core.figures.labels import Names, joined, number, term
from metaxfam_core.figures.leaderboard import leaderboard_figure, leaderboard_key


def without_duplicates(story: Story) -> Step:
    clean, control = story["metaxfam22-deduplicated"], story["metaxfam22-control"]
    pool = story["metaxfam22-pairs"].plan.labelled.pool
    copies = 1 - len(pool.distinct_inputs) / len(pool.input_index)
    gap, control_gap, other = (
        difference(each, "mmd", FOREST, CNN) for each in (clean, control, story["metaxfam-d-pairs"])
    )
    table = _mmd(
        {"Control": control, "No duplicates": clean, "MetaXFam-D": story["metaxfam-d-pairs"]}
    )
    text = (
        f"{copies:.0%} of the rows above are exact copies of another. Remove them, and "
        f"{len(clean.plan.scope.families)} families keep enough rows. Forest and CNN then show "
        f"<b>{paired(gap)}</b>. A control with the same families and as many rows, copies and all, "
        f"gives {estimate_in_words(*control_gap[:3])}. MetaXFam-D, another set of families with no "
        f"duplicate, gives {estimate_in_words(*other[:3])}."
    )
    if gap.low <= 0 and control_gap.low <= 0:
        text += " The control is unproven too, so duplicates are not shown to be the cause."
    return Step(
        "duplicates",
        f"Remove the duplicates, and the gap {'remains' if gap.low > 0 else 'is unproven'}",
        text,
        intervals_figure(table, Names.of(clean), f"MMD's {RHO_AXIS}"),
        table,
        view_of(clean, [FOREST, CNN]),
        published="the study did not repeat these correlations without duplicates.",
        note=f"C22, all pairs, with 95% intervals. {scope(clean)}",
    )


def any_one_family(story: Story) -> Step:
    worst = story["metaxfam22-pairs"]
    each = worst.asking("each")
    table, gap = (
        _mmd({"Worst family": worst, "Any one family": each}),
        difference(each, "mmd", FOREST, CNN),
    )
    judged = verdicts_table(each).set_index("criterion").loc["mmd"]
    steady = judged.verdict == "holds" and "model" not in judged.changes_with
    text = (
        "So far a pair was judged by its worst unseen family, and one family often sets that "
        "score. Ask instead which pair is best for one family at a time, and average over them. "
        f"MMD then gives {number(table.rho.iloc[2])} under the forest and "
        f"{number(table.rho.iloc[3])} under the CNN, {paired(gap)}. Over {len(each.fits)} settings "
        f"with {len(each.plan.study.models)} model classes, its "
        f"mean {term('ρ')} is <b>{estimate_in_words(judged.rho, judged.low, judged.high)}</b>."
    )
    return Step(
        "each-family",
        "Ask about any one family, and MMD "
        + ("has a weak, steady signal" if steady else "is still in doubt"),
        text,
        intervals_figure(table, Names.of(each), f"MMD's {RHO_AXIS}"),
        table,
        view_of(each, each.settings),
        note="C22, all pairs, with 95% intervals.",
    )


def what_holds(story: Story) -> Step:
    worst = story["metaxfam-d-pairs"]
    each, names = worst.asking("each"), Names.of(worst)
    table = verdicts_table(each)
    leader, holding = table.iloc[0], table[table.verdict == "holds"]
    there = verdicts_table(worst).set_index("criterion").loc[leader.criterion]
    ahead = [
        names.criteria[name] for name in holding.criterion[holding.beats_control.fillna(False)]
    ]
    control = names.criteria[leader.control].removesuffix(" (control)")
    text = (
        f"On MetaXFam-D, over {len(each.fits)} settings, {len(holding)} of {len(table)} criteria "
        f"hold for any one family. {joined(ahead) or 'None of them'} clearly "
        f"beat{'s' * (len(ahead) < 2)} the best control, {control}. "
        f"<b>{names.criteria[leader.criterion]}</b> leads with "
        f"{estimate_in_words(leader.rho, leader.low, leader.high)}, and has "
        f"{estimate_in_words(there.rho, there.low, there.high)} for the worst family. "
        f"{each.criteria[leader.criterion].summary}"
    )
    return Step(
        "what-holds",
        f"What {'holds best' if leader.verdict == 'holds' and len(ahead) else 'comes closest'}: "
        f"{names.criteria[leader.criterion]}",
        text,
        leaderboard_figure(table, names),
        table,
        view_of(each, each.settings, criterion=leader.criterion),
        published="no criterion held across both targets and models.",
        note=leaderboard_key(table),
    )


def _mmd(readings: dict[str, Results]) -> pd.DataFrame:
    tables = [
        records(each, ["mmd"], [FOREST, CNN]).assign(label=name) for name, each in readings.items()
    ]
    table = pd.concat(tables, ignore_index=True).assign(published=float("nan"))
    return table.assign(
        label=table.label + ", " + table.model.map({"forest": "forest", "cnn": "CNN"})
    )
