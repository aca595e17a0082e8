"""Classic descriptors, at the DCM paper's resolutions: pixels and ICA at 32 pixels, GIST and HOG at 128."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from skimage.feature import hog
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from sceneseek.imaging.canvas import Canvas
from sceneseek.research.evaluation.datasets import Dataset
from sceneseek.research.evaluation.methods import Described, Purpose

MARGIN = 16  # pixels of reflected padding, so that filters do not wrap around


def baselines(photos: Dataset, purpose: Purpose) -> Iterator[Described]:
    large = torch.cat([F.avg_pool2d(batch.float(), 2) for batch in photos.pixels(Canvas(256)).split(256)])
    small = F.avg_pool2d(large, 4).flatten(1)
    pixels = F.normalize(small - small.mean(1, keepdim=True), dim=1)
    yield Described.from_vectors("pixels", pixels, purpose)
    yield Described.from_vectors("ICA", ica(pixels), purpose)
    gists = large.new_empty(len(large), 512)
    for batch, out in zip(large.split(4), gists.split(4), strict=True):
        out.copy_(gist(batch))  # small results kept among the large temporaries would fragment the heap without bound
    yield Described.from_vectors("GIST", gists, purpose)
    histograms = np.stack([hog(image, pixels_per_cell=(16, 16), cells_per_block=(2, 2)) for image in large.numpy()])
    yield Described.from_vectors("HOG", torch.from_numpy(histograms), purpose)


def ica(pixels: Tensor) -> Tensor:
    """Find independent components, fitted on the photos themselves and without their labels."""
    model = FastICA(min(128, len(pixels) // 2), max_iter=50, random_state=0)
    # Distances do not depend on the rotation, so it need not converge.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return torch.from_numpy(model.fit_transform(pixels.numpy()))


def gist(images: Tensor) -> Tensor:
    """Compute Oliva and Torralba's descriptor, which no maintained library has: (N, 128, 128) -> (N, 4 × 8 × 16).

    The mean magnitudes, in a 4×4 grid, of Gabor filters at 4 scales and 8 orientations, at even local contrast.
    """
    images = images - images.amin((1, 2), keepdim=True)
    logs = F.pad(torch.log1p(255 * images / images.amax((1, 2), keepdim=True).clamp(min=1)), (MARGIN,) * 4, "reflect")
    fx = torch.fft.fftfreq(logs.shape[-1])
    radius = torch.hypot(fx, fx[:, None])
    angle = torch.atan2(fx[:, None], fx)
    low_pass = 0.5 ** (radius * images.shape[-1] / 4).square()  # the gain is one half at 4 cycles an image

    def blur(maps: Tensor) -> Tensor:
        return torch.real(torch.fft.ifft2(torch.fft.fft2(maps) * low_pass))

    detail = logs - blur(logs)
    spectrum = torch.fft.fft2(detail / (0.2 + blur(detail.square()).abs().sqrt()))
    turns = (angle + torch.arange(8)[:, None, None] * math.pi / 8 + math.pi) % (2 * math.pi) - math.pi
    peaks = 0.3 / 1.85 ** torch.arange(4)[:, None, None, None]
    bank = torch.exp(-3.5 * (radius / peaks - 1).square() - 2 * math.pi * turns.square()).flatten(0, 1)
    magnitudes = torch.fft.ifft2(spectrum[:, None] * bank).abs()[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
    return F.adaptive_avg_pool2d(magnitudes, 4).flatten(1)
