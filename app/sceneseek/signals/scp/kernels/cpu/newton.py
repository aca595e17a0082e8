"""Solves MAXDET for 16 regions at a time. Each lane is one region.

Each pattern is carried as its Cholesky factor F. Whitening it by Θ = LLᵀ is then the triangular solve F ← L⁻¹F, and
the next Θ is mixed from the whitened patterns FFᵀ. Matrices keep only their lower triangle, row after row.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.runtime.simd.compiling import Array, arrays, inline, kernel, once_a_model
from sceneseek.runtime.simd.lanes import WIDTH, load_transposed, maximum, splat, sqrt, stack, store
from sceneseek.signals.scp.geometry import ATOMS, NEIGHBOURS, SWEEPS

TRIANGLE = ATOMS * (ATOMS + 1) // 2
# TRIANGLE, rounded up to whole vectors
PADDED = -(-TRIANGLE // WIDTH) * WIDTH
TABLE = NEIGHBOURS * PADDED
PAIRS = NEIGHBOURS * NEIGHBOURS


def maxdet(covariances: Tensor, patterns: Tensor, chosen: Tensor, sparsity: float, steps: int) -> Tensor:
    beta = torch.empty(chosen.shape, dtype=torch.float32)
    _maxdet(*arrays(covariances, _factors(patterns), chosen), sparsity, steps, beta.numpy())
    return beta


@once_a_model
def _factors(patterns: Tensor) -> Tensor:
    """Give each pattern's Cholesky factor, as its padded lower triangle: (K, PADDED)."""
    rows, columns = torch.tril_indices(ATOMS, ATOMS)
    return F.pad(torch.linalg.cholesky(patterns)[:, rows, columns], (0, PADDED - TRIANGLE))


@inline
def _at(row: int, column: int) -> int:
    """Give the position of an entry in a packed lower triangle."""
    return row * (row + 1) // 2 + column


@kernel
def _maxdet(covariances: Array, table: Array, chosen: Array, sparsity: float, steps: int, out: Array) -> None:
    theta, factors, whitened = stack(PADDED), stack(TABLE), stack(TABLE)
    hessian, traces, cost, beta = stack(PAIRS), stack(NEIGHBOURS), stack(NEIGHBOURS), stack(NEIGHBOURS)
    regions, starts, spill = np.empty(WIDTH, np.intp), np.empty(WIDTH, np.intp), np.empty(WIDTH, np.float32)
    for start in range(0, len(chosen), WIDTH):
        for lane in range(WIDTH):
            regions[lane] = min(start + lane, len(chosen) - 1)
            starts[lane] = regions[lane] * ATOMS * ATOMS
        for i in range(ATOMS):  # each row overwrites the previous row's entries above the diagonal
            load_transposed(covariances, starts, i * ATOMS, theta, _at(i, 0))
        for k in range(NEIGHBOURS):
            for lane in range(WIDTH):
                starts[lane] = chosen[regions[lane], k] * PADDED
            for offset in range(0, PADDED, WIDTH):
                load_transposed(table, starts, offset, factors, k * PADDED + offset)
            beta[k] = splat(0)
        for step in range(steps):
            if step:
                _mix(whitened, beta, theta)
            _cholesky(theta)
            for k in range(NEIGHBOURS):
                _whiten(theta, factors, whitened, k * PADDED)
            _curvature(whitened, traces, hessian)
            if not step:
                for k in range(NEIGHBOURS):
                    cost[k] = traces[k] + 2 * sparsity
            _newton_step(hessian, traces, cost, beta)
        for k in range(NEIGHBOURS):
            store(spill, 0, beta[k])
            for lane in range(WIDTH):
                out[regions[lane], k] = spill[lane]


@kernel
def _mix(patterns: Array, beta: Array, theta: Array) -> None:
    """Compute Θ, the sum of the patterns weighted by β."""
    for at in range(TRIANGLE):
        total = splat(0)
        for k in range(NEIGHBOURS):
            total += beta[k] * patterns[k * PADDED + at]
        theta[at] = total


