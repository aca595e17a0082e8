"""Searching every crop: `aspect` with paint, examples and filters, and the boxes that it gives."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from sceneseek import InvalidRequestError, Library
from sceneseek.search import shortlist
from sceneseek.search.crops import cropper
from tests.marks import only_sqlite
from tests.pictures import jpeg, saved, scene
from tests.running import by_name, command, names

pytestmark = pytest.mark.xdist_group("crops")

SUBJECT_RIGHT, SUBJECT_LEFT = "......" + "....ss" * 4 + "......", "......" + "ss...." * 4 + "......"


def thing_at(x, y=190, size=(640, 480)):
    """A subject of 90×120 pixels on a plain ground."""
    image = Image.new("RGB", size, (170, 190, 215))
    image.paste(scene(1, (90, 120)), (x, y))
    return image


def pixels(match):
    return np.multiply(match.box, [match.width, match.height] * 2)


def extent(match):
    x0, y0, x1, y1 = pixels(match)
    return x1 - x0, y1 - y0


@pytest.fixture(scope="module")
def cropped(tmp_path_factory):
    """Scenes of several shapes, a few lone subjects, a letterboxed scene, a twin and a blank frame."""
    files = {f"{n}.jpg": jpeg(n, [(480, 360), (240, 320), (400, 160)][n % 3]) for n in range(60)}
    files |= {"middle.jpg": saved(thing_at(300)), "high.jpg": saved(thing_at(120, 25))}
    files["bars.png"] = saved(ImageOps.pad(scene(99, (400, 200)), (400, 400), color="black"), "PNG")
    files["twin.jpg"] = jpeg(3, (480, 360), quality=70)
    files["blank.png"] = saved(Image.new("RGB", (300, 300), "gray"), "PNG")
    with Library(tmp_path_factory.mktemp("home")) as library:
        library.index(files=files)
        yield library


QUERIES = {
    "paint": {"paint": SUBJECT_RIGHT},
    "example": {"like": 1},
    "both": {"like": 1, "paint": "e" * 36},
    "bare": {},
}


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
@pytest.mark.parametrize(("aspect", "shape"), [("3:1", 3), ("9x16", 9 / 16), (1.91, 1.91), ("1:10", 0.1)])
def test_every_crop_has_the_shape_and_at_least_half_the_largest_width(cropped, query, aspect, shape):
    found = cropped.search(**query, aspect=aspect, k=100)
    assert len(found) == len(cropped) - ("like" in query)
    assert found[-1].name == "blank.png"
    assert [match.distance for match in found] == sorted(match.distance for match in found)
    for match in found:
        width, height = extent(match)
        assert width / height == pytest.approx(shape, rel=1e-4)
        assert min(match.box) >= 0
        assert max(match.box) <= 1
        assert match.name == "bars.png" or width >= min(match.width, match.height * shape) / 2 - 1e-6


def test_there_is_no_box_without_an_aspect(cropped):
    assert {match.box for match in cropped.search(1)} == {None}


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_a_crop_lies_inside_the_borders(cropped, query):
    [match] = cropped.search(**query, aspect="4:5", keyword="bars")
    assert match.box[1] >= 0.25
    assert match.box[3] <= 0.75


@pytest.mark.parametrize(("paint", "place"), [(SUBJECT_RIGHT, 5 / 6), (SUBJECT_LEFT, 1 / 6)])
def test_the_crop_puts_the_subject_where_it_is_painted(cropped, paint, place):
    [match] = cropped.search(paint=paint, aspect="16:9", keyword="middle")
    x0, y0, x1, y1 = pixels(match)
    assert (345 - x0) / (x1 - x0) == pytest.approx(place, abs=0.1)
    assert y0 < 190
    assert y1 > 310
    assert match.distance < cropped.search(paint=paint, keyword="middle")[0].distance


def test_a_shape_alone_keeps_the_subject_and_does_not_zoom(cropped):
    [banner], [story] = (cropped.search(aspect=aspect, keyword="high") for aspect in ("3:1", "9:16"))
    for match in (banner, story):
        x0, y0, x1, y1 = pixels(match)
        assert x0 <= 120 < 210 <= x1
        assert y0 <= 25 < 145 <= y1
        assert match.closeness is None
    assert extent(banner)[0] == pytest.approx(640)
    assert extent(story)[1] == pytest.approx(480)


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_the_least_size_is_the_crop_s(cropped, query):
    wide = cropped.search(**query, aspect="1:1", min_width=340, k=100)
    assert {(match.width, match.height) for match in wide} == {(480, 360), (640, 480)}
    assert min(extent(match)[0] for match in wide) >= 340
    high = cropped.search(**query, aspect="3:1", min_height=160, k=100)
    assert {(match.width, match.height) for match in high} == {(480, 360), (640, 480)}
    assert min(extent(match)[1] for match in high) >= 160 - 1e-6


def test_the_query_s_shape_is_that_of_its_crop(cropped):
    [match] = cropped.search(by_name(cropped)["0.jpg"], crop=(0, 0, 0.5, 1), aspect="query", k=1)
    assert np.divide(*extent(match)) == pytest.approx(240 / 360)
    [match] = cropped.search(by_name(cropped)["bars.png"], aspect="query", k=1)
    assert np.divide(*extent(match)) == pytest.approx(2, abs=0.05)


def test_a_mirrored_crop_s_box_is_in_the_unflipped_photo(cropped):
    [match] = cropped.search(paint=SUBJECT_RIGHT, aspect="16:9", mirror=True, keyword="high")
    assert match.mirrored
    assert match.box == pytest.approx(cropped.search(paint=SUBJECT_LEFT, aspect="16:9", keyword="high")[0].box)


def test_paint_moves_an_example_s_crop_and_adds_to_its_distance(cropped):
    def crop_of_middle(**paint):
        return cropped.search(thing_at(275), aspect="4:3", keyword="middle", mode="structure", **paint)[0]

    left, alone, right = crop_of_middle(paint="...eee" * 6), crop_of_middle(), crop_of_middle(paint="eee..." * 6)
    assert left.box[0] + left.box[2] > right.box[0] + right.box[2]
    assert alone.distance == pytest.approx(alone.structure)
    assert right.distance > right.structure


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_copies_collapse_into_their_best_crop(cropped, query):
    copies = {by_name(cropped)[name].id for name in ("3.jpg", "twin.jpg")}
    found = cropped.search(**query, aspect="1:1", collapse=True, k=100)
    assert [{match.id, *match.duplicates} for match in found if match.id in copies] == [copies]


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_pages_continue_each_other_to_the_end(cropped, query):
    pages = [cropped.search(**query, aspect="2:1", k=8, offset=offset) for offset in range(0, 72, 8)]
    paged, at_once = [name for page in pages for name in names(page)], cropped.search(**query, aspect="2:1", k=16)
    assert len(paged) == len({*paged}) == len(cropped) - ("like" in query)
    assert paged[:16] == names(at_once)


@pytest.mark.parametrize("paint", [SUBJECT_RIGHT, "eee..." * 6])
def test_the_quick_estimates_lose_none_of_the_best(cropped, monkeypatch, paint):
    monkeypatch.setattr(cropper, "CANDIDATES", 0)
    for name in ("FIRST_FETCH", "FEWEST_FIXED", "SPARE_FIXED"):
        monkeypatch.setattr(shortlist, name, 4)
    quick, exact = (cropped.search(paint=paint, aspect="3:1", k=3, exact=exact) for exact in (False, True))
    assert [(match.id, match.box) for match in quick] == [(match.id, match.box) for match in exact]


@only_sqlite
def test_a_crop_is_encoded_from_the_original_if_its_thumbnail_is_lost(library):
    library.index(files={f"{n}.jpg": jpeg(n) for n in (5, 6)})
    library._catalog.store.remove("thumbnails", by_name(library)["6.jpg"].sha256)
    assert names(library.search(jpeg(6), aspect="query")) == ["6.jpg", "5.jpg"]


@only_sqlite
def test_a_model_without_maps_names_the_command_that_brings_crops(open_library):
    library = open_library(model="classic")
    with pytest.raises(InvalidRequestError, match="sceneseek reindex --model default"):
        library.search(paint="e" * 36, aspect="3:1")


def test_http_and_the_command_line_give_the_same_boxes(serve, settings):
    client = serve()
    client.upload({"middle.jpg": saved(thing_at(300))})
    [match] = client.search(paint=SUBJECT_RIGHT, aspect="16:9")
    assert client.ok("POST", "/search", json={"paint": SUBJECT_RIGHT, "aspect": 16 / 9})["results"] == [match]
    assert client.search(paint=SUBJECT_RIGHT, aspect="")[0]["box"] is None
    explained = client.ok("POST", "/explain", json={"image_id": 1, "match_id": 1, "box": match["box"]})
    assert explained["match"]["area"] == match["box"]
    printed = command(settings, "search", "--paint", SUBJECT_RIGHT, "--aspect", "16:9").stdout
    assert ",".join(f"{share:.4f}" for share in match["box"]) in printed


@only_sqlite
def test_an_example_too_narrow_for_its_own_shape_does_not_fail_a_batch(serve):
    client = serve()
    client.upload({"a.jpg": jpeg(1), "strip.jpg": jpeg(2, size=(1200, 60))})
    strip, ordinary = client.post("/search/batch", json={"image_ids": [2, 1], "aspect": "query"}).json()
    assert "the example's is 20:1" in strip["error"]
    assert [result["id"] for result in ordinary["results"]] == [2]


@only_sqlite
def test_a_bad_aspect_or_box_is_refused_with_its_cause(serve):
    client = serve()
    client.upload({"a.jpg": jpeg(1)})
    causes = {
        "such as 3:1": ["wide", "3:", "-2", "nan", "1:2:3", "3,1"],
        "from 1:10 to 10:1": ["11", "1:0", "0", "1:11"],
    }
    for cause, aspects in (causes | {"needs a photo": ["query"]}).items():
        for aspect in aspects:
            response = client.post("/search", data={"paint": "e" * 36, "aspect": aspect})
            assert response.status_code == 422
            assert cause in response.json()["detail"]
    response = client.post("/search", data={"image_id": 1, "crop": "0,0,1,0.05", "aspect": "query"})
    assert response.status_code == 422
    assert "the example's is 26.7:1" in response.json()["detail"]
    for box in ("0,0,1", "0.5,0,0.5,1", "0,0,2,1"):
        response = client.post("/explain", data={"image_id": 1, "match_id": 1, "box": box})
        assert response.status_code == 422
        assert response.json()["detail"].startswith("box")
