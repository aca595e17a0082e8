"""The shortlist against exhaustive search, on real photos."""

import io
import types

import faiss
import numpy as np
import pytest
import torch
from PIL import Image

from sceneseek import Library
from sceneseek.search.scan import DIMENSIONS, Scan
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


def test_a_perfect_match_does_not_overflow_the_scan():
    sketches = np.random.default_rng(0).integers(0, 256, (100, DIMENSIONS // 2), np.uint8)
    sketches[42] = 255
    scan = Scan()
    scan.add(sketches)
    assert scan.lowest(-np.ones(DIMENSIONS, np.float32), 1, np.full(13, 255, np.uint8))[0].tolist() == [42]


def test_the_scan_holds_what_it_was_given_through_any_additions_and_restarts(tmp_path, monkeypatch):
    monkeypatch.setattr("sceneseek.search.scan.SHARD", 256)
    random, scan, count = np.random.default_rng(0), Scan(), 0
    sketches = random.integers(0, 256, (1000, DIMENSIONS // 2), np.uint8)
    nibbles = np.stack([sketches & 15, sketches >> 4], 2).reshape(len(sketches), -1)
    for size in (32, 1, 31, 64, 7, 500, 5, 33):  # FAISS packs vectors in blocks of 32
        scan.add(sketches[count : (count := count + size)])
        scan.write(tmp_path / "scan")
        scan = Scan.read(tmp_path / "scan")
        assert (
            np.concatenate([shard.reconstruct_n() for shard in scan._shards])[:, :DIMENSIONS] == nibbles[:count]
        ).all()
        assert scan.lowest(7.5 - nibbles[count - 1].astype(np.float32), 1, np.full(125, 255, np.uint8))[0] == count - 1


def test_the_gpu_copy_answers_like_the_scan_and_never_with_a_filter(monkeypatch):
    """With a flat CPU index in the place of faiss-gpu's, which has the same interface."""
    monkeypatch.setattr(faiss, "GpuIndexFlatIP", lambda _, width, config: faiss.IndexFlatIP(width), raising=False)
    monkeypatch.setattr(faiss, "GpuIndexFlatConfig", types.SimpleNamespace, raising=False)
    monkeypatch.setattr("sceneseek.search.scan._resources", lambda: None)
    random, scan = np.random.default_rng(0), Scan()
    scan.add(random.integers(0, 256, (2000, DIMENSIONS // 2), np.uint8))
    scan.use(torch.device("cuda"))
    scan.add(random.integers(0, 256, (2000, DIMENSIONS // 2), np.uint8))
    probe = random.normal(size=DIMENSIONS).astype(np.float32)
    for bitmap, count in ((0b11111110, 100), (0b00000001, 400)):  # the second leaves the copy too few
        allowed = np.full(500, bitmap, np.uint8)
        (rows, _), (expected, _) = (scan.lowest(probe, count, allowed, filtered) for filtered in (False, True))
        assert (bitmap >> rows % 8 & 1).all()
        assert len(set(rows) & set(expected)) > 0.9 * count
