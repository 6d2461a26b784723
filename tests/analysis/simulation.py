"""Studies redrawn from a known population, to test the intervals and the verdicts against truth.

Each family has a place and a difficulty. A subset's error on an unseen family grows with the
distance to the nearest training family, and with how poor its training families are. A criterion
sees the places through noise. A null criterion has the same shape, from places of its own.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.spatial.distance import cdist

from metaxfam_core.analysis.statistics.correlation import correlate
from metaxfam_core.analysis.statistics.evidence import Evidence
from metaxfam_core.analysis.statistics.ranks import spearman
from metaxfam_core.analysis.statistics.relabelling import roles_of
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable, membership
from metaxfam_core.analysis.statistics.verdicts import Case
from metaxfam_core.study.setting import Setting


@dataclass
class World:
    """In an `unequal` one, a family dominates, and families differ in their worth and noise as
    they would with unequal spreads, sizes and class shares.
    """

    families: int = 18
    budget: int = 2
    question: str = "each"
    unequal: bool = False
    blur: float = 0.6

    def draw(self, random, count=None):
        """Places, the places as the criterion sees them, and difficulty, poorness and noise."""
        places = random.normal(size=(count or self.families, 3))
        seen = (places + self.blur * random.normal(size=places.shape)) / np.hypot(1, self.blur)
        difficulty, poorness, noise = random.normal(size=(3, len(places)))
        if not self.unequal:
            return places, seen, 0.15 * difficulty, 0.2 * poorness, np.full(len(places), 0.15)
        difficulty[0] += 13
        return places, seen, 0.15 * difficulty, 0.2 * np.exp(poorness), 0.15 * np.exp(noise)

    @property
    def subsets(self):
        return np.array(list(combinations(range(self.families), self.budget)))

    def table(self, errors):
        subsets, sources = self.subsets, tuple(range(self.families))
        unseen, ids = ~membership(subsets, self.families), np.arange(len(subsets))
        return ErrorTable(ids, subsets, sources, unseen, errors, self.question, is_ratio=False)


def cover(scored, trained, subsets):
    """[i, f] is the distance from scored family f to the nearest member of subset i."""
    return np.min([cdist(trained[side], scored) for side in subsets.T], axis=0)


def errors_of(random, scored, trained, subsets):
    errors = cover(scored[0], trained[0], subsets) + scored[2] + trained[3][subsets].sum(1)[:, None]
    return errors + scored[4] * random.normal(size=errors.shape)


def study(world, random):
    """A study's estimate, and what it estimates: for `worst`, the ρ that new training
    families would give on these scored ones. For `each` it is the mean over all studies.
    """
    drawn, subsets = world.draw(random), world.subsets
    costs, errors = cover(drawn[1], drawn[1], subsets), errors_of(random, drawn, drawn, subsets)
    found = correlate(CostTable(costs), world.table(errors)).estimate
    if world.question == "each":
        return found, np.nan
    new, subsets = world.draw(random, 1200), np.arange(1200).reshape(-1, world.budget)
    costs, errors = cover(drawn[1], new[1], subsets), errors_of(random, drawn, new, subsets)
    return found, spearman(costs.max(axis=1), errors.max(axis=1))


def case(world, random, nulls=0, is_fickle=False):
    """Two targets and two models, which differ by chance alone. If it `is_fickle`, the second
    model's errors follow other places than the criterion `true` sees.
    """
    places, seen, difficulty, poorness, noise = world.draw(random)
    subsets, other, errors = world.subsets, random.normal(size=places.shape), {}
    views = {"true": seen} | {f"null {n}": random.normal(size=seen.shape) for n in range(nulls)}
    costs = {name: CostTable(cover(each, each, subsets)) for name, each in views.items()}
    for target, model in product("xy", "ab"):
        where = other if is_fickle and model == "b" else places
        own = where + 0.3 * random.normal(size=places.shape), seen, difficulty
        own += poorness + 0.1 * random.normal(size=len(poorness)), noise
        table = world.table(errors_of(random, own, own, subsets))
        errors[Setting(target, model, "raw", world.budget)] = table
    names, everyone = list(map(str, range(world.families))), range(world.families)
    roles = roles_of(names, everyone, everyone)
    return Case(Evidence(list(costs), lambda name, _: costs[name], errors, names, roles))
