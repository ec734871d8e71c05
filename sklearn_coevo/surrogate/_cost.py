"""The cost model of Aguilar-Ruiz, Mateos and Rodriguez's Neural-Evolutionary Model."""


def linear_true_evaluations(population_size: int, q1: int, q2: int) -> float:
    """Return the true evaluations that the linear schedule asks for (equation 3).

    Parameters
    ----------
    population_size : int
        P, the individuals in a generation.
    q1, q2 : int
        The last generation that is wholly evaluated, and the first that is wholly estimated.

    Returns
    -------
    float
        ``P (q1 + q2 - 1) / 2``. A run of at least `q2` generations makes that many, a half
        being rounded up.
    """
    if not 0 <= q1 < q2:
        raise ValueError(f"Equation 3 needs 0 <= q1 < q2; got q1={q1}, q2={q2}.")
    return population_size * (q1 + q2 - 1) / 2


def surrogate_cost(
    n_true: float,
    n_individuals: float,
    evaluation_cost: float,
    training_cost: float = 0.0,
    estimation_cost: float = 0.0,
) -> float:
    """Return the cost of a run with a surrogate (equation 1).

    Parameters
    ----------
    n_true : float
        Phi, the true evaluations of the run.
    n_individuals : float
        GP, generations times population size.
    evaluation_cost, training_cost, estimation_cost : float
        NM, T and E: the cost, in any one unit, of evaluating, learning from and estimating
        one individual.

    Returns
    -------
    float
        ``(NM + T - E) Phi + E GP``. Without a surrogate the run costs ``NM GP``.
    """
    if not 0 <= n_true <= n_individuals:
        raise ValueError(f"n_true must be in [0, n_individuals={n_individuals}]; got {n_true}.")
    return (evaluation_cost + training_cost) * n_true + estimation_cost * (n_individuals - n_true)


def break_even_share(
    evaluation_cost: float, training_cost: float = 0.0, estimation_cost: float = 0.0
) -> float:
    """Return the share of true evaluations, Phi / GP, below which a surrogate pays.

    Parameters
    ----------
    evaluation_cost, training_cost, estimation_cost : float
        NM, T and E, as in `surrogate_cost`.

    Returns
    -------
    float
        ``(NM - E) / (NM + T - E)``, or 0 if an estimate is no cheaper than an evaluation.
    """
    saving = evaluation_cost - estimation_cost
    return saving / (saving + training_cost) if saving > 0 else 0.0
