"""The duplicate audit's charts."""

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import style
from metaxfam_core.figures.families import family_names
from metaxfam_core.figures.labels import FamilyLabel, number

_SPLIT_NAMES = {"random": "Random rows", "family": "Unseen families"}


def duplicates_by_family(table: pd.DataFrame, family_label: FamilyLabel) -> Figure:
    """From an `audit` table."""
    names = family_names(list(table.family), family_label)
    table = table.assign(rows=table.rows + table.unlabelled)
    hover = [
        f"<b>{name}</b><br>{row.distinct:,} distinct among {row.rows:,} rows"
        f"<br>{row.shared:,} rows also occur in another family"
        for name, row in zip(names, table.itertuples(), strict=True)
    ]
    copies = table.rows - table.distinct
    traces = [
        style.bars(table.distinct, hover, style.ACCENT, name="Distinct", showlegend=True),
        style.bars(copies, hover, style.FAINT, name="Copies", showlegend=True, base=table.distinct),
    ]
    return style.figure(
        traces,
        90 + 21 * len(table),
        xaxis=style.axis("Rows", showgrid=True),
        yaxis=style.row_axis(names),
    )


def coarsening_curve(table: pd.DataFrame) -> Figure:
    """From a `coarsening` table."""
    places, share = list(range(len(table))), table.duplicate_share
    hover = [
        f"{size} pixels a side: {distinct:,} distinct cells"
        for size, distinct in zip(table["size"], table.distinct, strict=True)
    ]
    traces = [
        style.line(places, share, style.ACCENT, width=2),
        style.points(places, share, hover, {"color": style.ACCENT, "size": 9}, cliponaxis=False),
        style.texts(places, share + 0.02, [f"{each:.0%}" for each in share], "top center"),
    ]
    sizes = [str(size) for size in table["size"]]
    return style.figure(
        traces,
        360,
        xaxis=style.category_axis(sizes, title="Pixels a side, from fine to coarse"),
        yaxis=style.axis(
            "Cells that are duplicates", range=[0, 1.1], tickformat=".0%", dtick=0.25, showgrid=True
        ),
    )


def split_scores(table: pd.DataFrame) -> Figure:
    """One bar for each record of `split`, `duplicates`, and `r2` or `accuracy`."""
    measure, values = "R²" if "r2" in table else "Accuracy", table.iloc[:, -1]
    names = table.split.map(_SPLIT_NAMES)
    if table.duplicates.any():
        names += np.where(table.duplicates, ", with duplicates", ", without duplicates")
    scores = [number(score) for score in values]
    colours = list(np.where(table.split == "random", style.NEUTRAL, style.ACCENT))
    words = {"text": scores, "textposition": "outside", "cliponaxis": False, "width": 0.65}
    low = min(0, values.min())
    margin = (1 - low) / 10
    return style.figure(
        [style.bars(values, [f"{measure} {score}" for score in scores], colours, **words)],
        70 + 42 * len(table),
        least_width=480,
        xaxis=style.axis(
            f"{measure} on the held-out rows (1 is perfect)",
            range=[low - margin * (low < 0), 1 + margin],
            showgrid=True,
        ),
        yaxis=style.row_axis(list(names)),
    )
