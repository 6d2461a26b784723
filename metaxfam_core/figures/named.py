"""The charts of whole results by name, for reports and the API."""

from collections.abc import Callable

import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.analysis.agreement import ceilings_table, factors_table
from metaxfam_core.analysis.families import families_table
from metaxfam_core.analysis.rankings import criteria_table
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.verdicts import verdicts_table
from metaxfam_core.errors import UserError
from metaxfam_core.figures.agreement import factors_figure, families_figure
from metaxfam_core.figures.labels import Names
from metaxfam_core.figures.leaderboard import leaderboard_figure
from metaxfam_core.figures.matrix import matrix_figure, spread_figure
from metaxfam_core.figures.rankings import COLUMNS_A_CHART, rankings_figure
from metaxfam_core.study.setting import Setting


def ranking_charts(
    results: Results, target: str, budget: int, followed: str = ""
) -> list[tuple[Figure, pd.DataFrame]]:
    """The run settings of one target and budget, a few columns to a chart."""
    settings = [s for s in results.rankable.fits if (s.target, s.budget) == (target, budget)]
    charts = []
    for start in range(0, len(settings), COLUMNS_A_CHART):
        part = results.only(settings[start : start + COLUMNS_A_CHART])
        table, names = criteria_table(part), Names.of(part)
        figure = rankings_figure(table, names, followed, ceilings_table(part))
        charts.append((figure, names.attached_to(table)))
    return charts


def draw(results: Results, kind: str) -> Figure:
    if not results.rankable.fits:
        raise UserError("This study has too few stored fits to draw. Run it first.")
    return CHARTS[kind](results.rankable)


def _rankings(results: Results) -> Figure:
    first: Setting = results.settings[0]
    return ranking_charts(results, first.target, first.budget)[0][0]


def _tables(results: Results) -> tuple[pd.DataFrame, pd.DataFrame, Names]:
    return criteria_table(results), verdicts_table(results), Names.of(results)


CHARTS: dict[str, Callable[[Results], Figure]] = {
    "leaderboard": lambda results: leaderboard_figure(verdicts_table(results), Names.of(results)),
    "rankings": _rankings,
    "matrix": lambda results: matrix_figure(*_tables(results)),
    "regret": lambda results: spread_figure(*_tables(results), "regret"),
    "factors": lambda results: factors_figure(factors_table(results)),
    "families": lambda results: families_figure(families_table(results), results.plan.family_label),
}
