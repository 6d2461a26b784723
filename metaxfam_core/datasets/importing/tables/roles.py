"""A dataset from a table, once the user has said which columns are the family and the targets."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.datasets import own_rows
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.assemble import (
    Chosen,
    assemble,
    choose_rows,
    in_one_family,
    stored_table,
)
from metaxfam_core.datasets.importing.manifest import codes_of, restore
from metaxfam_core.datasets.importing.source import reading
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.clusters import clustered
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.features import features_of
from metaxfam_core.datasets.importing.tables.gap_codes import check_gap_codes
from metaxfam_core.datasets.importing.tables.suggestions import exported_roles, suggest_columns
from metaxfam_core.datasets.importing.targets import target_in
from metaxfam_core.errors import UserError, listed

Names = str | Sequence[str]


def dataset_from_table(
    table: Table,
    family: str | None = None,
    targets: Names | None = None,
    features: Names | None = None,
    ignore: Names = (),
    classes: Names = (),
    clusters: int | None = None,
) -> Dataset:
    """Features are the embeddings or all other columns, less row ids, unless they are named.

    The families are a column, `clusters` of the inputs, or else the files. The columns in
    `classes` are targets too. An exported dataset knows its own roles.
    """
    coded, ignored = _resolved(table, classes), _resolved(table, ignore)
    target_names = list(dict.fromkeys([*_resolved(table, targets), *coded]))
    if table.manifest:
        own = exported_roles(table)
        family = family or (None if clusters else own["family"])
        target_names, coded = target_names or own["targets"], [*own["classes"], *coded]
        is_same = (family, target_names, {*coded}) == (
            own["family"],
            own["targets"],
            {*own["classes"]},
        )
        if is_same and features is None and not ignored and not clusters:
            return _restored(table, table.manifest, own)
    _check_roles(table, family, target_names, clusters)
    family = family and table.column_name(family)
    chosen = _resolved(table, features)
    roles = [*filter(None, [family]), *target_names, *chosen]
    if twice := {column for column, count in Counter(roles).items() if count > 1}:
        raise UserError(f"{listed(sorted(twice))} can be only one of family, target and feature.")
    if features is None:
        chosen = [column for column in table.embedded or table.frame if column not in roles]
    chosen = [column for column in chosen if column not in ignored]

    notes = list(table.notes)
    unused = [name for name in table.single_columns if name not in (*roles, *ignored)]
    if table.embeddings and features is None and unused:
        notes.append(f"Set aside {listed(unused)}, since the inputs are the embeddings.")
    labels = {target: target_in(table, target, target in coded, notes) for target in target_names}
    for target in target_names:
        check_gap_codes(table, target, table.numbers_and_words(target)[0].to_numpy(), notes)
    families = (
        np.full(len(table.frame), "all", object) if clusters else _family_names(table, family)
    )
    # A footnote in the family column is no row that waits for a label.
    families[empty_rows(table, [*target_names, *chosen])] = ""
    if clusters:
        together = _assembled(table, in_one_family(families, labels), chosen, features is not None)
        assert together.given is not None
        families[together.given.places], traits = clustered(together, clusters)
        notes += traits
    kept = choose_rows(families, labels, keep_lone=bool(clusters))
    names = pd.Series(pd.unique(kept.families))
    if len(gap_like := names[values.is_gap_among_words(names)]):
        notes.append(f"Took {listed(gap_like)} for the name of a family, not for a gap.")
    kept = replace(kept, notes=kept.notes + notes)
    return _assembled(table, kept, chosen, features is not None, family_column=family)


def empty_rows(table: Table, columns: list[str]) -> np.ndarray:
    """The positions of the rows that are empty in all of these columns."""
    bare = np.arange(len(table.frame))
    for column in columns:
        if len(bare):
            cells = table.frame[column].iloc[bare]
            bare = bare[(cells.isna() | (cells == "")).to_numpy(bool)]
    return bare


def _check_roles(
    table: Table, family: str | None, targets: list[str], clusters: int | None
) -> None:
    for gap in table.gaps:
        if column := gap.rpartition("=")[0]:
            table.column_name(column)
    if family is not None and clusters is not None:
        raise UserError("The families come from --family or from --clusters. Use one of them.")
    has_families = family is not None or clusters is not None or "family" in table.where
    if has_families and targets:
        return
    likely = suggest_columns(table)
    families, likely_targets = (
        listed(e[:3]) or "none fits" for e in (likely.families, likely.targets)
    )
    needs = [] if targets else [f"Name a target in --target (perhaps {likely_targets})."]
    if not has_families:
        clustering = "or make families from the inputs with --clusters"
        needs.insert(0, f"Name the family column in --family (perhaps {families}), {clustering}.")
    raise UserError(" ".join(needs))


def _assembled(
    table: Table, kept: Chosen, names: list[str], keep_ids: bool, **about: Any
) -> Dataset:
    # Features are read in the file's order, which spares a copy of the table if all rows stay.
    in_file, order = np.unique(kept.rows, return_inverse=True)
    frame, places = table.frame, table.places
    aside = frame.drop(frame.index[in_file])
    found = features_of(
        replace(table, frame=frame.iloc[in_file]) if len(aside) else table, names, keep_ids
    )
    inputs = stored_table(list(found.columns.values()), table.name, order)
    about |= {"source": table.how_read.get("inputs", table.name), "how_read": table.how_read}
    about |= {"units": found.units, "gaps": list(table.gaps)}
    # The dataset gives back its labels and plain numbers, but not those of a row that it lacks.
    is_written = (aside.notna() & (aside != "")).any()
    elsewhere = {name for name in (*found.plain, *kept.given_labels) if not is_written[name]}
    written = frame.assign(
        **{name: own_rows.plain_labels(each) for name, each in kept.given_labels.items()}
    )
    return assemble(
        kept,
        inputs,
        places["row"].to_numpy()[kept.rows],
        about,
        found.notes,
        columns=tuple(found.columns),
        categories=found.categories,
        given=own_rows.keep(written, places, kept.rows, elsewhere),
    )


def _restored(table: Table, manifest: dict[str, Any], roles: dict[str, Any]) -> Dataset:
    """An exported dataset, as it was."""
    if manifest["own_names"]:
        # The export has blanks where the user's codes stood, and says which words are classes.
        table = replace(table, gaps=(*map(str, manifest["about"].get("gaps", ())), "NA"))
        labels = {t: target_in(table, t, t in roles["classes"], []) for t in roles["targets"]}
        kept = choose_rows(_family_names(table, None), labels, keep_lone=True)
        names = [table.column_name(name) for name in manifest["columns"]]
        return replace(_assembled(table, kept, names, True), about=manifest["about"])
    known = [
        codes_of(table.column(column), classes)
        if (classes := manifest["classes"].get(target)) is not None
        else table.numbers(column)
        for column, target in zip(roles["targets"], manifest["targets"], strict=False)
    ]
    stored = table.frame.iloc[:, 1 + len(known) :]
    dtype = np.float32 if (stored.dtypes == np.float32).all() else float
    with reading(table.name):
        inputs = np.ascontiguousarray(stored.to_numpy(dtype))
    return restore(
        manifest, table.column(roles["family"]).to_numpy(object), inputs, np.array(known)
    )


def _resolved(table: Table, names: Names | None) -> list[str]:
    wanted = [] if names is None else [names] if isinstance(names, str | int) else names
    columns = (table.embeddings.get(name) or [table.column_name(name)] for name in wanted)
    return list(dict.fromkeys(chain.from_iterable(columns)))


def _family_names(table: Table, column: str | None) -> np.ndarray:
    """Names as written, but with dates and decimal commas in one spelling."""
    if column is None:
        return np.array(values.as_text(table.where["family"]), object)
    text = table.column(column)
    names = text[text != ""].drop_duplicates()
    respelled = names
    if table.decimal == "," and names.str.fullmatch(r"-?\d+(?:,\d+)?").all():
        respelled = names.str.replace(",", ".")
    # Dates that could be read in two ways still name families as they stand.
    with suppress(UserError):
        times = values.dates(names, table.at)
        if times.notna().all() and times.is_unique:
            respelled = values.as_text(times.dt.tz_localize(None))
    spelling = dict(zip(names, respelled, strict=True)) | {"": ""}
    codes, distinct = text.factorize()
    return np.array([spelling[name] for name in distinct], object)[codes]
