import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    StackingClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, SurrogateFitness, paper_params
from sklearn_coevo._inputs.encoding.encoders import Calendar, Cycles, Encoder
from sklearn_coevo.baselines import RBFEnsembleRegressor, SANEClassifier
from sklearn_coevo.onnx import onnx_inputs, to_onnx
from sklearn_coevo.onnx._encoders import encode

bare_and_wrapped = pytest.mark.parametrize(
    "wrap", [lambda model: model, SurrogateFitness], ids=["bare", "surrogate"]
)

SMALL = {"n_neurons": 6, "n_generations": 2, "n_epochs": 3, "n_islands": 2, "random_state": 0}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
THIRDS = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))


def regressor(**params):
    return CoevoRBFRegressor(**SMALL | params)


def classifier(**params):
    return CoevoRBFClassifier(**SMALL | params)


def run(proto, feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feed)


def assert_agrees(model, rows, proto=None, tolerance=1e-11):
    proto = proto or to_onnx(model)
    onnx.checker.check_model(proto, full_check=True)
    assert {node.domain for node in proto.graph.node} <= {"", "ai.onnx.ml"}
    outputs = run(proto, onnx_inputs(proto, rows))
    if is_classifier(model):
        assert outputs[0].tolist() == model.predict(rows).tolist()
    expected = model.predict_proba(rows) if is_classifier(model) else model.predict(rows)
    assert outputs[-1].shape == expected.shape
    scale = np.abs(expected).max(axis=0)
    assert_allclose(outputs[-1] / scale, expected / scale, rtol=0, atol=tolerance)


@pytest.fixture(scope="module")
def fitted():
    return regressor().fit(X, Y)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "price ($)": np.where(rng.random(150) < 0.2, np.nan, X[:, 0]),
            "label": np.array(["low", "mid dle", "très haut"])[THIRDS],
            "town": rng.choice(np.array(["a", "b", None], dtype=object), 150),
            "size": pd.Categorical(rng.choice([0.1, 2, -1], 150)),
            "name": [None if i % 3 else f"person {i}" for i in range(150)],
            "flag": X[:, 1] > 0,
            "empty": np.nan,
        }
    )
    with pytest.warns(UserWarning, match="'name'.* not used"):
        return frame, regressor().fit(frame, Y)


def test_plain_matrix_in_and_prediction_out(fitted):
    proto = to_onnx(fitted)
    assert [output.name for output in proto.graph.output] == ["prediction"]
    assert_allclose(run(proto, {"X": X})[0], fitted.predict(X), rtol=0, atol=1e-12)
    assert_agrees(fitted, X[:1])


@pytest.mark.parametrize(
    "y", [Y[:, None], np.column_stack([1e-6 * Y, 1e9 + X[:, 0]])], ids=["column", "two"]
)
def test_outputs_keep_their_shape_and_units(y):
    assert_agrees(regressor().fit(X, y), X)


@pytest.mark.parametrize(
    "labels",
    [[-5, 7], [False, True], [1.0, 2.0, 4.0], [1, 2, 2**40 + 1], ["nö", "$yes$"], ["a", "b", "c"]],
    ids=str,
)
def test_labels_and_probabilities(labels):
    model = classifier().fit(X, np.array(labels)[THIRDS % len(labels)])
    assert [output.name for output in to_onnx(model).graph.output] == ["label", "probabilities"]
    assert_agrees(model, X)


def test_the_papers_settings():
    params = paper_params("heart") | {"n_generations": 2, "n_epochs": 2, "random_state": 0}
    assert_agrees(CoevoRBFClassifier(**params).fit(X, THIRDS), X)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_offsets_tails_gaps_and_far_rows(dtype):
    rows = np.column_stack([1e5 + X[:, 0], np.exp(2 * X[:, 1]), -np.exp(2 * X[:, 2]), X[:, 0] > 0])
    rows[::7, 1] = np.nan
    model = regressor().fit(rows, Y)
    assert len(model._preprocessor.numbers.bent), "the long tails should exercise asinh"
    queries = np.vstack([rows, [[np.nan] * 4, [1e30] * 4, [-1e30] * 4, [-1] * 4]]).astype(dtype)
    proto = to_onnx(model, dtype=dtype)
    assert run(proto, {"X": queries})[0].dtype == dtype
    assert_agrees(model, queries, proto, 1e-11 if dtype == np.float64 else 1e-6)


