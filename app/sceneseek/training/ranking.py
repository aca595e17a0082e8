"""What ranking learns from the codes of training photos: the summary of β, the blend's balance and the sketches."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F

from sceneseek.codes import Codes
from sceneseek.dcm import tiled
from sceneseek.dcm.inference import infer
from sceneseek.dcm.model import DistributionCoding
from sceneseek.linalg import principal_components
from sceneseek.model import Model, Terms
from sceneseek.ranking import sketch, texture
from sceneseek.ranking.query import Query, blend_shares
from sceneseek.ranking.sketch import Compression
from sceneseek.ranking.texture import Texture
from sceneseek.scp import pyramid
from sceneseek.scp.geometry import PATTERNS
from sceneseek.scp.model import CovariancePatterns
from sceneseek.training.photos import Photos
from sceneseek.training.run import Run

SAMPLE = 24_000
PATTERN_SAMPLE = 4096
WHITENING = 0.3  # the power of its variance that divides each texture component; 0.5 would be white


def train_ranking(
    photos: Photos, dcm: DistributionCoding, scp: CovariancePatterns, emphasis: Terms[float], run: Run
) -> Model:
    run.seed("ranking")
    sample, parts = photos.pick(SAMPLE), []
    numbers = sample.tensor_split(math.ceil(len(sample) / 128))
    for batch in run.track("Ranking", numbers, len(numbers)):
        canvases = photos.read(batch)
        evidence = dcm.observe(canvases)
        # Half the canvas at half the stride has about as many regions as a photo gets when it is encoded. Soft and
        # small photos use other patterns than sharp ones, and the projections must cover those too.
        sharp, soft = canvases.chunk(2)
        sharp_codes = scp.encode(sharp, math.ceil(scp.descent.stride / 2))
        soft_codes = scp.encode(F.interpolate(soft[:, None], scale_factor=2, mode="bicubic")[:, 0])
        slots, levels = map(torch.cat, zip(sharp_codes, soft_codes, strict=True))
        parts.append(Codes(evidence, infer(dcm, evidence), evidence[:, :0], slots, levels))
    codes = Codes.join(parts)
    projection = _fit_texture(codes)
    codes = replace(codes, summary=torch.cat([projection.summarise(part.levels, part.slots) for part in parts]))

    unfitted = Compression(*codes.y.new_zeros(3, 0))
    model = Model(dcm, scp, projection, codes.y.new_ones(3), codes.y.new_ones(3), unfitted, unfitted)
    model = _balance(model, codes, emphasis)
    return replace(
        model, layout_sketch=_fit_layout_sketch(dcm, codes), structure_sketch=_fit_structure_sketch(model, codes)
    )


def _fit_texture(codes: Codes) -> Texture:
    def in_batches(count: int) -> list[Codes]:
        return [codes[start : start + 128] for start in range(0, min(count, len(codes)), 128)]

    moments = codes.y.new_zeros(PATTERNS, PATTERNS)
    for part in in_batches(PATTERN_SAMPLE):
        bins = pyramid.expand(part.levels, part.slots)[:, 1:].flatten(0, 1)
        moments.addmm_(bins.T, bins)
    basis = torch.linalg.eigh(moments)[1][:, -texture.PATTERN_COMPONENTS :].contiguous()
    projected = torch.cat([pyramid.project(part.levels, part.slots, basis).flatten(1) for part in in_batches(SAMPLE)])
    mean = projected.mean(0)
    variances, components = principal_components(projected.sub_(mean), texture.COMPONENTS)
    return Texture(basis, mean, components, (variances[: texture.TEXTURE_COMPONENTS] / variances[0]) ** -WHITENING)


def _balance(model: Model, codes: Codes, emphasis: Terms[float]) -> Model:
    """Give the three distances the same spread, then scale so that unrelated photos are 1 apart in `blend`."""
    query, candidates = Query(model, codes[:128]), codes[128:512]
    distances = torch.stack([term(candidates).flatten() for term in (query.layout, query.structure, query.texture)])
    low, typical, high = distances.quantile(distances.new_tensor([0.1, 0.5, 0.9]), dim=1)
    balance = distances.new_tensor(emphasis) / (high - low)
    return replace(
        model, typical=typical, balance=balance / (balance * typical @ distances.new_tensor(blend_shares(0.5)))
    )


def _fit_layout_sketch(dcm: DistributionCoding, codes: Codes) -> Compression:
    pairs = zip(codes.evidence.split(1024), codes.y.split(1024), strict=True)
    queries = torch.cat([dcm.query_features(evidence, y, None) for evidence, y in pairs])
    if isinstance(dcm, tiled.Tiled):
        masks = (torch.rand(len(codes), tiled.CELLS) < 0.4).to(codes.y)
        queries = torch.cat([queries, dcm.query_features(codes.evidence, codes.y, masks)])
    return Compression.fit(queries, dcm.candidate_features(codes.y), sketch.LAYOUT_DIMENSIONS)


def _fit_structure_sketch(model: Model, codes: Codes) -> Compression:
    """For Eq. 20 alone and for the default blend, with equal say."""
    blend = Query(model, codes).factors
    alone, blended = (
        model.texture.query_features(codes.summary, *pair) for pair in ((1.0, 0.0), (blend.structure, blend.texture))
    )
    candidates = model.texture.candidate_features(codes.summary)
    centred = (candidates - candidates.mean(0))[:512]
    queries = torch.cat([features / (features[:512] @ centred.T).std() for features in (alone, blended)])
    return Compression.fit(queries, candidates, sketch.STRUCTURE_DIMENSIONS)
