"""The step that says when choosing families is worth it."""

import pandas as pd

from metaxfam_core.analysis.advice.curve import curve_points, curve_table, recommended_subsets
from metaxfam_core.analysis.advice.question import question_on
from metaxfam_core.datasets.measures import RMSE
from metaxfam_core.figures.advice import curve_figure, matching_spread
from metaxfam_core.figures.finding.parts import Step, Story
from metaxfam_core.figures.labels import Names
from metaxfam_core.study.setting import Setting

_PAIRS = "metaxfam-d-pairs"
_SHOWN = Setting("C22", "forest", "raw", 2)
_SETTINGS = [_SHOWN._replace(target=each) for each in ("C11", "C22", "C33")]
_SETTINGS += [_SHOWN._replace(model="cnn")]


def worth_choosing(story: Story) -> Step:
    table = shipped_curves(story)
    errors = table[table.budget >= 1].pivot(
        index=["budget", "target", "model"], columns="choice", values="rmse"
    )
    pairs, wins = errors.loc[2], int((errors.spread < errors.best).sum())
    by_spread, by_probe, by_best = (
        1 - (pairs[better] / pairs[worse]).median()
        for better, worse in (("spread", "best"), ("recommended", "typical"), ("best", "typical"))
    )
    shown = table[(table.target == _SHOWN.target) & (table.model == _SHOWN.model)]
    labels = shown.labels[shown.budget == 2].iloc[0]
    advice = "do not choose" if by_spread > 0 else "choosing still pays"
    text = (
        f"<b>If you can label any family, {advice}.</b> As many labels, spread evenly over all "
        f"families, beat the best subset that we tried in {wins} of {len(errors)} comparisons. "
        f"Against the best pair, the error is {_change(by_spread)}."
    )
    if enough := matching_spread(shown, RMSE, 2):
        text += f" Here, {enough} spread labels match that pair's {labels}."
    text += (
        " <b>Choosing is for when each family has a cost of its own</b>, such as a new mould or "
        "site, so that you can afford only a few. Against a typical pair, the error of the pilot "
        f"probe's pair is {_change(by_probe)}, and that of the best is {_change(by_best)}."
    )
    return Step(
        "worth-choosing",
        "Is choosing families worth it?",
        text,
        curve_figure(shown, RMSE, Names.of(story[_PAIRS]), _SHOWN.target),
        table,
        {"dataset": ["metaxfam-d"], "target": [_SHOWN.target]},
        note="The forest on C22, without duplicates. Percentages are medians over three targets "
        "under the forest, and C22 under the CNN.",
        page="pick",
    )


def shipped_curves(story: Story) -> pd.DataFrame:
    """Error against the budget, in each of the settings that ship with a curve."""
    results, tables = story[_PAIRS], []
    for setting in _SETTINGS:
        question = question_on(results, setting.target)
        points = curve_points(results, setting, question, recommended_subsets(question))
        table = curve_table(results, setting, points)
        tables.append(table.assign(target=setting.target))
    return pd.concat(tables, ignore_index=True)


def _change(gain: float) -> str:
    return f"{abs(gain):.0%} {'lower' if gain >= 0 else 'higher'}"
