"""Reads weights format 1, which libraries and users' own files still hold. It has both signals in one record."""

import json
from importlib import resources
from typing import Any

from torch import Tensor

# For each field of a format 1 model, the signal and the field that hold it today.
PLACES = {
    "dcm": ("layout", "dcm"),
    "layout_sketch": ("layout", "compression"),
    "scp": ("structure", "scp"),
    "texture": ("structure", "texture"),
    "structure_sketch": ("structure", "compression"),
}
TERMS = ("layout", "structure", "texture")


def upgrade(header: dict[str, Any], tensors: dict[str, Tensor]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Convert a format 1 header and its tensors to today's format."""
    signals: dict[str, dict[str, Any]] = {"layout": {"type": "Layout"}, "structure": {"type": "Structure", "side": 256}}
    moved: dict[str, Tensor] = {}
    for old, (signal, part) in PLACES.items():
        signals[signal][part] = header["model"][old]
        inside = {name.removeprefix(old): tensor for name, tensor in tensors.items() if name.startswith(f"{old}.")}
        moved |= {f"{signal}.{part}{name}": tensor for name, tensor in inside.items()}
    scales = {
        term: {"typical": float(typical), "balance": float(balance)}
        for term, typical, balance in zip(TERMS, tensors["typical"], tensors["balance"], strict=True)
    }
    # The format has no calibration, so each geometry takes the one measured for the shipped model that has it.
    calibrations = json.loads((resources.files("sceneseek_models") / "format1-closeness.json").read_bytes())
    closeness = calibrations[header["model"]["dcm"]["type"]]
    return {"card": header["card"], "signals": signals, "scales": scales, "closeness": closeness}, moved
