from unittest.mock import create_autospec
from urllib.error import URLError

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_coevo.datasets import _heart, fetch_heart

X = [
    [50, 1, 4, 120, 250, 0, 2, 110, 0, 2.5, 2, 3, 3],
    [60, 0, 3, 115, 300, 0, 2, 160, 1, 0, 1, 0, 7],
]
CSV = (
    "age,sex,chest_pain_type,resting_blood_pressure,serum_cholesterol,fasting_blood_sugar,"
    "resting_ecg,max_heart_rate,exercise_angina,oldpeak,st_slope,major_vessels,thal,target\n"
    "50,1,4,120,250,0,2,110,0,2.5,2,3,3,1\n"
    "60,0,3,115,300,0,2,160,1,0,1,0,7,0\n"
)
DAT = "50.0 1 4 120 250 0 2 110 0 2.5 2 3 3 2\n60.0 0 3 115 300 0 2 160 1 0 1 0 7 1\n"


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    labels = np.array(["present", "absent"], dtype=object)
    mock = create_autospec(_heart.fetch_openml, return_value=(np.array(X), labels))
    monkeypatch.setattr(_heart, "fetch_openml", mock)
    return mock


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "heart").write_bytes(text.encode(encoding))
    return fetch_heart(tmp_path / "heart")


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        DAT,
        "\ufeff" + CSV.upper().replace("\n", "\r\n\r\n").replace(",", ", ") + ",,,\n",
        "\n".join(",".join(line.split(",")[::-1]) for line in CSV.splitlines()),
        "\n".join(f"{k or ''},{line}" for k, line in enumerate(CSV.splitlines())),
    ],
    ids=["csv", "uci", "spreadsheet", "reordered", "with index"],
)
def test_files_and_openml_agree(text, tmp_path):
    for heart in (read(tmp_path, text), fetch_heart()):
        assert_array_equal(heart.data, np.array(X, dtype=float), strict=True)
        assert_array_equal(heart.target, np.array([1, 0]), strict=True)
        assert heart.feature_names == CSV.split(",")[:13]
        assert heart.target_names == ["absent", "present"]


def test_the_request_to_openml(openml, tmp_path):
    _, y = fetch_heart(data_home=tmp_path, return_X_y=True)
    assert y.tolist() == [1, 0]
    assert openml.call_args.args == ("heart-statlog",)
    assert openml.call_args.kwargs["data_home"] == str(tmp_path)


def test_without_a_network_the_error_offers_a_file(openml):
    openml.side_effect = URLError("no route")
    with pytest.raises(OSError, match=r"no route.*fetch_heart\(path\)"):
        fetch_heart()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        (CSV.replace(",", ";"), "line 1.*comma-separated"),
        (CSV.replace("thal", "other"), "line 1.*'thal'"),
        (CSV.replace("2.5", "2,5"), "line 2: 15 values"),
        (CSV.replace("2.5", '"2,5"'), "line 2: oldpeak is '2,5'"),
        (CSV.replace("300", "nan"), "line 3: serum_cholesterol"),
        (CSV.replace("7,0\n", "7,2\n"), "line 3: the target is 2"),
        (DAT.replace("7 1\n", "7 0\n"), "line 2: the target is 0"),
    ],
)
def test_bad_files_are_refused_with_the_line(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_other_encodings_are_refused(tmp_path):
    with pytest.raises(ValueError, match="not UTF-8"):
        read(tmp_path, CSV, "utf-16")
