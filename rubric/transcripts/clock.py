"""Converts timestamps and durations, in any common format, to seconds from the start of an episode."""

import math
import re
from datetime import UTC, datetime

from rubric.model.unknown import Unknown
from rubric.support.display import one_line
from rubric.support.jsontext import Json
from rubric.transcripts.fields import UNREADABLE_CONTENT, as_text, is_null

# No episode lasts three years, so a larger number is a Unix time.
MAX_EPISODE_SECONDS = 1e8
# Rounding and the clocks of different machines can put an event this long before the start.
MAX_SKEW_SECONDS = 5

_NUMBER = r"\d+(?:\.\d+)?"
_HOURS_MINUTES_SECONDS = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_AMOUNT = re.compile(
    rf"({_NUMBER})\s*(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)"
)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T ]+(\d\d?)(:.*)", re.IGNORECASE)
# What nearly every producer writes. It needs no repair, and is neither a number nor a duration.
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[-+]\d\d:\d\d)?", re.ASCII)


class Clock:
    """The clock of one episode. Dates count from its start time or, without one, from its first message."""

    def __init__(self, start: object = None) -> None:
        self._start = None if start is None else parse_datetime(start)
        self._has_counted = False
        # Set if no date can be counted from the start.
        self._doubt: Unknown | None = None
        if self._start is None and not (is_null(start) or start == ""):
            self._doubt = _unreadable(
                start, "is the episode's start, and cannot be read; write it in ISO 8601"
            )

    def seconds(self, value: object, may_start: bool = False) -> float | Unknown | None:
        """Return the seconds since the start, None for no time, or an `Unknown` for an unreadable one.

        With `may_start`, a date becomes the episode's start if there is none yet.
        """
        if is_null(value) or value == "":
            return None
        when = _parse_iso_time(value)
        if when is None and (elapsed := _parse_duration(value)) is not None:
            return elapsed
        when = when or parse_datetime(value)
        if when is None:
            return _unreadable(value, "cannot be read; write seconds or an ISO 8601 time")
        if self._doubt is not None:
            return self._doubt
        if self._start is None and may_start:
            self._start = when
        if self._start is None:
            return _unreadable(value, "is a date, and the episode has no `start_time` to count from")
        if (when.tzinfo is None) != (self._start.tzinfo is None):
            return _unreadable(value, "cannot be compared with the episode's start: only one has a time zone")
        elapsed = (when - self._start).total_seconds()
        if elapsed >= -MAX_SKEW_SECONDS:
            self._has_counted = True
            return elapsed
        too_early = _unreadable(value, f"is before the episode's start, `{self._start.isoformat()}`")
        # If the first date is too early, the start is wrong. A later one may be a stray date.
        if not self._has_counted:
            self._doubt = too_early
        return too_early


def _unreadable(value: object, why: str) -> Unknown:
    return Unknown(UNREADABLE_CONTENT, f"the time `{one_line(as_text(value), 40)}` {why}")


def _parse_number(value: Json) -> float | None:
    try:
        number = float(value) if type(value) in (int, float, str) else math.nan
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _parse_duration(value: Json) -> float | None:
    if (number := _parse_number(value)) is not None:
        return (number if isinstance(value, str) else value) if abs(number) < MAX_EPISODE_SECONDS else None
    if not isinstance(value, str) or len(value) > 60:
        return None
    text = value.strip().lower().removeprefix("pt")
    if clock := _HOURS_MINUTES_SECONDS.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    if not text or re.sub(rf"{_AMOUNT.pattern}(?![a-z])", "", text).strip():
        return None
    amounts = re.findall(rf"{_AMOUNT.pattern}(?![a-z])", text)
    return sum(
        float(n) * (0.001 if unit.startswith(("ms", "mil")) else _UNITS[unit[0]]) for n, unit in amounts
    )


def _parse_iso_time(value: object) -> datetime | None:
    try:
        return datetime.fromisoformat(value) if type(value) is str and _ISO_TIME.fullmatch(value) else None
    except ValueError:
        return None


def parse_datetime(value: object) -> datetime | None:
    """Parse a date or a Unix time. A date without a time zone stays naive: the host's zone is never used."""
    if (number := _parse_number(value)) is not None:
        while number >= 1e11:  # milli-, micro- or nanoseconds
            number /= 1000
        return datetime.fromtimestamp(number, UTC) if number >= MAX_EPISODE_SECONDS else None
    if not isinstance(value, str):
        return None
    text = re.sub(r" ?(?:UTC|GMT|z)$", "Z", value.strip()[:100])
    if parts := _YEAR_FIRST.fullmatch(text):
        text = f"{parts[1]}-{parts[2]:0>2}-{parts[3]:0>2}T{parts[4]:0>2}{parts[5].replace(' ', '')}"
    try:
        return datetime.fromisoformat(text) if len(text) > 10 else None
    except ValueError:
        return _parse_email_date(value)


def _parse_email_date(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    if not re.fullmatch(r"(\w{3}, )?\d\d? [A-Za-z]{3} \d{4} \d\d:\d\d:\d\d( [-+]\d{4}| GMT| UTC)?", text):
        return None
    try:
        return parsedate_to_datetime(text)
    except ValueError:
        return None
