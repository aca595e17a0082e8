import contextlib
import functools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sceneseek.errors import UnknownFormatError, UnreadableImageError
from sceneseek.runtime import memory
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.pools import RequestPools
from tests.imaging.files import GRAY, read_photo
from tests.pictures import jpeg
from tests.running import eventually


@pytest.fixture
def decoders():
    with contextlib.closing(Decoders(seconds=1)) as pool:
        yield pool


def test_a_crash_is_tried_twice_and_costs_only_that_file(decoders, tmp_path):
    with pytest.raises(UnreadableImageError, match="crashed"):
        decoders.run(exec, f"import os; print(1, file=open({str(tmp_path / 'tries')!r}, 'a'), flush=True); os._exit(1)")
    assert Path(tmp_path / "tries").read_text().split() == ["1", "1"]
    assert decoders.run(os.getpid) != os.getpid()


def test_a_hang_is_cut_short(decoders):
    with pytest.raises(UnreadableImageError, match="hung"):
        decoders.run(time.sleep, 600)


def test_a_slow_read_is_waited_for_and_each_timed_call_has_the_whole_limit(decoders):
    assert decoders.run_each([functools.partial(time.sleep, 2)], timed=False) == [None]
    child = decoders.run(os.getpid)
    assert decoders.run_each([*[functools.partial(time.sleep, 0.2)] * 10, os.getpid])[-1] == child


def test_large_tasks_share_one_budget_and_hold_up_no_small_one(tmp_path):
    def large(n):
        wait = f"open('{tmp_path}/{n}', 'w').close()\nwhile not os.path.exists('{tmp_path}/go'): time.sleep(0.01)"
        task = f"import os, time\nfrom sceneseek.runtime import memory\nmemory.declare(10**9, 0)\n{wait}"
        return pools.run(decoders.run, exec, task, {})

    with (
        contextlib.closing(Decoders()) as decoders,
        contextlib.closing(RequestPools()) as pools,
        ThreadPoolExecutor(8) as pool,
    ):
        waiting = [pool.submit(large, n) for n in range(4)] + [pool.submit(decoders.run, memory.declare, 10**9, 0)]
        try:
            eventually(lambda: list(tmp_path.iterdir()))
            assert pools.run(decoders.run, read_photo, jpeg(0)).size == (320, 240)
            assert len(list(tmp_path.iterdir())) == 1
        finally:
            (tmp_path / "go").touch()
        assert [future.result() for future in waiting] == [None] * 5


def test_results_and_errors_come_back_as_they_are():
    with contextlib.closing(Decoders()) as decoders:
        assert (decoders.run(read_photo, jpeg(0)).canvases[GRAY] == read_photo(jpeg(0)).canvases[GRAY]).all()
        with pytest.raises(UnknownFormatError, match="empty"):
            decoders.run(read_photo, b"")
