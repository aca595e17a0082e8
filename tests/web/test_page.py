"""The page, in Chromium."""

import contextlib
import http.client
import http.server
import re
import threading

import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect

from tests.ingest.test_uploads import zipped
from tests.pictures import jpeg, saved, scene, write
from tests.running import by_name, serving
from tests.web.driving import (
    SEND,
    accessible,
    button,
    choose,
    close_photo,
    drag,
    exported,
    first_result,
    sign_in,
    upload_query,
)

pytestmark = pytest.mark.xdist_group("browser")


def test_search_by_upload_click_through_and_back(page, stocked, serve):
    page.goto(str(serve(stocked).base_url))
    upload_query(page, saved(scene(5), "TIFF"))
    expect(first_result(page)).to_have_text("5.jpg")
    expect(page.locator("#query-image")).to_have_js_property("naturalWidth", 320)
    page.locator(".card .photo").first.click()
    expect(page).to_have_url(re.compile(r"\?id=5$"))
    expect(first_result(page)).not_to_have_text("5.jpg")
    page.locator("#notice").scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(59)
    page.go_back()
    expect(first_result(page)).to_have_text("5.jpg")
    for event, seed in (("drop", 6), ("paste", 1)):
        page.evaluate(SEND, [event, "q.jpg", list(jpeg(seed))])
        expect(first_result(page)).to_have_text(f"{seed}.jpg")
    button(page, "+1 alike").dblclick()
    expect(page.locator(".card .name").nth(1)).to_have_text("1-small.jpg")


def test_crop_mask_mirror_and_votes(page, stocked, serve):
    pair = Image.new("RGB", (640, 240))
    pair.paste(scene(7))
    pair.paste(scene(8).transpose(0), (320, 0))
    page.goto(str(serve(stocked).base_url))
    upload_query(page, saved(pair))
    expect(page.locator("#query-image")).to_have_js_property("naturalWidth", 640)
    drag(page, "#frame", (-0.01, -0.02), (0.5, 1.1))
    expect(page).to_have_url(re.compile("crop=0,0,0.5"))
    expect(first_result(page)).to_have_text("7.jpg")
    page.get_by_label("Left %").fill("80")
    page.keyboard.press("Tab")
    expect(page.locator("#frame-hint")).to_contain_text("left before right")
    expect(first_result(page)).to_have_text("7.jpg")
    drag(page, "#frame", (0.5, 0.01), (1.1, 1.1))
    page.get_by_label("Match mirrored photos too").check()
    expect(page.locator(".card").first).to_contain_text(re.compile(r"Mirrored.*8\.jpg"))
    button(page, "Focus").click()
    expect(page.locator("#mask")).to_have_attribute("style", re.compile(r"left: (49|50)"))
    drag(page, "#mask", (0.08, 0.1), (0.42, 0.1))
    expect(page).to_have_url(re.compile(r"mask=0,1,2,14,15,20,21(&|$)"))
    page.locator("#mask").get_by_label("Row 2, column 1").press("Enter")
    expect(page).to_have_url(re.compile(r"mask=0,1,2,6,14"))
    expect(page.locator("#items")).to_have_attribute("aria-busy", "false")
    button(page, "Not like this").first.click()
    expect(page).to_have_url(re.compile("unlike=8"))
    expect(first_result(page)).not_to_have_text("8.jpg")


