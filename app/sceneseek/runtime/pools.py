"""The threads that answer requests. Slow requests have pools of their own, so that they hold up no quick request."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from sceneseek.runtime import memory
from sceneseek.runtime.devices import cores
from sceneseek.runtime.workers import Workers


class RequestPools:
    def __init__(self) -> None:
        self.quick = Workers(cores() + 1, "search", backlog=64)  # more threads would only wait for the GIL
        self.slow = Workers(max(1, cores() // 4), "exhaustive or batch", backlog=16)
        self._large = Workers(max(1, cores() // 2), "large picture", backlog=16)

    def run[**Arguments, Result](
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Call a function in the quick pool. If it meets a large picture, it starts again in the large-picture pool."""
        call = functools.partial(function, *args, **kwargs)
        try:
            return self.quick.run(_as_small_task, call)
        except memory.LargeTaskError:
            return self._large.run(call)

    def run_batch[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], exhaustive: bool = False
    ) -> list[Result]:
        """Call a function on each item. The batch takes one place in the slow pool, where `exhaustive` calls also run.

        Without `exhaustive`, items go to the quick pool a few at a time, which leaves room there for single searches.
        """

        def run_all() -> list[Result]:
            if exhaustive:
                return [function(item) for item in items]
            with ThreadPoolExecutor(self.quick.count) as feeders:
                return list(feeders.map(functools.partial(self._run_admitted, function), items))

        return self.slow.run(run_all)

    def _run_admitted[Item, Result](self, function: Callable[[Item], Result], item: Item) -> Result:
        """Do what `run` does for one item of a batch, which has been let in already and so is never refused."""
        try:
            return self.quick.submit(_as_small_task, functools.partial(function, item)).result()
        except memory.LargeTaskError:
            return self._large.submit(function, item).result()

    def close(self) -> None:
        for pool in (self.slow, self.quick, self._large):
            pool.shutdown()


def _as_small_task[Result](call: Callable[[], Result]) -> Result:
    memory.small_tasks_only.set(True)
    return call()
