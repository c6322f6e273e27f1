import pytest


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

    monkeypatch.setattr("study.workers.LocalWorkers", lambda jobs: InProcess())
