"""Logical formulas that describe what a check requires, with implication and conflict between them.

The reasoning is sound but incomplete: a true answer is proved, and a false one only means "not proved".
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import combinations

from rubric.evaluation.functions.regex import pattern_test
from rubric.evaluation.operators import ORDER_OPERATORS, equal
from rubric.evaluation.text import as_text, normalised
from rubric.evaluation.values import is_number
from rubric.language.shapes import STREAM_FIELDS
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json

# The relation to a regular expression, or to an expected list or map.
MATCHES = "matches"
# A search of a call looks at its arguments only.
_OUTSIDE_PAYLOAD = {f".{key}" for fields in STREAM_FIELDS.values() for key in fields} - {".args", ".text"}


@dataclass(frozen=True, slots=True)
class Predicate:
    """An atomic formula: a relation between a path and a constant.

    Attributes:
        subject: A path such as `$0.args.id`, where `$0` is the event of the outermost `Exists`.
        relation: `==`, an order operator, `holds` (a search by equality), `contains` (a search by substring),
            `includes` (as `in`), `MATCHES`, `means` (by the judge), `present`, or `opaque` for anything else.
        form: The value and the options, as text.
        value: The constant. For an opaque call, the list of the values that it is given to compare with.
        is_plain: Whether it has no options.
        narrows: Whether it only selects the events that another test is about.
        is_loose: For `==`, whether a list that has the value as an item also satisfies it.
        allows_absence: Whether an event without the field also satisfies it, as with the negation of `!=`.
        entails: A formula that is true whenever the test is.
        favours: Conditions that help a number to meet the test. They prove nothing.
    """

    subject: str
    relation: str
    form: str
    value: Json = field(default=None, compare=False)
    is_plain: bool = True
    narrows: bool = field(default=False, compare=False)
    is_loose: bool = False
    allows_absence: bool = False
    entails: "Formula | None" = field(default=None, compare=False)
    favours: "tuple[Formula, ...]" = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Exists:
    """At least `least` members of the stream meet the condition."""

    stream: str
    condition: "Formula"
    least: int = 1


@dataclass(frozen=True, slots=True)
class Negation:
    inner: Predicate | Exists


@dataclass(frozen=True, slots=True)
class Conjunction:
    """A conjunction."""

    parts: tuple["Formula", ...]


@dataclass(frozen=True, slots=True)
class Disjunction:
    """A disjunction."""

    parts: tuple["Formula", ...]


Formula = Predicate | Exists | Negation | Conjunction | Disjunction
TRUE, FALSE = Conjunction(()), Disjunction(())


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, Conjunction) else (formula,)


def alternatives(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, Disjunction) else (formula,)


def every(formulas: Iterable[Formula]) -> Formula:
    """The formulas after a false one are not read."""
    parts: dict[Formula, None] = {}
    for formula in formulas:
        if formula == FALSE:
            return FALSE
        parts |= dict.fromkeys(conjuncts(formula))
    return next(iter(parts)) if len(parts) == 1 else Conjunction(tuple(parts))


def either(formulas: Iterable[Formula]) -> Formula:
    """The formulas after a true one are not read."""
    parts: dict[Formula, None] = {}
    for formula in formulas:
        if formula == TRUE:
            return TRUE
        parts |= dict.fromkeys(alternatives(formula))
    return next(iter(parts)) if len(parts) == 1 else Disjunction(tuple(parts))


def some(stream: str, condition: Formula, least: int = 1) -> Formula:
    return TRUE if least <= 0 else FALSE if condition == FALSE else Exists(stream, condition, least)


def negated(formula: Formula) -> Formula:
    match formula:
        case Negation(inner):
            return inner
        case Conjunction(parts):
            return either(map(negated, parts))
        case Disjunction(parts):
            return every(map(negated, parts))
    return Negation(formula)


def as_narrowing(formula: Formula) -> Formula:
    match formula:
        case Predicate():
            return replace(formula, narrows=True)
        case Negation(Predicate() as test):
            return Negation(replace(test, narrows=True))
        case Conjunction(parts) | Disjunction(parts):
            return type(formula)(tuple(map(as_narrowing, parts)))
    return formula


def conflict(one: Formula, other: Formula) -> bool:
    """Whether the two provably cannot both be true."""
    # Most pairs are two requirements (met by more events) or two negative checks (met by no events).
    if type(one) is type(other) and isinstance(one, Exists | Negation):
        return False
    return implies(one, negated(other)) or implies(other, negated(one))


def is_impossible(formula: Formula) -> bool:
    """Whether it is provably unsatisfiable."""
    match formula:
        case Exists(condition=condition):
            return is_impossible(condition)
        case Disjunction(parts):
            return all(map(is_impossible, parts))
        case Conjunction(parts):
            pairs = combinations(parts[:60], 2)
            return any(map(is_impossible, parts)) or any(conflict(*pair) for pair in pairs)
    return False


def implies(premise: Formula, conclusion: Formula) -> bool:
    """Whether `conclusion` is provably true whenever `premise` is."""
    if premise == conclusion:
        return True
    if isinstance(premise, Disjunction):
        return all(implies(part, conclusion) for part in premise.parts)
    if isinstance(conclusion, Conjunction):
        return all(implies(premise, part) for part in conclusion.parts)
    if isinstance(premise, Conjunction):
        # Which side is split first matters only if a part is itself a disjunction.
        if any(implies(part, conclusion) for part in premise.parts):
            return True
        return isinstance(conclusion, Disjunction) and any(
            implies(premise, part) for part in conclusion.parts if isinstance(part, Conjunction)
        )
    if isinstance(conclusion, Disjunction):
        return any(implies(premise, part) for part in conclusion.parts)
    match premise, conclusion:
        case Negation(one), Negation(other):
            return implies(other, one)
        case Exists() as one, Exists() as other:
            is_enough = is_substream(one.stream, other.stream) and one.least >= other.least
            return is_enough and implies(one.condition, other.condition)
        case Predicate(entails=entailed), Exists() if entailed:
            return implies(entailed, conclusion)
        case Predicate() as first, Predicate() as second:
            return _test_implies(first, second)
        case Predicate() as first, Negation(Predicate() as second):
            return first.subject == second.subject and (_excludes(first, second) or _excludes(second, first))
    return False


def is_substream(stream: str, other: str) -> bool:
    """Whether every event of `stream` is also in `other`."""
    return (
        stream == other
        or (stream, other) == ("final", "replies")
        or (stream.startswith(f"{other}.") and other == "effects")
    )


def is_met_by(test: Predicate, text: str) -> bool | None:
    """Whether the test is true when its subject equals `text`. None if that cannot be determined."""
    if type(test.value) is not str:
        return None
    if test.relation == MATCHES:
        return _pattern_matches(test.value, text)
    has, wants = normalised(text), normalised(test.value)
    verdicts = {
        "==": text == test.value,
        "includes": test.value in text,
        "contains": wants in has,
        "holds": wants.strip() == has.strip(),
    }
    return verdicts.get(test.relation) if test.is_plain else None


@lru_cache(maxsize=1 << 12)
def _pattern_matches(pattern: str, text: str) -> bool | None:
    test = pattern_test(pattern)
    return None if isinstance(test, Unknown) else test(text)


def _decided_by(premise: Predicate, other: Predicate) -> bool | None:
    is_exact = premise.relation == "==" and type(premise.value) is str and not premise.is_loose
    return is_met_by(other, premise.value) if is_exact and premise.subject == other.subject else None


def _test_implies(premise: Predicate, conclusion: Predicate) -> bool:
    if premise.allows_absence and not conclusion.allows_absence:
        return False
    if _decided_by(premise, conclusion):
        return True
    if conclusion.relation in ("holds", "contains") and _is_searched(premise.subject, conclusion.subject):
        if not conclusion.is_plain or (not premise.is_plain and premise.relation != "contains"):
            return False
        has, wants = (normalised(as_text(test.value)).strip() for test in (premise, conclusion))
        if conclusion.relation == "holds":
            return (
                premise.relation in ("==", "holds")
                and type(premise.value) is type(conclusion.value)
                and has == wants
            )
        # On a map, `in` finds a key, and searches do not look at keys.
        is_substring = premise.relation == "includes" and premise.subject.endswith(".text")
        is_present = is_substring or premise.relation in ("==", "holds", "contains")
        return is_present and type(premise.value) is str and wants in has
    if premise.subject != conclusion.subject:
        return False
    if premise.relation == conclusion.relation == "==":
        return premise.form == conclusion.form
    if conclusion.relation == "present":
        return premise.relation != "opaque" and premise.value is not None
    if conclusion.relation not in ORDER_OPERATORS or not (
        is_number(premise.value) and is_number(conclusion.value)
    ):
        return False
    same_way = premise.relation in ORDER_OPERATORS and premise.relation[0] == conclusion.relation[0]
    if same_way and premise.value == conclusion.value:
        return len(premise.relation) <= len(conclusion.relation)
    is_in_order = ORDER_OPERATORS[conclusion.relation]
    return (same_way or premise.relation == "==") and is_in_order(premise.value, conclusion.value)


def _is_searched(subject: str, searched: str) -> bool:
    """Whether a search of the path `searched` looks at the path `subject`."""
    rest = subject.removeprefix(searched)
    is_below = subject.startswith(f"{searched}.") and ("." in searched or rest not in _OUTSIDE_PAYLOAD)
    return subject == searched or is_below


def _excludes(one: Predicate, other: Predicate) -> bool:
    if one.allows_absence and other.allows_absence:
        return False
    if one.relation == other.relation == "==":
        return equal(one.value, other.value) is False and not (one.is_loose and other.is_loose)
    if _decided_by(one, other) is False:
        return True
    if other.relation not in ORDER_OPERATORS or not (is_number(one.value) and is_number(other.value)):
        return False
    if one.relation == "==":
        return not ORDER_OPERATORS[other.relation](one.value, other.value)
    if one.relation not in ORDER_OPERATORS or one.relation[0] == other.relation[0]:
        return False
    return not (
        ORDER_OPERATORS[other.relation](one.value, other.value)
        and ORDER_OPERATORS[one.relation](other.value, one.value)
    )
