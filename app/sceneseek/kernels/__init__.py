"""Fused kernels. Each stands in for one small torch function of the same name and signature."""

import functools
import importlib
import logging
from collections.abc import Callable
from types import ModuleType
from typing import Concatenate, ParamSpec, TypeVar

import torch
from torch import Tensor

log = logging.getLogger(__name__)

Rest = ParamSpec("Rest")
Result = TypeVar("Result")


def fused(definition: Callable[Concatenate[Tensor, Rest], Result]) -> Callable[Concatenate[Tensor, Rest], Result]:
    """Run float32 input through the device's kernel for `definition`, which stays as `__wrapped__`."""

    @functools.wraps(definition)
    def dispatch(first: Tensor, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
        kernels = kernels_for(first.device.type) if first.dtype == torch.float32 else None
        with torch.cuda.device_of(first):  # Triton launches on the current GPU
            return getattr(kernels, definition.__name__, definition)(first, *args, **kwargs)

    return dispatch


@functools.cache
def kernels_for(device_type: str) -> ModuleType | None:
    """numba's kernels on a CPU, Triton's on a GPU where Triton works, and otherwise none."""
    if device_type == "cpu":
        return importlib.import_module("sceneseek.kernels.cpu")
    try:
        # Triton is absent on Windows, and wants a C compiler when it first reaches the driver.
        importlib.import_module("triton").runtime.driver.active.get_current_target()
    except Exception as error:
        log.warning("Triton is not usable, so the GPU runs plain torch: %s", error)
        return None
    return importlib.import_module("sceneseek.kernels.cuda")
