"""Draw and solve a new dataset of cells, or deal new shifted digits."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice

import numpy as np

from metaxfam_core.cells.families import FAMILIES, draw_cells, has_usable_shape, is_stiff
from metaxfam_core.cells.homogenize import homogenize_all
from metaxfam_core.cells.material import STIFFNESS_NAMES, Material
from metaxfam_core.datasets import digits
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.errors import UserError, unknown_name

# The longest search, for 172 of hex_hole's 173 images, outlasts this with a chance below 1e-30.
MOST_DRAWS = 10_000_000


@dataclass(frozen=True)
class Recipe:
    families: tuple[str, ...]
    cells_per_family: int
    keeps_duplicates: bool
    rows_per_family: int | None = None


_RICH = tuple(name for name in FAMILIES if name.endswith("_rich"))
_VARIED = (
    "chevron",
    "cross_aniso",
    "ellipse",
    "hex_hole",
    "honeycomb",
    "rand_lattice",
    "reentrant",
    "slot_pair",
    "star6_hole",
    "star_hole",
    "tri_hole",
    "two_holes",
)
RECIPES = {
    "metaxfam22": Recipe(
        tuple(name for name in FAMILIES if name not in _RICH),
        cells_per_family=600,
        keeps_duplicates=True,
        rows_per_family=300,
    ),
    "metaxfam-d": Recipe(
        tuple(name for name in FAMILIES if name in _VARIED + _RICH),
        cells_per_family=172,
        keeps_duplicates=False,
    ),
}


def generate_dataset(
    recipe: str, seed: int, name: str, progress: Callable[[int, int], None] | None = None
) -> Dataset:
    """`progress(done, total)` counts kept cells. The result depends on recipe and seed alone."""
    if recipe not in (*RECIPES, digits.RECIPE):
        raise unknown_name("recipe", recipe, [*RECIPES, digits.RECIPE])
    if seed < 0:
        raise UserError(f"The seed must be a whole number, 0 or more, not {seed}.")
    if recipe == digits.RECIPE:
        return digits.shifted_digits(seed, name)
    plan = RECIPES[recipe]
    sampler = Sampler(plan, seed)
    rows: list[tuple[np.ndarray, np.ndarray]] = []
    for family in plan.families:
        rows += sampler.kept_cells(family)
        if progress:
            progress(len(rows), len(plan.families) * plan.cells_per_family)
    cells, stiffness = map(np.array, zip(*rows, strict=True))
    about = {"recipe": recipe, "seed": seed, "material": asdict(Material())}
    if plan.rows_per_family:
        about["rows_per_family"] = plan.rows_per_family
    return Dataset(
        name=name,
        families=plan.families,
        family_index=np.arange(len(plan.families), dtype=np.int32).repeat(plan.cells_per_family),
        inputs=cells,
        targets=dict(zip(STIFFNESS_NAMES, stiffness.T.copy(), strict=True)),
        about=about,
        fixed=plan.families,
    )


class Sampler:
    """Applies the keep rule, judging and solving each distinct cell once across all families."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe = recipe
        self._seed = seed
        self._is_usable: dict[bytes, bool] = {}
        self._stiffness: dict[bytes, np.ndarray] = {}

    def kept_cells(self, family: str) -> list[tuple[np.ndarray, np.ndarray]]:
        """The family's first kept draws, each with its stiffness."""
        candidates = self._candidates(family)
        kept: list[tuple[np.ndarray, np.ndarray]] = []
        while missing := self._recipe.cells_per_family - len(kept):
            batch = list(islice(candidates, missing))
            unsolved = {key: cell for key, cell in batch if key not in self._stiffness}
            solved = homogenize_all(list(unsolved.values()))
            self._stiffness.update(zip(unsolved, solved, strict=True))
            labelled = [(cell, self._stiffness[key]) for key, cell in batch]
            kept += [(cell, stiffness) for cell, stiffness in labelled if is_stiff(stiffness)]
        return kept

    def _candidates(self, family: str) -> Iterator[tuple[bytes, np.ndarray]]:
        # A stream for each recipe and family, so that no two of them replay the same draws.
        rng = np.random.default_rng([self._recipe.cells_per_family, *family.encode(), self._seed])
        for cell in islice(draw_cells(family, rng), MOST_DRAWS):
            key = np.packbits(cell).tobytes()
            if key not in self._is_usable:
                self._is_usable[key] = has_usable_shape(cell)
            elif not self._recipe.keeps_duplicates:
                continue
            if self._is_usable[key]:
                yield key, cell
        raise UserError(
            f"{MOST_DRAWS:,} draws of {family} gave fewer than {self._recipe.cells_per_family} "
            "cells to keep. Try another seed."
        )
