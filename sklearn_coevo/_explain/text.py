"""A sparse network as a page of text."""

import numpy as np

from .._inputs.encoding.preprocessor import Preprocessor
from .._rbf.network import RBFNetwork
from .aspects import describe_column
from .factors import Factors, sum_by_column
from .summary import Summary
from .terms import linear_term, neuron_term
from .wording import glued, loose, number, wrap

_MAX_CONDITIONS = 500  # about ten screens
_WIDEST_HEAD = 24  # amounts are aligned up to this width
_ORDER = "The terms add up; those that vary most over the training rows come first."
_NEURONS = (
    'A "when" term adds its full amount where all its conditions hold best. Elsewhere each '
    "condition keeps a share, which fades along a bell curve, and the shares multiply."
)
_LINES = 'A "for each" term is a straight line, which goes on below the value that it names.'


def network_text(
    network: RBFNetwork,
    preprocessor: Preprocessor,
    summary: Summary,
    subject: str,
    notes: list[str],
    max_levels: int | None,
) -> str:
    """Return the sum that gives `subject`, a term on each line, with a legend and the `notes`."""
    source, n_columns = preprocessor.source, len(preprocessor.typical)
    uses = Factors.of(network, source, n_columns).uses()
    lines = np.unique(source[network.slopes.any(axis=1)])
    n_tilted = np.count_nonzero(network.tilts.any(axis=1))
    if n_tilted or uses.sum() > _MAX_CONDITIONS:
        raise ValueError(
            f"This model cannot be put into words: it has {len(network.weights):,} neurons, "
            f"{n_tilted:,} of them tilted, on up to {uses.sum(axis=0).max()} columns each. Fit it "
            "with **readable_params(), or explain it with predict_contributions."
        )
    needed = np.union1d(lines, np.flatnonzero(uses.any(axis=1)))
    columns = {j: describe_column(preprocessor, summary, j) for j in needed}
    terms = [
        neuron_term(network, neuron, [columns[j] for j in np.flatnonzero(own)], max_levels)
        for neuron, own in enumerate(uses.T)
    ] + [linear_term(network.slopes, columns[j], max_levels) for j in lines]

    features = preprocessor.transform(summary.background)
    by_neuron = network.activations(features).T[:, :, None] * network.weights[:, None]
    by_line = sum_by_column(features.T[:, :, None] * network.slopes[:, None], source, n_columns)
    parts = np.concatenate([by_neuron, by_line[lines]])
    strengths = np.abs(parts - parts.mean(axis=1, keepdims=True)).mean(axis=(1, 2))

    constant = network.bias + sum(term.constant for term in terms)
    # The constant is as exact as the amounts are, however large it is.
    spans = np.ptp(parts.sum(axis=0), axis=0)
    start = " / ".join(
        number(value, (span or abs(value)) / 1000)
        for value, span in zip(constant, spans, strict=True)
    )
    width = min(max((len(term.head) for term in terms), default=0), _WIDEST_HEAD) + 2
    page = [wrap(f"{subject} = {start}", 4)]
    idle = np.flatnonzero(~network.weights.any(axis=1))
    for k in np.setdiff1d(np.argsort(-strengths, kind="stable"), idle, assume_unique=True):
        page.append(wrap(f"{glued(terms[k].head.rjust(width))} {terms[k].body}", width + 3))
    bodies = [loose(term.body) for term in terms]
    meanings = {"": _ORDER, "when": _NEURONS, "for each": _LINES}
    legend = [words for key, words in meanings.items() if any(key in own for own in bodies)]
    return "\n".join([*page, "", wrap(" ".join(legend + notes))]).rstrip()
