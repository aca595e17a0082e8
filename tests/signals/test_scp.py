"""SCP's maths against general solvers and the paper's own equations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.scp import learning, pyramid
from sceneseek.signals.scp.maxdet import maxdet, mixture
from sceneseek.signals.scp.model import PRECISION
from sceneseek.signals.scp.regions import by_region, patches, region_covariances
from sceneseek.signals.weights import Weights
from tests.pictures import canvases


@pytest.fixture(scope="module")
def scp():
    return Weights.find("paper").load().structure.scp


@pytest.fixture(scope="module")
def graded():
    return normalise_contrast(torch.from_numpy(canvases(range(2))))


@pytest.fixture(scope="module")
def scatter(scp, graded):
    return region_covariances(graded, scp.filters, 7).flatten(0, 2)


@pytest.mark.parametrize(("sparsity", "steps", "gap"), [(0.0, 2, 0.02), (0.0, 10, 1e-3), (1.0, 10, 1e-3)])
def test_maxdet_reaches_what_a_general_solver_does(scp, scatter, sparsity, steps, gap):
    covariances = scatter[::20]
    chosen = scp.infer(covariances).chosen
    gaps = []
    for sigma, patterns, beta in zip(
        covariances, scp.patterns[chosen], maxdet(covariances, scp.patterns, chosen, sparsity, steps), strict=True
    ):

        def equation_13(weights, sigma=sigma.double().numpy(), patterns=patterns.double().numpy()):  # noqa: B008
            theta = np.tensordot(weights, patterns, 1)
            return (
                np.trace(np.linalg.solve(sigma, theta)) / 2 - np.linalg.slogdet(theta)[1] / 2 + sparsity * weights.sum()
            )

        best = minimize(equation_13, np.full(5, 0.1), method="SLSQP", bounds=[(1e-12, None)] * 5, tol=1e-12)
        gaps.append(equation_13(beta.double().numpy()) - best.fun)
        assert (beta >= 0).all()
    assert np.mean(gaps) < gap


def test_each_round_of_the_descent_lowers_equation_8(scp, scatter):
    def equation_8(rounds):
        regions = replace(scp, descent=replace(scp.descent, rounds=rounds)).infer(scatter)
        shrinkage = torch.eye(16) if regions.shrinkage is None else regions.shrinkage
        theta, lost = mixture(scp.patterns, regions.chosen, regions.beta), scp.atoms @ (torch.eye(16) - shrinkage)
        traces = PRECISION * lost.mT @ lost @ scatter + torch.linalg.solve(
            regions.covariances, shrinkage @ scatter @ shrinkage.mT + theta
        )
        return (
            traces.diagonal(dim1=1, dim2=2).sum(1) + regions.covariances.logdet() - theta.logdet()
        ).mean() / 2 + scp.descent.sparsity * regions.beta.sum(1).mean()

    assert equation_8(1) > equation_8(2) > equation_8(3)


def test_the_coefficients_are_those_of_equation_10(scp, graded, scatter):
    x, d = by_region(patches(graded), 7).flatten(0, 2)[100], scp.atoms
    expected = PRECISION * torch.linalg.solve(PRECISION * d.T @ d + scatter[100].inverse(), d.T @ x)
    torch.testing.assert_close(
        scp.solve_coefficients(scatter[100:101])[0] @ scp.filters @ x, expected, atol=1e-3, rtol=1e-3
    )


def test_a_dictionary_step_lowers_the_error_and_keeps_unit_atoms(graded):
    torch.manual_seed(0)
    x, before = patches(graded).flatten(0, 2).T, torch.nn.functional.normalize(torch.randn(25, 16), dim=0)
    after = learning.dictionary_step(before, x, before.pinverse() @ x)
    assert (x - after @ after.pinverse() @ x).norm() < (x - before @ before.pinverse() @ x).norm()
    torch.testing.assert_close(after.norm(dim=0), torch.ones(16))


def test_a_pattern_step_lowers_the_divergence_and_keeps_patterns_valid(scp, scatter):
    regions = scp.infer(scatter)
    patterns, precisions = learning.pattern_step(scp.patterns, regions, 0.5), regions.covariances.inverse()
    assert learning.divergence(patterns, regions, precisions) < learning.divergence(scp.patterns, regions, precisions)
    assert torch.linalg.eigvalsh(patterns).min() > 0
    torch.testing.assert_close(patterns.diagonal(dim1=1, dim2=2).sum(1), torch.ones(4096))


def test_the_pyramid_is_the_maximum_over_each_bin():
    torch.manual_seed(0)
    beta, chosen = torch.rand(1, 8, 8, 5), torch.rand(1, 8, 8, 40).topk(5).indices
    slots, levels = pyramid.pool(beta, chosen, 1.0, 512)
    dense = torch.zeros(1, 8, 8, 4096).scatter(3, chosen, beta).permute(0, 3, 1, 2)
    expected = torch.cat([torch.nn.functional.adaptive_max_pool2d(dense, side).flatten(2) for side in (1, 2, 4)], 2).mT
    torch.testing.assert_close(pyramid.expand(levels, slots), expected / expected.norm(), atol=3e-4, rtol=0)
