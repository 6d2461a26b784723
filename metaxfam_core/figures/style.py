"""The look that all figures share. Every colour here reads on both a light and a dark page."""

import html
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.analysis.statistics.chance import ALPHA

CONFIG = {
    "displaylogo": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg", "filename": "chart"},
    "showSendToCloud": False,
    "responsive": True,
}
MOST_POINTS = 2_000

ACCENT = "#6c64de"
CONTRARY = "#b8791c"
SELECTION = "#e0457b"
NEUTRAL = "#7d8594"
FAINT = "rgba(125,133,148,0.28)"
CLEAR = "rgba(0,0,0,0)"
CHANCE = "rgba(125,133,148,0.2)"
VERDICT_COLOURS = {
    "nothing learned": "#d1495b",
    "holds": ACCENT,
    "depends": CONTRARY,
    "unproven": NEUTRAL,
    "no signal": "#3d8f9b",
    "misleads": "#d1495b",
}

# Okabe and Ito's palette, which stays distinct under colour blindness.
_MODEL_COLOURS = {
    "forest": "#009e73",
    "cnn": "#d55e00",
    "ridge": "#1f7fc2",
    "knn": "#cc79a7",
    "mlp": "#e69f00",
    "boosting": "#56b4e9",
}
_OWN_MODEL_COLOURS = ("#999933", "#aa4499", "#44aa99", "#8c8c8c")


def model_colour(name: str) -> str:
    own = _OWN_MODEL_COLOURS[zlib.crc32(name.encode()) % len(_OWN_MODEL_COLOURS)]
    return _MODEL_COLOURS.get(name, own)


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"


def rho_colour(rho: float) -> str:
    if np.isnan(rho):
        return CLEAR
    return translucent(ACCENT if rho > 0 else CONTRARY, 0.05 + 0.75 * abs(rho))


def is_beyond_chance(table: pd.DataFrame) -> list[bool]:
    return list((table.p <= ALPHA) | ((table.rho < table.chance_low - 1e-5) & (table.p > 0.5)))


def plain(text: object, longest: int = 120) -> str:
    """Users' text for Plotly, which would otherwise render links, spans and templates in it."""
    text = " ".join(str(text).split())
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def plain_labels(texts: Iterable[object], longest: int = 26) -> list[str]:
    """As `plain`, but names that would be cut alike give up their shared start instead."""
    names = [" ".join(str(text).split()) for text in texts]
    labels = _told_apart(set(names), longest)
    return [plain(labels[name], len(labels[name])) for name in names]