def test_narrow_tilted_neurons_far_from_the_origin():
    model = regressor(preprocessing="standard").fit(X, Y)
    rng, shape = np.random.default_rng(0), model.network_.centers.shape
    model.network_ = replace(
        model.network_,
        centers=rng.normal(20, 1, shape),
        widths=np.full(shape, 0.02),
        tilts=rng.normal(0, 20, shape),
    )
    queries = model.centers_ + rng.normal(0, 0.01, shape)
    assert np.ptp(model.predict(queries)) > 0.01
    assert_agrees(model, queries, tolerance=1e-8)  # the exponents cancel terms of a million


@pytest.mark.parametrize("rows", [X[:, :1], np.ones((150, 2)), X[:, [0, 0, 1]]], ids=range(3))
def test_one_constant_or_doubled_columns(rows):
    assert_agrees(regressor().fit(rows, Y), rows + 0.1)


@pytest.mark.parametrize("field", ["unit", "gain", "reach"])
def test_a_lone_constant_near_one_is_not_optimised_away(field):
    rows = np.exp(X[:, :1])
    model = regressor().fit(rows, Y)
    encoders = model._preprocessor.encoders
    assert getattr(encoders[0], field).shape == (1, 1)
    encoders[0] = replace(encoders[0], **{field: np.array([[1 + 2e-8]])})  # 1 as a float32
    assert_agrees(model, np.vstack([rows, 3 * rows]), tolerance=1e-12)


def test_one_column_of_tiny_values():
    rows = 1e-60 * (5 + X[:, :1])  # their mean is 0 as a float32
    assert_agrees(regressor(preprocessing="standard").fit(rows, Y), rows)


def test_numeric_categories_stay_in_the_matrix():
    rows = np.column_stack([X[:, 0], np.array([0.1, -1, 30])[THIRDS], X[:, 1] > 0])
    model = regressor(categorical_features=[1, 2]).fit(rows, Y)
    queries = np.vstack([rows, [[0, 5, 5], [0, np.nan, np.nan]]])
    assert [tensor.name for tensor in to_onnx(model).graph.input] == ["X"]
    assert_agrees(model, queries)
    assert_agrees(model, queries.astype(np.float32), to_onnx(model, dtype="float32"), 1e-6)


def test_text_columns_are_inputs_of_their_own(table):
    frame, model = table
    proto = to_onnx(model, frame)
    names = [name + "_" * (name == "label") for name in frame]
    assert [tensor.name for tensor in proto.graph.input] == names
    texts = [
        t.name for t in proto.graph.input if t.type.tensor_type.elem_type == TensorProto.STRING
    ]
    assert texts == ["label_", "town", "name"]
    assert_agrees(model, frame, proto)
    assert_agrees(model, pl.from_pandas(frame.astype({"size": float})), proto)


def test_unseen_padded_and_missing_text(table):
    frame, model = table
    texts = ["unseen", " low", "mid dle  ", "", "  ", "?", "NA", None, np.nan, pd.NA]
    queries = frame[: len(texts)].assign(label=texts, town=[*texts[1:], " b "], size=7.0)
    assert_agrees(model, queries)
    assert_agrees(model, queries[3:5])  # every text is blank
    # The graph itself reads such text, for callers in other languages.
    proto = to_onnx(model)
    for rows in (queries[:7], queries[3:5]):
        feed = onnx_inputs(proto, rows) | {"label_": rows[["label"]].to_numpy(object)}
        assert_allclose(run(proto, feed)[0], model.predict(rows), atol=1e-11)


def test_onnx_inputs_reads_what_predict_reads(table):
    frame, model = table
    proto = to_onnx(model)
    odd = {"label": ["low\t", b"low", "\nmid dle"], "size": ["2", "0.10", np.float32(0.1)]}
    assert_agrees(model, frame[:3].assign(**odd, **{"price ($)": ["1.5", "-", " 2 "]}), proto)
    row = dict(reversed(frame.iloc[5].to_dict().items()))
    assert_allclose(run(proto, onnx_inputs(proto, row))[0], model.predict(frame[5:6]), atol=1e-11)
    assert to_onnx(model, row) == proto == to_onnx(model, pl.from_pandas(frame[:9]))


