"""Old prints are monochrome however they have yellowed, and a little true colour is enough to be in colour."""

import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from sceneseek.imaging.monochrome import is_monochrome
from tests.imaging.prints import FORMS, aged_print
from tests.pictures import scene


def judged(picture):
    return is_monochrome(picture.resize((96, 96), Image.Resampling.BOX))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("tone", ["gray", "warm", "sepia"])
def test_a_yellowed_print_is_monochrome(tone, form):
    assert all(judged(aged_print(scene(seed), tone, form, seed)) for seed in range(3))


@pytest.mark.parametrize("seed", range(3))
def test_a_print_with_a_yellowed_mount_on_a_scanner_s_white_lid_is_monochrome(seed):
    mounted = ImageOps.expand(scene(seed).convert("L").convert("RGB").resize((360, 270)), 20, "#eee0b4")
    assert judged(ImageOps.expand(mounted, (10, 10, 30, 30), "#fcfcfc"))


@pytest.mark.parametrize("colour", ["#a03030", "#507040", "#6080a0", "#c8a850"])
def test_a_print_with_one_small_thing_in_colour_is_not(colour):
    picture = aged_print(scene(1), "warm", "edges", 0)
    ImageDraw.Draw(picture).circle((140, 110), 12, colour)
    assert not judged(picture)


def test_a_faded_and_yellowed_colour_print_is_not():
    for seed in range(5):
        faded = ImageEnhance.Color(scene(seed)).enhance(0.4)
        assert not judged(Image.blend(faded, aged_print(faded, "warm", "edges", seed), 0.4))


def test_a_plain_surface_and_a_blue_hour_are_not():
    assert not judged(Image.new("RGB", (96, 96), "#c8b49a"))
    assert not judged(ImageOps.colorize(scene(1).convert("L"), "#081020", "#b0c8f0"))


def test_a_scan_is_monochrome_and_photos_of_rooms_and_landscapes_are_not(shared):
    assert judged(Image.open(shared / "cases/tools/mono-scan/scan.jpg"))
    in_colour = [
        *sorted((shared / "rooms/photos").iterdir())[::8],
        *sorted((shared / "outdoors/photos").iterdir())[::8],
    ]
    assert [path.name for path in in_colour if judged(Image.open(path))] == []
