"""The formulas of `matches` and `matches_calls`, for expected values that are known."""

from collections import Counter
from collections.abc import Iterator

from rubric.authoring.audit.formulas import (
    MATCHES,
    TRUE,
    Formula,
    Predicate,
    as_narrowing,
    either,
    every,
    negated,
    some,
)
from rubric.authoring.audit.symbolic_scope import (
    MAX_UNROLLED,
    NOT_KNOWN,
    StreamSelection,
    SymbolicScope,
    canonical_text,
)
from rubric.evaluation.functions.expected_calls import read_expected
from rubric.evaluation.functions.match_rules import MatchRules
from rubric.evaluation.values import ABSENT
from rubric.language import syntax as ast
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json, JsonObject


def compared_with(subject: str, relation: str, value: object, options: str = "") -> Predicate:
    return Predicate(subject, relation, canonical_text(value) + options, value, is_plain=not options)


def subset_tests(subject: str, expected: object, options: str) -> Formula:
    if type(expected) is dict and expected:
        return every(subset_tests(f"{subject}.{key}", value, options) for key, value in expected.items())
    if type(expected) in (dict, list):
        return compared_with(subject, MATCHES, expected, options)
    return compared_with(subject, "==", expected)


def expected_calls_formula(
    scope: SymbolicScope, call: ast.Call, made: StreamSelection, value: Json
) -> Formula:
    """What follows from a one-to-one match, with an opaque test for the rest, such as the order."""

    def opaque(values: list[Json]) -> Predicate:
        return Predicate(call.function.text, "opaque", scope.path(call), values)

    if any(scope.constant(option.value) is NOT_KNOWN for option in call.options):
        return opaque([])
    readers = scope.compiler.arguments(call).options
    options: JsonObject = {name: read(scope.frame) for name, read in readers.items()}
    if Unknown in map(type, options.values()):
        return opaque([])
    options.pop("ordered", None)
    allows_extra, rules = options.pop("extra", False), MatchRules(**options)
    if isinstance(expected := read_expected(value, rules), Unknown):
        return opaque([])
    if (made.stream, made.subject) != ("calls", scope.member) or len(expected) > MAX_UNROLLED:
        return opaque([each.args for each in expected if each.args is not ABSENT])

    def named(names: list[str]) -> Formula:
        return either(compared_with(f"{made.subject}.name", "==", name) for name in names)

    def calls(test: Formula, least: int = 1) -> Formula:
        return some(made.stream, every([as_narrowing(made.condition), test]), least)

    is_exact = rules == MatchRules(unordered=rules.unordered)
    text = "".join(sorted(scope.path(option) for option in call.options if option.name.text in options))
    tests = Counter(
        every([named(each.names), *_argument_tests(f"{made.subject}.args", each.args, text, is_exact)])
        for each in expected
    )
    parts = [calls(test, count) for test, count in tests.items()]
    if not allows_extra:
        other_tool = negated(named([name for each in expected for name in each.names]))
        parts += [negated(calls(other_tool)), negated(calls(TRUE, len(expected) + 1))]
    is_complete = not expected or (allows_extra and is_exact and len(tests) == 1)
    return every(parts if is_complete else [*parts, opaque([])])


def _argument_tests(subject: str, args: Json, options: str, is_exact: bool) -> Iterator[Formula]:
    if args is ABSENT:
        return
    if is_exact:
        yield subset_tests(subject, args, options)
        return
    # Under other rules a value need not equal the expected one, so nothing can be proved from it.
    parts = [(f".{key}", value) for key, value in args.items()] if type(args) is dict else [("", args)]
    for path, value in parts:
        yield Predicate(subject + path, "opaque", canonical_text(value) + options, [value])
