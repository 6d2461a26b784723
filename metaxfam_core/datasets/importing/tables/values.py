"""What the values in a column mean: gaps, numbers, dates and names."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from itertools import chain
from numbers import Real
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_numeric_dtype

from metaxfam_core.errors import UserError, listed

DECIMAL_MARKS = {".": "point", ",": "comma"}
OTHER_MARK = {".": ",", ",": "."}
# The start of a text that a spreadsheet would run, or that looks as if it had been escaped.
FORMULA_START = r"'*(?:\s*[=+@-]|[\t\r])"
UNSAVED_FORMULA = "(a formula with no saved value)"

_GAP = r"|n[./]?a\.?|nan|nat|null|<na>|missing|none|\\n|[-–—?.]+|#(?:n/a|[a-z/0]+[!?])"
# Among words, these name something: sodium, or a part that is missing.
_NAME_AMONG_WORDS = r"(?i:missing|none)|Na[nt]?"
# Other spellings that are rarer than this, beside the commonest, are slips.
_SLIP_SHARE = 0.1
_PLAIN = r"-?[0-9]+(?:[{}][0-9]+)?(?:[eE][+-]?[0-9]+)?"
# East Asian keyboards type Latin letters in these wide forms too.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_FULL_STOP = re.compile(r"(?<=[^\W\d]{2})\.$")
_SPACES = " \t\n\v\f\r\x1c\x1d\x1e\x1f"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:[ t]\d\d?:\d\d.*)?"
_YEAR_LAST = r"\d\d?(?:[./-]\d\d?[./-]\d\d|/\d\d?/)\d\d"
_DATE = (
    rf"(?:\d{{4}}[./-]\d\d?[./-]\d\d?|{_YEAR_LAST}"
    rf"|\d\d?\.?[ -]{_MONTH}[ -]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_TIME}"
)
_CLOCK = r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?"
QUANTITY = r"([-+−]?[\d.,' ]*\d(?:[eE][-+]?\d+)?) ?([A-Za-zµμΩÅ°][^ ]{0,11})"
# Days are counted as spreadsheets count them, so a date saved as a serial number is the same.
_DAY_ZERO = pd.Timestamp("1899-12-30", tz="UTC")


def tidy(column: pd.Series) -> pd.Series:
    """Text without stray spaces and in one Unicode form. Other values are left alone."""
    if isinstance(column.dtype, pd.StringDtype):
        text = column.astype("str").fillna("")
        if not all(map(bytes.isascii, _utf8(text))):
            return for_distinct(text, _tidy_unicode)
        return text.str.strip() if may_hold(text, _SPACES) else text
    if is_numeric_dtype(column):
        return column
    column = column.astype(object)
    is_text = column.map(lambda value: isinstance(value, str)).astype(bool)
    return column.mask(is_text, tidy(column[is_text].astype("str")).astype(object))


def _tidy_unicode(text: pd.Series) -> pd.Series:
    return _normalized(text.str.replace("[\xa0\u202f]", " ", regex=True), "NFC").str.strip()


def for_distinct(text: pd.Series, function: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """`function(text)`, worked out once for each distinct value."""
    codes, distinct = text.factorize(use_na_sentinel=False)
    return function(pd.Series(distinct, name=text.name)).take(codes).set_axis(text.index)


def may_hold(text: pd.Series, characters: str) -> bool:
    """False only if no value has any of these ASCII characters. Far quicker than a pattern."""
    return any(byte in block for block in _utf8(text) for byte in characters.encode())


def _utf8(text: pd.Series) -> Iterator[bytes]:
    return (content for _, content in _blocks(text))


def _blocks(text: pd.Series) -> Iterator[tuple[np.ndarray, bytes]]:
    """Arrow keeps text in blocks: the values' bytes end to end, and where each one starts."""
    for chunk in pa.chunked_array(text).cast(pa.large_string()).chunks:
        _, offsets, content = chunk.buffers()
        starts = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
        yield starts - starts[0], bytes(memoryview(content or b"")[starts[0] : starts[-1]])


def unescaped(text: pd.Series) -> pd.Series:
    """Less the apostrophe that keeps a spreadsheet from running text."""
    if not may_hold(text, "'"):
        return text
    return text.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)


def _normalized(text: pd.Series, form: str) -> pd.Series:
    return text if text.str.isascii().all() else text.str.normalize(form)


