"""Computes the covariance of linear responses in each region of a canvas."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.runtime.kernels import fused
from sceneseek.signals.scp.geometry import CONTRAST_FLOOR, NOISE_FLOOR, PATCH, PATCH_STRIDE, REGION


def patches(canvases: Tensor) -> Tensor:
    """The patches x, without their mean and contrast: (N, S, S) -> (N, P, P, 25)."""
    x = canvases.unfold(1, PATCH, PATCH_STRIDE).unfold(2, PATCH, PATCH_STRIDE).flatten(3)
    x = x - x.mean(-1, keepdim=True)
    return x * (x.square().mean(-1, keepdim=True) + CONTRAST_FLOOR**2).rsqrt()


def by_region(values: Tensor, stride: int) -> Tensor:
    """Group a map of patches into regions: (N, P, P, n) -> (N, R, R, n, 49)."""
    return values.unfold(1, REGION, stride).unfold(2, REGION, stride).flatten(-2)


def unit_trace(matrices: Tensor) -> Tensor:
    return matrices / matrices.diagonal(dim1=-2, dim2=-1).sum(-1)[..., None, None]


@fused
def region_covariances(canvases: Tensor, filters: Tensor, stride: int) -> Tensor:
    """AAᵀ of each region's responses, over a noise floor and with trace 1: (N, S, S), (16, 25) -> (N, R, R, 16, 16)."""
    responses = by_region(F.linear(patches(canvases), filters), stride)
    return unit_trace(responses @ responses.mT / REGION**2 + NOISE_FLOOR * torch.eye(len(filters)).to(filters))
