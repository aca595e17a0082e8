"""MAXDET for 16 regions at a time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sceneseek.kernels.cpu.lanes import (
    WIDTH,
    Array,
    arrays,
    gather,
    kernel,
    splat,
    sqrt,
    stack,
    store,
    where_greater,
)
from sceneseek.scp.geometry import (
    ATOMS,
    NEIGHBOURS,
    SWEEPS,
)

SQUARE = ATOMS * ATOMS
TABLE = NEIGHBOURS * SQUARE
PAIRS = NEIGHBOURS * NEIGHBOURS


def maxdet(covariances: Tensor, patterns: Tensor, chosen: Tensor, sparsity: float, steps: int) -> Tensor:
    beta = torch.empty(chosen.shape)
    _maxdet(*arrays(covariances, patterns, chosen), sparsity, steps, beta.numpy())
    return beta


@kernel
def _maxdet(covariances: Array, patterns: Array, chosen: Array, sparsity: float, steps: int, out: Array) -> None:
    """One lane a region. Symmetric and triangular matrices keep their lower triangle only."""
    theta, root, table, whitened = stack(SQUARE), stack(SQUARE), stack(TABLE), stack(TABLE)
    hessian, traces, cost, beta = stack(PAIRS), stack(NEIGHBOURS), stack(NEIGHBOURS), stack(NEIGHBOURS)
    regions, offsets, spill = np.empty(WIDTH, np.intp), np.empty(WIDTH, np.intp), np.empty(WIDTH, np.float32)
    for start in range(0, len(chosen), WIDTH):
        for lane in range(WIDTH):
            regions[lane] = min(start + lane, len(chosen) - 1)
            offsets[lane] = regions[lane] * SQUARE
        _gather_lower(covariances, offsets, theta, 0)
        for k in range(NEIGHBOURS):
            for lane in range(WIDTH):
                offsets[lane] = chosen[regions[lane], k] * SQUARE
            _gather_lower(patterns, offsets, table, k * SQUARE)
            beta[k] = splat(0)
        for step in range(steps):
            if step:
                _mix(table, beta, theta)
            _inverse_cholesky(theta, root)
            for k in range(NEIGHBOURS):
                traces[k] = _whiten(root, table, whitened, k * SQUARE)
                if not step:
                    cost[k] = traces[k] + 2 * sparsity
            _inner_products(whitened, hessian)
            _newton_step(hessian, traces, cost, beta)
        for k in range(NEIGHBOURS):
            store(spill, 0, beta[k])
            for lane in range(WIDTH):
                out[regions[lane], k] = spill[lane]


@kernel
def _gather_lower(matrices: Array, offsets: Array, out: Array, at: int) -> None:
    for i in range(ATOMS):
        for j in range(i + 1):
            out[at + i * ATOMS + j] = gather(matrices, i * ATOMS + j, offsets)


@kernel
def _mix(table: Array, beta: Array, theta: Array) -> None:
    for i in range(ATOMS):
        for j in range(i + 1):
            total = splat(0)
            for k in range(NEIGHBOURS):
                total += beta[k] * table[k * SQUARE + i * ATOMS + j]
            theta[i * ATOMS + j] = total


@kernel
def _inverse_cholesky(matrix: Array, root: Array) -> None:
    """Lower triangular R with R·matrix·Rᵀ = I. Spoils `matrix`."""
    for i in range(ATOMS):
        for j in range(ATOMS):
            root[i * ATOMS + j] = splat(i == j)
    for p in range(ATOMS):
        scale = 1 / sqrt(matrix[p * ATOMS + p])
        for j in range(p + 1):
            root[p * ATOMS + j] *= scale
        for i in range(p + 1, ATOMS):
            factor = matrix[i * ATOMS + p] = matrix[i * ATOMS + p] * scale
            for j in range(p + 1):
                root[i * ATOMS + j] -= factor * root[p * ATOMS + j]
            for j in range(p + 1, i + 1):
                matrix[i * ATOMS + j] -= factor * matrix[j * ATOMS + p]


@kernel
def _whiten(root: Array, table: Array, out: Array, at: int) -> Any:
    """Write R·C·Rᵀ, with its diagonal scaled by √½ so that a triangle holds half the squared norm; return its trace."""
    pattern, row, trace = stack(SQUARE), stack(ATOMS), splat(0)
    for i in range(ATOMS):
        for j in range(i + 1):
            pattern[i * ATOMS + j] = pattern[j * ATOMS + i] = table[at + i * ATOMS + j]
    for i in range(ATOMS):
        for j in range(ATOMS):
            row[j] = splat(0)
        for p in range(i + 1):
            for j in range(ATOMS):
                row[j] += root[i * ATOMS + p] * pattern[p * ATOMS + j]
        for j in range(ATOMS):  # constant bounds unroll, which keeps `row` in registers
            if j <= i:
                total = splat(0)
                for p in range(ATOMS):
                    if p <= j:
                        total += row[p] * root[j * ATOMS + p]
                out[at + i * ATOMS + j] = total
        trace += out[at + i * ATOMS + i]
        out[at + i * ATOMS + i] *= 0.5**0.5
    return trace


@kernel
def _inner_products(whitened: Array, hessian: Array) -> None:
    sums = stack(PAIRS)
    for n in range(PAIRS):
        sums[n] = splat(0)
    for i in range(ATOMS):
        for at in range(i * ATOMS, i * ATOMS + i + 1):
            for a in range(NEIGHBOURS):
                for b in range(NEIGHBOURS):
                    if b <= a:
                        sums[a * NEIGHBOURS + b] += whitened[a * SQUARE + at] * whitened[b * SQUARE + at]
    for a in range(NEIGHBOURS):
        for b in range(NEIGHBOURS):
            hessian[a * NEIGHBOURS + b] = 2 * sums[max(a, b) * NEIGHBOURS + min(a, b)]


@kernel
def _newton_step(hessian: Array, traces: Array, cost: Array, beta: Array) -> None:
    for _ in range(SWEEPS):
        for a in range(NEIGHBOURS):
            slope = cost[a] - 2 * traces[a]
            for b in range(NEIGHBOURS):
                slope += hessian[a * NEIGHBOURS + b] * beta[b]
            moved = beta[a] - slope * (1 / hessian[a * NEIGHBOURS + a])
            beta[a] = where_greater(moved, 0, moved, 0)
    total = splat(0)
    for a in range(NEIGHBOURS):
        total += cost[a] * beta[a]
    for a in range(NEIGHBOURS):
        beta[a] *= ATOMS / total
