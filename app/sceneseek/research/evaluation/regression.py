"""Linear regression of ratings from y: the DCM paper's Table 2."""

import re
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from sceneseek.errors import InvalidRequestError
from sceneseek.research.evaluation.experiment import Experiment, Scores
from sceneseek.transfer.spreadsheets import FILE_COLUMNS, UNICODE, Sheet, read_sheet, with_decimal_point

FOLDS = 10
NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?)\s*(%?)")
NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}


def regression(experiment: Experiment, ratings: Path) -> Scores:
    """Predict the ratings in a CSV, or in a folder's ratings.csv. File names in it are relative to its folder."""
    ratings = ratings / "ratings.csv" if ratings.is_dir() else ratings
    paths, columns = read_ratings(ratings)
    scores = Scores(f"Root mean squared error of ridge regression, over {FOLDS} folds of {len(paths)} photos")

    def errors(estimator: object, vectors: np.ndarray) -> dict[str, float]:
        found = {}
        for name, values in columns.items():
            rated = np.isfinite(values)
            folds = KFold(FOLDS, shuffle=True, random_state=experiment.seed)
            predicted = cross_val_predict(estimator, vectors[rated], values[rated], cv=folds)
            found[name] = float(np.sqrt(np.mean((predicted - values[rated]) ** 2)))
        return found

    for method in experiment.describe(paths, "regression"):
        assert method.vectors is not None
        vectors = method.vectors.double().numpy()
        # Most methods have more dimensions than there are photos; each fold chooses its own penalty.
        scores.methods[method.name] = errors(RidgeCV(np.logspace(-3, 3, 13) * (vectors.var(0).sum() + 1e-12)), vectors)
    scores.methods["the mean"] = errors(DummyRegressor(), np.zeros((len(paths), 1)))
    return scores


def read_ratings(file: Path) -> tuple[list[Path], dict[str, np.ndarray]]:
    """Read the photos in order of name, and each column of numbers, with NaN for an empty cell."""
    # A wrong guess at the encoding does little harm, since none of the text is stored.
    sheet = read_sheet(file.read_bytes(), FILE_COLUMNS, [*UNICODE, "cp1252"])
    lines: dict[Path, int] = {}
    for line, row in sheet.rows:
        path = file.parent / row.get(sheet.key, "").replace("\\", "/")
        if not path.is_file():
            raise InvalidRequestError(
                f"{file.name} line {line}: there is no image {row.get(sheet.key, '')!r} in {file.parent}"
            )
        if lines.setdefault(path, line) != line:
            raise InvalidRequestError(f"{file.name} line {line}: {path.name} is rated on line {lines[path]} too")
    paths = list(lines)
    order = sorted(range(len(paths)), key=lambda row: paths[row])
    parsed = {name: _numbers(sheet, name) for name in sheet.columns if name != sheet.key}
    columns = {name: values[order] for name, values in parsed.items() if values is not None}
    if not columns:
        raise InvalidRequestError(f"{file.name} has no column of numbers beside {sheet.key!r}")
    for name, values in columns.items():
        count = np.isfinite(values).sum()
        if count < FOLDS:
            raise InvalidRequestError(f"too few ratings: {name!r} has {count}, and {FOLDS} folds need at least {FOLDS}")
    return sorted(lines), columns


def _numbers(sheet: Sheet, column: str) -> np.ndarray | None:
    """Read a column's numbers, with NaN for an empty cell. A column that is mostly text gives None."""
    cells = {line: row.get(column, "") for line, row in sheet.rows}
    cells = {line: cell.replace("−", "-") for line, cell in cells.items() if cell.casefold() not in NO_VALUE}
    numbers = [cell for cell in cells.values() if NUMBER.fullmatch(cell)]
    if 2 * len(numbers) <= len(cells):
        return None
    values = {}
    commas = [cell for cell in cells.values() if "," in cell]
    for line, cell in cells.items():
        match = NUMBER.fullmatch(cell)
        if not match:
            raise InvalidRequestError(f"line {line}: {cell!r} in {column!r} is not a number")
        digits, percent_sign = match.groups()
        try:
            values[line] = float(with_decimal_point(digits, commas)) / (100 if percent_sign else 1)
        except InvalidRequestError as error:
            raise InvalidRequestError(f"line {line}: {error}") from None
    return np.array([values.get(line, np.nan) for line, _ in sheet.rows])
