"""Checks whether a RAW file and the JPEG or HEIC with the same name are the same shot."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from sceneseek.imaging.edits import is_same_shot
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import parallel_map

AT_ONCE = 8  # pairs in one call of a decoder


class Candidate(NamedTuple):
    raw: str  # a location
    rendered: str  # a location
    side_by_side: bool  # true if they are in one folder or archive, and then less proof is needed


def judge(decoders: Decoders, candidates: Sequence[Candidate]) -> list[bool | None]:
    """Say of each candidate whether its two files are the same shot, or None if a file could not be opened.

    A file that cannot be decoded pairs with nothing.
    """
    calls = [functools.partial(is_same_shot, *candidate) for candidate in candidates]
    results = itertools.chain.from_iterable(parallel_map(decoders.run_each, list(itertools.batched(calls, AT_ONCE))))
    # `run_each` gives errors as values.
    return [None if isinstance(result, OSError) else result is True for result in results]
