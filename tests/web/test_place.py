"""The page stays under the reader's finger."""

import pytest
from playwright.sync_api import expect

from tests.pictures import jpeg, saved, scene
from tests.web.driving import button, close_photo, in_url, settled, swipe, upload_query

pytestmark = pytest.mark.xdist_group("browser")


def test_painting_by_touch_and_filtering_leave_a_scrolled_phone_where_it_is(phone, stocked, serve):
    phone.goto(f"{serve(stocked).base_url}/?paint=k{'.' * 35}")
    settled(phone)
    phone.get_by_label("Ground", exact=True).check()
    phone.evaluate("scrollTo(0, 120)")
    swipe(
        phone, "#easel", *[(x, 0.92) for x in (0.08, 0.25, 0.42, 0.58, 0.75, 0.92)], after_each=lambda: settled(phone)
    )
    assert in_url(phone, "paint") == "k" + "." * 29 + "g" * 6
    assert phone.evaluate("scrollY") == 120
    swipe(phone, "#easel", (0.08, 0.75), (0.92, 0.75))  # so fast that only its ends are reported
    settled(phone)
    assert in_url(phone, "paint") == "k" + "." * 23 + "g" * 12
    phone.get_by_text("Filters", exact=True).click()
    stars = phone.locator("[name=min_rating]")
    stars.scroll_into_view_if_needed()
    before = stars.bounding_box()
    stars.select_option("5")
    expect(phone.locator("#notice")).to_contain_text("No photos match")
    assert stars.bounding_box() == before


def test_a_new_answer_is_shown_from_its_start(page, stocked, serve):
    page.goto(str(serve(stocked).base_url))
    page.locator(".card .photo").nth(45).click()
    settled(page)
    expect(page.locator(".card").first).to_be_in_viewport(ratio=1)


def test_a_finger_crops_only_when_asked_and_also_while_focus_is_on(phone, library, serve):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    phone.goto(f"{serve(library).base_url}/?id=2")
    expect(phone.locator("#query-image")).to_have_js_property("naturalWidth", 320)
    expect(phone.locator("#surface")).to_have_css("touch-action", "auto")
    button(phone, "Focus").tap()
    button(phone, "Crop").tap()
    swipe(phone, "#frame", (0.1, 0.1), (0.4, 0.4), (0.6, 0.7))
    expect(phone.locator("#mask")).to_be_visible()
    assert [float(share) for share in in_url(phone, "crop").split(",")] == pytest.approx([0.1, 0.1, 0.6, 0.7], abs=0.01)
    assert in_url(phone, "mask") == "14,15,20,21"
    settled(phone)
    phone.locator(".card .photo").first.tap()
    expect(phone.locator("#detail").get_by_label("Not like this")).to_be_visible()


def test_a_portrait_stack_can_be_unfolded_beside_its_buttons(page, library, serve):
    tall = scene(1, (200, 480))
    library.index(files={"q.jpg": jpeg(2), "tall.jpg": saved(tall), "copy.jpg": saved(tall, quality=70)})
    page.goto(f"{serve(library).base_url}/?id=1")
    page.locator(".card").hover()
    button(page, "+1 alike").click()
    expect(page.locator(".card")).to_have_count(2)


def test_erasing_the_last_mark_leaves_the_frame_open_until_a_photo_is_the_query(phone, library, serve):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    phone.goto(f"{serve(library).base_url}/?paint=ss{'.' * 34}")
    settled(phone)
    swipe(phone, "#easel", (0.08, 0.08), (0.25, 0.08), (0.42, 0.08))
    expect(phone.locator("#title")).to_have_text("Library")
    expect(phone.locator("#easel")).to_be_visible()
    upload_query(phone, jpeg(1))
    expect(phone.locator("#easel")).to_be_hidden()


def test_a_button_that_goes_away_hands_on_the_focus(page, library, serve):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    page.goto(f"{serve(library).base_url}/?id=1&aspect=3:1&paint=s{'.' * 35}&open=2&box=2:0,0,0.6,0.3")
    button(page, "Reset crop").press("Enter")
    expect(page.locator("#cropper")).to_be_focused()
    close_photo(page)
    for name, heir in [("Clear paint", "#easel button"), ("Clear", "#drop"), ("Take away: Banner 3:1", "#listing")]:
        button(page, name).press("Enter")
        expect(page.locator(heir).first).to_be_focused()


def test_open_filters_make_the_panel_scroll_and_squeeze_nothing(page, library, serve):
    page.goto(str(serve(library).base_url))
    expect(page.locator("#easel")).to_be_visible()
    before = page.locator("#drop").bounding_box()["height"]
    page.get_by_text("Filters", exact=True).click()
    assert page.locator("#drop").bounding_box()["height"] == before
