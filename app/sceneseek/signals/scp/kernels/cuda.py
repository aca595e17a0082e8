"""GPU kernels, on Triton. Pooling and the pyramid stay in plain torch, where they cost little."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from sceneseek.signals.scp import geometry

ATOMS = tl.constexpr(geometry.ATOMS)
SQUARE = tl.constexpr(geometry.ATOMS**2)
NEIGHBOURS = tl.constexpr(geometry.NEIGHBOURS)
PATCH = tl.constexpr(geometry.PATCH)
REGION = tl.constexpr(geometry.REGION)
SWEEPS = tl.constexpr(geometry.SWEEPS)
NOISE_FLOOR = tl.constexpr(geometry.NOISE_FLOOR)
CONTRAST_FLOOR = tl.constexpr(geometry.CONTRAST_FLOOR**2)


def region_covariances(canvases: Tensor, filters: Tensor, stride: int) -> Tensor:
    responses = _filter(canvases, filters, geometry.PATCH_STRIDE)
    side = geometry.regions_across(canvases.shape[-1], stride)
    covariances = canvases.new_empty(len(canvases), side, side, geometry.ATOMS, geometry.ATOMS)
    _scatter[(len(canvases) * side * side,)](responses, covariances, responses.shape[1], side, stride, num_warps=1)
    return covariances


def _filter(canvases: Tensor, filters: Tensor, stride: int) -> Tensor:
    """Each filter's response to each patch at unit contrast: (N, P, P, 16)."""
    side = (canvases.shape[-1] - geometry.PATCH) // stride + 1
    out = canvases.new_empty(len(canvases), side, side, len(filters), dtype=torch.float16)
    grid = (len(canvases) * side, triton.cdiv(side, 64))
    _respond[grid](canvases.contiguous(), filters.contiguous(), out, canvases.shape[-1], side, stride, num_warps=2)
    return out


