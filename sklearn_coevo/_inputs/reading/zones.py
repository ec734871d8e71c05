"""Time zones. Python's own rules set every wall clock, since the frame libraries' rules differ."""

import re
from bisect import bisect_left
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from .cells import UTC_EPOCH
from .series import number_codes

DAYS_OF_DATETIME = (-719_161, 2_932_895)  # the years 1 to 9999, in days since 1970
_SECONDS_A_DAY = 86_400
_FIRST_SECOND, _LAST_SECOND = (day * _SECONDS_A_DAY for day in DAYS_OF_DATETIME)
# "Etc/GMT-2" is the offset +02:00, with the sign that POSIX gives it.
_FIXED_OFFSET = re.compile(r"(?:Etc/)?(?:UTC|GMT)([-+]\d\d?)?")


def name_of(zone: tzinfo | None) -> str:
    """Return the name of a zone of zoneinfo or pytz, and "UTC" for one without, as an offset is."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"


@cache
def zone_named(name: str) -> tzinfo:
    """Return a time zone. UTC and fixed offsets need no zone database, which Windows lacks."""
    if fixed := _FIXED_OFFSET.fullmatch(name):
        return timezone(timedelta(hours=-int(fixed[1]))) if fixed[1] else UTC
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError as error:
        raise ValueError(
            f"The time zone {name!r} is not in this computer's zone database. Install one with "
            "`pip install tzdata`, or fit the model on dates in UTC."
        ) from error


def offset_at(second: int, zone: tzinfo) -> int:
    """Return by how many seconds the zone's clocks are ahead, so many seconds after 1970 in UTC."""
    if not _FIRST_SECOND <= second <= _LAST_SECOND:  # datetime cannot go there
        second = _FIRST_SECOND if second < 0 else _LAST_SECOND
    offset = (UTC_EPOCH + timedelta(0, second)).astimezone(zone).utcoffset()
    assert offset is not None
    return int(offset.total_seconds())


def wall_clock(utc: np.ndarray, zone: tzinfo) -> np.ndarray:
    """Return what the zone's clocks show at datetime64 values in UTC. Shapes are (n_rows,)."""
    utc = utc.astype("M8[us]", copy=False)
    if (fixed := zone.utcoffset(None)) is not None:
        return utc + np.timedelta64(fixed)
    seconds = np.where(np.isnat(utc), 0, utc.view(np.int64)) // 10**6
    # Python is asked about each day that occurs, and not about each row.
    days, places = number_codes(np.clip(seconds // _SECONDS_A_DAY, *DAYS_OF_DATETIME))
    before, change, after = np.transpose([_clocks_on(day, zone) for day in days.tolist()])
    offsets = np.where(seconds < change[places], before[places], after[places])
    return utc + (10**6 * offsets).view("m8[us]")


def _clocks_on(day: int, zone: tzinfo) -> tuple[int, int, int]:
    """Return the offset at the start of a day, the second at which it changes, and the new one."""
    start, end = day * _SECONDS_A_DAY, (day + 1) * _SECONDS_A_DAY
    before, after = offset_at(start, zone), offset_at(end, zone)
    if before == after:
        return before, end, after
    wait = bisect_left(range(start, end), True, key=lambda second: offset_at(second, zone) == after)
    return before, start + wait, after
