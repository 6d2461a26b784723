"""The four choices that a criterion's quality may depend on."""

from typing import NamedTuple


class Setting(NamedTuple):
    target: str
    model: str
    preprocessing: str
    budget: int
