"""Each protocol, on data whose right answer is plain."""

import io
import json

import numpy as np
import pytest
import torch
from PIL import Image

from sceneseek.errors import InvalidRequestError
from sceneseek.research.evaluation import classification, composition, figures, framing, regression, retrieval
from sceneseek.research.evaluation.baselines import baselines
from sceneseek.research.evaluation.experiment import Experiment
from sceneseek.research.evaluation.methods import Described, model_method
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.weights import Weights
from tests.pictures import jpeg, saved, scene, write
from tests.running import command


@pytest.fixture(scope="module")
def experiment():
    return Experiment([model_method(Encoder(Weights.find("default"), "cpu"), "default", True), baselines])


@pytest.fixture
def classes(photos):
    """Three scenes, each from six slightly different places."""
    return write(
        photos,
        {f"{seed}/{n}.jpg": saved(scene(seed).crop((n, 0, 310 + n, 240))) for seed in range(3) for n in range(6)},
    )


def test_classification_has_a_row_and_a_confusion_matrix_for_every_method(experiment, classes):
    scores = classification.classification(experiment, classes, per_class=3, rounds=2)
    assert list(scores.methods) == ["default: SCP", "default: LS+COV+SC", "pixels", "ICA", "GIST", "HOG"]
    assert all(scores.confusion[name] == np.eye(3).tolist() for name in scores.methods if name != "ICA")


def test_classification_reads_split_lists_and_prints_json(classes, tmp_path):
    lists = {
        name: "".join(f"{seed}/{n}.jpg\r\n" for seed in range(3) for n in numbers).encode()
        for name, numbers in (("TrainImages.txt", (0, 1)), ("TestImages.txt", (4,)))
    }
    printed = command(
        {}, "evaluate", "classification", classes, "--split", write(tmp_path, lists), "--no-baselines", "--json"
    ).stdout
    assert json.loads(printed)["methods"] == {"default: SCP": {"accuracy": 100, "deviation": 0}}


def test_classes_that_are_too_small_are_named(experiment, classes):
    with pytest.raises(InvalidRequestError, match="'0' has 6 images"):
        classification.classification(experiment, classes)
    with pytest.raises(InvalidRequestError, match="'lonely' has only one image"):
        retrieval.by_class(experiment, write(classes, {"lonely/a.jpg": 9}))


def test_precision_leaves_the_query_out(experiment, classes):
    assert retrieval.by_class(experiment, classes, k=6).methods["default: blend"]["precision"] == pytest.approx(5 / 6)


def test_pairs_are_matched_by_name(experiment, photos):
    write(
        photos,
        {f"ref/{n}.jpg": n for n in range(5)}
        | {"query/1.jpg": 1, "query/3.jpg": 3, "query/4.jpg": 0, "query/2.jpg": 2},
    )
    assert retrieval.by_pair(experiment, photos).methods["default: layout"] == {"first": 0.75}


def test_the_judge_itself_is_right_in_every_depth_trial(photos):
    write(
        photos,
        {f"photos/{n}.jpg": b"" for n in range(30)}
        | {f"depth/{n}.png": saved(scene(n, (32, 24)).convert("L"), "PNG") for n in range(30)},
    )

    def judge(found, _):
        agreement = retrieval._depth_agreement([photos / "depth" / f"{path.stem}.png" for path in found.sources])
        yield Described("judge", lambda rows, columns: -agreement)
        yield Described("blind", lambda rows, columns: torch.rand(30, 30, generator=torch.Generator().manual_seed(0)))

    judged, blind = retrieval.by_depth(Experiment([judge]), photos, apart=0).methods.values()
    assert judged["hits"] == 100
    assert judged["mean rank"] == 1
    assert blind["mean rank"] == pytest.approx(13, abs=3)


