"""Update rules. Each works in place, on arrays with the networks on their second axis."""

import numpy as np


class IRpropPlus:
    """iRprop+ (Igel and Huesken, 2000), with an error of its own for each network."""

    FIRST_STEP = 0.05
    STEP_RANGE = (1e-8, 1.0)

    def __init__(self, values: np.ndarray) -> None:
        self._values = values
        self._steps = np.full_like(values, self.FIRST_STEP)
        self._signs = np.zeros_like(values)
        self._moves = np.zeros_like(values)
        self._errors = np.full(values.shape[1], np.inf)

    def step(self, gradient: np.ndarray, errors: np.ndarray) -> None:
        """Move once, given the gradient and each network's error at the current values."""
        signs = np.sign(gradient)
        agreement = signs * self._signs
        flipped = agreement < 0
        # The factor is 1.2 if the sign held, 0.5 if it flipped, and 1 if either was zero.
        self._steps *= 1 + agreement * (0.35 - 0.15 * agreement)
        self._steps.clip(*self.STEP_RANGE, out=self._steps)
        signs *= ~flipped
        undone = flipped & (errors > self._errors)[:, None]
        self._moves = -(signs * self._steps + undone * self._moves)
        self._values += self._moves
        self._signs, self._errors = signs, errors


class Adam:
    """Adam (Kingma and Ba, 2015), which unlike iRprop+ copes with minibatches."""

    def __init__(
        self, values: np.ndarray, rates: np.ndarray | float, decays: tuple[float, float]
    ) -> None:
        self._values = values
        self._rates = rates
        self._decays = decays
        self._mean = np.zeros_like(values)
        self._square = np.zeros_like(values)
        self._n_steps = 0

    def step(self, gradient: np.ndarray) -> None:
        """Move once. This overwrites `gradient`."""
        first, second = self._decays
        self._n_steps += 1
        # The moments are kept as plain discounted sums; `correction` turns them into means.
        correction = (1 - first) / (1 - first**self._n_steps)
        correction /= ((1 - second) / (1 - second**self._n_steps)) ** 0.5
        self._mean *= first
        self._mean += gradient
        self._square *= second
        self._square += np.square(gradient, out=gradient)
        self._square += 1e-20
        move = np.divide(self._mean, np.sqrt(self._square, out=gradient), out=gradient)
        move *= self._rates * correction
        self._values -= move
