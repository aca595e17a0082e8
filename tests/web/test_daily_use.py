"""The page over a longer time: a library that changes, repeats, outages, and finding one's way back."""

import re

import pytest
from PIL import ImageOps
from playwright.sync_api import expect

from tests.pictures import jpeg, saved, scene, write
from tests.running import eventually
from tests.web.driving import SEND, button, choose, exported, first_result, sign_in, upload_query

pytestmark = pytest.mark.xdist_group("browser")


def test_the_grid_follows_a_served_folder_and_its_troubles_are_listed(page, open_library, serve, photos):
    library = open_library(watch_seconds=0.05)
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3}))
    page.goto(str(serve(library).base_url))
    before = page.locator(".card img").first.get_attribute("src")
    (photos / "a.jpg").unlink()
    (photos / "b.jpg").rename(photos / "moved.jpg")
    write(photos, {"c.jpg": 4, "cut.jpg": jpeg(5)[:900], "clip.mov": b"x"})
    expect(page.locator(".card .name")).to_have_text(["c.jpg", "moved.jpg"])
    expect(page.locator(".card img").first).not_to_have_attribute("src", before)
    page.get_by_role("link", name=re.compile("1 failed")).click()
    for title, text in (("1 failed", "truncated"), ("skipped", "a video"), ("Each returns", "a.jpg")):
        page.locator("summary", has_text=title).first.click()
        expect(page.locator("details[open]", has_text=title).first).to_contain_text(text)
    photos.rename(photos.with_name("away"))
    expect(page.locator(".activity")).to_contain_text("Offline")
    choose(page, "Photos")
    button(page, "Export…").click()
    expect(page.locator("#export-warning")).to_contain_text("Offline")


def test_further_down_a_change_is_offered_and_keeps_the_place(page, stocked, serve):
    page.goto(str(serve(stocked).base_url))
    (card := page.locator(".card", has_text="22.jpg")).scroll_into_view_if_needed()
    top = card.bounding_box()["y"]
    stocked.index(files={f"new{n}.jpg": jpeg(100 + n) for n in range(8)})
    button(page, "The library has changed. Update").click()
    expect(page.locator(".card")).to_have_count(69)
    assert card.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_adds_wait_for_their_labels_and_share_one_account(page, library, serve):
    page.goto(str(serve(library).base_url))
    held = []
    page.route("**/index", lambda route: held.append(route))
    button(page, "Add photos").click()
    for name, data in (("cut.jpg", jpeg(2)[:900]), ('a "b".jpg', jpeg(1))):
        page.evaluate(SEND, ["drop", name, list(data)])
        button(page, "Add 1 file").click()
    eventually(lambda: page.wait_for_timeout(20) or held)
    page.unroute("**/index")
    expect(page.locator("#add-status")).to_have_text("Done: 1 photo added, 0 skipped, 1 failed.")
    expect(page.locator("#add-failures")).to_contain_text("cut.jpg")
    page.evaluate(SEND, ["drop", 'a "b".jpg', list(jpeg(1))])
    page.locator("#adding").get_by_label("Collection").fill("trip")
    page.keyboard.press("Enter")
    expect(page.locator("#add-status")).to_have_text("Done: 0 photos added, 1 here already, 0 skipped, 0 failed.")
    assert [(image.name, image.collection) for image in library.images()] == [('a "b".jpg', "trip")]


def test_cancelling_an_upload_says_what_was_added_and_staying_signed_in_keeps_it_going(page, open_library, serve):
    library = open_library(api_key="key")
    page.goto(str(serve(library).base_url))
    sign_in(page, "key")
    button(page, "Add photos").click()
    held = []
    page.route("**/index", lambda route: held.append((route, route.fetch(post_data=route.request.post_data_buffer))))
    page.route("**/jobs/*/events", lambda route: route.continue_())
    page.evaluate(SEND, ["drop", "a.jpg", list(jpeg(1))])
    button(page, "Add 1 file").click()
    eventually(lambda: page.wait_for_timeout(20) or (held and library.job(1).finished))
    page.keyboard.press("Escape")
    page.once("dialog", lambda dialog: dialog.dismiss())
    button(page, "Menu").click()
    button(page, "Sign out").click()
    button(page, "Add photos").click()
    button(page, "Cancel").click()
    held[0][0].fulfill(response=held[0][1])
    job = library.job(1)
    expect(page.locator("#add-status")).to_contain_text(f"Cancelled: {job.indexed} photo")
    assert job.indexed + job.failed == 1


