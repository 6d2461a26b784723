"""What a cell is made of. It is apart from the solver, which takes a while to load."""

import math
from dataclasses import dataclass

from metaxfam_core.errors import UserError, unknown_name

STIFFNESS_NAMES = ("C11", "C12", "C13", "C22", "C23", "C33")
PLANES = ("strain", "stress")
# Below this, rounding in the solid swamps the void that holds a loose piece in place.
LEAST_VOID_RATIO = 1e-12
_VOID_RATIO = 1e-6


@dataclass(frozen=True)
class Material:
    """`young` and `poisson` are the solid's, and `void` and `void_poisson` the second phase's.

    Unless they are given, that phase has a millionth of the solid's modulus, and the same ratio.
    """

    young: float = 1.0
    poisson: float = 0.3
    void: float | None = None
    plane: str = "strain"
    void_poisson: float | None = None

    def __post_init__(self) -> None:
        if self.plane not in PLANES:
            raise unknown_name("plane", self.plane, PLANES)
        if not 0 < self.young < math.inf:
            raise UserError(f"Young's modulus must be positive and finite, not {self.young}.")
        for _, ratio in self.phases:
            if not -1 < ratio < 0.5:
                raise UserError(f"Poisson's ratio must be above -1 and below 0.5, not {ratio}.")
        if not LEAST_VOID_RATIO * self.young <= self.phases[0][0] <= self.young:
            raise UserError(
                f"The void's modulus must be from {LEAST_VOID_RATIO * self.young:g} "
                f"to the solid's {self.young:g}, not {self.void}. "
                "The solid is the stiffer phase, and --invert swaps the two."
            )

    @property
    def phases(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """Young's modulus and Poisson's ratio of the void, then of the solid."""
        modulus = _VOID_RATIO * self.young if self.void is None else self.void
        ratio = self.poisson if self.void_poisson is None else self.void_poisson
        return (modulus, ratio), (self.young, self.poisson)

    def describe(self) -> str:
        void, solid = (f"E = {modulus:g} and ν = {ratio:g}" for modulus, ratio in self.phases)
        return f"plane {self.plane}, with {solid} for the solid, and {void} for the void"


DEFAULT_MATERIAL = Material()
