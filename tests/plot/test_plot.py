import io
import sys
from copy import deepcopy
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_coevo import (
    CoevoRBFClassifier,
    CoevoRBFRegressor,
    SurrogateFitness,
    paper_grid,
    readable_params,
)
from sklearn_coevo.baselines import SANEClassifier
from sklearn_coevo.credit import TopNetworksCredit, WeightCredit
from sklearn_coevo.plot import (
    ContributionDisplay,
    CreditDisplay,
    HistoryDisplay,
    KindDisplay,
    NeuronDisplay,
    SurrogateDisplay,
    TermsDisplay,
)

plt.switch_backend("agg")

SMALL = {"n_neurons": 6, "n_generations": 3, "n_epochs": 3, "n_islands": 2, "random_state": 0}
BAD_MATH = "cost $_{ or $"  # matplotlib fails to draw this as mathematics
RNG = np.random.default_rng(0)
Z = RNG.normal(size=(120, 3))
Y = np.sin(Z[:, 0]) + Z[:, 1]
X = pd.DataFrame({"a": 1000 + 5 * Z[:, 0], BAD_MATH: np.exp(2 * Z[:, 1]), "c": Z[:, 2]})
LABELS = np.array(["_low", BAD_MATH, "top"])[np.digitize(Y, [-0.5, 0.5])]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def regressor():
    return CoevoRBFRegressor(**SMALL).fit(X, Y)


@pytest.fixture(scope="module")
def classifier():
    return CoevoRBFClassifier(**SMALL).fit(X, LABELS)


@pytest.fixture(scope="module")
def surrogate():
    estimator = CoevoRBFRegressor(**SMALL, network_population=6)
    return SurrogateFitness(estimator, schedule="linear", q1=1, q2=6).fit(X, Y)


def render(display):
    display.figure_.savefig(io.BytesIO(), format="png", dpi=30)


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_colour_bars_label_stays_text(regressor):
    display = NeuronDisplay.from_estimator(regressor, X, Y)
    display.value_name = BAD_MATH
    display.plot().figure_.savefig(io.BytesIO(), format="png", dpi=30)
    assert display.colorbar_.ax.get_ylabel() == BAD_MATH


def test_history_has_a_line_for_each_island(regressor):
    display, history = HistoryDisplay.from_estimator(regressor), regressor.history_
    panels = {name: lines[0].axes for name, lines in display.lines_.items()}
    assert panels == {
        "max_neuron_fitness": display.axes_[0],
        "mean_neuron_fitness": display.axes_[0],
        "neurons_in_use": display.count_ax_,
        "best_fitness_ever": display.axes_[1],
        "best_fitness": display.axes_[1],
        "mean_fitness": display.axes_[1],
    }
    for name, lines in display.lines_.items():
        assert len(lines) == 2
        for island, line in enumerate(lines):
            assert_array_equal(line.get_xdata(), [1, 2, 3])
            assert_array_equal(line.get_ydata(), history[name][history["island"] == island])
    render(display)


def test_history_tells_islands_apart_and_shows_the_means_only_of_one(regressor):
    display = HistoryDisplay.from_estimator(regressor)
    colors = {tuple(line.get_color() for line in lines) for lines in display.lines_.values()}
    assert colors == {("C0", "C1")}
    labels = texts(display.axes_[1].get_legend().get_texts())
    assert labels == ["best ever", "best of the generation", "island 0", "island 1"]
    assert not display.lines_["mean_fitness"][0].get_visible()
    assert display.plot(island=1).lines_["mean_fitness"][0].get_visible()


