"""From an estimator's parameters and the size of its data to a plan."""

from typing import Any

import numpy as np

from .._checks import check_count, check_flag, check_number, check_option
from .._rbf.genes import Layout
from ..credit import (
    CreditStrategy,
    MarginalCredit,
    OrthogonalCredit,
    TopNetworksCredit,
    WeightCredit,
)
from .island import Plan

MEMORY_LIMIT = 8 * 2**30


def make_plan(
    params: dict[str, Any], n_rows: int, n_features: int, n_outputs: int, classifies: bool
) -> Plan:
    """Check the parameters, and work out those that are "auto" from the distinct rows."""
    readouts = ("auto", "drawn", "solved", "softmax")[: 3 + classifies]
    readout = check_option("readout", params["readout"], readouts)
    if readout == "auto":
        readout = "softmax" if classifies else "solved"
    mode = check_option(
        "learning_mode", params["learning_mode"], ("none", "baldwinian", "lamarckian")
    )
    breeding = check_option("breeding", params["breeding"], ("guided", "sane", "none"))

    def count(name: str, auto: float, minimum: int = 1) -> int:
        return check_count(name, params[name], minimum, auto=round(auto))

    n_neurons = _auto_neurons(n_rows, n_outputs, readout)
    if isinstance(params["neuron_population"], int | np.integer):
        n_neurons = min(n_neurons, max(1, int(params["neuron_population"]) // 2))
    n_neurons = count("n_neurons", n_neurons)
    n_networks = count("network_population", {"guided": 2, "sane": 8, "none": 1}[breeding])
    n_generations, n_epochs = _auto_effort(n_rows, n_outputs, readout, mode)
    warms_up = (readout, mode, params["n_epochs"]) == ("softmax", "lamarckian", "auto")
    plan = Plan(
        layout=Layout(n_features, n_outputs, check_flag("tilt", params["tilt"])),
        credit=_credit(params["credit_strategy"], params["credit_beta"]),
        learning_mode=mode,
        readout=readout,
        breeding=breeding,
        refit=check_flag("refit", params["refit"]),
        mutation_rate=check_number("mutation_rate", params["mutation_rate"], 0, 1),
        n_neurons=n_neurons,
        neuron_population=count(
            "neuron_population",
            n_neurons * (3 + n_networks // 4 if breeding == "guided" else n_networks),
            minimum=n_neurons,
        ),
        network_population=n_networks,
        n_generations=count("n_generations", n_generations),
        stops_early=params["n_generations"] == "auto",
        n_epochs=count("n_epochs", n_epochs),
        warm_up=max(0, 3 - n_rows // 500) if warms_up else 0,
        n_islands=check_count("n_islands", params["n_islands"]),
    )
    _refuse_absurd_memory(plan, n_rows, params)
    return plan


def _auto_neurons(n_rows: int, n_outputs: int, readout: str) -> int:
    if readout == "softmax":
        wanted = 72 * max(1, n_rows / 2000) ** 0.25 * n_outputs**0.15
    else:
        wanted = 48 * max(1, n_rows / 5000) ** 0.2
    return round(max(2, min(wanted, 320, n_rows / 2)))


def _auto_effort(n_rows: int, n_outputs: int, readout: str, mode: str) -> tuple[float, float]:
    """Return the most generations, and the learning steps in each."""
    if readout == "softmax":
        growth = min(max(1, n_rows / 2000) ** 0.5, (n_rows / 200) ** 0.25)
        n_generations, n_epochs = 14, 45 * max(1, growth) * n_outputs**0.2
    else:
        n_generations = 16 * max(1, n_rows / 3000) ** 0.25
        n_epochs = (8 if readout == "solved" else 24) * max(1, n_rows / 2000) ** 0.2
    if mode == "baldwinian":
        # Every generation starts to learn anew, so each needs longer.
        return n_generations / 3, n_epochs * 4
    return n_generations * (3 if mode == "none" and readout != "softmax" else 1), n_epochs


def _credit(strategy: Any, beta: Any) -> CreditStrategy:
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


def _refuse_absurd_memory(plan: Plan, n_rows: int, params: dict[str, Any]) -> None:
    n_genes, size, pool = plan.layout.n_genes, plan.n_neurons, plan.neuron_population
    batch = min(n_rows, 2048)
    per_network = size * (40 * n_genes + 16 * batch + 32 * size)
    needs = {
        "n_neurons or network_population": plan.network_population * per_network,
        "neuron_population": pool * (24 * n_genes + plan.network_population)
        + (plan.breeding == "guided") * pool * (32 * pool + 12 * batch),
        "n_islands": plan.n_islands * (n_genes * (4 * pool + 24 * size) + 8 * n_rows + 10_000),
    }
    if sum(needs.values()) > MEMORY_LIMIT:
        culprit = max(needs, key=needs.__getitem__)
        if culprit == "neuron_population" and params[culprit] == "auto":
            culprit = "n_neurons or network_population"
        if 32 * size**2 > MEMORY_LIMIT / 16:
            culprit = "n_neurons"
        raise ValueError(
            f"These settings would need about {sum(needs.values()) / 2**30:,.0f} GiB for "
            f"{plan.layout.n_features} features, and the limit is {MEMORY_LIMIT // 2**30} GiB. "
            f"Lower {culprit}."
        )
