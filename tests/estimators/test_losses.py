"""The regressor's losses and the linear part, seen from outside."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import gamma
from sklearn import metrics
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error as rmse

from sklearn_coevo import CoevoRBFRegressor, SurrogateFitness
from tests.models import regressor, wave

LOG_LINKS = ("poisson", "tweedie", "gamma")
# What each loss estimates, relative to the mean, if the noise is a gamma factor of shape 4
AIMS = dict.fromkeys(("squared_error", *LOG_LINKS), 1.0) | {
    "absolute_error": gamma(4).median() / 4,
    "quantile": gamma(4).ppf(0.8) / 4,
}
every_loss = pytest.mark.parametrize("loss", AIMS)


def model_of(loss, **params):
    return regressor(loss=loss, quantile=0.8, **params)


def amounts(n_rows, seed=0, shape=4):
    """Return X, a positive and skewed target, and its mean."""
    X, height = wave(n_rows, seed, noise=0)
    mean = 50 * np.exp(height / 2)
    return X, mean * np.random.default_rng(seed).gamma(shape, 1 / shape, n_rows), mean


@every_loss
def test_each_loss_estimates_its_own_statistic(loss):
    X, _, mean = amounts(500, seed=1)
    ratios = model_of(loss, n_neurons=16).fit(*amounts(2000)[:2]).predict(X) / mean / AIMS[loss]
    assert ratios.mean() == pytest.approx(1, abs=0.035)
    assert ratios.std() < 0.15


@pytest.mark.parametrize("loss", list(AIMS)[1:])
def test_every_credit_strategy_and_learning_mode(loss):
    (X, y, _), (X_new, _, mean) = amounts(150, shape=400), amounts(200, seed=1)
    strategies = ("top_networks", "orthogonal", "weights", "marginal")
    for strategy, mode in product(strategies, ("none", "baldwinian", "lamarckian")):
        cell = {"credit_strategy": strategy, "learning_mode": mode}
        model = model_of(loss, **cell, n_neurons=24, n_islands=1, network_population=1).fit(X, y)
        assert metrics.r2_score(mean, model.predict(X_new)) > 0.5, cell


@every_loss
def test_fitness_is_the_loss_on_the_validation_rows(loss):
    (X, y, _), (X_val, y_val, _) = amounts(200), amounts(80, seed=1)
    X_val = X_val.clip(X.min(axis=0), X.max(axis=0))  # past the data, the trend is limited later
    metric = {
        "poisson": metrics.mean_poisson_deviance,
        "gamma": metrics.mean_gamma_deviance,
        "tweedie": lambda *both: metrics.mean_tweedie_deviance(*both, power=1.5),
        "squared_error": metrics.mean_squared_error,
        "absolute_error": metrics.mean_absolute_error,
        "quantile": lambda *both: metrics.mean_pinball_loss(*both, alpha=0.8),
    }[loss]
    units = []
    for n_neurons in (1, 12):
        model = model_of(loss, n_neurons=n_neurons, neuron_population=36, refit=False)  # one kind
        model.fit(X, y, X_val=X_val, y_val=y_val)
        units.append(metric(y_val, model.predict(X_val)) * model.history_["best_fitness"].max())
    # The pinball loss is taken after a warp, which bends the longest tail slightly.
    assert units[0] == pytest.approx(units[1], rel=0.03 if AIMS[loss] != 1 else 1e-4)


@every_loss
def test_through_a_surrogate_and_explained_before_the_link(loss):
    X, y, mean = amounts(200, shape=400)
    inner = model_of(loss, n_islands=1, network_population=6, n_generations=4)
    model = SurrogateFitness(inner, schedule="linear", q1=1, q2=2, random_state=0).fit(X, y)
    assert model.history_["n_estimated"].sum() > 0
    assert metrics.r2_score(mean, model.predict(X)) > 0.85
    outputs = np.log(model.predict(X)) if loss in LOG_LINKS else model.predict(X)
    told = model.explain(X)
    assert_allclose(told.bias + told.contributions.sum(axis=1) + told.rest, outputs)
    assert_allclose(model.predict_contributions(X[:5]).sum(axis=1), outputs[:5])


@pytest.mark.parametrize("loss", LOG_LINKS)
def test_log_links_never_predict_below_zero(loss):
    X = wave(300)[0]
    y = np.maximum(X[:, 0], 0) ** 2 + 1e-3 * (loss == "gamma")
    queries = np.vstack([X, 3 * X, 1e30 * X])
    assert regressor().fit(X, y).predict(queries).min() < 0
    model = model_of(loss).fit(X, y)
    assert model.score(X, y) > 0.9
    for found in (model.predict(queries), model.predict_interval(queries, 0.99)):
        assert np.isfinite(found).all()
        assert found.min() >= 0


@pytest.mark.parametrize("power", [1.1, 1.5, 1.9])
def test_a_tariff_follows_the_true_rates_and_pays_the_claims(power):
    rng = np.random.default_rng(0)
    age, years = rng.uniform(18, 80, (6000, 1)), rng.uniform(0.2, 1, 6000)
    frequency = 8 / age[:, 0]
    paid = rng.gamma(2 * rng.poisson(years * frequency), 500)
    model = CoevoRBFRegressor(loss="tweedie", power=power, random_state=0)
    rates = model.fit(age, paid / years, sample_weight=years).predict(age)
    assert rates @ years == pytest.approx(paid.sum(), rel=1e-4)
    assert np.abs(np.log(rates / (1000 * frequency))).mean() < 0.12
    low, high = model.predict_interval(age).T
    assert not low.any()
    assert np.mean(paid / years > high) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_a_region_of_zeros_does_not_make_the_other_end_overshoot(loss):
    rng = np.random.default_rng(51)
    X = rng.normal(size=(10_000, 3)).clip(-3.7, 3.7)
    truth = np.exp(0.5 * X[:, 0] + 0.3 * X[:, 1] + 1) * (X[:, 0] > 0)
    model = CoevoRBFRegressor(loss=loss, random_state=0).fit(X[:4000], rng.poisson(truth[:4000]))
    assert rmse(truth[4000:], model.predict(X[4000:])) < 0.5


def test_mistyped_targets_do_not_move_the_absolute_error():
    (X, y), (X_new, truth) = wave(400), wave(seed=1, noise=0)
    typed = y + 1e4 * (np.arange(400) % 50 == 0)

    def error(loss, y):
        return rmse(truth, model_of(loss, n_neurons=24).fit(X, y).predict(X_new))

    assert error("absolute_error", typed) < 1.3 * error("absolute_error", y) < 0.2
    assert error("squared_error", typed) > 10


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"loss": "poisson"}, [-1, 2], "'poisson' needs a y that is never negative.* -1"),
        ({"loss": "poisson"}, [0, 0], "'poisson' needs .* not always zero"),
        ({"loss": "gamma"}, [0, 2], "'gamma' needs a y that is always positive"),
        ({"loss": "tweedie"}, [-1, 2], "'tweedie' needs a y that is never negative.* -1"),
        ({"loss": "tweedie", "power": 1}, [1, 2], "power must be"),
        ({"loss": "tweedie", "power": 2}, [1, 2], "power must be"),
        ({"loss": "huber"}, [1, 2], "loss must be one of .*'gamma'"),
        ({"loss": "quantile"}, [1, 2], "quantile must be"),
        ({"loss": "quantile", "quantile": 1}, [1, 2], "quantile must be"),
        ({"quantile": 90}, [1, 2], "quantile must be"),
    ],
)
def test_what_a_loss_cannot_take_is_named(params, y, message):
    with pytest.raises(ValueError, match=message):
        regressor(**params).fit(wave(30)[0], y * 15)


@pytest.mark.parametrize(("loss", "value"), [("poisson", -1), ("gamma", 0)])
def test_validation_targets_must_suit_the_loss_too(loss, value):
    X, y, _ = amounts(30)
    with pytest.raises(ValueError, match=f"y_val.*{loss}"):
        model_of(loss).fit(X, y, X_val=X[:2], y_val=[value, 5])


def test_on_linear_data_the_defaults_are_near_ridge_regression():
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1300, 10))
        truth = X @ rng.normal(size=10)
        y = truth[:300] + 0.5 * rng.normal(size=300)
        models = (CoevoRBFRegressor(random_state=seed), RidgeCV())
        errors.append([rmse(truth[300:], m.fit(X[:300], y).predict(X[300:])) for m in models])
    ours, ridge = np.mean(errors, axis=0)
    assert ours < 1.5 * ridge


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", LOG_LINKS)
def test_a_mistyped_input_does_not_explode_through_the_log_link(loss):
    rng = np.random.default_rng(0)
    X = rng.uniform(4, 9, (900, 2))
    truth = np.exp(0.8 * X[:, 0])
    y = truth * rng.lognormal(0, 0.1, 900)
    X[[5, 800], 0] *= 10
    model = model_of(loss, n_islands=5).fit(X[:600], y[:600])
    predicted = model.predict(X[600:])
    assert np.median(np.abs(predicted / truth[600:] - 1)) < 0.08
    assert predicted.max() < 7.5 * y[:600].max()


@pytest.mark.parametrize("loss", LOG_LINKS)
def test_explanations_stop_where_the_log_link_does(loss):
    X = np.linspace(0, 1, 200)[:, None]
    model, far = model_of(loss).fit(X, np.exp(8 * X[:, 0])), [[-3], [0.5], [3]]
    told, logs = model.explain(far), np.log(model.predict(far))
    assert_allclose(logs, [-2, 4, 10], atol=0.01)
    assert_allclose(model.predict_contributions(far).sum(axis=1), logs)
    assert_allclose(told.bias + told.contributions.sum(axis=1) + told.rest, logs)
