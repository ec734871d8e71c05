"""Numbers stored as text: telling them from categories, and reading them."""

import re
from collections import Counter

import numpy as np

# Gaps among numbers only: among categories these could be levels.
_GAP_WORDS = frozenset(
    ["-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "n.a.", "nan", "none", "null"]
) | {"missing", "unknown"}
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_MINUS = "\N{MINUS SIGN}"


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    separator = f"[{thousands}{_SPACERS}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"
    digits = rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    return re.compile(rf"[-+{_MINUS}]?(?:{digits}|inf|infinity)", re.IGNORECASE)


# Both by decimal mark.
_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans(_MINUS, "-", "," + _SPACERS),
    ",": str.maketrans(_MINUS + ",", "-.", "." + _SPACERS),
}
_IDENTIFIER = re.compile(r"[^\W\d].*\d")
_WITH_UNIT = re.compile(r"[-+]?([$€£¥]?) ?[-+]?\d[\d.,]*\s?([$€£¥%]|[^\W\d_]{0,6})")


def look_like_numbers(texts: list[str]) -> bool:
    """Tell whether a column's distinct texts are meant as numbers, be they readable or not.

    Levels such as ``2, 4, more`` and identifiers such as ``113803, PC 17599`` are not.
    """
    texts = [text for text in texts if text.lower() not in _GAP_WORDS]
    numbers = list(filter(_is_number, texts))
    n_words = len(texts) - len(numbers)
    if numbers and not n_words:
        return True
    if len(numbers) > n_words:
        has_fractions = any("." in text or "," in text for text in numbers)
        n_identifiers = sum(1 for text in texts if _IDENTIFIER.fullmatch(text))
        if has_fractions or (len(numbers) >= 4 and n_identifiers < 0.05 * len(texts)):
            return True
    units = Counter("".join(match.groups()) for match in map(_WITH_UNIT.fullmatch, texts) if match)
    return any(
        unit and count > 0.8 * len(texts) and (count > 10 or not unit.isalpha())
        for unit, count in units.items()
    )


def read_numbers(texts: list[str], label: str, decimal: str = "") -> tuple[list[float], str]:
    """Return the value of each text, and the decimal mark if the texts show one.

    ``decimal`` is the mark that the column had in training, which settles ``1,234``.
    """
    present = [text for text in texts if text.lower() not in _GAP_WORDS]
    marks = [mark for mark, pattern in _PATTERNS.items() if all(map(pattern.fullmatch, present))]
    if not marks:
        raise ValueError(_unreadable(present, label))
    if decimal not in marks:
        with_comma = next((text for text in present if "," in text), None)
        if len(marks) == 2 and with_comma:
            raise ValueError(
                f"{label} holds numbers as text, and the comma in {with_comma!r} could mark "
                "decimals or thousands. Convert the column to numbers, for example with "
                "pandas.read_csv(..., thousands=',') or (..., decimal=',')."
            )
        decimal = marks[0] if len(marks) == 1 or any("." in text for text in present) else ""
    to_plain = _TO_PLAIN[decimal or "."]
    values = [np.nan if t.lower() in _GAP_WORDS else float(t.translate(to_plain)) for t in texts]
    return values, decimal


def _is_number(text: str) -> bool:
    return bool(_PATTERNS["."].fullmatch(text) or _PATTERNS[","].fullmatch(text))


def _unreadable(texts: list[str], label: str) -> str:
    word = next((text for text in texts if not _is_number(text)), None)
    if word is not None:
        return (
            f"{label} is taken for numbers, but {word!r} is not a number. Convert the column to "
            "numbers, with NaN for gaps, or list it in categorical_features when fitting if it "
            "holds categories."
        )
    comma, point = (next(t for t in texts if not p.fullmatch(t)) for p in _PATTERNS.values())
    return (
        f"{label} holds numbers as text with two decimal marks, as in {point!r} and {comma!r}. "
        "Convert the column to numbers, or list it in categorical_features if it holds categories."
    )
