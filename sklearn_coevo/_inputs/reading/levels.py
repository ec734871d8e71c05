"""What stays of a category when it is stored in another dtype, or spelt by another library."""

import re
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np

from .cells import EPOCH, canonical, parse

# Python writes "-1 day, 23:00:00", and pandas "-1 days +23:00:00" or only "7 days".
_DAYS = re.compile(r"(-?\d{1,9}) days?(?:,? \+?(\d?\d:\d\d.*))?")
# The left end may be such a duration, with a comma of its own.
_INTERVAL = re.compile(r"([(\[])([^,]+(?:, \d?\d:[^,]+)?), (.+)([)\]])")


def meaning_of(value: Any) -> Any:
    """Return a key that all spellings of a plain value share."""
    meaning = _exact_meaning(value)
    if isinstance(meaning, float) and meaning % 1 > 0:
        return float(np.float32(meaning))
    if isinstance(meaning, float) and meaning >= 2**53 and str(value).isdigit():
        return int(value)  # too long for a float
    return meaning


def _exact_meaning(value: Any) -> Any:
    meaning = parse(value)
    if isinstance(meaning, time) and meaning.tzinfo is None:
        return datetime.combine(EPOCH, meaning) - EPOCH  # "1:00:00" is also a duration
    if not isinstance(meaning, str):
        return value if meaning is None else canonical(meaning)
    if match := _INTERVAL.fullmatch(meaning):
        return match[1], _exact_meaning(match[2]), _exact_meaning(match[3]), match[4]
    if match := _DAYS.fullmatch(meaning):
        rest = _exact_meaning(match[2] or "0:00")
        if isinstance(rest, timedelta):
            return timedelta(int(match[1])) + rest
    return meaning
