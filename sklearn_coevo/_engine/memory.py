"""Refuses settings that no ordinary machine has the memory for, before anything is allocated."""

from .architectures import main_architecture
from .planning import Plan

MEMORY_LIMIT = 8 * 2**30


def refuse_absurd_memory(plan: Plan) -> None:
    """Estimate the bytes that each parameter asks for, and name the one that asks for most."""
    architecture = main_architecture(plan)
    n_genes, batch = plan.layout.n_genes, min(plan.n_rows, 2048)
    n_neurons, n_networks = architecture.largest_size(), architecture.n_networks
    pool = architecture.population_size(n_neurons, n_networks)
    per_network = n_neurons * (40 * n_genes + 16 * batch + 32 * n_neurons)
    per_island = n_genes * (4 * pool + 24 * n_neurons) + 8 * plan.n_rows + 10_000
    for_guide = pool * (32 * pool + 12 * batch) if plan.settings.breeding == "guided" else 0
    needs = {
        "n_neurons or network_population": n_networks * per_network,
        "neuron_population": pool * (24 * n_genes + n_networks) + for_guide,
        "n_islands": plan.n_islands * per_island,
    }
    if sum(needs.values()) <= MEMORY_LIMIT:
        return
    culprit = max(needs, key=needs.__getitem__)
    if culprit == "neuron_population" and plan.settings.neuron_population is None:
        culprit = "n_neurons or network_population"
    if 32 * n_neurons**2 > MEMORY_LIMIT / 16:
        culprit = "n_neurons"
    raise ValueError(
        f"These settings would need about {sum(needs.values()) / 2**30:,.0f} GiB for "
        f"{plan.layout.n_features} features, and the limit is {MEMORY_LIMIT // 2**30} GiB. "
        f"Lower {culprit}."
    )
