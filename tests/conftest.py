import os

import pytest


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="Train on CUDA. Tests that compare runs bit for bit may fail.")


def pytest_configure(config):
    if not config.getoption("gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(autouse=True, scope="session")
def font_list(tmp_path_factory):
    """The commands share one, which matplotlib takes a second to make."""
    os.environ["MPLCONFIGDIR"] = str(tmp_path_factory.mktemp("matplotlib"))


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache folder for each test."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TRANSFERABILITY_DATA", str(folder))
    return folder


@pytest.fixture
def in_process(monkeypatch):
    """Commands train in the test's own process, which spares them the workers' imports."""
    from tests.toys import InProcess

    workers = InProcess()
    monkeypatch.setattr("study.workers.LocalWorkers", lambda jobs: workers)
    return workers
