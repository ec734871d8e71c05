"""Parameter checks whose messages name the parameter and what it may be."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_option(name: str, value: Any, options: Collection[str], besides: str = "") -> str:
    """Return `value` if it is one of the options."""
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}{besides}; got {value!r}.")
    return value


def check_count(name: str, value: Any, minimum: int = 1, auto: int | None = None) -> int:
    """Return `value` if it is a large enough integer, or `auto` in place of "auto"."""
    if auto is not None and isinstance(value, str) and value == "auto":
        return auto
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        besides = "" if auto is None else " or 'auto'"
        raise ValueError(f"{name} must be an integer >= {minimum}{besides}; got {value!r}.")
    return int(value)


def check_number(name: str, value: Any, low: float, high: float, brackets: str = "[]") -> float:
    """Return `value` if it lies in the interval, whose ends are open or closed as `brackets`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        excluded = [end for end, mark in zip((low, high), brackets, strict=True) if mark in "()"]
        if low <= number <= high and number not in excluded:
            return number
    interval = f"{brackets[0]}{low:g}, {high:g}{brackets[1]}"
    raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)
