"""From a brief to a crop that is taken away."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.pictures import jpeg
from tests.running import eventually
from tests.web.driving import (
    about,
    accessible,
    box_of,
    button,
    close_photo,
    downloaded,
    drag,
    in_url,
    on_card,
    on_stage,
    settled,
    swipe,
    take_away,
)

pytestmark = pytest.mark.xdist_group("browser")

SIZE = (900, 600)


@pytest.fixture
def url(library, serve):
    library.index(files={f"{n}.jpg": jpeg(n, SIZE) for n in range(1, 7)})
    return str(serve(library).base_url)


def shape_of(locator):
    box = locator.bounding_box()
    return box["width"] / box["height"]


def test_a_shape_reaches_the_paint_grid_and_the_cards(page, library, url):
    page.goto(url)
    button(page, "Banner").click()
    button(page, "Headline left").click()
    settled(page)
    assert shape_of(page.locator("#easel")) == pytest.approx(3, abs=0.03)
    for match in library.search(paint=in_url(page, "paint"), aspect="3:1"):
        assert on_card(page, match.id) == about(match.box)
    ratio = page.get_by_label("Another ratio")
    ratio.fill("40:1")
    ratio.press("Enter")
    assert in_url(page, "aspect") == "3:1"
    ratio.fill("1200 x 628")
    ratio.press("Enter")
    page.reload()
    settled(page)
    expect(ratio).to_have_value("1200:628")
    assert shape_of(page.locator(".card .photo").first) == pytest.approx(1.91, abs=0.02)
    accessible(page)
    page.go_back()
    expect(button(page, "Banner")).to_have_attribute("aria-pressed", "true")
    expect(ratio).to_have_value("")
    ratio.fill("16/9")
    ratio.press("Enter")
    expect(button(page, "16:9")).to_have_attribute("aria-pressed", "true")
    expect(ratio).to_have_value("")


def test_the_query_s_own_shape_follows_its_crop_and_goes_with_it(page, url):
    page.goto(f"{url}/?id=1&crop=0,0,0.5,1&paint={'e' * 6}{'.' * 30}")
    button(page, "The query's").click()
    settled(page)
    for part in ("#easel", ".card .photo"):
        assert shape_of(page.locator(part).first) == pytest.approx(0.75, abs=0.02)
    take_away(page, "Like the query")
    expect(page.locator(".part")).to_have_text(["Painting"])
    expect(page.locator(".card")).to_have_count(6)


def test_starting_points_combine_and_are_read_back_from_the_url(page, url):
    page.goto(url)
    pressed = page.locator("#starts [aria-pressed=true]")
    for name in ("Headline right", "Big sky", "Close-up", "Small figure", "Headline left"):
        button(page, name).click()
    assert in_url(page, "paint") == "eeekkk" * 3 + "eeeksk" + "eee.s." + "gggggg"
    page.reload()
    expect(pressed).to_have_text(["Headline left", "Big sky", "Small figure"])
    button(page, "Big sky").click()
    assert set(in_url(page, "paint")) == {"e", "s", "."}
    page.locator("#easel button").last.press("Shift+K")
    expect(pressed).to_have_count(0)
    by_hand = in_url(page, "paint")
    button(page, "Close-up").click()
    button(page, "Big sky").click()
    button(page, "Undo").click()
    expect(page).to_have_url(re.compile(re.escape(by_hand)))


def test_each_stroke_breaks_off_the_search_before_it(page, url):
    page.goto(f"{url}/?aspect=16:9")
    settled(page)
    held, broken_off = [], []
    page.route("**/search", lambda route: held.append(route))
    page.on("requestfailed", lambda request: broken_off.append(request))
    for cell in range(3):
        page.locator("#easel button").nth(cell).click()
        eventually(lambda cell=cell: page.wait_for_timeout(20) or len(held) > cell)
    held[-1].continue_()
    settled(page)
    assert broken_off == [route.request for route in held[:2]]


def test_a_crop_is_moved_resized_explained_and_downloaded(page, url):
    page.goto(f"{url}/?id=1&aspect=1:1&min_width=200&open=2&box=2:0.2,0.2,0.6,0.8")
    expect(button(page, "Reset crop")).to_be_enabled()
    drag(page, "#stage .picture", (0.4, 0.5), (0.9, 0.4))  # which runs into the edge
    assert on_stage(page) == about([0.6, 0.1, 1, 0.7])
    drag(page, "#stage .picture", (0.61, 0.69), (0.81, 0.39))
    assert on_stage(page) == about([0.8, 0.1, 1, 0.4])
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "+", "-", "Shift+ArrowDown"):
        page.locator("#cropper").press(key)
    chosen = [0.7, 0.15, 0.9, 0.45]
    accessible(page)
    page.reload()
    expect(page.locator("#detail-info")).to_contain_text("Crop180 × 180, smaller than the filters ask for")
    assert on_stage(page) == about(chosen)
    assert Image.open(downloaded(page, "Download crop")).size == (180, 180)
    button(page, "Why it matched").click()
    result = page.locator("#stage figure").last.locator(".picture:has(.bars)").first
    expect(page.locator("#stage .diagram")).to_have_count(2)
    assert box_of(result, result.locator("img").first) == about(chosen)
    close_photo(page)
    assert on_card(page, 2) == about(chosen)
    page.locator(".card[data-id='2'] .photo").click()
    button(page, "Reset crop").click()
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()
    page.reload()
    assert on_card(page, 2) != about(chosen)


def test_the_size_shown_for_a_crop_is_that_of_its_download(page, url):
    # Each edge lies 0.4 or 0.8 of a pixel past a whole one, so that edges rounded on their own would give 181 × 181.
    page.goto(f"{url}/?id=1&aspect=1:1&open=2&box=2:0.20044,0.20067,0.40089,0.50133")
    expect(page.locator("#detail-info")).to_contain_text("Crop180 × 180")
    assert Image.open(downloaded(page, "Download crop")).size == (180, 180)


def test_a_finger_moves_and_resizes_a_crop_and_sees_its_strokes_answered(phone, url):
    phone.goto(f"{url}/?id=1&aspect=1:1&open=2&box=2:0.2,0.2,0.6,0.8")
    expect(button(phone, "Reset crop")).to_be_enabled()
    swipe(phone, "#stage .picture", (0.4, 0.5), (0.45, 0.5), (0.5, 0.4))
    swipe(phone, "#stage .picture", (0.68, 0.68), (0.75, 0.8), (0.78, 0.83))
    assert on_stage(phone) == about([0.3, 0.1, 0.8, 0.85])
    button(phone, "Why it matched").tap()
    expect(phone.locator("#stage .diagram")).to_have_count(2)
    assert phone.locator("#stage .diagram").first.bounding_box()["height"] > 200
    phone.goto(url)
    button(phone, "Story").tap()
    button(phone, "Headline top").tap()
    settled(phone)
    expect(phone.locator("#peek button").first).to_be_in_viewport(ratio=0.9)
    accessible(phone)


def test_liking_a_crop_makes_that_crop_the_query(page, url):
    page.goto(f"{url}/?aspect=3:1&paint={'e' * 6}{'.' * 30}&box=2:0,0.1,0.6,0.4")
    page.locator(".card[data-id='2']").get_by_label("Also like this").click()
    expect(page.locator(".part")).to_have_text(["Like the query", "Part of the query", "Banner 3:1", "Painting"])
    assert in_url(page, "crop") == "0,0.1,0.6,0.4"
