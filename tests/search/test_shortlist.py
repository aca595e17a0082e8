"""The shortlist against exhaustive search, on real photos."""

import io

import numpy as np
import pytest
from PIL import Image

from sceneseek import Library
from tests.pictures import saved
from tests.running import names

pytestmark = pytest.mark.xdist_group("real photos")


@pytest.fixture(scope="module")
def real(shared, tmp_path_factory):
    with Library(tmp_path_factory.mktemp("home")) as library:
        library.index(shared / "gallery", collection="gallery")
        library.index(shared / "rooms/photos", shared / "horizons", shared / "seasons")
        yield library


KINDS = {
    "blend": {},
    "layout": {"mode": "layout"},
    "structure": {"mode": "structure"},
    "weight": {"weight": 0.8},
    "crop": {"crop": (0.1, 0, 0.7, 0.6)},
    "mirror": {"mirror": True},
    "mask": {"mask": range(12), "mode": "layout"},
    "dislike": {"unlike": [5, 700]},
    "collapse": {"collapse": True},
    "filter": {"orientation": "landscape", "min_width": 200},
}


@pytest.mark.parametrize("kind", KINDS)
def test_recall_against_exact_search(real, kind):
    found = []
    for query in range(10, len(real), 110):
        exact = {match.id for match in real.search(query, exact=True, **KINDS[kind])}
        found += [match.id in exact for match in real.search(query, **KINDS[kind])]
    assert len(found) == 200
    assert np.mean(found) >= 0.99


def test_a_filtered_search_equals_a_search_of_that_subset(real, shared, tmp_path):
    with Library(tmp_path) as subset:
        subset.index(shared / "gallery")
        for query in sorted((shared / "horizons").glob("*.jpg"))[:5]:
            filtered, alone = real.search(query, collection="gallery"), subset.search(query, exact=True)
            assert names(filtered) == names(alone)
            assert [match.distance for match in filtered] == pytest.approx(
                [match.distance for match in alone], abs=1e-4
            )


@pytest.mark.parametrize("options", [{"mode": "structure"}, {"mirror": True, "collapse": True}])
def test_pages_neither_repeat_nor_skip(real, options):
    pages = [match.id for offset in range(0, 120, 15) for match in real.search(3, k=15, offset=offset, **options)]
    assert len(set(pages)) == 120
    assert {match.id for match in real.search(3, k=100, exact=True, **options)} <= set(pages)


def test_a_halved_and_recompressed_copy_finds_its_original(real, shared):
    def finds_itself(path):
        photo = Image.open(io.BytesIO(path.read_bytes()))
        return real.search(saved(photo.reduce(2), quality=60), k=1)[0].name == path.name

    assert np.mean(list(map(finds_itself, (shared / "gallery").glob("*.jpg")))) >= 0.99
