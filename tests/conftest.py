"""Real parts: both databases, a server on a socket, and the command line as a process."""

import contextlib
import os
import secrets
import subprocess
from pathlib import Path

import pytest
import torch

SHARED = Path(__file__).resolve().parents[2] / "shared/data"
NO_PHOTOS = "the research photos are not in ../shared/data"
POSTGRES = os.environ.get("TEST_POSTGRES_URL")

torch.set_num_threads(1)  # the tests themselves run side by side


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail a test that would be skipped, unless it is for want of ../shared"
    )


def pytest_collection_modifyitems(config, items):
    if not torch.cuda.is_available():
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("gpu")])
        items[:] = [item for item in items if not item.get_closest_marker("gpu")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and NO_PHOTOS not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"--no-skips: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True, scope="session")
def _no_real_library(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SCENESEEK_")]:
            patch.delenv(name)
        patch.setenv("SCENESEEK_HOME", str(tmp_path_factory.mktemp("unused")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(NO_PHOTOS)
    return SHARED


@pytest.fixture(scope="session")
def released_default(tmp_path_factory):
    """The weights file that commit 882a164 shipped as `default`. Libraries hold it, and git's history has it."""
    shown = subprocess.run(
        ["git", "show", "882a164:models/default.safetensors"], cwd=Path(__file__).parent, capture_output=True
    )
    if shown.returncode:
        pytest.skip(f"the released weights need a clone with its history: {shown.stderr.decode().strip()}")
    file = tmp_path_factory.mktemp("released") / "default.safetensors"
    file.write_bytes(shown.stdout)
    return file


@pytest.fixture
def postgres():
    """The URL of an empty database."""
    if not POSTGRES:
        pytest.skip("TEST_POSTGRES_URL names no Postgres server")
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(POSTGRES, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    yield f"{POSTGRES.rpartition('/')[0]}/{name}"
    with psycopg.connect(POSTGRES, autocommit=True) as server:
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """Those of a new library, on each database. A module that needs only SQLite overrides this."""
    url = {"database_url": request.getfixturevalue("postgres")} if request.param == "postgres" else {}
    return {"home": tmp_path / "home", **url}


@pytest.fixture
def open_library(settings):
    from sceneseek import Library

    with contextlib.ExitStack() as stack:
        yield lambda **overrides: stack.enter_context(Library(**settings | overrides))


@pytest.fixture
def library(open_library):
    return open_library()


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return (tmp_path / "photos").resolve()


@pytest.fixture
def serve(open_library):
    """Starts a server, and returns a client for it."""
    from tests.running import serving

    with contextlib.ExitStack() as stack:
        yield lambda library=None, **overrides: stack.enter_context(
            serving(library if library is not None else open_library(**overrides))
        )
