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
# Caches a function that puts a model's weights in a kernel's own layout. A tensor is hashed by its identity.
once_a_model = functools.lru_cache(4)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on first use, and cache it on disk. The kernel releases the GIL and starts no threads.

    numba renews its cache only when the kernel's own file changes, though it compiles in constants and helpers from
    other files. It names the cache after the function. So the function's name gets a digest of all the source that a
    kernel may import: the package that holds its `kernels` folder, and `runtime.simd`.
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
