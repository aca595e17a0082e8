"""The paper's simpler model, LS+COV+SC: least squares, covariance, and Euclidean sparse coding in place of MAXDET."""

from torch import Tensor

from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.maxdet import coordinates, nearest, nonnegative_minimum
from sceneseek.signals.scp.model import CovariancePatterns
from sceneseek.signals.scp.regions import region_covariances

SPARSITY = 0.005


def sparse_coding(model: CovariancePatterns, canvases: Tensor) -> tuple[Tensor, Tensor]:
    """Like `CovariancePatterns.encode`, with β ≥ 0 minimising ½‖Σ − Θ‖² + λ‖β‖₁ over the same neighbours."""
    scatter = region_covariances(canvases, model.filters, model.descent.stride)
    covariances = scatter.flatten(0, 2).flatten(1)
    chosen = nearest(coordinates(scatter.flatten(0, 2), model.components), model.centres)
    atoms = model.patterns.flatten(1)[chosen]
    linear = SPARSITY - (atoms @ covariances[:, :, None])[:, :, 0]
    beta = nonnegative_minimum(atoms @ atoms.mT, linear, linear.new_zeros(linear.shape))
    beta, chosen = (values.unflatten(0, scatter.shape[:3]) for values in (beta, chosen))
    return pyramid.pool(beta, chosen, model.descent.power, model.descent.capacity)