@pytest.mark.parametrize(
    "levels",
    [["", " ", "a", " a", "NA", "<gap>", "<unseen>"], ["7", "07", "7.0"], [0.1, 0.1 + 1e-12, 0.3]],
    ids=str,
)
def test_declared_categories_stay_apart(levels):
    places = np.arange(160) % (len(levels) + 1)
    frame = pd.DataFrame({"level": pd.Categorical.from_codes(places - 1, levels)})
    model = regressor(n_neurons=10).fit(frame, places)
    assert len(np.unique(model.predict(frame).round(6))) == len(levels) + 1
    unseen = "b" if isinstance(levels[0], str) else 0.2
    assert_agrees(model, pd.DataFrame({"level": [*levels, None, unseen]}))


@pytest.mark.parametrize("spell", [float, "shop {}".format], ids=["numbers", "text"])
def test_a_category_of_many_levels(spell):
    codes = np.arange(3000) % 600
    frame = pd.DataFrame({"shop": [spell(code) for code in codes], "x": np.resize(Y, 3000)})
    model = regressor(categorical_features=["shop"]).fit(
        frame, np.sin(codes) + np.arange(3000) / 1e4
    )
    queries = pd.DataFrame({"shop": [None, *(spell(code) for code in range(-2, 602))], "x": 0.0})
    assert len(np.unique(model.predict(queries))) > 500
    assert_agrees(model, queries)


def test_dates_times_and_durations_enter_as_days():
    hours = pd.to_timedelta(np.arange(150) * 173, unit="h")
    day = pd.Timestamp("1969-01-01") + hours  # on both sides of day 0
    zoned = day.tz_localize("UTC").tz_convert("America/New_York")
    frame = pd.DataFrame({"day": day, "zoned": zoned, "clock": day.time, "wait": hours % hours[7]})
    model = regressor().fit(frame, Y + (day.day_of_week > 4))
    assert any(isinstance(encoder, Cycles) for encoder in model._preprocessor.encoders)
    proto = to_onnx(model, frame)
    assert_agrees(model, frame.mask(np.eye(150, 4, dtype=bool)), proto, tolerance=1e-9)
    row = {"day": "1970-01-03", "zoned": "1970-01-01T11:00Z", "clock": "18:00", "wait": "PT36H"}
    assert_array_equal(onnx_inputs(proto, row)["X"], [[2, 0.25, 0.75, 1.5]])


@pytest.mark.parametrize("loss", ["absolute_error", "poisson", "tweedie", "gamma", "quantile"])
def test_losses_and_the_trend(loss):
    model = regressor(loss=loss, quantile=0.8).fit(X, np.exp(X[:, 0] + Y / 4))
    assert model.network_.slopes.any()
    assert_agrees(model, np.vstack([X, 2 * X, 5 * X]))


def test_neurons_that_leave_features_out():
    model = regressor(max_features=1).fit(X, Y)
    assert np.isinf(model.network_.widths).any()
    assert_agrees(model, 2 * X)


def test_columns_with_empty_stretches():
    rows = X + 1e4 * (X > [1, 0.5, 9])
    model = regressor().fit(rows, Y)
    assert len(model._preprocessor.numbers.knots) > 1
    corners = model._preprocessor.numbers.knots[0][0]
    between = np.r_[corners, np.linspace(-1e5, 1e5, 99), np.linspace(-4, 4, 99), np.nan]
    assert_agrees(model, np.vstack([rows, between[:, None] * [1, 1, 1]]))


def test_every_encoder_has_an_onnx_form():
    concrete = {*Encoder.__subclasses__(), *Calendar.__subclasses__()} - {Calendar}
    assert concrete <= set(encode.registry)


def test_onnx_inputs_refuses_other_columns(table):
    frame, model = table
    proto = to_onnx(model)
    with pytest.raises(ValueError, match="6 features, but the model is expecting 7"):
        onnx_inputs(proto, frame.to_numpy()[:, 1:])
    with pytest.raises(ValueError, match="same order"):
        onnx_inputs(proto, frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match=r"'price \(\$\)'.*'cheap'"):
        onnx_inputs(proto, frame.assign(**{"price ($)": "cheap"}))


