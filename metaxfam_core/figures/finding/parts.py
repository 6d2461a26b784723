"""What the scenes and the doubts share: the settings that they tell of, and links to those."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from metaxfam_core.analysis import published
from metaxfam_core.analysis.rankings import criteria_table
from metaxfam_core.analysis.results import Results
from metaxfam_core.study.setting import Setting

FOREST = Setting("C22", "forest", "raw", 2)
CNN = FOREST._replace(model="cnn")
# The built-in studies' shipped results, by name.
Story = Mapping[str, Results]


def records(results: Results, criteria: Sequence[str], settings: Sequence[Setting]) -> pd.DataFrame:
    """The criteria table for these settings and criteria, in that order."""
    indexed = criteria_table(results.only(settings)).set_index([*Setting._fields, "criterion"])
    return indexed.loc[[(*each, name) for each in settings for name in criteria]].reset_index()


def with_published(results: Results, settings: Sequence[Setting]) -> pd.DataFrame:
    known = [published.MMD_RHO.get(each, np.nan) for each in settings]
    return records(results, ["mmd"], settings).assign(published=known)


def link_to(results: Results, settings: Sequence[Setting], chart: str, **more: str) -> str:
    """The address of that chart on the Criteria page, below the dashboard's own."""
    study = results.plan.study
    columns = (list(dict.fromkeys(map(str, column))) for column in zip(*settings, strict=True))
    grid = dict(zip(("targets", "models", "preprocessing", "budgets"), columns, strict=True))
    chosen = {"dataset": study.dataset, "study": study.id, "score": results.score.name} | more
    return f"criteria?{urlencode(grid | chosen | {'at': chart}, doseq=True)}"