def _told_apart(names: set[str], longest: int) -> dict[str, str]:
    alike: dict[str, set[str]] = defaultdict(set)
    labels: dict[str, str] = {}
    for name in names:
        alike[name[: longest - 1]].add(name)
    for start, group in alike.items():
        first = min(group)
        if len(group) == 1 or max(map(len, group)) <= longest:
            labels |= {name: name if len(name) <= longest else f"{start}…" for name in group}
            continue
        # Show where they part, from the start of that word if it is near.
        shared = _shared_start(group)
        near = range(shared - longest // 3, shared)
        cut = next((at for at in near if first[at].isalnum() > first[at - 1].isalnum()), near[0])
        # The start stays whole where other names begin as it does.
        others = (_shared_start([start, other]) for other in alike if other != start)
        head = start[: max([longest // 3, *(common + 1 for common in others)])]
        rests = _told_apart({name[cut:] for name in group}, max(longest - len(head) - 1, 12))
        labels |= {name: f"{head}…{rests[name[cut:]]}" for name in group}
    return labels


def _shared_start(names: Iterable[str]) -> int:
    places = zip(*names, strict=False)
    return sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, places))


def coloured(markup: str, colour: str) -> str:
    return f'<span style="color:{colour}">{markup}</span>'


def thinned(table: pd.DataFrame, most: int = MOST_POINTS) -> pd.DataFrame:
    """At most `most` evenly spaced rows, with the first and the last."""
    return table.iloc[np.linspace(0, len(table) - 1, min(most, len(table))).round().astype(int)]


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    usual = {"fixedrange": True, "automargin": True, "zeroline": False, "showgrid": False}
    return usual | {"title": {"text": title}, "gridcolor": "rgba(125,133,148,0.15)"} | options


def category_axis(labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """Labels at 0, 1, 2…, so that names that look like numbers or dates stay as they are."""
    return axis(
        tickmode="array", tickvals=list(range(len(labels))), ticktext=list(labels), **options
    )


def row_axis(labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """A category axis that reads from the top down."""
    return category_axis(labels, **{"range": [len(labels) - 0.5, -0.5]} | options)


def line(x: Sequence[Any], y: Sequence[Any], colour: str = FAINT, **style: Any) -> dict[str, Any]:
    """A trace that takes no part in hovering or the legend. None breaks it."""
    return {
        "type": "scatter",
        "mode": "lines",
        "x": list(x),
        "y": list(y),
        "line": {"color": colour, "width": 1} | style,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def spans(
    low: Iterable[float], high: Iterable[float], y: Iterable[float], colour: str, width: float = 1
) -> dict[str, Any]:
    """Horizontal strokes, as one trace."""
    x = [end for pair in zip(low, high, strict=True) for end in (*pair, None)]
    return line(x, [end for row in y for end in (row, row, None)], colour, width=width)


def symlog(values: Any) -> Any:
    """Linear near 0 and logarithmic far from it, for R² that runs from 1 to minus thousands."""
    return np.sign(values) * np.log10(1 + np.abs(values))


def symlog_axis(title: str, **options: Any) -> dict[str, Any]:
    ticks = np.array([1, 0, -1, -3, -10, -30, -100, -300, *(-(10.0 ** np.arange(3, 13)))])
    labels = [f"{tick:,.0f}".replace("-", "−") for tick in ticks]
    return axis(title, tickvals=symlog(ticks), ticktext=labels, showgrid=True, **options)


def tiles(
    x: Any, y: Any, colours: Sequence[str], hover: Sequence[str], **options: Any
) -> dict[str, Any]:
    """A heat map drawn with bars, since a real one's cells cannot be selected."""
    trace = {"type": "bar", "x": list(x), "y": [0.92] * len(colours), "width": 0.94}
    look = {"marker": {"color": list(colours)}, "unselected": {"marker": {"opacity": 1}}}
    words = {"textposition": "inside", "insidetextanchor": "middle", "textangle": 0}
    shown = {"hovertext": list(hover), "hoverinfo": "text", "showlegend": False}
    return trace | {"base": [row - 0.46 for row in y]} | look | words | shown | options


def bars(lengths: Any, hover: Sequence[str], colour: Any, **options: Any) -> dict[str, Any]:
    """Horizontal bars in the rows of a `row_axis`."""
    trace = {"type": "bar", "orientation": "h", "x": list(lengths), "y": list(range(len(hover)))}
    shown = {"hovertext": list(hover), "hoverinfo": "text", "showlegend": False}
    return trace | {"marker": {"color": colour}} | shown | options


def outline(x: float, y: float) -> dict[str, Any]:
    """A frame around one tile."""
    corners = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) / 2
    return line(x + corners[0], y + corners[1], SELECTION, width=2.5)


def points(
    x: Any, y: Any, hover: Sequence[str], marker: dict[str, Any], **options: Any
) -> dict[str, Any]:
    trace = {"type": "scatter", "mode": "markers", "x": list(x), "y": list(y), "marker": marker}
    shown = {"hovertext": list(hover), "hoverinfo": "text", "showlegend": "name" in options}
    return (
        trace | shown | {"unselected": {"marker": {"opacity": marker.get("opacity", 1)}}} | options
    )


def texts(x: Any, y: Any, text: Sequence[str], position: str, **font: Any) -> dict[str, Any]:
    trace = {"type": "scatter", "mode": "text", "x": list(x), "y": list(y), "text": list(text)}
    look = {"textposition": position, "textfont": {"size": 13} | font, "cliponaxis": False}
    return trace | look | {"hoverinfo": "skip", "showlegend": False}


def figure(
    traces: Sequence[dict[str, Any]], height: int, least_width: int = 0, **layout: Any
) -> Figure:
    """On a page that is narrower than `least_width` pixels, the figure scrolls sideways."""
    usual = {
        # The dashboard lays its own theme, light or dark, over the template.
        "template": {"layout": {"font": {"size": 13, "color": "#1f2430"}}},
        "meta": {"least_width": least_width},
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "plot_bgcolor": CLEAR,
        "hovermode": "closest",
        "hoverlabel": {"align": "left"},
        "dragmode": False,
        "barmode": "overlay",
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return Figure(list(traces), usual | layout)
