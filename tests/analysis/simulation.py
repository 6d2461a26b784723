"""Studies redrawn from a known population, to test the intervals and the verdicts against truth.

Each family has a place and a difficulty. A subset's error on an unseen family grows with the
distance to the nearest training family, and with how poor its training families are. A criterion
sees the places through noise. A null criterion has the same shape, from places of its own.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.spatial.distance import cdist

from metaxfam_core.analysis.statistics import rule
from metaxfam_core.analysis.statistics.correlation import replicates
from metaxfam_core.analysis.statistics.ranks import leaving_out, ranked, spearman
from metaxfam_core.analysis.statistics.tables import membership
from metaxfam_core.study.setting import Setting

SETTINGS = [Setting(*each, 2) for each in product("xyz", ["a", "b"], ["raw"])]


@dataclass
class World:
    families: int = 18
    dominant: int = 0
    blur: float = 0.6

    def draw(self, random, count=None):
        """Columns: a place, the place as the criterion sees it, a difficulty and a poorness."""
        places = random.normal(size=(count or self.families, 3))
        seen = (places + self.blur * random.normal(size=places.shape)) / np.hypot(1, self.blur)
        difficulty = 0.15 * random.normal(size=len(places))
        difficulty[: self.dominant] += 2
        return places, seen, difficulty, 0.2 * random.normal(size=len(places))

    @property
    def pairs(self):
        return np.array(list(combinations(range(self.families), 2)))


def cover(scored, trained, pairs):
    """[f, i] is the distance from scored family f to the nearer member of pair i."""
    return np.minimum(*(cdist(scored, trained[side]) for side in pairs.T))


def errors_of(random, scored, trained, pairs):
    errors = cover(scored[0], trained[0], pairs) + scored[2][:, None] + trained[3][pairs].sum(1)
    return errors + 0.15 * random.normal(size=errors.shape)


def rows(values, members, question):
    values = np.where(members.T, np.nan, values)
    return values if question == "each" else np.nanmax(values, axis=0, keepdims=True)


def rhos(world, costs, errors, question):
    members = membership(world.pairs, world.families)
    left_out = leaving_out(np.array(world.pairs), tuple(range(world.families)))
    left, right = (ranked(rows(each, members, question), left_out) for each in (costs, errors))
    return replicates(left, right, tuple(range(world.families)), "spearman")[0]


def study(world, random, question):
    """A study's replicates, and what they estimate: for `worst`, the ρ that new training
    families would give on these scored ones. For `each` it is the mean over all studies.
    """
    drawn, pairs = world.draw(random), world.pairs
    errors = errors_of(random, drawn, drawn, pairs)
    found = rhos(world, cover(drawn[1], drawn[1], pairs), errors, question)
    if question == "each":
        return found, np.nan
    new, pairs = world.draw(random, 1200), np.arange(1200).reshape(-1, 2)
    costs, errors = cover(drawn[1], new[1], pairs), errors_of(random, drawn, new, pairs)
    return found, spearman(costs.max(axis=0), errors.max(axis=0))


def verdict(world, random, question, kind):
    """Over three targets and two models, which differ by chance alone unless `kind` is "fickle"."""
    places, seen, difficulty, poorness = world.draw(random)
    pairs, found = world.pairs, {}
    seen = random.normal(size=seen.shape) if kind == "null" else seen
    costs = cover(seen, seen, pairs)
    other = random.normal(size=places.shape)
    for setting in SETTINGS:
        where = other if kind == "fickle" and setting.model == "b" else places
        own = where + 0.3 * random.normal(size=places.shape), seen, difficulty
        own += (poorness + 0.1 * random.normal(size=len(poorness)),)
        found[setting] = rhos(world, costs, errors_of(random, own, own, pairs), question)
    both = {(f, a, b): (found[a], found[b]) for f, a, b in rule.neighbours(SETTINGS)}
    return rule.decide(found, both).verdict
