"""The transfer matrix: each subset's score on each unseen family, with the criteria's costs."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from metaxfam_core.analysis.floor import constant_totals
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.evidence import Evidence
from metaxfam_core.study.setting import Setting

COST = "cost_"


def transfer_table(results: Results) -> pd.DataFrame:
    """`constant` is the score of the constant guess."""
    labelled, metric, frames = results.plan.labelled, results.score.metric, []
    for setting, fits in results.fits.items():
        totals = {"score": fits.totals, "constant": constant_totals(labelled, fits)}
        tables = {k: metric.value(metric.family_errors(v, fits.labels)) for k, v in totals.items()}
        tables |= {
            COST + name: results.costs(name, setting).values[fits.positions]
            for name in results.criteria
        }
        counted = fits.counted(results.score) & ~np.isnan(tables["score"])
        frames.append(_by_case(setting, fits.subsets, counted, labelled.families, tables))
    return _with_score_name(frames, metric.column)


def claimed_table(evidence: Evidence, score: str, sign: int) -> pd.DataFrame:
    """Of a table of results, whose errors are its scores times the sign."""
    frames = []
    for setting, errors in evidence.errors.items():
        tables = {"score": sign * errors.values} | {
            COST + name: evidence.costs(name, setting).values[errors.ids]
            for name in evidence.criteria
        }
        frames.append(_by_case(setting, errors.subsets, errors.counted, evidence.families, tables))
    return _with_score_name(frames, score)


def _by_case(
    setting: Setting,
    subsets: np.ndarray,
    counted: np.ndarray,
    families: Iterable[str],
    tables: Mapping[str, np.ndarray],
) -> pd.DataFrame:
    """One record a subset and counted family. A table has a column a family, or one for all."""
    (subset, family), names = np.nonzero(counted), np.array(list(families), object)
    members = pd.Series(list(map(sorted, names[subsets].tolist())), dtype=object)
    places = {"families": members.to_numpy()[subset], "unseen": names[family]}
    values = {
        name: np.broadcast_to(each, counted.shape)[subset, family].astype(float)
        for name, each in tables.items()
    }
    return pd.DataFrame(setting._asdict() | places | values)


def _with_score_name(frames: list[pd.DataFrame], name: str) -> pd.DataFrame:
    table = pd.concat(frames, ignore_index=True)
    table.insert(table.columns.get_loc("score") + 1, "score_name", name)
    return table
