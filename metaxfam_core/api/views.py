"""What a page can show of a dataset, what is missing from it, and where its scores came from."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from metaxfam_core.analysis.fit_table import errors
from metaxfam_core.analysis.picks import picked_error
from metaxfam_core.analysis.results import Results, Source, rankable_settings
from metaxfam_core.analysis.scores import Score, scores_of
from metaxfam_core.analysis.verdicts import MOST_COPIES, copied_share
from metaxfam_core.api.progress import queued_studies
from metaxfam_core.cells.material import STIFFNESS_NAMES
from metaxfam_core.datasets import parts
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.execution.backends import fit_once
from metaxfam_core.storage.plugins import launch_plugins
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.listing import read_list
from metaxfam_core.study.plan import Plan, make_plan, study_of
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import REHEARSAL_NAME, Study, built_in_studies, read_study
from metaxfam_core.study.stand_ins.sources import COARSE

_REFITTED_SUBSETS = 3
_MOST_STAND_INS = 300
ALL = "all"


def studies_of(dataset: str) -> dict[str, tuple[str, Study]]:
    """Each study's name and content by its id, after `ALL`: the pool, with every plug-in."""
    named = [(each.name, each.study) for each in read_list()[0]]
    own = {s.id: (name, s) for name, s in [*named, *_built_in().items()] if s.dataset == dataset}
    # A study's plug-ins were named on this machine, never in a browser.
    plugins = [path for _, study in reversed(own.values()) for path in study.plugins]
    return {ALL: ("All stored fits", Study(dataset, plugins=(*launch_plugins(), *plugins)))} | own


def broadest_studies(names: Iterable[str]) -> dict[str, Study]:
    """For each dataset that has a study, the one with the most settings."""
    found = {name: [each for _, each in list(studies_of(name).values())[1:]] for name in names}

    def breadth(study: Study) -> int:
        return len(study.models) ** 2 * len(study.targets) * len(study.preprocessing)

    return {name: max(own, key=breadth) for name, own in found.items() if own}


def deduplicated_study(results: Results) -> Study | None:
    """Where duplicates spoil the verdicts, a study without them: a built-in one if it can."""
    if copied_share(results) <= MOST_COPIES:
        return None
    study = replace(study_of(results.plan, results.settings), deduplicate=True)
    ready = (s for s in _built_in().values() if (s.dataset, s.deduplicate) == (study.dataset, True))
    return next((each for each in ready if set(study.models) <= set(each.models)), study)


def aimed_at(study: Study, targets: Sequence[str]) -> Study:
    """For a view of all stored fits: on the rows of the first of these targets that has labels."""
    dataset = load_dataset(study.dataset)
    target = next((each for each in targets if each in parts.ready_targets(dataset)), None)
    usual = parts.default_target(dataset)
    if target is None or target in parts.studied(dataset, [usual]).targets:
        return study
    return replace(study, targets=(target,))


def offered_targets(plan: Plan, source: Source = Source.POOL) -> list[str]:
    """Those of the plan's pool, and for all stored fits also those that have other rows."""
    ready = parts.ready_targets(load_dataset(plan.study.dataset)) if source == Source.POOL else []
    return list(dict.fromkeys([*ready, *plan.labelled.labels]))


def holdings(dataset: str, target: str) -> parts.Holdings:
    return parts.holdings(load_dataset(dataset), [target])


def offered_stand_ins(name: str, target: str) -> dict[str, str]:
    """What `stand_in` may name, each in words."""
    dataset = load_dataset(name)
    if dataset.kind.is_unit_cell:
        return {COARSE: "A coarse solve"} if target in STIFFNESS_NAMES else {}
    columns = dataset.given.columns if dataset.given else dataset.columns
    others = (each for each in columns if each not in (target, dataset.about.get("family_column")))
    return {each: f"The column {each}" for each in islice(others, _MOST_STAND_INS)}


def unrehearsed_studies(results: Results) -> list[Study]:
    """A study for each model, which together give these results the criterion `rehearsal`."""
    settings, plan = results.unrehearsed, results.plan
    queued = {s for each in _coming(plan) if each.study.rehearses for s in each.settings}
    by_model = {
        s.model: [e for e in settings if e.model == s.model] for s in settings if s not in queued
    }
    own = (study_of(plan, each) for each in by_model.values())
    return [replace(each, criteria=(REHEARSAL_NAME,), seeds=each.seeds[:1]) for each in own]


def offered_scores(plan: Plan, source: Source) -> dict[str, Score]:
    """Those for the kinds of target in a study, or in its whole dataset. The default is first."""
    targets = [*plan.study.targets, *(plan.labelled.labels if source == Source.POOL else ())]
    kinds = dict.fromkeys(map(plan.labelled.pool.kind_of, targets))
    return {name: each for kind in kinds for name, each in scores_of(kind).items()}


def scorable_targets(plan: Plan, score: str) -> list[str]:
    kind_of = plan.labelled.pool.kind_of
    return [each for each in plan.labelled.labels if score in scores_of(kind_of(each))]


def stored_settings(plan: Plan) -> list[Setting]:
    """Those with enough fits to rank, or on their way."""
    return [*rankable_settings(plan), *(s for each in _coming(plan) for s in each.settings)]


def work_left(results: Results) -> tuple[list[Study], list[Study]]:
    """The queued studies that are filling these results in, and new ones for what they leave."""
    plan = results.plan
    queued = [each for each in _coming(plan) if results.fits.keys() & each.settings]
    covered = {*results.rankable.fits, *(s for each in queued for s in each.settings)}
    missing = [s for s in results.fits if s not in covered and plan.models[s.model].build]
    # One study for each model, since that is usually where the gaps differ.
    by_model = {each.model: [s for s in missing if s.model == each.model] for each in missing}
    return [each.study for each in queued], [study_of(plan, each) for each in by_model.values()]


def refits_table(results: Results) -> pd.DataFrame:
    """The first few subsets' stored scores, beside those of a refit here, which is not stored."""
    plan, score, records = results.plan, results.score, []
    for setting, fits in results.fits.items():
        for row, subset in enumerate(map(tuple, fits.subsets[:_REFITTED_SUBSETS].tolist())):
            totals = getattr(fit_once(plan, Fit(fits.series, Rows(subset))), "totals", None)
            pair = errors(fits, score)[row], picked_error(fits, subset, totals, score)
            records.append((setting.model, plan.family_names(subset), *score.value(np.array(pair))))
    table = pd.DataFrame(records, columns=["model", "families", "stored", "refitted"])
    return table.assign(same=(table.stored - table.refitted).abs() <= 1e-6 * table.stored.abs())


def _built_in() -> dict[str, Study]:
    names = sorted(built_in_studies(), key=lambda name: name != "metaxfam22-pairs")
    return {name: read_study(name) for name in names}


def _coming(plan: Plan) -> list[Plan]:
    same = (each for each in queued_studies() if each.dataset == plan.study.dataset)
    return [each for each in map(make_plan, same) if each.labelled.id == plan.labelled.id]
