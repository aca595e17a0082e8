import re
from pathlib import Path
from pkgutil import resolve_name

from sceneseek.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_every_setting_is_documented():
    documented = re.findall(r"^\| `SCENESEEK_(\w+)`", (DOCS / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(documented) == sorted(map(str.upper, Settings.model_fields))


def test_every_function_that_the_method_names_exists():
    names = re.findall(
        r"`((?:batching|dcm|scp|ranking|search|training|model|explanation)\.[\w.]+)`",
        (DOCS / "method.md").read_text("utf-8"),
    )
    assert len(names) > 20
    assert all(resolve_name(f"sceneseek.{name}") for name in names)
