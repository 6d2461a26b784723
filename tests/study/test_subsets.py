from collections import Counter
from itertools import combinations
from math import comb

import pytest
from scipy.stats import chisquare

from metaxfam_core.study.subsets import Scope, first_subsets, seeded_order


@pytest.mark.parametrize(("size", "budget"), [(3, 1), (5, 5), (9, 2), (10, 4), (12, 9)])
def test_each_subset_comes_once(size, budget):
    families = tuple(range(3, 3 + 2 * size, 2))
    assert sorted(seeded_order(families, budget)) == list(combinations(families, budget))


def test_more_draws_only_extend_the_order():
    families = tuple(range(22))
    assert first_subsets(families, 4, 500)[:200] == first_subsets(families, 4, 200)


def test_the_order_is_the_one_that_stored_fits_follow():
    assert first_subsets(tuple(range(9)), 2, 2) == ((2, 8), (5, 8))


def test_a_prefix_favours_no_family_or_pair():
    drawn = first_subsets(tuple(range(22)), 6, 4000)
    for size in (1, 2):
        counts = Counter(part for subset in drawn for part in combinations(subset, size))
        assert len(counts) == comb(22, size)
        assert chisquare(list(counts.values())).pvalue > 0.001


def test_a_total_beyond_any_machine_integer_is_drawn_evenly():
    drawn = first_subsets(tuple(range(200)), 100, 400)
    assert len(set(drawn)) == 400
    assert all(list(subset) == sorted(set(subset)) and len(subset) == 100 for subset in drawn)
    counts = Counter(family for subset in drawn for family in subset)
    assert all(150 < counts[family] < 250 for family in range(200))  # Five standard deviations.


def test_test_families_only_filter_the_order():
    everything = Scope(tuple(range(9))).subsets(3, 50)
    kept = {at: subset for at, subset in everything.items() if not {1, 7} & set(subset)}
    assert Scope(tuple(range(9)), (1, 7)).subsets(3, 50) == kept