def test_sample_rows_choose_the_type_and_reveal_differences(fitted, monkeypatch):
    single = X.astype(np.float32)
    assert run(to_onnx(fitted, single), {"X": single})[0].dtype == np.float32
    assert to_onnx(fitted, X.astype(np.int8)) == to_onnx(fitted)
    shifted = regressor().fit(X + 1e6, Y)
    with pytest.warns(UserWarning, match="dtype=np.float64"):
        to_onnx(shifted, X + 1e6, dtype=np.float32)
    right = fitted.predict(X)
    monkeypatch.setattr(CoevoRBFRegressor, "predict", lambda self, X: right + 1e-6)
    with pytest.raises(ValueError, match="is off by"):
        to_onnx(fitted, X)


def test_pipelines_searches_and_surrogates():
    rows = 1e6 + X
    rows[::9, 0] = np.nan
    inner = Pipeline([("pca", PCA(2)), ("model", SurrogateFitness(classifier()))])
    pipeline = make_pipeline(SimpleImputer(), "passthrough", StandardScaler(), inner)
    search = GridSearchCV(pipeline, {"simpleimputer__strategy": ["median"]}, cv=2).fit(rows, THIRDS)
    assert_agrees(search, rows, tolerance=1e-6)


def test_pipeline_on_a_data_frame(table):
    frame = table[0][["price ($)", "label", "flag"]].assign(rooms=THIRDS, unused=1.5)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["label"]),
        (OneHotEncoder(), ["rooms"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["price ($)", "rooms"]),
        ("passthrough", ["flag"]),
    )
    pipeline = make_pipeline(columns, regressor()).fit(frame, Y)
    proto = to_onnx(pipeline, frame)
    assert proto.graph.input[0].name == "price ($)"
    assert_agrees(pipeline, frame, proto, tolerance=1e-6)
    row = dict(reversed(frame.iloc[3].to_dict().items()))
    assert_allclose(run(proto, onnx_inputs(proto, row))[0], pipeline.predict(frame[3:4]), atol=1e-6)
    with pytest.raises(ValueError, match=r"to_onnx\(pipeline, X\)"):
        to_onnx(pipeline)


@pytest.mark.parametrize(
    ("levels", "dtype", "encoder"),
    [
        ([np.nan, "a", "b"], "category", OneHotEncoder()),
        ([np.nan, "a", "b"], "str", OrdinalEncoder(encoded_missing_value=-1)),
        ([np.nan, None, "b"], object, OneHotEncoder()),
    ],
)
def test_gaps_in_a_pipelines_text(levels, dtype, encoder):
    frame = pd.DataFrame({"level": pd.Series([levels[k] for k in THIRDS], dtype=dtype)})
    pipeline = make_pipeline(make_column_transformer((encoder, ["level"])), regressor())
    proto = to_onnx(pipeline.fit(frame, Y), frame[THIRDS == 2][:5])
    for rows in (frame, frame[THIRDS == 0][:1]):
        assert_agrees(pipeline, rows, proto, tolerance=1e-6)


def test_an_ordinal_encoder_that_passes_gaps_on_is_refused():
    rows = np.array([[np.nan], ["a"], ["b"]], dtype=object)[THIRDS]
    with pytest.raises(ValueError, match="encoded_missing_value=-1"):
        to_onnx(make_pipeline(OrdinalEncoder(), regressor()).fit(rows, Y), rows[THIRDS > 0])


@bare_and_wrapped
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_skl2onnx_converts_pipelines(wrap, dtype):
    kind = FloatTensorType if dtype == "f4" else DoubleTensorType
    types, feed = [("X", kind([None, 3]))], {"X": X.astype(dtype)}
    pipeline = make_pipeline(StandardScaler(), wrap(regressor())).fit(X, Y)
    (values,) = run(convert_sklearn(pipeline, initial_types=types), feed)
    assert_allclose(values, pipeline.predict(X)[:, None], atol=1e-5 * np.abs(Y).max())

    words = np.array(["a", "b", "c"])[THIRDS]
    pipeline = make_pipeline(StandardScaler(), wrap(classifier())).fit(X, words)
    proto = convert_sklearn(pipeline, initial_types=types, options={"zipmap": False})
    labels, probabilities = run(proto, feed)
    assert_array_equal(labels, pipeline.predict(X))
    assert_allclose(probabilities, pipeline.predict_proba(X), atol=1e-5)
    if kind is FloatTensorType:  # skl2onnx's default, a dictionary for each row
        labels, by_class = run(convert_sklearn(pipeline, initial_types=types), feed)
        assert_allclose(pd.DataFrame(by_class)[["a", "b", "c"]], probabilities, atol=1e-6)


