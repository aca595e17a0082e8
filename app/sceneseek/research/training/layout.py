"""Trains the DCM, by inference and learning in turn, on minibatches."""

import math
from typing import Any

import torch
from torch import Tensor

from sceneseek.research.training.photos import TrainingSet
from sceneseek.research.training.recipes import Optimiser, Recipe
from sceneseek.research.training.run import Run
from sceneseek.signals.dcm.inference import infer
from sceneseek.signals.dcm.learning import learning_step, with_parameters
from sceneseek.signals.dcm.model import DistributionCoding

SAMPLE = 20_000  # the number of photos that the starting model is fitted on
SCORED = 2048  # the most photos that the likelihood is measured on
CHECKS = 20  # held-out likelihood is checked about this many times, and the best weights are kept


def train_layout(
    photos: TrainingSet, recipe: Recipe, optimiser: Optimiser, run: Run
) -> tuple[DistributionCoding, dict[str, float]]:
    """Train the model. Returns it with its mean gains in log p(x, ŷ) over white noise, in nats an image."""
    run.seed("DCM start")
    sample = photos.pick(SAMPLE)
    assert recipe.start
    start = recipe.start(lambda: photos.batches(sample))

    def observe(numbers: Tensor) -> Tensor:
        return torch.cat([start.observe(canvases) for canvases in photos.batches(numbers)])

    held_out = observe(photos.held_out[:SCORED])
    before = likelihood_gain(start, held_out)
    initial = {name: getattr(start, name) for name in start.trainable}
    state: dict[str, Any] = {"parameters": initial, "best": initial, "gain": before, "adam": None}
    total = max(CHECKS, recipe.passes * len(photos.training) // recipe.batch)
    for step in run.steps("DCM", total, state):
        evidence = observe(photos.pick(recipe.batch))
        y = infer(with_parameters(start, state["parameters"]), evidence, min(start.steps, 12))
        decay = (1 + math.cos(math.pi * step / total)) / 2
        _learn(start, state, evidence, y, optimiser, recipe.learning_rate, decay)
        if (total - 1 - step) % (total // CHECKS) == 0:
            gain = likelihood_gain(with_parameters(start, state["parameters"]), held_out)
            if gain > state["gain"]:
                state.update(best=state["parameters"], gain=gain)

    model = with_parameters(start, state["best"])
    return model, {
        "held_out_gain_before": before,
        "held_out_gain": state["gain"],
        "training_gain": likelihood_gain(model, observe(sample[:SCORED])),
        "active_units": float(infer(model, held_out).count_nonzero() / len(held_out)),
    }


def _learn(
    start: DistributionCoding,
    state: dict[str, Any],
    evidence: Tensor,
    y: Tensor,
    optimiser: Optimiser,
    rate: float,
    decay: float,
) -> None:
    """Take one learning step, and put the new parameters in `state`."""
    parameters = {name: value.clone().requires_grad_() for name, value in state["parameters"].items()}
    if optimiser == "lbfgs":
        # L-BFGS starts afresh for each batch. Going only part of the way averages out what is peculiar to the batch.
        lbfgs = torch.optim.LBFGS(parameters.values(), max_iter=4, max_eval=8, line_search_fn="strong_wolfe")
        learning_step(start, parameters, lbfgs, evidence, y)
        parameters = {name: state["parameters"][name].lerp(value, 0.3 * decay) for name, value in parameters.items()}
    else:
        adam = torch.optim.Adam(parameters.values())
        if state["adam"]:
            adam.load_state_dict(state["adam"])
        adam.param_groups[0]["lr"] = rate * decay
        learning_step(start, parameters, adam, evidence, y)
        state["adam"] = adam.state_dict()
    model = with_parameters(start, parameters)
    state["parameters"] = {name: getattr(model, name).detach() for name in parameters}


def likelihood_gain(model: DistributionCoding, evidence: Tensor) -> float:
    return -float(model.pcd(evidence, infer(model, evidence)).mean())
