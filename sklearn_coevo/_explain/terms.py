"""A neuron, or one column's linear part, in words."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._rbf.network import RBFNetwork
from .aspects import Aspect, ColumnAspects
from .wording import amounts, glued, percent, together

_ROUGHLY_HALF = 0.02
_FALLEN = 0.6  # a side that ends below this is not called open
_NEGLIGIBLE = 0.005  # it would be printed as 0%


class Term(NamedTuple):
    """The parts of a printed line, and what it leaves to the constant."""

    head: str
    body: str
    constant: np.ndarray | float


def neuron_term(
    network: RBFNetwork, neuron: int, columns: list[ColumnAspects], max_levels: int | None
) -> Term:
    """Describe an upright neuron by the amount that it reaches, and where it does."""
    center, width = network.centers[neuron], network.widths[neuron]

    def logs_of(features: np.ndarray, places: np.ndarray) -> np.ndarray:
        seen = places < len(center)
        offsets = (features[..., seen] - center[places[seen]]) / width[places[seen]]
        return -0.5 * np.square(offsets).sum(axis=-1)

    conditions, reached = [], 0.0
    for column in columns:
        logs = [logs_of(aspect.features, aspect.places) for aspect in column.aspects]
        present = logs_of(column.present, column.flag) + sum(own.max() for own in logs)
        words = " and ".join(
            _condition(aspect, own - own.max(), max_levels)
            for aspect, own in zip(column.aspects, logs, strict=True)
            if np.ptp(own) > _NEGLIGIBLE
        )
        missing = present if column.missing is None else logs_of(column.missing, column.places)
        share = percent(np.exp(-abs(missing - present)))
        if missing > present + _NEGLIGIBLE:
            words = f"{column.name} is missing [else {share}{f' when {words}' if words else ''}]"
        elif column.missing is not None and (words or missing < present - _NEGLIGIBLE):
            words = f"{words or f'{column.name} is known'} {glued(f'[missing {share}]')}"
        conditions += [words] if words else []
        reached += max(present, missing)
    phrases = [f"{'and' if k else 'when'} {words}" for k, words in enumerate(conditions)]
    body = " ".join(map(together, phrases))
    return Term(amounts(network.weights[neuron] * np.exp(reached)), body or "always", 0.0)


def _condition(aspect: Aspect, logs: np.ndarray, max_levels: int | None) -> str:
    if aspect.shape == "levels":
        return f"{aspect.name} is {_among_levels(aspect, np.exp(logs), max_levels)}"
    order = np.arange(len(logs))
    if aspect.shape == "cycle":  # from its lowest point, once round
        order = np.r_[np.roll(order, -logs.argmin()), logs.argmin()]
    return f"{aspect.name} is {_along_values(aspect, aspect.values[order], logs[order])}"


def _among_levels(aspect: Aspect, shares: np.ndarray, max_levels: int | None) -> str:
    """Name the levels that get at least half, or those that do not if that is shorter."""
    order, n_high = np.argsort(-shares, kind="stable"), int((shares >= 0.5).sum())
    n_low, lead = len(order) - n_high, ""
    if max_levels is None:
        count = len(order)
    elif n_high > max_levels and 0 < n_low < n_high:
        order, count, lead = order[::-1], min(n_low, max_levels), "not "
    else:
        count = min(n_high, max_levels)
    listed = [
        word if share > 1 - _NEGLIGIBLE else glued(f"{word} ({percent(share)})")
        for word, share in zip(
            aspect.words(aspect.values[order[:count]]), shares[order], strict=False
        )
    ]
    words = lead + " or ".join(filter(None, [", ".join(listed[:-1]), listed[-1]]))
    if not len(rest := shares[order[count:]]):
        return words
    ends = dict.fromkeys(map(percent, (rest.min(), rest.max())))
    return f"{words} " + glued(f"[others {' to '.join(ends)}]")


def _along_values(aspect: Aspect, values: np.ndarray, logs: np.ndarray) -> str:
    """Name the peak, and on each slope the value that comes closest to half of it."""
    shares, peak = np.exp(logs), int(logs.argmax())
    turns = np.flatnonzero(np.diff(np.sign(np.diff(logs)))) + 1
    points = {peak}
    for first, last in pairwise([0, *turns, len(logs) - 1]):
        top, *slope = np.arange(first, last + 1)[:: 1 if logs[first] > logs[last] else -1]
        if shares[top] > _NEGLIGIBLE and shares[slope[-1]] < 1 - _NEGLIGIBLE:
            middle = slope[np.abs(shares[slope] - 0.5).argmin()]
            points |= {top, middle} if shares[top] > 0.5 else {top}
    chosen = sorted(points)
    words = dict(zip(chosen, aspect.words(values[chosen]), strict=True))

    falls_before, falls_after = (
        side.min() < _FALLEN for side in (shares[: peak + 1], shares[peak:])
    )
    named, lead = peak, f"near {words[peak]}"
    if falls_before != falls_after and aspect.shape == "line":
        named = chosen[0] if falls_before else chosen[-1]
        lead = f"{'above' if falls_before else 'below'} about {words[named]}"
    by_share: dict[str, list[str]] = {}
    for point in chosen:
        is_half = abs(shares[point] - 0.5) < _ROUGHLY_HALF
        if point != named or not (is_half or point == peak):
            share = "full" if point == peak else "half" if is_half else percent(shares[point])
            by_share.setdefault(share, []).append(words[point])
    notes = [
        glued(f"{share} at {' and '.join(dict.fromkeys(at))}") for share, at in by_share.items()
    ]
    return f"{lead} ({', '.join(notes)})" if notes else lead


def linear_term(coef: np.ndarray, column: ColumnAspects, max_levels: int | None) -> Term:
    """Describe what the linear part adds for a column, beside its typical value."""
    phrases, constant = [], column.present @ coef[column.flag]
    for aspect in column.aspects:
        if coef[aspect.places].any():
            heights = aspect.features @ coef[aspect.places]
            describe = {"levels": _steps, "line": _line, "cycle": _wave}[aspect.shape]
            *words, zero = describe(aspect, heights, column.typical, max_levels)
            phrases.append(words)
            constant = constant + zero
    if column.missing is not None:
        gap = column.missing @ coef[column.places] - constant
        if np.abs(gap).max() > 1e-9 * np.abs(coef[column.places]).max():
            phrases.append([amounts(gap), f"if {column.name} is missing"])
    (head, body), *others = phrases
    return Term(head, "; ".join([body, *map(" ".join, others)]), constant)


def _steps(aspect: Aspect, heights: np.ndarray, typical: float, max_levels: int | None) -> tuple:
    base = int(np.nanargmin(np.abs(aspect.values - typical)))
    steps = heights - heights[base]
    order = np.argsort(-np.abs(steps).max(axis=1), kind="stable")
    order = order[order != base]
    listed, rest = order[:max_levels], steps[order[len(order[:max_levels]) :]]
    usual, first, *words = aspect.words(aspect.values[[base, *listed]])
    parts = [f"if {aspect.name} is {first} rather than {usual}"]
    parts += [
        glued(f"{amounts(steps[k])} if {word}") for k, word in zip(listed[1:], words, strict=True)
    ]
    others = f"[others {amounts(rest.min(0))} to {amounts(rest.max(0))}]" if len(rest) else ""
    return (
        amounts(steps[listed[0]]),
        " ".join([", ".join(parts), glued(others)]).rstrip(),
        heights[base],
    )


def _line(aspect: Aspect, heights: np.ndarray, typical: float, max_levels: int | None) -> tuple:
    values, middle = aspect.values, int(np.abs(aspect.values - typical).argmin())
    slope, steps = (heights[-1] - heights[0]) / np.ptp(values), heights - heights[middle]
    straight = np.outer(values - values[middle], slope)
    if np.abs(steps - straight).max() <= _NEGLIGIBLE * np.abs(steps).max():
        # The nearest other value makes the printed origin exact.
        neighbour = values[middle - 1 if middle else 1]
        origin = aspect.words(np.array([values[middle], neighbour]))[0]
        body = f"for each {aspect.unit} that {aspect.name} is above {origin}"
        return amounts(slope), body, heights[middle]
    points = np.unique([middle, *np.linspace(0, len(values) - 1, 5).astype(int)])
    first, *words = aspect.words(values[points])
    rest = [
        glued(f"{amounts(steps[k])} at {word}") for k, word in zip(points[1:], words, strict=True)
    ]
    body = f"if {aspect.name} is {first}, on a curve through {', '.join(rest)}"
    return amounts(steps[0]), body, heights[middle]


def _wave(aspect: Aspect, heights: np.ndarray, typical: float, max_levels: int | None) -> tuple:
    crests = aspect.words(aspect.values[heights.argmax(axis=0)])
    body = f"if {aspect.name} is {' / '.join(crests)}, on a sine wave around 0"
    return amounts(heights.max(axis=0)), body, 0.0
