"""Charts of estimates with their intervals: the leaderboard, differences, and each family's ρ."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import labels, style
from metaxfam_core.figures.answers import estimate_in_words, test_in_words
from metaxfam_core.figures.labels import Names, number
from metaxfam_core.figures.style import plain

_MOST_FAMILIES, _MOST_STUDIES = 40, 12


def leaderboard_figure(verdicts: pd.DataFrame, names: Names) -> Figure:
    """Mean ρ by verdict. Grey is the range of chance. A band marks the leader and its ties."""
    table, y = verdicts.reset_index(drop=True), range(len(verdicts))
    lowest = min(-0.25, table[["low", "rho", "chance_low"]].min(axis=None) - 0.05)
    tied = table.index[table.tied_with_leader.fillna(False)]
    traces = [
        style.spans(
            [lowest] * len(tied), [1] * len(tied), tied, style.translucent(style.ACCENT, 0.11), 25
        ),
        style.spans(table.chance_low, table.chance_high, y, style.CHANCE, 15),
        style.line([0, 0], [-0.5, len(table) - 0.5], style.NEUTRAL),
    ]
    for verdict, rows in table.groupby("verdict", sort=False):
        colour = style.VERDICT_COLOURS[verdict]
        hover = [
            f"<b>{plain(names.criteria[row.criterion])}</b>: {verdict}<br>"
            f"Mean {names.symbol} {estimate_in_words(row.rho, row.low, row.high)}<br>"
            f"{test_in_words(row)}<br>"
            f"The best subset is among its first three {number(100 * row.hit_rate, 0)}% of the time"
            for row in rows.itertuples()
        ]
        beats = rows.beats_control.fillna(False)
        marker = {"color": colour, "size": (9 + 5 * beats).tolist(), "opacity": 1}
        marker |= {"symbol": np.where(beats, "star", "circle"), "line": {"width": 0}}
        keys = [[name] for name in rows.criterion]
        traces += [
            style.spans(rows.low, rows.high, rows.index, style.translucent(colour, 0.45), 5),
            style.points(rows.rho, rows.index, hover, marker, customdata=keys),
        ]
    words = [
        f" {number(row.rho).replace('undefined', 'n/a')}  "
        + style.coloured(f"<b>{row.verdict}</b>", style.VERDICT_COLOURS[row.verdict])
        for row in table.itertuples()
    ]
    traces.append(style.texts([1.02] * len(y), y, words, "middle right", size=12))
    return style.figure(
        traces,
        25 * len(table) + 60,
        xaxis=style.axis(
            f"Mean {names.symbol} over the settings", range=[lowest, 1.02], showgrid=True
        ),
        yaxis=style.row_axis([plain(names.criteria[name], 26) for name in table.criterion]),
        margin={"l": 8, "r": 64 + 6 * max(table.verdict.str.len().max(), 8), "t": 4, "b": 8},
    )


def leaderboard_key(verdicts: pd.DataFrame) -> str:
    """For the marks that it has."""
    marks = {
        "Grey is the range that chance gives.": verdicts.p.notna(),
        "A coloured bar is a 95% interval.": verdicts.low.notna(),
        "The band marks the leader and those tied with it.": verdicts.tied_with_leader,
        "A star beats the best control.": verdicts.beats_control,
    }
    return " ".join(words for words, is_shown in marks.items() if is_shown.any())


def differences_figure(table: pd.DataFrame, names: Names) -> Figure:
    """One criterion's records in the effects table."""
    word: dict[str, Callable[[str], str]] = {
        "model": names.model,
        "preprocessing": labels.preprocessing_label,
        "target": str,
        "budget": lambda budget: labels.budget_label(int(budget)),
    }
    rows = [
        " − ".join(plain(word[r.factor](each), 14) for each in (r.a, r.b))
        for r in table.itertuples()
    ]
    words = [estimate_in_words(r.difference, r.low, r.high) for r in table.itertuples()]
    y, reach = (
        range(len(table)),
        max(0.3, 1.15 * table[["low", "high", "difference"]].abs().max(axis=None)),
    )
    colours = [style.CONTRARY if p < 0.05 else style.NEUTRAL for p in table.p_holm]
    traces = [
        style.line([0, 0], [-0.7, len(table) - 0.5], style.NEUTRAL),
        style.spans(table.low, table.high, y, style.FAINT, 5),
        style.points(table.difference, y, words, {"color": colours, "size": 10}),
        style.texts(table.difference, [row - 0.33 for row in y], words, "middle center", size=12),
    ]
    return style.figure(
        traces,
        44 * len(table) + 70,
        xaxis=style.axis(
            f"Paired difference in {names.symbol}", range=[-reach, reach], showgrid=True
        ),
        yaxis=style.row_axis(rows, range=[len(table) - 0.5, -0.7]),
    )


def each_family_figure(table: pd.DataFrame, names: Names) -> Figure:
    """One criterion's records in the each-family table: a row a family, weakest first."""
    order = table.groupby("unseen").rho.mean().dropna().sort_values().index[:_MOST_FAMILIES]
    place = {name: row for row, name in enumerate(order)}
    traces = [style.line([0, 0], [-0.5, len(place) - 0.5], style.NEUTRAL)]
    for model, rows in table[table.unseen.isin(order)].groupby("model", sort=False):
        hover = [
            f"{plain(names.setting(row))}<br>{names.symbol} = {number(row.rho)}"
            for row in rows.itertuples()
        ]
        marker = {"color": style.model_colour(model), "size": 8, "opacity": 0.7}
        name = plain(names.model(model), 20)
        traces.append(style.points(rows.rho, rows.unseen.map(place), hover, marker, name=name))
    return style.figure(
        traces,
        21 * len(place) + 100,
        xaxis=style.axis(
            f"{names.symbol} on that unseen family", range=[-1.03, 1.03], showgrid=True
        ),
        yaxis=style.row_axis(style.plain_labels(map(names.family, place)), showgrid=True),
    )


def across_figure(table: pd.DataFrame, overall: pd.DataFrame, names: Names) -> Figure:
    """A row a criterion: its verdict over all the studies, and then in each of the first few."""
    rows, columns = (
        list(overall.criterion),
        ["Overall", *table.study.cat.categories[:_MOST_STUDIES]],
    )
    table = table.assign(x=table.study.cat.codes.astype(int) + 1, study=table.study.astype(str))
    table = pd.concat([overall.assign(x=0, study="Overall"), table[table.x < len(columns)]])
    x, y = table.x, table.criterion.map(rows.index)
    colours = [style.translucent(style.VERDICT_COLOURS[each], 0.25) for each in table.verdict]
    hover = [
        f"{plain(r.study)}<br>{names.symbol} = {estimate_in_words(r.rho, r.low, r.high)}<br>"
        + test_in_words(r)
        for r in table.itertuples()
    ]
    words = [
        f"{r.verdict} <b>{number(r.rho).replace('undefined', '')}</b>" for r in table.itertuples()
    ]
    return style.figure(
        [style.tiles(x, y, colours, hover), style.texts(x, y, words, "middle center", size=12)],
        26 * len(rows) + 60,
        180 + 135 * len(columns),
        xaxis=style.category_axis(style.plain_labels(columns), side="top"),
        yaxis=style.row_axis([plain(names.criteria[name], 26) for name in rows]),
    )
