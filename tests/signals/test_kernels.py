"""Each fused kernel against its plain torch definition."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from PIL import Image

from sceneseek.runtime.kernels import has_kernels
from sceneseek.search import low_bits
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm.products import product
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.maxdet import coordinates, maxdet, nearest
from sceneseek.signals.scp.regions import region_covariances
from sceneseek.signals.weights import Weights
from tests.distances import distance_table
from tests.pictures import canvases, drawn, scene

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    assert has_kernels(request.param)
    return request.param


@pytest.fixture(scope="module", params=["default", "classic"])
def model(request, device):
    return Weights.find(request.param).load(device).structure


@pytest.fixture(scope="module")
def graded(model):
    return normalise_contrast(torch.from_numpy(canvases(range(3))).to(model.scp.patterns.device))


@pytest.fixture(scope="module")
def covariances(model, graded):
    return region_covariances(graded, model.scp.filters, 5).flatten(0, 2)[:1001]


def both(function, *arguments):
    exact = (a.double() if isinstance(a, torch.Tensor) and a.is_floating_point() else a for a in arguments)
    return function(*arguments).double(), function.__wrapped__(*exact).double()


@pytest.mark.parametrize(("side", "stride"), [(256, 3), (128, 7), (101, 2)])
def test_region_covariances(model, graded, side, stride):
    fused, plain = both(region_covariances, graded[:, :side, :side], model.scp.filters, stride)
    torch.testing.assert_close(fused, plain, atol=5e-4, rtol=0)


def test_coordinates(model, covariances):
    torch.testing.assert_close(*both(coordinates, covariances, model.scp.components), atol=1e-6, rtol=0)


def test_nearest_finds_centres_as_near_as_the_true_ones(model, covariances):
    points, centres = covariances.flatten(1) @ model.scp.components.T, model.scp.centres
    fused, plain = (found.long() for found in both(nearest, points, centres))
    distances = torch.cdist(points.double(), centres.double())
    assert (fused[:, :, None] == plain[:, None]).any(2).float().mean() > 0.99
    assert (distances.gather(1, fused) / distances.gather(1, plain)).mean() < 1.001


@pytest.mark.parametrize(("sparsity", "steps"), [(0.0, 1), (0.0, 2), (1.0, 3)])
def test_maxdet(model, covariances, sparsity, steps):
    chosen = nearest(covariances.flatten(1) @ model.scp.components.T, model.scp.centres)
    fused, plain = both(maxdet, covariances, model.scp.patterns, chosen, sparsity, steps)
    torch.testing.assert_close(fused, plain, atol=2e-3, rtol=0)


@pytest.mark.parametrize(("power", "capacity"), [(0.5, 300), (1.0, 4096)])
def test_pool(power, capacity):
    torch.manual_seed(0)
    beta, chosen = torch.rand(2, 13, 13, 5).sub(0.3).clamp(min=0), torch.randint(3900, 4096, (2, 13, 13, 5))
    for fused, plain in zip(
        pyramid.pool(beta, chosen, power, capacity),
        pyramid.pool.__wrapped__(beta, chosen, power, capacity),
        strict=True,
    ):
        assert torch.equal(fused, plain)


def test_the_sparse_pyramid_gives_the_dense_one_s_products(model, graded):
    slots, levels = model.scp.encode(graded)
    torch.testing.assert_close(*both(pyramid.project, levels, slots, model.texture.basis), atol=1e-5, rtol=0)
    torch.testing.assert_close(
        *both(pyramid.structure_distances, levels, slots, pyramid.expand(levels, slots)), atol=1e-5, rtol=0
    )


def test_the_non_zeros_are_the_dense_pyramid_s(model, graded):
    slots, levels = model.scp.encode(graded)
    torch.testing.assert_close(pyramid.sparse(levels, slots), pyramid.sparse.__wrapped__(levels, slots))


def test_packed_products():
    torch.manual_seed(0)
    probe, bits = torch.randn(768), torch.randint(4, (9, 768), dtype=torch.uint8)
    for products in both(low_bits.packed_products, probe, low_bits.pack(bits)):
        torch.testing.assert_close(products, bits.double() @ probe.double(), atol=1e-3, rtol=0)


def test_a_started_library_has_no_kernel_left_to_compile(tmp_path):
    """In a process of its own, where no other test has called one."""
    script = """if True:
        import gc, sys, numba, sceneseek
        from tests.pictures import jpeg

        def compiled():
            kernel = numba.core.registry.CPUDispatcher
            return sum(len(each.overloads) for each in gc.get_objects() if type(each) is kernel)

        with sceneseek.Library(sys.argv[1]) as library:
            library.start()
            before = compiled()
            library.index(files={f"{seed}.jpg": jpeg(seed) for seed in range(3)})
            library.search(jpeg(1), mirror=True, collapse=True), library.search(1, mode="structure", exact=True)
            library.explain(1, 2), library.encode(1)
            print(before, compiled())
    """
    before, after = subprocess.check_output([sys.executable, "-c", script, tmp_path], cwd=PROJECT).split()
    assert int(after) == int(before) > 0


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["default", "classic", "paper"])
def test_cpu_and_gpu_codes_can_share_a_library(name):
    cpu, gpu = (Encoder(Weights.find(name), device) for device in ("cpu", "cuda"))
    pixels = drawn([*map(scene, range(16)), Image.new("L", (64, 64))], cpu)
    from_gpu = cpu.load({name: [row[name].code for row in gpu.store(gpu.encode(pixels))] for name in gpu.signals})
    distances = distance_table(cpu.model, cpu.encode(pixels), from_gpu)
    assert distances.isfinite().all()
    assert distances.diagonal()[:-1].max() < 0.01  # unrelated photos are 1 apart


@pytest.mark.gpu
def test_a_lack_of_gpu_memory_shrinks_the_batch():
    encoder = Encoder(Weights.find("default"), "cuda")
    pixels = drawn(map(scene, range(4)), encoder) * 128
    expected = encoder.encode(pixels).by_signal["layout"].y
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(200 * 2**20 / torch.cuda.mem_get_info()[1])
    try:
        torch.testing.assert_close(encoder.encode(pixels).by_signal["layout"].y, expected, atol=0.02, rtol=0)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert encoder.batch < len(pixels)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("count", "stored"), [(1, True), (7, True), (7, False)])
def test_product(count, stored, transposed):
    torch.manual_seed(0)
    rows, matrix = torch.randn(count, 100), torch.randn(100, 130) * torch.logspace(-7, 0, 130)
    matrix = matrix.half().float() if stored else matrix
    fused, plain = both(product, rows, matrix.T.contiguous() if transposed else matrix, transposed)
    torch.testing.assert_close(fused, plain, atol=1e-5, rtol=0)