def test_kinds_show_errors_and_stacked_shares(regressor):
    history = {
        "generation": [1, 2, 1, 2],
        "error_free": [0.5, 0.4] * 2,
        "error_tied": [0.6, np.nan] * 2,
        "error_exact": [0.7, 0.3] * 2,
        "share_free": [0.75, 0.25] * 2,
        "share_linear": [0.25, 0.25] * 2,
        "share_exact": [0, 0.5] * 2,
    }
    display = KindDisplay(history).plot()
    assert_array_equal(display.lines_["tied"].get_xydata(), [[1, 0.6], [2, np.nan]])
    assert to_rgba(display.lines_["exact"].get_color()) == display.bars_["exact"][1].get_facecolor()
    spans = {kind: (bars[1].get_y(), bars[1].get_height()) for kind, bars in display.bars_.items()}
    assert spans == {"free": (0, 0.25), "exact": (0.25, 0.5), "linear": (0.75, 0.25)}
    assert texts(display.axes_[1].get_legend().get_texts()) == [
        "free 25%",
        "exact 50%",
        "linear 25%",
    ]
    render(KindDisplay.from_estimator(regressor))
    with pytest.raises(ValueError, match="no error_<kind>"):
        KindDisplay({"generation": [1]}).plot()


def test_terms_show_the_errors_and_the_models_size(regressor):
    with pytest.raises(ValueError, match="readable_params"):
        TermsDisplay.from_estimator(regressor)
    model = deepcopy(regressor)
    model.errors_by_terms_ = np.array([1, 0.5, 0.4])
    model.network_.slopes[:] = model._preprocessor.source[:, None] == 1
    display = TermsDisplay.from_estimator(model)
    assert_array_equal(display.line_.get_xydata(), [[0, 1], [1, 0.5], [2, 0.4]])
    assert display.chosen_.get_xdata()[0] == len(model.centers_) + 1
    render(display)


def test_one_rows_waterfall_leads_from_the_base_to_the_winning_score(classifier):
    display = ContributionDisplay.from_estimator(classifier, X[3:4], background=X, n_top=2)
    scores = classifier.decision_function(X)
    winner, (first, second, rest) = scores[3].argmax(), display.bars_
    values = classifier.predict_contributions(X[3:4], X)[0, :-1, winner]
    order = np.argsort(-np.abs(values))
    assert_allclose([bar.get_width() for bar in (first, second, rest)], values[order])
    assert first.get_x() == pytest.approx(scores[:, winner].mean())
    assert rest.get_x() + rest.get_width() == pytest.approx(scores[3, winner])
    labels = texts(display.ax_.get_yticklabels())
    name, cell = labels[0].split(" = ")
    assert (name, labels[2]) == (X.columns[order[0]], "1 other column")
    assert float(cell) == pytest.approx(X[name][3], rel=1e-3)
    assert classifier.classes_[winner] in display.ax_.get_xlabel()
    render(ContributionDisplay.from_estimator(classifier, X[3:4], output=1))
    with pytest.raises(ValueError, match="output must be below 3"):
        ContributionDisplay.from_estimator(classifier, X, output=3)


def test_a_swarm_has_every_value_coloured_by_its_rank(regressor):
    table = X.assign(c=np.nan)
    display = ContributionDisplay.from_estimator(regressor, table)
    points = np.asarray(display.scatter_.get_offsets()).reshape(120, 3, 2)
    assert_allclose(points[:, :, 0], regressor.predict_contributions(table)[:, display.columns_])
    assert_array_equal(points[:, :, 1].round(), np.tile([0, 1, 2], (120, 1)))
    colors = display.scatter_.get_array().filled(np.nan).reshape(120, 3)
    expected = (table.rank().to_numpy()[:, display.columns_] - 1) / 119
    assert_allclose(colors, expected, atol=1e-6)
    render(display)


def test_history_on_given_axes(regressor):
    figure, axes = plt.subplots(1, 3)
    display = HistoryDisplay.from_estimator(regressor, ax=axes[:2], island=1, line_kw={"lw": 7})
    assert display.axes_.tolist() == axes[:2].tolist()
    (line,) = display.lines_["mean_fitness"]
    assert_array_equal(line.get_ydata(), regressor.history_["mean_fitness"][3:])
    assert line.get_linewidth() == 7
    for panel in display.plot(ax=axes[2]).axes_:
        assert panel.get_position().x0 >= axes[2].get_position().x0 - 1e-9
    assert plt.get_fignums() == [figure.number]


