"""The targets as a wide table's linear methods see them: one column for each score."""

import numpy as np

from .scaling import LINEAR_RANGE

_LOG_OFFSET = 0.3  # times the mean; it keeps zeros, and the noise of small amounts, within reach


def class_targets(numbers: np.ndarray) -> np.ndarray:
    """Return an indicator for each class. Two classes share one."""
    classes = np.arange(numbers.max() + 1)
    return 1.0 * (numbers[:, None] == (classes[1:] if len(classes) == 2 else classes))


def value_targets(y: np.ndarray, has_log_link: bool) -> np.ndarray:
    """Return each output standardised, and with its far tails squashed."""
    if has_log_link:
        y = np.log(y / y.mean(axis=0) + _LOG_OFFSET)
    offsets = y / 2 - np.median(y / 2, axis=0)
    units = [np.median(np.abs(own[own != 0])) if own.any() else 1.0 for own in offsets.T]
    squashed = np.arcsinh(offsets / units / LINEAR_RANGE)
    return squashed / (squashed.std(axis=0) + 1e-300)
