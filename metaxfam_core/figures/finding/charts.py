"""The Finding page's charts. Published figures are always hollow diamonds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure
from scipy.optimize import isotonic_regression

from metaxfam_core.figures import style
from metaxfam_core.figures.labels import Names, number
from metaxfam_core.figures.rankings import describe_rho
from metaxfam_core.figures.style import plain

_PUBLISHED = {"symbol": "diamond-open", "size": 12, "color": style.NEUTRAL, "line": {"width": 2}}
_LABEL_SPACING = 0.062


def intervals_figure(table: pd.DataFrame, names: Names, title: str) -> Figure:
    """Records of the criteria table, each with a `label` and a `published` ρ or NaN."""
    table = table.reset_index(drop=True)
    traces = [style.line([0, 0], [-0.6, len(table) - 0.4], style.NEUTRAL)]
    for model, rows in table.groupby("model", sort=False):
        colour = style.model_colour(model)
        hover = [describe_rho(row, names) for row in rows.itertuples()]
        traces += [
            style.spans(rows.low, rows.high, rows.index, style.translucent(colour, 0.4), 6),
            style.points(
                rows.rho, rows.index, hover, {"color": colour, "size": 13}, name=names.model(model)
            ),
        ]
    values = [f"<b>{number(rho)}</b>" for rho in table.rho]
    traces.append(style.texts(table.rho, table.index - 0.3, values, "middle center"))
    if len(known := table.dropna(subset="published")):
        hover = [f"Published: {number(rho)}" for rho in known.published]
        traces.append(
            style.points(known.published, known.index + 0.26, hover, _PUBLISHED, name="Published")
        )
    return style.figure(
        traces,
        58 * len(table) + 115,
        xaxis=style.axis(title.replace(": ", ":<br>"), range=[-1, 1], showgrid=True, dtick=0.5),
        yaxis=style.row_axis(
            list(table.label), range=[len(table) - 0.4, -0.6], tickfont={"size": 13}
        ),
    )


def slope_figure(
    table: pd.DataFrame, headings: Sequence[str], colours: Mapping[str, str], title: str
) -> Figure:
    """A line a row, from `before` to `after`: bold if in `colours`, and dashed if `published`."""
    limits = np.nanmin(table[["before", "after"]]), np.nanmax(table[["before", "after"]])
    heights = _spread_apart(table.after.to_numpy(), _LABEL_SPACING * (limits[1] - limits[0]))
    traces = [style.line([0, 1], [0, 0], style.FAINT, dash="dot")]
    for row, height in zip(table.itertuples(), heights, strict=True):
        colour, strong = colours.get(row.label, style.NEUTRAL), row.label in colours
        ends = [row.before, row.after]
        hover = [f"{plain(row.label)}: {number(row.before)} → {number(row.after)}"] * 2
        marker = (
            _PUBLISHED | {"color": colour}
            if row.published
            else {"color": colour, "size": 9 if strong else 6}
        )
        stroke = {
            "color": colour if strong else style.FAINT,
            "width": 3 if strong and not row.published else 1.5,
            "dash": "dash" if row.published else "solid",
        }
        traces += [
            style.points([0, 1], ends, hover, marker, mode="lines+markers", line=stroke),
            style.texts(
                [1.05],
                [height],
                [style.coloured(f"{number(row.after)}  {plain(row.label)}", colour)],
                "middle right",
            ),
        ]
    return style.figure(
        traces,
        420,
        450,
        xaxis=style.category_axis(headings, range=[-0.16, 1.06], side="top", tickfont={"size": 15}),
        yaxis=style.axis(title, showgrid=True),
        margin={"l": 8, "r": 200, "t": 8, "b": 8},
    )


def _spread_apart(values: np.ndarray, gap: float) -> np.ndarray:
    """The nearest heights that keep labels in order and at least `gap` apart."""
    order, steps = np.argsort(np.nan_to_num(values)), gap * np.arange(len(values))
    heights = np.empty(len(values))
    heights[order] = isotonic_regression(np.nan_to_num(values)[order] - steps).x + steps
    return heights
