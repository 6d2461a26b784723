"""One HTML page of a study's results. It needs no network, and its policy allows none."""

import json
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from jinja2 import Environment, StrictUndefined
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from metaxfam_core.analysis.published import CREDIT
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.rule import VERDICTS
from metaxfam_core.analysis.verdicts import verdicts_table
from metaxfam_core.figures import answers, labels
from metaxfam_core.figures.leaderboard import leaderboard_key
from metaxfam_core.figures.methods import methods
from metaxfam_core.figures.named import CHARTS, draw, ranking_charts
from metaxfam_core.figures.provenance import provenance
from metaxfam_core.figures.style import CONFIG, VERDICT_COLOURS
from metaxfam_core.study.plan import study_of

_TEMPLATE = Path(__file__).with_name("report.html")
_LIBRARIES = ("metaxfam", "numpy", "scipy", "scikit-learn", "numba", "pandas")


def report_html(results: Results) -> str:
    charts = {kind: _html(draw(results, kind)) for kind in CHARTS if kind != "rankings"}
    views = dict.fromkeys((each.target, each.budget) for each in results.rankable.fits)
    rankings = {
        f"{labels.target_label(target)}; {labels.budget_label(budget)}": [
            _html(figure) for figure, _ in ranking_charts(results, target, budget)
        ]
        for target, budget in views
    }
    study = study_of(results.plan, results.rankable.settings)
    if (
        most := max(fits.positions.max(initial=0) + 1 for fits in results.fits.values())
    ) > study.max_subsets:
        study = replace(study, max_subsets=int(most))
    versions = {"Python": python_version()} | {name: version(name) for name in _LIBRARIES}
    versions |= {f"model {name}": results.plan.models[name].version for name in study.models}
    # The report is passed on, so it names plug-in files without the folders that they were in.
    study_file = study.to_toml()
    for path in study.plugins:
        study_file = study_file.replace(
            json.dumps(path, ensure_ascii=False), json.dumps(Path(path).name)
        )
    page = Environment(autoescape=True, undefined=StrictUndefined)
    return page.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        dataset=labels.dataset_label(study.dataset),
        results=results,
        today=date.today().isoformat(),
        provenance=provenance(results),
        verdicts=list(verdicts_table(results).itertuples()),
        answers=answers,
        methods=methods(results.rankable),
        names=labels.Names.of(results),
        p_value=labels.p_value,
        leaderboard_key=leaderboard_key(verdicts_table(results)),
        meanings=VERDICTS,
        colours=VERDICT_COLOURS,
        charts=charts,
        rankings=rankings,
        study_file=study_file,
        versions=versions,
        credit=CREDIT,
        plotly=get_plotlyjs(),
    )


def _html(figure: Figure) -> str:
    size = {"default_height": f"{figure.layout.height}px"}
    return str(figure.to_html(config=CONFIG, full_html=False, include_plotlyjs=False, **size))
