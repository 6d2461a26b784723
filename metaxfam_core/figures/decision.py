"""What a user has, can get, should do and can expect: in sentences, and the forecast's chart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.analysis.advice.forecast import COVERAGE
from metaxfam_core.datasets.measures import Measure
from metaxfam_core.datasets.parts import Holdings
from metaxfam_core.figures import style
from metaxfam_core.figures.labels import FamilyLabel, counted, rounded, subset_label

NO_FORECAST = "A forecast takes three labelled families."
MOST_FAMILIES = 10


def what_is_had(held: Holdings) -> str:
    families = counted(len(held.labelled), "labelled family", "labelled families")
    return f"{families}, with {counted(held.labels, 'label')}." if held.labels else "No labels yet."


def what_can_be_got(held: Holdings) -> str:
    if not held.unlabelled:
        return "No family is left to buy, so this page shows what keeping to a few would give."
    more = counted(len(held.unlabelled), "more family", "more families")
    return f"Labels for {more}, at the prices below."


def training_in_words(names: Sequence[str], family_label: FamilyLabel) -> str:
    kept = counted(len(names), "family", "families")
    return f"To keep to {kept}, train on {subset_label(names, family_label)}." if names else ""


def purchase_in_words(table: pd.DataFrame, family_label: FamilyLabel, is_priced: bool) -> str:
    best = subset_label(table.families[0], family_label)
    return f"Buy {best}, for {table.price[0]:,g}." if is_priced else f"At equal prices, buy {best}."


def outcome_in_words(error: float, baseline: float, measure: Measure, model: str) -> str:
    return (
        f"Your pick gives an {measure.label} of {rounded(error)} on the other families ({model}). "
        f"Guessing gives {rounded(baseline)}."
    )


def forecast_in_words(table: pd.DataFrame, measure: Measure) -> str:
    new = table.iloc[-1]
    return (
        f"Today, an {measure.label} of {rounded(new.low)} to {rounded(new.high)} on a new family. "
        f"Guessing gives about {rounded(new.baseline)}."
    )


def forecast_figure(table: pd.DataFrame, measure: Measure, family_label: FamilyLabel) -> Figure:
    """The families that are expected to do worst, and last a new one, against a constant guess."""
    table = pd.concat([table[:-1].head(MOST_FAMILIES), table[-1:]])
    names, y = style.plain_labels(map(family_label, table.family)), np.arange(len(table))
    hover = [
        f"{name}: about {rounded(row.error)}, from {rounded(row.low)} to {rounded(row.high)}"
        for name, row in zip(names, table.itertuples(), strict=True)
    ]
    guess = style.line(
        [table.baseline.iloc[0]] * 2, [-0.5, len(y) - 0.5], style.NEUTRAL, dash="dash"
    )
    traces = [
        guess | {"name": "a constant guess, on your labelled families", "showlegend": True},
        style.spans(table.low, table.high, y, style.translucent(style.ACCENT, 0.45), 6),
        style.points(table.error, y, hover, {"color": style.ACCENT, "size": 10}),
    ]
    title = f"Expected {measure.label}, with its {COVERAGE:.0%} range"
    return style.figure(
        traces,
        23 * len(table) + 100,
        xaxis=style.axis(title, showgrid=True, rangemode="tozero"),
        yaxis=style.row_axis(names),
        showlegend=True,
    )