def test_subjects_are_judged_by_their_masks(experiment, photos):
    for n in range(12):
        photo, mask = Image.new("RGB", (300, 200), "gray"), Image.new("L", (300, 200))
        box = (20, 60, 110, 160) if n % 2 else (190, 60, 280, 160)
        photo.paste(scene(n, (90, 100)), box)
        mask.paste(255, box)
        write(photos, {f"photos/{n}.jpg": saved(photo), f"masks/{n}.png": saved(mask, "PNG")})
    assert composition.subjects(experiment, photos).methods["default: blend"] == {"correlation": pytest.approx(1)}
    (photos / "masks/3.png").unlink()
    with pytest.raises(InvalidRequestError, match=r"no mask .*3\.png"):
        composition.subjects(experiment, photos)


def test_steady_is_what_a_small_copy_keeps(photos):
    def by_size(found, _):
        widths = torch.tensor(
            [[float(Image.open(io.BytesIO(each)).width) if type(each) is bytes else 320] for each in found.sources]
        )
        yield Described.from_vectors("size", widths, "ranking")
        yield Described.from_vectors("picture", torch.arange(24.0).square().repeat(2)[:, None], "ranking")

    scores = composition.steady(Experiment([by_size]), write(photos, {f"{n}.jpg": n for n in range(24)}))
    assert scores.methods == {"size": {"kept": 0}, "picture": {"kept": 1}}


def test_framing_outranks_grade(experiment, photos):
    assert framing.framing(experiment, write(photos, {"a.jpg": jpeg(1, (800, 600))})).methods[
        "default: blend"
    ] == dict.fromkeys(framing.VERSIONS, 1)


def test_regression_finds_the_horizon(experiment, photos):
    heights = np.linspace(0.2, 0.8, 30)
    for n, height in enumerate(heights):
        landscape = scene(n, (128, 128))
        landscape.paste("skyblue", (0, 0, 128, int(128 * height)))
        write(photos, {f"{n}.jpg": saved(landscape)})
    write(
        photos,
        {"ratings.csv": b"file,height\n" + "".join(f"{n}.jpg,{height}\n" for n, height in enumerate(heights)).encode()},
    )
    scores = regression.regression(experiment, photos).methods
    assert scores["default: y"]["height"] < scores["the mean"]["height"] / 2


@pytest.mark.parametrize(
    ("header", "row", "encoding"),
    [
        ("file,depth", "{n}.jpg,0.{n}", "utf-8-sig"),
        ("Ratings\n\nFile;depth;notes", "{n}.jpg;0,{n};café", "cp1252"),
        ("depth\tname", " {n}0% \t{n}.jpg\r\n\t", "utf-16"),
    ],
)
def test_ratings_work_as_spreadsheets_save_them(photos, header, row, encoding):
    text = "\n".join([header, *(row.format(n=n) for n in reversed(range(10)))])
    paths, columns = regression.read_ratings(
        write(photos, {f"{n}.jpg": b"" for n in range(10)} | {"r.csv": text.encode(encoding)}) / "r.csv"
    )
    assert [path.stem for path in paths] == list("0123456789")
    assert list(columns) == ["depth"]
    assert columns["depth"] == pytest.approx(np.arange(10) / 10)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("9.jpg;deep", "line 11: 'deep'"),
        ("9.jpg;1,234", "thousands or decimals"),
        ("x.jpg;1", "no image 'x.jpg'"),
        ("0.jpg;1", "line 2 too"),
        ("", "too few"),
    ],
)
def test_doubtful_ratings_name_the_line(photos, row, cause):
    text = "\n".join(["file;depth", *(f"{n}.jpg;{n}" for n in range(9)), row])
    with pytest.raises(InvalidRequestError, match=cause):
        regression.read_ratings(
            write(photos, {f"{n}.jpg": b"" for n in range(10)} | {"r.csv": text.encode()}) / "r.csv"
        )


@pytest.mark.parametrize(("model", "count"), [("default", 7), ("classic", 8), ("paper", 8)])
def test_the_papers_pictures_are_drawn(photos, tmp_path, model, count):
    files = list(
        figures.draw_figures(
            Encoder(Weights.find(model), "cpu"), write(photos, {"a.jpg": 1, "b.jpg": 2}), tmp_path / "out"
        )
    )
    assert len(files) == count
    for file in files:
        with Image.open(file) as picture:
            assert np.asarray(picture.convert("L")).std() > 10
