"""Searching without a reference photo: paint, keywords and colours."""

import json

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from sceneseek import InvalidRequestError
from sceneseek.imaging.appearance import MONOCHROME
from sceneseek.imaging.canvas import read_photo
from sceneseek.search import flat, scans
from sceneseek.signals.dcm.network import MAPS
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.paint import Paint
from sceneseek.signals.weights import Weights
from tests.marks import only_sqlite
from tests.pictures import drawn, jpeg, saved, scene
from tests.running import by_name, command, names

RIGHT_THIRD, LEFT_EMPTY = "......" + "....ss" * 4 + "......", "eee..." * 6


def thing_at(x, seed=1):
    image = Image.new("RGB", (320, 240), (170, 190, 215))
    image.paste(scene(seed, (90, 150)), (x, 45))
    return saved(image)


def tinted(colour, share=0.5):
    image = scene(1).convert("L").convert("RGB")
    image.paste(colour, (0, 0, int(320 * share), 240))
    return saved(image)


@pytest.fixture
def library(library):
    places = {"left.jpg": 5, "middle.jpg": 115, "right.jpg": 225}
    library.index(files={name: thing_at(x) for name, x in places.items()} | {f"{n}.jpg": jpeg(n) for n in range(20)})
    return library


def test_paint_finds_the_subject_and_the_space_where_they_are_marked(library):
    [best] = library.search(paint=RIGHT_THIRD, k=1)
    assert best.name == "right.jpg"
    assert best.closeness > 0.25
    assert best.pcd is None
    assert names(library.search(paint=LEFT_EMPTY, k=1)) == ["right.jpg"]
    assert {(each.name, each.mirrored) for each in library.search(paint=RIGHT_THIRD, k=2, mirror=True)} == {
        ("right.jpg", False),
        ("left.jpg", True),
    }


def test_a_subject_that_is_larger_than_the_painted_one_comes_before_none_and_before_one_elsewhere():
    paint, cells = Paint.of("." * 14 + "s" + "." * 21, MAPS), torch.zeros(4, 4, 6, 6, dtype=torch.uint8)
    cells[0, 0, 2, 2], cells[1, 0, 1:4, 2:4], cells[2, 0, 4, 4] = 255, 255, 255
    wishes = (torch.tensor(each.ravel()) for each in (paint.weights, paint.targets, paint.subject))
    same, larger, elsewhere, none = scans.shortfalls(*wishes, cells.flatten(1)).tolist()
    assert same < larger < min(elsewhere, none)


@only_sqlite
@pytest.mark.parametrize("example", [(), 2])
def test_paint_pages_as_an_exact_search_ranks_alone_and_beside_an_example(library, example, monkeypatch):
    monkeypatch.setattr(flat, "WIDENING", 1)
    pages = [library.search(example, paint=RIGHT_THIRD, k=4, offset=offset) for offset in range(0, 24, 4)]
    exact = library.search(example, paint=RIGHT_THIRD, k=24, exact=True)
    assert [name for page in pages for name in names(page)] == names(exact)
    assert names(exact).index("right.jpg") < names(exact).index("left.jpg")


def test_the_subject_that_is_worked_out_from_a_code_is_where_the_network_sees_it(released_default):
    encoder = Encoder(Weights.find(released_default), "cpu")
    layout, pictures = encoder.model.layout, drawn(map(scene, range(4)), encoder)
    seen = layout.dcm.subject(torch.tensor(np.stack([each[layout.canvas] for each in pictures])))
    for by_cell, own in zip(layout.coverage(encoder.encode(pictures).of(layout)), seen, strict=True):
        coarse = torch.nn.functional.adaptive_avg_pool2d(own[None], 6).flatten()
        assert np.corrcoef(by_cell, coarse)[0, 1] > 0.8


@only_sqlite
def test_an_older_model_paints_space_and_names_the_command_for_subjects(open_library):
    library = open_library(model="classic")
    library.index(files={"left.jpg": thing_at(5), "right.jpg": thing_at(225)})
    assert names(library.search(paint=LEFT_EMPTY)) == ["right.jpg", "left.jpg"]
    with pytest.raises(InvalidRequestError, match="sceneseek reindex --model default"):
        library.search(paint=RIGHT_THIRD)


def test_a_keyword_is_text_in_the_name_tags_or_caption_and_follows_changes(library, open_library):
    library.index(files={"2019/STRASSE_100%.jpg": jpeg(30)})
    library.update(1, tags=["Москва", "dull"])
    library.update(2, caption="Ein Café an der Straße")
    expected = {
        "straße": ["middle.jpg", "2019/STRASSE_100%.jpg"],
        "МОСК": ["left.jpg"],
        "cafe\u0301": ["middle.jpg"],
        "%": ["2019/STRASSE_100%.jpg"],
        "l_ft": [],
        "' OR 1=1 --": [],
    }
    assert {word: names(library.images(keyword=word)) for word in expected} == expected
    assert set(names(library.search(3, keyword="straße", not_tags=["dull"]))) == set(expected["straße"])
    assert "left.jpg" not in names(library.search(3, not_tags=["dull"], k=99)) + names(
        library.images(not_tags=["dull"])
    )
    library.update(1, remove_tags=["Москва"])
    library.delete(2)
    library.close()
    again = open_library()
    assert names(again.images(keyword="моск")) == []
    assert names(again.images(keyword="café", state="deleted")) == ["middle.jpg"]
    first = again.page(keyword=".JPG", limit=20, order="newest")
    assert [len(first.items), len(again.page(keyword=".jpg", cursor=first.next, order="newest").items)] == [20, 3]


