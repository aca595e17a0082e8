"""A part of a real photo finds that photo, and its place in it."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from sceneseek import InvalidRequestError, Library
from tests.pictures import scene

pytestmark = pytest.mark.xdist_group("recropping")

PART = (0.25, 0.2, 1.0, 0.8)


@pytest.fixture(scope="module")
def gallery(shared, tmp_path_factory):
    with Library(tmp_path_factory.mktemp("home")) as library:
        library.index(*sorted((shared / "gallery").glob("*.jpg"))[::5])
        yield library


@pytest.fixture(scope="module")
def parts(gallery):
    """The same part of each of eight photos, by id."""

    def cut(image):
        with Image.open(image.path) as photo:
            return photo.convert("RGB").crop(tuple(np.multiply(PART, photo.size * 2)))

    return {image.id: cut(image) for image in list(gallery.images())[:8]}


def is_the_part(match, id):
    low, high = np.array([PART, match.box]).reshape(2, 2, 2).swapaxes(0, 1)
    both = (high.min(0) - low.max(0)).clip(0).prod()
    return match.id == id and both / ((high - low).prod(1).sum() - both) > 0.7


@pytest.mark.parametrize("mode", ["blend", "structure"])
def test_a_part_finds_its_photo_and_its_place(gallery, parts, mode):
    assert sum(is_the_part(gallery.search(part, aspect="query", mode=mode)[0], id) for id, part in parts.items()) >= 6


def test_a_flipped_part_gives_its_box_in_the_unflipped_photo(gallery, parts):
    found = {id: gallery.search(ImageOps.mirror(part), aspect="query", mirror=True)[0] for id, part in parts.items()}
    assert sum(is_the_part(match, id) and match.mirrored for id, match in found.items()) >= 6


def test_a_mask_lies_over_the_crop(gallery, parts):
    left, found = [cell for cell in range(36) if cell % 6 < 4], 0
    for id, part in parts.items():
        spoiled = part.copy()
        spoiled.paste(scene(1, (part.width // 5, part.height)), (part.width - part.width // 5, 0))
        found += is_the_part(gallery.search(spoiled, aspect="query", mode="layout", mask=left)[0], id)
    assert found >= 5


def test_a_result_s_distances_are_those_of_its_crop(gallery, parts):
    ratios = []
    for id, part in parts.items():
        [crop], [whole] = (
            gallery.search(part, aspect=aspect, mode="layout", path=gallery.image(id).path)
            for aspect in ("query", None)
        )
        assert crop.distance == pytest.approx(crop.pcd)
        ratios.append([crop.pcd / whole.pcd, crop.structure / whole.structure])
    assert (np.median(ratios, 0) < 0.8).all()


def test_an_explanation_compares_the_crop(gallery, parts):
    id, part = next(iter(parts.items()))
    of_crop, of_whole = gallery.explain(part, id, box=PART), gallery.explain(part, id)
    assert of_crop.match.area == pytest.approx(PART)
    assert of_crop.cells != of_whole.cells
    gaps = [np.abs(np.subtract(each.match.maps.detail, each.query.maps.detail)).mean() for each in (of_crop, of_whole)]
    assert gaps[0] < gaps[1] / 2
    with pytest.raises(InvalidRequestError, match="needs one"):
        gallery.explain(part, box=PART)