def as_text(column: pd.Series) -> pd.Series:
    """Values as a person would write them: 1952 for 1952.0, and nothing for a missing one."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.fillna("")
    return column.astype(object).map(_written, na_action="ignore").astype("str").fillna("")


def _written(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00") if isinstance(value, date) else str(value)


def is_gap(text: pd.Series) -> pd.Series:
    """Among numbers or dates."""
    return matches(text, _GAP)


def is_gap_among_words(text: pd.Series) -> pd.Series:
    return for_distinct(text, lambda each: is_gap(each) & ~each.str.fullmatch(_NAME_AMONG_WORDS))


def looks_dated(text: pd.Series) -> pd.Series:
    """Dates and times, also in the short forms that a spreadsheet makes of other values."""
    return matches(text, rf"{_DATE}|{_CLOCK}|\d\d?\.?[ -]{_MONTH}|{_MONTH}[ -]\d+")


def matches(text: pd.Series, pattern: str) -> pd.Series:
    """Whether each value, in lower case, is all of the pattern."""
    return for_distinct(text, lambda each: each.str.lower().str.fullmatch(f"(?:{pattern})"))


def numbers(column: pd.Series, decimal: str) -> pd.Series:
    """The column's numbers under this decimal mark, with NaN for all that is not a number."""
    if is_numeric_dtype(column):
        return column.astype(float)
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object)
        is_native = column.map(lambda value: isinstance(value, Real)).astype(bool)
        native = column.where(is_native).astype(float)
        return native.fillna(numbers(as_text(column.mask(is_native)), decimal))
    # Most values are written as programs write them, and need no rewriting.
    if not any(
        block.translate(None, f"0123456789eE-+{decimal}".encode()) for block in _utf8(column)
    ):
        with suppress(pa.ArrowInvalid):
            return _floats(column, decimal)
    is_plain = column.str.fullmatch(_PLAIN.format(decimal)).to_numpy(bool)
    found = np.empty(len(column))
    found[is_plain] = _floats(column[is_plain], decimal)
    found[~is_plain] = for_distinct(column[~is_plain], lambda each: _rewritten(each, decimal))
    return pd.Series(found, column.index, name=column.name)


def _rewritten(column: pd.Series, decimal: str) -> pd.Series:
    """Numbers as people write them: with signs, currencies, per cents and groups of digits."""
    text = _normalized(column, "NFKC").str.lower()
    if not text.str.contains("[0-9]|inf|true|false").any():
        return pd.Series(np.nan, column.index, name=column.name)
    text = text.replace({"true": "1", "false": "0"})
    text = text.str.replace("−", "-").str.replace(" ?[$€£¥] ?", "", regex=True)
    text = text.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
    scale = np.where(text.str.endswith("%"), 100, 1)
    text = text.str.replace(" ?%$", "", regex=True)
    group = f"[{OTHER_MARK[decimal]} '’]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    valid = text.where(text.str.fullmatch(rf"[+-]?(?:{digits}|inf|infinity)"))
    return _floats(valid.str.replace(group, "", regex=True), decimal) / scale


def _floats(text: pd.Series, decimal: str) -> pd.Series:
    """From digits with this decimal mark. An empty value gives NaN."""
    chunks = []
    for starts, content in _blocks(text.fillna("")):
        is_filled = np.packbits(starts[1:] > starts[:-1], bitorder="little")
        parts = is_filled, starts, content.replace(decimal.encode(), b".")
        buffers = list(map(pa.py_buffer, parts))
        chunks.append(pa.Array.from_buffers(pa.large_string(), len(starts) - 1, buffers))
    floats = pa.chunked_array(chunks, pa.large_string()).cast(pa.float64()).to_numpy()
    return pd.Series(floats, text.index, name=text.name)


def seconds(text: pd.Series) -> pd.Series | None:
    """Durations or times of day in seconds, if all are. Spreadsheets take 1:30 for hours."""
    if not (matches(text.head(1), _CLOCK).all() and matches(text, _CLOCK).all()):
        return None
    parts = text.str.lower().str.replace(r"(\d),(\d)", r"\1.\2", regex=True).str.extract(_CLOCK)
    days, hours, minutes, rest = (parts[at].astype(float).fillna(0) for at in range(4))
    hours = hours.where(parts[4].isna(), hours % 12 + 12 * (parts[4] == "pm"))
    # Beside 1:02:03, a stopwatch's 59:30 is minutes and seconds.
    is_short = parts[3].isna() & parts[3].notna().any() & parts[4].isna()
    if is_short.any() and hours[is_short].max() < 24:
        raise UserError(
            f"Column {text.name!r} mixes times such as {text[is_short].iloc[0]!r} with others that "
            "have seconds. Write them all as h:mm:ss."
        )
    return (((days * 24 + hours) * 60 + minutes) * 60 + rest) / np.where(is_short, 60, 1)


def without_unit(text: pd.Series) -> pd.Series | None:
    """The numbers of values such as "301.2 kg", still as text, if all have the same unit."""
    if not all(part.str.fullmatch(QUANTITY).all() for part in (text.head(1), text)):
        return None
    parts = text.str.extract(f"^{QUANTITY}$")
    units = parts[1].str.replace(r"(\w{3})s$", r"\1", regex=True)  # 1 day, 2 days
    return parts[0].rename(text.name) if units.nunique() == 1 else None


