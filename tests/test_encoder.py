import numpy as np
import pytest
import torch

from sceneseek.encoder import Encoder
from sceneseek.errors import InvalidRequestError, WeightsError
from sceneseek.ranking.query import Query
from sceneseek.scp import pyramid
from sceneseek.weights import Weights
from tests.pictures import canvases


@pytest.fixture(scope="module", params=["default", "paper"])
def encoder(request):
    return Encoder(Weights.find(request.param), "cpu")


def beta(codes):
    return pyramid.expand(codes.levels, codes.slots)


def test_encoding_is_deterministic_and_ignores_the_rest_of_the_batch(encoder):
    pixels = canvases(range(5))
    together, alone = encoder.encode(pixels), encoder.encode(pixels[3:4])
    assert torch.equal(together.pack(), encoder.encode(pixels).pack())
    torch.testing.assert_close(alone.y[0], together.y[3], atol=0.01, rtol=0)
    assert (beta(alone)[0] - beta(together)[3]).norm() < 0.01


def test_stored_codes_are_the_encoder_s_own(encoder):
    codes = encoder.encode(canvases(range(2)))
    loaded = encoder.load(code for code, _ in encoder.store(codes))
    assert all(torch.equal(value, vars(loaded)[name]) for name, value in vars(codes).items())


@pytest.mark.parametrize(
    "pattern",
    [np.zeros((1, 1)), np.full((1, 1), 255), np.eye(2) * 255, np.eye(256) * 255],
    ids=["black", "white", "checks", "line"],
)
def test_degenerate_images_encode_to_finite_numbers(encoder, pattern):
    codes = encoder.encode([np.tile(pattern, (256 // len(pattern),) * 2).astype(np.uint8)])
    assert codes.y.isfinite().all()
    assert beta(codes).norm().item() == pytest.approx(1, abs=1e-4)
    assert Query(encoder.model, codes).distances(encoder.encode(canvases([0]))).isfinite().all()


@pytest.mark.parametrize("mode", ["blend", "layout", "structure"])
def test_an_image_is_its_own_best_match(encoder, mode):
    codes = encoder.encode(canvases(range(6)))
    distances = Query(encoder.model, codes, mode).distances_by_example(codes)
    assert distances.min() >= 0
    assert distances.diagonal().max() < 1e-4 < (distances + torch.eye(6)).min()


@pytest.mark.parametrize("name", ["default", "paper"])
def test_shipped_weights_are_small_and_trained_on_the_full_set(name):
    weights = Weights.find(name)
    assert len(weights.data) < 15e6
    assert weights.card["photos"] > 100_000
    assert weights.card["held_out_gain"] > weights.card["held_out_gain_before"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda _: b"", "not a weights file"),
        (lambda _: b"plain text", "not a weights file"),
        (lambda data: data[:-999], "damaged"),
    ],
)
def test_unreadable_weights_name_the_cause(tmp_path, damage, cause):
    (tmp_path / "w").write_bytes(damage(Weights.find("default").data))
    with pytest.raises(WeightsError, match=cause):
        Encoder(Weights.find(tmp_path / "w"))


def test_absent_weights_and_devices_name_the_choices():
    with pytest.raises(WeightsError, match="`default`, `paper` or a file"):
        Weights.find("nonesuch")
    with pytest.raises(InvalidRequestError, match="auto or cpu"):
        Encoder(Weights.find("default"), "tpu")
