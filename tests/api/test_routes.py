import io
import json
import typing
import zipfile

import pytest
from PIL import Image

from sceneseek.schemas.modes import ModeName
from tests.imaging.files import exif
from tests.marks import only_sqlite
from tests.pictures import jpeg, saved, scene, write
from tests.running import names


@pytest.fixture
def client(serve):
    return serve()


def test_upload_search_browse_and_delete(client):
    assert client.search(jpeg(1)) == []
    original = jpeg(1, (2400, 1800), exif=exif(1, "2020:01:02 03:04:05"))
    job = client.upload(
        {"a.jpg": original, "b.jpg": jpeg(2), "c.jpg": jpeg(3), "cut.jpg": jpeg(4)[:2000]},
        tags=["new"],
        metadata='{"by": "me"}',
    )
    assert [job[name] for name in ("state", "total", "indexed", "skipped", "failed")] == ["done", 4, 3, 0, 1]
    [failure] = client.ok("GET", f"/jobs/{job['id']}/errors")
    assert failure["name"] == "cut.jpg"
    assert "truncated" in failure["reason"]
    assert client.ok("GET", "/health").items() >= {"status": "ok", "images": 3}.items()

    best, *others = client.search(original, tags=["new"], metadata='{"by": "me"}')
    assert best["name"] == "a.jpg"
    assert best["width"] == 2400
    assert best["taken"] == "2020-01-02T03:04:05"
    assert len(others) == 2
    url = f"/images/{best['id']}"
    for route, width in (("thumbnail", 512), ("preview", 1600)):
        picture = Image.open(io.BytesIO(client.get(f"{url}/{route}").content))
        assert picture.format == "JPEG"
        assert picture.width == width
        assert dict(picture.getexif()) == {}
    assert client.get(f"{url}/original").content == original

    first = client.ok("GET", "/images", params={"limit": 2})
    second = client.ok("GET", "/images", params={"limit": 2, "cursor": first["next"]})
    assert names(first["items"] + second["items"]) == ["a.jpg", "b.jpg", "c.jpg"]
    assert second["next"] is None

    changed = client.ok(
        "PATCH", url, json={"add_tags": ["best"], "collection": "c", "metadata": {"by": None, "n": [1]}}
    )
    assert changed["tags"] == ["best", "new"]
    assert changed["collection"] == "c"
    assert changed["metadata"] == {"n": [1]}
    assert client.ok("GET", "/labels") == {"collections": {"c": 1}, "tags": {"best": 1, "new": 3}}
    assert client.ok("DELETE", url)["name"] == "a.jpg"
    assert client.get(url).status_code == 404
    assert client.delete(url).status_code == 404
    assert len(client.search(original)) == 2
    assert client.ok("POST", f"{url}/restore") == changed


def test_encode_gives_y_and_the_whole_pyramid(client):
    code = client.ok("POST", "/encode", files={"file": jpeg(1)})
    assert len(code["y"]) == 512
    assert code["beta"]["size"] == 86016
    assert code["model"] == client.ok("GET", "/health")["model"]
    assert sum(value**2 for value in code["beta"]["values"]) == pytest.approx(1, abs=1e-4)
    good, bad = client.ok("POST", "/encode/batch", files=[("files", ("a", jpeg(1))), ("files", ("b", b""))])
    assert good["encoding"] == code
    assert bad["error"] == "the file is empty"


@only_sqlite
def test_every_kind_of_query_goes_through_a_form(client):
    client.upload({f"{n}.jpg": jpeg(n) for n in range(1, 7)})
    assert client.search(
        saved(scene(2).transpose(0)), mirror=True, crop="0,0,1,1", mask="0,1,2,6,7,8", weight=0.2, collapse=True
    )[0]["mirrored"]
    mixed = client.ok(
        "POST",
        "/search",
        files=[("like_files", jpeg(3)), ("unlike_files", jpeg(4))],
        data={"like_ids": [1], "unlike_ids": [2], "k": 3},
    )
    assert mixed["results"][0]["name"] == "3.jpg"
    assert mixed["next_offset"] == 3
    answers = client.ok("POST", "/search/batch", files=[("files", ("q", jpeg(5)))], data={"image_ids": [1, 99], "k": 1})
    assert [(answer["query"], bool(answer["results"])) for answer in answers] == [
        ("q", True),
        ("1", True),
        ("99", False),
    ]
    assert len(client.ok("POST", "/explain", data={"image_id": 1, "match_id": 2, "crop": "0,0,0.5,0.5"})["cells"]) == 6


