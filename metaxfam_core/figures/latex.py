"""A result table as a paper prints it: in words, with each interval beside its estimate."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any
from unicodedata import normalize

import pandas as pd

_HEADINGS = {
    "rho": "{symbol}",
    "median_rho": "Median {symbol}",
    "rho_without": "{symbol} without it",
    "rho_all_rows": "ρ over all rows",
    "chance_low": "Range of chance",
    "p": "p",
    "p_holm": "p (Holm)",
    "n": "Subsets",
    "a": "A",
    "b": "B",
}
# The columns that hold names, and which labels those take.
_KINDS = {"model": "model"} | dict.fromkeys(["criterion", "control"], "criterion")
_KINDS |= dict.fromkeys(["family", "unseen", "families"], "family")
# Each of these takes the one after it, or the two after it, into its own cell.
_JOINED = (("rho", "low", "high"), ("difference", "low", "high"), ("chance_low", "chance_high"))
# What pdfLaTeX cannot set with no further package.
_UNPRINTABLE = re.compile("[^ -~¡-žΑ-ΡΣ-Ωα-ω–—‘’“”…⁰⁴-⁻₀-₉€℃←→−≈≤≥]|[¸«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų]")


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """With the labels that the pages show, and without the sentences."""
    labels = table.attrs.get("labels", {})
    table = table.drop(columns=["reason", "cause"], errors="ignore")

    compares_criteria = "factor" not in table and "budget" not in table
    kinds = _KINDS | dict.fromkeys(["a", "b"] if compares_criteria else [], "criterion")
    for column in table.columns.intersection(list(kinds)):
        names = labels.get(kinds[column], {})
        table[column] = table[column].astype(object).map(partial(_labelled, names))
    # A table of results may have no model or preprocessing, and a small study has no interval.
    unused = [name for name, column in table.items() if len(column) and all(map(_is_blank, column))]
    return table.drop(columns=[name for name in unused if name not in ("rho", "difference")])


def _labelled(names: Mapping[str, str], value: Any) -> Any:
    return [names.get(e, e) for e in value] if isinstance(value, list) else names.get(value, value)


def _is_blank(value: object) -> bool:
    return not value if isinstance(value, str | list) else bool(pd.isna(value))


def tabular(table: pd.DataFrame, cells: dict[str, list[str]], gap: str) -> str:
    """`cells` has the text of each of the table's columns. It needs the booktabs package."""
    labels = table.attrs.get("labels", {})
    heads = {name: _heading(name, labels) if labels else name for name in cells}
    for first, *ends in _JOINED:
        if cells.keys() >= {first, *ends}:
            parts = zip(cells[first], *map(cells.pop, ends), strict=True)
            cells[first] = [_joined(each, gap) for each in parts]
            heads[first] += " (95% interval)" if len(ends) > 1 else ""
    is_number = [table[name].dtype.kind in "iuf" for name in cells]
    rows = ([heads[name] for name in cells], *zip(*cells.values(), strict=True))
    first, *lines = (" & ".join(map(_escaped, row)) + r" \\" for row in rows)
    begin = r"\begin{tabular}{" + "".join("lr"[each] for each in is_number) + "}"
    return "\n".join(
        [begin, r"\toprule", first, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}"]
    )


def _heading(name: str, labels: Mapping[str, Any]) -> str:
    kind, _, own = name.partition("_")
    if name in _HEADINGS:
        return _HEADINGS[name].format(symbol=labels["symbol"])
    if own and kind in ("rho", "cost"):
        return (
            f"{labels['symbol']} on {own}" if kind == "rho" else labels["criterion"].get(own, own)
        )
    return name if name in labels.get("study", ()) else name.replace("_", " ").capitalize()


def _joined(parts: tuple[str, ...], gap: str) -> str:
    if gap in parts[1:]:
        return parts[0]
    return "{} ({}, {})".format(*parts) if len(parts) > 2 else "{} to {}".format(*parts)


def _printable(found: re.Match[str]) -> str:
    """A letter without its accent, or else the character's code."""
    bare = normalize("NFD", found[0])[0]
    return f"[U+{ord(found[0]):04X}]" if _UNPRINTABLE.match(bare) else bare


def _escaped(text: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    if power := re.fullmatch(r"([−\d.]+)e([−+]\d+)", text):
        return rf"${power[1]}\times10^{{{int(power[2].replace('−', '-'))}}}$".replace("−", "-")
    text = unicode_to_latex(_UNPRINTABLE.sub(_printable, text), unknown_char_warning=False)
    text = text.replace("|", r"\textbar{}")
    # The line before would take either of these for its own argument.
    return f"{{}}{text}" if text.startswith(("[", "*")) else text
