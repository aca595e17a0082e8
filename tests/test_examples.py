"""The example in each public docstring of `Library` runs, and prints what it shows."""

import doctest
import inspect
import re

import pytest

import sceneseek.library
from sceneseek import Library, WeightsError
from sceneseek.schemas.requests import Filters
from sceneseek.signals import words
from tests.pictures import jpeg, saved, scene, write

METHODS = {name: method for name, method in inspect.getmembers(Library, callable) if not name.startswith("_")}
DOCUMENTED = {"Library": Library, **METHODS}
DESCRIBED_BY = {"search_each": "search", "submit": "index", "images": "page"}  # which their docstrings refer to


@pytest.fixture
def example_library(tmp_path, monkeypatch):
    """The library that the docstring of `sceneseek.library` describes."""
    monkeypatch.chdir(tmp_path)
    photos = {"2019/forum.jpg": 1, "2019/harbour.jpg": 2, "2020/dunes.jpg": 3}
    write(tmp_path / "photos", {**photos, "clip.mov": b"a video", "half.jpg": jpeg(4)[:300]})
    write(tmp_path, {"query.jpg": saved(scene(1).resize((280, 210)))})
    with Library(tmp_path / "home") as library:
        library.index("photos")
        yield library


def run_example(name, library):
    names = vars(sceneseek.library) | {"library": library}
    example = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, names, name, None, None)
    report = []
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert attempted
    assert not failed, "".join(report)


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if name != "enable_words"])
def test_an_example_runs(name, example_library):
    run_example(name, example_library)


@pytest.mark.xdist_group("words")
def test_the_example_with_words_runs(example_library):
    try:
        words.load(words.DEFAULT, "cpu")
    except WeightsError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    run_example("enable_words", example_library)


@pytest.mark.parametrize("name", METHODS)
def test_a_docstring_names_every_argument(name):
    arguments = set(inspect.signature(METHODS[name]).parameters) - {"self"}
    if name != "page":  # which describes the filters for all
        arguments -= set(Filters.model_fields)
    text = METHODS[name].__doc__ + METHODS[DESCRIBED_BY.get(name, name)].__doc__
    explanation = [line for line in text.splitlines() if not line.lstrip().startswith(">>>")]
    named = set(re.findall(r"\w+", "\n".join(explanation)))
    assert arguments - named == set()
