"""What the page says of jobs, and of lists that it cuts short."""

import re

import pytest
from playwright.sync_api import expect

from tests.pictures import jpeg, write
from tests.web.driving import button, choose

pytestmark = pytest.mark.xdist_group("browser")


def test_one_add_is_one_entry_and_its_failure_stays_until_it_is_dismissed(page, library, serve, photos):
    page.goto(str(serve(library).base_url))
    button(page, "Add photos").click()
    files = {"a-cut.jpg": jpeg(2)[:900], "b.jpg": 1} | {f"clip{n}.mov": f"{n}".encode() for n in range(210)}
    page.set_input_files("#add-folder", write(photos, files))
    button(page, "Add 212 files").click()
    expect(page.locator("#add-status")).to_have_text("Done: 1 photo added, 210 skipped, 1 failed.")
    assert [job.part_of for job in library.jobs()] == [1, 1, 1, None]
    page.keyboard.press("Escape")
    for _ in range(21):
        library.index(files={"photos/b.jpg": jpeg(1)})

    choose(page, "Activity")
    entries = page.locator(".activity .group > .reasons > li")
    expect(entries).to_have_count(21)
    expect(entries.first).to_contain_text(re.compile("1 unchanged$"))
    expect(entries.last).to_contain_text("212 of 212 files")
    expect(page.locator(".activity")).to_contain_text("Older jobs are not listed")
    for title, text in (("1 failed", "a-cut.jpg"), ("210 skipped", "Only the first 200")):
        entries.last.get_by_text(title).click()
        expect(entries.last).to_contain_text(text)
    expect(page.locator("#activity")).to_have_text("1 photo · 1 failed")
    button(page, "Dismiss the failures").click()
    expect(entries).to_have_count(20)
    page.reload()
    expect(page.locator("#activity")).to_have_text("1 photo")


def test_a_rescan_calls_its_photos_unchanged_and_not_skipped(page, library, serve, photos):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2, "clip.mov": b"x"}))
    job = library.index(photos)
    assert (job.skipped, job.unchanged) == (3, 2)
    page.goto(f"{serve(library).base_url}/?view=activity")
    expect(page.locator("li li", has_text="2 unchanged").first.locator("summary")).to_have_text("1 skipped")


def test_results_that_end_at_the_limit_say_so(page, library, serve):
    photo = jpeg(1, (64, 48))
    library.index(files={f"{n}.jpg": photo for n in range(1002)})
    page.goto(f"{serve(library).base_url}/?id=1&collapse=false&open=1001")
    expect(page.locator(".card")).to_have_count(1000, timeout=120_000)
    expect(page.locator("#notice")).to_contain_text("ends at 1,000 results")
