"""The same weights must go on giving the same codes, since libraries hold codes that earlier versions made.

If a change fails here on purpose, it needs a new signal and new weights, and not new numbers.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from sceneseek import Library
from sceneseek.signals.weights import Weights

FOLDER = Path(__file__).with_name("codes")


def pinned(encoding):
    """y, and a seeded projection of β, which is too long to keep whole."""
    directions = np.random.RandomState(0).normal(size=(encoding.beta.size, 64)) / 8
    beta = np.array(encoding.beta.values) @ directions[encoding.beta.indices]
    return {"model": encoding.model, "y": np.round(encoding.y, 4).tolist(), "beta": beta.round(4).tolist()}


@pytest.fixture
def weights(model, request):
    """The name or file under which the weights that were released as `model` are found now."""
    return str(request.getfixturevalue("released_default")) if model == "default" else model


@pytest.mark.parametrize("model", sorted(path.stem for path in FOLDER.glob("*.json")))
def test_pictures_keep_their_codes(model, weights, tmp_path):
    with Library(tmp_path, model=weights, device="cpu") as library:
        for name, expected in json.loads((FOLDER / f"{model}.json").read_text()).items():
            found = pinned(library.encode(FOLDER / name))
            assert found["model"] == expected["model"]
            # The network of `default` runs in bfloat16 on some processors.
            for part, rounding in (("y", 0.04 if model == "default" else 0.003), ("beta", 0.02)):
                error = np.linalg.norm(np.subtract(found[part], expected[part]))
                assert error < rounding * np.linalg.norm(expected[part]), (name, part)


@pytest.mark.parametrize(
    ("model", "identities"),
    [
        ("default", ["layout-16e5583c696c", "structure-1d9904c9da6c"]),
        ("classic", ["layout-cee41f165f21", "structure-aef2d0309a3e"]),
        ("paper", ["layout-d880a2b96d68", "structure-0a1ddef0a976"]),
    ],
)
def test_signals_keep_the_identities_under_which_libraries_store_their_codes(weights, identities):
    assert list(Weights.find(weights).signal_identities.values()) == identities
