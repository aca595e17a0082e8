"""The command line in scripts and pipes, with and without a server beside it."""

import json
import subprocess
import sys

import pytest

import sceneseek
from sceneseek.announcement import FILE
from tests.marks import only_posix, only_sqlite
from tests.pictures import jpeg, write
from tests.running import command, environment, eventually, server_process

pytestmark = only_sqlite


@pytest.fixture
def indexed(library, photos):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3}), tags=["t"])
    library.index(files={"upload.jpg": jpeg(4)})


def search_and_whether_torch_loaded(settings, *arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sceneseek", "search", *map(str, arguments)],
        env=environment(settings),
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    return done.stdout, "torch" in done.stderr


def test_the_version_is_the_packages(settings):
    assert command(settings, "--version").stdout == f"sceneseek {sceneseek.__version__}\n"


@pytest.mark.parametrize("arguments", [["search", "--id", 1], ["roots"], ["doctor"]])
def test_a_mistyped_home_is_an_error_and_makes_nothing(settings, arguments):
    assert "there is no library at" in command(settings, *arguments, status=1).stderr
    assert not settings["home"].exists()


def test_encoding_needs_no_library_and_makes_none(settings, photos):
    done = command(settings, "encode", write(photos, {"a.jpg": 1}) / "a.jpg")
    assert json.loads(done.stdout)["y"]
    assert "no library" in done.stderr
    assert not settings["home"].exists()


def test_a_query_from_standard_input_gives_paths(settings, photos, indexed):
    with (photos / "b.jpg").open("rb") as query:
        done = command(settings, "search", "-", "--paths", stdin=query)
    assert done.stdout.splitlines()[0] == str(photos / "b.jpg")
    assert len(done.stdout.splitlines()) == 3
    assert "upload.jpg, is an upload" in done.stderr


def test_an_empty_result_names_the_filters(settings, indexed):
    done = command(settings, "search", "--id", 1, "--tag", "other", "--no-monochrome")
    assert done.stderr == "No photo passes --tag and --monochrome.\n"


@only_posix
def test_a_running_server_gives_the_same_output_and_a_killed_one_is_not_asked(settings, photos, indexed):
    search = [photos / "a.jpg", "--id", 2, "--unlike", photos / "c.jpg", "--tag", "t", "--mirror", "--json"]
    with server_process(settings | {"api_key": "the-secret"}) as (server, _):
        file = settings["home"] / FILE
        eventually(lambda: file.exists() and file.read_text())
        assert file.stat().st_mode & 0o777 == 0o600
        assert "the-secret" not in file.read_text()
        from_server, loaded_torch = search_and_whether_torch_loaded(settings, *search)
        assert not loaded_torch
        assert "not an image" in command(settings, "search", __file__, status=1).stderr
        other_database = settings | {"database_url": f"sqlite:///{photos}/other.db"}
        assert "no library" in command(other_database, "search", "--id", 1, status=1).stderr
        server.kill()
        server.wait()
    alone, loaded_torch = search_and_whether_torch_loaded(settings, *search)
    assert loaded_torch
    assert alone == from_server


@only_posix
def test_the_announced_key_only_reads_and_is_withdrawn_with_the_server(settings, indexed):
    with server_process(settings | {"api_key": "the-secret"}) as (server, client):
        file = settings["home"] / FILE
        client.headers["Authorization"] = (
            "Bearer " + json.loads(eventually(lambda: file.exists() and file.read_text()))["key"]
        )
        assert client.search(image_id=1)
        assert client.delete("/images/1").status_code == 403
        assert client.get("/images/1/original").status_code == 403
        assert "set-cookie" not in client.post("/session").headers
        server.terminate()
        server.wait()
    assert not file.exists()
