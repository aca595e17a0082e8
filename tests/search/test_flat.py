"""The scan against plain inner products, on random sketches."""

import types
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest
import torch

from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.flat import STEP, FlatIndex
from sceneseek.signals.sketch import quantise

DIMENSIONS = 768
RANDOM = np.random.default_rng(0)
NIBBLES = (RANDOM.normal(size=(4000, DIMENSIONS)) / STEP + 8).clip(0, 15).astype(np.uint8)
SKETCHES = NIBBLES[:, 0::2] | NIBBLES[:, 1::2] << 4
PROBES = RANDOM.normal(size=(8, DIMENSIONS)).astype(np.float32)
ROWS = np.arange(len(NIBBLES))


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    for module in ("flat", "shard"):
        monkeypatch.setattr(f"sceneseek.search.{module}.CAPACITY", 512)
    monkeypatch.setattr("sceneseek.search.shard.BLOCK", 200)


@pytest.fixture
def scan():
    scan = FlatIndex(DIMENSIONS)
    scan.add(SKETCHES)
    return scan


def everything(count):
    return AllowedRows.of(np.ones(count, bool), False)


@pytest.mark.parametrize("allowed", [ROWS >= 0, ROWS % 7 == 3, ROWS > 3950], ids=["all", "some", "one shard's"])
def test_it_finds_the_lowest_products_of_all_four_bits(scan, allowed):
    products = np.where(allowed, NIBBLES @ PROBES[0] * STEP, np.inf)
    rows, estimates = scan.lowest(PROBES[0], 40, AllowedRows.of(allowed, True))
    assert len(set(rows) & set(products.argsort()[:40])) >= 38
    assert (np.diff(estimates) >= 0).all()
    assert (estimates - products[rows]).std() < 0.02 * products[allowed].std()


def test_probes_that_come_together_get_what_each_gets_alone(scan):
    pools = everything(len(ROWS)), AllowedRows.of(ROWS % 2 == 0, True)

    def find(number):
        return scan.lowest(PROBES[number % 8], 20, pools[number % 3 == 0])[0].tolist()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(find, range(48))) == list(map(find, range(48)))


def test_a_sketch_that_was_clipped_keeps_its_place_also_after_a_restart(scan, tmp_path):
    probe, random = PROBES[0] / np.linalg.norm(PROBES[0]), np.random.default_rng(1)
    usual = random.normal(size=(40, DIMENSIONS))
    coordinates = np.vstack([usual[:20], 2.5 * usual[20:]])
    coordinates -= np.outer(coordinates @ probe + 20, probe)  # so that every product is -20
    scan.add(quantise(torch.from_numpy(coordinates)).numpy())
    scan.write(tmp_path / "scan")
    rows, estimates = FlatIndex.read(tmp_path / "scan", DIMENSIONS).lowest(probe, 40, everything(4040))
    assert sorted(rows) == list(range(4000, 4040))
    assert estimates[rows >= 4020].mean() == pytest.approx(estimates[rows < 4020].mean(), rel=0.1)


def test_a_perfect_match_does_not_overflow_the_scan(scan):
    scan.add(np.full((1, DIMENSIONS // 2), 255, np.uint8))
    assert scan.lowest(-np.ones(DIMENSIONS, np.float32), 1, everything(4001))[0].tolist() == [4000]


def test_it_holds_what_it_was_given_through_any_additions_and_restarts(tmp_path):
    scan, count = FlatIndex(DIMENSIONS), 0
    for size in (32, 1, 31, 64, 7, 377, 900, 5, 33):  # FAISS packs vectors in blocks of 32
        scan.add(SKETCHES[count : (count := count + size)])
        scan.write(tmp_path / "scan")
        scan = FlatIndex.read(tmp_path / "scan", DIMENSIONS)
        assert (np.concatenate([block for shard in scan._shards for block in shard.nibbles()]) == NIBBLES[:count]).all()
        assert scan.lowest(7.5 - NIBBLES[count - 1].astype(np.float32), 1, everything(count))[0] == count - 1


def test_the_gpu_copy_answers_like_the_scan_and_never_with_a_filter(monkeypatch):
    """With a flat CPU index in the place of faiss-gpu's, which has the same interface."""
    monkeypatch.setattr(faiss, "GpuIndexFlatIP", lambda _, width, config: faiss.IndexFlatIP(width), raising=False)
    monkeypatch.setattr(faiss, "GpuIndexFlatConfig", types.SimpleNamespace, raising=False)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr("sceneseek.search.gpu_copy._resources", lambda: None)
    scan = FlatIndex(DIMENSIONS)
    scan.add(SKETCHES[:2000])
    scan.use(torch.device("cuda"))
    scan.add(SKETCHES[2000:])
    for allowed, count in ((ROWS % 8 > 0, 100), (ROWS % 8 == 0, 400)):  # the second leaves the copy too few
        (rows, _), (expected, _) = (
            scan.lowest(PROBES[0], count, AllowedRows.of(allowed, kind)) for kind in (False, True)
        )
        assert allowed[rows].all()
        assert len(set(rows) & set(expected)) > 0.95 * count


def test_what_a_new_buffer_happens_to_hold_changes_no_result(monkeypatch):
    scan, random = FlatIndex(DIMENSIONS), np.random.default_rng(0)
    scan.add(random.integers(0, 256, (9, DIMENSIONS // 2), np.uint8))
    empty, largest = np.empty, np.finfo(np.float32).max

    def used_before(shape, dtype=float, **options):
        return np.full(shape, largest, dtype) if dtype is np.float32 else empty(shape, dtype, **options)

    monkeypatch.setattr(np, "empty", used_before)
    rows, _ = scan.lowest(random.normal(size=DIMENSIONS).astype(np.float32), 9, AllowedRows.of(np.ones(9, bool), False))
    assert sorted(rows) == list(range(9))
