import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from sceneseek.errors import InvalidRequestError, WeightsError
from sceneseek.signals.dcm import network
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.scp import pyramid
from sceneseek.signals.weights import SHIPPED, Weights
from tests.distances import distance_table
from tests.pictures import drawn, jpeg, scene


@pytest.fixture(scope="module", params=["default", "classic", "paper"])
def encoder(request):
    return Encoder(Weights.find(request.param), "cpu")


def encode(encoder, pictures):
    return encoder.encode(drawn(pictures, encoder))


def y(codes):
    return codes.by_signal["layout"].y


def beta(codes):
    return pyramid.expand(codes.by_signal["structure"].levels, codes.by_signal["structure"].slots)


def test_encoding_is_deterministic_and_ignores_the_rest_of_the_batch(encoder):
    pictures = list(map(scene, range(5)))
    together, alone = encode(encoder, pictures), encode(encoder, pictures[3:4])
    assert encoder.store(together) == encoder.store(encode(encoder, pictures))
    torch.testing.assert_close(y(alone)[0], y(together)[3], atol=0.01, rtol=0)
    assert (beta(alone)[0] - beta(together)[3]).norm() < 0.01


def test_stored_codes_are_the_encoder_s_own(encoder):
    codes = encode(encoder, map(scene, range(2)))
    loaded = encoder.load({name: [row[name].code for row in encoder.store(codes)] for name in encoder.signals})
    for name, code in codes.by_signal.items():
        torch.testing.assert_close(vars(loaded.by_signal[name]), vars(code), atol=0, rtol=0)


def test_weights_keep_their_signals_identities_when_they_are_written_again():
    weights = Weights.find("classic")
    again = Weights.of(weights.load(), weights.card)
    assert again.signal_identities == weights.signal_identities
    assert again.load().scales == weights.load().scales


@pytest.mark.parametrize(
    "pattern",
    [np.zeros((1, 1)), np.full((1, 1), 255), np.eye(2) * 255, np.eye(256) * 255],
    ids=["black", "white", "checks", "line"],
)
def test_degenerate_images_encode_to_finite_numbers(encoder, pattern):
    codes = encode(encoder, [Image.fromarray(np.tile(pattern, (256 // len(pattern),) * 2).astype(np.uint8))])
    assert y(codes).isfinite().all()
    assert beta(codes).norm().item() == pytest.approx(1, abs=1e-4)
    assert distance_table(encoder.model, codes, encode(encoder, [scene(0)])).isfinite().all()


@pytest.mark.parametrize("mode", ["blend", "layout", "structure"])
def test_an_image_is_its_own_best_match(encoder, mode):
    codes = encode(encoder, map(scene, range(6)))
    distances = distance_table(encoder.model, codes, codes, mode)
    assert distances.min() >= 0
    assert distances.diagonal().max() < 1e-4 < (distances + torch.eye(6)).min()


def test_shipped_weights_are_small_and_trained_on_the_full_sets():
    shipped = list(map(Weights.find, SHIPPED))
    assert sum(len(weights.data) for weights in shipped) < 50e6
    for weights in shipped:
        assert weights.card["photos"] > 50_000
        assert weights.card["held_out_gain"] > weights.card["held_out_gain_before"]


def test_codes_made_in_bfloat16_and_in_float32_can_share_a_library(monkeypatch):
    def encode_in(precision):
        monkeypatch.setattr(network, "fastest_precision", lambda _: precision)
        encoder = Encoder(Weights.find("default"), "cpu")
        return encoder.model, encode(encoder, map(scene, range(4)))

    (model, coarse), (_, fine) = encode_in(torch.bfloat16), encode_in(torch.float32)
    assert 0 < distance_table(model, coarse, fine).diagonal().max() < 0.005  # unrelated photos are 1 apart


def test_encoding_loads_no_teacher():
    script = "import sys, sceneseek; sceneseek.Library().encode(sys.stdin.buffer); print('transformers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], input=jpeg(1)).strip() == b"False"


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
    with pytest.raises(WeightsError, match="`default`, `classic`, `paper` or a file"):
        Weights.find("nonesuch")
    with pytest.raises(InvalidRequestError, match="auto or cpu"):
        Encoder(Weights.find("default"), "tpu")
