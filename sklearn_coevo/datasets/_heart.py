"""The Statlog Heart data, from OpenML or from a file."""

import csv
import math
from os import PathLike
from pathlib import Path

import numpy as np
from sklearn.datasets import fetch_openml
from sklearn.utils import Bunch

_FEATURES = [
    "age",
    "sex",
    "chest_pain_type",
    "resting_blood_pressure",
    "serum_cholesterol",
    "fasting_blood_sugar",
    "resting_ecg",
    "max_heart_rate",
    "exercise_angina",
    "oldpeak",
    "st_slope",
    "major_vessels",
    "thal",
]
_HEADER = [*_FEATURES, "target"]
_CLASSES = ["absent", "present"]
_LAYOUT = (
    f"Expected a comma-separated file with the header {','.join(_HEADER)} and targets 0 and 1, "
    "or UCI's heart.dat: the same columns, separated by spaces, with no header and targets 1 and 2."
)


def fetch_heart(
    path: str | PathLike[str] | None = None,
    *,
    data_home: str | PathLike[str] | None = None,
    return_X_y: bool = False,
) -> Bunch | tuple[np.ndarray, np.ndarray]:
    """Load the Statlog Heart data: 270 patients, 13 attributes, with heart disease or without.

    Parameters
    ----------
    path : str or path-like, default=None
        A file to read instead of downloading "heart-statlog" from OpenML. Either a UTF-8 CSV
        file whose header has the ``feature_names`` and ``target`` (0 or 1) in any order, or
        ``heart.dat`` from the UCI repository.
    data_home : str or path-like, default=None
        Where scikit-learn caches the download.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    Bunch or tuple
        ``data`` of shape (270, 13); ``target``, 1 where the disease is present and 0 where it
        is absent; ``feature_names``; ``target_names``. The features are ``age``, ``sex``,
        ``chest_pain_type``, ``resting_blood_pressure``, ``serum_cholesterol``,
        ``fasting_blood_sugar``, ``resting_ecg``, ``max_heart_rate``, ``exercise_angina``,
        ``oldpeak``, ``st_slope``, ``major_vessels`` and ``thal``.
    """
    X, y = _download(data_home) if path is None else _read(Path(path).expanduser())
    if return_X_y:
        return X, y
    return Bunch(data=X, target=y, feature_names=list(_FEATURES), target_names=list(_CLASSES))


def _download(data_home: str | PathLike[str] | None) -> tuple[np.ndarray, np.ndarray]:
    try:
        X, labels = fetch_openml(
            "heart-statlog",
            version=1,
            data_home=None if data_home is None else str(Path(data_home)),
            return_X_y=True,
            as_frame=False,
            parser="liac-arff",  # the other parser needs pandas
        )
    except OSError as error:
        raise OSError(
            f"Could not fetch 'heart-statlog' from OpenML ({error}). Without a network, pass a "
            "copy of the data as fetch_heart(path)."
        ) from error
    return np.asarray(X, dtype=np.float64), np.array([_CLASSES.index(label) for label in labels])


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. {_LAYOUT}") from error
    lines = {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip(", \t")}
    if len(lines) < 2:
        raise ValueError(f"{path} holds no table. {_LAYOUT}")

    first = min(lines)
    if lines[first].lstrip()[0].isdigit() and "," not in lines[first]:
        header, targets = _HEADER, (1, 2)
        rows = {n: line.split() for n, line in lines.items()}
    else:
        rows = {n: next(csv.reader([line], skipinitialspace=True)) for n, line in lines.items()}
        header, targets = [name.strip().lower() for name in rows.pop(first)], (0, 1)
        for name in _HEADER:
            if header.count(name) != 1:
                raise ValueError(
                    f"{path}, line {first}: the header needs one column {name!r}, but its "
                    f"comma-separated names are {header}. {_LAYOUT}"
                )

    table = np.array([_parse(row, header, targets, f"{path}, line {n}") for n, row in rows.items()])
    return table[:, :-1].copy(), (table[:, -1] == targets[1]).astype(int)


def _parse(row: list[str], header: list[str], targets: tuple[int, int], where: str) -> list[float]:
    if len(row) != len(header):
        raise ValueError(f"{where}: {len(row)} values instead of {len(header)}. {_LAYOUT}")
    numbers = []
    for name in _HEADER:
        cell = row[header.index(name)]
        try:
            number = float(cell)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(f"{where}: {name} is {cell!r}, but must be a number such as 2.4.")
        numbers.append(number)
    if numbers[-1] not in targets:
        raise ValueError(f"{where}: the target is {numbers[-1]:g}. {_LAYOUT}")
    return numbers
