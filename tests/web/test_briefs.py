"""Searching on the page without a reference photo."""

import re

import pytest
from playwright.sync_api import expect

from tests.search.test_briefs import thing_at, tinted
from tests.web.driving import button, drag

pytestmark = pytest.mark.xdist_group("browser")


def test_painting_by_pointer_start_or_keyboard_lives_in_the_url(page, stocked, serve):
    stocked.index(files={"left.jpg": thing_at(5), "right.jpg": thing_at(225)})
    page.goto(str(serve(stocked).base_url))
    first = page.locator(".card .name").first
    button(page, "Headline right").click()
    expect(first).to_have_text("left.jpg")
    button(page, "Clear paint").click()
    page.get_by_label("Empty", exact=True).check()
    drag(page, "#easel", (0.25, 0.25), (0.25, 0.75))
    expect(page).to_have_url(re.compile(re.escape("paint=......" + ".e...." * 4 + "......")))
    page.locator("#easel button").first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    moves = ["ArrowLeft", *["ArrowDown"] * 3, "ArrowLeft", *["ArrowUp"] * 3]
    for move in moves:
        page.keyboard.press(move)
        page.keyboard.press("s")
    page.reload()
    expect(button(page, "Row 2, column 6: subject")).to_be_visible()
    expect(first).to_have_text("right.jpg")
    for _ in range(len(moves) + 1):  # each key, and the whole stroke
        page.go_back()
    expect(page).to_have_url(re.compile("/$"))


def test_the_box_searches_names_while_words_are_off_and_says_how_to_turn_them_on(page, stocked, serve):
    stocked.update(7, tags=["<b>Dusk"])
    page.goto(str(serve(stocked).base_url))
    page.get_by_role("searchbox").fill("<b>dusk")
    page.keyboard.press("Enter")
    expect(page.locator(".card .name")).to_have_text(["7.jpg"])
    expect(page.locator("#title")).to_have_text("“<b>dusk”")
    expect(page.locator("#search-hint")).to_contain_text("sceneseek enable words")


def test_a_swatch_or_one_of_the_query_s_colours_filters(page, library, serve):
    library.index(files={"red.jpg": tinted("#b02a28"), "teal.jpg": tinted("#1f8a8c"), "q.jpg": tinted("#208888", 0.9)})
    page.goto(f"{serve(library).base_url}/?id=3")
    page.get_by_text("Filters", exact=True).click()
    button(page, "Red").click()
    expect(page.locator(".card .name")).to_have_text(["red.jpg"])
    page.locator("#own-colours button").first.click()
    expect(page.locator(".card .name")).to_have_text(["teal.jpg"])


def test_a_colour_alone_puts_the_most_of_it_first(page, library, serve):
    library.index(files={f"{share}.jpg": tinted("#b02a28", share) for share in (0.6, 0.9, 0.3)})
    page.goto(str(serve(library).base_url))
    page.get_by_text("Filters", exact=True).click()
    button(page, "Red").click()
    expect(page.locator("#title")).to_have_text("The most of this colour first")
    expect(page.locator(".card .name")).to_have_text(["0.9.jpg", "0.6.jpg", "0.3.jpg"])
    button(page, "Blue").click()
    expect(page.locator("#notice button")).to_have_text(["Blue"])


def test_a_painted_sky_says_how_close_each_result_is_and_why(page, library, serve, shared):
    library.index(files={path.name: path.read_bytes() for path in sorted((shared / "outdoors/photos").iterdir())[::20]})
    page.goto(str(serve(library).base_url))
    page.get_by_label("Sky", exact=True).check()
    drag(page, "#easel", (0.1, 0.1), (0.9, 0.1))
    page.locator("#easel button").last.press("g")
    expect(page).to_have_url(re.compile(r"paint=k[k.]{4}k\.{29}g"))
    expect(page.locator(".card .closeness").first).to_contain_text("%")
    page.locator(".caption").first.click()
    expect(button(page, "Wipe")).to_be_hidden()
    button(page, "Why it matched").click()
    expect(page.locator("#stage figcaption")).to_have_text(["Your frame", re.compile(r"Sky \d+% · Ground \d+%")])
    button(page, "Next photo").click()
    expect(page.locator("#stage .diagram")).to_be_visible()
