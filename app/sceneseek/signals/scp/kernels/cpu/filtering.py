"""Filter responses, summed into region covariances."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sceneseek.runtime.simd.compiling import Array, arrays, inline, kernel, once_a_model
from sceneseek.runtime.simd.lanes import WIDTH, add_lanes, load, splat, stack, store
from sceneseek.signals.scp.geometry import (
    ATOMS,
    CONTRAST_FLOOR,
    NOISE_FLOOR,
    PATCH,
    PATCH_STRIDE,
    REGION,
    regions_across,
)

SQUARE = ATOMS * ATOMS


@once_a_model
def _taps(filters: Tensor) -> Tensor:
    """Subtract each filter's mean, which has the same effect as subtracting each patch's mean: (16, 25) -> (25, 16)."""
    return (filters - filters.mean(1, keepdim=True)).T.contiguous()


@inline
def _filter(pixels: Array, width: int, corner: int, taps: Array) -> Any:
    """Apply all filters to the patch at a flat offset. Each lane holds one filter's response."""
    response = splat(0)
    for dy in range(PATCH):
        row = splat(0)  # a separate sum for each row lets the CPU overlap the additions
        for dx in range(PATCH):
            row += pixels[np.uintp(corner + dy * width + dx)] * load(taps, (dy * PATCH + dx) * WIDTH)
        response += row
    return response


def region_covariances(canvases: Tensor, filters: Tensor, stride: int) -> Tensor:
    side = regions_across(canvases.shape[-1], stride)
    covariances = torch.empty(len(canvases), side, side, ATOMS, ATOMS, dtype=torch.float32)
    pictures, taps, outs = arrays(canvases, _taps(filters), covariances)
    for canvas, out in zip(pictures, outs, strict=True):
        _scatter(_respond(canvas, taps), stride, out)
    return covariances


@kernel
def _respond(canvas: Array, taps: Array) -> Array:
    """Give each filter's response to each patch, divided by the patch's contrast: (S, S) -> (P, P, 16)."""
    width, pixels = len(canvas), canvas.ravel()
    side = (width - PATCH) // PATCH_STRIDE + 1
    responses = np.empty((side, side, ATOMS), np.float32)
    sums, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(side):
        top = row * PATCH_STRIDE * width
        for x in range(width):
            total = square = np.float32(0)
            for dy in range(PATCH):
                pixel = pixels[np.uintp(top + dy * width + x)]
                total, square = total + pixel, square + pixel * pixel
            sums[x], squares[x] = total / PATCH**2, square / PATCH**2
        for column in range(side):
            left, mean, square = column * PATCH_STRIDE, np.float32(0), np.float32(CONTRAST_FLOOR**2)
            for dx in range(PATCH):
                mean, square = mean + sums[np.uintp(left + dx)], square + squares[np.uintp(left + dx)]
            gain = np.float32(1) / np.sqrt(square - mean * mean)
            store(responses, (row * side + column) * ATOMS, gain * _filter(pixels, width, top + left, taps))
    return responses


@kernel
def _scatter(responses: Array, stride: int, out: Array) -> None:
    """Sum each region's outer products of responses, and scale to trace 1. Each lane is one column of the matrix."""
    flat, sums = responses.ravel(), stack(ATOMS)
    floor = np.eye(ATOMS, dtype=np.float32) * np.float32(NOISE_FLOOR * REGION**2)
    for row in range(len(out)):
        for column in range(len(out)):
            squares = splat(NOISE_FLOOR * REGION**2)
            for i in range(ATOMS):
                sums[i] = load(floor, i * ATOMS)
            for y in range(row * stride, row * stride + REGION):
                for x in range(column * stride, column * stride + REGION):
                    at = (y * len(responses) + x) * ATOMS
                    response = load(flat, at)
                    squares += response * response
                    for i in range(ATOMS):
                        sums[i] += flat[np.uintp(at + i)] * response
            scale = splat(1) / add_lanes(squares)
            for i in range(ATOMS):
                store(out, (row * len(out) + column) * SQUARE + i * ATOMS, sums[i] * scale)