def flattened(frame: pd.DataFrame) -> pd.Series:
    """All of the values, row by row."""
    if not (frame.dtypes == "str").all():
        return pd.Series(frame.to_numpy(object).ravel(), dtype=object)
    by_column = pd.concat([column for _, column in frame.items()], ignore_index=True)
    order = np.arange(frame.size).reshape(frame.shape[::-1]).T.ravel()
    return by_column.take(order).reset_index(drop=True)


def likely_decimal(frame: pd.DataFrame) -> str | None:
    """The mark that more columns need, judged on the first rows. None if they do not say."""
    top = frame.head(max(10, 30_000 // frame.shape[1]))
    flat = flattened(top)
    point, comma = (
        numbers(flat, mark).notna().to_numpy().reshape(top.shape).sum(axis=0) for mark in ".,"
    )
    lead = np.sign(point - comma).sum()
    return None if lead == 0 else "." if lead > 0 else ","


def dates(text: pd.Series, at: Callable[[int], str]) -> pd.Series:
    """Each value as a time in UTC, or NaT. `at` says where an index of `text` stands."""
    dated = text[matches(text, _DATE)]
    year_last = dated.str.match(_YEAR_LAST)
    day_first = _is_day_first(dated[year_last], at)
    parts = [
        pd.to_datetime(part, format="mixed", dayfirst=order, errors="coerce", utc=True)
        for part, order in ((dated[year_last], day_first), (dated[~year_last], False))
    ]
    return pd.concat([part.dt.as_unit("us") for part in parts]).reindex(text.index)


def day_numbers(times: pd.Series) -> pd.Series:
    return (times - _DAY_ZERO) / pd.Timedelta(days=1)


def _is_day_first(text: pd.Series, at: Callable[[int], str]) -> bool:
    fields = text.str.extract(r"(\d+)\D(\d+)").astype(int)
    day_first, month_first = (fields[0] > 12).any(), (fields[1] > 12).any()
    if day_first != month_first:
        return bool(day_first)
    doubtful = text[fields[0] != fields[1]]
    # Nobody writes the month first with points.
    if doubtful.empty or (not month_first and doubtful.str.match(r"\d+\.").all()):
        return True
    raise UserError(
        f"{at(doubtful.index[0])}: {doubtful.iloc[0]!r} in column {text.name!r} may have "
        "the day or the month first. Write dates as 2024-01-31, or leave the column out."
    )


def folded(name: object) -> str:
    return " ".join(normalize("NFC", str(name)).translate(_FULL_WIDTH).casefold().split())


def names_of(column: np.ndarray) -> np.ndarray:
    return as_text(tidy(pd.Series(column, dtype=object))).to_numpy(object)


def in_one_spelling(text: pd.Series, subject: str, notes: list[str]) -> pd.Series:
    """Slips of letter case, spaces or a full stop, put right. `notes` is told what was found.

    CO and Co may be two things, so case is a slip only in a rare spelling or in an ordinary word.
    """
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    groups: dict[str, dict[str, dict[str, int]]] = {}
    for name, count in counts.items():
        cased = _FULL_STOP.sub("", " ".join(name.translate(_FULL_WIDTH).split()))
        groups.setdefault(cased.casefold(), {}).setdefault(cased, {})[name] = count
    spelling: dict[str, str] = {}
    apart: list[str] = []
    for cases in groups.values():
        is_one = len(cases) == 1 or _are_slips({c: sum(cases[c].values()) for c in cases})
        apart += [] if is_one else list(cases)
        for names in [list(chain(*cases.values()))] if is_one else map(list, cases.values()):
            spelling |= dict.fromkeys(names, names[0])
    if apart:
        notes.append(f"Kept {subject} apart that differ only in letter case: {listed(apart)}.")
    slips = sorted(name for name, usual in spelling.items() if name != usual)
    if not slips:
        return text
    usual = listed(dict.fromkeys(map(spelling.get, slips)))
    notes.append(
        f"Merged {subject} that differ only in letter case or spaces: {listed(slips)} into {usual}."
    )
    return text.map(spelling)


def _are_slips(counts: dict[str, int]) -> bool:
    commonest = max(counts.values())
    words = [word for name in counts for word in re.findall(r"[^\W\d_]+", name)]
    is_ordinary = all(word in (word.lower(), word.upper(), word.title()) for word in words)
    is_rare = sum(counts.values()) - commonest <= round(_SLIP_SHARE * commonest)
    return is_rare or (is_ordinary and max(map(len, words), default=0) > 2)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts cell_2 before cell_10."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def unique_names(names: list[str]) -> list[str]:
    """The second "x" becomes "x (2)"."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, copy = name, 1
        while candidate in taken:
            copy += 1
            candidate = f"{name} ({copy})"
        taken[candidate] = None
    return list(taken)
