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
    page.get_by_text("Paint a frame").click()
    button(page, "Subject in the left third").click()
    expect(first).to_have_text("left.jpg")
    button(page, "Clear paint").click()
    page.get_by_label("Empty", exact=True).check()
    drag(page, "#easel", (0.25, 0.25), (0.25, 0.75))
    expect(page).to_have_url(re.compile(re.escape("paint=......" + ".e...." * 4 + "......")))
    page.locator("#easel button").first.focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowLeft", "s"):
        page.keyboard.press(key)
    page.reload()
    expect(button(page, "Row 2, column 6: subject")).to_be_visible()
    expect(first).to_have_text("right.jpg")
    page.go_back()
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
