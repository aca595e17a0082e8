"""The search for a picture's best window, against the definition of a window's distance."""

import itertools

import numpy as np
import pytest

from sceneseek.search.crops import windows
from sceneseek.search.crops.brief import Brief
from sceneseek.search.crops.frame import Frame
from sceneseek.search.outlines import outlines, pack_maps, unpack_maps
from sceneseek.signals.dcm.network import MAPS
from sceneseek.signals.paint import DETAIL, SUBJECT, Paint

WHOLE = np.array([[0.0, 0.0, 1.0, 1.0]])


def painted(cells):
    return Brief.of_paint(Paint.of(cells, MAPS))


BRIEFS = {
    "subject and space": painted("eee..." + "eee.ss" * 4 + "eee..."),
    "scenery": painted("k" * 18 + "g" * 18),
    "example": Brief.of_example(np.random.default_rng(0).random((4, 36), np.float32), None),
    "bare": Brief.keeping_the_subject(),
}


def with_subject(left, top, right, bottom):
    """Packed maps that have a subject in one block of cells, and nothing else."""
    maps = np.zeros((1, 4, 16, 16), np.uint8)
    maps[0, 0, top:bottom, left:right] = 255
    return pack_maps(maps.reshape(1, 4, -1))


def random_pictures(count):
    """Packed maps with a subject, a skyline and some detail; and the pictures' sizes."""
    random, maps = np.random.default_rng(1), np.zeros((count, 4, 16, 16), np.uint8)
    for subject, sky, ground, detail in maps:
        left, top, skyline = random.integers(0, 12, 3)
        subject[top : top + random.integers(2, 8), left : left + random.integers(2, 8)] = 255
        sky[:skyline], ground[skyline + 2 :], detail[skyline:] = 255, 255, random.integers(256, size=16)
    return pack_maps(maps.reshape(count, 4, -1)), random.uniform(200, 400, (count, 2))


def best_box(brief, maps, aspect):
    frame, size = Frame(aspect), np.array([[16.0, 16.0]])
    _, window = windows.best(brief, maps, frame.largest(size), frame.smallest(size, WHOLE))
    return 16 * frame.boxes(window, size, WHOLE)[0]


@pytest.mark.parametrize("aspect", [3, 1, 9 / 16])
@pytest.mark.parametrize("brief", BRIEFS.values(), ids=BRIEFS)
def test_the_best_window_has_its_defined_distance_and_is_as_good_as_a_dense_grid_s(brief, aspect):
    maps, sizes = random_pictures(20)
    largest = Frame(aspect).largest(sizes)
    distances, found = windows.best(brief, maps, largest, np.full(20, 0.5))
    assert distances == pytest.approx(windows.distances(brief, maps, largest, found), abs=1e-4)
    grid = itertools.product(np.linspace(0.5, 1, 5), np.linspace(0, 1, 7), np.linspace(0, 1, 7))
    dense = np.min([windows.distances(brief, maps, largest, np.tile(window, (20, 1))) for window in grid], 0)
    assert np.mean(distances - dense) < 0.01


def test_a_subject_that_must_be_cut_keeps_its_top():
    _, top, _, _ = best_box(Brief.keeping_the_subject(), with_subject(6, 4, 10, 14), 3)
    assert 3 < top <= 4.05


def test_a_subject_that_is_far_wider_than_the_crop_is_not_left_out():
    left, _, right, _ = best_box(Brief.keeping_the_subject(), with_subject(3, 5, 16, 11), 1 / 8)
    assert 3 < (left + right) / 2 < 16


def standing_figure():
    """A narrow head on a body that is too tall for a wide crop."""
    return with_subject(7, 2, 9, 4) | with_subject(6, 4, 10, 15)


def example_of(maps, box):
    """The brief of a part of a picture, whose box is in cells of its maps."""
    left, top, right, bottom = np.divide(box, 16)
    across, down = (windows.overlaps(np.linspace(*ends, 7), 16) for ends in ((left, right), (top, bottom)))
    cells = down @ unpack_maps(maps)[0] @ across.T * 36 / ((right - left) * (bottom - top))
    return Brief.of_example(cells.reshape(4, 36).astype(np.float32), None)


def another_figure():
    """The brief of a figure as tall as its frame, in a picture that is a little busier."""
    cells = np.zeros((4, 6, 6), np.float32)
    cells[SUBJECT, :, 2:4], cells[DETAIL] = 1, 0.2
    return Brief.of_example(cells.reshape(4, 36), None)


@pytest.mark.parametrize("brief", [painted("..ss.." * 6), another_figure()], ids=["paint", "example"])
def test_a_figure_keeps_its_head_though_its_body_fits_better(brief):
    _, top, _, _ = best_box(brief, standing_figure(), 16 / 9)
    assert top < 2.2


def test_an_example_that_was_cut_from_a_picture_is_found_whatever_it_cuts():
    part = (0, 9, 16, 16)
    assert best_box(example_of(standing_figure(), part), standing_figure(), 16 / 7) == pytest.approx(part, abs=0.3)


def test_a_crop_zooms_in_only_for_a_gain():
    middle = painted("......" + ".ssss." * 4 + "......")
    assert best_box(middle, with_subject(3, 3, 13, 13), 1) == pytest.approx([0, 0, 16, 16], abs=0.6)
    assert best_box(middle, with_subject(8, 2, 14, 8), 1) == pytest.approx([6.5, 0.5, 15.5, 9.5], abs=0.6)


def test_packed_maps_are_the_maps_to_a_thirtieth():
    maps = np.random.default_rng(0).integers(256, size=(3, 4, 256), dtype=np.uint8)
    assert unpack_maps(pack_maps(maps)).reshape(maps.shape) == pytest.approx(maps / 255, abs=1 / 30)


def test_a_rectangle_is_its_own_outline():
    [outline] = outlines(unpack_maps(with_subject(4, 2, 8, 14))[:, 0])
    assert outline == pytest.approx([48 / 256, 6 / 16, 8 / 16, 4 / 16, 12 / 16])
