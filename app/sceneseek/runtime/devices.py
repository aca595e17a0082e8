"""The cores and the GPU that a process may use."""

import functools
import logging
import warnings

import joblib
import torch

from sceneseek.errors import InvalidRequestError

log = logging.getLogger(__name__)


@functools.cache
def cores() -> int:
    """How many cores this process may use, within any container's limit."""
    return int(joblib.cpu_count())


@functools.cache
def has_usable_gpu() -> bool:
    """Say whether torch can run on a GPU. It tries an operation, since torch also finds GPUs it has no kernels for."""
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        try:
            if torch.cuda.is_available():
                return bool(torch.ones(1, device="cuda").add(1).item())
            cause: object = complaints[0].message if complaints else None  # such as a warning about an old driver
        except RuntimeError as error:
            cause = error
    if cause:
        log.warning(
            "This build of torch cannot use the GPU, so the CPU is used: %s", str(cause).strip().splitlines()[0]
        )
    return False


def choose_device(name: str = "auto") -> torch.device:
    """The device that a setting names. `auto` takes a GPU if there is one that works."""
    if name == "auto":
        name = "cuda" if has_usable_gpu() else "cpu"
    available = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if (name if name != "cuda" else "cuda:0") not in available:
        raise InvalidRequestError(f"there is no device {name!r} here: choose auto or {', '.join(available)}")
    return torch.device(name)


def fastest_precision(device: torch.device) -> torch.dtype:
    """Choose bfloat16 if the hardware multiplies in it, and otherwise float32, since emulation is far slower."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu.get_capabilities()["avx512_bf16"]
    return torch.bfloat16 if native else torch.float32
