"""A chart with its data to download."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st
from plotly.graph_objects import Figure

from metaxfam_core.datasets.export import table_bytes
from metaxfam_core.figures.printed import format_table
from metaxfam_core.figures.style import CONFIG
from pages.components.shared import url_state


def chart(
    figure: Figure,
    table: pd.DataFrame,
    name: str,
    note: str = "",
    on_click: Callable[[Any], None] | None = None,
) -> None:
    """`name` keys the chart and names its file. `on_click` gets the clicked point's customdata."""
    least_width = figure.layout.meta["least_width"]
    with st.container(gap="xxsmall"):
        with st.container(key=f"chart-{name}", gap=None):
            st.grid(1, min_column_width=least_width or "auto", wrap=False).cell().plotly_chart(
                figure,
                config=CONFIG | {"toImageButtonOptions": {"format": "svg", "filename": name}},
                alt=name.replace("-", " "),
                **(_clickable(figure, name, on_click) if on_click else {}),
            )
        if least_width:
            st.html("<p class='sideways'>Scroll sideways to see it all.</p>")
        with st.container(
            horizontal=True, vertical_alignment="top", horizontal_alignment="right", wrap=False
        ):
            if note:
                st.caption(note, width="stretch")
            (downloads if "labels" in table.attrs else download)(lambda: table, name)


def _clickable(figure: Figure, name: str, on_click: Callable[[Any], None]) -> dict[str, Any]:
    """Streamlit reports a selection, which a second click on the same point would only undo.

    So the chart is bound to show this figure with nothing selected, and a click replaces it.
    """

    def selected(new: tuple[int, list[Any]]) -> None:
        for point in new[1]:
            if (values := figure.data[point["curve_number"]].customdata) is not None:
                on_click(values[point["point_index"]])

    drawn = hash(figure.to_json())
    key, on_select = url_state.bind(
        f"points-{name}", (drawn, []), selected, lambda state: (drawn, state.selection.points)
    )
    return {"key": key, "on_select": on_select, "selection_mode": "points"}


def downloads(table: Callable[[], pd.DataFrame], name: str, label: str = "") -> None:
    """As CSV, and as LaTeX for a paper."""
    with st.container(horizontal=True, gap="xsmall", width="content", wrap=False):
        download(table, name, f"{label}: CSV" if label else "CSV")
        download(table, name, "LaTeX", "tex")


def download(
    table: Callable[[], pd.DataFrame], name: str, label: str = "CSV", file_format: str = "csv"
) -> None:
    """The table is made only when the button is pressed."""

    def content() -> bytes:
        if file_format == "tex":
            return format_table(table(), "latex").encode()
        return table_bytes(table(), file_format)

    st.download_button(
        label,
        content,
        f"{name}.{file_format}",
        key=f"download-{name}-{file_format}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
        size="small",
    )
