"""Models in words, against networks that are made by hand and against their predictions."""

import re
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_coevo import RBFNetwork, SurrogateFitness, export_text
from tests.models import bands, classifier, regressor, wave

SPARSE = {"n_neurons": 3, "max_features": 2, "n_islands": 1, "tilt": False}
STEPS = np.arange(707)
TABLE = pd.DataFrame(
    {
        "area": 1000.0 + 40 * (STEPS % 101),
        "rooms": 1 + STEPS % 5,
        "town": np.array(["a, b", "c\n\x1b[2J", "d", "d", "e", "f"])[STEPS % 6],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS % 49, "D"),
        "age\r": np.where(STEPS % 11, STEPS % 13, np.nan),
    }
)


@pytest.fixture(scope="module")
def fitted():
    return regressor(**SPARSE, n_generations=1).fit(TABLE, np.sin(STEPS))


def row(**cells):
    return TABLE[1:2].assign(**cells)


def features(model, **cells):
    preprocessor = model._preprocessor
    return preprocessor.transform(preprocessor.columns.read(row(**cells)))[0]


def by_hand(fitted, *neurons):
    """A neuron is a weight, and for some columns its centre and a value that is one width off."""
    model = deepcopy(fitted)
    n_seen, shape = model.network_.centers.shape[1], model.network_.slopes.shape
    centers, widths = np.zeros((len(neurons), n_seen)), np.full((len(neurons), n_seen), np.inf)
    for k, (_, columns) in enumerate(neurons):
        for name, values in columns.items():
            center, off = (features(model, **{name: value})[:n_seen] for value in values)
            differs = np.abs(center - off) > 1e-9
            centers[k, differs], widths[k, differs] = center[differs], np.linalg.norm(center - off)
    weights = np.array([weight for weight, _ in neurons], float).reshape(-1, 1)
    model.network_ = RBFNetwork(
        centers, widths, 0 * centers, weights, np.array([100.0]), np.zeros(shape)
    )
    return model


def terms(model, **options):
    """Return the heading and the terms, each on one line."""
    page = export_text(model, **options).split("\n\n")[0]
    return [" ".join(term.split()) for term in re.split(r"\n(?= {0,8}[+-]\d)", page)]


def test_a_bump_is_told_by_its_peak_and_its_half_heights_strongest_first(fitted):
    # Half is reached 1.177 widths from the centre, and exp(-1/2) is 61%.
    weak, strong = (-20, {"rooms": (3, 4)}), (38_000, {"area": (3000, 3510), "rooms": (5, 4)})
    assert terms(by_hand(fitted, weak, strong)) == [
        "Prediction = 100",
        "+38,000 when area is near 3,000 (half at 2,400 and 3,600) "
        "and rooms is above about 4 (61% at 4, full at 5)",
        "-20 when rooms is near 3 (61% at 2 and 4)",
    ]


def test_a_centre_beyond_the_data_gives_the_amount_that_is_reached(fitted):
    model = by_hand(fitted, (1000, {"area": (4000, 5000)}))
    model.network_.centers[0, 0] += 3 * model.network_.widths[0, 0]  # at 7,000, two widths out
    assert terms(model)[1] == "+135 when area is above about 4,680 (full at 5,000)"
    assert model.predict(row(area=5000))[0] - 100 == pytest.approx(135, abs=0.5)
    assert model.predict(row(area=4680))[0] - 100 == pytest.approx(135 / 2, abs=1.5)


def test_levels_weekdays_and_gaps_have_the_shares_that_predictions_show(fitted):
    model = by_hand(fitted, (1, {"town": ("c\n\x1b[2J", "d")}))
    model.network_.widths[:] /= 2
    term = terms(model, max_levels=None)[1]
    assert term.startswith(r"+1 when town is 'c\n\x1b[2J', ")
    for town in ("a, b", "d", "e", "f"):
        assert f"'{town}' ({model.predict(row(town=town))[0] - 100:.0%})" in term
    # Level "d" is off in two indicators, exp(-2), and the others in one, exp(-1).
    assert terms(model)[1] == r"+1 when town is 'c\n\x1b[2J' [others 14% to 37%]"

    saturday, monday = pd.Timestamp("2024-01-06"), pd.Timestamp("2024-01-08")
    model = by_hand(fitted, (1, {"day": (saturday, monday)}))
    model.network_.widths[:] /= 4
    assert "the weekday of day is Saturday [others" in terms(model)[1]
    assert "2024-01-06" in terms(model)[1]

    model = by_hand(fitted, (1, {"age\r": (np.nan, 6)}))
    assert terms(model)[1] == r"+1 when age\r is missing [else 61%]"


