"""Widgets whose values live in the URL, so that a link or a reload restores the view."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import streamlit as st

Option = TypeVar("Option")
Query = dict[str, list[str]]

_VIEW, _LEFT, _VERSIONS = "view", "left", "versions"
# Where one of these is unknown, the page shows other data than the link meant.
_NAMING = ("dataset", "study", "models", "targets", "families", "test_families", "criterion")
# A selection belongs to the view that it was made in, and outlasts only these changes.
_SELECTIONS = {"subset": {"subset", "show", "across"}}


@dataclass
class _View:
    """A page's query, what this run has `shown` for it, and the `unknown` values that it held."""

    page: str
    query: Query
    is_edited: bool
    shown: Query = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)


def begin_view(page: str) -> None:
    query, last = _browser_query(), st.session_state.get(_VIEW)
    if last and last.page != page:
        st.session_state.setdefault(_LEFT, {})[last.page] = last.query
    is_edited = bool(last and last.is_edited and (last.page, last.query) == (page, query))
    st.session_state[_VIEW] = _View(page, query, is_edited)


def keep_view() -> None:
    """For a timer or a button, which may send the URL from before a change made just now."""
    if _browser_query() != _view().query:
        _show(_view().query)


def resume(dataset: str | None, always: Sequence[str] = ()) -> None:
    """Brings back the choices that this page was left with, if they were made for this dataset.

    A link that makes choices of its own keeps them, and regains only those named in `always`.
    """
    query, left = _view().query, st.session_state.get(_LEFT, {}).pop(_view().page, None)
    if left and left.get("dataset") == query.get("dataset", [dataset]):
        _show({name: left[name] for name in left if not query or name in always} | query)


def unknown_names() -> list[str]:
    """What the link asked for in this run that the page could not show."""
    return list(dict.fromkeys(_view().unknown))


def texts(name: str) -> list[str]:
    return list(_view().query.get(name, []))


def read(
    name: str, options: Iterable[Option], default: Sequence[Option], known: Collection[str] = ()
) -> list[Option]:
    """The URL's values for `name`. Any other is passed over, and remarked on unless `known`."""
    view, asked = _view(), texts(name)
    by_text = {str(option): option for option in options}
    values = [by_text[text] for text in dict.fromkeys(asked) if text in by_text]
    # Once the user has changed the view, a lesser choice may lapse because of that change.
    if name in _NAMING or not view.is_edited:
        view.unknown += [t for t in asked if t and t not in by_text and t not in known]
    if not values and asked != [""]:
        values = list(default)
    view.shown[name] = _as_texts(values)
    return values


def write(**changes: Iterable[object]) -> None:
    """Writes the whole view, defaults too, so that a link outlives a change of defaults."""
    _write({name: _as_texts(values) for name, values in changes.items()})


def start_over(**choices: Iterable[object]) -> None:
    """Drops every choice but these."""
    _show({name: _as_texts(values) for name, values in choices.items()})


def choose_one(
    widget: Callable[..., Any],
    label: str,
    options: Sequence[Option],
    name: str,
    default: Option | None = None,
    resets: bool = False,
    clears: Sequence[str] = (),
    **arguments: Any,
) -> Option:
    """With `resets`, a change also drops every other choice, as a new dataset should.

    `clears` names the choices that only made sense under the old value.
    """
    fallback = default if default is not None and default in options else options[0]
    value = (read(name, options, [fallback]) or [fallback])[0]

    def changed(new: Option) -> None:
        if resets:
            start_over(**{name: [new]})
        else:
            _write({name: _as_texts([new])}, clears)

    if widget in (st.pills, st.segmented_control):
        arguments |= {"required": True, "default": value}
    else:
        arguments["index"] = list(options).index(value)
    widget(label, options, **_bound(name, value, changed), **arguments)
    return value


def choose_many(
    widget: Callable[..., Any],
    label: str,
    options: Sequence[Option],
    name: str,
    default: Sequence[Option],
    known: Collection[str] = (),
    **arguments: Any,
) -> list[Option]:
    """The chosen options, in the order that they are offered."""
    chosen = read(name, options, [option for option in default if option in options], known)
    if widget in (st.pills, st.segmented_control):
        arguments["selection_mode"] = "multi"
    widget(
        label,
        options,
        default=chosen,
        **_bound(name, chosen, lambda new: write(**{name: new})),
        **arguments,
    )
    return [option for option in options if option in chosen]


def choose_number(
    label: str, name: str, allowed: range, default: int | None, **arguments: Any
) -> Any:
    """With no default, it may be left empty."""
    asked = [text for text in texts(name) if text.isdecimal() and len(text) < 12]
    valid = [number for number in map(int, asked) if number in allowed]
    value = next(iter(read(name, valid, [] if default is None else [default])), default)

    def changed(number: int | None) -> None:
        write(**{name: [] if number is None else [number]})

    arguments |= {"value": value, "width": 135}
    st.number_input(label, allowed[0], allowed[-1], **_bound(name, value, changed), **arguments)
    return value


def _bound(name: str, value: object, changed: Callable[[Any], None]) -> dict[str, Any]:
    """The key and callback of a widget that is to show `value`, which it is given as its default.

    Setting a widget's value would undo a click made meanwhile, so one that must change is replaced.
    """
    versions = st.session_state.setdefault(_VERSIONS, {})
    key = f"url-{name}-{versions.get(name, 0)}"
    if key not in st.session_state or st.session_state[key] != value:
        versions[name] = versions.get(name, 0) + 1
        key = f"url-{name}-{versions[name]}"
    last = [value]

    def on_change() -> None:
        # A timer may still report a widget that has gone, which Streamlit takes for a change.
        if (new := st.session_state[key]) != last[0]:
            last[0] = new
            changed(new)

    return {"key": key, "on_change": on_change}


def _write(changes: Query, dropped: Sequence[str] = ()) -> None:
    """It builds on the session's view, since a quick second click sends an outdated URL."""
    dropped = [*dropped, *(name for name, kept in _SELECTIONS.items() if changes.keys() - kept)]
    query = _view().query | _view().shown | changes
    _show({name: query[name] for name in query if name not in dropped})


def _show(query: Query) -> None:
    """In one step, so that one press of Back undoes it."""
    view = _view()
    view.query, view.shown, view.is_edited = query, {}, True
    st.query_params.from_dict(query)


def _view() -> _View:
    return cast(_View, st.session_state[_VIEW])


def _browser_query() -> Query:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _as_texts(values: Iterable[object]) -> list[str]:
    return [str(value) for value in values] or [""]
