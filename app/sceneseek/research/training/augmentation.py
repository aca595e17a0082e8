"""Changes training photos at random, in ways that leave their targets alone or change them in a known way."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.research.training.photos import LUMA
from sceneseek.schemas.grids import MAP_SIDE
from sceneseek.signals.dcm.network import GRID, SIDE

GROUP = 16  # this many photos are cropped and blurred alike, which lets them be resized together
LARGEST_TRIM = 4  # a crop removes at most this many of the teacher's 12 tokens, across and down
GRAY = 0.15  # the share of photos that lose their colour
SOFT = 0.4  # the share that are shown at a lower resolution
ROUGH = 0.25  # the share that get grain and halos, as from a cheap camera
WEATHER = 0.19  # the share shown at night, in haze or in snow
SKETCHES = 1 / 32  # the share drawn as lines, and again as gray blocks


def augment(canvases: Tensor, surfaces: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Change a batch, and put its targets on the network's grids.

    (N, S, S, 3) bytes, (N, 12, 12, C), (N, 48, 48, 3) -> floats from 0 to 255, (N, 64, C), (N, 3, 16, 16).
    """
    parts = (part.permute(0, 3, 1, 2).split(GROUP) for part in (canvases, surfaces, masks))
    canvases, surfaces, maps = map(torch.cat, zip(*map(_reframe, *parts), strict=True))
    pixels = canvases.permute(0, 2, 3, 1) / 255
    weathered = torch.randperm(len(pixels))[: int(WEATHER * len(pixels))]
    pixels[weathered] = _weather(pixels[weathered], maps[weathered])
    pixels = _regrade(pixels)
    count = int(SKETCHES * len(pixels))
    if count:
        gray = (pixels[: 2 * count] @ pixels.new_tensor(LUMA))[:, None]
        pixels[: 2 * count] = torch.cat([_lines(gray[:count]), _blocks(gray[count:])])[:, 0, :, :, None]
    return pixels.mul_(255), surfaces, maps


