"""The page shows what the URL and the server say now, and no copy of what they once said."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.packets import packet
from tests.pictures import jpeg, saved, scene, write
from tests.running import names
from tests.web.driving import button, card_names, choose, close_photo, first_result, settled, sign_in, upload_query

pytestmark = pytest.mark.xdist_group("browser")


def test_fields_follow_the_history_and_a_poll_leaves_what_is_typed(page, library, serve):
    library.index(files={"bridge.jpg": jpeg(1), "mountains.jpg": jpeg(2)})
    page.goto(str(serve(library).base_url))
    box = page.get_by_role("searchbox")
    for phrase in ("bridge", "mountains"):
        box.fill(phrase)
        box.press("Enter")
        expect(page.locator(".card .name")).to_have_text([f"{phrase}.jpg"])
    page.go_back()
    expect(box).to_have_value("bridge")
    box.fill("half a thou")
    page.get_by_text("Filters", exact=True).click()
    library.update(1, tags=["new"])
    expect(page.locator("select[name=tags]")).to_contain_text("new (1)")
    expect(box).to_have_value("half a thou")


def test_edits_on_disk_reach_the_cards_and_the_open_photo_even_after_a_pin(page, open_library, serve, photos):
    library = open_library(watch_seconds=0.05)
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3}))
    page.goto(str(serve(library).base_url))
    page.locator(".card", has_text="a.jpg").get_by_label("Pin").click()
    page.locator(".caption", has_text="a.jpg").click()
    picture = page.locator("#stage img").last
    expect(picture).to_have_js_property("naturalWidth", 320)
    write(photos, {"a.jpg": jpeg(1, (640, 480))})
    expect(picture).to_have_js_property("naturalWidth", 640)
    write(photos, {"a.xmp": packet({"xmp:Rating": 3, "dc:description": {"x-default": "Dusk"}})})
    expect(page.locator("#detail-info")).to_contain_text(re.compile("Dusk.*★★★"))
    close_photo(page)
    (photos / "a.xmp").rename(photos / "renamed.xmp")
    (photos / "a.jpg").rename(photos / "renamed.jpg")
    expect(page.locator(".card .name", has_text="renamed.jpg")).to_be_visible()
    (photos / "b.jpg").unlink()
    button(page, "The library has changed. Update").click()
    expect(page.locator(".card")).to_have_count(2)


def test_culling_and_restoring_while_scrolling_neither_skips_nor_repeats(page, library, serve):
    library.index(files={f"{n}.jpg": jpeg(n, (160, 120)) for n in range(1, 100)})
    page.goto(f"{serve(library).base_url}/?id=1")
    expect(page.locator(".card")).to_have_count(40)
    for n in range(3):
        page.locator(".caption").nth(n).click()
        button(page, "Remove from library").click()
        expect(page.locator(".card.gone")).to_have_count(n + 1)
    page.locator("#notice").scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(83)
    button(page, "Undo").click()
    expect(page.locator(".card.gone")).to_have_count(2)
    page.locator("#notice").scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(98)
    assert card_names(page) == names(library.search(1, k=100))
    expect(page.locator("#update")).to_be_hidden()


def test_a_link_to_a_late_result_or_to_one_in_a_stack_has_its_comparison_and_neighbours(page, stocked, serve):
    url, ranked = serve(stocked).base_url, stocked.search(5, k=60, collapse=True)
    page.goto(f"{url}/?id=5&open={ranked[50].id}")
    button(page, "Why it matched").click()
    expect(page.locator("#stage .diagram")).to_have_count(2)
    button(page, "Next photo").click()
    expect(page.locator("#detail-name")).to_have_text(ranked[51].name)
    [folded] = [image for match in ranked for image in match.duplicates]
    page.goto(f"{url}/?id=5&open={folded}")
    button(page, "Wipe").click()
    expect(page.locator(".wipe-line")).to_be_visible()


def test_an_open_photo_shows_an_outage_and_recovers_from_it(phone, library, serve):
    phone.allowed.append("ERR_FAILED")
    library.index(files={f"{n}.jpg": jpeg(n) for n in range(1, 5)})
    phone.goto(f"{serve(library).base_url}/?id=1")
    phone.locator(".card .photo").nth(1).tap()
    phone.route("**/*", lambda route: route.abort())
    button(phone, "Why it matched").tap()
    expect(phone.locator("#stage-note")).to_contain_text("cannot be reached")
    phone.locator("#outage").tap()  # which fails if anything covers it
    phone.unroute_all()
    expect(phone.locator("#stage .diagram")).to_have_count(2)
    expect(phone.locator("#outage")).to_be_hidden()
    button(phone, "Previous photo").tap()
    expect(phone.locator("#detail-name")).to_have_text(card_names(phone)[0])


def test_undo_can_be_pressed_over_an_open_photo(page, library, serve):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    page.goto(f"{serve(library).base_url}/?open=1")
    button(page, "Remove from library").click()
    expect(page.locator(".card.gone")).to_have_count(1)
    page.locator(".caption").first.click()
    button(page, "Undo").click()
    expect(page.locator(".card.gone")).to_have_count(0)


def test_a_tab_follows_who_is_signed_in_at_another(page, open_library, serve):
    page.allowed.append("401")
    url = str(serve(open_library(api_key="owner", read_key="reader")).base_url)
    page.goto(url)
    sign_in(page, "owner")
    expect(button(page, "Add photos")).to_be_visible()
    page.request.post(f"{url}/session", headers={"Authorization": "Bearer reader"})
    expect(button(page, "Add photos")).to_be_hidden()
    choose(page, "Activity")
    page.request.delete(f"{url}/session")
    expect(page.locator("#sign-in")).to_be_visible()
    expect(page.locator("#outage")).to_be_hidden()


def test_a_query_stays_upright_and_outlives_its_file(page, library, serve, photos):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    page.goto(str(serve(library).base_url))
    exif = Image.Exif()
    exif[0x0112] = 6
    upload_query(page, saved(scene(1).transpose(Image.Transpose.ROTATE_90), "WEBP", exif=exif), "q.webp")
    expect(page.locator("#query-image")).to_have_js_property("naturalWidth", 320)
    page.set_input_files("#query-file", write(photos, {"q.jpg": 2}) / "q.jpg")
    expect(first_result(page)).to_have_text("b.jpg")
    (photos / "q.jpg").unlink()
    page.get_by_label("Match mirrored photos too").check()
    settled(page)
    expect(first_result(page)).to_have_text("b.jpg")
