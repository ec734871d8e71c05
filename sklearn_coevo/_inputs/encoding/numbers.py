"""Learns how numbers and dates become features, on a scale where distances mean something.

Only the distinct rows count here, and not their weights.
"""

from typing import Any

import numpy as np
from scipy.special import gammaincinv

from .encoders import Numbers, limits_of

_SLACK = 8.0
# Past the data, a value levels off within the first share of its range. For the trend it first
# carries on straight for the second.
_REACH, _TREND_MARGIN = 0.12, 0.5
# The corners of the broken line, as ranks among the distinct values: ever closer in the tails.
_N_STRETCHES, _TAIL = 16, 0.5 ** np.arange(6, 21, 2)
_CORNERS = np.concatenate([_TAIL, np.linspace(0, 1, _N_STRETCHES + 1), 1 - _TAIL])
_LONGEST_STRETCH = 6.0  # in typical stretches; a longer one shrinks
_MOST_CROWDED = 20.0  # times the typical density; a denser stretch opens
_CHANCE = 1e-4  # crowding that is less likely than this is taken to be real
_OWN_SCALE = (2, 4), (1, 1 / 8)  # logs of the excess length, and the factors of a full stretch
_GRID = (np.arange(200) + 0.5) / 200
_STRAIGHT_ENOUGH, _BEND_HANDICAP = 0.02, 0.7
_COUNT_POWER = 0.75  # a value on many rows counts less than they do, so that spikes set no scale
_FAR = 1e4  # standard deviations; it keeps the squares of absurd values finite in float32

type Map = dict[str, Any]  # one feature's entries in the fields of `Numbers`


