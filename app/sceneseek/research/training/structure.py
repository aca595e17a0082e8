"""Trains SCP, the `structure` signal. Equations are numbered as in its paper, and docs/method.md explains them.

First it learns the dictionary D, whose 16 atoms describe small patches (Eq. 17). A region of a photo then has a
covariance Σ of those atoms' coefficients. k-means clusters these into patterns, and Eq. 19 refines the patterns so
that a mixture Θ of a few of them comes close to each Σ.
"""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from sceneseek.research.training.photos import TrainingSet
from sceneseek.research.training.recipes import Recipe
from sceneseek.research.training.run import Run
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.linalg import principal_components
from sceneseek.signals.scp import learning
from sceneseek.signals.scp.geometry import ATOMS, COMPONENTS, PATTERNS, REGION
from sceneseek.signals.scp.model import CovariancePatterns, Descent
from sceneseek.signals.scp.regions import by_region, patches, region_covariances

BATCH = 768  # photos
DICTIONARY_STEPS = 40
CLUSTER_STEPS = 40
# Two dozen short steps give most of the fall in divergence. Many more push the patterns to extremes, which ranks worse.
PATTERN_STEPS = 24
STEP_LENGTH = 0.1  # the length of the first pattern step; later ones shrink linearly


def train_structure(photos: TrainingSet, recipe: Recipe, run: Run) -> tuple[CovariancePatterns, dict[str, float]]:
    """Train the model. Returns it with the held-out divergence of Θ from Σ before and after Eq. 19."""

    def normalised(photo_indices: Tensor) -> Tensor:
        return normalise_contrast(photos.read_gray(photo_indices, recipe.side))

    def covariances_of(photo_indices: Tensor) -> Tensor:
        """Compute Σ for the regions of some photos, without overlaps: (regions, atoms, atoms)."""
        return torch.cat(
            [
                region_covariances(normalised(some), model.filters, REGION).flatten(0, 2)
                for some in photo_indices.split(256)
            ]
        )

    model = _learn_dictionary(lambda: normalised(photos.pick(128)), recipe.descent, run)
    held_out = covariances_of(photos.held_out[:BATCH])

    run.seed("SCP start")
    sample = covariances_of(photos.pick(BATCH))
    _, components = principal_components((sample - sample.mean(0)).flatten(1), COMPONENTS)
    state = {
        "patterns": sample[torch.randperm(len(sample))[: recipe.patterns]],
        "counts": sample.new_ones(recipe.patterns),
    }
    for _ in run.steps("SCP clusters", CLUSTER_STEPS, state):
        batch = covariances_of(photos.pick(BATCH))
        # Old counts decay, since they were made for centres that have moved.
        counts = state["counts"].mul(0.8).clamp(min=1)
        state["patterns"], state["counts"] = learning.cluster_step(state["patterns"], counts, batch, components)
    model = replace(model, patterns=state["patterns"], components=components)

    before = _divergence(model, held_out)
    for step in run.steps("SCP patterns", PATTERN_STEPS, state):
        regions = replace(model, patterns=state["patterns"]).infer(covariances_of(photos.pick(BATCH)))
        state["patterns"] = learning.pattern_step(state["patterns"], regions, STEP_LENGTH * (1 - step / PATTERN_STEPS))
    model = replace(model, patterns=state["patterns"])
    return model, {"held_out_divergence_before": before, "held_out_divergence": _divergence(model, held_out)}


def _learn_dictionary(draw: Callable[[], Tensor], descent: Descent, run: Run) -> CovariancePatterns:
    """Learn D, and return it in a model whose patterns are still all the identity."""
    run.seed("SCP dictionary")
    variances, directions = principal_components(patches(draw()).flatten(0, 2), ATOMS)
    # Patterns and components are only placeholders here. With identity patterns, no atom is favoured.
    identity = torch.eye(ATOMS).to(variances).expand(PATTERNS, -1, -1) / ATOMS
    model = CovariancePatterns(directions.T, variances.sqrt(), identity, identity.flatten(1)[:COMPONENTS], descent)
    state = {"dictionary": model.dictionary}
    for _ in run.steps("SCP dictionary", DICTIONARY_STEPS, state):
        model = replace(model, dictionary=state["dictionary"])
        canvases = draw()
        # Solve for the patches' coefficients with D fixed (Eq. 10), and then move D to fit them (Eq. 17).
        x = by_region(patches(canvases), REGION).flatten(0, 2)
        shrinkage = model.solve_coefficients(region_covariances(canvases, model.filters, REGION).flatten(0, 2))
        coefficients = model.spreads[:, None] * (shrinkage @ (model.filters @ x))
        x, coefficients = (values.transpose(0, 1).flatten(1) for values in (x, coefficients))
        state["dictionary"] = learning.dictionary_step(model.dictionary, x, coefficients)
    run.seed("SCP spreads")  # the standard deviation of each atom's coefficient
    model = replace(model, dictionary=state["dictionary"])
    return replace(model, spreads=model.spreads * (patches(draw()).flatten(0, 2) @ model.filters.T).std(0))


def _divergence(model: CovariancePatterns, covariances: Tensor) -> float:
    """Measure how far Θ is from Σ. One round without sparsity fits Σ as observed, so that all recipes compare."""
    regions = replace(model, descent=replace(model.descent, rounds=1, sparsity=0.0)).infer(covariances)
    return float(learning.divergence(model.patterns, regions, torch.linalg.inv(covariances)))