def test_straight_lines_and_the_constant_give_the_predictions(fitted):
    model = by_hand(fitted)
    source, slopes = model._preprocessor.source, model.network_.slopes
    slopes[np.flatnonzero(source == 0)[-1]] = 5000
    slopes[source == 2, 0] = 10.0 * np.arange(np.count_nonzero(source == 2)) ** 2
    head, line, steps = terms(model)

    def predict(area=3000, town="d"):
        return model.predict(row(area=area, town=town))[0]

    assert float(head.split("= ")[1].replace(",", "")) == pytest.approx(predict(), abs=5)
    assert line == f"+{predict(3001) - predict():.3g} for each unit that area is above 3,000"
    assert steps.startswith(f"{predict(town='f') - predict():+.3g} if town is 'f' rather than 'd'")
    assert f"{predict(town='e') - predict():+.3g} if 'e'" in steps


def test_twelve_terms_fit_a_screen_and_hold_no_control_characters(fitted):
    neuron = {"area": (3000, 3510), "rooms": (5, 4), "age\r": (3, 5)}
    lines = export_text(by_hand(fitted, *[(k + 1, neuron) for k in range(12)])).split("\n")
    assert len(lines) <= 30
    assert all(len(line) <= 100 and line.isprintable() for line in lines)


X, y = wave()


@pytest.mark.parametrize(
    ("model", "target", "heading"),
    [
        (
            classifier(**SPARSE),
            np.array(["no", "yes"])[bands()[1]],
            "Log odds of 'yes' against 'no'",
        ),
        (classifier(**SPARSE), bands(n_classes=3)[1], "Scores of 0 / 1 / 2"),
        (regressor(**SPARSE), np.column_stack([y, -y]), "Prediction of outputs 0 / 1"),
        (regressor(**SPARSE, loss="poisson"), np.exp(y), "Logarithm of the prediction"),
        (SurrogateFitness(regressor(**SPARSE, preprocessing="standard")), y, "Prediction"),
    ],
)
def test_the_heading_names_the_output(model, target, heading):
    first, second, *_ = export_text(model.fit(X, target)).split("\n")
    assert first.startswith(f"{heading} = ")
    assert second.count(" / ") == heading.count(" / ")


def test_a_pipeline_lends_its_names_and_says_that_it_changed_the_units():
    frame = pd.DataFrame(X, columns=["wind", "rain", "sun"])
    pipeline = make_pipeline(StandardScaler(), regressor(**SPARSE))
    text = export_text(GridSearchCV(pipeline, {}, cv=2).fit(frame, y))
    assert " wind is " in text
    assert "pipeline's earlier steps" in " ".join(text.split())


def test_refusals(fitted):
    with pytest.raises(NotFittedError):
        export_text(regressor())
    with pytest.raises(TypeError, match="Ridge cannot be exported"):
        export_text(Ridge())
    with pytest.raises(ValueError, match="max_levels"):
        export_text(fitted, max_levels=0)
    tilted = by_hand(fitted, (1, {"rooms": (3, 4)}))
    tilted.network_.tilts[0, 0] = 1
    crowded = by_hand(fitted, *[(1, {})] * 200)
    crowded.network_.widths[:] = 1
    for model in (tilted, crowded):
        with pytest.raises(ValueError, match="readable_params"):
            export_text(model)
    tilted._summary = None
    with pytest.raises(ValueError, match="Fit it again"):
        export_text(tilted)


def test_explain_shows_the_columns_that_move_a_neuron_at_values_that_can_occur(fitted):
    first = (9, {"rooms": (2.8, 4), "town": ("e", "d"), "area": (1000, 1040)})
    model = by_hand(fitted, first, (1, {"area": (3000, 2000)}))
    model.network_.widths[0, 0] *= 1e3  # it uses the area, but hardly
    model.network_.centers[1, 0] = -3
    shown = pd.DataFrame(model.explain(TABLE[:1]).centers[0], columns=TABLE.columns)
    assert [cells.dropna().to_dict() for _, cells in shown.iterrows()] == [
        {"rooms": 3, "town": "e"},
        {"area": 1000},
    ]
