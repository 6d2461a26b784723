"""Widgets whose values live in the URL, so that a link or a reload restores the view."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar, cast

import streamlit as st

Option = TypeVar("Option")
Query = dict[str, list[str]]

_VIEW, _LEFT = "view", "left"
_serial = count()
# Where one of these is unknown, the page shows other data than the link meant.
_NAMING = ("dataset", "study", "models", "targets", "families", "test_families", "criterion")
# A selection belongs to the view that it was made in, and outlasts only these changes.
_SELECTIONS = {"subset": {"subset", "show", "across"}, "at": set()}
# Streamlit does not say whether Back or Forward began a run, so the browser notes when one did.
_NOTE_MOVES = """export default ({ setStateValue }) => {
  const note = () => setStateValue("moved", Date.now());
  addEventListener("popstate", note);
  return () => removeEventListener("popstate", note);
};"""


@dataclass
class _Widget:
    """The `value` that it was last known to show, and what to do with a new one."""

    key: str
    value: object
    changed: Callable[[Any], None]
    read: Callable[[Any], object]


@dataclass
class _View:
    """A page's query as we last knew it, and the earlier ones that a browser may still send."""

    page: str
    query: Query
    moved: object
    is_arriving: bool
    anchor: str = ""
    is_told: bool = True
    superseded: list[Query] = field(default_factory=list)
    widgets: dict[str, list[_Widget]] = field(default_factory=dict)
    # What this run has shown for each name, and the values in the query that it could not show.
    shown: Query = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)


def begin_view(page: str) -> None:
    """A timer or a quick second click reruns the page with the URL from before the last change.

    So a superseded query counts only when Back or Forward brought it. That news comes in a later
    message than the query, so the browser's URL is left alone meanwhile.
    """
    note_moves = st.components.v2.component("history", js=_NOTE_MOVES)
    moved = note_moves(key="history", on_moved_change=lambda: None).moved
    view, asked = (
        st.session_state.get(_VIEW),
        {name: st.query_params.get_all(name) for name in st.query_params},
    )
    has_moved = bool(view and view.moved != moved)
    if not view or view.page != page:
        # A link may name a heading of its page in `at`, and in `back` one to return to.
        named = view.query.get("back") if view and asked else None
        [anchor, *_] = named or asked.get("at", [""])
        view = st.session_state[_VIEW] = _View(page, asked, moved, not has_moved, anchor)
    elif asked != view.query and (has_moved or asked not in view.superseded):
        view.query, view.superseded, view.shown, view.is_told = asked, [], {}, True
    if not view.is_told:  # The run that changed the query was cut short.
        _show(view.query)
    _take_changes()
    view.moved, view.shown, view.unknown = moved, {}, []


def resume(dataset: str | None, always: Sequence[str] = ()) -> None:
    """Brings back the choices that this page was left with for this dataset.

    A link that makes choices of its own keeps them, and regains only those named in `always`.
    """
    view = _view()
    [name, *_] = view.query.get("dataset", [str(dataset)])
    if view.is_arriving and (earlier := _left_with(name)):
        _show({k: earlier[k] for k in earlier if not view.query or k in always} | view.query)
    view.is_arriving = False
    if "dataset" in view.query:
        st.session_state.setdefault(_LEFT, {})[view.page, name] = view.query


def _left_with(dataset: str) -> Query:
    return cast(Query, st.session_state.get(_LEFT, {}).get((_view().page, dataset), {}))


def arrival_anchor() -> str:
    """The heading to show, in the run that opens a page."""
    view = _view()
    anchor, view.anchor = view.anchor, ""
    return anchor if re.fullmatch("[a-z-]+", anchor) else ""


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
    if name in _NAMING or not view.superseded:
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
    known: Collection[str] = (),
    **arguments: Any,
) -> Option:
    """With `resets`, a change drops every other choice for those last made under the new value.

    `clears` names the choices that only made sense under the old value.
    """
    fallback = default if default is not None and default in options else options[0]
    value = (read(name, options, [fallback], known) or [fallback])[0]

    def changed(new: Option) -> None:
        if resets:
            _show(_left_with(str(new)) | {name: [str(new)]})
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
    key, on_change = bind(f"url-{name}", value, changed)
    return {"key": key, "on_change": on_change}


def bind(
    name: str,
    value: object,
    changed: Callable[[Any], None],
    read: Callable[[Any], object] = lambda state: state,
) -> tuple[str, Callable[[], None]]:
    """The key and callback of a widget that is to show `value`, which it is given as its default.

    Setting a widget's value would undo a click made meanwhile, so one that must change is replaced.
    `read` finds the value in the widget's state.
    """
    widgets = _view().widgets.setdefault(name, [])
    if widgets and widgets[-1].value == value:
        widgets[-1].changed = changed
    else:
        # The one before can still be clicked until the browser hears of this one.
        widgets[:] = [*widgets[-1:], _Widget(f"{name}-{next(_serial)}", value, changed, read)]
    return widgets[-1].key, _take_changes


def _take_changes() -> None:
    """Every run looks at every widget, since the next click can cut a run's callbacks short."""
    for widget in [each for named in _view().widgets.values() for each in named]:
        if widget.key not in st.session_state:
            continue
        if (new := widget.read(st.session_state[widget.key])) != widget.value:
            widget.changed(new)
            widget.value = new


def _write(changes: Query, dropped: Sequence[str] = ()) -> None:
    dropped = [*dropped, *(name for name, kept in _SELECTIONS.items() if changes.keys() - kept)]
    query = _view().query | _view().shown | changes
    _show({name: query[name] for name in query if name not in dropped})


def _show(query: Query) -> None:
    """In one step, so that one press of Back undoes it."""
    view = _view()
    view.superseded = [each for each in (*view.superseded[-20:], view.query) if each != query]
    view.query, view.shown, view.is_told = query, {}, False
    st.query_params.from_dict(query)
    view.is_told = True


def _view() -> _View:
    return cast(_View, st.session_state[_VIEW])


def _as_texts(values: Iterable[object]) -> list[str]:
    return [str(value) for value in values] or [""]