@pytest.mark.parametrize(("low", "scale"), [(1e-3, "log"), (0.5, "linear"), (-1e-3, "linear")])
def test_history_hides_no_fitness_by_its_scale(regressor, low, scale):
    values = np.linspace(low, 1, 6)
    history = regressor.history_ | {"max_neuron_fitness": values, "mean_neuron_fitness": values}
    assert HistoryDisplay(history).plot().axes_[0].get_yscale() == scale


def test_history_of_wrappers_and_of_sane(surrogate):
    display = HistoryDisplay.from_estimator(make_pipeline(StandardScaler(), surrogate))
    assert display.history is surrogate.estimator_.history_
    sane = SANEClassifier(n_generations=1, random_state=0).fit(X, LABELS)
    (line,) = HistoryDisplay.from_estimator(sane).lines_["best_fitness"]
    assert line.get_marker() == "o"  # a line through one point would be invisible


def test_history_refusals(regressor):
    with pytest.raises(NotFittedError):
        HistoryDisplay.from_estimator(CoevoRBFRegressor())
    with pytest.raises(TypeError, match="Ridge has no history_"):
        HistoryDisplay.from_estimator(Ridge())
    with pytest.raises(ValueError, match=r"island must be None or one of \[0, 1\]"):
        HistoryDisplay.from_estimator(regressor, island=2)
    with pytest.raises(ValueError, match="two Axes"):
        HistoryDisplay.from_estimator(regressor, ax=plt.subplots(1, 3)[1])


@pytest.mark.parametrize("radius", [1, 0.5])
def test_outline_is_where_the_highest_activation_behind_it_falls_to_the_level(regressor, radius):
    model = deepcopy(regressor)
    assert 1 in model._preprocessor.numbers.bent, "the long tail should bend an axis"
    model.network_ = replace(
        model.network_,
        centers=np.array([[0.3, -0.2, 0.1]]),
        widths=np.array([[0.9, 0.6, 0.5]]),
        tilts=np.array([[1.0, -1.5, 0.8]]),
        weights=np.ones((1, 1)),
        bias=np.zeros(1),
        slopes=0 * model.network_.slopes,
    )
    display = NeuronDisplay.from_estimator(model, X, features=(BAD_MATH, 0), radius=radius)
    (outline,) = display.outlines_.get_segments()
    assert_allclose(outline[0], outline[-1])
    hidden = np.linspace(-1, 1, 400)
    for second, first in outline[::10]:
        behind = pd.DataFrame({"a": first, BAD_MATH: second, "c": hidden})
        assert model.predict(behind).max() == pytest.approx(np.exp(-(radius**2) / 2), abs=1e-3)


def test_long_neurons_have_points_in_view_and_wide_ones_shrink(regressor):
    model = deepcopy(regressor)
    shape = model.network_.centers.shape
    wide = {"centers": np.zeros(shape), "widths": np.full(shape, 700.0)}
    model.network_ = replace(model.network_, **wide, tilts=np.tile([3.0, 2, 0], (shape[0], 1)))
    display = NeuronDisplay.from_estimator(model, X, features=(0, 1), radius=1)
    low, high = display.ax_.get_xlim()
    assert high - low < 1.2 * np.ptp(X["a"])
    across = display.outlines[0, :, 0]
    assert np.count_nonzero((low < across) & (across < high)) > 40

    model.network_ = replace(model.network_, tilts=np.zeros(shape))
    display = NeuronDisplay.from_estimator(model, X, features=(0, 2))
    assert 0.1 < np.ptp(display.outlines[0, :, 0]) / np.ptp(X["a"]) < 1


