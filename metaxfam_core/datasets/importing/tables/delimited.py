"""Text split into fields, for tables and for cells written as text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import File
from metaxfam_core.errors import UserError
from metaxfam_core.storage.text import decoded

# In order of preference: a comma may be a decimal mark, and a space part of a name.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\W*?$', re.IGNORECASE | re.MULTILINE)
# Quoted text, or a number whose comma cannot be a separator because another one encloses it.
_ONE_FIELD = re.compile(r'"[^"]*"|(?<=[;\t|]) ?-?[\d.]+,\d+ ?(?=[;\t|]|$)')
_SAVE = "Save the table as CSV, XLSX or Parquet"
_NOT_TEXT = {
    b"%PDF-": ("a PDF", _SAVE),
    b"PK\x03\x04": ("a workbook or a zip", "End its name with .xlsx, .ods or .zip, as fits"),
    b"\xd0\xcf\x11\xe0": ("an Excel 97 workbook or the like", "End its name with .xls"),
    b"PAR1\x15": ("a Parquet file", "End its name with .parquet"),
    b"\x1f\x8b": ("compressed with gzip", "End its name with .gz"),
    b"BZh91AY": ("compressed with bzip2", "End its name with .bz2"),
    b"\x89HDF": ("an HDF5 file", _SAVE),
    b"GIF8": ("a GIF picture", "Save cells as PNG"),
}
_SAMPLE_LINES = 100
_LINE = re.compile(r".*\n|.+")
END = "\uffff"
FENCE = "```"


@dataclass(frozen=True)
class Delimited:
    name: str
    text: str
    encoding: str
    separator: str
    lines: int

    def rows(self, part: str | None = None, first: int = 1) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, after its line as a spreadsheet counts them.

        They are those of the whole text, or of a `part` that starts on the line `first`.
        """
        lines = (line[0] for line in _LINE.finditer(self.text if part is None else part))
        if self.separator == " ":
            lines = (line.strip() for line in lines)
        reader = csv.reader(chain(lines, [END]), delimiter=self.separator, skipinitialspace=True)
        line = first
        # An open quote swallows the end marker, or else overruns the longest field allowed.
        with suppress(csv.Error):
            for row in reader:
                if row == [END]:
                    return
                if row and row[-1].endswith(END):
                    break
                if any(map(str.strip, row)) and not row[0].startswith(FENCE):
                    yield line, row
                line += 1
        raise UserError(f'{self.name}, line {line}: a quote (") is never closed. Remove it.')


def read_delimited(file: File, encoding: str | None = None) -> Delimited:
    name, content = str(file.path), file.read(limits.TEXT_BYTES)
    for start, (kind, advice) in _NOT_TEXT.items():
        if content.startswith(start):
            raise UserError(f"{name} is {kind}, not text. {advice}.")
    text, encoding = decoded(content, name, encoding)
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    text = (text.replace("\0", "") if "\0" in text else text).removeprefix("\ufeff")
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() + 1 :]
    else:
        separator = _likely_separator(text)
    lines = text.count("\n") + 1
    limits.ROWS.check(lines - 2, name)
    if separator != " " and len(text) > limits.VALUES.most:
        limits.VALUES.check(text.count(separator), name)
    return Delimited(name, text, encoding, separator, lines)


def _likely_separator(text: str) -> str:
    """The one that splits the most lines into the same number of fields."""
    lines = [line[0] for line in islice(re.finditer(r"\S.*", text), _SAMPLE_LINES)]
    lines = [re.sub(" +", " ", _ONE_FIELD.sub("x", line)).strip(" ") for line in lines]

    def agreement(separator: str) -> float:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        agreeing = max(counts.values(), default=0)
        # Names hold spaces, so spaces win only where nothing else splits half of the lines.
        return agreeing / 2 if separator == " " else agreeing

    return max(SEPARATORS, key=agreement)
