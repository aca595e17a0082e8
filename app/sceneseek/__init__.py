"""Find photos by composition and structure."""

import os
import sys
from typing import TYPE_CHECKING, Any

from sceneseek.errors import SceneseekError

if TYPE_CHECKING:
    from sceneseek.library import Library

__all__ = ["Library", "SceneseekError"]

# On macOS and Windows, FAISS and torch each bring an OpenMP runtime, and the second to start aborts the process
# unless this is set. `workers` then keeps them from starting threads, which is what would make them clash.
if sys.platform != "linux":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


def __getattr__(name: str) -> Any:
    """`Library` brings in torch and FAISS, which `--help` and the decoder processes do without."""
    if name != "Library":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sceneseek.library import Library

    return Library
