"""Sweeps on a real Dask cluster on loopback, with workers that die."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from test_sweep_resume import assert_same_but_for_timings, cells_in, wait_until

import svmqp
from svmqp.studies.sweeps import isolation

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals"),
]


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    folder, file = str(tmp_path), tmp_path / "results.jsonl"

    def held(problem):
        if problem.C == 10 and not os.path.exists(f"{folder}/go"):
            Path(folder, f"{os.getppid()}.busy").touch()
            while not os.path.exists(f"{folder}/go"):
                time.sleep(0.02)
        return svmqp.Dual(problem)

    grid = {"C": [0.1, 1, 10, 100], "kernel": svmqp.RBF(gamma=1)}
    settings = {"formulations": held, "parameters": grid, "folds": 3, "refine": False}
    workers = set(client.run(os.getpid).values())
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(svmqp.sweep, "moons", client=client, file=file, **settings)
        try:
            wait_until(lambda: any(tmp_path.glob("*.busy")) or running.done())
            victim = int(next(tmp_path.glob("*.busy")).stem)
            assert victim in workers
            assert 2 <= cells_in(file) <= 6
            os.kill(victim, signal.SIGKILL)
        finally:
            (tmp_path / "go").touch()
    assert set(running.result().verdict) == {"optimal"}
    assert cells_in(file) == 12
    assert_same_but_for_timings(running.result(), svmqp.sweep("moons", workers=0, **settings))


def test_a_deadly_cell_spares_the_workers_and_no_process_is_left(client):
    def children():
        import psutil

        return psutil.Process().children()

    client.wait_for_workers(2)
    before = client.run(os.getpid)
    deadly = {"deadly": lambda problem: os._exit(1)}
    frame = svmqp.sweep("three-points", formulations=["dual", deadly], client=client)
    assert frame.status.tolist() == ["optimal", "crashed"]
    assert frame.objective[0] == pytest.approx(1 / 4)
    assert client.run(os.getpid) == before
    assert list(client.run(lambda: len(children())).values()) == [0, 0]


def test_the_children_of_a_caller_that_vanished_are_ended(monkeypatch):
    import psutil

    monkeypatch.setattr(isolation, "_LONGEST_IDLE_SECONDS", 0.05)
    before = set(psutil.Process().children())
    result = isolation.run_isolated("abandoned", "chain", None, b"no cell", b"no data", None)
    assert result.figures["status"] == "error"
    wait_until(lambda: set(psutil.Process().children()) <= before)
    isolation.end_children("abandoned")


def test_a_cluster_without_workers_is_given_up_and_the_cells_are_left_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr("svmqp.studies.sweeps.runners._SECONDS_WITHOUT_WORKERS", 0)
    settings = {"parameters": {"C": [1, 2]}, "file": tmp_path / "results.jsonl"}
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, **addresses) as cluster,
        distributed.Client(cluster, set_as_default=False) as idle,
    ):
        assert set(svmqp.sweep("three-points", client=idle, **settings).status) == {"crashed"}
    assert set(svmqp.sweep("three-points", workers=0, **settings).status) == {"optimal"}
