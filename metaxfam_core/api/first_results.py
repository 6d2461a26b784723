"""Progress and first results while large results are worked out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from metaxfam_core.analysis.cost_table import FIRST_BLOCK
from metaxfam_core.analysis.rankings import correlations_of, in_threads
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.ranks import mean_of_defined


class Progress(NamedTuple):
    """`first_rhos` has each criterion's mean ρ on the first `subsets` of the order, once known."""

    done: int
    total: int
    subsets: int
    first_rhos: dict[str, float]


def working_out(results: Results, *others: Results) -> Iterator[Progress]:
    """Caches the correlations of these results. Small ones yield nothing.

    Subsets come in random order, so the first ρ of `results` are unbiased.
    """
    first = {s: fits.only(fits.positions < FIRST_BLOCK) for s, fits in results.fits.items()}
    if first == results.fits:
        return
    found: dict[str, float] = {}

    def look_first(name: str) -> None:
        rhos = [each.rhos[0] for each in correlations_of(replace(results, fits=first), name)]
        found[name] = float(mean_of_defined(np.array(rhos)))

    # A user's criteria are asked here, and not on several threads at once.
    asked = {each.key: each for each in (results, *others)}.values()
    # The criteria that compare inputs take longest to start.
    names = sorted(results.criteria, key=lambda name: results.criteria[name].sees == "inputs")
    looks = [partial(look_first, name) for name in names]
    wholes = [partial(correlations_of, each, name) for each in asked for name in names]
    for done in in_threads([*looks, *wholes]):
        yield Progress(done, len(looks) + len(wholes), FIRST_BLOCK, found.copy())
