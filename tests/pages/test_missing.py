import streamlit as st
from streamlit.testing.v1 import AppTest

import metaxfam_core as mx
from pages.components.shared import missing
from tests.pages import inside
from tests.support import ROOT, saved, table_dataset

CRITERIA = f"""
import runpy
from pages.components.shared import url_state, waiting
waiting.begin_waiting()
url_state.begin_view("criteria")
runpy.run_path({str(ROOT / "pages" / "criteria.py")!r})
"""


def test_a_page_first_opened_as_a_study_ends_is_drawn_again(monkeypatch, inline):
    study = mx.Study(saved(table_dataset()), models=["ridge"])
    with inside.in_the_workers_place():
        mx.resume(inside.add_study(study))
    offer, timers = missing.offer_missing_settings, []

    def offer_once_it_has_ended(results):
        assert not results.rankable.settings
        mx.run(study, progress=False)
        assert not inside.queued_subsets()
        offer(results)

    monkeypatch.setattr(missing, "offer_missing_settings", offer_once_it_has_ended)
    monkeypatch.setattr(st, "set_page_config", lambda run_every: timers.append(run_every))
    app = AppTest.from_string(CRITERIA, default_timeout=90)
    app.query_params["dataset"] = study.dataset
    app.session_state["dataset_page"] = "another page"
    assert not app.run().exception
    assert timers
