from itertools import combinations, product

import numpy as np
import pytest

from metaxfam_core.datasets import audit
from metaxfam_core.datasets.dataset import Dataset


def dataset_of(inputs):
    index = np.arange(3).repeat(len(inputs) // 3)
    return Dataset("d", ("a", "b", "c"), index, inputs, {"y": np.zeros(len(inputs))})


def least_shift(cell):
    return min(np.roll(cell, by, (0, 1)).tobytes() for by in product(*map(range, cell.shape)))


@pytest.mark.parametrize("shape", [(2, 3), (3, 3), (2, 4), (4, 4)])
def test_counts_match_a_search_of_every_shift(shape):
    cells = np.random.default_rng(0).integers(2, size=(120, *shape), dtype=np.uint8)
    dataset = dataset_of(cells)
    table = audit.audit(dataset)
    families = np.split(cells, 3)
    for suffix, key in (("", np.ndarray.tobytes), ("_up_to_shift", least_shift)):
        keys = [list(map(key, family)) for family in families]
        assert table[f"distinct{suffix}"].tolist() == [len(set(own)) for own in keys]
        shared = [sum(k in keys[f - 1] + keys[f - 2] for k in keys[f]) for f in range(3)]
        assert table[f"shared{suffix}"].tolist() == shared
    assert audit.summary(dataset).distinct_up_to_shift == len(set(map(least_shift, cells)))

    pairs = audit.shared_between_families(dataset).set_index(["family_a", "family_b"])
    for (name_a, a), (name_b, b) in combinations(zip("abc", families, strict=True), 2):
        same = {x.tobytes(): least_shift(x) for x in a if (x == b).all(axis=(1, 2)).any()}
        moved = set(map(least_shift, a)) & set(map(least_shift, b)) - set(same.values())
        if not same and not moved:
            assert (name_a, name_b) not in pairs.index
            continue
        pair = pairs.loc[name_a, name_b]
        assert (pair["exact"], pair["shift_only"]) == (len(same), len(moved))
        if same:
            assert (cells[pair["exact_row_a"]] == cells[pair["exact_row_b"]]).all()
        if moved:
            first, second = cells[pair["shift_row_a"]], cells[pair["shift_row_b"]]
            assert least_shift(first) == least_shift(second)
            assert (first != second).any()


def test_a_table_with_and_without_duplicates():
    distinct = dataset_of(np.arange(3000.0)[:, None])
    assert audit.summary(distinct) == audit.Summary(3000, 3000, None, 0, 0)
    assert audit.shared_between_families(distinct).empty
    assert audit.coarsening(distinct).empty
    twins = audit.summary(dataset_of(distinct.inputs // 2))
    assert twins.duplicate_share == 0.5
    # A test row's one twin is in training three times in four.
    assert twins.leaked_test_share == pytest.approx(0.75, abs=0.06)


def test_coarsening_merges_cells_that_differ_by_one_pixel():
    cells = np.eye(64, dtype=np.uint8)[:6].reshape(6, 8, 8)
    table = audit.coarsening(dataset_of(cells)).set_index("size")
    assert table.loc[[8, 4], "distinct"].tolist() == [6, 1]
    assert table.loc[4, "duplicate_share"] == pytest.approx(5 / 6)
