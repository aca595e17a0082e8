import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sceneseek.api import access, traffic
from sceneseek.search.searcher import Searcher
from tests.marks import only_posix, only_sqlite
from tests.pictures import jpeg, write
from tests.running import eventually

pytestmark = only_sqlite
WRITE, READ = ({"Authorization": f"Bearer {key}"} for key in ("write-key", "read-key"))


@pytest.fixture
def locked(serve):
    client = serve(api_key="write-key", read_key="read-key")
    client.headers.update(WRITE)
    client.upload({"a.jpg": jpeg(1)})
    del client.headers["Authorization"]
    return client


def routes(client):
    paths = client.ok("GET", "/openapi.json", headers=WRITE)["paths"]
    return {
        (method.upper(), path.format(image_id=1, job_id=1)) for path, methods in paths.items() for method in methods
    }


def test_without_the_key_only_the_page_and_bare_liveness_answer(locked):
    everything = routes(locked) | {("GET", path) for path in ("/", "/assets/js/main.js", "/docs", "/openapi.json")}
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode()}):
        answered = {
            path for method, path in everything if locked.request(method, path, headers=headers).status_code != 401
        }
        assert answered == {"/", "/assets/js/main.js", "/health", "/session"}
    assert locked.ok("GET", "/health") == {"status": "ok"}


def test_the_read_key_changes_nothing_and_gets_no_originals(locked):
    allowed = {
        (method, path)
        for method, path in routes(locked)
        if locked.request(method, path, headers=READ).status_code != 403
    }
    assert {path for method, path in allowed if method != "GET"} == {
        "/search",
        "/search/batch",
        "/encode",
        "/encode/batch",
        "/embed",
        "/explain",
        "/preview",
        "/export/csv",
        "/export/count",
        "/session",
    }
    assert {path for method, path in routes(locked) - allowed if method == "GET"} == {
        "/images/1/crop",
        "/images/1/original",
        "/jobs/1/skipped",
    }


def test_the_cookie_is_not_the_key_and_works_only_from_our_own_page(locked):
    cookie = locked.post("/session", headers=WRITE).headers["set-cookie"]
    assert "write-key" not in cookie
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert locked.get("/images/1/thumbnail").status_code == 200
    for foreign in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}):
        assert locked.delete("/images/1", headers=foreign).status_code == 401
    locked.delete("/session")
    assert locked.get("/images/1").status_code == 401


def test_sessions_are_separate_and_end_on_every_replica_at_sign_out_or_when_they_expire(locked, serve, monkeypatch):
    def sign_in():
        locked.cookies.clear()
        return {"Cookie": locked.post("/session", headers=WRITE).headers["set-cookie"].partition(";")[0]}

    replica, first, second = serve(api_key="write-key"), sign_in(), sign_in()
    assert "set-cookie" not in replica.post("/session", headers=first).headers
    locked.delete("/session", headers=first)
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    statuses = [replica.get("/images/1/original", headers=each).status_code for each in (first, second, sign_in())]
    assert statuses == [401, 200, 401]


def test_the_read_key_sees_nothing_of_removed_photos(locked):
    locked.delete("/images/1", headers=WRITE)
    paths = ["/images?state=deleted", "/images?state=missing", "/images/1", "/images/1/thumbnail", "/images/1/preview"]
    assert [locked.get(path, headers=READ).status_code for path in paths] == [403, 403, 404, 404, 404]
    assert locked.post("/export/csv", data={"ids": 1}, headers=READ).status_code == 404
    assert locked.get("/images/1/thumbnail", headers=WRITE).status_code == 200


def test_without_a_key_foreign_and_forwarded_requests_are_refused(serve):
    client = serve()
    for headers in (
        {"Host": "photos.example"},
        {"Host": "localhost.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=x"},
    ):
        response = client.get("/images", headers=headers)
        assert response.status_code == 403
        assert "SCENESEEK_API_KEY" in response.text
    for headers in ({"Host": "localhost:1"}, {"Host": "[::1]:1"}, {"Origin": str(client.base_url)}):
        assert client.get("/images", headers=headers).status_code == 200


@only_posix
def test_no_path_leads_outside_the_operator_s_folders(library, serve, photos, tmp_path):
    outside = write(tmp_path / "photos-private", {"secret.jpg": 2, "named.jpg": 3})
    library.index(write(photos, {"x/a.jpg": 1}), outside / "named.jpg")
    (photos / "link").symlink_to(outside)
    client = serve(watch_seconds=0)
    for path in (
        outside,
        outside / "secret.jpg",
        photos / ".." / outside.name,
        photos / "link",
        tmp_path / "absent",
        f"{client.base_url}/health",
    ):
        assert client.post("/index", data={"path": str(path)}).status_code == 403
    assert client.post("/index", data={"path": str(photos / "absent")}).status_code == 404
    assert client.finished(client.ok("POST", "/index", data={"path": str(photos)}))["indexed"] == 0

    inside = next(image.id for image in library.images(folder="x"))
    (photos / "x/a.jpg").rename(outside / "a.jpg")
    (photos / "x/a.jpg").symlink_to(outside / "a.jpg")
    assert client.get(f"/images/{inside}/original").status_code == 404


@pytest.mark.parametrize(("path", "size"), [("/search", 2**29), ("/index", 2**36)])
def test_an_oversized_body_is_refused_before_it_is_sent(serve, path, size):
    with socket.create_connection(("127.0.0.1", serve().base_url.port), 30) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {size}\r\n\r\n".encode()
        )
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            assert response.status == 413
            assert "limited to" in json.load(response)["detail"]


def test_too_many_files_give_413(serve):
    response = serve().post("/index", files=[("files", ("a", b""))] * 10_001)
    assert response.status_code == 413
    assert "10,000 files" in response.json()["detail"]


def test_exhaustive_searches_starve_nobody_and_overload_gets_503(serve, monkeypatch):
    client, release, search = serve(), threading.Event(), Searcher.search

    def search_that_holds_up_exact_ones(self, liked, disliked, options):
        if options.exact:
            release.wait()
        return search(self, liked, disliked, options)

    monkeypatch.setattr(Searcher, "search", search_that_holds_up_exact_ones)
    with ThreadPoolExecutor(64) as pool:
        try:
            slow = [
                pool.submit(client.post, "/search", files={"file": jpeg(1, (32, 32))}, data={"exact": True})
                for _ in range(64)
            ]
            refused = eventually(lambda: next((future.result() for future in slow if future.done()), None))
            assert refused.status_code == 503
            assert refused.headers["retry-after"] == "1"
            assert client.search(jpeg(1)) == []
            monkeypatch.setattr(traffic, "MAX_IN_FLIGHT", 1)
            assert client.get("/images").status_code == 503
            assert client.get("/health").status_code == 200
        finally:
            release.set()
    assert {future.result().status_code for future in slow} == {200, 503}
