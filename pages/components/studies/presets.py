"""Ready-made studies for the editor to start from."""

from dataclasses import replace

import streamlit as st

from metaxfam_core.api import studies
from metaxfam_core.storage.plugins import launch_plugins
from metaxfam_core.study.spec import Study, built_in_studies, built_in_summary, read_study
from pages.components.shared import url_state
from pages.components.shared.text import escape

_QUICK = "quick"
_TITLES = {
    _QUICK: "Quick look",
    "finding": "The finding",
    "metaxfam-d-pairs": "MetaXFam-D pairs",
    "metaxfam-d-fours": "MetaXFam-D fours",
    "metaxfam22-pairs": "MetaXFam-22 pairs",
    "metaxfam22-fours": "MetaXFam-22 fours",
    "metaxfam22-deduplicated": "MetaXFam-22 without duplicates",
    "metaxfam22-control": "MetaXFam-22 control, with duplicates",
    "ten-families": "Ten families",
    "shifted-digits-pairs": "Shifted digits pairs",
    "gapminder-pairs": "Gapminder pairs",
}


def starting_study(dataset: str) -> tuple[str | None, Study]:
    """The URL's preset, if it is one for this dataset, and the study that the controls change."""
    usual = Study(dataset, plugins=launch_plugins())
    built_in = {name: read_study(name) for name in built_in_studies()}
    own = [name for name, study in built_in.items() if study.dataset == dataset]
    name = next(iter(url_state.read("preset", [_QUICK, *own], [])), None)
    if name is None:
        return None, usual
    if name == _QUICK:
        # Sets of three are not among the shipped fits, so there is something to watch.
        budget = studies.plan(usual).scope.usual_budget(3)
        return name, replace(usual, models=("forest", "ridge"), budgets=(budget,), max_subsets=60)
    return name, replace(built_in[name], plugins=usual.plugins)


def show_presets(dataset: str, preset: str | None, is_changed: bool) -> None:
    """A preset shows as chosen until it is changed. Choosing it again undoes the changes."""
    st.session_state["preset"] = None if is_changed else preset

    def fill_editor() -> None:
        name = st.session_state["preset"]
        chosen = dataset if name in (None, _QUICK) else read_study(name).dataset
        url_state.start_over(section=["new"], dataset=[chosen], preset=[name] if name else [])

    st.pills(
        "Start from a preset",
        [_QUICK, *built_in_studies()],
        key="preset",
        format_func=lambda name: escape(_TITLES.get(name, name)),
        on_change=fill_editor,
    )
    if preset:
        start = "Your changes apply to this: " if is_changed else ""
        st.caption(escape(start + _summary(preset)))
    else:
        st.caption("Or set up your own grid below.")


def _summary(name: str) -> str:
    if name == _QUICK:
        return "Two fast models on up to 60 subsets of the chosen dataset. It takes seconds."
    return built_in_summary(name)
