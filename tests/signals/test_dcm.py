"""The DCM's maths against dense float64 references."""

from dataclasses import replace

import pytest
import torch
from torch.distributions import MultivariateNormal

from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm.cells import CellCoding
from sceneseek.signals.dcm.inference import infer, infer_lbfgs
from sceneseek.signals.dcm.learning import learning_step, with_parameters
from sceneseek.signals.weights import Weights
from tests.pictures import canvases


@pytest.fixture(scope="module", params=["default", "classic", "paper"])
def dcm(request):
    return Weights.find(request.param).load().layout.dcm


@pytest.fixture(scope="module")
def evidence(dcm):
    return dcm.observe(torch.from_numpy(canvases(range(4), *dcm.canvas)))


def dense_pcd(dcm, evidence, y):
    """−log p(x, y) + log p(x, 0), from a full covariance matrix."""
    dcm = replace(dcm, **{name: getattr(dcm, name).double() for name in dcm.trainable})
    u = y.double() @ dcm.units
    if isinstance(dcm, CellCoding):  # any x whose squares are the energies has their likelihood
        x, covariance = evidence.double().sqrt(), torch.diag(u.exp())
    else:
        basis = torch.nn.functional.normalize(dcm.dictionary, dim=0)
        x, covariance = evidence.double(), torch.matrix_exp(basis * u @ basis.T)
    density = MultivariateNormal(torch.zeros_like(x), covariance, validate_args=False).log_prob(x)
    white = torch.distributions.Normal(0, 1).log_prob(x).sum()
    return dcm.samples * (white - density) + dcm.sparsity * y.abs().sum()


def test_pcd_is_the_gaussian_log_density(dcm, evidence):
    y = infer(dcm, evidence)
    expected = torch.stack([dense_pcd(dcm, evidence[0], candidate) for candidate in y]).float()
    torch.testing.assert_close(dcm.pcd(evidence[:1], y), expected, atol=0.02, rtol=1e-3)
    torch.testing.assert_close(dcm.pcd_table(evidence, y)[0], expected, atol=0.02, rtol=1e-3)


def test_y_meets_its_optimality_conditions(dcm, evidence):
    y = infer(dcm, evidence)[1].double().requires_grad_()
    (dense_pcd(dcm, evidence[1], y) - dcm.sparsity * y.abs().sum()).backward()
    active = y != 0
    assert 0 < active.sum() < len(y)
    assert (y.grad + dcm.sparsity * y.sign())[active].abs().max() < 0.08
    assert y.grad[~active].abs().max() < dcm.sparsity + 0.05


def test_the_two_solvers_agree(dcm, evidence):
    torch.testing.assert_close(
        dcm.pcd(evidence, infer(dcm, evidence)), dcm.pcd(evidence, infer_lbfgs(dcm, evidence, 60)), atol=0.02, rtol=0
    )


def test_an_image_is_best_explained_by_its_own_y(dcm, evidence):
    assert dcm.pcd_table(evidence, infer(dcm, evidence)).argmin(1).tolist() == [0, 1, 2, 3]


def test_the_weights_have_unit_norm(dcm):
    for name, axis in dcm.trainable.items():
        assert (getattr(dcm, name).norm(dim=axis) - 1).abs().max() < 1e-3


def test_the_paper_model_has_the_published_shape_and_a_general_b():
    dcm = Weights.find("paper").load().layout.dcm
    assert dcm.units.shape == (60, 596)
    assert dcm.dictionary.shape == (596, 596)
    assert (dcm.dictionary.T @ dcm.dictionary - torch.eye(596)).abs().max() > 0.1


def test_the_gradient_in_b_is_that_of_the_matrix_exponential():
    dcm = Weights.find("paper").load().layout.dcm
    x = dcm.observe(normalise_contrast(torch.from_numpy(canvases([0]))))
    u = infer(dcm, x) @ dcm.units
    lanczos, dense = (dcm.dictionary.clone().requires_grad_() for _ in range(2))
    replace(dcm, dictionary=lanczos).quadratic(x, u)[0].sum().backward()
    (x @ torch.matrix_exp(-dense * u @ dense.T) @ x.T).sum().backward()
    assert (lanczos.grad - dense.grad).norm() < 1e-3 * dense.grad.norm()


@pytest.mark.parametrize(
    "optimiser",
    [lambda p: torch.optim.Adam(p, 1e-4), lambda p: torch.optim.LBFGS(p, max_iter=3, line_search_fn="strong_wolfe")],
    ids=["adam", "lbfgs"],
)
def test_a_learning_step_raises_the_likelihood(dcm, evidence, optimiser):
    y, parameters = infer(dcm, evidence), {name: getattr(dcm, name).clone().requires_grad_() for name in dcm.trainable}
    learning_step(dcm, parameters, optimiser(parameters.values()), evidence, y)
    assert with_parameters(dcm, parameters).pcd(evidence, y).mean() < dcm.pcd(evidence, y).mean()
