import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from sceneseek import Library
from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.canvas import Box, Canvas
from sceneseek.research.training import calibration, distillation, layout, masks, optimisers, probes, run, structure
from sceneseek.research.training import teacher as teaching
from sceneseek.research.training.photos import TrainingSet
from sceneseek.research.training.recipes import RECIPES
from sceneseek.research.training.train import train
from sceneseek.signals.dcm import learning
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.weights import Weights
from tests.distances import distance_table
from tests.pictures import canvases, drawn, jpeg, saved, scene, write


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    for name, value in {"BATCH": 128, "DICTIONARY_STEPS": 2, "CLUSTER_STEPS": 3, "PATTERN_STEPS": 3}.items():
        monkeypatch.setattr(structure, name, value)
    monkeypatch.setattr(layout, "CHECKS", 4)
    monkeypatch.setattr(calibration, "QUERIES", 32)
    monkeypatch.setattr(run, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setitem(RECIPES, "classic", replace(RECIPES["classic"], passes=0, batch=64))


def stop_at(stage, step):
    def report(name, done, _):
        if (name, done) == (stage, step):
            raise KeyboardInterrupt

    return report


def test_an_interrupted_run_resumes_and_gives_a_working_model(photos, tmp_path):
    write(
        photos,
        {f"{n % 7}/{n}.jpg": jpeg(n, (128, 128)) for n in range(600)}
        | {"small.jpg": jpeg(0, (64, 64)), "bad.jpg": b"x"},
    )
    output, stages = tmp_path / "out/model.safetensors", []
    with pytest.raises(KeyboardInterrupt):
        train(photos, output, recipe="classic", device="cpu", report=stop_at("SCP clusters", 2))
    train(photos, output, recipe="classic", device="cpu", report=lambda stage, done, _: stages.append((stage, done)))
    assert stages[:3] == [("DCM", 4), ("SCP dictionary", 2), ("SCP clusters", 2)]
    assert list(output.parent.iterdir()) == [output]

    weights = Weights.find(output)
    assert weights.card["photos"] == 600
    assert weights.card["passed_over"] == 2
    encoder = Encoder(weights, "cpu")
    clean, dimmed = (
        encoder.encode(drawn((scene(n).point(lambda level, by=by: level // by) for n in range(900, 908)), encoder))
        for by in (1, 2)
    )
    assert distance_table(encoder.model, dimmed, clean).argmin(1).tolist() == list(range(8))


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    """A folder with a very small DINOv2, and a recipe to match."""
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(hidden_size=128, num_attention_heads=1, mlp_ratio=1)).save_pretrained(tmp_path / "teacher")
    for module, name, value in [
        (distillation, "PASSES", 1),
        (distillation, "BATCH", 32),
        (optimisers, "WARM_UP", 1),
        (teaching, "SAMPLE", 32),
        (probes, "SUBJECT_STEPS", 3),
        (probes, "SCENERY_STEPS", 3),
        (masks, "PASTED", 1),
    ]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(learning, "PARTS", {name: (1, *rest) for name, (_, *rest) in learning.PARTS.items()})
    monkeypatch.setattr(learning, "LEARNED_UNITS", 64)
    monkeypatch.setitem(
        RECIPES,
        "default",
        replace(RECIPES["default"], least_photos=100, passes=0, sketch=dict.fromkeys(RECIPES["default"].sketch, 64)),
    )
    return str(tmp_path / "teacher")


def test_the_default_recipe_learns_from_a_teacher_and_resumes_without_it(photos, tmp_path, teacher):
    write(photos, {f"{n}.jpg": jpeg(n, (420, 420)) for n in range(100)})
    blob = ImageOps.expand(Image.new("L", (4, 4), 255), 40)
    write(
        tmp_path / "masks", {"subject/1.png": saved(blob, "PNG"), "subject/2.png": saved(Image.new("L", (1, 1)), "PNG")}
    )
    options = {"teacher": teacher, "masks": tmp_path / "masks", "start": "default", "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        train(photos, tmp_path / "model", **options, report=stop_at("Network", 2))
    shutil.rmtree(teacher)
    weights = train(photos, tmp_path / "model", **options)
    assert weights.card["photos"] == 100
    assert weights.card["canvases"] > 300  # three views of each, and the subject pasted into the empty scene
    assert weights.card["start"] == Weights.find("default").identity
    assert weights.card["held_out_cosine"] > 0.1

    with Library(tmp_path / "home", model=str(tmp_path / "model")) as library:
        library.index(files={f"{seed}.jpg": jpeg(seed) for seed in range(900, 908)})
        best, other = library.search(jpeg(903, (640, 480)), k=2)
        assert best.name == "903.jpg"
        assert best.closeness > 0.5 > other.closeness


def test_a_resumed_distillation_ends_where_an_unbroken_one_does(tmp_path, teacher):
    canvases(range(104), 128, colour=True).tofile(tmp_path / "canvases")
    photos = TrainingSet(tmp_path / "canvases", Canvas(128, colour=True), torch.device("cpu"))

    def distil(folder, report=lambda *_: None):
        (tmp_path / folder).mkdir(exist_ok=True)
        if not (tmp_path / folder / "masks").exists():
            np.full((len(photos), *masks.SHAPE), np.nan, np.float16).tofile(tmp_path / folder / "masks")
        return distillation.distil(photos, teacher, {}, run.Run(tmp_path / folder, 0, photos.device, report))[0]

    for stage in ("Teacher", "Scenery probe", "Subject probe", "Network"):
        with pytest.raises(KeyboardInterrupt):
            distil("resumed", stop_at(stage, 2))
    torch.testing.assert_close(distil("resumed"), distil("unbroken"), atol=0, rtol=0)


def test_a_mask_is_cropped_with_its_photo_and_is_unknown_where_there_is_none(tmp_path):
    left_half = ImageOps.expand(Image.new("L", (50, 80), 255), (0, 0, 50, 0))
    write(tmp_path, {"sky/a/b.png": saved(left_half, "PNG")})
    read = masks.MaskFolder(tmp_path).read(Path("a/b.jpg"), Box(0.25, 0, 1, 0.5))
    assert read[:, :, 1].mean() == pytest.approx(1 / 3, abs=0.01)
    assert read[:, :15, 1].min() == 1
    assert np.isnan(read[:, :, [0, 2]]).all()


@pytest.mark.parametrize(
    ("mask", "options", "cause"),
    [
        ("subjects/0.png", {}, "no PNG masks in a folder called subject"),
        ("subject/other.png", {}, "other.png has no photo"),
        ("subject/0.png", {"start": "classic"}, "classic has no network to start from"),
    ],
)
def test_misplaced_masks_and_a_start_without_a_network_name_the_cause(photos, tmp_path, teacher, mask, options, cause):
    write(photos, dict.fromkeys((f"{n}.jpg" for n in range(100)), b""))
    with pytest.raises(InvalidRequestError, match=cause):
        train(photos, tmp_path / "model", teacher=teacher, masks=write(tmp_path / "masks", {mask: b""}), **options)


def test_a_teacher_that_cannot_be_loaded_is_named_before_any_photo_is_read(photos, tmp_path, teacher):
    write(photos, dict.fromkeys((f"{n}.jpg" for n in range(100)), b""))
    with pytest.raises(InvalidRequestError, match=r"the teacher .* cannot be loaded"):
        train(photos, tmp_path / "model", teacher=str(photos))
    assert not list(tmp_path.glob("model*"))


@pytest.mark.parametrize("optimiser", ["adam", "lbfgs"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_resumed_alternation_ends_where_an_unbroken_one_does(tmp_path, optimiser, device):
    canvases(range(60), 128).tofile(tmp_path / "canvases")
    photos, shipped = (
        TrainingSet(tmp_path / "canvases", Canvas(128), torch.device(device)),
        Weights.find("paper").load(device).layout.dcm,
    )
    recipe = replace(RECIPES["paper"], start=lambda _: shipped, passes=0, batch=16)

    def learn(folder, seed=0, report=lambda *_: None):
        (tmp_path / folder).mkdir(exist_ok=True)
        layout.train_layout(photos, recipe, optimiser, run.Run(tmp_path / folder, seed, photos.device, report))
        return torch.load(tmp_path / folder / "DCM.pt")[1]["parameters"]["dictionary"]

    with pytest.raises(KeyboardInterrupt):
        learn("resumed", report=stop_at("DCM", 2))
    resumed, unbroken = learn("resumed"), learn("unbroken")
    assert torch.equal(resumed, unbroken)
    assert not torch.equal(unbroken, learn("other seed", seed=1))


@pytest.mark.parametrize(("files", "cause"), [(3, "has 3 image files"), (600, "has 0 that are readable")])
def test_too_few_images_name_the_cause(photos, tmp_path, files, cause):
    write(photos, dict.fromkeys((f"{n}.jpg" for n in range(files)), jpeg(0, (64, 64))))
    with pytest.raises(InvalidRequestError, match=f"too few training images.*{cause}"):
        train(photos, tmp_path / "model", recipe="classic")
    assert list(tmp_path.iterdir()) == [photos]
