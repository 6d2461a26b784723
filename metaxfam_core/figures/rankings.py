"""Criterion rankings side by side, with lines that follow each criterion across the columns."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import style
from metaxfam_core.figures.answers import estimate_in_words, refit_in_words, test_in_words
from metaxfam_core.figures.labels import Names, number
from metaxfam_core.figures.style import plain
from metaxfam_core.study.setting import Setting

COLUMNS_A_CHART = 4
_ROW_PIXELS = 32
_LEAST_COLUMN_PIXELS = 235
_COLUMN_SHARE = 0.8
_LABEL_LIFT = 0.37


def describe_rho(row: Any, names: Names) -> str:
    """Hover text for one record of the criteria table."""
    heading = f"<b>{plain(names.criteria[row.criterion])}</b><br>{plain(names.setting(row))}"
    estimate = f"{names.symbol} = {estimate_in_words(row.rho, row.low, row.high)}"
    lines = [heading, f"{estimate}, {row.n:,} subsets", test_in_words(row)]
    return "<br>".join(filter(None, [*lines, refit_in_words(row), plain(row.cause)]))


def rankings_figure(
    table: pd.DataFrame, names: Names, followed: str = "", ceilings: pd.DataFrame | None = None
) -> Figure:
    """`table` is the criteria table of one target and budget, with each column sorted by ρ."""
    columns = list(table.groupby(["model", "preprocessing"], sort=False))
    rows = max(len(ranking) for _, ranking in columns)
    limits = {} if ceilings is None else ceilings.set_index(["model", "preprocessing"]).ceiling
    traces = _links([list(ranking.criterion) for _, ranking in columns], followed)
    headings = []
    for place, (column, ranking) in enumerate(columns):
        colour = style.model_colour(column[0])
        traces += _column(ranking, place, colour, names, followed, limits.get(column, np.nan))
        missing = int(ranking.missing.min())
        count = f"{ranking.n.max():,} subsets" + (f", {missing:,} missing" if missing else "")
        if pd.notna(refit := ranking.refit.iloc[0]):
            count += f"; a refit reaches {number(refit)}"
        headings.append(
            {
                "x": place,
                "y": 1,
                "yref": "paper",
                "xanchor": "left",
                "yanchor": "bottom",
                "align": "left",
                "showarrow": False,
                "text": f'<span style="color:{colour};font-size:16px"><b>'
                f"{plain(names.column(*column), 26)}</b></span><br>{count}",
            }
        )
    ticks = [_at(place, rho) for place in range(len(columns)) for rho in (-1, 0, 1)]
    return style.figure(
        traces,
        rows * _ROW_PIXELS + 115,
        _LEAST_COLUMN_PIXELS * len(columns),
        xaxis=style.axis(
            f"{names.symbol}: how well the criterion ranks the subsets",
            tickvals=ticks,
            ticktext=["−1", "0", "1"] * len(columns),
            range=[-0.04, len(columns) - 1 + _COLUMN_SHARE + 0.04],
        ),
        yaxis=style.axis(visible=False, range=[rows - 0.6, -0.95]),
        annotations=headings,
        margin={"l": 0, "r": 0, "t": 48, "b": 8},
    )


def _at(place: int, rho: Any) -> Any:
    return place + _COLUMN_SHARE * (rho + 1) / 2


def _column(
    ranking: pd.DataFrame, place: int, colour: str, names: Names, followed: str, ceiling: float
) -> list[dict[str, Any]]:
    records = list(ranking.itertuples())
    y, last = np.arange(len(records)), len(records) - 0.7
    rho, low, high = (_at(place, ranking[name].to_numpy()) for name in ("rho", "low", "high"))
    least, most = (_at(place, ranking[name].to_numpy()) for name in ("chance_low", "chance_high"))
    left, right, zero = _at(place, -1), _at(place, 1), _at(place, 0)

    def emphasised(row: Any, text: str) -> str:
        return f"<b>{text}</b>" if row.criterion == followed else text

    labels = [emphasised(row, plain(names.criteria[row.criterion], 22)) for row in records]
    values = [emphasised(row, number(row.rho)) for row in records]
    clear = style.is_beyond_chance(ranking)
    marker = {
        "color": colour,
        "size": 9,
        "symbol": ["circle" if sure else "circle-open" for sure in clear],
        "line": {"width": 1.5, "color": colour},
    }
    traces = [
        style.spans([left] * len(y), [right] * len(y), y, style.translucent(style.NEUTRAL, 0.3)),
        style.line(
            [each for _ in y for each in (zero, zero, None)],
            [each for row in y for each in (row - 0.16, row + 0.16, None)],
            style.NEUTRAL,
        ),
        style.spans(least, most, y, style.translucent(style.NEUTRAL, 0.3), 9),
        style.spans(low, high, y, style.translucent(colour, 0.45), 5),
        style.texts([left] * len(y), y - _LABEL_LIFT, labels, "middle right", size=12.5),
        style.texts([right] * len(y), y - _LABEL_LIFT, values, "middle left", size=12.5),
        style.points(
            rho,
            y,
            [describe_rho(row, names) for row in records],
            marker,
            customdata=cell_keys(ranking),
        ),
    ]
    # Bands tie each name to the bar beneath it.
    for rows, band in (
        (y[::2], style.translucent(style.NEUTRAL, 0.08)),
        (y[[row.criterion == followed for row in records]], style.translucent(style.ACCENT, 0.15)),
    ):
        ends = [left] * len(rows), [right] * len(rows)
        traces.insert(0, style.spans(*ends, rows - 0.24, band, _ROW_PIXELS))
    if not np.isnan(ceiling):
        hover = f"Ceiling {number(ceiling)}: seed noise keeps any criterion below about this"
        mark = {"symbol": "triangle-up", "size": 9, "color": colour}
        traces.append(style.points([_at(place, ceiling)], [last], [hover], mark, cliponaxis=False))
    return traces


def cell_keys(table: pd.DataFrame) -> list[list[object]]:
    """What a click reports: the criterion, then the setting."""
    columns = (table[name].tolist() for name in ("criterion", *Setting._fields))
    return list(map(list, zip(*columns, strict=True)))


def _links(orders: list[list[str]], followed: str) -> list[dict[str, Any]]:
    along = np.linspace(0, 1, 9)
    eased = along**2 * (3 - 2 * along)
    paths: dict[bool, tuple[list[Any], list[Any]]] = {False: ([], []), True: ([], [])}
    for place, (left, right) in enumerate(pairwise(orders)):
        for start, name in enumerate(left):
            x, y = paths[name == followed]
            x += [*(place + _COLUMN_SHARE + (1 - _COLUMN_SHARE) * along).round(3), None]
            y += [*(start + (right.index(name) - start) * eased).round(2), None]
    return [style.line(*paths[False]), style.line(*paths[True], style.ACCENT, width=2.5)]
