"""From an estimator's parameters and the size of its data to a plan."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._checks import check_count, check_flag, check_number, check_option
from .._inputs.data import Data
from .._learning.base import Readout
from .._learning.losses import Loss
from .._rbf.genes import Layout
from .._rbf.kind import Kind
from ..credit import (
    CreditStrategy,
    MarginalCredit,
    OrthogonalCredit,
    TopNetworksCredit,
    WeightCredit,
)
from . import tuning
from .folds import n_groups_to_hold_out

MEMORY_LIMIT = 8 * 2**30


@dataclass(frozen=True)
class Plan:
    """The estimator's parameters, checked, with every automatic one worked out."""

    layout: Layout
    source: np.ndarray  # the user's column of each feature that neurons see
    loss: Loss
    credit: CreditStrategy
    learning_mode: str
    readout: str
    breeding: str
    refit: bool
    # The user's splits may hold out rows of another sort, such as the newest. Neurons that were
    # shaped without them cannot be refitted to them, so the refit starts over.
    starts_over: bool
    mutation_rate: float
    founders: tuple[Kind, ...]
    validates: bool
    races: bool  # kinds compete and breed
    max_features: int | None
    mixes: bool  # the result may hold several kinds, and a kind may change its size
    most_neurons: int  # that a network may grow to
    has_trend: bool
    max_terms: int | None  # the result is one network of at most so many neurons and lines
    lines: np.ndarray  # the features in which a straight line is one in the user's column
    neuron_population: int | None  # of each kind; None follows its size
    network_population: int | None  # shared among the kinds; None gives one to each
    n_generations: int
    stops_early: bool
    n_epochs: int
    warm_up: float
    n_islands: int

    @property
    def blends_linear(self) -> bool:
        """Say whether the linear model may have a share of its own in the result."""
        return self.has_trend and self.refit and self.validates and not self.max_terms

    def readout_of(self, kind: Kind) -> Readout:
        """Return how networks of a kind are trained."""
        if kind.second_order:
            return tuning.MARQUARDT[self.readout]
        return tuning.TIED if kind.tied else tuning.READOUTS[self.readout]

    def pool_size(self, kind: Kind, n_networks: int) -> int:
        """Return the size of a kind's neuron population."""
        per_network = tuning.POOL + n_networks // 4 if self.breeding == "guided" else n_networks
        least = tuning.SPARSE_POOL if kind.max_features and self.breeding == "guided" else 0
        return self.neuron_population or max(
            int(kind.n_neurons) * (1 if kind.tied else per_network), least
        )


def choose_readout(params: dict[str, Any], classifies: bool) -> str:
    """Return the name of the readout."""
    readouts = ("auto", "drawn", "solved", "softmax")[: 3 + classifies]
    readout = check_option("readout", params["readout"], readouts)
    return ("softmax" if classifies else "solved") if readout == "auto" else readout


def refuse_slow_reading(X: Any, max_time: float | None) -> None:
    """Refuse a table that takes far longer to prepare than the whole fit may."""
    n_rows, n_columns = (*getattr(X, "shape", ()), 0, 0)[:2]
    seconds = (n_rows + tuning.ROWS_A_COLUMN_COSTS) * n_columns / tuning.CELLS_A_SECOND
    if max_time is not None and seconds > max_time + 2:
        raise ValueError(
            f"Preparing an X of shape {X.shape} takes about {seconds:.0f} s, which "
            f"max_time={max_time} does not allow. Raise max_time, or use fewer rows or columns."
        )


