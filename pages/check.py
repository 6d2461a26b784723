"""Check a claim: verdicts from a table of results, with no dataset."""

import streamlit as st

from pages.components.check.reading import choose_claims
from pages.components.check.showing import show_claims

st.title("Check a claim")
st.html(
    "<p class='lead'>Does a criterion predict transfer in a table of results, such as a paper's? "
    "Give one row for each source, unseen target and model. Nothing is trained or stored.</p>"
)
if claims := choose_claims():
    show_claims(claims)
