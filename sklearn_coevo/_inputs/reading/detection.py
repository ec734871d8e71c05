"""Tells the type of a column from its training cells."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from .cells import GAP_TEXTS, parse, plain, spell
from .columns import Category, ColumnType, Date, Duration, Number, Time
from .series import Cells, Instants, as_list
from .zones import name_of

_MEASURED: tuple[ColumnType, ...] = (Number(), Date(), Time(), Duration())
# The patterns below never read a value: they only choose between a category and an error.
_DIGITS = r"(?:\d{1,3}(?:[,.'\s]\d{2,3})*[,.'\s]\d{3}(?:[.,]\d+)?|\d*[.,]?\d+(?:[eE][-+]?\d+)?)"
_AMOUNT = re.compile(rf"[-+(\u2212]?(?:[A-Z]{{0,2}}[$€£¥₹])?\s?-?{_DIGITS}\s?[$€£¥₹%]?[-)]?")
_WITH_UNIT = re.compile(rf"-?{_DIGITS}\s?([^\W\d_]{{1,7}})")
_IDENTIFIER = re.compile(r"[^\W\d].*\d")
_ZERO_PADDED = re.compile(r"0\d+")
_MONTH = (
    r"(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"
    r"sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])"
)
_DATE_LIKE = re.compile(
    r"(?i)^(\d\d?([-/])\d\d?\2\d\d(\d\d)?|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    r"|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/](19|20)\d\d|(19|20)\d\d(/\d\d?|-\d)|Q[1-4]\W?\d{4}"
    r"|\d\d? [^\W\d]+ \d{4})($|[ T,])|\d:\d\d|^\d+ ?[ap]m$|^\d{4}\u5e74|^P\d+[YM]"
    rf"|\d(st|nd|rd|th)?( of)?\W*{_MONTH}|{_MONTH}\W*\d"
)
_FEW_NUMBERS = 3  # beside a word, as in "2", "4", "more", so few whole numbers are levels
_FEW_AMOUNTS = 10  # and so are this few of one unit, as in "36 months", "60 months"


def detect(cells: Cells, label: str, is_declared: bool, allow_categories: bool) -> ColumnType:
    """Return the type of a column, given its cells on the rows that count."""
    if isinstance(cells, Instants):
        if not is_declared and not np.isnat(cells.utc).all():
            return Date(cells.zone)
        cells = Instants(np.unique(cells.utc), cells.zone)
    elif isinstance(cells, np.ndarray):  # one value tells the type of a typed array
        cells = np.unique(cells) if is_declared else cells[~np.isnan(cells)][:1]
    values = [plain(cell, label) for cell in as_list(cells)]
    if is_declared:
        return _category(values)
    distinct = dict.fromkeys(v.strip() if isinstance(v, str) else v for v in values)
    parsed = {value: meaning for value in distinct if (meaning := parse(value)) is not None}
    are_codes = allow_categories and any(
        _ZERO_PADDED.fullmatch(v) for v in parsed if type(v) is str
    )
    if parsed and not are_codes and (measured := _measured_type(parsed, label)):
        return measured
    if not allow_categories:
        return Number()
    # One spelling of a gap is the gap. Of several, as in "NA" beside None, some are levels.
    gaps = distinct.keys() & {None, *GAP_TEXTS}
    return _category(distinct.keys() - (gaps if len(gaps) == 1 else set()))


def _category(values: Iterable[Any]) -> Category:
    levels = [value for value in values if value is not None]
    are_numbers = all(isinstance(level, int | float) for level in levels)
    return Category(sorted(set(levels if are_numbers else map(spell, levels))))


def _measured_type(parsed: dict[Any, Any], label: str) -> ColumnType | None:
    """Return the type that all values share, or None for categories; refuse a near miss."""
    for column_type in _MEASURED:
        if all(isinstance(meaning, column_type.holds) for meaning in parsed.values()):
            return Date(_shared_zone(parsed.values())) if column_type == Date() else column_type
    words = [meaning for meaning in parsed.values() if isinstance(meaning, str)]
    numbers = [meaning for meaning in parsed.values() if isinstance(meaning, Number.holds)]
    n_times = len(parsed) - len(numbers) - sum(not _DATE_LIKE.search(word) for word in words)
    if 2 * n_times >= len(parsed):
        types = (k for m in parsed.values() for k in _MEASURED[1:] if isinstance(m, k.holds))
        column_type = next(types, Date())
    elif _are_meant_as_numbers(numbers, words):
        column_type = Number()
    else:
        return None
    misfit = next(v for v, m in parsed.items() if not isinstance(m, column_type.holds))
    raise column_type.refusal(misfit, label)


def _are_meant_as_numbers(numbers: list[float], words: list[str]) -> bool:
    others = [word for word in words if not _AMOUNT.fullmatch(word)]
    units = Counter(match[1] for match in map(_WITH_UNIT.fullmatch, others) if match)
    if not others or max(units.values(), default=0) > max(_FEW_AMOUNTS, len(others) / 2):
        return True
    n_amounts = len(numbers) + len(words) - len(others)
    # Tickets such as "113803" and "PC 17599" are codes, though most are digits alone.
    are_codes = 2 * sum(1 for word in others if _IDENTIFIER.fullmatch(word)) > len(others)
    are_levels = n_amounts <= _FEW_NUMBERS or are_codes
    return n_amounts > len(others) and (not are_levels or any(n % 1 > 0 for n in numbers))


def _shared_zone(dates: Any) -> str | None:
    """Return the name of the dates' zone; UTC for several, or for offsets."""
    zones = {name_of(date.tzinfo) for date in dates if date.tzinfo}
    return "UTC" if len(zones) > 1 else next(iter(zones), None)
