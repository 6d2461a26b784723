"""The most that an import accepts. Readers check these on headers, before they spend memory."""

from dataclasses import dataclass

from metaxfam_core.errors import UserError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str

    def check(self, found: int, subject: str) -> None:
        if found > self.most:
            raise UserError(f"{subject} has {found:,} {self.what}; the limit is {self.most:,}.")


FILE_BYTES = Limit(1_000_000_000, "bytes")
TEXT_BYTES = Limit(250_000_000, "bytes of text")
UNPACKED_BYTES = Limit(4_000_000_000, "bytes when unpacked")
TABLE_UNPACKED_BYTES = Limit(1_000_000_000, "bytes of table when unpacked")
FILES = Limit(500_000, "files")
ROWS = Limit(1_000_000, "rows")
COLUMNS = Limit(5_000, "columns")
# Each is 400 MB once imported: a table of more than `VALUES` is stored as float32.
VALUES = Limit(50_000_000, "values (rows × columns)")
NUMBERS = Limit(100_000_000, "values (rows × columns)")
FAMILIES = Limit(500, "families")
CLASSES = Limit(1_000, "classes")
PICTURE_PIXELS = Limit(4096 * 4096, "pixels in one cell before resampling")
PHOTOGRAPH_PIXELS = Limit(8192 * 8192, "pixels in one image before resizing")
CELL_SIDE = Limit(512, "pixels along a cell's side (--size resamples)")
PIXELS = Limit(500_000_000, "pixels in all")
ARRAY_VALUES = Limit(500_000_000, "values in its arrays")


def check_table(rows: int, columns: int, subject: str, values: Limit = VALUES) -> None:
    ROWS.check(rows, subject)
    COLUMNS.check(columns, subject)
    values.check(rows * columns, subject)


def check_cells(count: int, height: int, width: int, subject: str) -> None:
    ROWS.check(count, subject)
    CELL_SIDE.check(max(height, width), subject)
    PIXELS.check(count * height * width, subject)
