"""The one criterion whose costs come from fits. `analysis/rehearsal.py` reads them."""

from typing import NoReturn

from metaxfam_core.criteria.definition import Criterion


def _from_fits(*_: object) -> NoReturn:
    raise TypeError("A rehearsal's costs are read from its stored fits.")


REHEARSAL = Criterion(
    name="rehearsal",
    label="Rehearsal",
    sees="pilot",
    summary="The study's own model trains on the subset's stand-in labels, under another seed, and "
    "is scored on the other families' stand-in labels. It takes one fit a subset, so it saves "
    "labels, not computing.",
    version="",
    cost=_from_fits,
    group="added",
    formula=r"\mathrm{error}_f\big(\mathrm{model}(x_S, \tilde y_S),\ \tilde y\big)",
)
