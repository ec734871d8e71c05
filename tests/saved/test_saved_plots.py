"""Models that earlier releases saved can be plotted."""

import pickle

import matplotlib.pyplot as plt
import pytest

from sklearn_coevo.plot import HistoryDisplay, KindDisplay, NeuronDisplay, SurrogateDisplay
from tests.saved.write import FOLDER, training_data

plt.switch_backend("agg")

NAMES = ("awkward_regressor", "awkward_classifier", "SurrogateFitness")
PATHS = [path for name in NAMES for path in sorted(FOLDER.glob(f"format_*/{name}.pickle"))]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_opened_model_plots(path):
    model = pickle.loads(path.read_bytes())
    displays = [
        HistoryDisplay.from_estimator(model),
        NeuronDisplay.from_estimator(model, training_data(path.stem, model)[0]),
    ]
    if hasattr(model, "checks_"):
        displays.append(SurrogateDisplay.from_estimator(model))
    if path.parent.name != "format_1":
        displays.append(KindDisplay.from_estimator(model))
    for display in displays:
        assert display.figure_.axes[0].has_data()
    plt.close("all")
