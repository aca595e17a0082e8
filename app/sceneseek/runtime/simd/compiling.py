"""Compiles CPU kernels with numba, and recompiles them when a constant or helper changes."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from torch import Tensor

Array = Any  # a contiguous NumPy array, or a pointer to lanes on the stack

inline = numba.njit(inline="always")
once_a_model = functools.lru_cache(4)  # for weights in a kernel's own layout; a tensor is hashed by its identity


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on first use, and cache it on disk. It releases the GIL and starts no threads.

    numba checks only a kernel's own file, though it builds in constants and helpers from others. It names a cache
    after its function, so the name gets a digest of all that a kernel may import: the package that its `kernels`
    folder is in, and this one.
    """
    package = sys.modules[function.__module__.partition(".kernels")[0]]
    function.__qualname__ += f"_{_digest(Path(str(package.__file__)).parent, Path(__file__).parent)}"
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})(function)
    with contextlib.suppress(RuntimeError):  # without any writable folder, it is compiled at every start
        compiled.enable_caching()
    return compiled


def arrays(*tensors: Tensor) -> list[Array]:
    return [tensor.contiguous().numpy() for tensor in tensors]


@functools.cache
def _digest(*folders: Path) -> str:
    sources = (file.read_bytes() for folder in folders for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]