def test_an_export_holds_exactly_what_it_says_and_never_replaces_the_page(page, stocked, serve):
    page.allowed += ["404", "ERR_FAILED"]
    for id in (1, 2, 3, 4, 5, 61):
        stocked.update(id, tags=["pinned"])
    page.goto(f"{serve(stocked).base_url}/?id=2&tags=pinned")
    expect(page.locator(".card")).to_have_count(4)
    button(page, "Export…").click()
    expect(page.get_by_label("6 photos tagged “pinned”")).to_be_checked()
    assert len(exported(page)) == 6
    stocked.delete(3)
    button(page, "Export…").click()
    page.get_by_label("4 photos: the results").check()
    expect(page.locator("#export-warning")).to_contain_text("left out: 1 photo")
    stocked.delete(4)
    button(page, "CSV").click()
    expect(page.locator("#toast")).to_contain_text("Image 4 is deleted")
    page.route("**/export/*", lambda route: route.abort())
    button(page, "Export…").click()
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    expect(page.locator(".card")).to_have_count(4)


def test_a_double_click_acts_once_and_a_vote_takes_its_whole_stack(page, stocked, serve):
    page.goto(str(serve(stocked).base_url))
    page.locator(".card .photo").nth(5).dblclick()
    expect(first_result(page)).to_be_visible()
    page.go_back()
    expect(page).to_have_url(re.compile("/$"))
    upload_query(page, jpeg(1))
    expect(first_result(page)).to_have_text("1.jpg")
    button(page, "Also like this").first.dblclick()
    expect(page.locator("#examples button")).to_have_count(1)
    expect(first_result(page)).not_to_have_text(re.compile(r"^1(-small)?\.jpg"))


def test_the_page_recovers_from_an_outage_and_announces_a_frozen_server(page, stocked, serve):
    page.allowed.append("ERR_FAILED")
    url = serve(stocked).base_url
    page.route("**/session", lambda route: route.abort(), times=1)
    page.route("**/images/*/*", lambda route: route.abort())
    page.goto(f"{url}/?id=2")
    expect(first_result(page)).to_be_visible()
    page.route("**/ready", lambda _: None)
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#outage")).to_be_hidden()
    for picture in ("#query-image", ".card img"):
        expect(page.locator(picture).first).not_to_have_js_property("naturalWidth", 0)


def test_a_letterboxed_copy_lines_up_with_its_original_and_shows_no_red(page, library, serve):
    photo = ImageOps.autocontrast(scene(7)).point(lambda level: 60 + level // 2)
    library.index(files={"a.jpg": saved(photo)})
    page.goto(str(serve(library).base_url))
    upload_query(page, saved(ImageOps.expand(photo, (0, 80))))
    page.locator(".card:has(.closeness) .caption").click()
    button(page, "Wipe").click()
    whole, query = (page.locator(f"#stage {part}").first for part in (".picture:has(input)", ".wipe-query img"))
    assert query.bounding_box()["height"] / whole.bounding_box()["height"] == pytest.approx(400 / 240, abs=0.04)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("Wipe between")).to_have_value("55")
    button(page, "Why it matched").click()
    expect(page.locator('.cells div[style="--heat: 0;"]')).to_have_count(36)


def test_back_and_reloading_keep_the_place_the_search_and_the_upload(page, stocked, serve):
    page.goto(str(serve(stocked).base_url))
    button(page, "Menu").click()
    page.get_by_label("Pin to").fill("cover")
    page.keyboard.press("Escape")
    upload_query(page, jpeg(5))
    page.locator(".card:has(.closeness) .caption").nth(39).click()
    button(page, "Next photo").click()
    page.locator("#detail").get_by_label("Pin", exact=True).click()
    expect(page.locator("#detail-tags")).to_have_text("cover")
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator(".caption").nth(40)).to_be_focused()
    page.locator(".card .photo").nth(50).scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    page.locator(".card .photo").nth(50).click()
    expect(page).to_have_url(re.compile(r"id=\d"))
    page.go_back()
    page.wait_for_function(f"() => Math.abs(scrollY - {top}) < 3")
    page.reload()
    expect(first_result(page)).to_have_text("5.jpg")
    expect(page.locator("#pin-tag")).to_have_value("cover")


def test_undo_is_reached_by_keyboard_and_a_removed_example_is_left_out(page, stocked, serve):
    page.allowed.append("404")
    stocked.delete(3)
    page.goto(f"{serve(stocked).base_url}/?id=2&like=3")
    expect(page.locator("#toast")).to_contain_text("has been left out")
    page.locator(".caption").first.click()
    button(page, "Remove from library").press("Enter")
    expect(button(page, "Undo")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".card.gone")).to_have_count(0)
    assert len(stocked) == 60


def test_part_of_a_folder_s_name_will_do(page, library, serve, photos):
    library.index(write(photos, {"2019/Rome/a.jpg": 1, "2019/Oslo/b.jpg": 2}))
    page.goto(str(serve(library).base_url))
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Folder", exact=True).fill("rome")
    expect(page.locator("#folder-names option")).to_have_count(1)
    page.keyboard.press("Tab")
    expect(page.locator(".card .name")).to_have_text(["a.jpg"])
