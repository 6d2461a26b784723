"""Work done when the server starts, so that no first visit waits for it."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from threadpoolctl import threadpool_limits

from metaxfam_core.analysis.results import Source
from metaxfam_core.api import finding, results
from metaxfam_core.errors import UserError
from metaxfam_core.figures.answers import both_questions
from pages.components.shared.frame import base_path


@asynccontextmanager
async def warm_up(_app: object) -> AsyncIterator[None]:
    # Pages multiply small matrices, where threads only fight with the worker for cores.
    threadpool_limits(1)
    with suppress(UserError):  # The pages will show it.
        finding.scenes(base_path())
        threading.Thread(target=_prepare_the_rest, daemon=True).start()
    yield


def _prepare_the_rest() -> None:
    with suppress(UserError):
        for name in ("metaxfam22-pairs", "metaxfam-d-pairs"):
            # As Criteria reads them, so that each setting's correlations are ready there.
            stored = results.read(name, "each_family", source=Source.POOL)
            for asked in both_questions(stored).values():
                results.results(asked, "criteria")
