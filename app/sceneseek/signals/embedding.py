"""Makes one unit vector for each picture, for clustering and for other people's vector databases.

Near its minimum, PCD is the squared distance between the two images' u = Wᵀy, and all u have about the same length.
The other terms are squared distances between unit vectors already. So all those vectors, concatenated, give the blend
as one inner product.
"""

import functools
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, MODES
from sceneseek.signals.codes import Codes
from sceneseek.signals.mapped_layout import WIDEST, MappedCode, MappedLayout
from sceneseek.signals.model import Model
from sceneseek.signals.query import Query
from sceneseek.signals.scp import pyramid

MOST_PATTERNS = 512  # with more patterns, β is too long to include, and its share goes to the texture


def embedding(model: Model, codes: Codes) -> Tensor:
    """Set each term's vector side by side, scaled by its share of the default blend: (N, D)."""
    layout, structure = codes.of(model.layout), codes.of(model.structure)
    shares = MODES[DEFAULT_MODE].shares(DEFAULT_WEIGHT)
    weights = {term: shares.get(term, 0) * scale.balance * scale.typical for term, scale in model.scales.items()}
    parts = {"layout": layout.y @ _metric(model), "texture": model.structure.texture.directions(structure.summary)}
    patterns = len(model.structure.scp.patterns)
    if patterns <= MOST_PATTERNS:
        parts["structure"] = pyramid.expand(structure.levels, structure.slots)[:, :, :patterns].flatten(1)
    else:
        weights["texture"] += weights["structure"]
    # Unrelated photos are 2 apart in the centred parts, and nearer in β, which is never negative.
    weights["structure"] *= 2 / model.scales["structure"].typical
    rows = [weights[term] ** 0.5 * F.normalize(part) for term, part in parts.items()]
    if model.mapped:
        rows.append(_maps_and_shape(model.mapped, codes.of(model.mapped), Query(model, codes).factors))
    return F.normalize(torch.cat(rows, 1))


def _maps_and_shape(signal: MappedLayout, code: MappedCode, factors: Mapping[str, float]) -> Tensor:
    """Make the part for the maps and the shape. Its norm varies, so a last coordinate pads that to a constant."""
    maps, shape = 2 * factors["maps"], 2 * factors["shape"]  # since unrelated photos are 2 apart in the other parts
    rows = torch.cat([maps**0.5 * signal.distance.vectors(code.maps), shape**0.5 * code.shape], 1)
    longest = maps * (1 + signal.distance.scenery) + shape * WIDEST**2
    return torch.cat([rows, (longest - rows.square().sum(1, keepdim=True)).clamp(min=0).sqrt()], 1)


@functools.lru_cache(1)
def _metric(model: Model) -> Tensor:
    """Find the matrix that takes y to coordinates in which distances are those between the u: (J, J)."""
    values, vectors = torch.linalg.eigh(model.layout.dcm.overlap())
    return torch.as_tensor(vectors * values.clamp(min=0).sqrt() @ vectors.T)
