"""The transfer matrix, and a criterion's costs in the same layout."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.analysis.statistics.ranks import percentiles
from metaxfam_core.analysis.transfer import COST
from metaxfam_core.figures import style
from metaxfam_core.figures.labels import FamilyLabel, rounded, subset_label
from metaxfam_core.figures.style import plain

MOST_ROWS, MOST_COLUMNS = 30, 24
_MOST_NUMBERED_COLUMNS = 8


def transfer_figures(
    table: pd.DataFrame, criterion: str, higher_is_better: bool, family: FamilyLabel
) -> tuple[Figure, Figure]:
    """Of one setting. A tile's colour is its rank within its column, and the best rows come first.

    Of many subsets, it shows an even sample from the best to the worst.
    """
    table = table[table.unseen.isin(sorted(table.unseen.unique())[:MOST_COLUMNS])]
    table = table.assign(subset=[subset_label(each, family) for each in table.families])
    wide = table.pivot(index="subset", columns="unseen", values=["score", COST + criterion])
    scores, costs = wide["score"], wide[COST + criterion]
    ranks = [
        pd.DataFrame(percentiles(each.to_numpy().T).T, each.index, each.columns)
        for each in (-scores if higher_is_better else scores, costs)
    ]
    order = ranks[0].mean(axis=1).sort_values(ascending=False, kind="stable")
    rows = style.thinned(order.to_frame(), MOST_ROWS).index
    return (
        _matrix(scores.loc[rows], ranks[0].loc[rows], "Score", family),
        _matrix(costs.loc[rows], ranks[1].loc[rows], "Cost", family),
    )


def _matrix(
    values: pd.DataFrame, ranks: pd.DataFrame, word: str, family: Callable[[str], str]
) -> Figure:
    y, x = np.nonzero(values.notna().to_numpy())
    shown, standing = values.to_numpy()[y, x], ranks.to_numpy()[y, x]
    unseen = list(map(family, values.columns))
    hover = [
        f"<b>{plain(values.index[row])}</b> to <b>{plain(unseen[column])}</b><br>"
        f"{word} {rounded(value)}, percentile {rank:.0f}"
        for row, column, value, rank in zip(y, x, shown, standing, strict=True)
    ]
    traces = [
        style.tiles(x, y, [style.rho_colour(0.7 * (each / 50 - 1)) for each in standing], hover)
    ]
    if len(unseen) <= _MOST_NUMBERED_COLUMNS:
        traces.append(style.texts(x, y, list(map(rounded, shown)), "middle center", size=12))
    names = style.plain_labels(unseen, 18)
    return style.figure(
        traces,
        (26 if len(values) < 16 else 18) * len(values) + 130,
        420,
        xaxis=style.category_axis(names, side="top", tickangle=-50, range=[-0.5, len(names) - 0.5]),
        yaxis=style.row_axis(style.plain_labels(values.index, 30), tickfont={"size": 11}),
        margin={"l": 8, "r": 50, "t": 8, "b": 8},
    )
