"""The one seeded order in which every model meets the subsets."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import comb

from metaxfam_core.storage.cache import cached

Subset = tuple[int, ...]


@dataclass(frozen=True)
class Scope:
    """The families that a study draws subsets from, and those that it scores, by pool index."""

    families: tuple[int, ...]
    test_families: tuple[int, ...] = ()

    @property
    def candidates(self) -> tuple[int, ...]:
        """The families that may be trained on."""
        return tuple(family for family in self.families if family not in self.test_families)

    @property
    def scored(self) -> tuple[int, ...]:
        return self.test_families or self.families

    @property
    def largest_budget(self) -> int:
        return min(len(self.candidates), len({*self.families, *self.test_families}) - 1)

    def usual_budget(self, wanted: int) -> int:
        """At most `wanted`, and leaving two families to score where that is possible."""
        spare = len({*self.families, *self.test_families}) - 2
        return max(1, min(wanted, spare, self.largest_budget))

    def subsets(self, budget: int, draws: int) -> dict[int, Subset]:
        """The first `draws` subsets by position in the order, less those with a test family.

        Naming test families only filters the order, so it never calls for a new fit.
        """
        held_out = set(self.test_families)
        drawn = enumerate(first_subsets(self.families, budget, draws))
        return {position: subset for position, subset in drawn if held_out.isdisjoint(subset)}


@cached
def first_subsets(families: tuple[int, ...], budget: int, count: int) -> tuple[Subset, ...]:
    return tuple(islice(seeded_order(families, budget), count))


def seeded_order(families: tuple[int, ...], budget: int) -> Iterator[Subset]:
    """Every subset of that size once, in uniformly random order, without listing them first.

    This is a Fisher–Yates shuffle of the subsets' ranks that stores only the moved ones. It draws
    from a hash, so the order is the same in every version of Python and NumPy.
    """
    total = comb(len(families), budget)
    binomials = [[comb(n, k) for n in range(len(families))] for k in range(budget, 0, -1)]
    width = total.bit_length() // 8 + 9
    moved: dict[int, int] = {}
    for position in range(total):
        noise = hashlib.shake_128(f"{len(families)} {budget} {position}".encode()).digest(width)
        swap = position + int.from_bytes(noise) % (total - position)
        rank = moved.get(swap, swap)
        moved[swap] = moved.pop(position, position)
        members = []
        for row in binomials:
            member = bisect_right(row, rank) - 1
            rank -= row[member]
            members.append(families[member])
        yield tuple(reversed(members))