@only_sqlite
def test_a_colour_alone_ranks_by_how_much_there_is_of_it(library, serve, settings):
    shares = {"half": 0.5, "a speck": 0.04, "most": 0.75, "a quarter": 0.25}
    files = {name: tinted("red", share) for name, share in shares.items()}
    library.index(files={"half, darker": tinted("#a01810"), **files, "teal": tinted("teal", 0.9)}, collection="c")
    query, order = {"colour": "#ff0000", "collection": "c"}, ["most", "half", "half, darker", "a quarter"]
    matches = library.search(**query)
    assert names(matches) == order
    assert [match.distance for match in matches] == pytest.approx([0.25, 0.5, 0.5, 0.75], abs=0.05)
    assert matches[0].closeness is None
    assert names(library.search(**query, aspect="3:1", exact=True)) == order
    client = serve()
    first = client.ok("POST", "/search", json=query | {"k": 3})
    assert names(first["results"] + client.search(**query, k=3, offset=first["next_offset"])) == order
    printed = command(settings, "search", "--colour", "#ff0000", "--json").stdout
    assert names(json.loads(printed)["results"]) == names(library.search(colour="#ff0000"))


def test_colour_filters_apply_before_the_shortlist_and_to_exports(library, tmp_path):
    sepia = ImageOps.colorize(scene(2).convert("L"), "#1c140c", "#fff4e0", "#97826a")
    files = {"red": tinted("#b02a28"), "speck": tinted("red", 0.03), "teal": tinted("#1f8a8c"), "sepia": saved(sepia)}
    library.index(files=files | {"gray": saved(scene(3).convert("L"))}, collection="c")
    assert names(library.search(1, colour="#FF0000", collection="c")) == ["red"]
    assert names(library.images(colour="008080", collection="c")) == ["teal"]
    assert names(library.images(monochrome=True)) == ["sepia", "gray"]
    assert len(library.search(paint=LEFT_EMPTY, monochrome=False, k=99)) == len(library) - 2
    assert library.export(tmp_path / "out", monochrome=True) == 2
    for image in by_name(library).values():
        assert all(image in library.images(colour=own) for own in library.explain(image).query.colours[:2])


def test_real_photos_are_monochrome_only_when_they_are(shared):
    colour, gray = sorted((shared / "gallery").glob("*.jpg"))[::3], sorted((shared / "scene15/Coast").iterdir())[:9]
    flags = [read_photo(path, [], thumbnail=True).appearance[MONOCHROME] for path in colour + gray]
    assert flags == [0] * len(colour) + [1] * len(gray)


@only_sqlite
def test_every_option_works_over_http_and_on_the_command_line(library, serve, settings):
    client = serve(library)
    assert names(client.search(paint=RIGHT_THIRD, keyword="GHT", monochrome=False, not_tags="x")) == ["right.jpg"]
    assert names(client.ok("GET", "/images", params={"colour": "#aabed7", "keyword": "left"})["items"]) == ["left.jpg"]
    assert "right.jpg" in command(settings, "search", "--paint", RIGHT_THIRD, "-k", 1, "--no-monochrome").stdout
    for fields, cause in [
        ({"paint": "." * 36}, "nothing is painted"),
        ({"paint": "s" * 35}, "36 characters"),
        ({"paint": "x" * 36}, "36 characters"),
        ({"paint": LEFT_EMPTY, "mask": "1"}, "needs a photo"),
        ({"image_id": 1, "colour": "red"}, "#rrggbb"),
        ({"text": "x" * 201}, "200 characters"),
        ({"text": "a bridge"}, "sceneseek enable words"),
        ({"image_id": 1, "different_subject": True}, "sceneseek enable words"),
    ]:
        response = client.post("/search", data=fields)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True)


def test_the_scans_equal_their_definitions():
    random = torch.Generator().manual_seed(0)
    rows, weights = torch.randint(256, (50, 144), generator=random).byte(), torch.rand(288, generator=random)
    for scan, arguments in [
        (scans.shortfalls, [*weights.view(2, 144), torch.zeros(36)]),
        (scans.shortfalls, [*weights.view(2, 144), weights[:36].round()]),
        (scans.table_sums, [weights[:256]]),
    ]:
        assert torch.allclose(scan(*arguments, rows), scan.__wrapped__(*arguments, rows))
