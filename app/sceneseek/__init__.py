"""Find photos by composition and structure. `Library` does everything; the rest is what it returns and raises."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from sceneseek.errors import (
    DatabaseDownError,
    DiskFullError,
    ExampleShapeError,
    ForbiddenError,
    InvalidRequestError,
    MissingExtraError,
    NotFoundError,
    OutOfMemoryError,
    SceneseekError,
    TooLargeError,
    UnavailableError,
    UnknownFormatError,
    UnreadableImageError,
    WeightsError,
)

if TYPE_CHECKING:
    from sceneseek.imaging.cutting import Cutout
    from sceneseek.library import Library
    from sceneseek.schemas.matches import Matches
    from sceneseek.schemas.records import Encoding, Explanation, Failure, Image, ImagePage, Job, Match, Skip

__all__ = [
    "Cutout",
    "DatabaseDownError",
    "DiskFullError",
    "Encoding",
    "ExampleShapeError",
    "Explanation",
    "Failure",
    "ForbiddenError",
    "Image",
    "ImagePage",
    "InvalidRequestError",
    "Job",
    "Library",
    "Match",
    "Matches",
    "MissingExtraError",
    "NotFoundError",
    "OutOfMemoryError",
    "SceneseekError",
    "Skip",
    "TooLargeError",
    "UnavailableError",
    "UnknownFormatError",
    "UnreadableImageError",
    "WeightsError",
]

# On macOS and Windows, FAISS and torch each bring an OpenMP runtime, and the second to start aborts the process
# unless this is set. `runtime.workers` then keeps them from starting threads, which is what would make them clash.
if sys.platform != "linux":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


def __getattr__(name: str) -> Any:
    """Import on first use, since `--help` and the decoder processes do without torch, FAISS and Pydantic."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("sceneseek")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    elsewhere = {"Cutout": "imaging.cutting", "Library": "library", "Matches": "schemas.matches"}
    module = elsewhere.get(name, "schemas.records")
    return getattr(importlib.import_module(f"sceneseek.{module}"), name)
