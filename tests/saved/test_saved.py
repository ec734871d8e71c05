"""Models that earlier releases saved open, answer as they did, and can go on."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from sklearn_coevo._estimators.persistence import FORMAT_VERSION
from tests.saved.write import FOLDER, answers, training_data

SAVED = sorted(FOLDER.glob("format_*/*.pickle"))


def check_all():
    for path in SAVED:
        found = answers(pickle.loads(path.read_bytes()))
        for name, expected in np.load(path.with_suffix(".npz")).items():
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(found[name], expected, 1e-5, 1e-5, err_msg=str(path))
            else:
                np.testing.assert_array_equal(found[name], expected, err_msg=str(path))
    print(len(SAVED))


def test_every_format_opens_in_a_fresh_process():
    command = [sys.executable, "-c", "from tests.saved.test_saved import check_all; check_all()"]
    done = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 5 * FORMAT_VERSION


@pytest.mark.parametrize("path", [path for path in SAVED if path.stem.startswith("Coevo")])
def test_a_saved_run_goes_on(path):
    model = pickle.loads(path.read_bytes())
    before = model.history_["best_fitness"][model.history_["generation"] == 1]
    model.set_params(warm_start=True, n_generations=5).fit(*training_data(model))
    assert model.n_generations_ == 5
    np.testing.assert_array_equal(
        model.history_["best_fitness"][model.history_["generation"] == 1], before
    )
