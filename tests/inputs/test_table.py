import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator

from sklearn_coevo._inputs.reading.columns import Category, Number
from sklearn_coevo._inputs.reading.table import learn_columns, note_features

nan = np.nan


def learn(X, categorical_features="from_dtype", weights=None):
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    weights = np.ones(n_rows) if weights is None else weights
    return learn_columns(X, weights, categorical_features)


def column(values):
    return pd.DataFrame({"price": pd.Series(values, dtype=object)})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_float_arrays_are_not_copied(dtype, order, tmp_path):
    X = np.array([[1, nan], [2, 3]], dtype=dtype, order=order)
    X.flags.writeable = False
    columns, matrix = learn(X)
    assert matrix is X
    assert columns.read(X) is X
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert np.shares_memory(columns.read(mapped), mapped)


FORMATS = ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"]


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_matrix,
        lambda X: pd.DataFrame(X).astype({0: bool, 1: float}),
        lambda X: pl.DataFrame(X).cast({"column_0": pl.Boolean, "column_1": pl.Int128}),
        *(lambda X, t=t: X.astype(t) for t in [bool, np.uint8, np.float16, object, str, bytes]),
        *(lambda X, f=f: sparse.coo_array(X).asformat(f) for f in FORMATS),
    ],
)
@pytest.mark.parametrize("repeats", [1, 20])
def test_containers_of_numbers(convert, repeats):
    X = np.tile([[1, 0], [0, 1], [1, 1]], (repeats, 1))
    columns, matrix = learn(convert(X))
    assert columns.types == [Number(), Number()]
    assert matrix.dtype.kind == "f"
    assert_array_equal(matrix, X)
    assert_array_equal(columns.read(convert(X)), X)


def test_masked_cells_are_gaps():
    assert_array_equal(learn(np.ma.masked_equal([[1, 9], [9, 2]], 9))[1], [[1, nan], [nan, 2]])


def test_sparse_values_are_exact_and_absurd_sizes_are_refused():
    X = np.array([[0.1, 0], [0, 2**24 + 1]])
    assert_array_equal(learn(sparse.csr_array(X))[1], X)
    with pytest.raises(ValueError, match=r"sparse.*111\.8 GiB"):
        learn(sparse.identity(100_000))


def frames(repeats):
    data = {
        "colour": ["red", "blue", None, "red"] * repeats,
        "count": [1, None, 3, 4] * repeats,
        "size": [0.5, 1.5, None, 2.5] * repeats,
        "flag": [True, False, True, None] * repeats,
    }
    plain = pd.DataFrame(data)
    return [
        plain,
        plain.astype(object),
        plain.convert_dtypes(),
        plain.convert_dtypes(dtype_backend="pyarrow"),
        plain.astype({"colour": pd.CategoricalDtype(["unused", "red", "blue"])}),
        pl.DataFrame(data),
        pl.DataFrame(data).cast({"colour": pl.Categorical, "size": pl.Decimal(5, 1)}),
        pl.DataFrame(data).cast({"colour": pl.Enum(["unused", "red", "blue"])}),
        pl.DataFrame(data).cast(pl.String).with_columns(flag=pl.Series(data["flag"])),
        pa.table(data),
        pa.table(data | {"colour": pa.array(data["colour"]).dictionary_encode()}),
        plain.to_numpy().tolist(),
    ]


@pytest.mark.parametrize("repeats", [2, 20])
def test_every_kind_of_frame_reads_alike(repeats):
    expected = [[1, 1, 0.5, 1], [0, nan, 1.5, 0], [nan, 3, nan, 1], [1, 4, 2.5, nan]] * repeats
    tables = frames(repeats)
    for table in tables:
        columns, matrix = learn(table)
        assert columns.types == [Category(["blue", "red"]), Number(), Number(), Number()]
        assert_array_equal(matrix, expected)
    for table in tables:
        assert_array_equal(columns.read(table), expected)
        assert_array_equal(columns.read(table[2:3]), expected[2:3])


def test_frame_libraries_are_not_imported():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None); import numpy as np;"
        "from sklearn_coevo._inputs.reading.table import learn_columns;"
        "learn_columns([['a', 1], ['b', 2]], np.ones(2))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("trained", "query", "expected"),
    [
        (["a", "b"], [" b", "a", "c", "A", "", "NA", pd.NA], [1, 0, -1, -1, nan, nan, nan]),
        ([1, 2], [2.0, "1", "2.0", True, 3], [1, 0, 1, 0, -1]),
        (["007", "x"], [7, 7.0, "7"], [0, 0, -1]),
        (["False", "True"], [True, False], [1, 0]),
        ([0.1, 0.2], [np.float32(0.2), 0.3], [1, -1]),
        ([2**60, 2**60 + 1], [2**60 + 1], [1]),
        (["a", "a ", "NA", ""], ["a ", " a", "NA", "", "?"], [3, 2, 1, 0, nan]),
        (["1", "01"], ["01", "1", 1], [0, 1, 1]),
        ([1, "1", "a"], [1, "1", "a"], [0, 0, 1]),
    ],
)
def test_categories_match_by_value(trained, query, expected):
    columns, _ = learn(column(trained * 5), ["price"])
    assert_array_equal(columns.read(column(query)).ravel(), expected)


