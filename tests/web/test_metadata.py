"""What the page shows of a photo's metadata."""

import pytest
from playwright.sync_api import expect

from tests.packets import packet
from tests.pictures import jpeg

pytestmark = pytest.mark.xdist_group("browser")


def test_the_details_have_the_title_and_the_exposure(page, library, serve):
    said = {"dc:title": "<b>Harbour</b>", "exif:FocalLength": "350/10", "exif:FNumber": "28/10"}
    library.index(files={"a.jpg": jpeg(1, xmp=packet(said | {"exif:ISOSpeedRatings": ["400"]}))})
    page.goto(f"{serve(library).base_url}?open=1")
    for line in ("Title<b>Harbour</b>", "Focal length35 mm", "Aperturef/2.8", "ISO400"):
        expect(page.locator("#detail-info")).to_contain_text(line)
