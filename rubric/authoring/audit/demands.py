"""Extracts the tools, effects and values that a formula requires or forbids."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

from rubric.authoring.audit.formulas import (
    MATCHES,
    Conjunction,
    Disjunction,
    Exists,
    Formula,
    Negation,
    Predicate,
    alternatives,
    conjuncts,
)
from rubric.evaluation.arithmetic import as_decimal
from rubric.evaluation.descriptions import show
from rubric.evaluation.operators import ORDER_OPERATORS
from rubric.evaluation.text import as_text, is_blank, normalised
from rubric.evaluation.values import is_finite, scalars
from rubric.support.cell import replace_cells

TOOL, EFFECT = "a call of", "the effect"
STREAMS_WITH_CALLS = ("calls", "transcript")
_EVENT_VARIABLE = re.compile(r"\$\d+\+*")
# The start of a path such as `$0.args.id` or `lower($0.args.id)`.
_FROM_EVENT = re.compile(r"((?:[a-z_]+\()*)\$\d")
_REGEX_SYNTAX = re.compile(r"[\\\[\](){}|*+?^$]")
_REGEX_ANCHORS_AND_ESCAPES = re.compile(r"\(\?i\)|\\b|^\^|\$$|\\(?=[^\w])")
_REGEX_WHITESPACE = re.compile(r"(?:\\[sW]|[ .])[*+?]+|\\s")
_MAX_RELATIVE_TOLERANCE = Decimal("0.1")


class Demand(NamedTuple):
    """A value that a check requires or forbids.

    Attributes:
        slot: Where the value is looked for: `TOOL`, `EFFECT`, or a path such as `refund.args.order`.
        wanted: True if it is required, and false if it is forbidden.
        kind: `act` for the name of a tool or effect, `flag` for the name of a boolean field, `criterion`
            for the judge's criterion, and otherwise `value`.
        event: The formula of the event that it is about. Demands on the same event share it.
    """

    slot: str
    value: str | int | float
    wanted: bool
    kind: str = "value"
    event: Exists | None = None

    @property
    def key(self) -> str:
        return normalised(as_text(self.value)).strip()

    def __str__(self) -> str:
        if self.kind == "act":
            what = f"{self.slot} `{self.value}`"
        elif self.kind == "flag":
            what = f"`{self.slot}.{self.value}`"
        else:
            what = show(self.value) + ("" if self.kind == "criterion" else f" in `{self.slot}`")
        return f"{'requires' if self.wanted else 'forbids'} {what}"


def demands_of(formula: Formula, wanted: bool = True, event: Exists | None = None) -> Iterator[Demand]:
    match formula:
        case Negation(inner):
            yield from demands_of(inner, not wanted, event)
        case Conjunction(parts) | Disjunction(parts):
            for part in parts:
                yield from demands_of(part, wanted, event)
            if wanted and isinstance(formula, Conjunction):
                yield from _range_midpoints(parts, event)
        case Exists():
            if wanted or _is_unconditional(formula):
                yield from (Demand(slot, name, wanted, "act", formula) for slot, name in acts_of(formula))
            if wanted or formula.least == 1:
                yield from demands_of(formula.condition, wanted, formula)
        case Predicate() if not formula.narrows and not (event and is_tool_test(formula, event)):
            if not (event and event.stream == "transcript" and formula.subject.endswith(".speaker")):
                yield from _values(formula, wanted, event)
            for part in formula.favours:
                yield from demands_of(part, wanted, event)


def is_tool_test(test: Formula, event: Exists) -> bool:
    """Whether it tests which tool was called or whether the call succeeded, and not the arguments."""
    return (
        event.stream in STREAMS_WITH_CALLS
        and isinstance(test, Predicate)
        and _EVENT_VARIABLE.sub("", test.subject) in (".name", ".ok")
        and test.relation in ("==", "holds", "contains")
    )


def _is_unconditional(event: Exists) -> bool:
    """Whether any use of the tool or the effect meets it, whatever the arguments."""
    tests = (test for part in conjuncts(event.condition) for test in alternatives(part))
    return event.least == 1 and all(is_tool_test(test, event) for test in tests)


def acts_of(event: Exists) -> list[tuple[str, str]]:
    """The effect, or the tools, that the event can be: pairs of `EFFECT` or `TOOL` and a name."""
    if event.stream.startswith("effects."):
        return [(EFFECT, event.stream.removeprefix("effects."))]
    choices = [names for part in conjuncts(event.condition) if (names := _tools(part, event))]
    return [(TOOL, name) for name in (choices or [[]])[0] if all(name in names for names in choices)]


def _tools(formula: Formula, event: Exists) -> list[str]:
    tests = (test for test in alternatives(formula) if isinstance(test, Predicate))
    return [test.value for test in tests if is_tool_test(test, event) and type(test.value) is str]


def slot_of(test: Predicate, event: Exists | None) -> str:
    """The test's path, with the name of the tool, effect or stream in place of `$0`."""
    if event is None or not (start := _FROM_EVENT.match(test.subject)):
        return test.subject
    acts = acts_of(event)
    owner = acts[0][1] if len(acts) == 1 else event.stream
    return start[1] + owner + _EVENT_VARIABLE.sub("", test.subject.removeprefix(start[1]))


def _values(test: Predicate, wanted: bool, event: Exists | None) -> Iterator[Demand]:
    slot, value = slot_of(test, event), replace_cells(test.value)
    if test.relation == "means":
        yield Demand(slot, as_text(value), wanted, "criterion")
    elif test.relation == "==" and type(value) is bool:
        owner, _, name = slot.rpartition(".")
        yield Demand(owner, name, wanted == value, "flag", event)
    elif test.relation == MATCHES and type(value) is str:
        if not _REGEX_SYNTAX.search(
            text := _REGEX_ANCHORS_AND_ESCAPES.sub("", _REGEX_WHITESPACE.sub(" ", value)).strip()
        ) and not is_blank(text):
            yield Demand(slot, text, wanted, event=event)
    elif test.relation in ("==", "holds", "contains", "includes", MATCHES, "opaque"):
        yield from (
            Demand(slot, item, wanted, event=event) for item in scalars(value) if _is_meaningful(item)
        )


def _range_midpoints(parts: tuple[Formula, ...], event: Exists | None) -> Iterator[Demand]:
    """Two close bounds, as in `x >= 20.5 and x <= 21.5`, require the number between them."""
    bounds = [
        p for p in parts if isinstance(p, Predicate) and p.relation in ORDER_OPERATORS and not p.narrows
    ]
    for low, high in permutations((b for b in bounds if is_finite(b.value)), 2):
        is_range = low.subject == high.subject and (low.relation[0], high.relation[0]) == (">", "<")
        if is_range and not low.subject.endswith((".time", ".step", ".turn")):
            least, most = as_decimal(low.value), as_decimal(high.value)
            middle = (least + most) / 2
            if 0 <= most - middle <= abs(middle) * _MAX_RELATIVE_TOLERANCE:
                yield Demand(slot_of(low, event), float(middle), True, event=event)


def _is_meaningful(value: object) -> bool:
    return not is_blank(value) if type(value) is str else is_finite(value)
