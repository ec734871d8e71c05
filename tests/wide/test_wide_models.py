"""Wide and sparse tables through the estimators."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, export_text, readable_params
from sklearn_coevo._engine.folds import make_folds
from sklearn_coevo._inputs.data import prepare_values
from sklearn_coevo._inputs.training_rows import Arguments
from sklearn_coevo._inputs.wide.table import WideOptions
from sklearn_coevo._learning.losses import SquaredError
from tests.models import classifier, coverage, raw_output, regressor


def words(n_rows=400, n_columns=300, seed=0):
    """Sparse counts. Every column matters a little, and the first two matter much, together."""
    rng = np.random.default_rng(seed)
    X = rng.poisson(np.r_[0.7, 0.7, np.full(n_columns - 2, 0.04)], (n_rows, n_columns)) * 1.0
    effects = np.random.default_rng(99).normal(0, 0.3, n_columns)
    return X, X @ effects + 3 * (X[:, 0] * X[:, 1] > 0) + rng.normal(0, 0.3, n_rows)


def untidy(n_rows=400, seed=0):
    """Correlated measurements on all scales, with gaps, a category, a date and idle columns."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n_rows, 3))
    numbers = hidden @ np.random.default_rng(99).normal(size=(3, 280))
    numbers = (numbers + rng.normal(size=numbers.shape)) * np.geomspace(0.01, 100, 280)
    numbers[:, 100:110][rng.random((n_rows, 10)) < 0.1] = np.nan
    numbers[::9, 111] = -999
    X = pd.DataFrame(numbers).add_prefix("m").assign(same=4.0, zero=0.0)
    X.insert(5, "site", rng.choice(["north", "south"], n_rows))
    X.insert(9, "day", pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=n_rows), "D"))
    X["dose"] = rng.normal(size=n_rows)
    y = hidden[:, 0] + hidden[:, 1] ** 2 + 2 * X["dose"] + 2 * (X["site"] == "north")
    return X, (y + rng.normal(0, 0.3, n_rows)).to_numpy()


@pytest.fixture(scope="module")
def model():
    return CoevoRBFRegressor(random_state=0).fit(*untidy())


def test_an_untidy_wide_table_is_learned_and_its_intervals_hold(model):
    X, y = untidy(1500, seed=1)
    assert model.score(X, y) > 0.9
    assert 0.85 < coverage(model, X, y) < 0.97


def test_sparse_counts_beat_the_linear_model():
    (X, y), (X_new, y_new) = words(1500), words(1000, seed=1)
    found = CoevoRBFRegressor(random_state=0).fit(sparse.csr_array(X), y).predict(X_new)
    assert 1 - r2_score(y_new, found) < 0.6 * (1 - RidgeCV().fit(X, y).score(X_new, y_new))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_few_markers_are_found_among_thousands_of_columns():
    rng = np.random.default_rng(0)
    y, X = rng.integers(3, size=700), rng.normal(size=(700, 2000))
    X[:, :20] += rng.normal(0, 1, (3, 20))[y]
    ours, linear = CoevoRBFClassifier(random_state=0), LogisticRegressionCV(Cs=4, cv=3)
    errors = [
        log_loss(y[120:], m.fit(X[:120], y[:120]).predict_proba(X[120:])) for m in (ours, linear)
    ]
    assert errors[0] < 0.5 * errors[1]


@pytest.mark.parametrize(
    ("params", "least_score"),
    [({}, -0.2), ({"cv": 3}, -0.2), ({"validation_fraction": None}, -0.7)],
)
def test_noise_is_not_learned_and_not_believed(params, least_score):
    scores, shares = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(900, 1000)), rng.normal(size=900)
        fitted = CoevoRBFRegressor(random_state=0, **params).fit(X[:200], y[:200])
        scores.append(fitted.score(X[200:], y[200:]))
        shares.append(coverage(fitted, X[200:], y[200:]))
    assert np.mean(scores) > least_score
    assert np.mean(shares) > 0.83


