import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from sceneseek.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
PAGES = sorted([*DOCS.glob("*.md"), *DOCS.parent.glob("*.md"), DOCS.parent / "models/README.md"])


def test_every_setting_is_documented():
    documented = re.findall(r"^\| `SCENESEEK_(\w+)`", (DOCS / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(documented) == sorted(map(str.upper, Settings.model_fields))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(DOCS.parent).as_posix())
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.is_file(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", ["method.md", "../CONTRIBUTING.md"])
def test_every_function_that_a_page_names_exists(page):
    packages = "api|catalog|cli|imaging|ingest|jobs|legacy|research|runtime|schemas|search|signals"
    names = re.findall(rf"`((?:{packages})\.[\w.]+)`", (DOCS / page).read_text("utf-8"))
    assert len(names) > 15
    assert all(resolve_name(f"sceneseek.{name}") for name in names)
