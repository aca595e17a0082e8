"""Pinned crops: they outlast their search, travel in links, and are exported as they are shown."""

import csv
import io
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.pictures import jpeg
from tests.web.conftest import watched_page
from tests.web.driving import about, button, close_photo, downloaded, on_card, on_stage, settled

pytestmark = pytest.mark.xdist_group("browser")

SIZE = (900, 600)
BANNER = "box=1:0,0.1,0.6,0.4"
MOVED = [0.05, 0.1, 0.65, 0.4]


@pytest.fixture
def url(library, serve):
    library.index(files={f"{n}.jpg": jpeg(n, SIZE) for n in range(1, 4)})
    return str(serve(library).base_url)


def pin_of(page, image):
    return page.locator(f".card[data-id='{image}'] .pin")


def pin_a_banner(page, url):
    page.goto(f"{url}/?aspect=3:1&{BANNER}")
    pin_of(page, 1).click()
    button(page, "Pinned 1").click()
    expect(page.locator(".card")).to_have_count(1)


def move_right(page):
    page.locator(".card .photo").click()
    page.locator("#cropper").press("Shift+ArrowRight")
    assert on_stage(page) == about(MOVED)
    close_photo(page)


def assert_pinned_as(page, box):
    page.locator("#pinned").click()
    expect(page.locator(".card")).to_have_count(1)
    assert on_card(page, 1) == about(box)


def exported_boxes(page):
    button(page, "Export…").click()
    rows = csv.DictReader(io.TextIOWrapper(downloaded(page, "CSV"), "utf-8-sig"))
    return [[float(share) for share in row["crop.box"].split(",")] for row in rows]


def test_pinned_crops_are_exported_as_chosen_after_other_searches_and_from_a_link(page, browser, url):
    page.goto(f"{url}/?aspect=3:1&open=1&box=1:0,0.1,0.6,0.4")
    page.locator("#detail .pin").click()
    expect(page.locator("#detail-tags")).to_have_text("pinned")
    page.locator("#cropper").press("Shift+ArrowRight")
    close_photo(page)
    button(page, "Story").click()
    settled(page)
    expect(page.locator(".card[data-id='1'] .pin")).to_have_attribute("aria-pressed", "mixed")
    page.locator(".card[data-id='2'] .pin").click()
    story = on_card(page, 2)
    expect(button(page, "Pinned 2")).to_be_visible()
    page.goto(url)
    page.locator(".card[data-id='3'] .pin").click()
    button(page, "Pinned 3").click()
    expect(page.locator("#title")).to_have_text("Tagged “pinned”")
    settled(page)
    assert on_card(page, 1) == about([0.05, 0.1, 0.65, 0.4])
    button(page, "Export…").click()
    expect(page.get_by_label("3 photos tagged “pinned”, 2 of them cropped")).to_be_checked()
    with zipfile.ZipFile(downloaded(page, "Zip of crops")) as archive:
        sizes = [Image.open(archive.open(name)).size for name in archive.namelist()]
    assert (sizes[0], sizes[2]) == ((540, 180), SIZE)
    assert sizes[1][0] / sizes[1][1] == pytest.approx(9 / 16, abs=0.01)

    with watched_page(browser) as colleague:
        colleague.goto(page.url)
        button(colleague, "Export…").click()
        rows = list(csv.DictReader(io.TextIOWrapper(downloaded(colleague, "CSV"), "utf-8-sig")))
    assert rows[0]["crop.left"] == "45"
    assert [float(share) for share in rows[1]["crop.box"].split(",")] == about(story)
    assert rows[2]["crop.box"] == ""


def test_a_link_that_comes_back_with_a_moved_crop_shows_it_and_lets_it_be_pinned(page, browser, url):
    pin_a_banner(page, url)
    with watched_page(browser) as colleague:
        colleague.goto(page.url)
        move_right(colleague)
        page.goto(colleague.evaluate("location.href"))
    assert on_card(page, 1) == about(MOVED)
    assert exported_boxes(page) == [about(MOVED)]
    expect(pin_of(page, 1)).to_have_attribute("aria-pressed", "mixed")
    pin_of(page, 1).click()
    page.goto(url)
    assert_pinned_as(page, MOVED)


def test_another_browser_s_crops_come_by_link_and_outlast_the_next_search(page, library, url):
    library.update(1, tags=["pinned"])
    page.goto(f"{url}/?tags=pinned")
    button(page, "Export…").click()
    expect(page.locator("#export-warning")).to_contain_text("exported whole: 1 photo.")
    page.goto(f"{url}/?tags=pinned&{BANNER}")
    page.wait_for_function("() => localStorage.length")
    button(page, "Story").click()
    button(page, "Clear all").click()
    assert_pinned_as(page, [0, 0.1, 0.6, 0.4])


def test_a_crop_moves_under_its_own_tag_and_survives_a_slip_of_the_pin(page, url):
    pin_a_banner(page, url)
    page.goto(f"{url}/?tags=pinned")
    for pressed in ("false", "true"):
        pin_of(page, 1).click()
        expect(pin_of(page, 1)).to_have_attribute("aria-pressed", pressed)
    button(page, "Menu").click()
    page.get_by_label("Pin to").fill("stories")
    page.keyboard.press("Escape")
    move_right(page)
    page.goto(f"{url}/?tags=pinned")
    assert on_card(page, 1) == about(MOVED)


def test_pinned_photos_that_are_given_a_new_shape_are_exported_in_it(page, url):
    pin_a_banner(page, url)
    button(page, "Story").click()
    settled(page)
    assert exported_boxes(page) == [about(on_card(page, 1))]
    button(page, "Export…").click()
    expect(page.locator("#exporting")).to_be_visible()
    page.go_back()
    expect(page.locator("#exporting")).to_be_hidden()