@only_sqlite
def test_bad_requests_get_a_4xx_that_names_the_cause(client):
    client.upload({"a.jpg": jpeg(1)})
    forms = [
        ({"file": b""}, {}, 415, "empty"),
        ({"file": b"hello"}, {}, 415, "not an image"),
        ({"file": jpeg(1)[:2000]}, {}, 422, "truncated"),
        (None, {}, 422, "`file` or `image_id`"),
        ({"file": jpeg(1)}, {"image_id": 1}, 422, "not both"),
        (None, {"image_id": 9}, 404, "no image 9"),
        (None, {"image_id": 10**30}, 404, "no image"),
        (None, {"unlike_ids": [1]}, 422, "give a photo to search by"),
        *(
            (None, {"image_id": 1, name: value}, 422, name)
            for name, value in [
                ("k", 0),
                ("k", 1001),
                ("mode", "x"),
                ("weight", "nan"),
                ("crop", "1,1,0,0"),
                ("crop", "0,0,1"),
                ("mask", "36"),
                ("metadata", "{"),
                ("metadata", '{"a": NaN}'),
                ("taken_to", "soon"),
                ("collection", "\0"),
                ("colection", "typo"),
            ]
        ),
    ]
    for files, data, status, cause in forms:
        response = client.post("/search", files=files, data=data)
        assert response.status_code == status, (data, response.text)
        assert cause in response.json()["detail"], (data, response.text)
    assert client.search(jpeg(1), crop="", mask="") == client.search(jpeg(1))  # as a form sends what is left blank
    for path in (
        "/images/9",
        "/images/-1/thumbnail",
        "/images/9/original",
        "/jobs/9",
        f"/jobs/{10**30}/errors",
        "/jobs/9/events",
    ):
        assert client.get(path).status_code == 404
    assert client.post("/index").status_code == 422
    assert client.get("/images?limit=0").status_code == 422


def test_a_job_streams_its_progress_until_it_ends(client):
    job = client.ok("POST", "/index", files=[("files", (f"{n}.jpg", jpeg(n))) for n in range(5)])
    events = [
        json.loads(line[5:])
        for line in client.get(f"/jobs/{job['id']}/events").text.splitlines()
        if line.startswith("data:")
    ]
    assert events[-1]["state"] == "done"
    assert events[-1]["indexed"] == 5


def test_exports_keep_equal_names_apart_and_say_what_is_absent(library, serve, photos):
    library.index(
        write(photos, {"A.jpg": 1, "gone.jpg": 2}),
        files=[("a.jpg", jpeg(3)), ("a.jpg", jpeg(4)), ('é "x";.jpg', jpeg(5))],
        tags=["pin"],
    )
    (photos / "gone.jpg").unlink()
    client = serve(watch_seconds=0)
    with zipfile.ZipFile(io.BytesIO(client.post("/export/zip", data={"tags": ["pin"]}).content)) as archive:
        assert archive.namelist() == ["A.jpg", "a (3).jpg", "a (4).jpg", 'é "x";.jpg', "not-included.txt"]
        assert archive.read("a (4).jpg") == jpeg(4)
        assert b"gone.jpg" in archive.read("not-included.txt")
    assert [line[:1] for line in client.post("/export/csv", data={"ids": [4, 1]}).text.splitlines()[1:]] == ["4", "1"]
    assert (
        client.get("/images/5/original").headers["content-disposition"]
        == "attachment; filename=\"_ _x__.jpg\"; filename*=UTF-8''%C3%A9%20%22x%22%3B.jpg"
    )
    assert client.ok("POST", "/metadata", files={"file": b"name,by\nA.jpg,me\nno.jpg,you"}) == {
        "updated": 1,
        "unmatched": ["no.jpg"],
    }


@only_sqlite
def test_the_reference_is_served_from_here_and_metrics_time_each_stage(client):
    assert "//" not in "".join(
        line for line in client.get("/docs").text.splitlines() if "href" in line or "src" in line
    )
    client.upload({"a.jpg": jpeg(1)})
    client.search(image_id=1)
    metrics = client.get("/metrics").text
    assert all(
        f'sceneseek_stage_seconds_count{{stage="{stage}"}}' in metrics
        for stage in ("decode", "encode", "write", "query", "rank")
    )
    assert 'route="/search",status="200"' in metrics
    assert "sceneseek_images 1.0" in metrics


def test_the_modes_that_are_listed_are_the_ones_that_a_search_takes(serve):
    client = serve()
    client.upload({"a.jpg": jpeg(1)})
    modes = client.ok("GET", "/modes")
    assert {mode["name"] for mode in modes} == set(typing.get_args(ModeName))
    for mode in modes:
        masked = client.post("/search", data={"image_id": 1, "mode": mode["name"], "mask": "0"})
        assert masked.is_success == mode["takes_mask"]
    assert [mode["name"] for mode in modes if mode["default"] and mode["takes_weight"]] == ["blend"]


def test_a_search_without_files_can_be_json(library, serve):
    library.index(files={f"{n}.jpg": jpeg(n) for n in range(5)})
    client, fields = serve(library), {"image_id": 1, "unlike_ids": [2], "k": 2}
    assert client.ok("POST", "/search", json=fields | {"crop": [0, 0, 1, 0.5]})["results"] == client.search(
        **fields, crop="0,0,1,0.5"
    )
    assert client.post("/search", json={"image_id": 1, "kk": 2}).status_code == 422
