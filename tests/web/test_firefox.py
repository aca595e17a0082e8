"""A short run through the page in Firefox, which Selenium drives."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.pictures import jpeg, write
from tests.running import by_name, eventually

pytestmark = pytest.mark.xdist_group("browser")


class Geckodriver(webdriver.FirefoxService):
    def send_remote_shutdown_command(self):
        """It has none. Selenium would ask anyway, and leave the refusal unclosed, which is a warning."""


@pytest.fixture
def firefox():
    binary, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (binary and driver):
        pytest.skip("there is no Firefox with geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    with webdriver.Firefox(options, Geckodriver(driver)) as browser:
        browser.set_window_size(1280, 900)
        browser.implicitly_wait(30)
        yield browser


def test_search_paint_reload_crop_and_upload(firefox, library, serve, photos):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return firefox.execute_script(script, selector)

    def drag(start, right, down):
        moves = webdriver.ActionChains(firefox).click_and_hold(start)
        moves.move_by_offset(right, down).release().perform()

    library.index(files={f"{n}.jpg": jpeg(n) for n in range(1, 7)})
    write(photos, {"query.jpg": 4, "new.jpg": 9})
    firefox.get(str(serve(library).base_url))
    eventually(lambda: len(texts(".card")) == 6)
    find("#search input").send_keys("3.jpg", Keys.ENTER)
    eventually(lambda: texts(".card .name") == ["3.jpg"])
    firefox.back()

    find("#query-file").send_keys(str(photos / "query.jpg"))
    eventually(lambda: texts(".card:has(.closeness) .name")[:1] == ["4.jpg"])
    firefox.refresh()
    eventually(lambda: texts(".card:has(.closeness) .name")[:1] == ["4.jpg"])
    find("#clear").click()

    find("#shapes [value='3:1']").click()
    cell = find("#easel button")
    drag(cell, round(2 * cell.rect["width"]), 0)
    assert f"paint=sss{'.' * 33}" in firefox.current_url
    firefox.refresh()
    best = library.search(paint="sss" + "." * 33, aspect="3:1")[0]
    eventually(lambda: texts(".card .name")[:1] == [best.name])
    photo = find(".card .photo")
    assert photo.rect["width"] / photo.rect["height"] == pytest.approx(3, abs=0.05)
    photo.click()
    drag(find("#cropper .top.left"), 60, 20)
    assert f"box={best.id}:" in firefox.current_url
    find("#detail [data-close]").click()

    find("#add").click()
    find("#add-files").send_keys(str(photos / "new.jpg"))
    find("#add-start").click()
    eventually(lambda: texts("#add-status") == ["Done: 1 photo added, 0 skipped, 0 failed."])
    assert "new.jpg" in by_name(library)
