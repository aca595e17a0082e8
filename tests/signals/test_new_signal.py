"""A third signal, written as CONTRIBUTING.md says, goes through the whole service."""

from dataclasses import dataclass, replace

import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from sceneseek.imaging.canvas import Canvas
from sceneseek.schemas.modes import MODES
from sceneseek.signals.interface import Code, Comparison, Field, Signal
from sceneseek.signals.mapped_layout import MappedLayout
from sceneseek.signals.model import Scale
from sceneseek.signals.registry import SIGNALS
from sceneseek.signals.structure import Structure
from sceneseek.signals.weights import Weights
from tests.pictures import jpeg, saved, scene
from tests.running import names


@dataclass(frozen=True, eq=False)
class TintCode(Code):
    rgb: torch.Tensor


@dataclass(frozen=True, eq=False)
class TintComparison(Comparison):
    examples: TintCode

    def distances(self, term, candidates):
        return torch.cdist(self.examples.rgb, candidates.rgb).square()

    def probe(self, factors):
        return F.pad(-2 * factors["tint"] * self.examples.rgb, (0, 5))


@dataclass(frozen=True, eq=False)
class Tint(Signal):
    gains: torch.Tensor
    sketched: bool

    name, terms, code = "tint", ("tint",), TintCode
    canvas, fields = Canvas(8, colour=True), {"rgb": Field(torch.float16, 3)}

    def encode(self, canvases, aspects):
        return TintCode(F.normalize(canvases.float().mean((1, 2)) * self.gains).half().float())

    def compare(self, examples, mask):
        return TintComparison(examples)

    @property
    def sketch_length(self):
        return 8 * self.sketched

    def sketch(self, code):
        return F.pad(code.rgb, (0, 5))[:, : self.sketch_length]


@pytest.fixture(params=[True, False], ids=["with a sketch", "without"])
def tinted(request, tmp_path, monkeypatch):
    """A weights file that has the default model's signals and `Tint`, which `blend` then ranks by almost alone."""
    monkeypatch.setitem(MODES, "blend", replace(MODES["blend"], shares=lambda _: {"layout": 0.001, "tint": 1}))
    SIGNALS.append(Tint)
    model = Weights.find("default").load()
    model = replace(
        model,
        signals=model.signals | {"tint": Tint(torch.ones(3), request.param)},
        scales=model.scales | {"tint": Scale(1, 1)},
    )
    (tmp_path / "tinted").write_bytes(Weights.of(model, {"name": "tinted"}).data)
    yield tmp_path / "tinted"
    SIGNALS.remove(Tint)


def test_a_signal_is_added_by_a_resumable_job_while_the_others_serve(library, open_library, tinted, monkeypatch):
    red = Image.blend(scene(99), Image.new("RGB", (320, 240), "red"), 0.7)
    library.index(files={f"{n}.jpg": jpeg(n, (96, 72)) for n in range(40)} | {"red.jpg": saved(red)})
    replica, encode, encoded = open_library(), Tint.encode, []
    before = replica.search(1, mode="layout")

    def encode_until_the_power_fails(self, canvases, aspects):
        assert replica.search(1, mode="layout") == before
        if len(canvases) < 16 and not resumed:  # the last of three tasks
            raise OSError("interrupted")
        encoded.append(len(canvases))
        return encode(self, canvases, aspects)

    with monkeypatch.context() as patch:
        patch.setattr(Tint, "encode", encode_until_the_power_fails)
        for signal in (MappedLayout, Structure):
            patch.setattr(signal, "encode", None)
        resumed = False
        interrupted = library.reindex(tinted)
        assert interrupted.state == "failed"
        assert replica.health().model.startswith("default")
        resumed, encoded = True, []
        assert library.reindex().state == "done"
    assert 0 < sum(encoded) == 41 - interrupted.indexed < 41

    assert replica.search(1, mode="layout") == before
    library.index(files={"blue.png": saved(Image.blend(scene(98), Image.new("RGB", (320, 240), "blue"), 0.7), "PNG")})
    for colour, name in (("red", "red.jpg"), ("blue", "blue.png")):
        query = Image.blend(scene(1), Image.new("RGB", (320, 240), colour), 0.7)
        assert names(replica.search(query, k=1, exact=True)) == [name]
    assert len(replica.search(1, k=99)) == 41
