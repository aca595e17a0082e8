"""Fits what ranking needs to the codes of training photos: the summary of β, the blend's balance and the sketches."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.research.training.calibration import calibrate, random_block
from sceneseek.research.training.photos import TrainingSet
from sceneseek.research.training.recipes import Recipe
from sceneseek.research.training.run import Run
from sceneseek.schemas.grids import CELLS
from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, MODES
from sceneseek.signals.closeness import Calibration
from sceneseek.signals.codes import Codes
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm.cells import CellCoding
from sceneseek.signals.dcm.learned import Mapped
from sceneseek.signals.dcm.model import DistributionCoding
from sceneseek.signals.interface import Signal
from sceneseek.signals.layout import Layout, LayoutCode
from sceneseek.signals.linalg import principal_components
from sceneseek.signals.mapped_layout import MappedLayout
from sceneseek.signals.maps import MapDistance
from sceneseek.signals.model import Model, Scale
from sceneseek.signals.query import Query
from sceneseek.signals.scp import pyramid, texture
from sceneseek.signals.scp.geometry import PATTERNS
from sceneseek.signals.scp.model import CovariancePatterns
from sceneseek.signals.scp.texture import Texture
from sceneseek.signals.sketch import Compression
from sceneseek.signals.structure import Structure, StructureCode

SAMPLE = 24_000  # the number of photos that ranking is fitted on
PATTERN_SAMPLE = 4096  # the number of those photos that the basis of the patterns is fitted on
WHITENING = 0.3  # each texture component is divided by its variance to this power; 0.5 would whiten fully
MAP_DISTANCE = MapDistance(small_subject=0.2, sharpening=0.75, scenery=3.3, scenery_fade=0.08)
# Canvases are square, and so are many training photos. They take these shapes at random, as a library has them.
ASPECTS = (3 / 2, 3 / 2, 3 / 2, 4 / 3, 4 / 3, 4 / 3, 16 / 9, 16 / 9, 5 / 2, 1, 3 / 4, 3 / 4, 2 / 3, 9 / 16)
UNFITTED = Compression(*torch.zeros(3, 0))  # a placeholder for a sketch's compression, until that has been fitted


def train_ranking(
    photos: TrainingSet, dcm: DistributionCoding, scp: CovariancePatterns, recipe: Recipe, run: Run
) -> Model:
    """Encode a sample of the photos with a trained DCM and SCP, and fit the rest of a model to their codes."""
    run.seed("ranking")
    sample = photos.pick(SAMPLE)
    layout = Layout(dcm, UNFITTED)
    signal: Signal[Any] = MappedLayout(layout, MAP_DISTANCE, UNFITTED) if isinstance(dcm, Mapped) else layout
    numbers = sample.tensor_split(math.ceil(len(sample) / 128))
    layouts, pyramids = [], []
    for batch in run.track("Ranking", numbers, len(numbers)):
        aspects = torch.tensor(ASPECTS, device=photos.device)[torch.randint(len(ASPECTS), [len(batch)])]
        layouts.append(signal.encode(photos.read(batch), aspects))
        slots, levels = _pyramid(scp, normalise_contrast(photos.read_gray(batch, recipe.side)), recipe.side)
        pyramids.append(StructureCode(levels[:, :0], slots, levels))  # without a summary, until that has been fitted
    structure = Structure(scp, _fit_texture(pyramids, recipe.patterns), UNFITTED, recipe.side)
    summarised = [replace(part, summary=structure.texture.summarise(part.levels, part.slots)) for part in pyramids]
    codes = Codes({signal.name: signal.code.join(layouts), structure.name: StructureCode.join(summarised)})

    unscaled = Model({signal.name: signal, structure.name: structure}, {}, Calibration([]))
    model = _balance(unscaled, codes, recipe.emphasis)
    signal = layout = replace(layout, compression=_fit_layout_sketch(dcm, codes.of(layout), recipe.sketch["layout"]))
    if model.mapped:
        signal = MappedLayout(layout, MAP_DISTANCE, _fit_map_sketch(model, model.mapped, codes, recipe.sketch["maps"]))
    structure = replace(structure, compression=_fit_structure_sketch(model, codes, recipe.sketch["structure"]))
    return replace(model, signals={signal.name: signal, structure.name: structure}, calibration=calibrate(model, codes))


def _pyramid(scp: CovariancePatterns, canvases: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Encode training canvases so that their slots and levels are like those of photos on a canvas of `side`."""
    if canvases.shape[-1] == side:
        return scp.encode(canvases)
    # Half the canvas at half the stride has about as many regions as a photo gets when it is encoded. Soft and
    # small photos use other patterns than sharp ones, and the projections must cover those too.
    sharp, soft = canvases.chunk(2)
    sharp_codes = scp.encode(sharp, math.ceil(scp.descent.stride / 2))
    soft_codes = scp.encode(F.interpolate(soft[:, None], side, mode="bicubic")[:, 0])
    slots, levels = map(torch.cat, zip(sharp_codes, soft_codes, strict=True))
    return slots, levels


