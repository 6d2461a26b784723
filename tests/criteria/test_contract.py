"""What every built-in criterion must do."""

from dataclasses import replace

import numpy as np
import pytest

from metaxfam_core import criterion
from metaxfam_core.criteria.costs import CriterionError, cost_matrix
from metaxfam_core.criteria.registry import (
    applicable_criteria,
    available_criteria,
    built_in_criteria,
    left_out,
)
from metaxfam_core.datasets.pool import make_pool
from tests.support import cell_dataset, class_dataset, digit_dataset, saved, table_dataset

SUBSETS = {1: [(0,), (4,)], 3: [(0, 1, 2), (2, 5, 8), (3, 4, 7)]}
CELLS, TABLE, DIGITS = cell_dataset(), table_dataset(), digit_dataset(families=9, rows=24)
CASES = [
    pytest.param(name, dataset, target, id=f"{name}-{target}")
    for dataset, target in ((CELLS, "C22"), (DIGITS, "digit"))
    for name in applicable_criteria(make_pool(dataset).pool.aimed_at(target))
]
UNEVEN = replace(TABLE, family_index=np.repeat(np.arange(9), np.arange(10, 51, 5)))
CASES.append(pytest.param("row_count", UNEVEN, "y", id="row_count-y"))


def costs(name, dataset, target, budget=3):
    pool = make_pool(dataset).pool.aimed_at(target)
    return cost_matrix(applicable_criteria(pool)[name], pool, SUBSETS[budget])


def test_every_criterion_has_a_case():
    assert {case.values[0] for case in CASES} == set(built_in_criteria())


@pytest.mark.parametrize(("name", "dataset", "target"), CASES)
def test_it_explains_itself_and_gives_finite_costs(name, dataset, target):
    entry = applicable_criteria(make_pool(dataset).pool.aimed_at(target))[name]
    assert entry.summary.endswith(".")
    assert entry.formula
    for budget in SUBSETS:
        assert np.isfinite(costs(name, dataset, target, budget)).all()
    assert np.ptp(costs(name, dataset, target), axis=0).max() > 0


@pytest.mark.parametrize(("name", "dataset", "target"), CASES)
def test_no_label_outside_the_pilot_matters(name, dataset, target, tmp_path, monkeypatch):
    before = costs(name, dataset, target)
    hidden, random = make_pool(dataset).scored_rows, np.random.default_rng(0)
    targets = {key: values.copy() for key, values in dataset.targets.items()}
    for values in targets.values():
        values[hidden] = random.integers(10, size=len(hidden))
    monkeypatch.setenv("METAXFAM_HOME", str(tmp_path / "no cached tables"))
    np.testing.assert_allclose(
        costs(name, replace(dataset, targets=targets), target), before, rtol=1e-6
    )


@pytest.mark.parametrize("name", built_in_criteria())
def test_it_survives_awkward_tables_where_it_applies(name):
    inputs = TABLE.inputs.copy()
    inputs[::7, 0], inputs[:, 1], inputs[TABLE.family_index < 6] = np.nan, 3.0, 1.0
    labels = np.where(TABLE.family_index == 2, 0.0, TABLE.targets["y"] * 1e6)
    awkward = replace(TABLE, inputs=inputs, targets={"y": labels})
    if built_in_criteria()[name].applies(make_pool(awkward).pool):
        assert np.isfinite(costs(name, awkward, "y")).all()
    else:
        assert name.startswith(
            ("anisotropy", "geometry", "density", "two_point", "otdd", "leep", "row_count")
        )


@pytest.mark.parametrize("name", [case.values[0] for case in CASES if case.values[1] is DIGITS])
def test_it_survives_missing_classes_and_ignores_their_numbering(name):
    table = class_dataset()
    inputs, codes = table.inputs.copy(), table.targets["kind"].astype(int)
    inputs[::7, 0], inputs[:, 1], inputs[table.family_index == 4] = np.nan, 3.0, 1.0
    codes[table.family_index == 0] = 2
    codes[make_pool(table).scored_rows[-1]] = 4  # No pilot has this class.
    names = {"kind": tuple("abcde")}
    for budget in SUBSETS:
        first, second = (
            costs(
                name,
                replace(table, inputs=inputs, targets={"kind": each}, classes=names),
                "kind",
                budget,
            )
            for each in (codes.astype(float), np.array([3.0, 0, 4, 1, 2])[codes])
        )
        assert np.isfinite(first).all()
        np.testing.assert_allclose(first, second, rtol=1e-4, atol=1e-6)


def test_a_criterion_with_two_forms_is_offered_in_the_one_that_fits_and_never_left_out():
    pools = make_pool(TABLE).pool.aimed_at("y"), make_pool(DIGITS).pool.aimed_at("digit")
    for name in ("pilot_probe", "label_shift"):
        numbers, classes = (applicable_criteria(pool)[name] for pool in pools)
        assert numbers == built_in_criteria()[name]
        assert numbers.label == classes.label
        assert numbers.summary != classes.summary
        assert numbers.formula != classes.formula
        assert not any(numbers.label in line for pool in pools for line in left_out(pool))


def test_row_count_is_offered_only_where_families_differ_in_size():
    assert costs("row_count", UNEVEN, "y").ravel().tolist() == [-45, -105, -100]
    assert "row_count" in applicable_criteria(make_pool(UNEVEN).pool.aimed_at("y"))
    assert "row_count" not in applicable_criteria(make_pool(TABLE).pool.aimed_at("y"))


def test_a_criterion_gets_only_what_it_declares_and_cannot_spoil_the_pool():
    @criterion(sees="inputs")
    def peeks(pool, train):
        return pool.pilot_targets[0][0]

    @criterion()
    def scribbles(pool, train):
        pool.pilot_targets[0][:] = 0
        return 1.0

    @criterion()
    def misshapen(pool, train):
        return np.ones(3)

    pool = make_pool(TABLE).pool.aimed_at("y")
    found = available_criteria(pool, saved(TABLE))[0]
    with pytest.raises(CriterionError, match="peeks failed"):
        cost_matrix(found["peeks"], pool, [(0,)])
    with pytest.raises(CriterionError, match="one for each of the 9 families"):
        cost_matrix(found["misshapen"], pool, [(0,)])
    cost_matrix(found["scribbles"], pool, [(0,)])
    assert pool.pilot_targets[0].all()
