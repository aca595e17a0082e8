"""Checks the index and the device for `sceneseek doctor`."""

import torch

from sceneseek.catalog import images
from sceneseek.catalog.catalog import Catalog
from sceneseek.imaging.canvas import Canvases
from sceneseek.imaging.formats import camera_support
from sceneseek.runtime.kernels import has_kernels
from sceneseek.schemas.records import Finding
from sceneseek.search.searcher import Searcher
from sceneseek.signals.encoder import Encoder


def check_index(catalog: Catalog, searcher: Searcher) -> Finding:
    """Check that the index has as many images as the database."""
    with catalog.database.snapshot() as connection:
        indexed, present = len(searcher.current(connection)[1]), images.count(connection)
    if indexed == present:
        return Finding(subject="index", detail=f"{indexed} images")
    remedy = f"delete {catalog.settings.home / 'index'}, which is then rebuilt"
    return Finding(subject="index", detail=f"{indexed} images, and the database has {present}", remedy=remedy)


def check_device(encoder: Encoder) -> Finding:
    """Check that the device can encode a picture, and note any missing kernels or camera formats."""
    name = torch.cuda.get_device_name(encoder.device) if encoder.device.type == "cuda" else "CPU"
    try:
        black = {canvas: torch.zeros(canvas.shape).byte().numpy() for canvas in encoder.canvases}
        codes = encoder.encode([Canvases(black, aspect=1)])
        failure = None if codes.of(encoder.model.layout).y.isfinite().all() else "its codes are not finite"
    except RuntimeError as error:
        failure = str(error).splitlines()[0]
    if failure:
        remedy = "set SCENESEEK_DEVICE=cpu, or reinstall torch for this GPU"
        return Finding(subject="device", detail=f"{name} cannot encode: {failure}", remedy=remedy)
    kernels = "" if has_kernels(encoder.device.type) else ", without fused kernels"
    camera = "" if camera_support() else "; HEIC and RAW need the extra `camera`"
    return Finding(subject="device", detail=name + kernels + camera)