@pytest.mark.parametrize("nuisance", ["stand-ins", "category", "date"])
def test_a_nuisance_does_not_hide_the_numbers(nuisance):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 200))).add_prefix("m")
    X = X.mask(rng.random(X.shape) < 0.05 * (nuisance == "stand-ins"))
    y = X.iloc[:, :10].sum(axis=1) / 2 + rng.normal(0, 0.5, 2000)
    X, days = X.fillna(-999), rng.integers(1000, size=2000)
    if nuisance == "category":
        X, y = X.assign(shop=pd.Categorical(days % 20)), y + rng.normal(0, 30, 20)[days % 20]
    if nuisance == "date":
        X, y = X.assign(day=pd.Timestamp("2020") + pd.to_timedelta(days, "D")), y + days / 20
    fitted = CoevoRBFRegressor(random_state=0).fit(X[:1000], y[:1000])
    assert (fitted.predict(X[1000:]) - y[1000:]).std() < 0.65  # 1.65 without the numbers


def test_a_balanced_rare_class_is_recognised_in_new_rows():
    rng = np.random.default_rng(0)
    y, X = rng.random(8000) < 0.03, rng.normal(size=(8000, 300))
    X[y, :30] += 0.45
    fitted = CoevoRBFClassifier(class_weight="balanced", random_state=0).fit(X[:2000], y[:2000])
    assert balanced_accuracy_score(y[2000:], fitted.predict(X[2000:])) > 0.72


def test_idle_columns_do_not_shrink_the_predictions_for_new_rows():
    (X, y), (X_new, truth) = (
        make_friedman1(3000, 600, noise=1 - s, random_state=s) for s in (0, 1)
    )
    predicted = CoevoRBFRegressor(random_state=0).fit(X, y).predict(X_new)
    assert np.polyfit(truth, predicted, 1)[0] == pytest.approx(1, abs=0.02)


def test_skewed_columns_leave_no_bias_on_new_rows():
    X = np.random.default_rng(0).lognormal(size=(5000, 200))
    y = X.sum(axis=1)
    fitted = CoevoRBFRegressor(random_state=0).fit(X[:2000], y[:2000])
    assert abs(np.mean(fitted.predict(X[2000:]) - y[2000:])) < 0.05 * y.std()
    assert coverage(fitted, X[2000:], y[2000:]) > 0.87


def test_an_island_sees_nothing_that_its_validation_targets_have_chosen():
    X, y = words()
    split = next(KFold(4).split(X))
    other = y.copy()
    other[split[1]] = np.random.default_rng(0).permutation(y[split[1]])
    tables, options = [], WideOptions(None, True, False, np.inf)
    for targets in (y, other):
        given = Arguments(X, targets, cv=[split], robust=True, wide_options=options)
        data = prepare_values(regressor(), given, SquaredError())
        (fold,) = make_folds(data, 0.2, 1, np.random.default_rng(0))
        source, kept = data.preprocessor.source, data.preprocessor.reduction.kept
        columns = source[fold.training.seen]
        score = fold.training.features[:, -1].astype(float)  # its straight feature
        tables.append((kept[columns[columns < len(kept)]], (score - score.mean()) / score.std()))
    assert_array_equal(tables[0][0], tables[1][0])
    assert_allclose(tables[0][1], tables[1][1], atol=1e-4)


@pytest.mark.parametrize("make", [regressor, classifier])
def test_the_container_and_the_order_of_the_rows_have_no_say(make):
    X, y = words()
    y = y if make is regressor else np.digitize(y, [0, 2])
    expected = raw_output(make().fit(X, y), X)
    order = np.random.default_rng(0).permutation(len(X))
    for container in (sparse.csc_matrix, lambda X: sparse.coo_array(X.astype(int)), np.float32):
        fitted = make().fit(container(X[order]), y[order])
        assert_allclose(raw_output(fitted, container(X)), expected, atol=1e-9)


def test_rows_of_no_weight_have_no_say():
    (X, y), (X_idle, y_idle) = words(), words(seed=1)
    weights = np.repeat([1, 0], 400)
    both = regressor().fit(np.vstack([X, 9 * X_idle]), np.r_[y, y_idle], weights)
    assert_allclose(both.predict(X), regressor().fit(X, y).predict(X), atol=1e-9)


def test_a_declared_category_in_a_sparse_matrix():
    X, y = words()
    X[:, 5] = np.random.default_rng(1).choice([0, 10, 20], 400)
    y += 4 * (X[:, 5] == 10)
    fits = [regressor(categorical_features=[5]).fit(own, y) for own in (X, sparse.csr_array(X))]
    assert_allclose(fits[1].predict(sparse.csr_array(X)), fits[0].predict(X), atol=1e-9)
    assert fits[1].feature_importances_.argmax() == 5


