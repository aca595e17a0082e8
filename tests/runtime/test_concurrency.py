"""Work that threads share: batches of several callers' items, and one caller's items on several cores."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sceneseek.runtime import workers
from sceneseek.runtime.batching import Batcher
from tests.marks import only_sqlite
from tests.pictures import jpeg
from tests.running import eventually, names


def queue_up(batcher, threads, calls):
    """Futures for calls that wait in this order, while the test holds the only lane."""
    batcher._free, futures = 0, []
    for call in calls:
        futures.append(threads.submit(*call))
        eventually(lambda: len(batcher._waiting) == len(futures))
    with batcher._changed:
        batcher._free = 1
        batcher._changed.notify_all()
    return futures


def test_waiting_calls_of_one_kind_go_together_and_an_error_stays_in_its_batch():
    batches = []

    def divide(divisor, items):
        batches.append((divisor, items))
        return [item / divisor for item in items]

    batcher = Batcher(divide, concurrency=1, most=2)
    calls = [(1, 10), (0, 20), (1, 30), (0, 40), (1, 50)]
    with ThreadPoolExecutor(5) as threads:
        futures = queue_up(batcher, threads, [(batcher, *call) for call in calls])
    assert batches == [(1, [10, 30]), (0, [20, 40]), (1, [50])]
    assert [future.result() for future in futures[::2]] == [10, 30, 50]
    assert all(isinstance(future.exception(), ZeroDivisionError) for future in futures[1::2])
    assert batcher(2, 8) == 4


@only_sqlite
def test_uploads_that_are_encoded_together_each_get_their_own_results(library):
    library.index(files={f"{seed}.jpg": jpeg(seed) for seed in range(8)})
    searches = [lambda: library.search(jpeg(1), mirror=True), lambda: library.search(jpeg(2))]
    with ThreadPoolExecutor(2) as threads:
        futures = queue_up(library._searcher._encode, threads, [(search,) for search in searches])
    for future, search in zip(futures, searches, strict=True):
        together, alone = future.result(), search()
        assert names(together) == names(alone)
        assert [match.distance for match in together] == pytest.approx([match.distance for match in alone], abs=1e-3)


def test_spread_keeps_the_order_and_does_not_wait_for_busy_helpers():
    assert workers.spread(str, range(50)) == list(map(str, range(50)))
    helpers, released = workers._helpers(), threading.Event()
    for _ in range(helpers.count):
        helpers.submit(released.wait)
    try:
        assert workers.spread(lambda _: threading.get_ident(), range(5)) == [threading.get_ident()] * 5
    finally:
        released.set()
