"""What a criterion is, and the decorator that makes one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from metaxfam_core.datasets.pool import Pool
from metaxfam_core.errors import unknown_name
from metaxfam_core.storage import plugins

FamilyIndex: TypeAlias = np.ndarray
CostPerFamily: TypeAlias = np.ndarray
# A built-in criterion takes a block of equally large subsets, one a row, and gives costs for each.
Subsets: TypeAlias = np.ndarray
Costs: TypeAlias = np.ndarray
CostFunction = Callable[[Pool, FamilyIndex], CostPerFamily | float]
Variances = Callable[[Pool, str], np.ndarray]
Function = TypeVar("Function", bound=CostFunction)
Group = Literal["published", "added", "control", "own"]

SEES = {
    "nothing": "Sees nothing, and costs nothing.",
    "inputs": "Sees inputs only, so it costs no labels.",
    "pilot": "Sees the pilot, so it costs {pilot} labels a family.",
    "unknown": "Computed elsewhere; what it saw is not known here.",
}


@dataclass(frozen=True)
class Need:
    """What a criterion cannot do without. Calling it says whether a pool and its target have it."""

    words: str
    is_met: Callable[[Pool], bool]

    def __call__(self, pool: Pool) -> bool:
        return self.is_met(pool)


has_unit_cells = Need("unit cells", lambda pool: pool.kind.is_unit_cell)
has_classes = Need("classes to predict", lambda pool: pool.target in pool.classes)
has_numbers = Need("numbers to predict", lambda pool: pool.target not in pool.classes)


@dataclass(frozen=True)
class Criterion:
    """`cost` is lower for a better subset. `formula` is LaTeX.

    A cost that estimates each family's 1 − R² names the `variances` that it divided by, so that
    a score in the target's own units can undo that.
    """

    name: str
    label: str
    sees: str
    summary: str
    version: str
    cost: CostFunction = field(repr=False, compare=False)
    group: Group = "own"
    formula: str = ""
    applies: Callable[[Pool], bool] = field(default=lambda pool: True, repr=False, compare=False)
    variances: Variances | None = field(default=None, repr=False, compare=False)
    declared_version: str | None = None
    citation: str = ""
    # A user's criterion works on its own copy of each pool, where its `per_pool` values live.
    copies: dict[str, Pool] = field(default_factory=dict, repr=False, compare=False)

    @property
    def key(self) -> tuple[object, ...]:
        return self.name, self.version

    @property
    def sees_target(self) -> bool:
        return self.sees in ("pilot", "unknown")


BUILT_IN: list[Criterion] = []


def criterion(
    label: str | None = None,
    sees: Literal["inputs", "pilot"] = "pilot",
    applies: Callable[[Pool], bool] = lambda pool: True,
    version: object = None,
) -> Callable[[Function], Function]:
    """Register `function(pool, train)`, which returns a cost for each family or one for the subset.

    `train` holds the indices of the training families. The criterion is named after the function.
    With a `version`, its stored costs are trusted until that or its source changes.
    """
    if sees not in ("inputs", "pilot"):
        raise unknown_name("value of sees", sees, ["inputs", "pilot"])

    def register(function: Function) -> Function:
        name = function.__name__
        summary = _summary(function) or "Your own criterion."
        entry = Criterion(name, label or name, sees, summary, "", function, applies=applies)
        plugins.register(
            entry if version is None else replace(entry, declared_version=str(version))
        )
        return function

    return register


def built_in(
    label: str,
    sees: str,
    group: Group,
    formula: str,
    applies: Callable[[Pool], bool] = lambda pool: True,
    variances: Variances | None = None,
    citation: str = "",
    name: str = "",
) -> Callable[[Function], Function]:
    """As `criterion`, but `train` has a row for each of many subsets, and so do the costs.

    A criterion with a form for numbers and one for classes is two functions under one `name`.
    """

    def register(function: Function) -> Function:
        entry = Criterion(
            name=name or function.__name__,
            label=f"{label} (control)" if group == "control" else label,
            sees=sees,
            summary=_summary(function),
            version="",
            cost=function,
            group=group,
            formula=formula,
            applies=applies,
            variances=variances,
            citation=citation,
        )
        BUILT_IN.append(entry)
        return function

    return register


def one_at_a_time(function: CostFunction) -> Callable[[Pool, Subsets], Costs]:
    """For a built-in cost that gains nothing from seeing a whole block of subsets."""

    @wraps(function)
    def over_block(pool: Pool, train: Subsets) -> Costs:
        return np.array([function(pool, subset) for subset in train])

    return over_block


def _summary(function: CostFunction) -> str:
    return " ".join((function.__doc__ or "").split("\n\n")[0].split())
