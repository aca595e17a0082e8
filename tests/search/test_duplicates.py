"""Copies are grouped and stacked, and nothing that merely looks alike is."""

import itertools

import pytest
from PIL import ImageChops

from tests import lookalikes
from tests.imaging.files import exif
from tests.lookalikes import COPIES, opened, shrunk
from tests.marks import only_sqlite
from tests.pictures import jpeg, saved, scene, write
from tests.running import by_name, names


def groups(library):
    library.find_duplicates()
    return sorted(sorted(names(group)) for group in library.duplicates(500).groups)


@only_sqlite
def test_different_products_are_never_grouped_or_stacked(library, shared):
    library.index(shared / "products")
    assert groups(library) == []
    assert len(library.search(1, k=200, collapse=True)) == len(library) - 1


@only_sqlite
def test_lookalikes_are_grouped_only_with_their_own_copies(library, shared):
    library.index(shared / "cases/lookalikes")
    assert groups(library) == [
        ["bottle_00.jpg", "bottle_00_copy.jpg"],
        ["desktop_00.png", "desktop_00_copy.jpg"],
        ["page_00.jpg", "page_00_copy.jpg"],
    ]


@only_sqlite
@pytest.mark.parametrize(
    "make", [lookalikes.page, lookalikes.screenshot, lambda seed: lookalikes.frame(seed, scene(0, (640, 480)))]
)
def test_pages_screenshots_and_frames_from_one_camera_stay_apart(library, make):
    library.index(files={f"{n}.jpg": saved(make(n)) for n in range(6)} | {"copy.jpg": COPIES["halved"](make(2))})
    assert groups(library) == [["2.jpg", "copy.jpg"]]
    assert sorted(len(match.duplicates) for match in library.search(jpeg(0), collapse=True)) == [0] * 5 + [1]


@only_sqlite
def test_small_copies_that_resemble_each_other_more_than_their_originals_still_find_them(library):
    shots = {n: lookalikes.screenshot(n, lines=3) for n in range(8)}
    kinds = {"a": saved, "b": COPIES["gamma"], "c": COPIES["160 pixels"]}
    library.index(files={f"{n}{kind}": make(shot) for kind, make in kinds.items() for n, shot in shots.items()})
    assert groups(library) == [[f"{n}{kind}" for kind in kinds] for n in shots]


@only_sqlite
def test_nearly_all_copies_of_real_photos_are_in_one_group_with_their_original(library, shared):
    originals = {path.stem: path.read_bytes() for path in sorted((shared / "gallery").glob("*.jpg"))[::10]}
    copies = {f"{name}/{kind}": copy(opened(data)) for name, data in originals.items() for kind, copy in COPIES.items()}
    library.index(files=originals | copies)
    found = groups(library)
    assert all(len({name.partition("/")[0] for name in group}) == 1 for group in found)
    assert sum(len(group) - 1 for group in found if group[0] in originals) >= 0.95 * len(copies)


def test_a_group_does_not_outlive_an_edit(library, photos):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": COPIES["halved"](scene(1))}))
    assert groups(library) == [["a.jpg", "b.jpg"]]
    library.index(write(photos, {"b.jpg": 2}))
    assert library.duplicates().groups == []


@pytest.mark.parametrize("aspect", [None, "2:1"])
def test_the_best_version_leads_a_stack_of_copies(library, aspect):
    photo = scene(1, (640, 480))
    versions = {"small.jpg": saved(shrunk(photo, 256)), "rough.jpg": saved(photo, quality=40), "best.jpg": saved(photo)}
    library.index(files=versions | {f"{n}.jpg": jpeg(n) for n in range(2, 6)})
    ids = {name: image.id for name, image in by_name(library).items()}
    for query in versions.values():
        apart = {match.name: match for match in library.search(query, aspect=aspect)}
        leader, *others = library.search(query, aspect=aspect, collapse=True)
        assert leader.name == "best.jpg"
        assert leader.duplicates == sorted([ids["small.jpg"], ids["rough.jpg"]])
        assert leader.distance == pytest.approx(min(match.distance for match in apart.values()), abs=1e-3)
        assert leader.box == apart["best.jpg"].box
        assert len(others) == 4
    library.update(ids["best.jpg"], tags=["sold"])
    assert library.search(versions["small.jpg"], collapse=True, not_tags=["sold"])[0].name == "rough.jpg"


def test_a_burst_is_stacked_only_when_its_times_confirm_it(library):
    def shot(n, taken):
        image = ImageChops.offset(scene(1, (640, 480)), 4 * n, 2 * n)
        image.paste(scene(7, (90, 120)), (100 + 60 * n, 200))
        return saved(image, exif=exif(1, f"2020:01:01 {taken}"))

    burst = {f"burst{n}.jpg": shot(n, f"10:00:0{n}") for n in range(3)}
    turned_round = saved(scene(2, (640, 480)), exif=exif(1, "2020:01:01 10:00:03"))
    library.index(files=burst | {"later.jpg": shot(4, "11:00:00"), "turned round.jpg": turned_round})
    found = library.search(burst["burst0.jpg"], collapse=True)
    assert {match.name: len(match.duplicates) for match in found} == {
        "burst0.jpg": 2,
        "later.jpg": 0,
        "turned round.jpg": 0,
    }
    for name, frame in burst.items():  # none gives way to a frame with a larger file
        assert library.search(frame, collapse=True)[0].name == name
    assert groups(library) == []


@only_sqlite
@pytest.mark.parametrize("model", ["default", "classic"])
def test_collapsed_pages_hold_every_photo_exactly_once(open_library, model):
    library, photo = open_library(model=model), scene(0, (640, 480))
    copies = {f"copy{side}.jpg": saved(shrunk(photo, side)) for side in (640, 544, 448, 352)}
    library.index(files=copies | {f"{n}.jpg": jpeg(n, (160, 120)) for n in range(1, 70)})
    for query, k in itertools.product([copies["copy640.jpg"], jpeg(200)], [1, 7, 40]):
        pages = (library.search(query, k=k, offset=offset, collapse=True) for offset in range(0, 80, k))
        stacks = [[match.id, *match.duplicates] for page in pages for match in page]
        assert sorted(itertools.chain(*stacks)) == sorted(image.id for image in by_name(library).values())
        assert max(map(len, stacks)) == 4
