"""Why a stored image matches a query."""

import base64
import io
import math

import torch
from torch import Tensor

from sceneseek.dcm.inference import infer
from sceneseek.dcm.tiled import GRID, Tiled
from sceneseek.explanation import BARS, orientations, structure_colours
from sceneseek.imaging.canvas import Box, Photo
from sceneseek.model import Model, grade
from sceneseek.records import Bar, Explanation, View
from sceneseek.search.examples import Example, Examples


def explain(examples: Examples, query: Example, match: int | None, crop: Box | None, mirrored: bool) -> Explanation:
    model, photo, cells = examples.coder.encoder.model, examples.photo(query, crop), None
    if match is None:
        return Explanation(cells=None, query=_view(model, photo), match=None)
    if isinstance(dcm := model.dcm, Tiled):
        graded = _graded(model, photo)
        y = infer(dcm, dcm.observe(graded.flip(2) if mirrored else graded))
        divergences = dcm.cell_divergences(y, examples.codes(match)[0].y)[0] + 1e-6
        cells = (divergences / divergences.sum()).view(GRID, GRID).tolist()
    return Explanation(cells=cells, query=_view(model, photo), match=_view(model, examples.photo(match)))


def _graded(model: Model, photo: Photo) -> Tensor:
    return grade(torch.tensor(photo.canvas, device=model.typical.device)[None])


def _view(model: Model, photo: Photo) -> View:
    graded = _graded(model, photo)[0]
    x0, y0, x1, y1 = photo.area
    width, height = (x1 - x0) * photo.size[0], (y1 - y0) * photo.size[1]
    angles, strengths = (values.flatten().tolist() for values in orientations(graded))
    bars = [
        Bar(
            x=x0 + (x1 - x0) * (n % BARS + 0.5) / BARS,
            y=y0 + (y1 - y0) * (n // BARS + 0.5) / BARS,
            angle=math.degrees(math.atan2(height * math.sin(angle), width * math.cos(angle))),  # the canvas is square
            strength=strength,
        )
        for n, (angle, strength) in enumerate(zip(angles, strengths, strict=True))
    ]
    png = io.BytesIO()
    structure_colours(model.scp, graded).save(png, "PNG")
    return View(
        area=photo.area, bars=bars, structure_map=f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    )