def test_the_mask_s_cells_lie_inside_the_query_s_borders(page, stocked, serve):
    letterboxed = ImageOps.expand(ImageOps.autocontrast(scene(7)).point(lambda level: 60 + level // 2), (0, 80))
    page.goto(str(serve(stocked).base_url))
    upload_query(page, saved(letterboxed))
    button(page, "Focus").click()
    expect(page.locator("#mask")).to_have_attribute("style", re.compile(r"left: 0%; top: 20\.\d+%"))


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_every_view_is_accessible_and_text_stays_text(page, stocked, serve, width, scheme):
    markup = "<img src=x onerror=alert(1)>"
    stocked.index(files={f"{markup}.jpg": jpeg(2) + b"."}, tags=[markup], metadata={markup: markup})
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{serve(stocked).base_url}/?id=2")
    expect(first_result(page)).to_have_text(f"{markup}.jpg")
    page.get_by_text("Filters", exact=True).click()
    page.get_by_text("Paint the frame").click()
    accessible(page)
    page.locator(".caption").first.press("Enter")
    expect(page.locator("#detail-info")).to_contain_text(markup * 2)
    for view, part in (
        ("Wipe", ".wipe-line"),
        ("Why it matched", ".diagram"),
        ("Why it matched", "img[src^='data:']"),
    ):
        button(page, view).click()
        expect(page.locator(f"#stage {part}").first).to_be_visible()
    accessible(page)
    close_photo(page)
    button(page, "Export…").click()
    expect(page.locator("#export-choices")).to_be_visible()
    accessible(page)
    page.keyboard.press("Escape")
    choose(page, "Activity")
    expect(page.locator(".activity")).to_contain_text("Indexing: done")
    accessible(page)
    choose(page, "Duplicates")
    button(page, "Find duplicates").click()
    expect(page.locator(".group")).to_have_count(2)
    expect(page.locator(".card .folder").first).to_have_text("Uploads")
    accessible(page)
    button(page, "Add photos").click()
    accessible(page)


def test_adding_photos_shows_progress_and_failures(page, serve, photos):
    page.goto(str(serve().base_url))
    expect(page.locator("#notice")).to_contain_text("No photos yet")
    page.evaluate(SEND, ["drop", "trip.zip", list(zipped({"a.jpg": jpeg(1), "cut.jpg": jpeg(2)[:900]}))])
    button(page, "Add 1 file").click()
    expect(page.locator("#add-status")).to_have_text("Done: 1 photo added, 0 skipped, 1 failed.")
    expect(page.locator("#add-failures")).to_contain_text(re.compile(r"cut\.jpg.*truncated"))
    page.set_input_files("#add-folder", write(photos, {"x/b.jpg": 3, "c.jpg": 4, "d.xmp": b"x", ".DS_Store": b"x"}))
    button(page, "Add 4 files").click()
    expect(page.locator("#add-status")).to_have_text("Done: 2 photos added, 1 skipped, 0 failed.")
    expect(page.locator(".card")).to_have_count(3)


def test_pin_export_tag_remove_and_restore(page, stocked, serve):
    page.goto(str(serve(stocked).base_url))
    button(page, "Pin").nth(1).click()
    page.get_by_text("Filters", exact=True).click()
    page.locator("select[name=tags]").select_option("pinned")
    expect(page.locator(".card .name")).to_have_text(["60.jpg"])
    for kind, name in (("Zip of originals", "60.jpg"), ("XMP sidecars", "sceneseek-uploads/60.jpg.xmp")):
        button(page, "Export…").click()
        assert [(member.filename, member.date_time[0] > 2000) for member in exported(page, kind)] == [(name, True)]

    page.locator(".caption").click()
    button(page, "Copy name").click()
    expect(page.locator("#toast")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "60.jpg"
    page.get_by_label("New tag").fill("keeper")
    page.keyboard.press("Enter")
    expect(page.locator("#detail-tags li")).to_have_text(["keeper", "pinned"])
    button(page, "Remove from library").click()
    expect(page.locator(".card.gone")).to_have_count(1)
    choose(page, "Removed")
    button(page, "Restore").dblclick()
    expect(button(page, "Remove")).to_be_visible()
    assert by_name(stocked)["60.jpg"].tags == ["keeper", "pinned"]


def test_an_unreadable_query_says_why(page, serve):
    page.allowed.append("415")
    page.goto(str(serve().base_url))
    upload_query(page, b"hello")
    expect(page.locator("#notice")).to_contain_text("Not an image")


@contextlib.contextmanager
def reverse_proxy(port):
    """Serves a loopback port under /photos, rewriting Host as nginx does by default."""

    class Forward(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            headers = {name: value for name, value in self.headers.items() if name != "Host"} | {
                "X-Forwarded-For": "127.0.0.1"
            }
            with (
                contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream,
                contextlib.suppress(OSError),
            ):
                assert self.path.startswith("/photos/")
                upstream.request(
                    self.command,
                    self.path.removeprefix("/photos"),
                    self.rfile.read(int(self.headers.get("Content-Length", 0))),
                    headers,
                )
                answer = upstream.getresponse()
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.read())

        do_POST = do_DELETE = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/photos/"
        proxy.shutdown()


def test_signing_in_behind_a_proxy_under_a_sub_path(page, stocked, open_library):
    with (
        serving(open_library(api_key="write-kéy", read_key="read-key"), "/photos") as client,
        reverse_proxy(client.base_url.port) as url,
    ):
        page.goto(f"{url}?id=3")
        sign_in(page, "wrong")
        expect(page.get_by_role("alert")).to_have_text("That key is not valid.")
        accessible(page)
        sign_in(page, "read-key")
        expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 320)
        expect(button(page, "Add photos")).to_be_hidden()
        button(page, "Menu").click()
        button(page, "Sign out").click()
        expect(page.locator("#sign-in")).to_be_visible()
        page.goto(f"{url}docs")
        sign_in(page, "write-kéy")
        expect(page.get_by_text("/search/batch")).to_be_visible()
        assert [(cookie["path"], cookie["httpOnly"]) for cookie in page.context.cookies()] == [("/photos", True)]
        page.goto("about:blank")


def test_a_library_of_an_older_model_says_that_a_better_one_exists_until_it_is_converted(page, open_library, serve):
    library = open_library(model="classic")
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    page.goto(f"{serve(library).base_url}/?id=1")
    expect(page.locator("#advice")).to_contain_text("sceneseek reindex --model default")
    page.locator(".caption").first.click()
    button(page, "Why it matched").click()
    expect(page.locator("#stage-note")).to_have_text(re.compile("^Lines follow"))
    library.reindex("default")
    expect(page.locator("#advice")).to_be_hidden(timeout=30_000)
