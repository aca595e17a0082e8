"""Measures the direction of edges across a photo, which an explanation draws as bars."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.imaging.canvas import Photo
from sceneseek.signals.contrast import normalise_contrast

BARS = 12  # the number of bars along one side
SIDE = 128  # edges are measured on a square with this many pixels a side


def bars(photo: Photo, canvas: Tensor) -> list[dict[str, float]]:
    """Compute the fields of each `Bar` from the structure tensor of one of the photo's canvases, gray or colour."""
    gray = canvas.float().reshape(1, *canvas.shape[:2], -1).mean(3)
    down, across = torch.gradient(F.adaptive_avg_pool2d(normalise_contrast(gray), SIDE)[0])
    moments = torch.stack([down.square() - across.square(), 2 * down * across, down.square() + across.square()])
    cosine, sine, energy = F.adaptive_avg_pool2d(moments, BARS).flatten(1)
    angles = torch.atan2(sine, cosine) / 2 % math.pi
    strengths = torch.hypot(sine, cosine) / (energy + 2e-4)
    x0, y0, x1, y1 = photo.area
    width, height = (x1 - x0) * photo.size[0], (y1 - y0) * photo.size[1]
    found = []
    for n, (angle, strength) in enumerate(zip(angles.tolist(), strengths.tolist(), strict=True)):
        row, column = divmod(n, BARS)
        # Undoes the stretch of the square canvas.
        in_photo = math.atan2(height * math.sin(angle), width * math.cos(angle))
        x, y = x0 + (x1 - x0) * (column + 0.5) / BARS, y0 + (y1 - y0) * (row + 0.5) / BARS
        found.append({"x": x, "y": y, "angle": math.degrees(in_photo), "strength": strength})
    return found
