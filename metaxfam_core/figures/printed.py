"""Tables as text: for a terminal, a Markdown file or a LaTeX paper."""

import re
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.errors import unknown_name

FORMATS = ("text", "markdown", "latex")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
    "ρ": r"$\rho$",
    "−": "$-$",
    "²": "$^2$",
} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


def format_table(
    table: pd.DataFrame, format: str = "text", digits: int = 3, gap: str = "undefined"
) -> str:
    """A result table as `text`, `markdown` or `latex`. LaTeX needs the booktabs package.

    Verdicts of several studies are set side by side. A LaTeX table leaves out the sentences.
    """
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    table = side_by_side(table) if table.attrs.get("is_across") else table
    if format == "latex":
        table = table.drop(columns=["reason", "cause"], errors="ignore")
    is_number = [pd.api.types.is_numeric_dtype(each) for each in table.dtypes]
    columns = [_cells(column, digits, gap, format) for _, column in table.items()]
    rows = list(zip(*columns, strict=True))
    head = [_escaped(name, format) for name in table.columns]
    if format == "text":
        return (
            str(pd.DataFrame(rows, columns=head).to_string(index=False))
            if rows
            else "  ".join(head)
        )
    if format == "markdown":
        rule = ["--:" if each else "---" for each in is_number]
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))
    first, *lines = (" & ".join(row) + r" \\" for row in (head, *rows))
    begin = r"\begin{tabular}{" + "".join("lr"[each] for each in is_number) + "}"
    return "\n".join(
        [begin, r"\toprule", first, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}"]
    )


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """A row a criterion and a column a study, from the verdicts of several."""
    cells = table.verdict + table.rho.map(" ({:z.2f})".format).where(table.rho.notna(), "")
    wide = table.assign(cell=cells).pivot(index="criterion", columns="study", values="cell")
    ordered = wide.loc[table.criterion.unique(), table.study.cat.categories]
    return pd.DataFrame(ordered.fillna("does not apply").reset_index().to_dict("list"))


def _cells(column: pd.Series, digits: int, gap: str, format: str) -> list[str]:
    # A paper gives correlations and shares to two places.
    if column.dtype.kind == "f" and format != "text" and 0.1 <= column.abs().max() <= 1:
        digits -= 1
    spec = _number_format(column.dropna(), digits) if column.dtype.kind == "f" else ""

    is_unsigned = bool(spec) and column.min() >= 0

    def cell(value: Any) -> str:
        if isinstance(value, list):
            value = " + ".join(f"{e:.2g}" if isinstance(e, float) else e for e in value)
        elif pd.isna(value):
            value = gap
        elif spec and value > 0 and is_unsigned and not float(f"{value:{spec}}"):
            value = f"<{f'{0:{spec}}'[:-1]}1"  # Such as a p-value, which is never 0.
        elif spec:
            return f"{value:{spec}}".replace("-", "$-$" if format == "latex" else "-")
        return _escaped(value, format)

    return list(map(cell, column.astype(object)))


def _number_format(values: pd.Series, digits: int) -> str:
    """One for the whole column, which shows about `digits` figures of its smaller values."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)].to_numpy(float))
    largest = sizes.max() if len(sizes) else 1
    # Beside correlations or p-values of 0.1 or more, a tiny one is not typical.
    typical = min(largest, 0.1) if largest <= 1 else max(np.quantile(sizes, 0.1), 0.1)
    if not 1e-4 <= typical < 1e9:
        return f".{digits - 1}e"
    return f"z.{max(0, digits - 1 - int(np.floor(np.log10(typical))))}f"


def _escaped(value: object, format: str) -> str:
    if format == "text":
        return str(value)
    text = " ".join(str(value).split())
    if format == "latex":
        return text.replace("(-", "(−").translate(str.maketrans(_LATEX))
    return re.sub(r"([\\`*\[\]<>|$&~!]|\b_|_\b)", r"\\\1", text)
