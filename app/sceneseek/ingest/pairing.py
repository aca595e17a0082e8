"""Finds out which RAW files are one shot with the rendered file of their name."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from sceneseek.imaging.edits import is_one_shot
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import parallel_map

AT_ONCE = 8  # pairs in one call of a decoder


class Candidate(NamedTuple):
    raw: str  # this and the next are locations
    rendered: str
    side_by_side: bool  # in one folder or archive


def judge(decoders: Decoders, candidates: Sequence[Candidate]) -> list[bool | None]:
    """Say of each candidate whether it is one shot, or None if a file could not be opened.

    A file that cannot be decoded pairs with nothing.
    """
    calls = [functools.partial(is_one_shot, *candidate) for candidate in candidates]
    results = itertools.chain.from_iterable(parallel_map(decoders.run_each, list(itertools.batched(calls, AT_ONCE))))
    return [None if isinstance(result, OSError) else result is True for result in results]