@triton.jit
def _respond(
    canvases: tl.tensor,
    filters: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    side: tl.tensor,
    stride: tl.tensor,
) -> None:
    line, column = tl.program_id(0).to(tl.int64), tl.program_id(1) * 64 + tl.arange(0, 64)[:, None]
    tap, atom = tl.arange(0, 32), tl.arange(0, ATOMS)[None, :]
    inside = (column < side) & (tap[None, :] < PATCH * PATCH)
    corner = canvases + (line // side * width + line % side * stride) * width
    x = tl.load(corner + column * stride + (tap // PATCH * width + tap % PATCH)[None, :], inside, 0.0)
    x = tl.where(inside, x - tl.sum(x, 1, keep_dims=True) / (PATCH * PATCH), 0.0)
    x *= tl.rsqrt(tl.sum(x * x, 1, keep_dims=True) / (PATCH * PATCH) + CONTRAST_FLOOR)
    taps = tl.load(filters + atom * PATCH * PATCH + tap[:, None], tap[:, None] < PATCH * PATCH, 0.0)
    response = tl.dot(x, taps, input_precision="tf32x3")
    tl.store(out + line * side * ATOMS + column * ATOMS + atom, response, column < side)


@triton.jit
def _scatter(responses: tl.tensor, out: tl.tensor, patches: tl.tensor, side: tl.tensor, stride: tl.tensor) -> None:
    region = tl.program_id(0).to(tl.int64)
    patch, i, j = tl.arange(0, 64)[:, None], tl.arange(0, ATOMS)[:, None], tl.arange(0, ATOMS)[None, :]
    corner = (region // (side * side) * patches + region // side % side * stride) * patches + region % side * stride
    offsets = (patch // REGION * patches + patch % REGION) * ATOMS + j
    a = tl.load(responses + corner * ATOMS + offsets, patch < REGION * REGION, 0.0)
    scatter = tl.dot(tl.trans(a), a) + tl.where(i == j, NOISE_FLOOR * REGION * REGION, 0.0)
    tl.store(out + region * SQUARE + i * ATOMS + j, scatter * (1 / tl.sum(tl.where(i == j, scatter, 0.0))))


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    # In float16, about the centres' mean and at their scale, where it is most precise.
    mean, scale = centres.mean(0), 1 / centres.std()
    points, centres = (((values - mean) * scale).half().contiguous() for values in (points, centres))
    found = points.new_empty(len(points), geometry.NEIGHBOURS, dtype=torch.int64)
    bias = centres.float().square().sum(1) / -2
    _nearest[(triton.cdiv(len(points), 64),)](points, centres, bias, found, len(points), *centres.shape)
    return found


@triton.jit(do_not_specialize=["count"])
def _nearest(
    points: tl.tensor,
    centres: tl.tensor,
    bias: tl.tensor,
    found: tl.tensor,
    count: tl.tensor,
    total: tl.constexpr,
    size: tl.constexpr,
) -> None:
    """Find each point's nearest centres, which are dealt into 64 columns.

    Each column keeps its best two centres, so a neighbour is lost only if three share a column: 1 case in 400.
    """
    row, column = tl.program_id(0).to(tl.int64) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    d = tl.arange(0, size)
    block = tl.load(points + row * size + d[None, :], row < count, 0.0)
    best = tl.full((64, 64), -3e38, tl.float32)
    second = best
    for step in range(total // 64):
        centre = step * 64 + column
        score = tl.dot(block, tl.load(centres + centre * size + d[:, None])) + tl.load(bias + centre)
        # The low six bits of a score are replaced by the step, which with the column identifies the centre.
        score = (score.to(tl.int32, bitcast=True) & -64 | step).to(tl.float32, bitcast=True)
        second = tl.maximum(second, tl.minimum(best, score))
        best = tl.maximum(best, score)
    for k in tl.static_range(NEIGHBOURS):
        top, winner = tl.max(best, 1, return_indices=True, keep_dims=True)
        tl.store(found + row * NEIGHBOURS + k, (top.to(tl.int32, bitcast=True) & 63) * 64 + winner, row < count)
        best, second = tl.where(column == winner, second, best), tl.where(column == winner, -3e38, second)


def maxdet(covariances: Tensor, patterns: Tensor, chosen: Tensor, sparsity: float, steps: int) -> Tensor:
    count, k = chosen.shape
    covariances, patterns, chosen = covariances.contiguous(), patterns.contiguous(), chosen.contiguous()
    # The region is the last axis, since the Newton step gives each region a thread.
    hessian, traces, beta = (
        covariances.new_empty(k, k, count),
        covariances.new_empty(k, count),
        covariances.new_zeros(k, count),
    )
    for step in range(steps):
        _curvature[(count,)](covariances, patterns, chosen, beta, hessian, traces, count, step == 0, num_warps=1)
        if step == 0:
            cost = traces + 2 * sparsity
        _newton_step[(triton.cdiv(count, 32),)](hessian, traces, cost, beta, count, num_warps=1)
    return beta.T.contiguous()


@triton.jit(do_not_specialize=["count"])
def _curvature(
    covariances: tl.tensor,
    patterns: tl.tensor,
    chosen: tl.tensor,
    beta: tl.tensor,
    hessian: tl.tensor,
    traces: tl.tensor,
    count: tl.tensor,
    first: tl.constexpr,
) -> None:
    """Compute a region's traces and Hessian, as in `maxdet.maxdet`. Each warp does one region."""
    region = tl.program_id(0).to(tl.int64)
    i, j = tl.arange(0, ATOMS)[:, None], tl.arange(0, ATOMS)[None, :]
    candidates = ()
    for k in tl.static_range(NEIGHBOURS):
        candidates += (tl.load(patterns + tl.load(chosen + region * NEIGHBOURS + k) * SQUARE + i * ATOMS + j),)
    if first:
        matrix = tl.load(covariances + region * SQUARE + i * ATOMS + j)
    else:
        matrix = tl.zeros((ATOMS, ATOMS), tl.float32)
        for k in tl.static_range(NEIGHBOURS):
            matrix += tl.load(beta + k * count + region) * candidates[k]
    for p in tl.static_range(ATOMS):  # the sweep operator, applied to every pivot, leaves minus the inverse
        column = tl.sum(tl.where(j == p, matrix, 0.0), 1, keep_dims=True)
        row = tl.gather(matrix, tl.full((1, ATOMS), p, tl.int32), 0)
        scale = 1 / tl.sum(tl.where(j == p, row, 0.0))
        matrix = tl.where((i == p) | (j == p), 0.0, matrix) - tl.where(i == p, -1.0, column) * tl.where(
            j == p, -scale, row * scale
        )
    ratios = ()
    for a in tl.static_range(NEIGHBOURS):
        ratios += (-tl.dot(matrix, candidates[a], input_precision="tf32x3"),)
        tl.store(traces + a * count + region, tl.sum(tl.where(i == j, ratios[a], 0.0)))
        flipped = tl.trans(ratios[a])
        for b in tl.static_range(a + 1):
            product = tl.sum(ratios[b] * flipped)
            tl.store(hessian + (a * NEIGHBOURS + b) * count + region, product)
            tl.store(hessian + (b * NEIGHBOURS + a) * count + region, product)


@triton.jit(do_not_specialize=["count"])
def _newton_step(hessian: tl.tensor, traces: tl.tensor, costs: tl.tensor, betas: tl.tensor, count: tl.tensor) -> None:
    """Minimise the quadratic model over β ≥ 0 by coordinate descent, and rescale β. Each thread does one region."""
    region, k = tl.program_id(0).to(tl.int64) * 32 + tl.arange(0, 32)[None, :], tl.arange(0, 8)[:, None]
    at, inside = k * count + region, (k < NEIGHBOURS) & (region < count)
    beta, cost = tl.load(betas + at, inside, 0.0), tl.load(costs + at, inside, 0.0)
    linear = cost - 2 * tl.load(traces + at, inside, 0.0)
    rows = ()
    for a in tl.static_range(NEIGHBOURS):
        rows += (tl.load(hessian + a * NEIGHBOURS * count + at, inside, 0.0),)
    for _ in range(SWEEPS):
        for a in tl.static_range(NEIGHBOURS):
            slope = tl.sum(rows[a] * beta, 0, keep_dims=True) + linear
            beta = tl.where(k == a, tl.maximum(beta - slope / rows[a], 0.0), beta)
    tl.store(betas + at, beta * ATOMS / tl.sum(cost * beta, 0, keep_dims=True), inside)
