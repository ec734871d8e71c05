"""The factor that turns a classifier's outputs into calibrated logits."""

import numpy as np
import pytest

from sklearn_coevo._calibration.probabilities import fit_logit_scale


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("factor", [0.3, 4])
def test_the_factor_behind_the_classes_is_found(factor, n_outputs):
    rng = np.random.default_rng(0)
    evidence, base = rng.normal(size=(5000, n_outputs)) * 2 / factor, rng.normal(size=n_outputs)
    logits = base + factor * evidence
    if n_outputs == 1:
        logits = np.column_stack([np.zeros(5000), logits])
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)  # a draw from the softmax
    assert fit_logit_scale(evidence, base, classes, np.ones(5000)) == pytest.approx(factor, rel=0.1)
