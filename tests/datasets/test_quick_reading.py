"""Arrow's splitting and the shortcut for plain numbers agree with the careful code beside them."""

import numpy as np
import pandas as pd
import pytest

from metaxfam_core.datasets.importing.source import as_file
from metaxfam_core.datasets.importing.tables import grid, values
from metaxfam_core.datasets.importing.tables.columns import tidy_values
from metaxfam_core.datasets.importing.tables.delimited import read_delimited
from metaxfam_core.errors import UserError

PIECES = [";", ";", ";", "\n", '"', '""', " ", "\t", "a", "é", "1,5", "\xa0", "```", "NA", "'"]


def test_a_name_typed_in_wide_letters_or_with_a_full_stop_is_the_same_name():
    typed = pd.Series(["oak", "oak", "Oak.", "\uff4fak", "1", "1."], dtype="str")
    assert values.in_one_spelling(typed, "names", []).tolist() == [*["oak"] * 4, "1", "1."]


def outcome(split):
    try:
        return tidy_values(split(), "t")
    except UserError as error:
        return pd.DataFrame([str(error)])


def test_arrow_splits_as_the_csv_module_does(monkeypatch):
    monkeypatch.setattr(grid, "_SAMPLE_ROWS", 3)
    random, by_arrow = np.random.default_rng(0), 0
    for _ in range(200):
        odd = ["".join(random.choice(PIECES, random.integers(7))) for _ in range(3)]
        usual = random.choice(['"x";2;3', "x;2;3"])
        lines = ["sep=;", "Title", "a;b;c", usual, odd[0], f"{odd[1]};5;6", f"7;8;{odd[2]}"]
        text = read_delimited(as_file(("t.csv", "\n".join(lines).encode())))
        by_arrow += grid._split_by_arrow(text, 3) is not None
        careful = outcome(lambda text=text: grid.grid_of(text.rows(), "str", text.name))
        pd.testing.assert_frame_equal(outcome(lambda text=text: grid.grid_of_text(text)), careful)
    assert by_arrow > 80


@pytest.mark.parametrize("mark", ".,")
def test_plain_numbers_are_rounded_as_python_rounds_them(mark):
    random = np.random.default_rng(0)
    numbers = random.normal(size=2_000) * 10.0 ** random.integers(-300, 300, 2_000)
    written = [*map(repr, numbers.tolist()), "1e999", "-0", "007", "9" * 40, "1e-999", "1E5"]
    text = pd.Series(written, dtype="str").str.replace(".", mark)
    assert values.numbers(text, mark).tolist() == list(map(float, written))


@pytest.mark.parametrize("mark", ".,")
def test_a_value_means_the_same_in_any_column(mark):
    random = np.random.default_rng(0)
    for _ in range(150):
        odd = "".join(random.choice(list("0012-+.,eE"), random.integers(6)))
        text = pd.Series([odd, "1", ""], dtype="str")
        np.testing.assert_array_equal(values.numbers(text, mark), values._rewritten(text, mark))
