"""Charts of how far settings agree, and of what each family does."""

import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import style
from metaxfam_core.figures.labels import FamilyLabel, Names, number, span
from metaxfam_core.figures.style import plain

_MOST_FAMILIES = 40


def agreement_figure(table: pd.DataFrame, names: Names) -> Figure:
    """The agreement table of one target and budget, as a triangle."""
    columns, rows = (list(dict.fromkeys(side)) for side in (table.a, table.b))

    def label(column: str) -> str:
        return plain(names.column(*column.split("/")), 26)

    x, y = table.a.map(columns.index), table.b.map(rows.index)
    hover = [
        f"{label(row.a)} against {label(row.b)}<br>ρ = {number(row.rho)} "
        f"({span(row.low, row.high)}) over {row.n:,} subsets"
        for row in table.itertuples()
    ]
    traces = [
        style.tiles(x, y, [style.rho_colour(rho) for rho in table.rho], hover),
        style.texts(x, y, [number(rho) for rho in table.rho], "middle center"),
    ]
    return style.figure(
        traces,
        44 * len(rows) + 130,
        xaxis=style.category_axis(
            [label(each) for each in columns], tickangle=-35, ticklabeloverflow="allow"
        ),
        yaxis=style.row_axis([label(each) for each in rows]),
    )


def factors_figure(table: pd.DataFrame) -> Figure:
    y = range(len(table))
    traces = [style.spans(table.criterion_agreement, table.subset_agreement, y, style.FAINT, 3)]
    for column, name, colour, symbol in (
        ("subset_agreement", "Ranking of subsets", style.ACCENT, "circle"),
        ("criterion_agreement", "Ranking of criteria", style.CONTRARY, "diamond"),
    ):
        hover = [
            f"{name}: median ρ = {number(rho)} over {pairs} pairs of settings"
            for rho, pairs in zip(table[column], table.pairs, strict=True)
        ]
        marker = {"color": colour, "size": 13, "symbol": symbol}
        traces.append(style.points(table[column], y, hover, marker, name=name))
    lowest = min(0, table[["subset_agreement", "criterion_agreement"]].fillna(0).min(axis=None))
    return style.figure(
        traces,
        44 * len(table) + 110,
        xaxis=style.axis(
            "Agreement before and after (1: nothing moves)",
            range=[lowest - 0.05, 1.05],
            showgrid=True,
        ),
        yaxis=style.row_axis([f"Change the {factor}" for factor in table.factor]),
    )


def families_figure(table: pd.DataFrame, family_label: FamilyLabel) -> Figure:
    """Two panels that share their rows: who decides the score, and who is worth training on."""
    shown = table.head(_MOST_FAMILIES)
    labels = style.plain_labels(map(family_label, shown.family))
    decides = [f"The worst family in {number(100 * share, 0)}% of fits" for share in shown.decides]
    worth = [f"Its subsets' mean percentile: {number(value, 0)}" for value in shown.worth]
    colours = [style.ACCENT if value > 50 else style.CONTRARY for value in shown.worth]
    traces = [
        style.bars(100 * shown.decides, decides, style.NEUTRAL),
        style.bars(shown.worth - 50, worth, colours, base=50, xaxis="x2"),
    ]
    return style.figure(
        traces,
        22 * len(shown) + 70,
        xaxis=style.axis("Fits where it is the worst family, %", domain=[0, 0.46], showgrid=True),
        xaxis2=style.axis("Mean percentile of subsets with it", domain=[0.54, 1], showgrid=True),
        yaxis=style.row_axis(labels),
    )
