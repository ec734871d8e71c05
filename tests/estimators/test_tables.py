"""Tables as they come."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.models import classifier, raw_output, regressor, wave

pytestmark = pytest.mark.filterwarnings("error")
EFFECTS = {"north": 0.0, "south": 2.0, "west": -1.0, None: 4.0}


def houses(n_rows=400, seed=0):
    """Return columns as lists with gaps, and a target that needs each of them."""
    rng = np.random.default_rng(seed)
    size, rooms = rng.uniform(-2, 2, n_rows), rng.integers(1, 5, n_rows)
    town = rng.choice(list(EFFECTS), n_rows)
    grade, garden = rng.choice(["a", "b"], n_rows), rng.random(n_rows) < 0.5
    unknown = rng.random(n_rows) < 0.15
    y = np.sin(size) + [EFFECTS[name] for name in town] + (grade == "a") + garden
    y += np.where(unknown, -1, 0.5 * rooms) + 0.1 * rng.normal(size=n_rows)
    columns = {"size": size, "town": town, "grade": grade, "garden": garden}
    columns["rooms"] = np.where(unknown, None, rooms)
    return {name: values.tolist() for name, values in columns.items()}, y


CONTAINERS = {
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas, arrow": lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
    "pandas, objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas, categories": lambda columns: pd.DataFrame(columns).astype(
        {"town": "category", "grade": pd.CategoricalDtype(["unused", "b", "a"])}
    ),
    "polars": pl.DataFrame,
    "polars, categories": lambda columns: pl.DataFrame(
        columns, schema_overrides={"town": pl.Categorical, "grade": pl.Enum(["b", "a"])}
    ),
}


@pytest.fixture(scope="module")
def model():
    columns, y = houses()
    return regressor(n_neurons=24, n_generations=5).fit(pd.DataFrame(columns), y)


def test_text_flags_and_gaps_are_all_used(model):
    columns, y = houses(seed=1)
    assert model.score(pd.DataFrame(columns), y) > 0.97


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_kind_of_frame_gives_the_same_model(model, container):
    (columns, y), convert = houses(), CONTAINERS[container]
    expected = model.predict(pd.DataFrame(columns))
    frame = convert(columns)
    assert_array_equal(model.predict(frame), expected)
    assert_allclose(model.predict(frame[:1]), expected[:1])
    other = regressor(n_neurons=24, n_generations=5).fit(frame, y)
    assert_array_equal(other.predict(frame), expected)


def test_a_classifier_with_polars_all_the_way():
    columns, y = houses()
    frame, labels = pl.DataFrame(columns), pl.Series(np.where(y > 3, "dear", "cheap"))
    weights = pl.Series(np.arange(400) % 3)
    model = classifier(n_epochs=20).fit(frame, labels, weights, X_val=frame[:99], y_val=labels[:99])
    assert model.score(frame, labels) > 0.88


def test_codes_in_an_array_with_categorical_features(model):
    columns, y = houses()
    frame = pd.DataFrame(columns)
    codes = {"north": 5, "south": 70, "west": 900, "a": 0, "b": 1}
    X = frame.assign(town=frame.town.map(codes), grade=frame.grade.map(codes)).to_numpy(float)
    coded = regressor(n_neurons=24, n_generations=5, categorical_features=[1, 2]).fit(X, y)
    assert_array_equal(coded.predict(X), model.predict(frame))


@pytest.mark.parametrize(
    ("column", "new", "known"),
    [("grade", "z", ["a", "b"]), ("grade", None, ["a", "b"]), ("size", np.nan, [-1.0, 1.0])],
)
def test_what_training_never_showed_falls_between_what_it_did(model, column, new, known):
    frame = pd.DataFrame(houses(50, seed=1)[0])
    low, high = np.sort([model.predict(frame.assign(**{column: v})) for v in known], axis=0)
    found = model.predict(frame.assign(**{column: new}))
    assert ((low < found) & (found < high)).all()


def test_a_different_text_in_each_row_changes_nothing_and_is_not_saved(kind):
    X, y = kind.data()
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    named = frame.assign(name=[f"Person {i}" for i in range(200)])
    with pytest.warns(UserWarning, match="name.*not used"):
        model = kind.model().fit(named, y)
    assert_array_equal(raw_output(model, named), raw_output(kind.model().fit(frame, y), frame))
    assert b"Person" not in pickle.dumps(model)


def test_numbers_stored_as_text_are_numbers():
    X, y = wave()
    X = X.round(4)
    assert_array_equal(
        regressor().fit(X.astype(str), y).predict(X), regressor().fit(X, y).predict(X)
    )


@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2020-01-01", periods=40).strftime("%d/%m/%Y"),
        [[1, 2]] * 40,
        [1j] * 40,
        [*map(str, np.linspace(0, 1, 39)), "about 3"],
        [np.inf, *range(39)],
    ],
    ids=["ambiguous dates", "lists", "complex", "nearly numbers", "infinity"],
)
def test_a_column_that_cannot_be_used_is_named(kind, values):
    X, y = kind.data(40)
    with pytest.raises((TypeError, ValueError), match="'odd'"):
        kind.model().fit(pd.DataFrame({"a": X[:, 0], "odd": values}), y)
