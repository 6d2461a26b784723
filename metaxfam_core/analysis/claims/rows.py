"""A table of results as checked rows: one for each source, unseen target and setting."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.errors import UserError, counted, listed

# What tells one table of errors from another, besides the budget.
GROUPS = ("dataset", "target", "model", "preprocessing")
_JOINER = re.compile(r"\s+\+\s+")


@dataclass(frozen=True)
class Columns:
    """Which of a table's columns is which. Those of `GROUPS` may be empty."""

    source: str
    unseen: str
    score: str
    criteria: Sequence[str]
    lower_is_better: Sequence[str] = ()
    dataset: str = ""
    target: str = ""
    model: str = ""
    preprocessing: str = ""

    def as_in(self, table: Table) -> "Columns":
        """In the table's own spelling."""
        own = {
            role: (name and table.column_name(name))
            if isinstance(name, str)
            else list(dict.fromkeys(map(table.column_name, name)))
            for role, name in vars(self).items()
        }
        found = Columns(**own)  # type: ignore[arg-type]
        if not (found.source and found.unseen and found.score and found.criteria):
            raise UserError("Name a column in each of --source, --unseen, --score and --criterion.")
        used = pd.Series([found.source, found.unseen, *found.numbers, *found.groups.values()])
        if len(twice := used[used.duplicated()]):
            raise UserError(f"Column {twice.iloc[0]!r} is named for two roles. Give it one.")
        if strays := [name for name in found.lower_is_better if name not in found.numbers]:
            raise UserError(
                f"{listed(strays)} in --lower-is-better is neither the score nor a criterion."
            )
        return found

    @property
    def key(self) -> str:
        return repr(self)

    @property
    def numbers(self) -> list[str]:
        return [self.score, *self.criteria]

    @property
    def groups(self) -> dict[str, str]:
        return {role: vars(self)[role] for role in GROUPS if vars(self)[role]}

    def sign(self, column: str) -> int:
        """It turns the column into one where lower is better."""
        return 1 if column in self.lower_is_better else -1


def read_rows(table: Table, columns: Columns, notes: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """`GROUPS`, `members` and `unseen`; and the score and criteria, where lower is better."""
    numbers = np.column_stack([columns.sign(c) * table.numbers(c) for c in columns.numbers])
    named = {"source": columns.source, "unseen": columns.unseen} | columns.groups
    rows = pd.DataFrame({role: table.column(column) for role, column in named.items()})
    is_filled = (rows != "").any(axis=1).to_numpy() | ~np.isnan(numbers).all(axis=1)
    rows, numbers = rows[is_filled], numbers[is_filled]
    for role, column in named.items():
        if len(blank := rows.index[rows[role] == ""]):
            raise UserError(
                f"{table.at(blank[0])}: column {column!r} is empty. Fill it in, or remove the row."
            )
    if len(endless := rows.index[np.isinf(numbers[:, 0])]):
        raise UserError(f"{table.at(endless[0])}: {columns.score!r} is infinite. Empty the cell.")
    for role in GROUPS:
        rows[role] = values.in_one_spelling(rows[role], f"{role}s", notes) if role in rows else ""
    rows["target"] = rows.target if columns.target else columns.score
    rows = _with_members(rows, notes)
    _refuse_repeats(table, rows, columns)
    is_seen = np.array([u in m for u, m in zip(rows.unseen.tolist(), rows.members, strict=True)])
    if count := int(np.count_nonzero(is_seen)):
        notes.append(f"Set aside {counted(count, 'row')} whose target is part of the source.")
    rows, numbers = rows[~is_seen.astype(bool)], numbers[~is_seen.astype(bool)]
    for column, gaps in zip(columns.numbers, np.isnan(numbers).T, strict=True):
        if gaps.all():
            raise UserError(f"{table.name} has no value in column {column!r} for an unseen target.")
        if gaps.any():
            notes.append(
                f"{column!r} is missing in {gaps.sum():,} of {len(gaps):,} rows, first at "
                f"{table.at(rows.index[gaps][0])}."
            )
    is_scored = ~np.isnan(numbers[:, 0])
    return rows[is_scored], numbers[is_scored]


def _with_members(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Sources and targets are spelt as one list, since a family may be both."""
    codes, sources = rows.source.factorize()
    split = partial(_parts, targets=set(map(values.folded, rows.unseen.unique())))
    parts = pd.Series(list(map(split, sources)), dtype=object)
    written = pd.concat([rows.unseen, parts.take(codes).explode()], ignore_index=True).astype("str")
    spelt = values.in_one_spelling(written, "names", notes)
    is_first = ~written.duplicated()
    usual = dict(zip(written[is_first], spelt[is_first], strict=True))
    members = parts.map(lambda names: tuple(sorted({usual[name] for name in names})))
    return rows.assign(members=members.to_numpy()[codes], unseen=spelt.array[: len(rows)])


def _parts(source: str, targets: set[str]) -> list[str]:
    """A plus with no spaces joins only targets' names, so ResNet+aug stays one source."""
    parts = [part.strip() for part in source.split("+")]
    if values.folded(source) in targets:
        return [source]
    return parts if targets.issuperset(map(values.folded, parts)) else _JOINER.split(source)


def _refuse_repeats(table: Table, rows: pd.DataFrame, columns: Columns) -> None:
    keys = rows.assign(members=rows.members.factorize()[0])[[*GROUPS, "members", "unseen"]]
    if not len(repeats := rows.index[keys.duplicated()]):
        return
    first = rows.index[(keys == keys.loc[repeats[0]]).all(axis=1)][0]
    both = table.frame.loc[[first, repeats[0]]]
    used = [columns.source, columns.unseen, *columns.numbers, *columns.groups.values()]
    apart = [name for name in both.columns.drop(used) if both[name].nunique() > 1]
    remedy = "Remove one, or average them."
    if apart:
        remedy += (
            f" They differ in {listed(apart)}, which may belong in --model, --dataset, --target "
            "or --preprocessing."
        )
    raise UserError(
        f"{table.at(repeats[0])}: its source, target and model repeat {table.at(first)}. {remedy}"
    )