def _fit_texture(batches: list[StructureCode], patterns: int) -> Texture:
    """Fit the two projections of `Texture`: a basis for the patterns, and then the pyramid's principal components."""
    moments = batches[0].levels.new_zeros(patterns, patterns)
    for part in batches[: PATTERN_SAMPLE // 128]:
        bins = pyramid.expand(part.levels, part.slots)[:, 1:, :patterns].flatten(0, 1)
        moments.addmm_(bins.T, bins)
    basis = F.pad(torch.linalg.eigh(moments)[1][:, -texture.PATTERN_COMPONENTS :], (0, 0, 0, PATTERNS - patterns))
    projected = torch.cat([pyramid.project(part.levels, part.slots, basis).flatten(1) for part in batches])
    mean = projected.mean(0)
    variances, components = principal_components(projected.sub_(mean), texture.COMPONENTS)
    return Texture(basis, mean, components, (variances[: texture.TEXTURE_COMPONENTS] / variances[0]) ** -WHITENING)


def _balance(model: Model, codes: Codes, emphasis: Mapping[str, float]) -> Model:
    """Give the terms the same spread, then scale so that unrelated photos are 1 apart in the default mode."""
    query, scales = Query(model, codes[:128]), {}
    for term, weight in emphasis.items():
        distances = query.term(term, codes[128:512])
        low, typical, high = distances.quantile(distances.new_tensor([0.1, 0.5, 0.9])).tolist()
        scales[term] = Scale(typical, balance=weight / (high - low))
    shares = MODES[DEFAULT_MODE].shares(DEFAULT_WEIGHT)
    unrelated = sum(shares[term] * scale.balance * scale.typical for term, scale in scales.items())
    return replace(
        model, scales={term: Scale(scale.typical, scale.balance / unrelated) for term, scale in scales.items()}
    )


def _fit_layout_sketch(dcm: DistributionCoding, code: LayoutCode, length: int) -> Compression:
    pairs = zip(code.evidence.split(1024), code.y.split(1024), strict=True)
    queries = torch.cat([dcm.query_features(dcm.expand(evidence), y, None) for evidence, y in pairs])
    if isinstance(dcm, CellCoding):
        masks = (torch.rand(len(code), CELLS) < 0.4).to(code.y)
        queries = torch.cat([queries, dcm.query_features(dcm.expand(code.evidence), code.y, masks)])
    return Compression.fit(queries, dcm.candidate_features(code.y), length)


def _fit_map_sketch(model: Model, signal: MappedLayout, codes: Codes, length: int) -> Compression:
    """Fit the maps' sketch for the default blend, over the whole frame and, with less weight, within masks."""
    code, factors = codes.of(signal), Query(model, codes).factors
    queries = [signal.compare(code, None).features(factors)]
    for start in range(0, len(code) // 4, 16):
        queries.append(signal.compare(code[start : start + 16], random_block(3, 4)).features(factors))
    return Compression.fit(torch.cat(queries), signal.candidate_features(code), length)


def _fit_structure_sketch(model: Model, codes: Codes, length: int) -> Compression:
    """Fit the structure's sketch for Eq. 20 alone and for the default blend, with equal weight."""
    factors = Query(model, codes).factors
    projection, summary = model.structure.texture, codes.of(model.structure).summary
    alone = projection.query_features(summary, 1.0, 0.0)
    blended = projection.query_features(summary, factors["structure"], factors["texture"])
    candidates = projection.candidate_features(summary)
    centred = (candidates - candidates.mean(0))[:512]
    queries = torch.cat([features / (features[:512] @ centred.T).std() for features in (alone, blended)])
    return Compression.fit(queries, candidates, length)
