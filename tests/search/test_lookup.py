"""Finding an image by what another catalogue knows of it."""

import hashlib
import unicodedata
from pathlib import Path

import pytest

from sceneseek import InvalidRequestError
from tests.pictures import jpeg, write
from tests.running import names

DECOMPOSED = unicodedata.normalize("NFD", "café/été.jpg")


@pytest.fixture
def library(library, photos):
    library.index(
        write(photos / "one", {"a.jpg": 1, "in/a.jpg": 2, DECOMPOSED: 3}), write(photos / "two", {"a.jpg": 4})
    )
    library.index(files={"upload.jpg": jpeg(1)})
    return library


def test_the_path_and_root_of_a_result_open_its_file_and_find_it_again(library):
    indexed = [image for image in library.images() if image.path]
    assert len(indexed) == 4
    for image in indexed:
        assert Path(image.path).is_file()
        assert list(library.images(path=image.path)) == [image]
        assert [match.id for match in library.search(jpeg(9), path=Path(image.path))] == [image.id]
        assert list(library.images(root=image.root)) == [other for other in indexed if other.root == image.root]


def test_a_path_finds_its_file_with_accents_in_either_form_and_nothing_else(library, photos):
    assert names(library.images(path=photos / "one/café/été.jpg")) == ["café/été.jpg"]
    for other in ("one", "one/in", "one/A.jpg", "three/a.jpg"):
        assert not list(library.images(path=photos / other))


def test_a_hash_finds_every_copy(library):
    digest = hashlib.sha256(jpeg(1)).hexdigest().upper()
    assert names(library.images(sha256=digest)) == ["a.jpg", "upload.jpg"]


def test_over_http_a_root_is_its_id_or_its_path(library, serve):
    client, root = serve(library), library.roots()[1]
    by_id, by_path = (client.ok("GET", "/images", params={"root": value}) for value in (root.id, root.path))
    assert names(by_id["items"]) == ["a.jpg"]
    assert by_path == by_id


@pytest.mark.parametrize(
    ("filters", "cause"), [({"path": "a.jpg"}, "full path"), ({"root": "one"}, "full path"), ({"sha256": "abc"}, "64")]
)
def test_a_value_that_could_match_nothing_is_refused(library, filters, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        library.page(**filters)
