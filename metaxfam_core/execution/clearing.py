"""Which stored fits a deletion would take, whose they are, and deleting them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from metaxfam_core.errors import UserError
from metaxfam_core.execution import queue
from metaxfam_core.storage import fit_store, workspace
from metaxfam_core.study.keys import Series
from metaxfam_core.study.listing import ListedStudy, read_list
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.rows import Rows

# A setting and seed on one pool, rehearsed or not. It has no version, so a study also claims its
# older series.
_Place = tuple[str, str, str, str, int, int, bool]


@dataclass(frozen=True)
class StoredSetting:
    """The fits of one series at one budget: a `line` of the index. `file` if imported."""

    dataset: str
    line: str
    series: Series
    place: _Place
    keys: frozenset[str]
    file: Path | None = None


@dataclass
class Clearing:
    """What would go, the studies that would lose by it, and how many fits stay for others."""

    fits: dict[Series, set[str]] = field(default_factory=lambda: defaultdict(set))
    emptied: set[str] = field(default_factory=set)
    files: set[Path] = field(default_factory=set)
    studies: list[ListedStudy] = field(default_factory=list)
    count: int = 0
    spared: int = 0

    def carry_out(self) -> None:
        groups = {each.study.id for each in self.studies}
        queue.stop_where(lambda request: request.group in groups, "Its fits were cleared.")
        for path in self.files:
            workspace.remove(path)
        if self.fits:
            keys = {
                series.prefix(predictions): doomed
                for series, doomed in self.fits.items()
                for predictions in (False, True)
            }
            fit_store.remove(keys, self.emptied)


def stored_settings() -> Iterator[StoredSetting]:
    files = fit_store.imported_files()
    for path in (None, *files):
        for name, line in (files[path].index if path else fit_store.own_index()).items():
            series, budget = Series(**line["series"]), line["budget"]
            if path:
                found = list(files[path].results.get(series.prefix(), ()))
            else:
                found = fit_store.own_keys(series.prefix()) + fit_store.own_keys(
                    series.prefix(True)
                )
            keys = frozenset(key for key in found if len(Rows.from_key(key).families) == budget)
            yield StoredSetting(line["dataset"], name, series, _place(series, budget), keys, path)


def of_models(chosen: Collection[tuple[str, str | None]], unused: bool) -> Clearing:
    """Of each dataset and model. With no model named, imported scores stay, since they cannot be
    computed again here.
    """
    datasets = {dataset for dataset, _ in chosen}

    def wanted(stored: StoredSetting, ours: set[str]) -> set[str]:
        models = (stored.series.model,) if stored.file else (stored.series.model, None)
        named = {dataset for dataset, model in chosen if model in models}
        return set(stored.keys) if stored.dataset in named else ours if named else set()

    return _clearing(wanted, lambda each: each.study.dataset in datasets and not unused)


def of_study(listed: ListedStudy) -> Clearing:
    return _clearing(
        lambda stored, ours: set() if stored.file else ours,
        lambda each: each.study.id == listed.study.id,
    )


def _clearing(
    wanted: Callable[[StoredSetting, set[str]], set[str]], may_lose: Callable[[ListedStudy], bool]
) -> Clearing:
    """`wanted` picks from a setting, given the fits that the studies which `may_lose` use there."""
    claims = {each: _claims(each) for each in read_list()[0]}
    everything, clearing = list(stored_settings()), Clearing()
    # A file of scores goes whole or not at all.
    needed = {
        s.file for s in everything for e in claims if s.place in claims[e] and not may_lose(e)
    }
    for stored in everything:
        used = {
            each: stored.keys & (claimed[stored.place] or stored.keys)
            for each, claimed in claims.items()
            if stored.place in claimed
        }
        asked = wanted(stored, {key for each in used if may_lose(each) for key in used[each]})
        doomed = asked.difference(*(keys for each, keys in used.items() if not may_lose(each)))
        if stored.file and asked:
            doomed = set() if stored.file in needed else set(stored.keys)
        clearing.spared += len(asked - doomed)
        if doomed:
            clearing.count += len(doomed)
            clearing.studies += [e for e in used if used[e] & doomed and e not in clearing.studies]
            if stored.file:
                clearing.files.add(stored.file)
            else:
                clearing.fits[stored.series] |= doomed
                clearing.emptied |= {stored.line} if doomed == stored.keys else set()
    return clearing


def _place(series: Series, budget: int) -> _Place:
    return series.pool, *series.setting(budget), series.seed, bool(series.stand_in)


def _claims(listed: ListedStudy) -> dict[_Place, set[str] | None]:
    """The fits that a study uses in each place. If it cannot be planned now, it claims all."""
    study = listed.study
    with suppress(UserError):
        if listed.has_its_data:
            planned = make_plan(study).fits
            return {_place(p.series, p.budget): {rows.key for rows in p.rows} for p in planned}
    grid = study.targets, study.models, study.preprocessing, study.budgets, study.seeds
    return dict.fromkeys(product([listed.old_pool or listed.pool_now], *grid, (False, True)))