def test_there_is_no_cliff_between_narrow_and_wide():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1600, 130))
    y = X[:, :30] @ rng.normal(0, 0.3, 30) + np.abs(X[:, 30]) * 2 + rng.normal(0, 0.5, 1600)
    scores, sizes = [], []
    for width in (64, 65, 90, 130):
        fitted = CoevoRBFRegressor(random_state=0).fit(X[:600, :width], y[:600])
        scores.append(fitted.score(X[600:, :width], y[600:]))
        sizes.append(fitted.populations_[0]["centers"].shape[1])
    assert np.abs(np.diff(scores)).max() < 0.03
    assert abs(sizes[1] - sizes[0]) <= 2


def test_memory_and_the_saved_size_follow_the_stored_values():
    rng = np.random.default_rng(0)
    columns = rng.integers(3000, size=20_000) * 100
    X = sparse.csr_array((np.ones(20_000), (np.arange(20_000) // 10, columns)), (2000, 300_000))
    tracemalloc.start()
    fitted = regressor().fit(X, X @ rng.normal(size=300_000))
    fitted.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # dense, the table alone would take 4,800 MB
    assert len(pickle.dumps(fitted)) < 4e6


def test_bad_sparse_input_is_refused():
    X, y = words()
    with pytest.raises(ValueError, match="3,000,000 columns; the limit is"):
        regressor().fit(sparse.csr_array((10, 3_000_000)), np.arange(10))
    fitted = regressor().fit(X, y)
    with pytest.raises(ValueError, match=r"X has 299 features, but .* expecting 300"):
        fitted.predict(sparse.csr_array(X[:, 1:]))
    X[3, 17] = np.inf
    with pytest.raises(ValueError, match="Column 17 of X"):
        fitted.predict(sparse.csr_array(X))


@pytest.mark.parametrize("n_rows", [2, 5, 30])
@pytest.mark.parametrize("table", ["zeros", "constant", "one varies", "copies", "gaps", "full"])
def test_degenerate_wide_tables(table, n_rows):
    steps = np.arange(n_rows, dtype=float)
    X = {
        "zeros": np.zeros((n_rows, 100)),
        "constant": np.ones((n_rows, 100)),
        "one varies": np.c_[steps, np.zeros((n_rows, 99))],
        "copies": np.tile(steps[:, None], 100),
        "gaps": np.where(np.eye(n_rows, 100), np.nan, 1),
        "full": np.random.default_rng(0).normal(size=(n_rows, 100)),
    }[table]
    for fitted in (
        regressor().fit(X, steps),
        regressor().fit(X, 0 * steps),
        classifier().fit(X, steps % 2),
    ):
        assert np.isfinite(raw_output(fitted, X)).all()
        assert np.isfinite(fitted.predict_contributions(X[:2])).all()


def test_importances_are_in_the_users_columns(model):
    importances = pd.Series(model.feature_importances_, model.feature_names_in_)
    assert importances.sum() == pytest.approx(1)
    assert importances.nlargest(2).index.tolist() == ["dose", "site"]
    assert not importances[["same", "zero"]].any()


def test_the_gradient_is_that_of_finite_differences(model):
    X = untidy(4, seed=2)[0].assign(m100=np.nan, m3=[0.01, 50, -0.02, 0])
    found = pd.DataFrame(model.predict_gradient(X), columns=X.columns)
    assert found[["site", "m100"]].isna().all(axis=None)
    for name in ("m3", "m200", "dose", "same"):
        step = 1e-6 * (1 + X[name].abs())
        up, down = (model.predict(X.assign(**{name: X[name] + s})) for s in (step, -step))
        assert_allclose(found[name], (up - down) / (2 * step), rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("has_background", [False, True])
def test_contributions_add_up(model, has_background):
    X = untidy(30, seed=2)[0]
    found = model.predict_contributions(X[:5], X[5:] if has_background else None)
    assert found.shape == (5, X.shape[1] + 1)
    assert_allclose(found.sum(axis=1), model.predict(X[:5]), atol=1e-8)


def test_only_the_columns_that_differ_from_the_background_contribute(model):
    X = untidy(1, seed=2)[0]
    found = model.predict_contributions(X.assign(m7=5.0, m200=0.0), background=X)[0, :-1]
    assert X.columns[np.abs(found) > 1e-9].tolist() == ["m7", "m200"]


def test_the_contributions_to_a_linear_target_are_its_terms():
    rng = np.random.default_rng(0)
    X, coef = rng.normal(size=(1500, 260)), rng.normal(size=260)
    fitted = CoevoRBFRegressor(random_state=0).fit(X, X @ coef + rng.normal(size=1500))
    found = fitted.predict_contributions(X[:5])[:, :-1]
    assert r2_score(((X[:5] - X.mean(axis=0)) * coef).ravel(), found.ravel()) > 0.95
    assert np.corrcoef(fitted.feature_importances_, coef**2)[0, 1] > 0.9


def test_centres_and_explanations_are_in_the_users_columns(model):
    X = untidy()[0]
    centers = pd.DataFrame(model.centers_, columns=X.columns)
    assert set(centers["site"]) <= {"north", "south"}
    assert (centers["same"] == 4).all()
    for name in ("m0", "m279"):
        assert 0.2 < centers[name].std() / X[name].std() < 3
    explanation = model.explain(X[:3], n_top=2)
    assert explanation.centers.shape == (3, 2, X.shape[1])
    total = explanation.bias + explanation.contributions.sum(axis=1) + explanation.rest
    assert_allclose(total, model.predict(X[:3]))


def test_a_saved_model_answers_and_goes_on_as_before():
    X, y = words()
    fitted = pickle.loads(pickle.dumps(regressor(warm_start=True).fit(X, y)))
    assert_array_equal(fitted.predict(X), regressor().fit(X, y).predict(X))
    fitted.set_params(n_generations=5).fit(X, y)
    assert_array_equal(fitted.predict(X), clone(fitted).fit(X, y).predict(X))


def test_the_readable_model_names_single_words():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{k}" for k in rng.integers(150, size=12)) for _ in range(500)]
    y = [3 * ("w42" in text.split()) + rng.normal(0, 0.3) for text in texts]
    readable = CoevoRBFRegressor(**readable_params(4), random_state=0)
    text = export_text(make_pipeline(TfidfVectorizer(), readable).fit(texts, y))
    assert "w42" in text
    assert "component" not in text
    assert "score" not in text


@pytest.mark.parametrize(
    "params",
    [{"loss": "poisson"}, {"loss": "quantile", "quantile": 0.5}, {"refit": False}, {"n_jobs": 2}],
)
def test_other_settings(params):
    (X, y), (X_new, y_new) = words(800), words(seed=1)
    y, y_new = np.exp(y / 3), np.exp(y_new / 3)
    assert regressor(**params).fit(X, y).score(X_new, y_new) > 0.5


def test_validation_rows_and_several_outputs():
    (X, y), (X_val, y_val) = words(800), words(seed=1)
    given = {"X_val": sparse.csr_array(X_val), "y_val": np.c_[y_val, 0 * y_val, -100 * y_val]}
    fitted = regressor().fit(X, np.c_[y, 0 * y, -100 * y], **given)
    assert r2_score(-100 * y_val, fitted.predict(X_val)[:, 2]) > 0.7
    assert fitted.predict_gradient(X[:2]).shape == (2, 300, 3)


def test_the_standard_preprocessing_shows_neurons_every_column():
    X, y = words()
    assert regressor(preprocessing="standard").fit(X, y).network_.centers.shape[1] == 300


@pytest.mark.parametrize("features", [None, ("m3", "day")])
def test_the_plots(model, features):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    from sklearn_coevo.plot import ContributionDisplay, NeuronDisplay

    X = untidy()[0]
    display = NeuronDisplay.from_estimator(model, X, features=features)
    first = display.feature_names[0]
    assert first == (features[0] if features else "dose")
    assert_allclose(np.sort(display.points[:, 0]), np.sort(X[first]))
    assert (
        X[first].min() < display.centers[:, 0].min() < display.centers[:, 0].max() < X[first].max()
    )
    assert X.columns[ContributionDisplay.from_estimator(model, X[:20]).columns_[0]] == "dose"
    pyplot.close("all")


@pytest.mark.parametrize("table", ["untidy", "sparse", "readable"])
def test_the_export_agrees(model, table):
    runtime = pytest.importorskip("onnxruntime")
    from sklearn_coevo.onnx import onnx_inputs, to_onnx

    X = untidy(30, seed=2)[0].assign(m3=1e40, m4=np.nan, m111=[-999, 0.1, -5000] * 10)
    if table != "untidy":
        X, y = words()
        X = sparse.csr_array(X)
        model = regressor(**readable_params(3) if table == "readable" else {}).fit(X, y)
    exported = to_onnx(model, X)
    session = runtime.InferenceSession(exported.SerializeToString())
    assert_allclose(session.run(None, onnx_inputs(exported, X))[0], model.predict(X), atol=1e-7)