def on_network_grids(surfaces: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Resize the targets: (N, C, rows, columns) and (N, 3, rows, columns) -> (N, 64, C) and (N, 3, 16, 16)."""
    resized: Tensor = F.interpolate(surfaces.float(), GRID, mode="bilinear", antialias=True)
    return resized.flatten(2).mT, F.adaptive_avg_pool2d(masks.float(), MAP_SIDE)


def _reframe(canvases: Tensor, surfaces: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Crop, flip, soften and roughen a group, with its channels first."""
    parts = [canvases, surfaces, masks]
    tokens = surfaces.shape[-1]
    if _chance(0.6):
        for axis in (2, 3):
            kept = tokens - int(torch.randint(LARGEST_TRIM + 1, ()))
            start = int(torch.randint(tokens - kept + 1, ()))
            parts = [
                part.narrow(axis, start * part.shape[axis] // tokens, kept * part.shape[axis] // tokens)
                for part in parts
            ]
    if _chance(0.5):
        parts = [part.flip(3) for part in parts]
    canvases, surfaces, masks = parts
    if _chance(SOFT):
        canvases = _resize(canvases, torch.randint(SIDE // 2, SIDE, [2]).tolist())
    if _chance(ROUGH):
        canvases = _roughen(canvases)
    return _resize(canvases, [SIDE, SIDE]), *on_network_grids(surfaces, masks)


def _roughen(canvases: Tensor) -> Tensor:
    """Oversharpen, and add grain that is stronger near edges, as compression's is: (N, 3, H, W) bytes."""
    pixels = canvases.float()
    edges = pixels - F.avg_pool2d(pixels, 3, stride=1, padding=1, count_include_pad=False)
    sharpening, grain = torch.rand(2, len(pixels), 1, 1, 1).to(pixels)
    noise = torch.randn_like(pixels[:, :1]) * grain * (5 + edges.abs() / 2)
    rough: Tensor = pixels + 1.5 * sharpening * edges + noise
    return rough.clamp_(0, 255).round_().to(canvases.dtype)


def _weather(pixels: Tensor, maps: Tensor) -> Tensor:
    """Show a third of the photos each at night, in haze and in snow: (N, S, S, 3) from 0 to 1."""
    _, sky, ground = F.interpolate(maps, SIDE, mode="bilinear")[..., None].unbind(1)
    strength = 0.4 + 0.55 * torch.rand(len(pixels), 1, 1, 1).to(pixels)
    patches = F.interpolate(torch.rand(len(pixels), 1, 5, 5).to(pixels), SIDE, mode="bilinear")[:, 0, :, :, None]
    tint = 1 + 0.2 * torch.randn(len(pixels), 1, 1, 3).to(pixels)
    night, haze, snow = (slice(first, None, 3) for first in range(3))

    lamps = (0.15 + patches[night].square()) * tint[night]
    pixels[night] *= torch.lerp(lamps, 0.4 * (1 - strength[night]), sky[night])
    pixels[night] += 0.012 * torch.randn_like(patches[night])
    distance = torch.maximum(sky[haze], torch.linspace(0.85, 0.25, SIDE).to(pixels)[:, None, None])
    pixels[haze] = pixels[haze].lerp(pixels.new_tensor(0.78), strength[haze] * distance)
    gray = pixels[snow].mean(3, keepdim=True)
    pixels[snow] = pixels[snow].lerp(gray, strength[snow]).lerp(0.75 + gray / 4, strength[snow] * ground[snow])
    return pixels.clamp_(0, 1)


def _resize(canvases: Tensor, size: list[int]) -> Tensor:
    """Resize canvases: as bytes on a CPU, which is fastest, and as floats on a GPU, which takes nothing else."""
    pixels = canvases.contiguous(memory_format=torch.channels_last) if canvases.is_cpu else canvases.float()
    resized: Tensor = F.interpolate(pixels, size, mode="bicubic", antialias=True)
    return resized


def _regrade(pixels: Tensor) -> Tensor:
    """Give each photo another saturation, white balance, tone curve and exposure: (N, S, S, 3) from 0 to 1."""
    saturation, colour, curve, exposure = torch.rand(4, len(pixels), 1, 1).to(pixels)
    keeps_colour = colour > GRAY
    saturation = torch.where(keeps_colour, 0.4 + saturation, 0)
    balance = torch.where(keeps_colour, 1 + 0.06 * torch.randn(len(pixels), 1, 3).to(pixels), 1)
    mixing = torch.lerp(pixels.new_tensor(LUMA)[:, None], torch.eye(3).to(pixels), saturation)
    tones = pixels.flatten(1, 2) @ (mixing * balance * (0.8 + 0.45 * exposure))
    tones = tones.clamp_(0, 1)
    return torch.lerp(tones, tones.square(), 1.6 * curve - 0.7).view(pixels.shape)


def _lines(gray: Tensor) -> Tensor:
    """Draw the strongest edges dark on white, as a pencil would: (N, 1, S, S) -> the same."""
    edges = torch.hypot(*torch.gradient(_blur(gray), dim=(2, 3)))
    threshold = edges.flatten(1).quantile(0.78 + 0.17 * float(torch.rand(())), dim=1)[:, None, None, None]
    return 1 - ((edges / (threshold + 1e-4) - 0.9) * 4).clamp(0, 1)


def _blocks(gray: Tensor) -> Tensor:
    """Draw the masses in a few flat tones, without detail: (N, 1, S, S) -> the same."""
    masses = F.interpolate(F.avg_pool2d(_blur(gray), 8), SIDE, mode="bicubic")
    return F.layer_norm(masses, [SIDE, SIDE]).add(torch.rand(())).floor().clamp(-2, 2) / 5 + 0.5


def _blur(gray: Tensor) -> Tensor:
    return F.avg_pool2d(gray, 3, stride=1, padding=1, count_include_pad=False)


def _chance(probability: float) -> bool:
    return bool(torch.rand(()) < probability)
