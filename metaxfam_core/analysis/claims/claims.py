"""Checked rows as the tables of errors and costs that the statistics take, for each dataset."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from metaxfam_core.analysis.claims.rows import GROUPS, Columns, read_rows
from metaxfam_core.analysis.statistics.evidence import Evidence
from metaxfam_core.analysis.statistics.ranks import spearman
from metaxfam_core.analysis.statistics.relabelling import roles_of
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable
from metaxfam_core.analysis.statistics.verdicts import Case
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.errors import UserError, counted, joined
from metaxfam_core.study.setting import Setting

# Of sources times targets times columns of numbers, over all settings.
MOST_VALUES = 50_000_000
MOST_MODELS = 100
_FEW = "Too few sources have a score."


@dataclass(frozen=True, eq=False)
class Claims:
    """`pooled` has, for each dataset and criterion, the correlation over all of its rows."""

    columns: Columns
    cases: dict[str, Case]
    pooled: dict[str, dict[str, float]]
    notes: list[str]


def read_claims(table: Table, columns: Columns, method: str) -> Claims:
    columns, notes = columns.as_in(table), list(table.notes)
    rows, numbers = read_rows(table, columns, notes)
    rows = rows.assign(budget=rows.members.map(len), source=rows.members.factorize()[0])
    _check_size(table.name, rows, len(columns.numbers))
    cases, pooled, lacking = {}, {}, 0
    for name, places in sorted(rows.groupby("dataset").indices.items()):
        evidence, unlisted = _evidence(rows.iloc[places], numbers[places], columns, method)
        cases[name], lacking = Case(evidence), lacking + unlisted
        score, *costs = numbers[places].T
        pooled[name] = {c: spearman(score, v) for c, v in zip(columns.criteria, costs, strict=True)}
    if lacking:
        notes.append(
            f"{counted(lacking, 'combination')} of source, target and model "
            f"{'has' if lacking == 1 else 'have'} no score. Each target ranks the sources it has."
        )
    return Claims(columns, cases, pooled, [_directions(columns), _contents(rows), *notes])


def _evidence(
    rows: pd.DataFrame, numbers: np.ndarray, columns: Columns, method: str
) -> tuple[Evidence, int]:
    """Of one dataset, with the number of scores that a full table would have besides."""
    unseen, targets = rows.unseen.factorize(sort=True)
    source, every = rows.members.factorize(sort=True)
    # Targets come first, so that a source that is never one needs no column.
    families = [*targets, *sorted(set(chain(*every)) - set(targets))]
    place = {name: at for at, name in enumerate(families)}
    sources = tuple(sorted({place[name] for name in chain(*every)}))
    errors, costs, lacking = {}, {}, 0
    sizes = np.array(list(map(len, every)))
    for key, own in sorted(rows.groupby(list(Setting._fields)).indices.items()):
        setting = Setting(*key)._replace(budget=int(key[-1]))
        of_budget = np.flatnonzero(sizes == setting.budget)
        members = np.array([[place[name] for name in each] for each in every[of_budget]])
        tables = np.full((numbers.shape[1], len(members), len(targets)), np.nan)
        tables[:, np.searchsorted(of_budget, source[own]), unseen[own]] = numbers[own].T
        is_known = ~np.isnan(tables[0])
        ids = np.flatnonzero(is_known.any(axis=1))
        errors[setting] = ErrorTable(
            ids, members[ids], sources, is_known[ids], tables[0, ids], "each", _FEW, is_ratio=False
        )
        costs[setting] = dict(zip(columns.criteria, map(CostTable, tables[1:]), strict=True))
        lacking += is_known.size - len(own) - np.count_nonzero(members < len(targets))
    roles = roles_of(families, sources, range(len(targets)))
    found = Evidence(columns.criteria, lambda c, s: costs[s][c], errors, families, roles, method)
    return found, int(lacking)


def _check_size(name: str, rows: pd.DataFrame, columns: int) -> None:
    own = rows.groupby("dataset")
    settings = rows.drop_duplicates(list(GROUPS)).groupby("dataset").size()
    if settings.max() > MOST_MODELS:
        raise UserError(
            f"{name} has {settings.max():,} models, or settings of them, in one dataset. The "
            f"limit is {MOST_MODELS}. A network that is being ranked belongs in --source."
        )
    size = columns * (own.source.nunique() * own.unseen.nunique() * settings).sum()
    if size > MOST_VALUES:
        raise UserError(
            f"As tables of sources by targets, {name} would hold {size:,} values, and the limit is "
            f"{MOST_VALUES:,}. If it holds several benchmarks, name their column in --dataset."
        )


def _directions(columns: Columns) -> str:
    sides = {
        word: [repr(name) for name in columns.numbers if columns.sign(name) == sign]
        for word, sign in (("higher", -1), ("lower", 1))
    }
    read = [f"{word} as better for {joined(names)}" for word, names in sides.items() if names]
    return f"Read {', and '.join(read)}. To change that, use --lower-is-better."


def _contents(rows: pd.DataFrame) -> str:
    nouns = {"source": "source", "unseen": "target", "model": "model", "dataset": "dataset"}
    counts = [counted(rows[column].nunique(), noun) for column, noun in nouns.items()]
    parts = counts if rows.dataset.nunique() > 1 else counts[:-1]
    return f"Judged {counted(len(rows), 'row')}, of {joined(parts)}, one target at a time."
