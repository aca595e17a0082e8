"""Every POST takes JSON where it needs no file, and refuses what it does not read."""

import io
import zipfile

import pytest

from tests.marks import only_sqlite
from tests.pictures import jpeg, write

pytestmark = only_sqlite


@pytest.fixture
def client(library, serve, photos):
    library.index(write(photos, {f"{n}.jpg": n for n in range(1, 4)}))
    return serve(library)


def test_json_gives_what_a_form_does(client):
    for path, fields in {
        "/search/batch": {"image_ids": [1, 2], "k": 1},
        "/encode": {"image_id": 2},
        "/encode/batch": {"image_ids": [3]},
        "/explain": {"image_id": 1, "match_id": 2},
        "/export/count": {"ids": [1, 2]},
        "/export/csv": {"keyword": "2"},
    }.items():
        response = client.post(path, json=fields)
        assert response.is_success, response.text
        assert response.content == client.post(path, data=fields).content


@pytest.mark.parametrize("path", ["/export/zip", "/export/xmp"])
def test_an_export_holds_only_the_ids_in_its_json(client, path):
    for ids in ([1, 2], []):
        assert len(zipfile.ZipFile(io.BytesIO(client.post(path, json={"ids": ids}).content)).namelist()) == len(ids)
        assert client.ok("POST", "/export/count", json={"ids": ids})["images"] == len(ids)


def test_jobs_and_purging_take_json(client, photos):
    (photos / "1.jpg").unlink()
    client.finished(client.ok("POST", "/index", json={"path": str(photos), "tags": ["a"], "metadata": {"b": 1}}))
    assert client.ok("GET", "/images/2")["metadata"] == {"b": 1}
    assert client.finished(client.ok("POST", "/duplicates", json={"collection": "none"}))["total"] == 0
    assert client.ok("POST", "/purge", json={}) == {"purged": 0}
    assert client.ok("POST", "/purge", headers={"Content-Type": "application/json"}) == {"purged": 0}
    assert client.ok("POST", "/purge", json={"missing": True}) == {"purged": 1}


def test_no_post_leaves_a_body_or_a_query_string_unread(client):
    paths = [path for path, methods in client.ok("GET", "/openapi.json")["paths"].items() if "post" in methods]
    assert len(paths) > 15
    for path in paths:
        for request in (
            {"json": {"idz": [1]}},
            {"json": [1]},
            {"content": b'{"ids": [1]}'},
            {"content": iter([b'{"ids": [1]}'])},
            {"content": b'{"ids": [1]}', "headers": {"Content-Type": "text/plain"}},
            {"content": b'{"ids": [1]}', "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
            {"content": b'{"ids": [1', "headers": {"Content-Type": "application/json"}},
            {"content": b"null", "headers": {"Content-Type": "application/json"}},
            {"content": jpeg(1), "headers": {"Content-Type": "image/jpeg"}},
            {"params": {"ids": 1}},
            {"params": {"ids": 1}, "json": {"ids": [1]}},
        ):
            response = client.post(path.format(image_id=1, job_id=1), **request)
            assert response.status_code == 422, (path, request, response.text)
    assert client.post("/export/zip", headers={"Content-Type": "application/json"}).status_code == 422
