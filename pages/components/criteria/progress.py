"""What the Criteria page shows while a large study's criteria are being worked out."""

import html
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import isnan

import streamlit as st

from metaxfam_core.analysis.results import Results
from metaxfam_core.api.first_results import working_out
from metaxfam_core.figures import answers, labels

_WORKING = "Working out the criteria. This is slow only the first time."
_REDRAW_SECONDS = 0.5


@contextmanager
def showing_progress(results: Results) -> Iterator[None]:
    """The first results stay in view until the block has drawn the full ones."""
    # Results that are cached arrive before the first drawing is due.
    slot, due = st.empty(), time.monotonic() + _REDRAW_SECONDS
    for step in working_out(results, *answers.both_questions(results).values()):
        if time.monotonic() > due:
            due = time.monotonic() + _REDRAW_SECONDS
            with slot.container(border=True):
                st.progress(step.done / step.total, _WORKING)
                st.html(_first_results(results, step.subsets, step.first_rhos))
    with st.spinner(_WORKING):
        yield
    slot.empty()


def _first_results(results: Results, subsets: int, rhos: Mapping[str, float]) -> str:
    best_first = sorted(rhos, key=lambda name: 2 if isnan(rhos[name]) else -rhos[name])
    items = "".join(
        f"<li>{html.escape(results.criteria[name].label)} <b>{labels.number(rhos[name])}</b></li>"
        for name in best_first
    )
    return (
        f'<div class="answer first-results"><h3>First results: {results.score.label}</h3>'
        f"<small>Each criterion's mean correlation over the settings, on the first {subsets} "
        "subsets drawn. Subsets come in random order, so these are unbiased but rough. "
        f"{len(rhos)} of the {len(results.criteria)} criteria are in.</small><ul>{items}</ul></div>"
    )
