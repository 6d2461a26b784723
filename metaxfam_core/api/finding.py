"""The finding, from the shipped results and the built-in criteria alone."""

import pandas as pd

from metaxfam_core.analysis.results import Source, read_results
from metaxfam_core.figures.finding import doubts as doubting
from metaxfam_core.figures.finding.parts import Story
from metaxfam_core.figures.finding.scenes import pairs_table, scenes_html
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.spec import read_study

_TOLD = (
    "metaxfam22-pairs",
    "metaxfam22-deduplicated",
    "metaxfam22-control",
    "metaxfam-d-pairs",
    "shifted-digits-pairs",
)


@cached
def story() -> Story:
    return {name: read_results(make_plan(read_study(name)), Source.SHIPPED) for name in _TOLD}


@cached
def scenes(base: str | None = None) -> str:
    """HTML whose links lead to the dashboard at the path `base`, or else a whole offline page."""
    return scenes_html(story(), base)


@cached
def doubts() -> list[doubting.Doubt]:
    return doubting.doubts(story())


def pairs() -> pd.DataFrame:
    return pairs_table(story()["metaxfam22-pairs"])
