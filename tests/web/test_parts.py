"""Every part of a search is shown, can be taken away, and is named when it empties the results."""

import re

import pytest
from playwright.sync_api import expect

from tests.pictures import jpeg, write
from tests.web.driving import SEND, accessible, button, first_result, in_url, settled, take_away

pytestmark = pytest.mark.xdist_group("browser")

PAINT = "eee..." * 6


@pytest.fixture
def url(library, serve):
    library.index(files={"harbour.jpg": jpeg(1), "forum.jpg": jpeg(2), "dune.jpg": jpeg(3)})
    return str(serve(library).base_url)


def test_a_click_starts_a_new_search_and_a_dropped_file_joins_the_old_one(page, url):
    page.goto(f"{url}/?keyword=harbour&min_width=100")
    page.locator(".card .photo").click()
    expect(page.locator(".part")).to_have_text(["Like the query", "At least 100 pixels wide"])
    expect(page.locator(".card")).to_have_count(2)
    page.goto(f"{url}/?paint={PAINT}")
    settled(page)
    page.evaluate(SEND, ["drop", "q.jpg", list(jpeg(2))])
    expect(page.locator(".part")).to_have_text(["Like the query", "Painting"])
    expect(first_result(page)).to_have_text("forum.jpg")
    page.locator(".card .photo").first.click()
    expect(page.locator("#toast")).to_contain_text("your painting")
    button(page, "Undo").click()
    take_away(page, "Like the query")
    expect(page).to_have_url(f"{url}/?paint={PAINT}")


def test_an_empty_result_names_what_emptied_it(page, url):
    page.goto(f"{url}/?id=1&keyword=forum&min_width=100&min_rating=4")
    expect(page.locator("#notice button")).to_have_text(["4 stars or more"])
    page.locator("#notice button").click()
    expect(page.locator(".card .name")).to_have_text(["forum.jpg"])
    page.goto(f"{url}/?keyword=nowhere&min_rating=4")
    expect(page.locator("#notice")).to_contain_text("“nowhere”; 4 stars or more")
    button(page, "Take them away").click()
    expect(page.locator(".card")).to_have_count(3)


def test_the_choice_of_names_and_tags_ends_with_its_phrase(page, url):
    page.allowed.append("422")  # since words are on only by the page's belief
    page.route("**/ready", lambda route: route.fulfill(json=route.fetch().json() | {"words": "a model"}))
    page.goto(f"{url}/?keyword=forum")
    expect(page.get_by_role("radio", name="Names and tags")).to_be_checked()
    take_away(page, "Named or tagged “forum”")
    page.get_by_role("searchbox").fill("a bridge")
    page.keyboard.press("Enter")
    assert in_url(page, "text") == "a bridge"
    page.unroute_all(behavior="ignoreErrors")


def test_a_typed_date_is_one_step_in_the_history(page, url):
    page.goto(url)
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Taken from").focus()
    page.keyboard.type("03152019")
    expect(page.locator(".part")).to_have_text(["Taken from 2019-03-15"])
    page.go_back()
    expect(page).to_have_url(f"{url}/")
    expect(page.get_by_label("Taken from")).to_have_value("")


def test_a_filter_chooses_between_indexed_folders(page, library, serve, photos):
    write(photos, {"work/2019/a.jpg": 1, "family/2019/b.jpg": 2})
    library.index(photos / "work", photos / "family")
    page.goto(str(serve(library).base_url))
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Indexed folder").select_option(label=str(photos / "family"))
    expect(page.locator(".card .name")).to_have_text(["b.jpg"])
    expect(page.locator(".part")).to_have_text([re.compile("family$")])


def test_a_damaged_link_and_a_seventeenth_example_get_plain_words(page, url):
    page.goto(f"{url}/?id=1&crop=1,0,x&paint=ss&taken_to=2019-02-31&open=abc&mask=99&__proto__=1")
    expect(page.locator("#toast")).to_contain_text("left out: crop, paint, taken_to, open, mask.")
    expect(page.locator(".card")).to_have_count(2)
    page.goto(f"{url}/?id=1{'&like=2' * 15}")
    button(page, "Also like this").click()
    expect(page.locator("#toast")).to_contain_text("up to 16 examples")
    expect(page.locator(".card")).to_have_count(1)


def test_a_long_phrase_or_name_does_not_widen_a_phone(phone, library, serve):
    long = "w" * 190
    library.index(files={f"{long}.jpg": jpeg(1)}, tags=[long])
    url = serve(library).base_url
    for query in (f"keyword={long}&tags={long}", f"keyword={long}x", "open=1"):
        phone.goto(f"{url}/?{query}")
        settled(phone)
        assert phone.evaluate("document.documentElement.scrollWidth") == 390
    accessible(phone)
