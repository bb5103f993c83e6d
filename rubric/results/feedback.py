"""Feedback for the agent on its result. It never shows a hidden check."""

import re
import sys
from collections import Counter

from rubric.model.result import CheckRecord, ResultRecord
from rubric.results.explaining import bare_reason
from rubric.support.display import one_line

_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_HINTS = {
    "forbidden": "something was done that must not be",
    "outside_window": "not within the time allowed",
    "out_of_order": "not in the right order",
}
_HEADINGS = ("Not met", "Partly met", "Penalised", "Could not be checked", "Met")


def feedback(result: ResultRecord, details: bool = False) -> str:
    """The outcomes of visible, non-diagnostic checks. Status, score and thresholds reveal hidden ones.

    A name's filled-in parts may be expected values, so they are shown only with `details`, as are reasons.
    """
    lines: dict[str, Counter[str]] = {heading: Counter() for heading in _HEADINGS}
    for check in result.checks:
        if not check.hidden and check.role != "diagnostic" and (heading := _heading(check)):
            lines[heading][_detailed(check) if details else _without_values(check)] += 1
    parts = ["The episode is empty: nothing was said or done."] if result.empty else []
    for heading, counts in lines.items():
        if counts:
            listed = (f"- {text}" + f" ({count} times)" * (count > 1) for text, count in counts.items())
            parts.append("\n".join([f"{heading}:", *listed]))
    return "\n\n".join(parts) or "There is no feedback."


def _heading(check: CheckRecord) -> str | None:
    if check.status == "error":
        return "Could not be checked"
    if check.weight < 0:
        return "Penalised" if check.charged else None
    return "Met" if check.status == "pass" else "Partly met" if check.value else "Not met"


def _without_values(check: CheckRecord) -> str:
    name = check.name if check.template in (None, check.name) else _PLACEHOLDER.sub("…", check.template or "")
    hint = _HINTS.get(check.code or "") if check.weight >= 0 else None
    return one_line(name, 300) + (f": {hint}" if hint else "")


def _detailed(check: CheckRecord) -> str:
    # Why a check was skipped could reveal that a hidden one failed.
    notes = [] if check.status == "pass" or check.skipped else [bare_reason(check)]
    notes += [
        f"{word} {text}" for word, text in (("expected", check.expected), ("closest", check.closest)) if text
    ]
    return one_line(check.name + (": " + "; ".join(notes) if notes else ""), sys.maxsize)
