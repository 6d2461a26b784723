import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import psutil
import pytest
from distributed import Client

from metaxfam_core import UserError, run
from metaxfam_core.api import progress, studies
from metaxfam_core.execution import cluster, detached, queue
from metaxfam_core.execution.queue import SCHEDULER_VARIABLE
from tests.execution.rig import FITS, failures, stored, undisturbed
from tests.support import listed, wait_until

SERVE = """
import sys
from distributed import LocalCluster
local = LocalCluster(
    n_workers=int(sys.argv[1]), threads_per_worker=1, processes=True, host="127.0.0.1",
    dashboard_address="127.0.0.1:0", local_directory=sys.argv[2],
)
print(local.scheduler_address, flush=True)
sys.stdin.read()
"""


def kill_tree(root):
    with suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def loopback_cluster(workers, folder):
    arguments = [sys.executable, "-c", SERVE, str(workers), folder]
    with psutil.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline().strip()
            sockets = [s for p in [server, *server.children(True)] for s in p.net_connections()]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            yield address, server
        finally:
            kill_tree(server)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with loopback_cluster(2, tmp_path_factory.mktemp("dask")) as (address, _):
        yield address


@pytest.fixture
def closed_port(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


def test_a_cluster_gives_the_local_scores_and_gets_the_data_once(rig, address):
    def count_arrivals():
        from metaxfam_core.datasets.pool import Pool

        def arrive(pool, state):
            Pool.arrivals += 1
            vars(pool).update(state)

        Pool.arrivals, Pool.__setstate__ = 0, arrive

    def arrivals_and_plugins(dask_worker):
        from metaxfam_core.datasets.pool import Pool

        return Pool.arrivals, [name for name in dask_worker.plugins if "metaxfam" in name]

    study = replace(rig.study, seeds=(0, 1), criteria=("rehearsal",))
    with Client(address, set_as_default=False) as client:
        client.run(count_arrivals)
        run(study, scheduler=address, progress=False)
        assert list(client.run(arrivals_and_plugins).values()) == [(1, []), (1, [])]
    assert len(rig.fitted()) == 3 * FITS
    assert stored(study) == undisturbed(study)


def test_the_detached_worker_uses_the_scheduler_that_it_was_launched_with(
    rig, address, monkeypatch
):
    monkeypatch.setenv(SCHEDULER_VARIABLE, address)
    study = listed(rig.study)
    rig.hold_after(2)
    studies.resume(study)
    with Client(address, set_as_default=False) as client:
        assert rig.held_process().pid in client.run(lambda: psutil.Process().pid).values()
    rig.release()
    wait_until(lambda: progress.state(study).phase == "finished")
    assert stored(rig.study) == undisturbed(rig.study)


def test_a_version_mismatch_is_named(rig, address, monkeypatch):
    ours = cluster._versions() | {"scikit-learn": "0.1"}
    monkeypatch.setattr(cluster, "_versions", lambda: ours)
    with pytest.raises(UserError, match=r"has scikit-learn .*, but this machine has 0\.1"):
        run(rig.study, scheduler=address, progress=False)
    assert (rig.fitted(), failures(rig.study), queue.pending()) == ([], {}, {})


def test_a_killed_dask_worker_costs_no_fit(rig, address):
    rig.hold_after(4)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run, rig.study, scheduler=address, progress=False)
        rig.held_process().kill()
        rig.release()
        assert running.result()["failed"] == 0
    assert stored(rig.study) == undisturbed(rig.study)


def test_an_unreachable_scheduler_is_named(rig, closed_port):
    with pytest.raises(UserError, match=f"Cannot reach a Dask scheduler at {closed_port}"):
        run(rig.study, scheduler=closed_port, progress=False)
    assert (failures(rig.study), queue.pending()) == ({}, {})


def test_the_detached_worker_says_that_its_scheduler_is_unreachable(rig, closed_port, monkeypatch):
    monkeypatch.setenv(SCHEDULER_VARIABLE, closed_port)
    study = listed(rig.study)
    queue.submit(queue.Request(rig.study))
    with pytest.raises(UserError):
        detached.main()
    state = progress.state(study)
    assert state.phase == "interrupted" and "Cannot reach a Dask scheduler" in state.detail


def test_a_scheduler_lost_in_mid_study_fails_no_fit(rig, tmp_path):
    rig.hold_after(2)
    with ThreadPoolExecutor() as threads, loopback_cluster(1, tmp_path) as (address, server):
        running = threads.submit(run, rig.study, scheduler=address, progress=False)
        rig.held_process()
        wait_until(lambda: len(stored(rig.study)) == 2)
        kill_tree(server)
        with pytest.raises(UserError, match="Dask scheduler"):
            running.result()
    assert (len(stored(rig.study)), failures(rig.study), queue.pending()) == (2, {}, {})
