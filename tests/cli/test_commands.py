import json
import signal
import socket
import subprocess
import sys

import pytest
import typer

from sceneseek.cli import app
from sceneseek.schemas.requests import Filters
from tests.marks import only_posix, only_sqlite
from tests.pictures import jpeg, write
from tests.running import command, eventually, names, server_process

pytestmark = only_sqlite


def test_help_does_not_import_torch(settings):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sceneseek", "search", "--help"],
        capture_output=True,
        text=True,
        encoding="utf-8",
    )
    assert "mirror" in run.stdout
    assert "torch" not in run.stderr


def test_the_list_of_commands_does_not_import_pydantic(settings):
    arguments = [sys.executable, "-X", "importtime", "-m", "sceneseek", "--help"]
    run = subprocess.run(arguments, capture_output=True, text=True, encoding="utf-8")
    assert "export-zip" in run.stdout
    assert "pydantic" not in run.stderr


@pytest.mark.parametrize("name", ["search", "export", "export-zip", "export-csv", "export-xmp"])
def test_a_command_has_a_described_flag_for_every_filter(name, settings):
    chosen = typer.main.get_command(app).commands[name]
    options = {option.name: option for option in chosen.get_params(typer.Context(chosen))}
    for field_name, field in Filters.model_fields.items():
        assert options[field_name].help.startswith(field.description)


def test_index_search_encode_and_organise(settings, photos, tmp_path):
    write(photos, {"[red]a.jpg": 1, "b.jpg": 2, "copy.jpg": 2, "bad.jpg": b""})
    indexed = command(settings, "index", photos, "--tag", "t").stdout
    assert "failed: bad.jpg: the file is empty" in indexed
    assert "3 indexed, 0 skipped, 1 failed" in indexed
    found = json.loads(
        command(
            settings, "search", photos / "b.jpg", "-k", 2, "--mode", "layout", "--tag", "t", "--collapse", "--json"
        ).stdout
    )
    assert names(found["results"]) == ["b.jpg", "[red]a.jpg"]
    assert "[red]a.jpg" in command(settings, "search", "--id", 2).stdout
    assert json.loads(command(settings, "encode", photos / "b.jpg").stdout)["beta"]["size"] == 86016
    assert (
        "1 images updated"
        in command(settings, "annotate", write(tmp_path, {"m.csv": b"name,by\nb.jpg,me"}) / "m.csv").stdout
    )
    assert "copy.jpg" in command(settings, "duplicates").stdout
    assert str(photos) in command(settings, "roots").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "absent"], "no such file or folder"),
        (["search", __file__], "not an image"),
        (["search", "absent.jpg"], "cannot read"),
        (["serve", "--host", "0.0.0.0"], "SCENESEEK_API_KEY"),
    ],
)
def test_mistakes_get_one_line(library, settings, arguments, cause):
    [line] = command(settings, *arguments, status=1).stderr.strip().splitlines()
    assert cause in line


def test_a_port_in_use_gets_one_line(settings):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in command(settings, "serve", "--port", taken.getsockname()[1], status=1).stderr


@only_posix
def test_serve_indexes_behind_logs_json_without_keys_and_stops_gracefully(settings, photos):
    keyed = settings | {"api_key": "the-secret"}
    with server_process(keyed, write(photos, {"a.jpg": 1}), "--json-logs", stderr=subprocess.PIPE, text=True) as (
        server,
        client,
    ):
        client.headers["Authorization"] = "Bearer the-secret"
        assert eventually(lambda: client.search(jpeg(1)))[0]["name"] == "a.jpg"
        client.get("/health?key=the-secret")
        server.send_signal(signal.SIGTERM)
        log = server.communicate()[1]
    assert any(json.loads(line).get("route") == "/search" for line in log.splitlines())
    assert "the-secret" not in log
    assert list((settings["home"] / "index").iterdir())


@pytest.mark.parametrize("setting", [{}, {"model": "default"}])
def test_a_bare_reindex_keeps_the_library_s_model(settings, open_library, setting):
    library = open_library(model="paper")
    library.index(files={"a.jpg": jpeg(1)})
    before = library.health(), library.encode(1)
    assert before[0].model in command(settings | setting, "reindex").stdout
    assert (library.health(), library.encode(1)) == before


def test_the_doctor_and_the_server_say_that_a_better_model_exists(settings, open_library):
    open_library(model="classic").index(files={"a.jpg": jpeg(1)})
    upgraded = settings | {"model": "default"}
    with server_process(upgraded, stderr=subprocess.PIPE, text=True) as (server, client):
        assert client.ok("GET", "/health")["model"] == "default-be11303a1fb8"
        server.terminate()
        assert "a better model exists" in server.communicate()[1]
    assert "a better model exists" in command(upgraded, "doctor").stdout
