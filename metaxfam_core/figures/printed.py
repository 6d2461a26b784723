"""Tables as text: for a terminal, a Markdown file or a LaTeX paper."""

import re
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.errors import unknown_name
from metaxfam_core.figures import latex
from metaxfam_core.figures.labels import p_value

FORMATS = ("text", "markdown", "latex")
# Pages and papers give these to two places.
_CORRELATION = re.compile(r"rho(_.+)?|median_rho|chance_(low|high)")


def format_table(
    table: pd.DataFrame, format: str = "text", digits: int = 3, gap: str = "undefined"
) -> str:
    """A result table as `text`, `markdown` or `latex`. LaTeX needs the booktabs package.

    Verdicts of several studies are set side by side. A LaTeX table leaves out the sentences.
    """
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    table = side_by_side(table) if table.attrs.get("is_across") else table
    table = latex.in_words(table) if format == "latex" else table
    cells = {name: _cells(table, name, digits, gap, format) for name in table}
    if format == "latex":
        return latex.tabular(table, cells, gap)
    head, rows = list(map(str, cells)), list(zip(*cells.values(), strict=True))
    if format == "text":
        return (
            str(pd.DataFrame(rows, columns=head).to_string(index=False))
            if rows
            else "  ".join(head)
        )
    rule = ["--:" if each.kind in "iuf" else "---" for each in table.dtypes]
    head, *lines = ([_markdown(cell) for cell in row] for row in (head, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *lines))


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """A row a criterion and a column a study, from the verdicts of several."""
    cells = table.verdict + table.rho.map(" ({:z.2f})".format).where(table.rho.notna(), "")
    wide = table.assign(cell=cells).pivot(index="criterion", columns="study", values="cell")
    ordered = wide.loc[table.criterion.unique(), table.study.cat.categories]
    wide = pd.DataFrame(ordered.fillna("does not apply").reset_index().to_dict("list"))
    wide.attrs = {k: v | {"study": list(ordered)} for k, v in table.attrs.items() if k == "labels"}
    return wide


def _cells(table: pd.DataFrame, name: str, digits: int, gap: str, format: str) -> list[str]:
    column, is_for_paper = table[name], format != "text"
    spec = _number_format(column.dropna(), digits) if column.dtype.kind == "f" else ""
    estimate = "rho" if name in ("low", "high") and "rho" in table else str(name)
    spec = "z.2f" if spec and is_for_paper and _CORRELATION.fullmatch(estimate) else spec
    is_unsigned = bool(spec) and column.min() >= 0 and not _CORRELATION.fullmatch(estimate)

    def cell(value: Any) -> str:
        if isinstance(value, list):
            value = " + ".join(f"{e:.2g}" if isinstance(e, float) else e for e in value)
        elif pd.isna(value):
            value = gap
        elif isinstance(value, bool | np.bool_) and is_for_paper:
            value = "yes" if value else "no"
        elif spec and name in ("p", "p_holm"):
            value = p_value(value)
        elif spec and value > 0 and is_unsigned and not float(f"{value:{spec}}"):
            value = f"<{f'{0:{spec}}'[:-1]}1"
        elif spec:
            return f"{value:{spec}}".replace("-", "−" if format == "latex" else "-")
        text = " ".join(str(value).split()) if is_for_paper else str(value)
        return text.replace("(-", "(−") if format == "latex" else text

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


def _markdown(text: str) -> str:
    """An underscore inside a word is no mark."""
    marks = r"[\\`*\[\]<>|$&~!]|\b_+|_+\b"
    return re.sub(
        marks, lambda found: "".join(f"\\{each}" for each in found[0]), " ".join(text.split())
    )
