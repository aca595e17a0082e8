"""Batches concurrent queries, for the steps that cost little more for several than for one."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field


@dataclass(eq=False)
class _Call[Kind: Hashable, Item, Result]:
    kind: Kind
    item: Item
    result: Future[Result] = field(default_factory=Future)


class Batcher[Kind: Hashable, Item, Result]:
    """Runs the calls that are already queued as one batch. It never delays a call to fill a batch.

    Up to `concurrency` batches run at once. The thread that has waited longest runs the next batch, which has its own
    call and up to `most` - 1 other calls of the same `kind`.
    """

    def __init__(self, function: Callable[[Kind, list[Item]], Sequence[Result]], concurrency: int, most: int) -> None:
        self._function, self._free_slots, self._most = function, concurrency, most
        self._waiting: list[_Call[Kind, Item, Result]] = []
        self._changed = threading.Condition()

    def __call__(self, kind: Kind, item: Item) -> Result:
        call = _Call[Kind, Item, Result](kind, item)
        batch = self._wait_for_turn(call)
        if batch:
            try:
                results = self._function(kind, [each.item for each in batch])
                for each, result in zip(batch, results, strict=True):
                    each.result.set_result(result)
            except BaseException as error:
                for each in batch:
                    each.result.set_exception(error)
            finally:
                with self._changed:
                    self._free_slots += 1
                    self._changed.notify_all()
        return call.result.result()

    def _wait_for_turn(self, call: _Call[Kind, Item, Result]) -> list[_Call[Kind, Item, Result]]:
        """Wait, and give the batch that this caller is to run. It is empty if another caller has run this call."""
        with self._changed:
            self._waiting.append(call)
            self._changed.wait_for(lambda: call.result.done() or (self._free_slots and self._waiting[:1] == [call]))
            if call.result.done():
                return []
            batch = [other for other in self._waiting if other.kind == call.kind][: self._most]
            self._waiting = [other for other in self._waiting if other not in batch]
            self._free_slots -= 1
            self._changed.notify_all()
            return batch
