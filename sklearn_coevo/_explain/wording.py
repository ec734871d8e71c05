"""Numbers and the user's own text, as they are printed."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._inputs.reading.columns import ColumnType, Date, Duration, Time

_WIDTH = 100
_GLUE = "\0"  # a space that no line breaks at; `plain` leaves no such character in the user's text
_WEAK_GLUE = "\1"  # likewise, but it gives way if that saves a line
_DIGITS = 3
_LAST_YEAR = 3000  # a column that stays below this may hold years, which take no commas
_MINUTE = 1 / (24 * 60)


def plain(name: Any) -> str:
    """Return a name with its line breaks and other control characters spelled out."""
    return glued("".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name)))


def quoted(level: Any) -> str:
    """Return a level or a class; text is in quotes, so that its commas are not ours."""
    return plain(repr(level) if isinstance(level, str) else level)


def glued(words: str) -> str:
    """Keep some words on one line."""
    return words.replace(" ", _GLUE)


def together(words: str) -> str:
    """Keep some words on one line, unless that takes a line more."""
    return words.replace(" ", _WEAK_GLUE)


def loose(words: str) -> str:
    """Undo `glued` and `together`."""
    return words.replace(_GLUE, " ").replace(_WEAK_GLUE, " ")


def wrap(text: str, indent: int = 0) -> str:
    """Break a paragraph into lines that fit a screen."""
    wrapper = textwrap.TextWrapper(
        _WIDTH, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
    choices = map(wrapper.wrap, (text, text.replace(_WEAK_GLUE, " ")))
    lines = min(choices, key=lambda own: (sum(len(line) > _WIDTH for line in own), len(own)))
    return loose("\n".join(lines))


def number(value: float, resolution: float, commas: bool = True) -> str:
    """Round a number to the power of ten at or below `resolution`, but to a float's digits."""
    resolution = max(resolution, 1e-15 * abs(value), 1e-320)
    value = round(float(value), -int(np.floor(np.log10(resolution) + 1e-9))) + 0.0
    return format(value, ",.15g" if commas else ".15g")


def amount(value: float) -> str:
    """Return a signed number with three digits."""
    return "+" * bool(value >= 0) + number(value, abs(value) / 10 ** (_DIGITS - 1))


def amounts(values: np.ndarray) -> str:
    """Return an amount for each output."""
    return " / ".join(map(amount, values))


def percent(share: float) -> str:
    """Return a share in whole percent."""
    return f"{share:.0%}"


def cells(
    column_type: ColumnType, values: Sequence[float], resolution: float, low: float, high: float
) -> list[str]:
    """Return values of a column that is no category. Rounding takes none out of the range."""
    if isinstance(column_type, Date | Time):
        unit = "minutes" if resolution >= _MINUTE else "auto"
        moments = column_type.restore(np.array(values))
        if isinstance(column_type, Time):
            return [moment.isoformat(unit) for moment in moments]
        texts = [moment.replace(tzinfo=None).isoformat(" ", unit) for moment in moments]
        return [glued(text[:10] if resolution >= 1 else text) for text in texts]
    found = []
    for value in values:
        steps = resolution / 10.0 ** np.arange(16)
        step = next((s for s in steps if low <= float(number(value, s, False)) <= high), 0.0)
        found.append(number(value, step, commas=max(-low, high) > _LAST_YEAR))
    return [glued(f"{text} days") for text in found] if isinstance(column_type, Duration) else found
