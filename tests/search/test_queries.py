"""What each kind of query means, on a library small enough to reason about."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from sceneseek import Library
from sceneseek.errors import InvalidRequestError, NotFoundError, UnreadableImageError
from tests.imaging.files import exif, sideways
from tests.marks import only_sqlite
from tests.pictures import jpeg, saved, scene, write
from tests.running import by_name, names


@pytest.fixture(scope="module")
def thirty(tmp_path_factory):
    with Library(tmp_path_factory.mktemp("home")) as library:
        library.index(write(tmp_path_factory.mktemp("photos"), {f"{n}.jpg": n for n in range(30)}))
        yield library


def halves(top, bottom):
    image = scene(top)
    image.paste(scene(bottom).crop((0, 120, 320, 240)), (0, 120))
    return image


@pytest.mark.parametrize(
    "options",
    [{"mode": "blend"}, {"mode": "layout"}, {"mode": "structure"}, {"crop": (0.2, 0, 1, 0.7), "mirror": True}],
)
def test_a_search_by_id_ranks_like_an_upload_without_itself(thirty, options):
    stored = thirty.search(by_name(thirty)["3.jpg"].id, k=29, **options)
    uploaded = [match for match in thirty.search(jpeg(3), k=30, **options) if match.name != "3.jpg"]
    assert names(stored[:10]) == names(uploaded[:10])
    assert [match.distance for match in stored] == pytest.approx([match.distance for match in uploaded], rel=1e-3)


def test_layout_is_pcd_and_structure_is_equation_20(thirty):
    assert all(match.distance == pytest.approx(match.pcd, abs=0.01) for match in thirty.search(jpeg(99), mode="layout"))
    match = thirty.search(jpeg(99), mode="structure")[0]
    a, b = (
        dict(zip(beta.indices, beta.values, strict=True))
        for beta in (thirty.encode(jpeg(99)).beta, thirty.encode(match.id).beta)
    )
    assert match.distance == pytest.approx(sum((a.get(n, 0) - b.get(n, 0)) ** 2 for n in a | b), abs=1e-4)


@pytest.mark.parametrize(("weight", "mode"), [(0, "layout"), (1, "structure")])
def test_the_ends_of_the_weight_are_the_two_modes(thirty, weight, mode):
    assert names(thirty.search(jpeg(99), weight=weight)) == names(thirty.search(jpeg(99), mode=mode))


def test_a_crop_is_in_shares_of_the_displayed_image(thirty):
    pair = Image.new("RGB", (640, 240))
    pair.paste(scene(4))
    pair.paste(scene(5), (320, 0))
    query = saved(sideways(ImageOps.expand(pair, (0, 80)), 6), exif=exif(6))
    for crop, name in (((0, 0, 0.5, 1), "4.jpg"), ("0.5,0.2,1,0.8", "5.jpg")):
        best = thirty.search(query, crop=crop)[0]
        assert (best.name, best.closeness > 0.8) == (name, True)


def test_mirror_finds_flips_and_says_which(thirty):
    assert thirty.search(ImageOps.mirror(scene(6)))[0].closeness < 0.8
    for query, flipped in ((ImageOps.mirror(scene(6)), True), (scene(6), False)):
        found = thirty.search(query, mirror=True, k=30)
        assert (found[0].name, found[0].mirrored, len(set(names(found)))) == ("6.jpg", flipped, 30)


def test_a_mask_matches_only_its_cells(thirty):
    assert thirty.search(halves(7, 8), mode="layout", mask=range(12))[0].name == "7.jpg"
    assert thirty.search(halves(7, 8), mode="layout", mask=range(24, 36))[0].name == "8.jpg"
    assert thirty.search(jpeg(99), mask=range(36)) == thirty.search(jpeg(99))


def test_liked_examples_pull_and_disliked_ones_push(thirty):
    assert set(names(thirty.search([jpeg(1), jpeg(2)], k=2))) == {"1.jpg", "2.jpg"}
    assert [thirty.search(halves(7, 8), unlike=jpeg(seed))[0].name for seed in (7, 8)] == ["8.jpg", "7.jpg"]
    assert len(thirty.search([np.int64(1), jpeg(99)], unlike=[2], k=99)) == 28


def test_an_explanation_points_to_where_the_pictures_differ(thirty):
    explanation = thirty.explain(halves(7, 8), by_name(thirty)["7.jpg"].id)
    assert sum(map(sum, explanation.cells)) == pytest.approx(1)
    assert sum(map(sum, explanation.cells[3:])) > 0.7
    assert explanation.match.structure_map.startswith("data:image/png")


def test_bars_follow_edges_as_they_are_displayed(thirty):
    stripes = (
        Image.linear_gradient("L")
        .resize((1200, 1200))
        .point(lambda level: 255 * (level // 4 % 2))
        .rotate(30)
        .crop((300, 450, 900, 750))
    )
    assert [bar.angle for bar in thirty.explain(stripes, 1).query.bars] == pytest.approx([30] * 144, abs=6)


def test_a_batch_answers_each_example_on_its_own(thirty):
    first, broken, absent, stored = thirty.search_each([jpeg(1), jpeg(1)[:999], 999, 2], k=3)
    assert (first, stored) == (thirty.search(jpeg(1), k=3), thirty.search(2, k=3))
    assert (type(broken), type(absent)) == (UnreadableImageError, NotFoundError)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"crop": (0.5, 0, 0.5, 1)}, "crop is empty"),
        ({"mask": []}, "mask is empty"),
        ({"mask": [0], "mode": "structure"}, "layout term"),
        ({"offset": 1000}, "1000"),
        ({"mode": "colour"}, "mode"),
    ],
)
def test_bad_options_say_why(thirty, options, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        thirty.search(1, **options)


@only_sqlite
def test_the_paper_model_refuses_a_mask_and_explains_without_cells(open_library):
    library = open_library(model="paper")
    library.index(files={"a.jpg": jpeg(1)})
    with pytest.raises(InvalidRequestError, match="`default` model"):
        library.search(jpeg(1), mask=[0])
    assert library.explain(jpeg(2), 1).cells is None


def test_filters(library, photos):
    dated = jpeg(3, (200, 300), exif=exif(1, "2019:05:04 23:59:59"))
    library.index(
        write(photos, {"2019/Rome/a.jpg": 1, "2019/Rome 2/b.jpg": jpeg(2, (640, 640)), "100%_/c.jpg": dated}),
        collection="disk",
    )
    library.index(
        files={"d.jpg": jpeg(4)}, tags=["x", "y"], metadata={"by": "O'Neil", "keys": ["sea", 7], "deep": {"a": 1}}
    )
    library.update(by_name(library)["2019/Rome/a.jpg"].id, tags=["x"])
    cases = [
        ({"collection": "disk"}, "abc"),
        ({"collection": "'; --"}, ""),
        ({"root": 1}, "abc"),
        ({"folder": "2019"}, "ab"),
        ({"folder": "2019/Rome/"}, "a"),
        ({"folder": "2019/rome"}, ""),
        ({"folder": "100%_"}, "c"),
        ({"folder": "%"}, ""),
        ({"tags": ["x"]}, "ad"),
        ({"tags": ["x", "y"]}, "d"),
        ({"tags": ["x"], "collection": "disk"}, "a"),
        ({"metadata": {"by": "O'Neil", "keys": 7}}, "d"),
        ({"metadata": {"deep": {"a": 1}}}, "d"),
        ({"metadata": {"by": "sea"}}, ""),
        ({"orientation": "portrait"}, "c"),
        ({"orientation": "square"}, "b"),
        ({"min_width": 320}, "abd"),
        ({"min_height": 300}, "bc"),
        ({"taken_from": "2019-05-04", "taken_to": "2019-05-04"}, "c"),
        ({"taken_from": "2019-05-05"}, ""),
    ]
    for filters, expected in cases:
        for found in (library.search(jpeg(1), **filters), library.images(**filters)):
            assert "".join(sorted(name[-5] for name in names(found))) == expected, filters
    assert names(library.search(jpeg(1), max_distance=0.1)) == ["2019/Rome/a.jpg"]


def test_ties_go_by_id_and_blank_frames_come_last(library):
    fog = ImageEnhance.Contrast(scene(1)).enhance(0.06)
    blanks = {f"blank{level}.png": saved(Image.new("L", (99, 99), level), "PNG") for level in (0, 128, 255)}
    library.index(files=blanks | {f"twin{n}.jpg": jpeg(2) for n in (3, 1, 2)})
    found = library.search(fog, k=5)
    assert names(found[:3]) == ["twin3.jpg", "twin1.jpg", "twin2.jpg"]
    assert [match.blank for match in found[3:]] == [True, True]
    assert found[0].distance == found[2].distance < found[3].distance
    assert [match.blank for match in library.search(blanks["blank0.png"], collapse=True)] == [True, True, True, False]
    library.find_duplicates()
    assert [names(group) for group in library.duplicates().groups] == [["twin3.jpg", "twin1.jpg", "twin2.jpg"]]


def test_duplicates_are_grouped_within_a_collection(library):
    for seed in range(4):
        photo = scene(seed, (640, 480))
        versions = [photo, photo.resize((320, 240)), ImageEnhance.Brightness(photo).enhance(1.2)][: seed + 1]
        library.index(
            files={f"{seed}-{n}.jpg": saved(image, quality=90 - 20 * n) for n, image in enumerate(versions)},
            collection="b" if seed == 3 else "a",
        )
    assert library.find_duplicates("a").state == "done"
    first = library.duplicates(limit=1)
    assert [names(group) for group in first.groups + library.duplicates(cursor=first.next).groups] == [
        ["1-0.jpg", "1-1.jpg"],
        ["2-0.jpg", "2-1.jpg", "2-2.jpg"],
    ]
    library.delete(first.groups[0][1].id)
    assert len(library.duplicates().groups) == 1


@only_sqlite
def test_collapse_fills_k_despite_2000_near_identical_frames(library, photos):
    frames = [saved(scene(0, (200, 150)).crop((n % 3, n // 3, 196 + n % 3, 146 + n // 3))) for n in range(9)]
    library.index(
        write(
            photos,
            {f"burst/{n}.jpg": frames[n % 9] + bytes(n % 120) for n in range(2000)}
            | {f"{n}.jpg": n for n in range(1, 21)},
        )
    )
    pages = [library.search(frames[0], collapse=True, offset=offset) for offset in (0, 10, 20)]
    assert [len(page) for page in pages] == [10, 10, 1]
    assert [name.startswith("burst") for page in pages for name in names(page)] == [True] + [False] * 20
    assert len(pages[0][0].duplicates) == 1999