def test_skl2onnx_converts_ensembles():
    model = VotingRegressor([("a", regressor()), ("b", regressor(n_neurons=3)), ("c", Ridge())])
    proto = convert_sklearn(model.fit(X, Y), initial_types=[("X", FloatTensorType([None, 3]))])
    assert_allclose(run(proto, {"X": X.astype("f4")})[0].ravel(), model.predict(X), atol=1e-5)


META_CLASSIFIERS = {
    "stacked": lambda model: StackingClassifier([("a", model)], LogisticRegression(), cv=2),
    "bagged": lambda model: BaggingClassifier(model, n_estimators=2, random_state=0),
    "voting": lambda model: VotingClassifier(
        [("a", model)], voting="soft", flatten_transform=False
    ),
    "one against the rest": OneVsRestClassifier,
    "search": lambda model: GridSearchCV(model, {"random_state": [0]}, cv=2),
}


@bare_and_wrapped
@pytest.mark.parametrize("y", [THIRDS, THIRDS // 2], ids=["three", "two"])
@pytest.mark.parametrize("meta", META_CLASSIFIERS)
def test_skl2onnx_gets_the_scores_that_a_meta_estimator_asks_for(wrap, y, meta):
    model = META_CLASSIFIERS[meta](wrap(classifier(n_islands=1))).fit(X, y)
    types = [("X", FloatTensorType([None, 3]))]
    proto = convert_sklearn(model, initial_types=types, options={id(model): {"zipmap": False}})
    assert_allclose(run(proto, {"X": X.astype("f4")})[1], model.predict_proba(X), atol=1e-5)


@bare_and_wrapped
@pytest.mark.parametrize(("y", "method"), [(THIRDS, "temperature"), (THIRDS // 2, "sigmoid")])
def test_skl2onnx_converts_calibration(wrap, y, method):
    model = CalibratedClassifierCV(wrap(classifier(n_islands=1)), method=method, cv=2).fit(X, y)
    types = [("X", FloatTensorType([None, 3]))]
    proto = convert_sklearn(model, initial_types=types, options={id(model): {"zipmap": False}})
    assert_allclose(run(proto, {"X": X.astype("f4")})[1], model.predict_proba(X), atol=1e-5)


@bare_and_wrapped
@pytest.mark.parametrize("key", [id, type])
def test_skl2onnx_gives_raw_scores_on_request(wrap, key):
    model = wrap(classifier()).fit(X, THIRDS)
    options = {key(model): {"zipmap": False, "raw_scores": True}}
    types = [("X", DoubleTensorType([None, 3]))]
    proto = convert_sklearn(model, initial_types=types, options=options)
    assert_allclose(run(proto, {"X": X})[1], model.decision_function(X), atol=1e-5)


def test_skl2onnx_with_text_and_integers(table):
    frame = table[0][["label", "town"]].rename(columns={"label": "level"}).assign(n=THIRDS)
    model = classifier().fit(frame, X[:, 0] > 0)
    types = [(name, StringTensorType([None, 1])) for name in ("level", "town")]
    types.append(("n", Int64TensorType([None, 1])))
    feed = {name: frame[[name]].to_numpy() for name in frame}
    outputs = run(convert_sklearn(model, initial_types=types, options={"zipmap": False}), feed)
    assert_allclose(outputs[1], model.predict_proba(frame), atol=1e-6)
    with pytest.raises(ValueError, match="target_opset=20"):
        convert_sklearn(model, initial_types=types, target_opset=17)
    with pytest.raises(ValueError, match="'level' of X holds text"):
        convert_sklearn(model, initial_types=[("X", FloatTensorType([None, 3]))])


@pytest.mark.parametrize(
    "model",
    [Ridge(), SANEClassifier(), RBFEnsembleRegressor(), BaggingRegressor(regressor())],
    ids=lambda model: type(model).__name__,
)
def test_other_estimators_are_refused_by_name(model):
    with pytest.raises(TypeError, match=f"{type(model).__name__} cannot be exported"):
        to_onnx(make_pipeline(StandardScaler(), model))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (FunctionTransformer(np.tanh), r"'odd' \(FunctionTransformer\) cannot be exported\."),
        (SimpleImputer(add_indicator=True), r"'odd' \(SimpleImputer\).*add_indicator"),
    ],
)
def test_steps_are_refused_by_name(step, message):
    steps = [("before", StandardScaler()), ("odd", step), ("after", StandardScaler())]
    with pytest.raises(ValueError, match=message):
        to_onnx(Pipeline([*steps, ("model", regressor())]).fit(X, Y))


def test_a_step_without_doubles_points_to_float32():
    pipeline = make_pipeline(PolynomialFeatures(), regressor()).fit(X, Y)
    try:
        proto = to_onnx(pipeline)  # a later skl2onnx may manage
    except ValueError as error:
        assert "(PolynomialFeatures)" in str(error)  # noqa: PT017
        assert "dtype=np.float32" in str(error)  # noqa: PT017
        proto = to_onnx(pipeline, dtype=np.float32)
    assert_agrees(pipeline, X, proto, tolerance=1e-5)


def test_an_imputer_that_drops_a_column_is_refused():
    with pytest.warns(UserWarning, match="without any observed"):
        pipeline = make_pipeline(SimpleImputer(), regressor()).fit(X * [1, 1, np.nan], Y)
    with pytest.raises(ValueError, match="keep_empty_features"):
        to_onnx(pipeline)


def test_searches_and_surrogates_need_no_skl2onnx(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    search = GridSearchCV(SurrogateFitness(classifier()), {"q1": [1]}, cv=2)
    assert_agrees(search.fit(X, THIRDS), X)


def test_other_refusals(fitted):
    for model in (regressor(), SurrogateFitness(regressor()), GridSearchCV(regressor(), {})):
        with pytest.raises(NotFittedError):
            to_onnx(model)
    with pytest.raises(ValueError, match="dtype must be"):
        to_onnx(fitted, dtype=np.int64)
    codes = pd.DataFrame({"code": pd.Categorical(2**60 + THIRDS)})
    with pytest.raises(ValueError, match="'code' of X cannot be exported"):
        to_onnx(regressor().fit(codes, Y))
    model = regressor().fit(pd.DataFrame({"code": pd.Categorical(2**30 + THIRDS)}), Y)
    with pytest.raises(ValueError, match="too many digits for float32"):
        to_onnx(model, dtype=np.float32)


def test_export_leaves_the_model_alone_and_is_repeatable(fitted):
    before = deepcopy(fitted)
    assert to_onnx(fitted) == to_onnx(before)
    assert_array_equal(fitted.predict(X), before.predict(X))


def test_missing_packages_are_named(fitted, monkeypatch):
    pipeline = make_pipeline(StandardScaler().fit(X), fitted)
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    assert_agrees(fitted, X)
    with pytest.raises(ImportError, match="pip install skl2onnx"):
        to_onnx(pipeline)


@pytest.mark.parametrize("code", ["from sklearn import Withdrawn", "import sklearn.Withdrawn"])
def test_a_package_that_is_installed_but_broken_is_not_called_missing(
    fitted, monkeypatch, tmp_path, code
):
    (tmp_path / "skl2onnx.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "skl2onnx", raising=False)
    with pytest.raises(ImportError, match=r"needs skl2onnx.* is installed, but .*Withdrawn"):
        to_onnx(make_pipeline(StandardScaler().fit(X), fitted))


def test_the_modules_import_without_their_extras():
    code = (
        "import sys; sys.modules.update(onnx=None, skl2onnx=None, matplotlib=None);"
        "import sklearn_coevo.plot, sklearn_coevo.onnx as export; export.to_onnx(None)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: sklearn_coevo.onnx needs onnx" in result.stderr
