import gc
import os
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from runner.spec.keys import without_keys
from support.project import REPOSITORY, Project
from support.provider import Provider
from support.provider_runs import WAYS, Wire
from support.servers import Postgres

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# At the default of 700, a third of the time of a large import goes on looking for garbage.
gc.set_threshold(100_000)


def pytest_collection_finish():
    """All that is loaded by now stays, so no collection, in a fork or at exit, need go over it."""
    gc.freeze()


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep every journal in PostgreSQL.")


@pytest.fixture(autouse=True)
def _own_environment(tmp_path):
    """No test sees the developer's keys, models, runs or git settings."""
    inherited = without_keys(os.environ, ())
    environment = {
        **{
            name: value
            for name, value in inherited.items()
            if not name.startswith(("LOOPRUN_", "OTEL_", "TEMPORAL_"))
        },
        "LOOPRUN_HOME": str(tmp_path / "state"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(REPOSITORY),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # Ours are of no use to a check that runs pytest.
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        **{f"GIT_{who}_NAME": "looprun tests" for who in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{who}_EMAIL": "tests@example.com" for who in ("AUTHOR", "COMMITTER")},
    }
    with mock.patch.dict(os.environ, environment, clear=True):
        yield


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """Moves the test's journal to an empty database."""
    os.environ["LOOPRUN_DATABASE_URL"] = postgres_server.new_database()
    return postgres_server


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    if request.config.getoption("postgres") and not request.node.get_closest_marker("sqlite"):
        request.getfixturevalue("postgres")
    project = Project(tmp_path)
    monkeypatch.chdir(project.root)
    yield project
    project.close()


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(params=WAYS, ids=str)
def wire(request, project, provider):
    return Wire(project, provider, *request.param)
