"""How sure the finding is: without duplicates, on other targets, and on other data."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.analysis.rankings import difference
from metaxfam_core.analysis.results import Results
from metaxfam_core.datasets.digits import CREDIT
from metaxfam_core.figures import style
from metaxfam_core.figures.answers import estimate_in_words
from metaxfam_core.figures.finding.parts import CNN, FOREST, Story, records, with_published
from metaxfam_core.figures.labels import Names, number, span
from metaxfam_core.figures.rankings import describe_rho

_PUBLISHED = {"symbol": "diamond-open", "size": 12, "color": style.NEUTRAL, "line": {"width": 2}}


class Doubt(NamedTuple):
    """`table` has records of the criteria table for MMD, each with a `label`."""

    name: str
    question: str
    answer: str
    table: pd.DataFrame
    figure: Figure


def doubts(story: Story) -> list[Doubt]:
    found = []
    for name, tell in (("duplicates", _duplicates), ("targets", _targets), ("digits", _digits)):
        question, answer, table = tell(story)
        figure = _intervals_figure(table, Names.of(story["metaxfam22-pairs"]))
        found.append(Doubt(name, question, answer, table, figure))
    return found


def _duplicates(story: Story) -> tuple[str, str, pd.DataFrame]:
    readings = {
        "No duplicates": story["metaxfam22-deduplicated"],
        "Control": story["metaxfam22-control"],
        "MetaXFam-D": story["metaxfam-d-pairs"],
    }
    pool = story["metaxfam22-pairs"].plan.labelled.pool
    copies = 1 - len(pool.distinct_inputs) / len(pool.input_index)
    clean, control, other = (
        estimate_in_words(*difference(each, "mmd", FOREST, CNN)[:3]) for each in readings.values()
    )
    left = len(readings["No duplicates"].plan.scope.families)
    answer = (
        f"{copies:.0%} of the images in the first four scenes are copies of another, which also "
        f"helps rehearsal there. Without them, {left} families remain, and MMD's drop from the "
        f"forest to the CNN is {clean}. A control with the same families and as many rows, copies "
        f"and all, gives {control}. MetaXFam-D, the other set of families, gives {other}."
    )
    tables = {name: records(each, ["mmd"], [FOREST, CNN]) for name, each in readings.items()}
    return "Is it only the duplicates?", answer, _labelled(tables, readings["Control"])


def _targets(story: Story) -> tuple[str, str, pd.DataFrame]:
    results = story["metaxfam22-pairs"]
    tables = {
        target: with_published(results, [each._replace(target=target) for each in (FOREST, CNN)])
        for target in ("C22", "C33", "C11")
    }
    shear, along_x = (span(*sorted(tables[target].rho)) for target in ("C33", "C11"))
    ridge, compressed = records(
        results, ["mmd"], [FOREST._replace(model="ridge"), FOREST._replace(preprocessing="pca")]
    ).rho
    answer = (
        "The scenes predict stiffness along y (C22). For shear (C33), MMD's ρ under the two models "
        f"is {shear}, and along x (C11) it is {along_x}. On C22, ridge regression gives "
        f"{number(ridge)}, and the forest on PCA gives {number(compressed)}."
    )
    return "Is it the same for other targets and models?", answer, _labelled(tables, results)


def _digits(story: Story) -> tuple[str, str, pd.DataFrame]:
    worst = story["shifted-digits-pairs"]
    readings = {"Worst family": worst, "Typical family": worst.asking("each")}
    tables = {name: records(each, ["mmd"], worst.settings) for name, each in readings.items()}
    extreme, typical = (span(each.rho.min(), each.rho.max()) for each in tables.values())
    answer = (
        f"We also classified handwritten digits, in {len(worst.plan.scope.families)} families that "
        f"are turned, moved, blurred and so on. Over four models, MMD's ρ runs from {extreme} for "
        f"the worst family, and from {typical} for a typical one. {CREDIT}"
    )
    return "Does it happen on other data?", answer, _labelled(tables, worst)


def _labelled(tables: Mapping[str, pd.DataFrame], results: Results) -> pd.DataFrame:
    table = pd.concat(tables, names=["label"]).reset_index("label").reset_index(drop=True)
    return table.assign(label=table.label + ", " + table.model.map(Names.of(results).model))


def _intervals_figure(table: pd.DataFrame, names: Names) -> Figure:
    """Published figures are hollow diamonds."""
    traces = [style.line([0, 0], [-0.6, len(table) - 0.4], style.NEUTRAL)]
    for model, rows in table.groupby("model", sort=False):
        colour, hover = (
            style.model_colour(model),
            [describe_rho(r, names) for r in rows.itertuples()],
        )
        traces += [
            style.spans(rows.low, rows.high, rows.index, style.translucent(colour, 0.4), 6),
            style.points(rows.rho, rows.index, hover, {"color": colour, "size": 12}),
        ]
    traces.append(
        style.texts(table.rho, table.index - 0.36, list(map(number, table.rho)), "middle center")
    )
    if len(known := table[np.isfinite(table.get("published", table.rho * np.nan))]):
        hover = [f"Published: {number(rho)}" for rho in known.published]
        traces.append(
            style.points(known.published, known.index + 0.3, hover, _PUBLISHED, name="Published")
        )
    return style.figure(
        traces,
        46 * len(table) + 90,
        xaxis=style.axis("MMD's ρ, with its 95% interval", range=[-1, 1], showgrid=True, dtick=0.5),
        yaxis=style.row_axis(list(table.label), range=[len(table) - 0.4, -0.7]),
    )
