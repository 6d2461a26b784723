"""What a step of the story is, and the phrases and links that steps share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.analysis import published
from metaxfam_core.analysis.rankings import criteria_table
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.jackknife import Estimate
from metaxfam_core.figures.labels import number, span
from metaxfam_core.study.setting import Setting

FOREST = Setting("C22", "forest", "raw", 2)
CNN = FOREST._replace(model="cnn")
RHO_AXIS = "ρ: how well it ranks the subsets"
_SLIGHT_CHANGE = 0.05
# The built-in studies' shipped results, by name.
Story = Mapping[str, Results]


@dataclass(frozen=True)
class Step:
    """`text` and `published` are HTML. `view` is the query of the same view on `page`."""

    name: str
    title: str
    text: str
    figure: Figure
    table: pd.DataFrame
    view: dict[str, list[str]]
    published: str = ""
    note: str = ""
    families: Sequence[str] = ()
    page: str = "criteria"


def records(results: Results, criteria: Sequence[str], settings: Sequence[Setting]) -> pd.DataFrame:
    """The criteria table for these settings and criteria, in that order."""
    indexed = criteria_table(results.only(settings)).set_index([*Setting._fields, "criterion"])
    return indexed.loc[[(*each, name) for each in settings for name in criteria]].reset_index()


def with_published(results: Results, settings: Sequence[Setting]) -> pd.DataFrame:
    known = [published.MMD_RHO.get(each, np.nan) for each in settings]
    return records(results, ["mmd"], settings).assign(published=known)


def spread(values: Collection[float]) -> str:
    return span(min(values), max(values))


def moves(before: float, after: float, plural: bool = False) -> str:
    verb = "move" if abs(after - before) < _SLIGHT_CHANGE else "rise" if after > before else "fall"
    return f"{verb}{'' if plural else 's'} from {number(before)} to {number(after)}"


def paired(gap: Estimate) -> str:
    return f"a paired difference of {number(gap.value)} ({span(gap.low, gap.high)})"


def view_of(results: Results, settings: Sequence[Setting], **more: str) -> dict[str, list[str]]:
    study = results.plan.study
    columns = (list(dict.fromkeys(map(str, column))) for column in zip(*settings, strict=True))
    grid = dict(zip(("targets", "models", "preprocessing", "budgets"), columns, strict=True))
    chosen = {"dataset": study.dataset, "study": study.id, "score": results.score.name} | more
    return grid | {name: [value] for name, value in chosen.items()}