def test_the_strongest_neurons_are_drawn_in_the_users_units(regressor):
    ax = plt.subplots()[1]
    display = NeuronDisplay.from_estimator(regressor, X, Y, features=(-1, "a"), n_top=4, ax=ax)
    explanation = regressor.explain(X, n_top=12)
    by_neuron = np.take_along_axis(explanation.contributions, explanation.neurons.argsort(), 1)
    assert_array_equal(display.votes, by_neuron.sum(axis=0) > 0)
    assert_allclose(display.centers, regressor.centers_[:, [2, 0]])
    assert len(display.neurons_) == 4
    drawn = np.column_stack([display.scatter_.get_offsets(), display.scatter_.get_array()])
    assert sorted(drawn.tolist()) == sorted(np.column_stack([X["c"], X["a"], Y]).tolist())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c", "a")


def test_a_neuron_on_one_column_is_a_bar_beside_the_rows_and_one_on_neither_is_left_out(regressor):
    model = deepcopy(regressor)
    model.network_ = replace(
        model.network_,
        centers=np.zeros((4, 3)),
        widths=np.array([[np.inf, 1, np.inf], [1, np.inf, 1], [1, np.inf, np.inf], [1, np.inf, 1]]),
        tilts=np.zeros((4, 3)),
        weights=np.array([[100.0], [3], [1], [9]]),
    )
    display = NeuronDisplay.from_estimator(model, X, features=("a", "c"), n_top=None)
    assert display.neurons_.tolist() == [3, 1, 2]
    ellipse, _, bar = display.outlines_.get_segments()
    assert_allclose(display.centers_.get_offsets()[0], model.centers_[3, [0, 2]])
    assert np.ptp(bar[:, 0]) == pytest.approx(np.ptp(ellipse[:, 0]))
    assert np.ptp(bar[:, 1]) == 0
    assert display.ax_.get_ylim()[0] < bar[0, 1] < X["c"].min()
    assert display.plot(n_top=2).neurons_.tolist() == [3, 2]


def test_classes_take_turns_and_names_stay_text(classifier):
    display = NeuronDisplay.from_estimator(classifier, X, features=("a", BAD_MATH))
    assert np.bincount(display.values).tolist() == [
        np.sum(classifier.predict(X) == label) for label in classifier.classes_
    ]
    assert texts(display.ax_.get_legend().get_texts()) == classifier.classes_.tolist()
    assert display.ax_.get_ylabel() == BAD_MATH
    render(display)
    display.is_long[:] = False
    display.influence, display.votes = np.arange(12.0), np.repeat([0, 1, 2], 4)
    assert display.plot(n_top=4).neurons_.tolist() == [11, 10, 7, 3]


