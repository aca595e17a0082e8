"""Draws the papers' figures, for any model."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from torch import Tensor

from sceneseek.research.evaluation.datasets import Dataset, photos_in
from sceneseek.schemas.grids import CELLS, GRID
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm import tiled, whole
from sceneseek.signals.dcm.learned import Mapped, NetworkCoding
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.legacy.unmapped import Learned
from sceneseek.signals.scp.colours import structure_colours

SHOWN, SCORED = 6, 256  # the numbers of photos that are drawn, and that statistics are taken over
EXAGGERATION = 12  # the factor on the tiled model's u in samples, since gain control leaves u too small to see


def draw_figures(encoder: Encoder, folder: Path, output: Path, seed: int = 0) -> Iterator[Path]:
    """Save each figure into `output`, and yield its path. `encoder` must be on the CPU."""
    torch.manual_seed(seed)
    paths = photos_in(folder)
    figures = Figures(encoder, Dataset([paths[n] for n in torch.randperm(len(paths))[:SCORED]]))
    output.mkdir(parents=True, exist_ok=True)
    # A network's features cannot be drawn as pixels, so its subject map stands in for the two figures that need that.
    model_specific = ["subject"] if encoder.model.map_names else ["eigenvectors", "samples"]
    for name in ("dictionary", "units", "leading_units", *model_specific, "likelihood", "patterns", "structure"):
        file = output / f"{name.replace('_', '-')}.png"
        getattr(figures, name)().savefig(file, dpi=110)
        yield file


class Figures:
    def __init__(self, encoder: Encoder, photos: Dataset) -> None:
        layout, structure = encoder.model.layout, encoder.model.structure
        self._dcm, self._scp = layout.dcm, structure.scp
        self._codes = encoder.encode(photos.read(encoder.canvases)).of(layout)
        shown = Dataset(photos.sources[:SHOWN])
        self._structure_canvases, self._layout_canvases = shown.pixels(structure.canvas), shown.pixels(layout.canvas)

    def dictionary(self) -> Figure:
        """DCM Figure 1."""
        if isinstance(self._dcm, NetworkCoding):
            filters = self._dcm.network["stem.linear.weight"].view(4, 8, 4, 4, 3)
            return _grid("The network's first filters", 0.5 + filters / (2 * filters.abs().max()))
        if isinstance(self._dcm, tiled.Tiled):
            return _grid("The filters that every patch shares", self._dcm.filters.view(2, -1, tiled.PATCH, tiled.PATCH))
        return _grid("96 of the vectors b", self._atoms[torch.randperm(len(self._atoms))[:96]].unflatten(0, (8, 12)))

    def units(self) -> Figure:
        """DCM Figure 2."""
        used = self._codes.y.abs().mean(0).argsort(descending=True)[:24]
        return _grid(
            "The most used covariance units: red raises variance, blue lowers it",
            self._dcm.units[used].unflatten(0, (4, 6)),
            self._bars,
        )

    def leading_units(self) -> Figure:
        """DCM Figure 4."""
        sums = torch.stack(
            [_strongest(self._codes.y[:SHOWN], count) @ self._dcm.units for count in (1, 2, 3, 6, 20)], 1
        )
        return _grid("log C from the 1, 2, 3, 6 and 20 most active units", self._beside_photos(sums), self._bars)

    def eigenvectors(self) -> Figure:
        """DCM Figure 5."""
        vectors = (self._spectrum(y)[1][[-1, -2, -3, -4, 3, 2, 1, 0]] for y in self._codes.y[:SHOWN])
        return _grid(
            "Eigenvectors of log C: the four most expanded, then the four most contracted",
            self._beside_photos(list(vectors)),
        )

    def samples(self) -> Figure:
        """DCM Figure 6."""
        return _grid(
            "Samples from C(y)",
            self._beside_photos([[self._sample(y) for _ in range(5)] for y in self._codes.y[:SHOWN]]),
        )

    def subject(self) -> Figure:
        if isinstance(self._dcm, Mapped):
            _, maps = self._dcm.observe_with_maps(self._layout_canvases)
            return _grid(
                "Where the network sees the subject, the sky and the ground", [self._layout_canvases, *maps.unbind(1)]
            )
        assert isinstance(self._dcm, Learned)
        return _grid(
            "Where the network sees the subject", [self._layout_canvases, self._dcm.subject(self._layout_canvases)]
        )

    def likelihood(self) -> Figure:
        """DCM Figure 3."""
        y = self._codes.y
        figure = Figure((9, 3.5), layout="constrained")
        counts = torch.linspace(0, y.shape[1], 21).long()
        evidence = self._dcm.expand(self._codes.evidence)
        gains = torch.stack([-self._dcm.misfit(evidence, _strongest(y, int(count)))[0] for count in counts])
        histogram, curve = figure.subplots(1, 2)
        histogram.hist(y.flatten().numpy(), 61, log=True)
        histogram.set(xlabel="y", ylabel="count")
        curve.errorbar(counts.numpy(), gains.mean(1).numpy(), gains.std(1, correction=0).numpy())
        curve.set(xlabel="most active units kept", ylabel="log likelihood over white noise, nats")
        return figure

    def patterns(self) -> Figure:
        """SCP Figure 3."""
        atoms = self._scp.dictionary.T.reshape(2, 8, 5, 5)
        patterns = self._scp.patterns[torch.randperm(len(self._scp.patterns))[:40]]
        return _grid("The atoms of D, and 40 of the covariance patterns", [*atoms, *patterns.unflatten(0, (5, 8))])

    def structure(self) -> Figure:
        """SCP Figure 4."""
        return _grid(
            "Structure as colour",
            [
                self._structure_canvases,
                [structure_colours(self._scp, canvas) for canvas in normalise_contrast(self._structure_canvases)],
            ],
        )

    @cached_property
    def _atoms(self) -> Tensor:
        """Each direction b as a picture, (K, S, S). A tiled filter is drawn in the middle of its cell."""
        dcm = self._dcm
        if isinstance(dcm, whole.WholeImage):
            return _pictures(dcm, dcm.dictionary)
        assert isinstance(dcm, tiled.Tiled)
        shapes = _patches(dcm)
        tiles = torch.cat(
            [F.pad(shapes, (3, 2, 3, 2)), F.interpolate(shapes, scale_factor=2), shapes.new_ones(1, 1, 10, 10)]
        )
        cells = torch.eye(CELLS).view(1, -1, GRID, GRID)
        return torch.einsum("fcyx,fcij->fcyixj", cells, tiles).reshape(-1, 10 * GRID, 10 * GRID)

    @cached_property
    def _segments(self) -> tuple[Tensor, Tensor]:
        """The two ends of a bar along each atom, placed at its centre; and how strongly each atom is oriented."""
        energy = self._atoms.square() / self._atoms.square().sum((1, 2), keepdim=True)
        axis = (torch.arange(self._atoms.shape[1]) + 0.5) / self._atoms.shape[1]
        centres = torch.stack([energy.sum(1) @ axis, energy.sum(2) @ axis], 1)
        power = torch.fft.fft2(self._atoms).abs().square()
        fx = torch.fft.fftfreq(self._atoms.shape[1])
        wave = (power * torch.sgn(torch.complex(fx, fx[:, None])).square()).sum((1, 2)) / power.sum((1, 2))
        along = wave.angle() / 2 + math.pi / 2
        half = 0.07 * torch.stack([along.cos(), along.sin()], 1)
        return torch.stack([centres - half, centres + half], 1), wave.abs()

    def _bars(self, axes: Any, u: Tensor) -> None:
        """Draw a vector u as coloured bars, one for each of its strongest atoms. For a network, draw a heat map."""
        if isinstance(self._dcm, NetworkCoding):  # its last channel is the subject's map
            figure = self._dcm.by_position(u[None])[0, -1].view(self._dcm.grid, -1)
            axes.imshow(figure.numpy(), cmap="RdBu_r", norm=CenteredNorm())
            return
        segments, oriented = self._segments
        weights = u * oriented
        order = weights.abs().argsort()[-300:]
        limit = float(weights.abs().max()) + 1e-9
        axes.add_collection(
            LineCollection(
                list(segments[order].numpy()),
                array=weights[order].numpy(),
                cmap="RdBu_r",
                clim=(-limit, limit),
                linewidths=1.5,
            )
        )
        axes.set(xlim=(0, 1), ylim=(1, 0), aspect=1)

    def _spectrum(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """The eigenvalues of log C, ascending, and its eigenvectors as pictures."""
        dcm = self._dcm
        if isinstance(dcm, whole.WholeImage):
            values, vectors = torch.linalg.eigh(dcm.log_covariance(y))
            return values, _pictures(dcm, vectors)
        values, order = (y @ dcm.units).sort()
        return values, self._atoms[order]

    def _sample(self, y: Tensor) -> Tensor:
        dcm = self._dcm
        if isinstance(dcm, tiled.Tiled):
            u = dcm.by_position(y[None] @ dcm.units)[:, tiled.FILTERS : 2 * tiled.FILTERS].unflatten(2, (GRID, GRID))
            spreads = F.interpolate(EXAGGERATION * u / 2, 60, mode="bilinear").exp()
            return F.conv_transpose2d(spreads * torch.randn_like(spreads), _patches(dcm))[0, 0]
        values, pictures = self._spectrum(y)
        return torch.einsum("k,kij->ij", (values / 2).exp() * torch.randn_like(values), pictures)

    def _beside_photos(self, rows: Any) -> list[list[Tensor]]:
        return [[photo, *row] for photo, row in zip(self._structure_canvases, rows, strict=True)]


def _strongest(y: Tensor, count: int) -> Tensor:
    """Keep only the `count` most active units of y."""
    ranks = y.abs().argsort(dim=1, descending=True).argsort(dim=1)
    return torch.where(ranks < count, y, 0)


def _grid(title: str, rows: Sequence[Any] | Tensor, draw_vector: Any = None) -> Figure:
    """Lay out rows of pictures as a figure. An item that is a vector is drawn by `draw_vector`."""
    figure = Figure((max(7, 1.3 * len(rows[0])), 1.3 * len(rows) + 0.4), layout="constrained")
    figure.suptitle(title)
    for row, cells in zip(rows, figure.subplots(len(rows), len(rows[0]), squeeze=False), strict=True):
        for item, axes in zip(row, cells, strict=True):
            if getattr(item, "ndim", 2) == 1:
                draw_vector(axes, item)
            else:
                axes.imshow(np.asarray(item), cmap="gray")
            axes.set(xticks=[], yticks=[])
    return figure


def _pictures(dcm: whole.WholeImage, directions: Tensor) -> Tensor:
    """Columns in the whitened space as pictures: (K, N) -> (N, S, S)."""
    return (directions.T @ dcm.whitening.pinverse()).view(-1, whole.SIDE, whole.SIDE)


def _patches(dcm: tiled.Tiled) -> Tensor:
    """What each filter responds to, (16, 1, 5, 5)."""
    return dcm.filters.pinverse().T.reshape(-1, 1, tiled.PATCH, tiled.PATCH)
