"""The real command, with real signals and a real Dask cluster. Each must end with the same table."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial

import psutil
import pytest

import study
from study.cluster import DaskWorkers
from study.datasets.catalogue import open_dataset
from study.store import Store
from tests.commands import finish, run, scores, start, wait_until

GRID = ["study", "--experiments", "similar", "--seeds", "0", "--layers", "2,7", "--epochs", "1"]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """From Python, on one worker."""
    out = tmp_path_factory.mktemp("expected")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRANSFERABILITY_DATA", str(out / "cache"))
        table = study.study(out=out, experiments=["similar"], seeds=[0], layers=[2, 7], epochs=1, jobs=1)
    assert len(table) == 10
    return scores(out)


def finished(out):
    return len(list(out.glob("runs/*/result.json")))


def gone(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(running, processes))


def test_killed_and_then_run_twice_at_once_on_two_jobs(tmp_path, expected):
    killed = start(*GRID, "--jobs", 2, "--out", tmp_path)
    wait_until(lambda: finished(tmp_path) >= 3)
    workers = psutil.Process(killed.pid).children()
    killed.kill()
    wait_until(lambda: gone(workers), seconds=30)
    finish(killed)
    assert finished(tmp_path) < 10

    twins = [finish(twin) for twin in [start(*GRID, "--jobs", 2, "--out", tmp_path) for _ in range(2)]]
    assert [twin.returncode for twin in twins] == [0, 0]
    assert sum("10 done, 0 to train" in twin.stderr for twin in twins) == 1
    assert not any(word in twin.stderr for twin in twins for word in ("Warning", "Tip", "GPU available"))
    assert "The first layers are general" in twins[0].stdout
    assert scores(tmp_path).equals(expected)


def test_a_worker_that_is_killed_is_replaced(tmp_path, expected):
    process = start(*GRID, "--jobs", 1, "--out", tmp_path)
    wait_until(lambda: finished(tmp_path) >= 2)
    max(psutil.Process(process.pid).children(), key=lambda child: child.memory_info().rss).kill()
    assert finish(process).returncode == 0
    assert scores(tmp_path).equals(expected)


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGTERM, 143), (os.killpg, signal.SIGTERM, 143)],
    ids=["ctrl-c", "kill", "kill-with-workers"],
)
def test_a_request_to_stop_saves_checkpoints_and_stops_cleanly(tmp_path, send, number, status):
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit it ignored
    process = start("study", "--epochs", 2000, "--jobs", 1, "--out", tmp_path, preexec_fn=listen)
    wait_until(lambda: list(tmp_path.glob("runs/*/step")))
    children = psutil.Process(process.pid).children()
    send(process.pid, number)
    done = finish(process)
    assert done.returncode == status
    assert done.stderr.splitlines()[-1].startswith("Stopping once the runs in progress are saved")
    assert len(list(tmp_path.glob("runs/*/checkpoint.pt"))) == 1
    wait_until(lambda: gone(children), seconds=30)


@pytest.fixture
def cluster(tmp_path):
    """A `dask scheduler` and two `dask worker` processes on loopback."""
    contact = tmp_path / "scheduler.json"

    def dask(*arguments):
        where = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *where, "--scheduler-file", contact]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", "0")] + [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        address = json.loads(wait_until(lambda: contact.exists() and contact.read_text()))["address"]
        workers = DaskWorkers(address)
        workers.client.wait_for_workers(2, timeout=100)
        yield address, workers
        workers.close()
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_table_even_if_a_worker_is_killed(tmp_path, cluster, expected):
    address, workers = cluster
    unseen = Store(tmp_path / "on another machine")
    with pytest.raises(study.InputError, match=r"worker tcp://127\.0\.0\.1:\d+: cannot see .*another machine"):
        workers.check_access(sample := open_dataset("sample", None, 28, 1), unseen)
    (sample.train.folder / "pixels").unlink()
    with pytest.raises(study.InputError, match="cannot see the images"):
        workers.check_access(sample, None)

    pids, out = workers.client.run(os.getpid), tmp_path / "out"
    process = start(*GRID, "--scheduler", address, "--out", out)
    wait_until(lambda: finished(out) >= 2)
    busy = wait_until(lambda: [worker for worker, tasks in workers.client.processing().items() if tasks])
    os.kill(pids[busy[0]], signal.SIGKILL)
    done = finish(process)
    assert done.returncode == 0, done.stderr
    assert "on 2 workers" in done.stderr
    assert scores(out).equals(expected)


def test_an_unreachable_scheduler_gets_one_line(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = run("study", "--scheduler", address, "--out", tmp_path)
    assert (done.returncode, done.stderr) == (1, f"error: --scheduler {address}: no Dask scheduler answers there\n")
