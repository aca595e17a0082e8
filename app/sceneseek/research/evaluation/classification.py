"""Scene classification with a linear SVM: the SCP paper's Tables 1 and 2."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from sceneseek.errors import InvalidRequestError
from sceneseek.research.evaluation.datasets import classes_of, photos_in
from sceneseek.research.evaluation.experiment import Experiment, Scores

PENALTY = 10.0  # C, the same for every method, whose vectors all have unit length
SPLIT_LISTS = ("TrainImages.txt", "TestImages.txt")


def classification(
    experiment: Experiment, folder: Path, per_class: int = 100, rounds: int = 10, split: Path | None = None
) -> Scores:
    """Score random splits of a folder of classes, or the one split that the Indoor-67 lists in `split` give."""
    if split:
        training, testing = (_listed(folder, split / name) for name in SPLIT_LISTS)
        paths = training + testing
        names, labels = classes_of(folder, paths)
        splits = [np.arange(len(paths)) < len(training)]
        protocol = "the listed split"
    else:
        paths = photos_in(folder)
        names, labels = classes_of(folder, paths)
        counts = np.bincount(labels)
        if counts.min() <= per_class:
            raise InvalidRequestError(
                f"the class {names[counts.argmin()]!r} has {counts.min()} images, "
                f"so training on {per_class} leaves none to test: lower --per-class"
            )
        random = np.random.default_rng(experiment.seed)
        splits = [_draw(labels, per_class, random) for _ in range(rounds)]
        protocol = f"{per_class} training images a class, {rounds} rounds"

    scores = Scores(f"Mean accuracy over {len(names)} classes, in percent; {protocol}", classes=names)
    everything = torch.arange(len(paths))
    for method in experiment.describe(paths, "classification"):
        kernel = 1 - method.distances(everything, everything).numpy() / 2
        tables = np.stack([_confusion(kernel, labels, training) for training in splits])
        accuracies = 100 * np.trace(tables, axis1=1, axis2=2) / tables.any(2).sum(1)
        scores.methods[method.name] = {"accuracy": float(accuracies.mean()), "deviation": float(accuracies.std())}
        scores.confusion[method.name] = tables.mean(0).round(4).tolist()
    return scores


def _draw(labels: NDArray[np.int64], per_class: int, random: np.random.Generator) -> NDArray[np.bool_]:
    """Choose `per_class` training photos from each class at random. Returns a flag for each photo."""
    chosen = [random.choice(np.flatnonzero(labels == label), per_class, replace=False) for label in np.unique(labels)]
    return np.isin(np.arange(len(labels)), chosen)


def _confusion(
    kernel: NDArray[np.float32], labels: NDArray[np.int64], training: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Fit and test a linear SVM, through its Gram matrix, which is far smaller than 86,016-dimensional vectors."""
    svm = OneVsRestClassifier(SVC(kernel="precomputed", C=PENALTY))
    svm.fit(kernel[np.ix_(training, training)], labels[training])
    predicted = svm.predict(kernel[np.ix_(~training, training)])
    return np.asarray(confusion_matrix(labels[~training], predicted, labels=np.unique(labels), normalize="true"))


def _listed(folder: Path, listing: Path) -> list[Path]:
    lines = filter(None, map(str.strip, listing.read_text("utf-8-sig", "surrogateescape").splitlines()))
    paths = [folder / line.replace("\\", "/") for line in lines]
    absent = [path for path in paths if not path.is_file()]
    if absent:
        raise InvalidRequestError(f"{len(absent)} of the images in {listing} are missing, such as {absent[0]}")
    if not paths:
        raise InvalidRequestError(f"{listing} is empty")
    return paths
