"""Running the real command in a process of its own."""

import subprocess
import sys
import time

import pandas as pd

COMMAND = [sys.executable, "-m", "study"]


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], start_new_session=True, **pipes, **options)


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=280)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(*arguments, **options):
    return finish(start(*arguments, **options))


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def scores(out):
    """A study's table, less the one column that differs from run to run."""
    return pd.read_csv(out / "results.csv").drop(columns="seconds")