def test_neurons_of_a_messy_table_with_two_outputs():
    table = X.assign(kind=LABELS, same=1.0, twin=X["a"])
    table.loc[::5, "c"] = np.nan
    model = SurrogateFitness(CoevoRBFRegressor(**SMALL)).fit(table, np.column_stack([Y, Z[:, 2]]))
    display = NeuronDisplay.from_estimator(model, table, features=("twin", "c"), output=1)
    assert_allclose(np.sort(display.values), np.sort(model.predict(table)[:, 1]))
    assert_allclose(display.centers, model.centers_[:, [0, 2]].astype(float))
    render(display)
    importances = pd.Series(model.feature_importances_, table.columns)[X.columns]
    chosen = NeuronDisplay.from_estimator(model, table).feature_names
    assert chosen == importances.nlargest(2).index.tolist()
    for options, message in [
        ({"features": ("a", "kind")}, "'kind' is categorical"),
        ({"features": ("a", "same")}, "'same' is constant"),
        ({"features": ("a", "twin")}, "'a' and 'twin' are equal"),
        ({"features": ("a", "b")}, "features has 'b'"),
        ({"features": (0, 6)}, "features has 6"),
        ({"features": "ac"}, "two column names"),
        ({"output": 2}, "output must be below 2"),
        ({"n_top": 0}, "n_top must be"),
        ({"radius": 0}, "radius must be"),
        ({"y": np.zeros((5, 2))}, "120 rows, but y has 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            NeuronDisplay.from_estimator(model, table, **options)
    with pytest.raises(ValueError, match=r"pipeline\[-1\]"):
        NeuronDisplay.from_estimator(make_pipeline(StandardScaler(), model), table)


def test_neurons_over_dates_with_ignored_columns_and_many_levels():
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(120) * 9, "D")
    shop = np.arange(120) % 30
    table = pd.DataFrame({"shop": [f"s{k}" for k in shop], "day": days, "c": Z[:, 2]})
    model = CoevoRBFRegressor(**SMALL, max_features=1).fit(table, shop % 2 + Z[:, 2] ** 2)
    assert np.isinf(model.network_.widths).any()
    display = NeuronDisplay.from_estimator(model, table, features=("day", "c"))
    assert np.isfinite(display.outlines).all()
    render(display)
    assert "2022" in texts(display.ax_.get_xticklabels())


def results(grid, scores=None, metric="score"):
    """Return cv_results_ in which candidate i scores i - 1 and i + 1."""
    params = list(ParameterGrid(grid))
    scores = np.arange(len(params))[:, None] + [-1, 1] if scores is None else np.array(scores)
    return {"params": params} | {f"split{i}_test_{metric}": s for i, s in enumerate(scores.T)}


@pytest.mark.parametrize("prefix", ["", "estimator__", "pipe__model__estimator__"])
def test_credit_shows_each_cell_of_the_papers_grid(prefix):
    grid = [{prefix + key: values for key, values in part.items()} for part in paper_grid("heart")]
    display = CreditDisplay.from_cv_results(pd.DataFrame(results(grid)))
    weights = [f"weights, β = {beta}" for beta in (1, 1.5, 2)]
    assert texts(display.ax_.get_yticklabels()) == ["top_networks", "orthogonal", *weights]
    assert list(display.errorbars_) == ["none", "baldwinian", "lamarckian"]
    for first, (markers, _, (bars,)) in zip((0, 5, 10), display.errorbars_.values(), strict=True):
        means = first + np.arange(5)
        assert_allclose(markers.get_xdata().astype(float), means)
        assert_array_equal(markers.get_ydata().astype(float).round(), np.arange(5))
        assert_allclose(np.array(bars.get_segments())[:, :, 0], means[:, None] + [-1, 1])


def test_credit_takes_the_best_candidate_that_did_not_fail():
    grid = {"credit_strategy": ["marginal", BAD_MATH], "n_neurons": [1, 2, 3]}
    scores = [[np.nan, 9], [-2, -4], [-1, -7], *[[np.nan, np.nan]] * 3]
    cv_results = results(grid, scores, metric="neg_log_loss")
    display = CreditDisplay.from_cv_results(cv_results, metric="neg_log_loss", negate_score=True)
    assert_array_equal(display.scores["marginal", "as set"], [2, 4])
    assert display.ax_.get_xlabel() == "Log loss"
    render(display)
    with pytest.raises(ValueError, match=r"\['neg_log_loss'\]; got 'score'"):
        CreditDisplay.from_cv_results(cv_results)


def test_credit_tells_strategy_objects_apart():
    grid = [
        {"credit_strategy": [WeightCredit(1), WeightCredit(3)]},
        {"credit_strategy": [TopNetworksCredit()], "credit_strategy__n_networks": [2]},
        {"credit_strategy": ["orthogonal"], "credit_beta": [1, 2]},
        {"estimator": [CoevoRBFRegressor(credit_strategy="weights", credit_beta=4)]},
    ]
    assert [strategy for strategy, _ in CreditDisplay.from_cv_results(results(grid)).scores] == [
        "WeightCredit(beta=1)",
        "WeightCredit(beta=3)",
        "TopNetworksCredit(among=holders, n_networks=2)",
        "orthogonal",
        "weights, β = 4",
    ]


def test_credit_compares_halving_candidates_on_equal_resources():
    cv_results = results({"learning_mode": ["none", "lamarckian", "none"]}) | {"iter": [0, 0, 1]}
    assert CreditDisplay.from_cv_results(cv_results).scores["as set", "none"].mean() == 0


def test_credit_of_a_real_search():
    model = make_pipeline(CoevoRBFRegressor(**SMALL, credit_strategy="orthogonal"))
    grid = {"coevorbfregressor__learning_mode": ["none", "lamarckian"]}
    search = GridSearchCV(model, grid, cv=2, scoring=["r2", "explained_variance"], refit="r2")
    display = CreditDisplay.from_estimator(search.fit(X, Y))
    assert list(display.scores) == [("orthogonal", "none"), ("orthogonal", "lamarckian")]
    scores = np.array(list(display.scores.values()))
    assert_allclose(scores.mean(axis=1), search.cv_results_["mean_test_r2"])
    assert HistoryDisplay.from_estimator(search).history is search.best_estimator_[-1].history_


def test_credit_refusals(regressor):
    with pytest.raises(ValueError, match="varied none of"):
        CreditDisplay.from_cv_results(results({"alpha": [1]}))
    with pytest.raises(ValueError, match="several estimators"):
        CreditDisplay.from_cv_results(results({f"{n}__learning_mode": ["none"] for n in "ab"}))
    with pytest.raises(TypeError, match="not a search"):
        CreditDisplay.from_estimator(regressor)


def test_surrogate_draws_every_check(surrogate):
    display, checks = SurrogateDisplay.from_estimator(surrogate), surrogate.checks_
    assert len(checks["generation"])
    expected = np.column_stack([checks["estimated_fitness"], checks["true_fitness"]])
    assert_array_equal(display.scatter_.get_offsets(), expected)
    assert_array_equal(display.scatter_.get_array(), checks["generation"])
    assert display.ax_.get_xlim() == display.ax_.get_ylim()
    render(display)


def test_concordance_counts_pairs_within_an_island_and_generation():
    checks = {
        "island": [0, 0, 0, 1, 1, 0],
        "generation": [2, 2, 2, 2, 2, 3],
        "true_fitness": [1, 2, 3, 4, 5, 6],
        "estimated_fitness": [1, 3, 2, 7, 7, 9],
    }
    # Two pairs right, one wrong and one tied.
    assert SurrogateDisplay(checks).plot().concordance_ == pytest.approx(2.5 / 4)


def test_surrogate_without_checks_says_so(surrogate, regressor):
    display = SurrogateDisplay({name: v[:0] for name, v in surrogate.checks_.items()}).plot()
    assert texts(display.ax_.texts) == ["No estimate was checked in this fit."]
    render(display)
    with pytest.raises(TypeError, match="CoevoRBFRegressor has no surrogate"):
        SurrogateDisplay.from_estimator(regressor)
    with pytest.raises(NotFittedError):
        SurrogateDisplay.from_estimator(SurrogateFitness(regressor))


@pytest.mark.parametrize(
    ("params", "options", "reason"),
    [
        ({"n_generations": 1}, {"schedule": "linear"}, "had one generation"),
        ({}, {}, "would cost more than they save"),
        ({"network_population": 6}, {"schedule": "linear", "q2": 2, "min_true": 0}, "Set min_true"),
    ],
)
def test_an_empty_surrogate_plot_says_why(params, options, reason):
    model = SurrogateFitness(CoevoRBFRegressor(**SMALL | params), **options).fit(X, Y)
    (note,) = texts(SurrogateDisplay.from_estimator(model).ax_.texts)
    assert reason in " ".join(note.split())


def test_missing_matplotlib_is_named(regressor, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        HistoryDisplay.from_estimator(regressor)


def test_model_of_one_straight_line_shows_its_rows_and_no_neuron():
    model = CoevoRBFRegressor(**readable_params(1, 1), n_islands=1, random_state=0).fit(Z, Z[:, 0])
    display = NeuronDisplay.from_estimator(model, Z)
    display.figure_.canvas.draw()
    assert len(display.scatter_.get_offsets()) == len(Z)
    assert display.ax_.get_legend().get_title().get_text().startswith("0 of 0 neurons")
