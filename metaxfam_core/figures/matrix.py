"""Every criterion under every setting, with its verdict."""

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import style
from metaxfam_core.figures.labels import Names, budget_label, number
from metaxfam_core.figures.rankings import cell_keys, describe_rho
from metaxfam_core.figures.style import plain
from metaxfam_core.study.setting import Setting

_MOST_NUMBERED_COLUMNS = 24
_GROUP_GAP = 0.4
_MARGIN_PIXELS = 280


def matrix_figure(
    table: pd.DataFrame,
    verdicts: pd.DataFrame,
    names: Names,
    selected: tuple[str, Setting] | None = None,
) -> Figure:
    """Columns are grouped by target and budget. Bold numbers are beyond chance."""
    settings = [Setting(*row) for row in table[list(Setting._fields)].values.tolist()]
    groups: dict[tuple[str, int], list[Setting]] = {}
    for setting in dict.fromkeys(settings):
        groups.setdefault((setting.target, setting.budget), []).append(setting)
    place: dict[Setting, float] = {}
    for count, members in enumerate(groups.values()):
        for setting in members:
            place[setting] = len(place) + count * _GROUP_GAP
    row_of = {name: row for row, name in enumerate(verdicts.criterion)}
    x, y = [place[setting] for setting in settings], [row_of[name] for name in table.criterion]
    clear = style.is_beyond_chance(table)
    words = ["•" if sure else "" for sure in clear]
    if len(place) <= _MOST_NUMBERED_COLUMNS:
        short = ["n/a" if np.isnan(rho) else number(rho).replace("0.", ".") for rho in table.rho]
        words = [
            f"<b>{text}</b>" if sure else text for text, sure in zip(short, clear, strict=True)
        ]
    hover = [describe_rho(row, names) for row in table.itertuples()]
    colours = [style.rho_colour(rho) for rho in table.rho]
    right = max(place.values()) + 0.5
    badges = [
        style.coloured(f"  <b>{verdict}</b>", style.VERDICT_COLOURS[verdict])
        for verdict in verdicts.verdict
    ]
    traces = [
        style.tiles(x, y, colours, hover, customdata=cell_keys(table)),
        style.texts(x, y, words, "middle center", size=11),
        style.texts([right] * len(badges), range(len(badges)), badges, "middle right"),
        style.texts(
            [np.mean([place[each] for each in members]) for members in groups.values()],
            [-1.4] * len(groups),
            [f"<b>{plain(target, 14)}</b><br>{budget_label(budget)}" for target, budget in groups],
            "middle center",
            size=12,
        ),
    ]
    if selected and selected[1] in place:
        traces.append(style.outline(place[selected[1]], row_of[selected[0]]))
    ticks = [
        style.coloured(
            plain(names.column(each.model, each.preprocessing), 26), style.model_colour(each.model)
        )
        for each in place
    ]
    labels = [plain(names.criteria[name], 26) for name in row_of]
    return style.figure(
        traces,
        25 * len(labels) + 175,
        _MARGIN_PIXELS + round(right * (32 if len(place) <= _MOST_NUMBERED_COLUMNS else 16)),
        xaxis=style.axis(
            tickvals=list(place.values()),
            ticktext=ticks,
            tickangle=-50 if len(place) <= _MOST_NUMBERED_COLUMNS else -90,
            tickfont={"size": 12},
            range=[-0.6, right],
        ),
        yaxis=style.row_axis(labels, range=[len(labels) - 0.5, -2.3], tickfont={"size": 13}),
        margin={"l": 8, "r": 28 + 6 * max(verdicts.verdict.str.len().max(), 8), "t": 4, "b": 8},
    )


def spread_figure(
    table: pd.DataFrame, verdicts: pd.DataFrame, names: Names, column: str = "rho"
) -> Figure:
    """One dot a setting in each criterion's row: its ρ, or its regret."""
    medians = table.groupby("criterion")[column].median()
    order = list(medians.sort_values(ascending=column == "regret").index)
    row_of = {name: row for row, name in enumerate(order)}
    models = list(table.groupby("model", sort=False))
    marks = (0, 1) if column == "regret" else (0,)
    traces = [style.line([at, at], [-0.5, len(order) - 0.5], style.NEUTRAL) for at in marks]
    for place, (model, rows) in enumerate(models):
        offset = 0.5 * (place + 0.5) / len(models) - 0.25
        hover = [
            f"{describe_rho(row, names)}<br>First pick: regret {number(row.regret)}, "
            f"percentile {number(row.percentile, 0)}"
            for row in rows.itertuples()
        ]
        marker = {"color": style.model_colour(model), "size": 6, "opacity": 0.75}
        y = rows.criterion.map(row_of) + offset
        traces.append(style.points(rows[column], y, hover, marker, name=plain(names.model(model))))
    tick = {"symbol": "line-ns", "size": 16, "line": {"width": 3, "color": style.ACCENT}}
    hover = [f"Median {number(medians[name])}" for name in order]
    traces.append(style.points(medians[order], range(len(order)), hover, tick, name="Median"))
    verdict_of = dict(zip(verdicts.criterion, verdicts.verdict, strict=True))
    labels = [
        plain(names.criteria[name], 26)
        + style.coloured(f" · {verdict_of[name]}", style.VERDICT_COLOURS[verdict_of[name]])
        for name in order
    ]
    title = {
        "rho": f"{names.symbol} in each setting",
        "regret": "Regret: 0 is the best subset, 1 a random one",
    }[column]
    return style.figure(
        traces,
        26 * len(order) + 100,
        460,
        xaxis=style.axis(title, showgrid=True),
        yaxis=style.row_axis(labels, showgrid=True),
    )
