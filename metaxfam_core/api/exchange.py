"""Tables of subsets that go out to be filled in, and come back as a criterion or a model."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import ACCURACY, BALANCED, R2, RMSE, moments
from metaxfam_core.criteria.registry import built_in_criteria, with_rehearsal
from metaxfam_core.criteria.uploaded import CostKey, costs_folder, save_costs, uploaded_criteria
from metaxfam_core.datasets.export import with_lists_joined
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.formats import read_table
from metaxfam_core.datasets.importing.tables.values import folded
from metaxfam_core.errors import UserError, listed, unknown_name
from metaxfam_core.figures.labels import model_label
from metaxfam_core.models.registry import trainable_models
from metaxfam_core.storage import fit_store, workspace
from metaxfam_core.storage.digest import digest
from metaxfam_core.storage.fit_files import FitFile, write_fit_file
from metaxfam_core.study.keys import Series
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import Study, StudyLike, as_names, as_study
from metaxfam_core.study.subsets import Subset

Key = TypeVar("Key")

_JOINERS = (" + ", "+", ";", "|", ",")
_MOST_NAME_PARTS = 8


def planned_subsets(study: StudyLike) -> pd.DataFrame:
    """What a model trained elsewhere must cover: one record a target, subset and unseen family."""
    plan = make_plan(as_study(study))
    records = [
        (target, plan.family_names(subset), plan.labelled.families[family])
        for target, subset in product(plan.study.targets, _planned(plan))
        for family in plan.scope.scored
        if family not in subset
    ]
    kinds = list(map(plan.labelled.pool.kind_of, plan.study.targets))
    scores = {each.column: np.nan for each in (R2, ACCURACY, BALANCED) if each.kind in kinds}
    return pd.DataFrame(records, columns=["target", "families", "unseen"]).assign(**scores)


def cost_template(results: Results) -> pd.DataFrame:
    fitted = (tuple(row) for fits in results.fits.values() for row in fits.subsets)
    families = [results.plan.family_names(subset) for subset in dict.fromkeys(fitted)]
    if results.score.combine != "each":
        return pd.DataFrame({"families": families, "cost": np.nan})
    scored = results.plan.family_names(results.plan.scope.scored)
    records = [(each, name, np.nan) for each in families for name in scored if name not in each]
    return pd.DataFrame(records, columns=["families", "unseen", "cost"])


def import_costs(
    dataset: str,
    source: Source | pd.DataFrame,
    name: str,
    replace: bool = False,
    plugins: Sequence[str] = (),
    encoding: str | None = None,
) -> int:
    """Add a criterion from a table of `families` and `cost`, and count its costs."""
    plan = make_plan(Study(dataset, plugins=as_names(plugins)))
    uploaded = uploaded_criteria(dataset)
    _check_name("criterion", name, with_rehearsal(built_in_criteria()), uploaded, replace)
    table = table_from(source, ReadOptions(encoding=encoding))
    names = [tuple(plan.family_names(subset)) for subset in _subsets(table, plan)]
    targets = models = unseen = [""] * len(names)
    if column := _column(table, "target", "targets"):
        targets = known_names(table, column, ["", *plan.labelled.labels])
    if column := _column(table, "model", "models"):
        # A model may come from another study's plug-in or pool, and so be known only to the store.
        stored = [entry["series"]["model"] for entry in fit_store.index().values()]
        known = dict.fromkeys(["", *plan.models, *stored])
        models = known_names(table, column, known, lambda name: model_label(name, plan.models))
    if _column(table, "unseen"):
        unseen = known_names(table, "unseen", ["", *plan.labelled.families], plan.family_label)
    keys: Iterable[CostKey] = zip(targets, map(str.casefold, models), names, unseen, strict=True)
    costs = _by_key(table, keys, table.numbers("cost"), "cost")
    save_costs(dataset, name, costs)
    return len(costs)


def uploaded_costs(dataset: str) -> dict[str, str]:
    """What each uploaded criterion holds, by its name."""
    return {name: each.summary for name, each in uploaded_criteria(dataset).items()}


def delete_costs(dataset: str, name: str) -> None:
    workspace.remove(workspace.folder(costs_folder(dataset)) / f"{name}.json")


def import_scores(
    study: StudyLike,
    source: Source | pd.DataFrame,
    name: str,
    replace: bool = False,
    encoding: str | None = None,
) -> int:
    """Add a model trained elsewhere, from `planned_subsets` with its scores; count its fits.

    The scores are `r2` or `rmse` for numbers, and `accuracy`, `balanced_accuracy` or both for
    classes. Each becomes an error sum, so the model is read like any other, on raw inputs.
    """
    plan = make_plan(as_study(study))
    labelled, trainable = plan.labelled, trainable_models(plan.study.plugins)
    _check_name("model", name, trainable, plan.models.keys() - trainable, replace)
    table = table_from(source, ReadOptions(encoding=encoding))
    subsets = _subsets(table, plan)
    unseen = map(
        labelled.families.index, known_names(table, "unseen", labelled.families, plan.family_label)
    )
    targets = [plan.study.targets[0]] * len(subsets)
    if (column := _column(table, "target", "targets")) or len(plan.study.targets) > 1:
        targets = known_names(table, column or "target", labelled.labels)
    keys = list(zip(targets, subsets, unseen, strict=True))
    kinds = list(map(labelled.pool.kind_of, targets))
    metrics = [RMSE if _column(table, RMSE.column) else R2]
    metrics += [each for each in (ACCURACY, BALANCED) if _column(table, each.column)] or [ACCURACY]
    metrics = [each for each in metrics if each.kind in kinds]

    sums: dict[str, dict[Subset, np.ndarray]] = {}
    given, count = [], len(labelled.families)
    for metric in metrics:
        applies = [kind == metric.kind for kind in kinds]
        values, (lowest, highest) = (
            np.where(applies, table.numbers(metric.column), np.nan),
            metric.bounds,
        )
        if (impossible := (values < lowest) | (values > highest)).any():
            line, value = table.frame.index[impossible][0], values[impossible][0]
            hint = " Give a share from 0 to 1." if metric.bounds == (0, 1) else ""
            raise UserError(f"{table.at(line)}: {metric.column} cannot be {value:g}.{hint}")
        given.append(sorted(_by_key(table, keys, values, metric.column).items()))
        for (target, subset, family), value in given[-1]:
            width = count * metric.kind.totals_a_family
            fit = sums.setdefault(target, {}).setdefault(subset, np.full(width, np.nan))
            fit[count * metric.part + family] = metric.total(
                value, moments(labelled, target), family
            )
    version = digest(*given, *(each.column for each in metrics))
    index: dict[str, Any] = {}
    results = {}
    for target, fits in sums.items():
        series = Series(labelled.id, target, name, version, "raw", plan.study.seeds[0])
        # A planned subset that was left out counts as missing, and does not end the prefix.
        absent = dict.fromkeys(_planned(plan), np.array([]))
        results[series.prefix()] = {
            Rows(subset).key: fit for subset, fit in (absent | fits).items()
        }
        for budget in {len(subset) for subset in fits}:
            index |= fit_store.index_entry(series, budget, plan.study.dataset, None)
    path = workspace.writable_folder("scores") / f"{labelled.id}.{name}.npz"
    write_fit_file(path, FitFile(index, results))
    return sum(map(len, sums.values()))


def _planned(plan: Plan) -> list[Subset]:
    budgets = plan.study.budgets
    return [subset for k in budgets for subset in plan.scope.subsets(k, plan.draws(k)).values()]


def table_from(source: Source | pd.DataFrame, options: ReadOptions) -> Table:
    """A DataFrame may hold a subset as a list of names."""
    is_frame = isinstance(source, pd.DataFrame)
    return read_table(with_lists_joined(source) if is_frame else source, options)


def _column(table: Table, *names: str) -> str | None:
    """The first of these columns that holds anything."""
    present = filter(table.has_column, names)
    return next((name for name in present if (table.column(name) != "").any()), None)


def _check_name(
    kind: str, name: str, fixed: Collection[str], own: Collection[str], replace: bool
) -> None:
    workspace.checked_name(kind, name)
    if name in fixed:
        raise UserError(f"{name!r} already names a built-in or plugged-in {kind}. Choose another.")
    if folded(name) in map(folded, own) and not (replace and name in own):
        raise UserError(
            f"A {kind} named {name!r} exists. Choose another name, or ask to replace it."
        )


def _spellings(known: Collection[str], label: Callable[[str], str]) -> dict[str, str]:
    """Each name as it is spelt; and, where unambiguous, in any letter case or as pages show it."""
    loose = {(folded(spelling), name) for name in known for spelling in (name, label(name))}
    meanings = Counter(spelling for spelling, _ in loose)
    return {text: name for text, name in loose if meanings[text] == 1} | {n: n for n in known}


def known_names(
    table: Table, column: str, known: Collection[str], label: Callable[[str], str] = str
) -> list[str]:
    spellings, names = _spellings(known, label), []
    for line, text in table.column(column).items():
        if (name := spellings.get(text, spellings.get(folded(text)))) is None:
            kind = "family" if column == "unseen" else column.removesuffix("s")
            problem = unknown_name(kind, text, filter(None, known)) if text else _empty(column)
            raise UserError(f"{table.at(line)}: {problem}")
        names.append(name)
    return names


def _subsets(table: Table, plan: Plan) -> list[Subset]:
    families = plan.labelled.families
    spellings = _spellings(families, plan.family_label)

    @cache
    def split(text: str, joiner: str) -> tuple[str, ...] | None:
        """A name may itself hold the joiner, so the longest name that fits comes first."""
        parts = text.split(joiner)
        for end in range(min(len(parts), _MOST_NAME_PARTS), 0, -1):
            head = joiner.join(parts[:end]).strip()
            name = spellings.get(head, spellings.get(folded(head)))
            rest = split(joiner.join(parts[end:]), joiner) if name and end < len(parts) else ()
            if name and rest is not None:
                return name, *rest
        return None

    column = _column(table, "families", "subset") or "families"
    if not table.has_column(column):
        raise UserError(
            f"{table.name} has no column 'families', which names each row's training families, "
            f"joined by ' + '. It has {listed(table.frame.columns)}."
        )
    subsets, longest = [], sum(len(spelling) + 3 for spelling in spellings)
    for line, text in table.column(column).items():
        if not text:
            raise UserError(f"{table.at(line)}: {_empty(column)}")
        short = len(text) <= longest
        names = next(filter(None, (split(text, joiner) for joiner in _JOINERS if short)), None)
        if names is None:
            parts = (part.strip() for part in text.split("+"))
            stranger = next((part for part in parts if folded(part) not in spellings), text)
            problem = unknown_name("family", stranger[:80], families)
            raise UserError(f"{table.at(line)}: {problem} Join a subset's names with ' + '.")
        subsets.append(tuple(sorted(set(map(families.index, names)))))
    return subsets


def _empty(column: str) -> str:
    return f"The {column} column is empty here. Fill it in, or remove the row."


def _by_key(table: Table, keys: Iterable[Key], values: np.ndarray, column: str) -> dict[Key, float]:
    found: dict[Key, float] = {}
    for line, key, value in zip(table.frame.index, keys, values.tolist(), strict=True):
        if not np.isnan(value) and found.setdefault(key, value) != value:
            raise UserError(f"{table.at(line)}: an earlier row gives this subset another {column}.")
    if not found:
        raise UserError(f"{table.name}: the {column} column is empty. Fill it in first.")
    return found
