"""What one cell holds, and what a text plainly means."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
TICK = timedelta(microseconds=1)  # every unit of time is cut to this one, so that all read alike

_MAY_BE_NAN = float | np.generic | Decimal
_PLAIN_AS_THEY_ARE = frozenset([str, int, bool, datetime, time, timedelta, type(None)])
# Readers of CSV files differ in which of these they turn into gaps; a model must not.
GAP_TEXTS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None"]
)
# Among numbers and dates these words, in any case, are gaps too; elsewhere they can be levels.
_GAP_WORDS = ["-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "n.a.", "missing", "unknown"]
_WORDS = dict.fromkeys([*map(str.lower, GAP_TEXTS), *_GAP_WORDS]) | {"true": True, "false": False}
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.A)
_DATE = re.compile(r"\d{4}([-/]\d\d[-/]\d\d|-W\d\d(-\d)?)([T ].+)?|\d{8}T.+")
_MONTH_OR_QUARTER = re.compile(r"([12]\d{3})(?:-(\d\d)|-?Q([1-4]))")
_TIME = re.compile(r"(\d?\d)(:\d\d.*)")
_DURATION = re.compile(
    r"(-?)P(?=.*\d)(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?".replace("#", r"(\d+\.?\d*)")
)


def is_gap(cell: Any) -> bool:
    """Tell whether the cell is None, NaN, NaT or the NA of pandas."""
    if isinstance(cell, _MAY_BE_NAN):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def plain(cell: Any, label: str) -> Any:
    """Return the cell as None, text, a number, a datetime, a time or a timedelta."""
    if type(cell) in _PLAIN_AS_THEY_ARE:
        return cell
    if isinstance(cell, str | bytes):
        return (
            str.__str__(cell) if isinstance(cell, str) else cell.decode(errors="backslashreplace")
        )
    if is_gap(cell):
        return None
    if isinstance(cell, datetime | time | timedelta):
        return cell
    if isinstance(cell, date) or type(cell).__name__ == "Period":
        return getattr(cell, "start_time", None) or datetime.combine(cell, time())
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, int | np.integer | np.bool_):
        return bool(cell) if isinstance(cell, bool | np.bool_) else int(cell)
    if isinstance(cell, Real | Decimal):
        if abs(number := float(cell)) == np.inf:
            raise infinity_error(label)
        return int(number) if number.is_integer() else number
    if type(cell).__name__ == "Interval":  # the categories that pandas.cut makes
        return _spell_interval(cell, label)
    if isinstance(cell, complex | np.complexfloating):
        raise ValueError(
            f"Complex data not supported: {label} holds {cell!r}. Pass the real and imaginary "
            "parts as two columns."
        )
    raise TypeError(
        f"{label} holds a {type(cell).__name__}, {cell!r:.60}, but each cell of the X argument "
        "must be a string, a real number or a date. Expand it into plain columns, or drop it."
    )


def ticks(value: datetime | timedelta) -> int:
    """Return a duration in whole microseconds, or a date's since 1970: in UTC if it has a zone."""
    if isinstance(value, datetime):
        value = value - (EPOCH if value.tzinfo is None else UTC_EPOCH)
    return value // TICK


def canonical(value: Any) -> Any:
    """Return a plain value in the one form that it has in any library, unit and time zone."""
    if isinstance(value, datetime):
        return (EPOCH if value.tzinfo is None else UTC_EPOCH) + TICK * ticks(value)
    return TICK * ticks(value) if isinstance(value, timedelta) else value


def spell(value: Any) -> str:
    """Return the text under which a plain value is kept as a category."""
    return str(canonical(value))


def parse(value: Any) -> Any:
    """Return the gap, number, or ISO date, time or duration that a text spells; else the value."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if _NUMBER.fullmatch(text):
        return float(text)
    with suppress(ValueError, OverflowError):
        if _DATE.fullmatch(text):
            return datetime.fromisoformat(text.replace("/", "-"))
        if match := _MONTH_OR_QUARTER.fullmatch(text):
            return datetime(int(match[1]), int(match[2] or 3 * int(match[3]) - 2), 1)
        if match := _TIME.fullmatch(text):
            return time.fromisoformat(match[1].zfill(2) + match[2])
        if match := _DURATION.fullmatch(text):
            weeks, days, hours, minutes, seconds = map(float, match.groups("0")[1:])
            return timedelta(days, seconds, 0, 0, minutes, hours, weeks) * (-1 if match[1] else 1)
    return _WORDS.get(text.lower(), text)


def infinity_error(label: str) -> ValueError:
    """Return the error for a column that holds infinity."""
    return ValueError(f"{label} contains infinity. Replace it with NaN or a finite number.")


def _spell_interval(interval: Any, label: str) -> str:
    # pandas turns whole ends into floats when a gap stands beside them.
    left, right = (
        str(end) if end in (-np.inf, np.inf) else spell(plain(end, label))
        for end in (interval.left, interval.right)
    )
    opening, closing = "[" if interval.closed_left else "(", "]" if interval.closed_right else ")"
    return f"{opening}{left}, {right}{closing}"
