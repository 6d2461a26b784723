"""Runs batches on an existing dask.distributed cluster. Scores return to the one writer."""

import sys
from concurrent.futures import Future
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.errors import UserError
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.plugins import describe
from metaxfam_core.study.fit import Batch, run_batch
from metaxfam_core.study.local_pool import Outcome

_CONNECT_SECONDS = 5


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise UserError('A scheduler needs the dask extra: pip install ".[dask]".') from error
        self._address = address
        self._versions = _versions()
        self._pools: dict[str, Any] = {}
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise self._unreachable(error) from error
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            self._client.run(_check_versions, self._versions)
        except Exception as error:
            self.close()
            raise UserError(
                f"The cluster at {address} cannot be used. {describe(error)}"
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self.slots = 0
        self._count_slots()

    def submit(self, labelled: LabelledPool, batch: Batch) -> Future[Outcome]:
        if self._client.status != "running":
            raise self._unreachable(ConnectionError("the connection was lost"))
        try:
            self._count_slots()
            placed = self._pools.get(labelled.id)
            if placed is None or placed.status != "finished":
                # Workers that lack it copy it from this one, once each.
                placed = self._client.scatter(labelled, hash=False, broadcast=True, direct=False)
                self._pools[labelled.id] = placed
            future: Future[Outcome] = self._executor.submit(_run, placed, batch, self._versions)
        except (OSError, TimeoutError) as error:
            raise self._unreachable(error) from error
        return future

    def close(self) -> None:
        self._client.close()

    def _count_slots(self) -> None:
        # Workers may join and leave. One spare batch hides the round trip.
        self.slots = sum(self._client.nthreads().values()) + 1

    def _unreachable(self, error: Exception) -> UserError:
        return UserError(f"Cannot reach a Dask scheduler at {self._address}. {describe(error)}")


def _versions() -> dict[str, str]:
    versions = {name: version(name) for name in ("metaxfam", "numpy", "scikit-learn", "numba")}
    versions["Python"] = "{}.{}".format(*sys.version_info)
    return versions | {f"model {name}": model.version for name, model in BUILT_IN.items()}


def _check_versions(expected: dict[str, str]) -> None:
    for name, found in _versions().items():
        if found != expected.get(name):
            raise UserError(
                f"A Dask worker has {name} {found}, but this machine has {expected.get(name)}. "
                "Install the same versions on both."
            )


def _run(labelled: LabelledPool, batch: Batch, versions: dict[str, str]) -> Outcome:
    _check_versions(versions)  # A worker may have joined since the start.
    with threadpool_limits(1):
        return run_batch(labelled, batch)