@pytest.mark.parametrize("trained", [["a", "b"], [1.5, 2.5]])
@pytest.mark.parametrize("n_rows", [1, 40])
def test_an_empty_column_of_any_dtype_is_gaps(trained, n_rows):
    columns, _ = learn(column(trained * 5))
    empty = column([None] * n_rows)
    queries = [empty.astype(t) for t in [object, float, "Int64", "string", "category", "M8[ns]"]]
    queries += [
        pl.DataFrame({"price": [None] * n_rows}, schema={"price": t})
        for t in [pl.Null, pl.String, pl.Boolean, pl.Int8, pl.Date]
    ]
    for query in queries:
        assert_array_equal(columns.read(query), np.full((n_rows, 1), nan))


def test_a_column_that_was_empty_in_training_accepts_text():
    columns, _ = learn(pd.DataFrame({"note": [nan] * 4, "kind": list("abab")}))
    assert_array_equal(columns.read(pd.DataFrame({"note": ["x"], "kind": ["b"]})), [[-1, 1]])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([" 1", "2.5 ", "-3e2", "+.5"], [1, 2.5, -300, 0.5]),
        (["1", "?", "NA", "", "-", "Missing", None], [1, nan, nan, nan, nan, nan, nan]),
        (["1.250", "3"], [1.25, 3]),
        ([1, "2", Decimal("2.5")], [1, 2, 2.5]),
    ],
)
def test_numbers_stored_as_text(texts, expected):
    columns, matrix = learn(column(texts))
    assert columns.types == [Number()]
    assert_array_equal(matrix.ravel(), expected)
    for text, number in zip(texts, expected, strict=True):
        assert_array_equal(columns.read(column([text])), [[number]])


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        (["1,234", "12"], ValueError, "'1,234'.*thousands"),
        (["1,5", "2.5"], ValueError, "'1,5'.*decimal"),
        (["1.234,5", "2"], ValueError, "'1.234,5'"),
        (["1 234", "5"], ValueError, "'1 234'"),
        (["1.5", "2.5", "oops"], ValueError, "'oops'.*categorical_features"),
        ([*"123456", "1O"], ValueError, "'1O'"),
        ([*map(str, range(40)), *"abcdefgh"], ValueError, "'a'"),
        (["$1,200", "$15"], ValueError, r"'\$1,200'"),
        (["12%", "5%"], ValueError, "'12%'"),
        ([f"{k} kg" for k in range(20)], ValueError, "'0 kg'"),
        ([1.5, 2, "a"], ValueError, "'a'.*categorical_features"),
        ([1.0, np.inf], ValueError, "infinity"),
        (["1", "-inf"], ValueError, "infinity"),
        ([1, 2j], ValueError, "imaginary"),
        ([datetime.date(2020, 1, 1), 3], ValueError, "dates"),
        ([[1], [2]], TypeError, "list"),
        ([1.0, {"a": 1}], TypeError, "argument must be .* string.* number"),
    ],
)
def test_unusable_columns_are_named(values, error, message):
    with pytest.raises(error, match=f"'price'.*{message}"):
        learn(column(values))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones(3), "Reshape your data"),
        (pd.Series(["a", "b"]), "Reshape your data"),
        (np.ones((2, 2, 2)), "dim 3"),
        (np.ones((0, 2)), "0 sample"),
        (pd.DataFrame({"a": []}), "0 sample"),
        (np.ones((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\)"),
        ([[1, 2], [3]], "equal length"),
        (np.ones((2, 2)) * 1j, "Complex data not supported"),
        (np.array([[1, np.inf]]), "Column 1 of X contains infinity"),
        (np.ones((2, 3)), "3 features.*expecting 2"),
        ([[1, "oops"]], "Column 1.*'oops'"),
    ],
)
def test_bad_queries(X, message):
    with pytest.raises(ValueError, match=message):
        learn(np.eye(2))[0].read(X)


def test_names_are_checked_for_an_estimator():
    X, estimator = pd.DataFrame({"a": [1, 2], "b": [3, 4]}), BaseEstimator()
    columns, _ = learn(X)
    note_features(estimator, columns)
    assert estimator.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        columns.read(X[["b", "a"]], estimator)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        columns.read(X.to_numpy(), estimator)
    with pytest.raises(ValueError, match="same order"):
        columns.read(pa.table({"b": [1], "a": [2]}), estimator)
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- c\n.*missing:\n- b"):
        columns.read({"a": 1, "c": 2}, estimator)
    note_features(estimator, learn(np.eye(3))[0])
    assert vars(estimator) == {"n_features_in_": 3}


