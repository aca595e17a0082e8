"""Crops and picks are taken away alike in Python, over HTTP and on the command line."""

import csv
import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from sceneseek import InvalidRequestError, NotFoundError
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import command

pytestmark = only_sqlite
TOP, BOTTOM = "0,0,1,0.5", [0, 0.5, 1, 1]
PICKS = [f"1:{TOP}", "1:0,0.5,1,1", "2", f"1:{TOP}"]
MEMBERS = ["rome/a-320x120.jpg", "rome/a-320x120 (1).jpg", "rome/b.jpg"]


@pytest.fixture
def library(library, photos):
    library.index(write(photos, {"rome/a.jpg": 1, "rome/b.jpg": 2}))
    return library


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_one_crop_is_the_same_file_through_every_interface(library, serve, settings, photos, tmp_path):
    library.update(1, metadata={"creator": "Ana"})
    cutout = library.crop(np.int64(1), np.array(BOTTOM))
    assert Image.open(io.BytesIO(cutout.data)).getexif()[0x013B] == "Ana"
    response = serve().get("/images/1/crop", params={"box": "0,0.5,1,1"})
    assert response.content == cutout.data
    assert response.headers["content-type"] == "image/jpeg"
    assert response.headers["content-disposition"].endswith("\"a-320x120.jpg\"; filename*=UTF-8''a-320x120.jpg")
    assert command(settings, "crop", 1, "0,0.5,1,1", tmp_path / "out").stdout.strip().endswith("a-320x120.jpg")
    assert "exists" in command(settings, "crop", 1, TOP, tmp_path / "out", status=1).stderr
    assert (tmp_path / "out/a-320x120.jpg").read_bytes() == cutout.data
    assert (photos / "rome/a.jpg").read_bytes() == jpeg(1)


def test_a_zip_of_picks_is_the_same_through_every_interface(library, serve, settings, tmp_path):
    wanted = members(b"".join(library.export_zip([(1, TOP), (library.image(1), BOTTOM), 2, (1, TOP)])))
    assert list(wanted.items()) == list(
        zip(MEMBERS, [library.crop(1, TOP).data, library.crop(1, BOTTOM).data, jpeg(2)], strict=True)
    )
    client, as_json = serve(), [{"id": 1, "box": TOP}, {"id": 1, "box": BOTTOM}, {"id": 2, "box": None}]
    assert members(client.post("/export/zip", data={"picks": PICKS}).content) == wanted
    assert members(client.post("/export/zip", json={"picks": as_json}).content) == wanted
    assert client.ok("POST", "/export/count", data={"picks": [*PICKS, "9"]}) == {"images": 2, "offline": 0, "gone": [9]}
    command(settings, "export-zip", tmp_path / "a.zip", *(f"--pick={pick}" for pick in PICKS))
    assert members((tmp_path / "a.zip").read_bytes()) == wanted


def test_a_csv_of_picks_has_their_boxes_and_imports_without_changing_anything(library, serve, settings, tmp_path):
    library.update(1, metadata={"box": "shelf 3", "crop.width": "wide"})
    before, data = list(library.images()), serve().post("/export/csv", data={"picks": PICKS}).content
    assert [(row["id"], row["crop.box"], row["crop.top"], row["crop.height"]) for row in rows(data)] == [
        ("1", TOP, "0", "120"),
        ("1", "0,0.5,1,1", "120", "120"),
        ("2", "", "", ""),
    ]
    assert library.import_csv(data).unmatched == []
    assert list(library.images()) == before
    command(settings, "export-csv", tmp_path / "a.csv", *(f"--pick={pick}" for pick in PICKS))
    assert (tmp_path / "a.csv").read_bytes() == data
    assert "crop.box" not in rows(b"".join(library.export_csv(before)))[0]


def test_the_results_of_a_search_with_an_aspect_are_exported_as_their_crops(library, settings, tmp_path):
    matches = library.search(paint="eeesss" * 6, aspect="2:1")
    crops = members(b"".join(library.export_zip(matches)))
    assert list(crops.values()) == [library.crop(match.id, match.box).data for match in matches]
    files = ["--zip", tmp_path / "a.zip", "--csv", tmp_path / "a.csv"]
    command(settings, "search", "--paint", "eeesss" * 6, "--aspect", "2:1", *files)
    assert members((tmp_path / "a.zip").read_bytes()) == crops
    sizes = [(int(row["crop.width"]), int(row["crop.height"])) for row in rows((tmp_path / "a.csv").read_bytes())]
    assert sizes == [Image.open(io.BytesIO(data)).size for data in crops.values()]
    assert [width / height for width, height in sizes] == pytest.approx([2, 2], abs=0.02)


def test_a_search_writes_neither_file_if_one_of_them_exists(library, settings, tmp_path):
    (tmp_path / "a.zip").write_text("mine")
    files = ["--zip", tmp_path / "a.zip", "--csv", tmp_path / "a.csv"]
    assert "a.zip exists" in command(settings, "search", "--aspect", "2:1", *files, status=1).stderr
    assert (tmp_path / "a.zip").read_text() == "mine"
    assert not (tmp_path / "a.csv").exists()


def test_a_pair_may_be_a_list_and_anything_longer_or_shorter_is_refused(library):
    assert list(library.export_csv([[1, BOTTOM]])) == list(library.export_csv([(1, BOTTOM)]))
    for pick in [(1,), (1, *BOTTOM)]:
        with pytest.raises(InvalidRequestError, match="an id is"):
            library.export_csv([pick])


def test_a_bad_box_is_refused_with_the_rule(library, serve):
    client = serve()
    for box in ["", "0,0,1", "0,0,1,1,1", "0.5,0,0.5,1", "0,1,1,0", "0,0,320,240", "-0.1,0,1,1", "nan,0,1,1", "a"]:
        for response in (
            client.get("/images/1/crop", params={"box": box}),
            client.post("/export/zip", data={"picks": f"1:{box}"}),
        ):
            assert response.status_code == 422, box
            assert "0 <= x0 < x1 <= 1" in response.json()["detail"]
    with pytest.raises(InvalidRequestError, match="a box is"):
        library.crop(1, None)
    assert client.get("/images/1/crop").status_code == 422
    assert client.post("/export/zip", json={"picks": [{"id": 1, "bbox": BOTTOM}]}).status_code == 422
    assert client.post("/export/zip", json={"picks": [{"id": 1}] * 10_001}).status_code == 422
    assert client.post("/export/zip", data={"picks": f"9:{TOP}"}).status_code == 404


def test_a_crop_is_never_cut_from_the_thumbnail(library, photos):
    (photos / "rome/a.jpg").unlink()
    with pytest.raises(NotFoundError, match="offline, moved or changed"):
        library.crop(1, TOP)
    held = members(b"".join(library.export_zip([(1, TOP), (2, TOP)])))
    assert list(held) == ["rome/b-320x120.jpg", "not-included.txt"]


def test_the_read_only_key_gets_boxes_but_no_crops(library, serve):
    client, reader = serve(api_key="w" * 32, read_key="r" * 32), {"Authorization": "Bearer " + "r" * 32}
    assert client.get(f"/images/1/crop?box={TOP}", headers=reader).status_code == 403
    assert client.post("/export/zip", json={"picks": PICKS}, headers=reader).status_code == 403
    assert client.post("/export/csv", json={"picks": PICKS}, headers=reader).status_code == 200
    assert client.get(f"/images/1/crop?box={TOP}", headers={"Authorization": "Bearer " + "w" * 32}).status_code == 200
