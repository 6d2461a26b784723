"""Checking a claim from a table of results alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis import transfer
from metaxfam_core.analysis.claims.claims import Claims, read_claims
from metaxfam_core.analysis.claims.guesses import guessed_columns
from metaxfam_core.analysis.claims.rows import Columns
from metaxfam_core.analysis.claims.traps import traps
from metaxfam_core.analysis.results import Source as Fits
from metaxfam_core.analysis.statistics import comparisons
from metaxfam_core.analysis.statistics.evidence import Evidence, by_family, rank_criteria
from metaxfam_core.analysis.statistics.ranks import METHODS, known_method
from metaxfam_core.analysis.statistics.verdicts import judge_together
from metaxfam_core.api.exchange import table_from
from metaxfam_core.api.results import check_against, read, together
from metaxfam_core.datasets.export import with_lists_joined
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.errors import unknown_name
from metaxfam_core.figures import answers
from metaxfam_core.figures.labels import Names
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import as_names, read_study

_EXAMPLE_FAMILIES = 6
_EXAMPLE_CRITERIA = ("mmd", "nearest_neighbor", "pilot_probe", "random")
_OF_EVIDENCE: dict[str, Callable[[Evidence], pd.DataFrame]] = {
    "criteria": rank_criteria,
    "effects": comparisons.between_values,
    "differences": comparisons.between_settings,
    "each_family": by_family,
    "agreement": lambda evidence: comparisons.between_models(evidence.errors),
}
_TABLES = ("verdicts", "overall", "comparisons", *_OF_EVIDENCE, "transfer")


def check(
    file: Source | pd.DataFrame,
    source: str,
    unseen: str,
    score: str,
    criterion: str | Sequence[str],
    model: str | None = None,
    dataset: str | None = None,
    lower_is_better: str | Sequence[str] = (),
    table: str | None = None,
    correlation: str = "spearman",
    against: str | None = None,
    target: str | None = None,
    preprocessing: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    gap: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Judge criteria from one row for each source, unseen target and model: `verdicts`, unless
    another table is named. Higher is better in every column but those in `lower_is_better`.
    """
    method = known_method(correlation)
    groups = (each or "" for each in (dataset, target, model, preprocessing))
    numbers = as_names(criterion), as_names(lower_is_better or ())
    columns = Columns(source, unseen, score, *numbers, *groups)
    given = table_from(file, ReadOptions(decimal, sheet, encoding, gap=as_names(gap)))
    against = against and given.column_name(against)
    with threadpool_limits(1):
        return claims_table(read_claims(given, columns, method), table, against)


@cached
def opened(
    file: Source | None, decimal: str | None, encoding: str | None, gap: tuple[str, ...]
) -> tuple[Table, Columns]:
    """An upload, or else the example, and its likely columns."""
    table = table_from(file or example(), ReadOptions(decimal, encoding=encoding, gap=gap))
    return table, guessed_columns(table)


@cached
def claims_in(file: Source | None, options: Sequence[Any], columns: Columns, method: str) -> Claims:
    return read_claims(opened(file, *options)[0], columns, method)


def one_dataset(claims: Claims, name: str) -> Claims:
    return replace(
        claims, columns=replace(claims.columns, dataset=""), cases={name: claims.cases[name]}
    )


def claims_table(
    claims: Claims, table: str | None = None, against: str | None = None
) -> pd.DataFrame:
    if (table := check_against(table, against) or "verdicts") not in _TABLES:
        raise unknown_name("table", table, _TABLES)
    cases, notes = claims.cases, list(claims.notes)
    if table == "overall":
        found = judge_together(cases)
        notes += answers.dataset_effect(found, {})
    else:
        frames = {name: _table_of(claims, name, table, against) for name in cases}
        found = (
            together(frames, list(frames), table)
            if claims.columns.dataset
            else next(iter(frames.values()))
        )
    found.attrs["traps"] = traps(claims) if table in ("verdicts", "overall") else []
    notes += found.attrs["traps"]
    if table == "verdicts" and len(cases) > 1:
        notes.append("For one verdict over the datasets, use --table overall.")
    found.attrs["notes"] = notes + answers.naming(names_of(claims))
    return names_of(claims).attached_to(found)


def names_of(claims: Claims) -> Names:
    criteria, [case, *_] = claims.columns.criteria, claims.cases.values()
    return Names({name: name for name in criteria}, {}, method=METHODS[case.evidence.method])


def example() -> pd.DataFrame:
    """The shipped fits of the first few families of metaxfam-d, in the form that `check` reads."""
    settings = [Setting("C22", model, "raw", 2) for model in ("forest", "cnn")]
    results = read(make_plan(read_study("metaxfam-d-pairs")), None, settings, Fits.SHIPPED)
    criteria = {name: results.criteria[name] for name in _EXAMPLE_CRITERIA}
    table = transfer.transfer_table(replace(results, criteria=criteria))
    kept = set(load_dataset("metaxfam-d").families[:_EXAMPLE_FAMILIES])
    table = table[table.unseen.isin(kept) & table.families.map(kept.issuperset)]
    table = table.rename(columns={"families": "source", "score": "r2"})
    costs = [transfer.COST + name for name in criteria]
    table = with_lists_joined(table[["source", "unseen", "model", "r2", *costs]])
    return table.sort_values(["source", "unseen", "model"], ignore_index=True).round(6)


def _table_of(claims: Claims, dataset: str, table: str, against: str | None) -> pd.DataFrame:
    case, columns = claims.cases[dataset], claims.columns
    match table:
        case "verdicts":
            found = case.verdicts.copy()
            pooled = found.criterion.map(claims.pooled[dataset])
            return found.assign(rho_all_rows=pooled, reason=found.pop("reason"))
        case "comparisons":
            return comparisons.between_criteria(case.evidence, against)
        case "transfer":
            return transfer.claimed_table(case.evidence, columns.score, columns.sign(columns.score))
    return _OF_EVIDENCE[table](case.evidence)
