"""MAP inference of ŷ (section 2.2), by two solvers. Both start from 0 and treat every image on its own."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.signals.dcm.model import DistributionCoding
from sceneseek.signals.dcm.products import product

LASSO_STEPS = 8
LARGEST_CHANGE = 2.0  # the most that any u may change in one step; beyond that, the Fisher metric is a poor guide
HISTORY = 8  # the number of past steps that L-BFGS remembers


def infer(model: DistributionCoding, evidence: Tensor, steps: int | None = None) -> Tensor:
    """Infer ŷ by proximal steps in the Fisher metric: (N, K) -> (N, J).

    Each step solves a lasso on a quadratic model of the cost. An image whose cost would rise keeps its y, and takes a
    shorter step next time.
    """
    y, u = evidence.new_zeros(len(evidence), len(model.units)), torch.zeros_like(evidence)
    cost, slope = model.misfit_at(evidence, u)
    gradient, dual = product(slope, model.units, transposed=True), torch.zeros_like(y)
    stiffness = y.new_ones(len(y), 1)  # each image's curvature, as a multiple of the Fisher information
    for remaining in reversed(range(steps or model.steps)):
        target, dual = _lasso(model, y, gradient, stiffness, dual)
        change = product(target - y, model.units)
        length = (LARGEST_CHANGE / change.abs().amax(1, keepdim=True)).clamp(max=1)
        trial, trial_u = y.lerp(target, length), u.addcmul(length, change)
        trial_cost, slope = model.misfit_at(evidence, trial_u)
        trial_cost = trial_cost + model.sparsity * trial.abs().sum(1)
        better = (trial_cost <= cost + 1e-5 * cost.abs())[:, None]  # a margin, so that rounding does not decide
        if remaining:
            # The secant along the move gives the next stiffness, as in Barzilai and Borwein's method.
            trial_gradient, move = product(slope, model.units, transposed=True), trial - y
            expected = (move @ model.fisher * move).sum(1, keepdim=True)
            secant = (((trial_gradient - gradient) * move).sum(1, keepdim=True) + 1e-6) / (expected + 1e-6)
            stiffness = torch.where(better, secant.clamp(stiffness / 4, stiffness * 4), stiffness * 4)
            gradient = torch.where(better, trial_gradient, gradient)
        y, u = torch.where(better, trial, y), torch.where(better, trial_u, u)
        cost = torch.where(better[:, 0], trial_cost, cost)
    return y


def _lasso(
    model: DistributionCoding, y: Tensor, gradient: Tensor, stiffness: Tensor, dual: Tensor
) -> tuple[Tensor, Tensor]:
    """Minimise gradient·(z − y) + ½ stiffness ‖z − y‖²_Fisher + λ‖z‖₁ by ADMM, continuing from `dual`."""
    penalty, smoother = model.splitting
    threshold = model.sparsity / (stiffness * penalty)
    pull = (y @ model.fisher - gradient / stiffness) @ smoother / penalty
    z, scaled = y, dual * threshold
    for _ in range(LASSO_STEPS):
        free = torch.addmm(pull + scaled, z - scaled, smoother)
        scaled = free.clamp(-threshold, threshold)
        z = free - scaled
    return z, scaled / threshold


def infer_lbfgs(model: DistributionCoding, evidence: Tensor, steps: int = 100) -> Tensor:
    """Infer ŷ by L-BFGS (section 2.3), in its orthant-wise form for the L1 term (OWL-QN): (N, K) -> (N, J).

    A step is one evaluation: an image whose trial is refused halves its step length and tries again in the next.
    """
    y = evidence.new_zeros(len(evidence), len(model.units))
    cost, slope = model.misfit(evidence, y)
    gradient = slope @ model.units.T
    scale = 1 / gradient.norm(dim=1, keepdim=True).clamp(min=1)
    length = torch.ones_like(scale)
    moves, gradient_changes = y.new_zeros(2, HISTORY, *y.shape)
    for _ in range(steps):
        steepest = torch.where(y == 0, F.softshrink(gradient, model.sparsity), gradient + model.sparsity * y.sign())
        direction = -_two_loop(steepest, moves, gradient_changes, scale)
        orthant = torch.where(y == 0, -steepest.sign(), y.sign())
        trial = y + length * direction
        trial = torch.where(trial * orthant > 0, trial, 0)
        trial_cost, slope = model.misfit(evidence, trial)
        trial_cost = trial_cost + model.sparsity * trial.abs().sum(1)
        trial_gradient = slope @ model.units.T
        move, gradient_change = trial - y, (trial_gradient - gradient) * (trial != 0)
        better = (trial_cost <= cost + 1e-4 * (steepest * move).sum(1).clamp(max=0))[:, None]
        curvature = (move * gradient_change).sum(1, keepdim=True)
        keep = better & (curvature > 1e-10)
        moves = torch.where(keep, torch.cat([moves[1:], move[None]]), moves)
        gradient_changes = torch.where(keep, torch.cat([gradient_changes[1:], gradient_change[None]]), gradient_changes)
        scale = torch.where(keep, curvature / gradient_change.square().sum(1, keepdim=True), scale)
        length = torch.where(better, 1, length / 2)
        y, gradient = torch.where(better, trial, y), torch.where(better, trial_gradient, gradient)
        cost = torch.where(better[:, 0], trial_cost, cost)
    return y


def _two_loop(vector: Tensor, moves: Tensor, gradient_changes: Tensor, scale: Tensor) -> Tensor:
    """Multiply `vector` by the L-BFGS inverse Hessian. Unused places in the history are zero, and have no effect."""
    curvatures = (moves * gradient_changes).sum(2, keepdim=True).clamp(min=1e-10)
    alphas = {}
    for n in reversed(range(HISTORY)):
        alphas[n] = (moves[n] * vector).sum(1, keepdim=True) / curvatures[n]
        vector = vector - alphas[n] * gradient_changes[n]
    vector = vector * scale
    for n in range(HISTORY):
        vector = vector + moves[n] * (alphas[n] - (gradient_changes[n] * vector).sum(1, keepdim=True) / curvatures[n])
    return vector
