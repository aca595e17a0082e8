"""Runs a fused kernel in place of a small torch function of the same name and signature."""

import functools
import importlib
import logging
from collections.abc import Callable
from importlib.util import find_spec
from typing import Concatenate

import torch
from torch import Tensor

log = logging.getLogger(__name__)


def fused[**Rest, Result](
    definition: Callable[Concatenate[Tensor, Rest], Result],
) -> Callable[Concatenate[Tensor, Rest], Result]:
    """Send float32 input to the kernel in `kernels.cpu` or `kernels.cuda` beside `definition`, if there is one.

    The definition stays as `__wrapped__`, for tests to compare with.
    """
    package = definition.__module__.rpartition(".")[0]

    @functools.cache
    def implementation(device_type: str) -> Callable[Concatenate[Tensor, Rest], Result]:
        module = f"{package}.kernels.{device_type}"
        kernels = has_kernels(device_type) and find_spec(module) and importlib.import_module(module)
        return getattr(kernels, definition.__name__, definition)

    @functools.wraps(definition)
    def dispatch(first: Tensor, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
        function = implementation(first.device.type) if first.dtype == torch.float32 else definition
        with torch.cuda.device_of(first):  # Triton launches on the current GPU
            return function(first, *args, **kwargs)

    return dispatch


@functools.cache
def has_kernels(device_type: str) -> bool:
    """Say whether kernels can run on a type of device. A CPU always has numba; a GPU needs a working Triton."""
    if device_type != "cpu":
        try:
            # Triton is absent on Windows, and wants a C compiler when it first reaches the driver.
            importlib.import_module("triton").runtime.driver.active.get_current_target()
        except Exception as error:
            log.warning("Triton is not usable, so the GPU runs plain torch: %s", error)
            return False
    return True
