"""What a dataset's families look like: their distributions, and a map of them all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import style
from metaxfam_core.figures.labels import FamilyLabel, rounded
from metaxfam_core.figures.style import plain

_ROW_PIXELS = 27
_TALLEST_BAR = 0.8
_MOST_CLASS_MARKS = 20
# The share of the map's width that one letter takes, and of its height that one line takes.
_LETTER_WIDTH, _LINE_HEIGHT = 0.02, 0.06


def family_names(
    families: Sequence[str], family_label: FamilyLabel, longest: int = 26
) -> list[str]:
    return style.plain_labels(map(family_label, families), longest)


def histograms(table: pd.DataFrame, families: Sequence[str], family_label: FamilyLabel) -> Figure:
    """One row a family, from one measure of a `histogram_table`."""
    row_of = {family: row for row, family in enumerate(families)}
    labels = family_names(families, family_label)
    bins = table[table.family.isin(row_of)]
    medians = bins.drop_duplicates("family").dropna(subset="median")
    tallest = bins.groupby("family").rows.transform("max")
    spans = [
        f"from {rounded(low)} to {rounded(high)}"
        for low, high in zip(bins.low, bins.high, strict=True)
    ]
    marks = {}
    if table["median"].isna().all():
        spans = [f"of class {plain(name)}" for name in bins["class"]]
        each = table.drop_duplicates("class").sort_values("low")
        each = each.iloc[:: -(-len(each) // _MOST_CLASS_MARKS)]
        texts = style.plain_labels(each["class"], 12)
        marks = {"tickvals": list(each.low + 0.5), "ticktext": texts}
    hover = [
        f"<b>{labels[row_of[family]]}</b><br>{rows:,} rows {span}"
        for family, rows, span in zip(bins.family, bins.rows, spans, strict=True)
    ]
    histogram = {
        "type": "bar",
        "x": ((bins.low + bins.high) / 2).to_numpy(),
        "width": (bins.high - bins.low).to_numpy() * (0.8 if marks else 1),
        "base": bins.family.map(row_of).to_numpy() + _TALLEST_BAR / 2,
        "y": -_TALLEST_BAR * (bins.rows / tallest).to_numpy(),
        "marker": {"color": style.translucent(style.ACCENT, 0.7), "line": {"width": 0}},
        "hovertext": hover,
        "hoverinfo": "text",
        "showlegend": False,
    }
    ticks = style.points(
        medians["median"],
        medians.family.map(row_of).astype(float) + _TALLEST_BAR / 2,
        [f"Median {rounded(value)}" for value in medians["median"]],
        {"color": style.CONTRARY, "symbol": "triangle-up", "size": 8},
    )
    low, high = table.low.min(), table.high.max()
    across = style.axis(
        plain(table.measure.iloc[0], 32),
        **marks,
        range=[low - (high - low) / 50, high + (high - low) / 50],
        side="top",
        showgrid=True,
        nticks=5,
    )
    rows = style.row_axis(labels, range=[len(families) - 0.3, -0.6])
    height = 70 + _ROW_PIXELS * len(families)
    return style.figure([histogram, ticks], height, xaxis=across, yaxis=rows)


def family_map(table: pd.DataFrame, chosen: str, family_label: FamilyLabel) -> Figure:
    """From a `map_table`. Each point's customdata is its family's position among the centres."""
    centres, rows = table[table.kind == "centre"], table[table.kind == "row"]
    position = {family: index for index, family in enumerate(centres.family)}
    name_of = dict(zip(position, family_names(list(position), family_label), strict=True))

    def dots(part: pd.DataFrame, colour: str, size: int) -> dict[str, object]:
        return style.points(
            part["first"],
            part["second"],
            list(part.family.map(name_of)),
            {"color": colour, "size": size},
            customdata=list(part.family.map(position)),
        )

    own_centre = centres[centres.family == chosen]
    # A few far-out rows would squeeze every family into a corner.
    axes = ["first", "second"]
    reach = pd.concat([rows[axes].quantile([0.005, 0.995]), centres[axes]]).to_numpy()
    extent = np.ptp(reach, axis=0)
    across, up = np.c_[reach.min(axis=0) - 0.1 * extent, reach.max(axis=0) + 0.1 * extent].tolist()
    named = _with_room(pd.concat([own_centre, centres[centres.family != chosen]]), extent, name_of)
    above = named["second"] + extent[1] * _LINE_HEIGHT / 3
    names = [
        f"<b>{name_of[each]}</b>" if each == chosen else name_of[each] for each in named.family
    ]
    traces = [
        dots(rows[rows.family != chosen], style.FAINT, 4),
        dots(rows[rows.family == chosen], style.translucent(style.SELECTION, 0.6), 6),
        dots(centres, style.ACCENT, 10),
        dots(own_centre, style.SELECTION, 14),
        style.texts(named["first"], above, names, "top center"),
    ]
    return style.figure(
        traces,
        480,
        xaxis=style.axis(
            "First principal component of the inputs", showticklabels=False, range=across
        ),
        yaxis=style.axis("Second principal component", showticklabels=False, range=up),
    )


def _with_room(centres: pd.DataFrame, extent: np.ndarray, names: dict[str, str]) -> pd.DataFrame:
    """The centres whose names would cover no earlier name and no other centre, and the first."""
    places = centres[["first", "second"]].to_numpy() / np.where(extent > 0, extent, 1)
    reach = np.array([len(names[family]) for family in centres.family]) * _LETTER_WIDTH / 2
    kept = [0]
    for index in range(1, len(places)):
        across, up = (places - places[index]).T
        meets_name = (np.abs(across) < reach + reach[index]) & (np.abs(up) < _LINE_HEIGHT)
        covers_dot = (np.abs(across) < reach[index]) & (up > _LINE_HEIGHT / 4) & (up < _LINE_HEIGHT)
        if not meets_name[kept].any() and not covers_dot.any():
            kept.append(index)
    return centres.iloc[kept]