def mean_and_deviation(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean and standard deviation, whatever the values' magnitude."""
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 0.0
    middle, reach = low / 2 + high / 2, high / 2 - low / 2
    units = (values - middle) / reach
    mean = weights @ units / weights.sum()
    variance = weights @ np.square(units - mean) / weights.sum()
    return float(middle + reach * mean), float(reach * np.sqrt(variance))


def standard_map(values: np.ndarray, weights: np.ndarray) -> Map:
    """Return plain standardisation, with the mean for gaps."""
    mean, unit = mean_and_deviation(values, weights)
    low, high = limits_of(np.array(mean - unit / 2), np.array(mean + unit / 2), _FAR)
    return {"fill": mean, "low": low, "high": high, "origin": mean, "unit": unit, "reach": 1e-9}


def straight_map(distinct: np.ndarray, counts: np.ndarray) -> Map:
    """Return the trend's map, which keeps a straight line straight."""
    mean, unit = mean_and_deviation(distinct, counts)
    low, high = limits_of(distinct[0], distinct[-1], _TREND_MARGIN)
    reach = _REACH * (distinct[-1] / unit - distinct[0] / unit)
    fill = _quantiles(distinct, counts, np.array(0.5))
    return {"fill": fill, "low": low, "high": high, "origin": mean, "unit": unit, "reach": reach}


def robust_map(distinct: np.ndarray, counts: np.ndarray) -> Map:
    """Return the neurons' map, in which tails, spikes and stand-ins leave room for the rest."""
    found: Map = {"fill": _quantiles(distinct, counts, np.array(0.5))}
    found |= {"low": distinct[0], "high": distinct[-1]}
    values, knots = distinct, _even_stretches(distinct, counts)
    if knots is not None:
        values, found["knots"] = np.interp(distinct, *knots), knots
    # The two values of a flag count alike: a rare one must stay within the neurons' reach.
    weights = counts ** (_COUNT_POWER * (1 - 2 / len(distinct)))
    origin, unit = mean_and_deviation(values, weights)
    bend = _best_bend((_quantiles(values, weights, _GRID) - origin) / unit)
    if bend is None:
        span = values[-1] / unit - values[0] / unit
        return found | {"origin": origin, "unit": unit, "reach": _REACH * span}
    origin, unit = origin + bend[0] * unit, bend[1] * unit
    values = np.arcsinh((values - origin) / unit)
    mean, deviation = mean_and_deviation(values, weights)
    found |= {"origin": origin, "unit": unit, "gain": 1 / deviation, "shift": -mean / deviation}
    return found | {"reach": _REACH * np.ptp(values) / deviation}


def numbers_of(by_column: dict[int, Map], first_place: int) -> Numbers:
    """Put the maps of several features together."""
    maps = list(by_column.values())

    def column(name: str) -> np.ndarray:
        return np.array([m[name] for m in maps if name in m], dtype=np.float64).reshape(-1, 1)

    names = ("fill", "low", "high", "origin", "unit", "gain", "shift", "reach")
    return Numbers(
        source=np.array(list(by_column), dtype=np.intp),
        places=first_place + np.arange(len(maps)),
        slack=_SLACK,
        knots={row: m["knots"] for row, m in enumerate(maps) if "knots" in m},
        stand_ins={row: m["stand_ins"] for row, m in enumerate(maps) if "stand_ins" in m},
        bent=np.flatnonzero(["gain" in m for m in maps]),
        **{name: column(name) for name in names},
    )


def _even_stretches(distinct: np.ndarray, counts: np.ndarray) -> np.ndarray | None:
    """Return a broken line that shortens nearly empty stretches and opens crowded ones.

    None stands for a straight line.
    """
    ranks = _corner_ranks(distinct)
    corners, sizes = distinct[ranks], _N_STRETCHES * np.diff(ranks) / ranks[-1]
    lengths = np.diff(corners / 2)
    spacing = np.log(lengths + 1e-320) - np.log(sizes)  # logarithms, which cannot overflow
    order = np.argsort(spacing)
    spacing -= _quantiles(spacing[order], sizes[order], np.array(0.5))
    # Even a single step may be as long as several typical stretches: normal tails stay straight.
    allowed = _LONGEST_STRETCH * np.maximum(sizes, 1)
    excess = np.maximum(spacing + np.log(sizes / allowed), 0)
    # Values far denser than the rest live on a scale of their own, and get their room back.
    by_chance = _crowding_by_chance(ranks, counts)
    crowded = np.maximum(np.log(_MOST_CROWDED), by_chance)
    opened = np.maximum(spacing, np.minimum(-spacing - 2 * crowded, 0))
    plain, steps = (
        sizes * np.exp(np.minimum(s, np.log(allowed / sizes))) for s in (spacing, opened)
    )
    # So do many values far sparser than the rest, which need no more room than any others.
    fullness = np.minimum(sizes, 1) * (1 - 1 / np.diff(ranks))
    steps *= (1 + np.log1p(excess)) * np.interp(excess, *_OWN_SCALE) ** fullness
    if not excess.any() and (steps - plain).sum() < _STRAIGHT_ENOUGH:
        return None
    steps = _without_spikes(steps, sizes, spacing, by_chance)
    # The line goes on beyond the data at the slopes of its ends.
    ends = limits_of(corners[0], corners[-1], _SLACK)
    with np.errstate(over="ignore"):
        outer = np.minimum(np.abs(ends / 2 - corners[[0, -1]] / 2) / lengths[[0, -1]], 1e300)
    images = np.r_[0, steps.cumsum()]
    images = np.r_[-outer[0] * steps[0], images, images[-1] + outer[1] * steps[-1]]
    corners, kept = np.unique(np.r_[ends[0], corners, ends[1]], return_index=True)
    return np.array([corners, images[kept]])


def _crowding_by_chance(ranks: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the log of the factor by which chance can shorten each stretch.

    The length of k steps between random values follows a gamma distribution of shape k: one step
    is often a hundred times shorter than usual, and ten steps never are. A value that several rows
    share did not fall there by chance, so rows are counted: all but those of the heavier end.
    """
    totals = counts.cumsum()
    n_steps = np.diff(totals[ranks]) + counts[ranks[:-1]]
    n_steps = n_steps - np.maximum(counts[ranks[:-1]], counts[ranks[1:]])
    return np.log(n_steps / gammaincinv(n_steps, _CHANCE))


def _without_spikes(
    steps: np.ndarray, sizes: np.ndarray, spacing: np.ndarray, by_chance: np.ndarray
) -> np.ndarray:
    """Shorten the steps that are steeper than both neighbours, unless they are truly denser."""
    log_slopes = np.log(steps / sizes + 1e-320) - spacing
    log_density = -spacing
    denser_by = np.maximum(log_density - _higher_neighbour(log_density) - by_chance, 0)
    steepest = _higher_neighbour(log_slopes) + 2 * denser_by  # the rate at which a stretch opens
    return steps * np.exp(np.minimum(steepest - log_slopes, 0))


def _higher_neighbour(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, 1, mode="reflect")  # an end has one neighbour
    return np.maximum(padded[:-2], padded[2:])


def _corner_ranks(distinct: np.ndarray) -> np.ndarray:
    """Return fixed ranks, and both sides of any step that parts a stretch in two."""
    last, halves = len(distinct) - 1, distinct / 2
    ranks = np.unique(np.append(np.rint(_CORNERS * last), [1, last - 1]).astype(np.intp))
    start, end = (part.repeat(np.diff(ranks)) for part in (ranks[:-1], ranks[1:]))
    steps, places = np.diff(halves), np.arange(last)
    before, after = halves[:-1] - halves[start], halves[end] - halves[1:]
    # It is longer than the rest of the stretch, or it dwarfs several values on one side.
    is_jump = steps > before + after
    is_jump |= (steps / _MOST_CROWDED > before) & (places - start > 2)
    is_jump |= (steps / _MOST_CROWDED > after) & (end - places > 3)
    jumps = np.flatnonzero(is_jump)
    return np.unique(np.concatenate([ranks, jumps, jumps + 1]))


def _quantiles(ordered: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    totals = weights.cumsum()
    # The nudge keeps rounding from deciding between two neighbours.
    return ordered[totals.searchsorted(shares * (totals[-1] * (1 - 1e-9)))]


def _best_bend(grid: np.ndarray) -> tuple[float, float] | None:
    """Return the origin and unit of the asinh that best spreads these quantiles, if one helps.

    The aim lies halfway between the values and their ranks: ranks alone would forget distances.
    """
    if grid[0] == grid[-1]:
        return None
    ranks = grid.searchsorted(grid) + grid.searchsorted(grid, side="right")
    straight = _standardise(grid)
    aim = _standardise(_standardise(ranks) + straight)
    misfit = 1 - straight @ aim / len(grid)
    if misfit < _STRAIGHT_ENOUGH:
        return None
    origins = np.repeat(grid[[0, len(grid) // 2, -1]], 6)
    units = np.tile(2.0 ** np.arange(-4, 2), 3)
    curves = _standardise(np.arcsinh((grid - origins[:, None]) / units[:, None]))
    misfits = 1 - curves @ aim / len(grid)
    best = np.round(misfits, 6).argmin()
    return (origins[best], units[best]) if misfits[best] < _BEND_HANDICAP * misfit else None


def _standardise(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True))
