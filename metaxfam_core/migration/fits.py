"""The fit store's part of the migration.

Format 1 listed its series under "catalogue:", and kept each kind of fit under a prefix of its own.
A series whose 0.1.0 fits were outdated had a second id, marked `corrected`, for its sound ones.
"""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import count, product
from typing import Any

import numpy as np

from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.errors import UserError
from metaxfam_core.migration.outdated import is_outdated
from metaxfam_core.storage import fit_store, workspace
from metaxfam_core.storage.digest import digest
from metaxfam_core.storage.fit_files import FitFile, write_fit_file
from metaxfam_core.storage.fit_store import Failure, Result
from metaxfam_core.study.keys import Series
from metaxfam_core.study.listing import ListedStudy, read_list
from metaxfam_core.study.plan import pool_of
from metaxfam_core.study.rows import FOLDS, Rows
from metaxfam_core.study.spec import Study

_Lines = list[dict[str, Any]]


def migrate_fits() -> list[str]:
    """In one transaction. Returns a sentence for each model whose outdated fits were set aside."""
    catalogue = fit_store.entries("catalogue")
    if not catalogue:
        return []
    old: dict[tuple[Series, bool], _Lines] = defaultdict(list)
    for text in catalogue.values():
        with suppress(ValueError, TypeError, KeyError):  # A damaged line was never read.
            fields = (line := json.loads(text))["series"]
            line["is_checked"], corrected = "corrected" in fields, fields.pop("corrected", False)
            old[Series(**fields), corrected].append(line)
    pools, prefixes = _pools(old), list(fit_store.revisions())
    sound, outdated, stale = {}, {}, [f"catalogue:{name}" for name in catalogue]
    for (series, corrected), lines in old.items():
        labelled = pools.get(series.pool)
        old_id = digest(*series.parts, True) if corrected else series.id
        own = [prefix for prefix in prefixes if prefix.endswith(f"/{old_id}")]
        # With its data gone, there is no telling, so it is not passed off as sound.
        if any(line["is_checked"] for line in lines) or (
            labelled and not is_outdated(labelled, series)
        ):
            own = [prefix for prefix in own if prefix not in map(series.prefix, (False, True))]
            sound[series] = lines, _converted(series, labelled, own)
        else:
            outdated[series] = lines
        stale += [f"{prefix}:{key}" for prefix in own for key in fit_store.own_keys(prefix)]
        stale += [f"revision:{prefix}" for prefix in own]
    notes = _set_aside(outdated)
    with fit_store.writing() as cache:
        for key in stale:
            cache.delete(key)
        for version, source in fit_store.entries("adopted").items():
            cache.delete(f"adopted:{version}")
            fit_store.record_source(version, source)
        for series, (lines, results) in sound.items():
            for prefix, found in results.items():
                fit_store.put(prefix, found)
            fit_store.record(_index(series, lines))
            if series.version.startswith("source-"):
                fit_store.record_source(series.version, series.version.partition(".")[0])
    return notes


def _pools(old: dict[tuple[Series, bool], _Lines]) -> dict[str, LabelledPool]:
    """Those that are needed and can still be made: of the listed studies, and each usual one."""
    unsure = (line for lines in old.values() for line in lines)
    names = {line["dataset"] for line in unsure if not (line["is_checked"] and line["budget"])}
    listed = [each.study for each in read_list()[0] if each.study.dataset in names]
    pools = {}
    for study in (*map(Study, names), *listed):
        with suppress(UserError):
            labelled = pool_of(study)
            pools[labelled.id] = labelled
    return pools


def _converted(
    series: Series, labelled: LabelledPool | None, prefixes: list[str]
) -> dict[str, dict[str, Result]]:
    """What these prefixes hold, under today's keys. A "check" only repeated a fit, and goes."""
    converted: dict[str, dict[str, Result]] = defaultdict(dict)
    for prefix in prefixes:
        for key, result in fit_store.own_results(prefix).items():
            match prefix.partition("/")[0].split(" "):
                case ["fit" | "predictions" as output]:
                    converted[series.prefix(output == "predictions")][key] = result
                case ["compare", way, labels, barred]:
                    pick, left_out = (Rows.from_key(each).families for each in (key, barred))
                    rows = Rows(pick, int(labels), left_out, "pilot" in way, way == "spread")
                    converted[series.prefix()][rows.key] = result
                case ["split"] if labelled and not isinstance(result, Failure):
                    converted[series.prefix()] |= _folds(labelled, series.target, result)
    return converted


def _folds(labelled: LabelledPool, target: str, scores: np.ndarray) -> dict[str, Result]:
    """Only each split's pooled score was kept. Its loss is shared equally, to give that score."""
    folds: dict[str, Result] = {}
    for (distinct, by_family), score in zip(product((False, True), repeat=2), scores, strict=True):
        rows = [Rows(fold=n + 1, by_family=by_family, distinct=distinct) for n in range(FOLDS)]
        scored = np.concatenate([each.scored(labelled, target) for each in rows])
        loss = (1 - score) * labelled.pool.kind_of(target).yardstick(
            labelled.labels[target][scored]
        )
        folds |= {each.key: np.array([loss / FOLDS]) for each in rows}
    return folds


def _set_aside(outdated: dict[Series, _Lines]) -> list[str]:
    """As the imported scores of a model such as "forest-outdated", which a listed study shows."""
    groups: dict[tuple[str, str, str], list[Series]] = defaultdict(list)
    for series in outdated:
        if fit_store.own_keys(series.prefix()):
            groups[series.pool, series.model, series.version].append(series)
    names: dict[tuple[str, str], str] = {}
    for (pool, model, _), members in groups.items():
        numbered = (f"{model}-outdated{f'-{n}' if n > 1 else ''}" for n in count(1))
        name = next(each for each in numbered if (pool, each) not in names)
        names[pool, name], results = model, {}
        index: dict[str, Any] = {}
        for series in members:
            index |= _index(renamed := replace(series, model=name), outdated[series])
            results[renamed.prefix()] = {
                key: np.array([]) if isinstance(found, Failure) else found
                for key, found in fit_store.own_results(series.prefix()).items()
            }
        path = workspace.writable_folder("scores") / f"{pool}.{name}.npz"
        write_fit_file(path, FitFile(index, results))
    for listed in read_list()[0]:
        own_pool = listed.old_pool or listed.pool_now
        kept = {model: name for (pool, name), model in names.items() if pool == own_pool}
        if kept.keys() & listed.study.models:
            study = replace(listed.study, models=tuple(kept.get(m, m) for m in listed.study.models))
            title = f"{listed.title} (outdated)"
            ListedStudy(study, title, listed.created, old_pool=listed.old_pool).save()
    return [
        f"Some fits of {model} from release 0.1.0 may depend on the data's units. They are kept "
        f"as the model {name}. Run their study again to refit them."
        for name, model in {name: model for (_, name), model in names.items()}.items()
    ]


def _index(series: Series, lines: _Lines) -> dict[str, Any]:
    entries = (
        fit_store.index_entry(series, e["budget"], e["dataset"], e["seconds"]) for e in lines
    )
    return {name: line for each in entries for name, line in each.items()}
