"""Find photos by composition and structure."""

from typing import TYPE_CHECKING, Any

from sceneseek.errors import SceneseekError

if TYPE_CHECKING:
    from sceneseek.library import Library

__all__ = ["Library", "SceneseekError"]


def __getattr__(name: str) -> Any:
    """`Library` brings in torch and FAISS, which `--help` and the decoder processes do without."""
    if name != "Library":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sceneseek.library import Library

    return Library
