"""Work that threads share: batches of several callers' items, and one caller's items on several cores."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sceneseek.runtime import workers
from sceneseek.runtime.batching import Batcher
from tests.marks import only_sqlite
from tests.pictures import jpeg
from tests.running import eventually, names


def test_waiting_calls_of_one_kind_go_together_and_an_error_stays_in_its_batch():
    batches = []

    def divide(divisor, items):
        batches.append((divisor, items))
        time.sleep(0.01)  # so that other calls queue up meanwhile
        return [item / divisor for item in items]

    batcher = Batcher(divide, concurrency=1, most=2)

    def some_went_together():
        batches.clear()
        calls = [(1, 10), (0, 20), (1, 30), (0, 40), (1, 50), (1, 60)]
        with ThreadPoolExecutor(len(calls)) as threads:
            futures = {item: threads.submit(batcher, divisor, item) for divisor, item in calls}
        assert sorted((divisor, item) for divisor, items in batches for item in items) == sorted(calls)
        assert [futures[item].result() for item in (10, 30, 50, 60)] == [10, 30, 50, 60]
        assert all(isinstance(futures[item].exception(), ZeroDivisionError) for item in (20, 40))
        assert max(len(items) for _, items in batches) <= 2
        return (0, [20, 40]) in batches and any(divisor and len(items) == 2 for divisor, items in batches)

    eventually(some_went_together)
    assert batcher(2, 8) == 4


@only_sqlite
def test_uploads_that_are_encoded_together_each_get_their_own_results(library):
    library.index(files={f"{seed}.jpg": jpeg(seed) for seed in range(8)})

    def search(n):
        return library.search(jpeg(n % 8), mirror=n % 3 == 0)

    with ThreadPoolExecutor(12) as threads:
        answers = list(threads.map(search, range(24)))
    for n, together in enumerate(answers):
        alone = search(n)
        assert names(together) == names(alone)
        assert [match.distance for match in together] == pytest.approx([match.distance for match in alone], abs=1e-3)


def test_parallel_map_keeps_the_order_and_does_not_wait_for_busy_helpers():
    assert workers.parallel_map(str, range(50)) == list(map(str, range(50)))
    helpers, released = workers._helpers(), threading.Event()
    for _ in range(helpers.count):
        helpers.submit(released.wait)
    try:
        assert workers.parallel_map(lambda _: threading.get_ident(), range(5)) == [threading.get_ident()] * 5
    finally:
        released.set()
