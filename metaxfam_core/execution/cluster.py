"""Runs batches on an existing dask.distributed cluster. Only this machine stores scores."""

import sys
import uuid
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.errors import UserError
from metaxfam_core.execution.local_pool import Timed
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.storage.plugins import describe
from metaxfam_core.study.fit import Batch, run_batch

try:
    from distributed import Client, WorkerPlugin, get_worker
except ImportError as error:
    raise UserError('A scheduler needs the dask extra: pip install ".[dask]".') from error

_CONNECT_SECONDS = 5


@dataclass
class _Resident(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, also to one that joins or restarts.

    Scattered data would be lost with its workers, and its idle copies dropped and sent again.
    """

    labelled: LabelledPool


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._residents: dict[str, str] = {}
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise self._unreachable(error) from error
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            self._client.run(_check_versions, _versions())
            self.slots = self._count_slots()
        except Exception as error:
            self.close()
            reason = error if isinstance(error, UserError) else describe(error)
            raise UserError(f"The cluster at {address} cannot be used. {reason}") from error
        self._executor = self._client.get_executor(pure=False)

    def submit(self, labelled: LabelledPool, batch: Batch) -> Future[Timed]:
        try:
            self.slots = self._count_slots()
            if labelled.id not in self._residents:
                self._residents[labelled.id] = f"metaxfam-{uuid.uuid4().hex}"
                self._client.register_plugin(_Resident(labelled), self._residents[labelled.id])
            return self._executor.submit(_run, self._residents[labelled.id], batch, _versions())
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise self._unreachable(error) from error
            raise UserError(f"Cannot send a fit to {self._address}. {describe(error)}") from error

    def cancel(self, future: Future[Timed]) -> None:
        future.cancel()

    def close(self) -> None:
        with suppress(Exception):  # A scheduler that is lost has nothing left to free.
            for name in self._residents.values():
                self._client.unregister_worker_plugin(name)
        self._client.close()

    def _count_slots(self) -> int:
        # Workers may join and leave. One spare batch hides the round trip.
        return sum(self._client.nthreads().values()) + 1

    def _unreachable(self, error: Exception) -> UserError:
        return UserError(f"Cannot reach a Dask scheduler at {self._address}. {describe(error)}")


@cache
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


def _run(resident_name: str, batch: Batch, versions: dict[str, str]) -> Timed:
    _check_versions(versions)  # A worker may have joined since the start.
    resident = get_worker().plugins.get(resident_name)
    if not isinstance(resident, _Resident):
        raise UserError("The Dask scheduler was restarted. Finished fits are kept.")
    with threadpool_limits(1):
        return run_batch(resident.labelled, batch)
