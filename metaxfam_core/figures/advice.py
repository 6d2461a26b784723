"""A pick against its alternatives, in words and charts."""

import html

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.datasets.measures import Measure
from metaxfam_core.figures import style
from metaxfam_core.figures.labels import FamilyLabel, Names, counted, rounded, subset_label
from metaxfam_core.figures.style import plain

_TRAININGS = {
    "pick": "Your pick",
    "pick_and_pilot": "Pick and pilot",
    "pilot": "Pilot alone",
    "spread": "Even spread",
}
_CHOICES = {
    "typical": ("Typical subset", style.NEUTRAL),
    "recommended": ("First estimate", style.CONTRARY),
    "best": ("Best tried", style.SELECTION),
    "spread": ("Even spread", style.ACCENT),
}
# Errors closer than this ratio differ about as much as two draws of the same rows do.
CLEAR_RATIO = 1.1
_MOST_FAMILIES = 30


def verdict(table: pd.DataFrame, measure: Measure, names: Names) -> str:
    """HTML: the decision that a comparison supports. Empty until both sides are fitted."""
    if table.empty:
        return ""
    errors = table.pivot(index="model", columns="training", values=measure.column)
    errors = errors.reindex(table.model.unique(), columns=["pick", "spread"]).dropna()
    if errors.empty:
        return ""
    if (errors.pick > CLEAR_RATIO * errors.spread).all():
        advice = "Spread your labels instead, if you can."
    elif (errors.spread > CLEAR_RATIO * errors.pick).all():
        advice = "This pick beats an even spread."
    elif (errors.max(axis=1) <= CLEAR_RATIO * errors.min(axis=1)).all():
        advice = "This pick does about as well as an even spread."
    else:
        advice = "Whether to pick or to spread depends on the model."
    model, labels = errors.index[0], table.labels[table.training == "spread"].iloc[0]
    return (
        f"<b>{advice}</b> The same {labels:,} labels, spread over every allowed family, give "
        f"{_times(errors.spread[model], errors.pick[model])} the pick's {measure.label} "
        f"({html.escape(names.model(model))})."
    )


def _times(error: float, other: float) -> str:
    return f"{error / other:.2f}×" if other else "many times" if error else "1.00×"


def comparison_figure(table: pd.DataFrame, measure: Measure, names: Names, target: str) -> Figure:
    """A group of bars for each way to spend the labels, against the error of a constant guess."""
    labels = table.groupby("training").labels.first()
    place = {name: row for row, name in enumerate(each for each in _TRAININGS if each in labels)}
    models, baseline = table.model.unique(), table.baseline.iloc[0]
    width, traces = 0.76 / len(models), []
    for count, model in enumerate(models):
        rows = table[table.model == model]
        y = rows.training.map(place) + (count - (len(models) - 1) / 2) * width
        errors, name = rows[measure.column], plain(names.model(model), 20)
        hover = [
            f"{name}: {measure.label} {rounded(error)}<br>Worst on {plain(names.family(family))}"
            for error, family in zip(errors, rows.worst_family, strict=True)
        ]
        # These rows are fewer than those of the pick's own score, so no figure should rival that.
        own = errors[rows.training == "pick"].max()
        ratios = [f" {_times(error, own)}" if pd.notna(own) else "" for error in errors]
        legend = {"name": name, "showlegend": True, "y": list(y), "width": width * 0.88}
        traces += [
            style.bars(errors, hover, style.model_colour(model), **legend),
            style.texts(errors, y, ratios, "middle right", size=12),
        ]
    guess = style.line([baseline] * 2, [-0.5, len(place) - 0.5], style.NEUTRAL, dash="dash")
    traces.append(guess | {"name": measure.guessing.removeprefix("always "), "showlegend": True})
    ticks = [f"<b>{_TRAININGS[name]}</b><br>{counted(labels[name], 'label')}" for name in place]
    longest = max(table[measure.column].max() * 1.25, baseline * 1.04)
    return style.figure(
        traces,
        len(place) * max(40, 18 * len(models) + 10) + 85,
        xaxis=style.axis(_error_title(measure, target), range=[0, longest]),
        yaxis=style.row_axis(ticks),
    )


def curve_figure(table: pd.DataFrame, measure: Measure, names: Names, target: str) -> Figure:
    """Error against the budget, which is marked in labels and in whole families."""
    traces = []
    for choice, (name, colour) in _CHOICES.items():
        rows = table[table.choice == choice]
        hover = [
            f"<b>{name}</b>: {measure.label} {rounded(error)} from {counted(row.labels, 'label')}"
            f"<br>{plain(subset_label(row.families, names.family))}"
            + (f"<br>Of {row.among} subsets" if row.among > 1 else "")
            for row, error in zip(rows.itertuples(), rows[measure.column], strict=True)
        ]
        line = {"color": colour, "width": 3.5 if choice == "spread" else 1.5}
        look = {"mode": "lines+markers", "line": line, "name": name}
        marker = {"color": colour, "size": 11 if choice == "recommended" else 7}
        traces.append(
            style.points(np.log2(rows.budget), rows[measure.column], hover, marker, **look)
        )
    labels = table.groupby("budget").labels.last()
    ticks = [f"{n:,}" + f"<br><b>{budget:.0f}</b>" * (budget >= 1) for budget, n in labels.items()]
    ticked = {"tickvals": np.log2(labels.index), "ticktext": ticks, "tickangle": 0}
    return style.figure(
        traces,
        360,
        xaxis=style.axis("Labels, and <b>families</b>", **ticked),
        yaxis=style.axis(_error_title(measure, target), showgrid=True, rangemode="tozero"),
    )


def against_spread(curve: pd.DataFrame, measure: Measure) -> str:
    """Markdown: the spread's rival, and the fewest spread labels tried that do better."""
    best = curve[(curve.choice == "best") & (curve.budget == curve.attrs["budget"])]
    spreads = curve[curve.choice == "spread"]
    if best.empty or spreads.empty:
        return ""
    row = best.iloc[0]
    whole = counted(int(row.budget), "whole family", "whole families")
    enough = spreads.labels[spreads[measure.column] < row[measure.column]]
    spread = f"An even spread does better with **{enough.min():,}**."
    return (
        f"The best {whole} tried took {row.labels:,} labels. "
        f"{spread if len(enough) else 'No spread did better.'}"
    )


def _error_title(measure: Measure, target: str) -> str:
    return f"{measure.label[0].upper()}{measure.label[1:]} of {plain(target, 30)}"


def counts_figure(table: pd.DataFrame, family_label: FamilyLabel) -> Figure:
    """Each family's `rows`, most first, and how many of them are `far` if the table says."""
    table = table.sort_values(list(table.columns[:0:-1]), ascending=False).head(_MOST_FAMILIES)
    names = [plain(family_label(name), 26) for name in table.family]
    looks = {"rows": ("Rows", style.ACCENT), "far": ("Far from training", style.CONTRARY)}
    traces = []
    for column in table.columns[1:]:
        hover = [f"{name}: {count:,}" for name, count in zip(names, table[column], strict=True)]
        name, colour = looks[column]
        traces.append(
            style.bars(table[column], hover, colour, name=name, showlegend="far" in table)
        )
    return style.figure(
        traces,
        21 * len(table) + 80,
        xaxis=style.axis("Rows", showgrid=True),
        yaxis=style.row_axis(names),
    )
