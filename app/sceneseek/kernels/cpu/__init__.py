"""CPU kernels, on numba. They release the GIL and start no threads: callers bring their own."""

from sceneseek.kernels.cpu.crumbs import crumb_products
from sceneseek.kernels.cpu.filtering import cell_energies, region_covariances
from sceneseek.kernels.cpu.neighbours import coordinates, nearest
from sceneseek.kernels.cpu.newton import maxdet
from sceneseek.kernels.cpu.pooling import pool, project, sparse, structure_distances

__all__ = [
    "cell_energies",
    "coordinates",
    "crumb_products",
    "maxdet",
    "nearest",
    "pool",
    "project",
    "region_covariances",
    "sparse",
    "structure_distances",
]
