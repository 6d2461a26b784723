"""The criteria that apply to a pool: built in, plugged in and uploaded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module

from metaxfam_core.criteria.definition import BUILT_IN, Criterion, Need
from metaxfam_core.criteria.rehearsal import REHEARSAL
from metaxfam_core.criteria.uploaded import uploaded_criteria
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.storage import plugins

_KINDS = (
    "distribution",
    "transport",
    "discrimination",
    "labelled_transport",
    "leep",
    "geometry",
    "response",
    "anisotropy",
    "probe.learners",
    "probe.classes",
    "chance",
)
_GROUP_ORDER = ("published", "added", "control")


def _forms() -> list[Criterion]:
    """Every form of every built-in criterion, in the order in which they are shown."""
    for kind in _KINDS:
        import_module(f"{__package__}.{kind}")

    def place(each: Criterion) -> tuple[int, int]:
        return _GROUP_ORDER.index(each.group), _KINDS.index(each.cost.__module__.split(".", 2)[2])

    return sorted(BUILT_IN, key=place)


def built_in_criteria() -> dict[str, Criterion]:
    """Each name's first form, which is for numbers. To cost a pool, use `applicable_criteria`."""
    found: dict[str, Criterion] = {}
    for each in _forms():
        found.setdefault(each.name, each)
    return found


def applicable_criteria(pool: Pool) -> dict[str, Criterion]:
    """The built-in criteria that apply to a pool, each in the form that fits its target."""
    return {each.name: each for each in _forms() if each.applies(pool)}


def with_rehearsal(criteria: Mapping[str, Criterion]) -> dict[str, Criterion]:
    """It comes just before the controls."""
    ours = {name: each for name, each in criteria.items() if each.group != "control"}
    return ours | {REHEARSAL.name: REHEARSAL} | dict(criteria)


def left_out(pool: Pool) -> list[str]:
    """A sentence for each need of the built-in criteria that this pool or its target lacks."""
    applicable = applicable_criteria(pool)
    labels: dict[str, list[str]] = {}
    for name, each in built_in_criteria().items():
        if name not in applicable and isinstance(each.applies, Need):
            labels.setdefault(each.applies.words, []).append(each.label)
    return [f"Left out, as they need {need}: {', '.join(each)}." for need, each in labels.items()]


def available_criteria(
    pool: Pool, dataset: str, plugin_paths: Sequence[str] = (), names: Sequence[str] = ()
) -> tuple[dict[str, Criterion], list[str]]:
    """The criteria by name (only `names`, if given), and a sentence for each that is broken."""
    built_in, found = built_in_criteria(), with_rehearsal(applicable_criteria(pool))
    problems = plugins.problems(plugin_paths)
    for name, own in (
        uploaded_criteria(dataset) | plugins.registered(Criterion, plugin_paths)
    ).items():
        try:
            if name in (*built_in, REHEARSAL.name):
                raise UserError("That name belongs to a built-in criterion.")
            if own.label.casefold() in {each.label.casefold() for each in found.values()}:
                own = replace(own, label=f"{own.label} (yours)")
            if own.applies(pool):
                found[name] = replace(own, copies={})
        except Exception as error:
            problems.append(f"The criterion {name} was left out. {plugins.describe(error)}")
    for name in names:
        if name not in found and name in built_in:
            need = getattr(built_in[name].applies, "words", "")
            raise UserError(f"The criterion {name} does not apply here, since it needs {need}.")
        if name not in found:
            error_text = str(unknown_name("criterion for this dataset", name, found))
            raise UserError(" ".join([error_text, *problems]))
    return ({name: found[name] for name in names} or found), problems
