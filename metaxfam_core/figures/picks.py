"""Charts of one hand-picked subset."""

import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.datasets.measures import Measure
from metaxfam_core.figures import style
from metaxfam_core.figures.confusion import confusion_figure
from metaxfam_core.figures.labels import FamilyLabel, Names, number, rounded, target_label
from metaxfam_core.figures.style import plain

_MOST_FAMILIES = 30


def opinions_figure(table: pd.DataFrame, names: Names, real: dict[str, float]) -> Figure:
    """Each criterion's percentile for the pick, against a line for each model's real one."""
    table = table.sort_values("percentile", ascending=False)
    y = range(len(table))
    hover = [
        f"<b>{plain(names.criteria[row.criterion])}</b><br>Cost {rounded(row.cost)}: better than "
        f"{number(row.percentile, 0)}% of the others"
        for row in table.itertuples()
    ]
    values = [f" {number(value, 0)}" for value in table.percentile]
    traces = [
        style.bars(table.percentile, hover, style.translucent(style.ACCENT, 0.45), width=0.6),
        style.texts([101] * len(y), y, values, "middle right", size=12),
    ]
    for model, percentile in real.items():
        mark = style.line(
            [percentile] * 2, [-0.5, len(y) - 0.5], style.model_colour(model), width=2.5
        )
        traces.append(mark | {"name": f"Real, {plain(names.model(model), 20)}", "showlegend": True})
    return style.figure(
        traces,
        23 * len(table) + 100,
        xaxis=style.axis("Percentile (100 is best)", range=[0, 101]),
        yaxis=style.row_axis([plain(names.criteria[name], 26) for name in table.criterion]),
        margin={"l": 8, "r": 58, "t": 8, "b": 8},
    )


def unseen_figure(table: pd.DataFrame, names: Names, measure: Measure) -> Figure:
    """Each unseen family's error under each model, worst first, against a constant guess."""
    order = table.groupby("family").error.max().sort_values(ascending=False)
    place = {name: row for row, name in enumerate(order.index[:_MOST_FAMILIES])}
    shown, traces = table[table.family.isin(list(place))], []
    for model, rows in shown.groupby("model", sort=False):
        hover = [
            f"{plain(names.family(row.family))}: {measure.label} {rounded(row.error)}"
            + f", R² {rounded(row.r2)}" * pd.notna(row.r2)
            for row in rows.itertuples()
        ]
        marker = {"color": style.model_colour(model), "size": 10, "opacity": 0.85}
        name = plain(names.model(model), 20)
        traces.append(style.points(rows.error, rows.family.map(place), hover, marker, name=name))
    guessed = shown.drop_duplicates("family")
    hover = [f"{measure.guessing}: {rounded(error)}" for error in guessed.baseline]
    stroke = {"symbol": "line-ns", "size": 12, "line": {"color": style.NEUTRAL, "width": 2}}
    name = measure.guessing.removeprefix("always ")
    traces.append(
        style.points(guessed.baseline, guessed.family.map(place), hover, stroke, name=name)
    )
    labels = style.plain_labels(map(names.family, place))
    return style.figure(
        traces,
        23 * len(place) + 100,
        xaxis=style.axis(f"The family's {measure.label}", showgrid=True, rangemode="tozero"),
        yaxis=style.row_axis(labels, showgrid=True),
    )


def predictions_figure(table: pd.DataFrame, target: str, family_label: FamilyLabel) -> Figure:
    """One model's predicted against true values."""
    if isinstance(table.true.dtype, pd.CategoricalDtype):
        return confusion_figure(table, target)
    shown = style.thinned(table.drop_duplicates(["family", "true", "predicted"]), 1_200)
    ends = [table.true.min(), table.true.max()]
    traces = [style.line(ends, ends, style.NEUTRAL)]
    for trained_on, rows in shown.groupby("trained_on"):
        colour = style.NEUTRAL if trained_on else style.model_colour(rows.model.iloc[0])
        hover = rows.family.map({name: plain(family_label(name)) for name in rows.family.unique()})
        name = "Training families" if trained_on else "Unseen families"
        marker = {"color": colour, "size": 5, "opacity": 0.55}
        traces.append(style.points(rows.true, rows.predicted, hover, marker, name=name))
    return style.figure(
        traces,
        360,
        xaxis=style.axis(f"True {plain(target_label(target), 40)}", showgrid=True),
        yaxis=style.axis("Predicted", showgrid=True),
    )
