"""Where neurons respond most, among the values that can occur."""

import numpy as np

from .._inputs.encoding.encoders import Levels
from .._inputs.encoding.preprocessor import Preprocessor
from .._rbf.network import RBFNetwork
from .factors import Factors
from .summary import Summary

# A column is shown if it lowers a neuron by at least this share of what its main column does.
_NOTICEABLE = 0.25


def prototypes(
    network: RBFNetwork, neurons: np.ndarray, preprocessor: Preprocessor, summary: Summary
) -> np.ndarray:
    """Return some neurons' centres as rows that were read, with NaN where they hardly respond."""
    n_columns = len(preprocessor.typical)
    factors = Factors.of(network, preprocessor.source, n_columns).pick(neurons)
    peaks, numbers = np.tile(preprocessor.typical, (len(neurons), 1)), preprocessor.numbers
    centers = network.centers[neurons]
    for j, values in zip(numbers.source, numbers.decode(centers.T[numbers.places]), strict=True):
        peaks[:, j] = summary.possible(j, values)
    for encoder in preprocessor.encoders:
        if isinstance(encoder, Levels):
            j, n_levels = encoder.source[0], encoder.table.shape[1] - 2
            known = encoder.table[:, : n_levels + preprocessor.had_gaps[j]]
            precisions = factors.precisions[encoder.places, 0].T
            pulls = precisions * centers[:, encoder.places]
            codes = (precisions @ np.square(known) - 2 * pulls @ known).argmin(axis=1)
            peaks[:, j] = np.where(codes < n_levels, codes, np.nan)

    # How far each column alone lowers a neuron from its best, on average over the background
    background, at_peaks = map(preprocessor.transform, (summary.background, peaks))
    losses = np.empty(peaks.shape)
    for i, peak in enumerate(at_peaks):
        one, rows = factors.pick(np.array([i])), np.vstack([background, peak])
        logs = (one.exponents(rows) - np.square(one.projections(rows)))[:, :, 0]
        losses[i] = -np.expm1(logs - logs.max(axis=1, keepdims=True))[:, :-1].mean(axis=1)
    is_shown = factors.uses().T & (losses >= _NOTICEABLE * losses.max(axis=1, keepdims=True))
    return np.where(is_shown, peaks, np.nan)
