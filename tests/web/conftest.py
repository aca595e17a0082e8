import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.pictures import jpeg, saved, scene


@pytest.fixture
def settings(tmp_path):
    return {"home": tmp_path / "home"}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-component-update"]
        )


@contextlib.contextmanager
def watched_page(browser, **options):
    """Fails its test on a console error or a request to anywhere else. `page.allowed` lists expected errors."""
    with browser.new_context(**options) as context:
        page, problems = context.new_page(), []
        page.allowed = []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request",
            lambda request: (
                request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "data:"))
                or problems.append(request.url)
            ),
        )
        yield page
        assert [problem for problem in problems if not any(text in problem for text in page.allowed)] == []


@pytest.fixture
def page(browser):
    clipboard = ["clipboard-read", "clipboard-write"]
    with watched_page(browser, viewport={"width": 1280, "height": 800}, permissions=clipboard) as page:
        yield page


@pytest.fixture
def phone(browser):
    with watched_page(browser, viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True) as page:
        yield page


@pytest.fixture
def stocked(library):
    library.index(
        files={f"{n}.jpg": jpeg(n) for n in range(1, 61)} | {"1-small.jpg": saved(scene(1).resize((240, 180)))}
    )
    return library