@kernel
def _cholesky(matrix: Array) -> None:
    """Replace a matrix by its Cholesky factor, with the reciprocal of each entry on the diagonal."""
    for j in range(ATOMS):
        for i in range(j, ATOMS):
            rest = matrix[_at(i, j)]
            for p in range(j):
                rest -= matrix[_at(i, p)] * matrix[_at(j, p)]
            matrix[_at(i, j)] = 1 / sqrt(rest) if i == j else rest * matrix[_at(j, j)]


@kernel
def _whiten(lower: Array, factors: Array, out: Array, first: int) -> None:
    """F ← L⁻¹F, and out = FFᵀ, a row at a time. Loops with constant bounds unroll, which keeps `row` in registers."""
    row = stack(ATOMS)
    for i in range(ATOMS):
        for j in range(ATOMS):
            row[j] = factors[first + _at(i, j)]
        for p in range(ATOMS):
            if p < i:
                for j in range(ATOMS):
                    if j <= p:
                        row[j] -= lower[_at(i, p)] * factors[first + _at(p, j)]
        for j in range(ATOMS):
            if j <= i:
                row[j] *= lower[_at(i, i)]
                factors[first + _at(i, j)] = row[j]
        for j in range(ATOMS):
            if j <= i:
                total = splat(0)
                for p in range(ATOMS):
                    if p <= j:
                        total += row[p] * factors[first + _at(j, p)]
                out[first + _at(i, j)] = total


@kernel
def _curvature(whitened: Array, traces: Array, hessian: Array) -> None:
    """Compute the traces of the whitened patterns, and the Hessian, which has the traces of their pairwise products."""
    below, diagonal = stack(PAIRS), stack(PAIRS)
    for n in range(PAIRS):
        below[n] = diagonal[n] = splat(0)
    for i in range(ATOMS):
        for at in range(_at(i, 0), _at(i, i)):
            _add_products(whitened, at, below)
    for i in range(ATOMS):
        _add_products(whitened, _at(i, i), diagonal)
    for a in range(NEIGHBOURS):
        traces[a] = splat(0)
        for i in range(ATOMS):
            traces[a] += whitened[a * PADDED + _at(i, i)]
        for b in range(NEIGHBOURS):
            pair = max(a, b) * NEIGHBOURS + min(a, b)
            hessian[a * NEIGHBOURS + b] = 2 * below[pair] + diagonal[pair]


@inline
def _add_products(whitened: Array, at: int, sums: Array) -> None:
    for a in range(NEIGHBOURS):
        for b in range(NEIGHBOURS):
            if b <= a:
                sums[a * NEIGHBOURS + b] += whitened[a * PADDED + at] * whitened[b * PADDED + at]


@kernel
def _newton_step(hessian: Array, traces: Array, cost: Array, out: Array) -> None:
    """Minimise the quadratic model over β ≥ 0 by coordinate descent, and rescale β. `out` has β before and after."""
    beta, alone, coupling = stack(NEIGHBOURS), stack(NEIGHBOURS), stack(PAIRS)
    for a in range(NEIGHBOURS):
        scale = 1 / hessian[a * NEIGHBOURS + a]
        beta[a], alone[a] = out[a], (2 * traces[a] - cost[a]) * scale
        for b in range(NEIGHBOURS):
            coupling[a * NEIGHBOURS + b] = hessian[a * NEIGHBOURS + b] * scale
    for _ in range(SWEEPS):
        for a in range(NEIGHBOURS):
            best = alone[a]
            # The β that was just updated comes last, so that the other terms need not wait for it.
            for later in range(1, NEIGHBOURS):
                b = (a + later) % NEIGHBOURS
                best -= coupling[a * NEIGHBOURS + b] * beta[b]
            beta[a] = maximum(best, 0)
    total = splat(0)
    for a in range(NEIGHBOURS):
        total += cost[a] * beta[a]
    for a in range(NEIGHBOURS):
        out[a] = beta[a] * ATOMS / total
