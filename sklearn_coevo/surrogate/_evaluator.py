"""A surrogate for any evolutionary algorithm whose individuals are vectors."""

import traceback
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.utils.parallel import Parallel, delayed

from .._checks import check_count, check_flag
from ._choices import Choices, as_individuals
from ._schedule import Phi
from ._screening import Screening


class _Failure:
    """An exception that can come back from another process, with its traceback as a note."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __getstate__(self) -> dict[str, Exception]:
        try:
            error = deepcopy(self.error)
        except Exception:  # a failed pickle would break the pool, and with it the other jobs
            error = RuntimeError(f"function raised {self.error!r}")
        error.add_note("".join(traceback.format_exception(self.error)))
        return {"error": error}


def _attempt(
    function: Callable[..., Any], batch: bool, individuals: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray | _Failure]:
    """Return the rows with their values, or with the error: raising would kill other jobs."""
    try:
        answer = function(individuals if batch else individuals[0])
        values = np.ravel(answer)
        if len(values) != len(rows) or any(value is None for value in values):
            raise ValueError(
                f"function must return one number for each individual; with batch={batch} it "
                f"returned {answer!r} for {len(rows)}."
            )
        return rows, values.astype(float)
    except Exception as error:
        return rows, _Failure(error)


class SurrogateEvaluator:
    """Give a whole population values while calling an expensive function on part of it.

    Call the evaluator once a generation. No individual is evaluated twice, and equal individuals
    count as one. If the function raises, so does the call, but every finished evaluation is
    kept and the generation can be tried again.

    Parameters
    ----------
    function : callable
        Takes an individual, an array of shape (d,), and returns a number. NaN counts as the
        worst value, and is reported as infinity (minus infinity if `maximize`). If the
        population has named choices beside its numbers, the array holds objects.
    batch : bool, default=False
        Whether `function` takes an array of shape (k, d) instead, and returns k numbers.
    maximize : bool, default=False
        Whether larger values are better.
    surrogate, schedule, q1, q2, selection, trust, n_generations, random_state
        As in `Screening`, with ``stationary=True``.
    min_true : int or "auto", default="auto"
        As in `Screening`. ``"auto"`` is 0 for the adaptive schedule, which may then estimate
        whole generations, and 1 for the others.
    n_jobs : int, optional
        Parallel true evaluations, through joblib; results do not depend on it. The adaptive
        schedule asks for one at first, so set `min_true` to `n_jobs` to keep all workers busy.

    Attributes
    ----------
    best_x_ : ndarray of shape (d,) or None
        The best individual that was truly evaluated. None until one beats the worst value.
    best_value_ : float
        Its true value.
    n_evaluations_ : int
        True evaluations so far.
    estimated_ : ndarray of bool, of shape (n,)
        Which of the values last returned were estimates.
    history_ : dict of lists
        ``n_true``, ``n_estimated`` and ``rank_correlation`` of each generation; see `Screened`.

    Examples
    --------
    >>> from sklearn_coevo.surrogate import SurrogateEvaluator
    >>> evaluator = SurrogateEvaluator(lambda x: x @ x)
    >>> evaluator([[1, 2], [0, 1], [1, 2]])
    array([5., 1., 5.])
    >>> evaluator.n_evaluations_
    2
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        batch: bool = False,
        maximize: bool = False,
        surrogate: Any = "local",
        schedule: str | Phi = "adaptive",
        q1: float = 1,
        q2: float = 30,
        selection: str = "best",
        min_true: int | str = "auto",
        trust: float = 0.85,
        n_generations: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable; got {function!r}.")
        self._function, self._batch, self._n_jobs = function, check_flag("batch", batch), n_jobs
        self._sign = -1.0 if check_flag("maximize", maximize) else 1.0
        self._screening = Screening(
            surrogate,
            schedule=schedule,
            q1=q1,
            q2=q2,
            selection=selection,
            min_true=check_count("min_true", min_true, 0, auto=0 if schedule == "adaptive" else 1),
            trust=trust,
            stationary=True,
            n_generations=n_generations,
            random_state=random_state,
        )
        self._choices = Choices()
        self._losses: dict[tuple, float] = {}  # true values, turned so that less is better
        self.best_x_: np.ndarray | None = None
        self.best_value_ = self._sign * np.inf
        self.estimated_ = np.zeros(0, dtype=bool)
        self.history_: dict[str, list] = {"n_true": [], "n_estimated": [], "rank_correlation": []}

    @property
    def n_evaluations_(self) -> int:
        """True evaluations so far."""
        return len(self._losses)

    def __call__(self, population: ArrayLike) -> np.ndarray:
        """Return the true or estimated value of each individual.

        Parameters
        ----------
        population : array-like of shape (n, d)
            One generation. An entry is a number or a named choice: a string, None or any other
            hashable object.

        Returns
        -------
        ndarray of shape (n,)
            The values; `estimated_` tells which are estimates.
        """
        individuals = as_individuals(population)
        places: dict[tuple, int] = {}
        place = np.array([places.setdefault(tuple(x), len(places)) for x in individuals.tolist()])
        individuals = individuals[np.unique(place, return_index=True)[1]]
        n_earlier = self.n_evaluations_
        X = self._features(individuals)
        result = self._screening(
            X,
            [self._losses.get(key, np.nan) for key in places],
            lambda rows: self._evaluate(X[rows], individuals[rows]),
        )
        result = result._replace(n_true=self.n_evaluations_ - n_earlier)
        self.estimated_ = result.estimated[place]
        for name, column in self.history_.items():
            column.append(getattr(result, name))
        return self._sign * result.values[place]

    def propose(self) -> np.ndarray:
        """Return the individual that the ``"local"`` surrogate expects to be best.

        Add it to the next generation. Its numbers are real and know no bounds. Its named
        choices are those of the best individual nearby.

        Returns
        -------
        ndarray of shape (d,)
            A point near the last generation. It has not been evaluated.
        """
        return self._choices.decode(self._screening.propose(self._choices.free))

    def _features(self, individuals: np.ndarray) -> np.ndarray:
        """Return the features. A new choice adds one: it is tried, and all is learned anew."""
        n_choices = len(self._choices.places)
        X = self._choices.encode(individuals)
        if len(self._choices.places) > n_choices:
            known = (
                self._choices.encode(as_individuals(list(self._losses))) if self._losses else X[:0]
            )
            losses = np.array(list(self._losses.values()))
            self._screening.restart(known, losses)
            # Nothing that is known says how good a choice is that was never tried.
            rows = np.unique(X[:, individuals.shape[1] + n_choices :].argmax(axis=0))
            self._screening.learn(X[rows], self._evaluate(X[rows], individuals[rows]))
        return X

    def _evaluate(self, X: np.ndarray, individuals: np.ndarray) -> np.ndarray:
        losses = np.full(len(X), np.nan)
        try:
            self._run_jobs(individuals, losses)
        except BaseException:
            self._screening.learn(X, losses)  # they will come back as known, and not be learned
            raise
        finally:
            for row in np.flatnonzero(~np.isnan(losses)):
                self._losses[tuple(individuals[row].tolist())] = losses[row]
                if losses[row] < self._sign * self.best_value_:
                    self.best_x_ = individuals[row].copy()
                    self.best_value_ = float(self._sign * losses[row])
        return losses

    def _run_jobs(self, individuals: np.ndarray, losses: np.ndarray) -> None:
        """Fill in `losses`, a job for each worker at a time, so that an error stops the rest.

        Not every backend can hand over results as they arrive.
        """
        n, n_workers = len(individuals), effective_n_jobs(self._n_jobs)
        jobs = np.array_split(np.arange(n), min(n, n_workers) if self._batch else n)
        with Parallel(self._n_jobs, batch_size=1) as parallel:
            for start in range(0, len(jobs), n_workers):
                failures = []
                for rows, outcome in parallel(
                    delayed(_attempt)(self._function, self._batch, individuals[rows], rows)
                    for rows in jobs[start : start + n_workers]
                ):
                    if isinstance(outcome, _Failure):
                        failures.append(outcome)
                    else:
                        losses[rows] = np.where(np.isnan(outcome), np.inf, self._sign * outcome)
                if failures:
                    raise failures[0].error
