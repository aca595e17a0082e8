"""Ids as callers give them, which is often out of NumPy or pandas."""

import operator
from typing import SupportsIndex

from sceneseek.errors import InvalidRequestError
from sceneseek.schemas.records import Image, Job

type AnyId = SupportsIndex | Image | Job


def as_id(value: AnyId) -> int:
    """Take any kind of integer, or a record in place of its id."""
    if isinstance(value, Image | Job):
        return value.id
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise InvalidRequestError(f"an id is an integer or a record, not {type(value).__name__}")
    try:
        return operator.index(value)
    except TypeError:
        raise InvalidRequestError(f"an id is one integer, not {value!r}") from None
