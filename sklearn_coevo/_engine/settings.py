"""The estimator's parameters, checked before any data is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import check_count, check_flag, check_number, check_option
from ..credit import (
    CreditStrategy,
    MarginalCredit,
    OrthogonalCredit,
    TopNetworksCredit,
    WeightCredit,
)


@dataclass(frozen=True)
class Settings:
    """The parameters of the same names. None also stands for "auto", which depends on the data."""

    credit_strategy: CreditStrategy
    learning_mode: str
    readout: str
    breeding: str
    refit: bool
    preprocessing: str
    tilt: bool
    n_neurons: int | None
    neuron_population: int | None
    network_population: int | None
    n_generations: int | None
    n_epochs: int | None
    n_islands: int
    max_features: int | None
    max_terms: int | None
    mutation_rate: float
    validation_fraction: float | None
    max_time: float
    n_jobs: int | None


def check_settings(params: dict[str, Any], classifies: bool) -> Settings:
    """Return the settings, or raise an error that names the wrong parameter."""

    def option(name: str, *options: str) -> str:
        return check_option(name, params[name], options)

    def count_or_auto(name: str, minimum: int = 1) -> int | None:
        return check_count(name, params[name], minimum, auto=0) or None

    def count_or_none(name: str) -> int | None:
        return None if params[name] is None else check_count(name, params[name])

    def number_or_none(name: str, low: float, high: float, ends: str) -> float | None:
        return None if params[name] is None else check_number(name, params[name], low, high, ends)

    max_terms = count_or_none("max_terms")
    n_neurons = count_or_auto("n_neurons") or max_terms
    return Settings(
        credit_strategy=_credit_strategy(params["credit_strategy"], params["credit_beta"]),
        learning_mode=option("learning_mode", "none", "baldwinian", "lamarckian"),
        readout=_readout(params["readout"], classifies),
        breeding=option("breeding", "guided", "sane", "none"),
        refit=check_flag("refit", params["refit"]),
        preprocessing=option("preprocessing", "robust", "standard"),
        tilt=check_flag("tilt", params["tilt"]),
        n_neurons=n_neurons,
        neuron_population=count_or_auto("neuron_population", minimum=n_neurons or 1),
        network_population=count_or_auto("network_population"),
        n_generations=count_or_auto("n_generations"),
        n_epochs=count_or_auto("n_epochs"),
        n_islands=check_count("n_islands", params["n_islands"]),
        max_features=count_or_none("max_features"),
        max_terms=max_terms,
        mutation_rate=check_number("mutation_rate", params["mutation_rate"], 0, 1),
        validation_fraction=number_or_none("validation_fraction", 0, 1, "[)"),
        max_time=number_or_none("max_time", 0, np.inf, "(]") or np.inf,
        n_jobs=_n_jobs(params["n_jobs"]),
    )


def _readout(name: Any, classifies: bool) -> str:
    options = ("auto", "drawn", "solved", "softmax") if classifies else ("auto", "drawn", "solved")
    if check_option("readout", name, options) == "auto":
        return "softmax" if classifies else "solved"
    return name


def _credit_strategy(strategy: Any, beta: Any) -> CreditStrategy:
    named = {
        "top_networks": TopNetworksCredit(),
        "orthogonal": OrthogonalCredit(),
        "weights": WeightCredit(check_number("credit_beta", beta, 0, np.inf, "[)")),
        "marginal": MarginalCredit(),
    }
    if isinstance(strategy, CreditStrategy):
        return strategy
    besides = " or an instance of sklearn_coevo.credit.CreditStrategy"
    return named[check_option("credit_strategy", strategy, named, besides)]


def _n_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)
