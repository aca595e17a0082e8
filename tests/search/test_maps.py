"""The maps of subject, sky, ground and detail in real photos, and the searches that rest on them."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from sceneseek import InvalidRequestError, Library
from tests.marks import only_sqlite
from tests.pictures import jpeg, saved
from tests.running import names

pytestmark = pytest.mark.xdist_group("maps")

LEFT_EMPTY, SUBJECT_RIGHT = "eee..." * 6, "......" + "....ss" * 4 + "......"


@pytest.fixture(scope="module")
def mixed(shared, tmp_path_factory):
    """Scenes and subjects, in two collections."""
    with Library(tmp_path_factory.mktemp("home")) as library:
        for name in ("outdoors", "subjects"):
            files = sorted((shared / name / "photos").iterdir())[::2]
            library.index(files={file.name: file.read_bytes() for file in files}, collection=name)
        yield library


@pytest.fixture
def true_mask(shared):
    """What people marked in an image, as (side, side, 3) shares: the subject, or the sky and the ground."""

    def read(image, side):
        with Image.open((shared / image.collection / "masks" / image.name).with_suffix(".png")) as mask:
            return np.asarray(mask.convert("RGB").resize((side, side), Image.Resampling.BOX)) / 255

    return read


def some(library, collection):
    return list(library.images(collection=collection))[::10]


def subject_in(library, image):
    return np.array(library.explain(image).query.maps.subject)


def opened(shared, image):
    with Image.open(shared / image.collection / "photos" / image.name) as photo:
        return photo.convert("RGB")


@pytest.mark.parametrize(
    ("name", "collection", "channel", "least"),
    [("subject", "subjects", 0, 0.6), ("sky", "outdoors", 0, 0.8), ("ground", "outdoors", 1, 0.65)],
)
def test_an_explanation_has_each_map_where_people_marked_it(mixed, true_mask, name, collection, channel, least):
    images = some(mixed, collection)
    seen = np.array([getattr(mixed.explain(image).query.maps, name) for image in images]) > 0.5
    marked = np.array([true_mask(image, 16)[:, :, channel] for image in images]) > 0.5
    assert (seen & marked).sum() / (seen | marked).sum() > least


def test_a_scene_has_no_subject_and_finds_others_without_one(mixed):
    scenes = some(mixed, "outdoors")
    assert np.median([np.mean(mixed.explain(image).query.maps.subject) for image in scenes]) < 0.01
    assert np.mean([match.collection == "outdoors" for image in scenes for match in mixed.search(image)]) > 0.9


@pytest.mark.parametrize(("paint", "channel"), [("k" * 18 + "." * 18, 0), ("." * 18 + "g" * 18, 1)])
def test_painted_sky_and_ground_are_truly_there(mixed, true_mask, paint, channel):
    painted = np.array([mark != "." for mark in paint]).reshape(6, 6)
    found = mixed.search(paint=paint, collection="outdoors")
    assert np.mean([true_mask(match, 6)[painted, channel] for match in found]) > 0.9


def test_a_subject_beside_empty_cells_is_not_outweighed_by_them(mixed):
    both = mixed.search(paint="eee..." + "eee.ss" * 4 + "eee...", k=12)
    assert len({*names(both)} & {*names(mixed.search(paint=LEFT_EMPTY, k=12))}) <= 4
    assert all(subject_in(mixed, match)[3:13, 11:].mean() > 0.1 for match in both[:5])


@pytest.mark.parametrize("size", [(2000, 1), (2, 2000)])
def test_a_strip_of_pixels_is_indexed_and_explained(library, size):
    strip = saved(Image.effect_noise(size, 60), "PNG")
    assert library.index(files={"strip.png": strip}).indexed == 1
    assert np.isfinite(library.explain(strip, 1).query.maps.subject).all()


def test_a_painted_search_s_closeness_falls_to_nothing_where_the_good_results_end(mixed):
    found = mixed.search(paint="......" + "..ss.." * 4 + "......", k=len(mixed))
    closeness = [match.closeness for match in found]
    assert closeness == sorted(closeness, reverse=True)
    assert closeness[0] > 0.25
    assert np.median([match.closeness for match in found if match.collection == "outdoors"]) < 0.05


def test_a_query_prefers_its_own_shape(shared, mixed, tmp_path):
    photo = opened(shared, some(mixed, "outdoors")[0])
    with Library(tmp_path) as library:
        library.index(files={"wide": saved(photo.resize((384, 256))), "tall": saved(photo.resize((256, 384)))})
        for size, expected in (((400, 300), ["wide", "tall"]), ((300, 400), ["tall", "wide"])):
            near, far = library.search(photo.resize(size))
            assert [near.name, far.name] == expected
            assert far.distance - near.distance > 0.05
        letterboxed = ImageOps.pad(photo.resize((300, 400)), (640, 400), color="black")
        assert library.search(letterboxed)[0].name == "tall"
        assert library.search(photo.resize((300, 400)), weight=0)[1].closeness > 0.8


def test_a_mask_and_a_mirror_apply_to_the_maps(shared, mixed):
    image = mixed.search(paint=SUBJECT_RIGHT, k=1)[0]
    flipped = ImageOps.mirror(opened(shared, image))
    [best] = mixed.search(flipped, mirror=True, k=1)
    assert (best.id, best.mirrored) == (image.id, True)
    assert best.distance < 0.02

    def subject_on_the_right(matches):
        return np.mean([subject_in(mixed, match)[:, 11:] for match in matches])

    left_third = [cell for cell in range(36) if cell % 6 < 2]
    assert subject_on_the_right(mixed.search(image, mask=left_third)) < 0.75 * subject_on_the_right(mixed.search(image))


@pytest.mark.parametrize("model", ["default", "classic"])
def test_a_dark_or_flat_copy_is_no_emptier_than_its_original(shared, tmp_path, model):
    files = {}
    for path in sorted((shared / "gallery").glob("*.jpg"))[::5]:
        with Image.open(path) as photo:
            files[f"plain/{path.name}"] = path.read_bytes()
            files[f"dark/{path.name}"] = saved(ImageEnhance.Brightness(photo).enhance(0.35))
            files[f"flat/{path.name}"] = saved(ImageEnhance.Contrast(photo).enhance(0.35))
    with Library(tmp_path, model=model) as library:
        library.index(files=files)
        order = names(library.search(paint=LEFT_EMPTY, k=len(files)))
    gains = [order.index(f"plain/{name.partition('/')[2]}") - place for place, name in enumerate(order)]
    assert np.quantile(gains, 0.95) < len(files) / 10


@only_sqlite
@pytest.mark.parametrize(("mark", "name"), [("k", "sky"), ("g", "ground")])
def test_a_model_without_maps_names_the_command_that_brings_them(open_library, released_default, mark, name):
    library = open_library(model=str(released_default))
    library.index(files={"a.jpg": jpeg(1)})
    with pytest.raises(InvalidRequestError, match=f"does not see the {name}.*sceneseek reindex --model default"):
        library.search(paint=mark * 36)
    assert "sceneseek reindex --model default" in library.health().advice
    assert library.explain(1).query.maps is None

    library.reindex("default")
    assert names(library.search(paint=mark * 36)) == ["a.jpg"]
    assert library.health().advice is None
    assert np.shape(library.explain(1).query.maps.detail) == (16, 16)
