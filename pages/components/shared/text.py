"""Text for pages. Users' names go through `escape` for Markdown, and `html.escape` for HTML."""

import html
import re
from collections.abc import Iterable, Sequence

import streamlit as st

from metaxfam_core.figures.labels import GLOSSARY


def escape(text: object) -> str:
    """For any label, alert, caption or option that Streamlit renders as Markdown."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Addresses and :shortcodes: are found after unescaping, so an invisible joiner breaks them.
    return re.sub(r"(\\[:@](?=\S)|(?i:www))", "\\1\u2060", escaped)


def term(word: str, shown: str = "") -> str:
    """HTML for a glossary word that explains itself on hover."""
    return f'<abbr title="{html.escape(GLOSSARY[word])}">{html.escape(shown or word)}</abbr>'


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Every cell is HTML, so escape names first."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    st.html(f'<table class="plain"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>')
