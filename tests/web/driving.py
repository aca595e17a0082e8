"""Finding and doing things on the page."""

import io
import zipfile
from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=30_000)

SEND = """([type, name, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name));
  const init = { dataTransfer: data, clipboardData: data };
  dispatchEvent(type === "drop" ? new DragEvent(type, init) : new ClipboardEvent(type, init));
}"""


def first_result(page):
    return page.locator(".card:has(.closeness) .name").first


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [
        (found["id"], found["nodes"][0]["html"]) for found in violations if found["impact"] in ("serious", "critical")
    ] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def choose(page, link):
    button(page, "Menu").click()
    page.get_by_role("link", name=link, exact=True).click()


def upload_query(page, data, name="q.jpg"):
    expect(page.locator("#activity")).not_to_be_empty()
    page.set_input_files("#query-file", {"name": name, "mimeType": "image/jpeg", "buffer": data})


def drag(page, selector, start, end):
    box = page.locator(selector).bounding_box()
    page.mouse.move(box["x"] + start[0] * box["width"], box["y"] + start[1] * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + end[0] * box["width"], box["y"] + end[1] * box["height"], steps=12)
    page.mouse.up()


def swipe(page, selector, *points, after_each=lambda: None):
    """Draws a finger through points, in shares of where an element is at the start."""
    box, device = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    for n, (x, y) in enumerate(points):
        finger = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        device.send("Input.dispatchTouchEvent", {"type": "touchMove" if n else "touchStart", "touchPoints": [finger]})
        after_each()
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def settled(page):
    """Waits for the answer to the search in the URL."""
    page.evaluate("() => new Promise(requestAnimationFrame)")
    expect(page.locator("#items")).to_have_attribute("aria-busy", "false")


def in_url(page, name):
    return parse_qs(urlsplit(page.evaluate("location.href")).query).get(name, [None])[0]


def close_photo(page):
    """The dialog closes at once, but its step back in the history comes later, and could undo the test's next one."""
    page.keyboard.press("Escape")
    page.wait_for_function("() => !new URLSearchParams(location.search).has('open')")
    expect(page.locator("#detail")).to_be_hidden()


def card_names(page):
    return page.locator(".card:not(.gone) .name").all_inner_texts()


def take_away(page, part):
    button(page, f"Take away: {part}").click()


def sign_in(page, key):
    page.locator("#sign-in [name=key]").fill(key)
    page.keyboard.press("Enter")


def box_of(inner, outer):
    """Where one element lies, in shares of another."""
    a, b = inner.bounding_box(), outer.bounding_box()
    left, top = (a["x"] - b["x"]) / b["width"], (a["y"] - b["y"]) / b["height"]
    return [left, top, left + a["width"] / b["width"], top + a["height"] / b["height"]]


def on_card(page, image):
    card = page.locator(f".card[data-id='{image}']")
    return box_of(card.locator(".photo"), card.locator("img"))


def on_stage(page):
    return box_of(page.locator("#cropper"), page.locator("#stage .picture"))


def about(box):
    return pytest.approx(list(box), abs=0.006)


def downloaded(page, label):
    with page.expect_download() as download:
        button(page, label).click()
    return io.BytesIO(download.value.path().read_bytes())


def exported(page, kind="Zip of originals"):
    """Presses a button of the open export dialog, and lists the zip."""
    with zipfile.ZipFile(downloaded(page, kind)) as archive:
        return archive.infolist()