def make_plan(
    params: dict[str, Any], readout: str, loss: Loss, data: Data, fraction: float | None
) -> Plan:
    """Check the parameters, and work out those that are "auto" from the rows."""
    rows, n_islands = data.rows, check_count("n_islands", params["n_islands"])
    n_islands = len(data.splits) if data.splits else n_islands
    source, n_outputs, n_rows = (
        data.preprocessor.source[: rows.n_features],
        rows.n_outputs,
        len(rows),
    )
    validates = bool(data.validation or data.splits or n_groups_to_hold_out(data, fraction))
    mode = check_option(
        "learning_mode", params["learning_mode"], ("none", "baldwinian", "lamarckian")
    )
    breeding = check_option("breeding", params["breeding"], ("guided", "sane", "none"))

    def count(name: str, auto: float, minimum: int = 1) -> int:
        return check_count(name, params[name], minimum, auto=round(auto))

    max_features, max_terms = (
        None if params[name] is None else check_count(name, params[name])
        for name in ("max_features", "max_terms")
    )
    size, tilted = count("n_neurons", max_terms or 0), check_flag("tilt", params["tilt"])
    pool = count("neuron_population", 0, minimum=size or 1)
    n_networks = count("network_population", {"guided": 0, "sane": 8, "none": 1}[breeding])
    # Choosing among kinds takes held-out rows, and room for more than one.
    races = breeding == "guided" and validates and readout != "drawn" and not (pool or max_terms)
    usual = tuning.auto_neurons(n_rows, n_outputs, readout)

    most = min(tuning.MOST_NEURONS, max(2, n_rows / 2))

    def sized(kind: Kind) -> Kind:
        wanted = min(kind.n_neurons * usual, most)
        if kind.tied:
            wanted = min(tuning.TIED_NEURONS, n_rows)
        wanted = min(wanted, max(1, pool // 2)) if pool else wanted
        share = kind.tilted_share * tilted
        return replace(kind, n_neurons=size or max(1, round(wanted)), tilted_share=share)

    kinds = [kind for kind in tuning.FOUNDERS[readout] if _suits(kind, loss)]
    if max_features:
        kinds = [
            replace(kinds[0], name="sparse", width=1, tilted_share=0, max_features=max_features)
        ]
    n_founders = n_networks or int(tuning.FOUNDERS_PER_ISLAND[readout] * n_islands)
    kinds = kinds[: n_founders if races else 1]
    if max_terms and readout != "drawn":
        kinds = [replace(tuning.SPARSE, max_features=max_features)]
    elif (
        races
        and n_networks != 1
        and 0 < 3 * size * len(source) <= tuning.EXACT_GENES
        and not max_features
    ):
        kinds = [
            *kinds[: (n_networks or len(kinds) + 1) - 1],
            tuning.EXACT,
        ]
    n_generations, n_epochs = tuning.auto_effort(n_rows, n_outputs, readout, mode)
    n_generations *= tuning.READABLE_EFFORT if max_terms else 1
    warms_up = (readout, mode, params["n_epochs"]) == ("softmax", "lamarckian", "auto")
    has_trend = readout != "drawn" and params["preprocessing"] == "robust"
    plan = Plan(
        layout=Layout(len(source), n_outputs, tilted),
        source=source,
        # Without a refit there is no last solve to sharpen a quantile's corner in.
        loss=(loss if params["refit"] else loss.sharpened()).for_rows(rows),
        credit=_credit(params["credit_strategy"], params["credit_beta"]),
        learning_mode=mode,
        readout=readout,
        breeding=breeding,
        refit=check_flag("refit", params["refit"]),
        starts_over=bool(data.splits and params["refit"] and races),
        mutation_rate=check_number("mutation_rate", params["mutation_rate"], 0, 1),
        founders=tuple(map(sized, kinds)),
        validates=validates,
        races=races,
        max_features=max_features,
        mixes=races and not size and params["refit"],
        most_neurons=int(most),
        has_trend=has_trend,
        max_terms=max_terms,
        lines=_lines(data),
        neuron_population=pool or None,
        network_population=n_networks or None,
        n_generations=count("n_generations", n_generations),
        stops_early=params["n_generations"] == "auto",
        n_epochs=count("n_epochs", n_epochs),
        warm_up=tuning.warm_up(n_rows) if warms_up else 0,
        n_islands=n_islands,
    )
    _refuse_absurd_memory(plan, n_rows)
    return plan


def _lines(data: Data) -> np.ndarray:
    """Return the straight features, and those that alone stand for a column, as a flag's does."""
    source = data.preprocessor.source
    return np.flatnonzero(
        (np.arange(len(source)) >= data.rows.n_features) | (np.bincount(source)[source] == 1)
    )


def _suits(kind: Kind, loss: Loss) -> bool:
    # A tied network is a least-squares fit: right for a mean, and for logits once calibrated.
    return not kind.tied or loss.is_quadratic or loss.is_calibrated_later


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


def _refuse_absurd_memory(plan: Plan, n_rows: int) -> None:
    kind, n_networks = plan.founders[0], plan.network_population or 1
    n_genes, size, pool = plan.layout.n_genes, int(kind.n_neurons), plan.pool_size(kind, n_networks)
    batch = min(n_rows, 2048)
    per_network = size * (40 * n_genes + 16 * batch + 32 * size)
    per_island = len(plan.founders) * n_genes * (4 * pool + 24 * size) + 8 * n_rows + 10_000
    needs = {
        "n_neurons or network_population": n_networks * per_network,
        "neuron_population": pool * (24 * n_genes + n_networks)
        + (plan.breeding == "guided") * pool * (32 * pool + 12 * batch),
        "n_islands": plan.n_islands * per_island,
    }
    if sum(needs.values()) > MEMORY_LIMIT:
        culprit = max(needs, key=needs.__getitem__)
        if culprit == "neuron_population" and plan.neuron_population is None:
            culprit = "n_neurons or network_population"
        if 32 * size**2 > MEMORY_LIMIT / 16:
            culprit = "n_neurons"
        raise ValueError(
            f"These settings would need about {sum(needs.values()) / 2**30:,.0f} GiB for "
            f"{plan.layout.n_features} features, and the limit is {MEMORY_LIMIT // 2**30} GiB. "
            f"Lower {culprit}."
        )