@pytest.mark.parametrize(
    "values",
    [["2", "4", "more"], ["36 months", "60 months"], ["-", "+"], [*"1234567", "A1", "B2", "C3"]],
)
def test_codes_among_words_are_categories(values):
    assert learn(column(values * 5))[0].types == [Category(sorted(values))]


@pytest.mark.parametrize("chosen", [[1], ["zip"], [False, True, False], pd.Index(["zip"])])
def test_categorical_features(chosen):
    X = pd.DataFrame({"n": [1, 2] * 5, "zip": ["20", "10"] * 5, "text": ["a", "b"] * 5})
    assert learn(X, chosen)[0].types == [Number(), Category(["10", "20"]), Category(["a", "b"])]


def test_a_categorical_dtype_counts_unless_categorical_features_is_none():
    X = pd.DataFrame({"zip": pd.Categorical([20, 10] * 5)})
    assert learn(X)[0].types == [Category([10, 20])]
    assert_array_equal(learn(X, None)[1].ravel(), [20, 10] * 5)
    with pytest.raises(ValueError, match="categorical_features"):
        learn(column(["a", "b"]), None)


@pytest.mark.parametrize("chosen", ["auto", 0, [0.5], [2], [-1], [True], ["absent"], [[0]]])
def test_bad_categorical_features(chosen):
    with pytest.raises(ValueError, match="categorical_features"):
        learn(pd.DataFrame({"a": [1], "b": [2]}), chosen)


def test_bins_are_categories():
    X = pd.DataFrame({"age": pd.cut([5, 15] * 5, [0, 10, 20])})
    assert learn(X)[0].types == [Category(["(0, 10]", "(10, 20]"])]


def test_declared_columns_leave_the_input_alone():
    X = np.array([[7.0], [9.0]] * 5)
    assert_array_equal(learn(X, [0])[1].ravel(), [0, 1] * 5)
    assert_array_equal(X.ravel(), [7, 9] * 5)


def test_rows_must_match_the_target():
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        learn_columns(np.eye(3), np.ones(2))


@pytest.mark.parametrize("repeats", [1, 20])
def test_odd_column_names(repeats):
    rows = [[1, "a"], [2, "b"]] * repeats
    for names, kept in [(["x", "x"], ["x", "x"]), ([5, 3], None), ([(1, 2), (1, 3)], None)]:
        columns, matrix = learn(pd.DataFrame(rows, columns=names))
        assert columns.names == kept
        assert_array_equal(matrix, [[1, 0], [2, 1]] * repeats)
    with pytest.raises(TypeError, match="only supported if all input features have string"):
        learn(pd.DataFrame(rows, columns=["x", 0]))


def test_a_dict_is_read_by_name():
    columns, _ = learn(pd.DataFrame({"n": [1, 2], "kind": ["ab", "cd"]}))
    assert_array_equal(columns.read({"kind": "cd", "n": 5}), [[5, 1]])
    assert_array_equal(columns.read({"kind": ["cd", None], "n": np.arange(2)}), [[0, 1], [1, nan]])
    with pytest.raises(ValueError, match="equal length"):
        columns.read({"kind": ["cd"], "n": [1, 2]})


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="collect"):
        learn_columns(pl.LazyFrame({"a": [1]}), np.ones(1))


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        (["EU", " EU ", "NA"], ["EU"], [0, 0, nan]),
        (["EU", None, "NA"], ["EU", "NA"], [0, nan, 1]),
        (["00501", "10001", "?"], ["00501", "10001"], [0, 1, nan]),
        ([2, 4, "more"], ["2", "4", "more"], [0, 1, 2]),
        (["May", "Jan", "Monday"], ["Jan", "May", "Monday"], [1, 0, 2]),
        (["1Story", "1.5Fin", "SLvl"], ["1.5Fin", "1Story", "SLvl"], [1, 0, 2]),
    ],
)
@pytest.mark.parametrize("repeats", [1, 20])
def test_undeclared_text(values, levels, codes, repeats):
    columns, matrix = learn(column(values * repeats))
    assert columns.types == [Category(levels)]
    assert_array_equal(matrix.ravel(), codes * repeats)


@pytest.mark.parametrize("repeats", [1, 20])
def test_rows_without_weight_teach_nothing(repeats):
    X = pd.DataFrame({"kind": ["a", "b", "c"] * repeats, "n": [nan, 1, nan] * repeats})
    columns, matrix = learn(X, weights=np.tile([1, 0, 2], repeats))
    assert columns.types == [Category(["a", "c"]), Category([])]
    assert_array_equal(matrix, [[0, nan], [-1, -1], [1, nan]] * repeats)
    assert columns.restore(matrix[:3]).tolist() == [["a", None], [None, None], ["c", None]]


def test_an_unused_column_accepts_anything():
    assert_array_equal(Category([]).read([[1], np.inf, "x", None], ""), [-1, -1, -1, nan])
