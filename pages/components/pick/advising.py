"""Advice as far as it has come: a search on a thread, and then rehearsals in the worker."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from metaxfam_core.analysis.advice.question import Question
from metaxfam_core.api.advice import Advising, advice_so_far, advising
from metaxfam_core.api.asking import Asked
from metaxfam_core.api.progress import Missing
from pages.components.shared.training import train
from pages.components.shared.waiting import hold_back, redraw_when

# Seconds. The page opens on the advice, so it waits longer for this than for other things.
_PATIENCE = 0.5


@dataclass(frozen=True)
class Advice:
    """There is no `table` until the search has ended. `subject` names what is being chosen."""

    begun: Advising
    subject: str
    table: pd.DataFrame | None
    missing: Missing

    @classmethod
    def on(cls, asked: Asked, subject: str) -> "Advice":
        hold_back((begun := advising(asked)).search.done, _PATIENCE)
        found = partial(cls, begun, subject)
        return found(*advice_so_far(begun)) if begun.search.done() else found(None, Missing([], {}))

    @property
    def question(self) -> Question:
        return self.begun.question

    def wait(self) -> None:
        """Says what is under way, and redraws the page when that ends."""
        if self.table is None:
            redraw_when(self.begun.search.done, f"Searching for the best {self.subject}.")
        else:
            train(self.question.plan, self.missing, f"Rehearsing the best {self.subject}.")
