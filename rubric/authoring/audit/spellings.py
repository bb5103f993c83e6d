"""Finds a number or a date that a prompt writes in another format."""

import re
from datetime import date
from decimal import Decimal

from rubric.authoring.audit.mentions import MentionSpan, find_value
from rubric.evaluation.arithmetic import as_decimal

_PERCENT = re.compile(r" ?(?:%|per ?cent)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SCALES = {"k": 3, " thousand": 3, " million": 6, " billion": 9}
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def other_spellings(text: str, value: str | float) -> list[MentionSpan]:
    """Finds 0.15 as `15%`, 250000 as `250k`, and `2025-03-14` as `March 14`."""
    if isinstance(value, str):
        return [mention for written in _date_spellings(value) for mention in find_value(text, written)]
    number, found = as_decimal(value), []
    if not number.is_finite():
        return []
    if 0 < number < 1:
        percentages = find_value(text, _format_decimal(number * 100))
        found += [mention for mention in percentages if _PERCENT.match(text, mention.end)]
    for word, power in _SCALES.items():
        found += (
            find_value(text, _format_decimal(number.scaleb(-power)) + word) if number >= 10**power else ()
        )
    return found


def _format_decimal(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _date_spellings(value: str) -> list[str]:
    try:
        day = date.fromisoformat(value) if _ISO_DATE.fullmatch(value) else None
    except ValueError:
        day = None
    if day is None:
        return []
    month = _MONTHS[day.month - 1]
    ending = "th" if day.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    names, numbers = dict.fromkeys((month, month[:3])), (f"{day.day}", f"{day.day}{ending}")
    return [text for name in names for n in numbers for text in (f"{name} {n}", f"{n} {name}")]
