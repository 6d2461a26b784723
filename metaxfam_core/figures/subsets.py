"""Charts with one point a subset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import style
from metaxfam_core.figures.labels import Names, number, rounded, subset_label
from metaxfam_core.figures.style import plain


def cost_figure(
    table: pd.DataFrame, criterion: str, names: Names, model: str, selected: int | None = None
) -> Figure:
    """Real scores against the criterion's order. A click reports the row's index label."""
    ranked = table.assign(rank=table.cost.rank()).dropna(subset=["rank", "score"])
    ranked = ranked.sort_values("rank")
    title = f"Rank by {plain(criterion, 30)} (1 is its first pick)"
    return _score_figure(ranked, title, names, model, selected)


def pair_map_figure(table: pd.DataFrame, names: Names, picked: Sequence[str] = ()) -> Figure:
    """Every pair's percentile, with the best partners first. A click reports the two names."""
    table = table.dropna(subset="score")
    worth = table.explode("families").groupby("families").percentile.mean()
    place = {name: at for at, name in enumerate(worth.nlargest(40).index)}
    cells = [
        (row, pair)
        for row in table.itertuples()
        if all(name in place for name in row.families)
        for pair in (row.families, row.families[::-1])
    ]
    x, y = ([place[pair[side]] for _, pair in cells] for side in (0, 1))
    colours = [style.rho_colour(row.percentile / 50 - 1) for row, _ in cells]
    hover = [_describe(row, names) for row, _ in cells]
    # The edge tells a middling pair, which has almost no colour, from one that was not fitted.
    edged = {"color": colours, "line": {"color": style.FAINT, "width": 1}}
    keys = [pair for _, pair in cells]
    traces = [style.tiles(x, y, colours, hover, customdata=keys, marker=edged)]
    for percentile in (0, 25, 75, 100):
        key = {"symbol": "square", "size": 14, "color": style.rho_colour(percentile / 50 - 1)}
        name = {0: "Worst pair", 100: "Best pair"}.get(percentile, f"Percentile {percentile}")
        traces.append(style.points([None], [None], [], key, name=name))
    if len(picked) == 2 and all(name in place for name in picked):
        traces += [style.outline(place[a], place[b]) for a, b in (picked, picked[::-1])]
    labels, limits = style.plain_labels(map(names.family, place), 24), [-0.6, len(place) - 0.4]
    return style.figure(
        traces,
        20 * len(place) + 220,
        xaxis=style.category_axis(labels, tickangle=-50, range=limits),
        yaxis=style.row_axis(labels, range=limits[::-1]),
    )


def _describe(row: Any, names: Names) -> str:
    value = f"{names.score.label} {rounded(row.score)}, percentile {number(row.percentile, 0)}"
    return f"<b>{plain(subset_label(row.families, names.family))}</b><br>{value}"


def _score_figure(
    ranked: pd.DataFrame, x_title: str, names: Names, model: str, selected: int | None
) -> Figure:
    score = names.score

    def height(rows: pd.DataFrame) -> Any:
        return style.symlog(rows.score) if score.is_r2 else rows.score

    shown = style.thinned(ranked)
    hover = [_describe(row, names) for row in shown.itertuples()]
    marker = {"color": style.model_colour(model), "size": 8, "opacity": 0.65}
    keys = np.c_[shown.index].tolist()
    ring = {"symbol": "circle-open", "size": 17, "color": style.SELECTION, "line": {"width": 2.5}}
    chosen = ranked[ranked.index == selected]
    traces = [
        style.points(shown["rank"], height(shown), hover, marker, customdata=keys),
        style.points(chosen["rank"], height(chosen), [], ring, hoverinfo="skip"),
    ]
    y_axis = (
        style.symlog_axis(f"{score.label} (higher is better)")
        if score.is_r2
        else style.axis(f"{score.label} (higher is better)", showgrid=True)
        if score.higher_is_better
        else style.axis(f"{score.label} (lower is better)", autorange="reversed", showgrid=True)
    )
    return style.figure(traces, 380, xaxis=style.axis(x_title), yaxis=y_axis)
