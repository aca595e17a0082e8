"""One unit vector for each picture, for clustering and for other people's vector databases.

Near its minimum, PCD is the squared distance between the two images' u, which have about one length. The other terms
are squared distances between unit vectors already. So the three, side by side, give the blend as one inner product.
"""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, MODES
from sceneseek.signals.codes import Codes
from sceneseek.signals.model import Model
from sceneseek.signals.scp import pyramid

MOST_PATTERNS = 512  # with more, β is too long to include, and the texture takes its share


def embedding(model: Model, codes: Codes) -> Tensor:
    layout, structure = codes.of(model.layout), codes.of(model.structure)
    shares = MODES[DEFAULT_MODE].shares(DEFAULT_WEIGHT)
    weights = {term: shares.get(term, 0) * scale.balance * scale.typical for term, scale in model.scales.items()}
    parts = {"layout": layout.y @ _metric(model), "texture": model.structure.texture.directions(structure.summary)}
    if (patterns := len(model.structure.scp.patterns)) <= MOST_PATTERNS:
        parts["structure"] = pyramid.expand(structure.levels, structure.slots)[:, :, :patterns].flatten(1)
    else:
        weights["texture"] += weights["structure"]
    # Unrelated photos are 2 apart in the centred parts, and nearer in β, which is never negative.
    weights["structure"] *= 2 / model.scales["structure"].typical
    return F.normalize(torch.cat([weights[term] ** 0.5 * F.normalize(part) for term, part in parts.items()], 1))


@functools.lru_cache(1)
def _metric(model: Model) -> Tensor:
    """Takes y to coordinates in which distances are those between the u: (J, J)."""
    values, vectors = torch.linalg.eigh(model.layout.dcm.overlap())
    return torch.as_tensor(vectors * values.clamp(min=0).sqrt() @ vectors.T)
