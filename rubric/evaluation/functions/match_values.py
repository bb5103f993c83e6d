"""Compares a value with an expected one, for `matches` and `matches_calls`."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rubric.evaluation.functions.match_index import MatchIndex
from rubric.evaluation.functions.match_rules import MatchRules
from rubric.evaluation.functions.pairing import can_pair, indexes
from rubric.evaluation.logic import all_true, any_true
from rubric.evaluation.operators import equal
from rubric.evaluation.values import ABSENT, MISSING_FACT, Truth
from rubric.model.unknown import Unknown, merge
from rubric.support.cell import Cell, replace_cells
from rubric.support.jsontext import Json

_SCALARS = frozenset({str, int, float, bool, type(None), Cell})
_SCALARS_OR_UNKNOWN = _SCALARS | {Unknown}
_MIN_INDEXED = 8
NAN_EXPECTED = Unknown(MISSING_FACT, "the expected value holds NaN, which matches nothing")
NO_ALTERNATIVE = Unknown(MISSING_FACT, "a list of accepted values is empty; to accept `[]`, write `[[]]`")


class Row(NamedTuple):
    """The values that match an expected one, as the sets of `pairing`.

    Attributes:
        certain: Those that match.
        possible: Those that match, and those for which that is unknown.
        doubt: Why the two differ, if they do.
    """

    certain: int
    possible: int
    doubt: Unknown | None = None


class Difference(NamedTuple):
    """A place where a value differs from all that are accepted there. Either may be `ABSENT`."""

    path: str
    found: Json
    accepted: list[Json]


def is_accepted(actual: Json, expected: Json, rules: MatchRules) -> Truth:
    """Whether a whole value, or that of a key, is as expected. Only these places can list alternatives."""
    if actual is ABSENT and rules.missing is not ABSENT:
        may_be_missing = any_true(equal(rules.missing, one) for one in rules.accepted(expected))
        if may_be_missing is not False:
            return may_be_missing
    if rules.alternatives and type(expected) is list:
        return any_true(_matches(actual, one, rules) for one in expected) if expected else NO_ALTERNATIVE
    return _matches(actual, expected, rules)


def _matches(actual: Json, expected: Json, rules: MatchRules) -> Truth:
    kind = type(expected)
    if kind is dict and type(actual) is dict:
        if rules.exact_keys and not actual.keys() <= expected.keys():
            return False
        doubts = []
        for key, wanted in expected.items():
            found = actual.get(key, ABSENT)
            if type(found) is str and type(wanted) is str and found == wanted:
                continue
            if (truth := is_accepted(found, wanted, rules)) is False:
                return False
            if truth is not True:
                doubts.append(truth)
        return merge(doubts) if doubts else True
    if kind is list and type(actual) is list:
        if len(actual) != len(expected):
            return False
        if _is_unordered(expected, rules):
            return _matches_in_any_order(actual, expected, rules)
        return all_true(map(_matches, actual, expected, [rules] * len(actual)))
    if kind is float and expected != expected:
        return NAN_EXPECTED
    if isinstance(expected, str) and isinstance(actual, str) and rules.folds_text:
        return rules.folded(actual) == rules.folded(expected) or equal(actual, expected)
    return equal(actual, expected)


def _is_unordered(expected: list[Json], rules: MatchRules) -> bool:
    if rules.unordered and _SCALARS_OR_UNKNOWN.issuperset(map(type, expected)):
        return True
    return rules.unordered_maps and dict in map(type, expected)


def _matches_in_any_order(actual: list[Json], expected: list[Json], rules: MatchRules) -> Truth:
    kinds = {*map(type, actual), *map(type, expected)}
    if kinds <= _SCALARS and Cell not in kinds and not rules.folds_text and all(x == x for x in expected):
        return _multiset(actual) == _multiset(expected)
    table = MatchRows(actual, rules)
    rows = [table.row([item], among=(1 << len(actual)) - 1) for item in expected]
    if can_pair([row.certain for row in rows]):
        return True
    doubts = [row.doubt for row in rows if row.doubt is not None]
    return merge(doubts) if doubts and can_pair([row.possible for row in rows]) else False


def _multiset(values: list[Json]) -> Counter[tuple[bool, Json]]:
    # In Python, True and 1 are the same key.
    return Counter((type(value) is bool, value) for value in values)


class MatchRows:
    """Matches the same values against many expected ones."""

    def __init__(self, values: list[Json], rules: MatchRules) -> None:
        self._values, self._rules = values, rules
        self._index: MatchIndex | None = None
        self._rows: dict[tuple[str, int], Row] = {}

    def row(self, accepted: list[Json], among: int) -> Row:
        """Those of the set `among` that match one of the accepted values."""
        if among.bit_count() < _MIN_INDEXED:
            return self._compare(accepted, among)
        self._index = self._index or MatchIndex(self._values, self._rules)
        key = repr(replace_cells(accepted, lambda cell: (str(cell), cell.value))), among
        if key not in self._rows:
            self._rows[key] = self._compare(accepted, among & self._index.candidates(accepted))
        return self._rows[key]

    def _compare(self, accepted: list[Json], candidates: int) -> Row:
        certain, unknown, doubts = 0, 0, []
        for at in indexes(candidates):
            truth = any_true(_matches(self._values[at], one, self._rules) for one in accepted)
            if truth is True:
                certain |= 1 << at
            elif truth is not False:
                unknown |= 1 << at
                doubts.append(truth)
        return Row(certain, certain | unknown, merge(doubts) if doubts else None)


def differences(actual: Json, expected: Json, rules: MatchRules, path: str = "") -> Iterator[Difference]:
    """Each place at which the two certainly differ."""
    if is_accepted(actual, expected, rules) is False:
        accepted = rules.accepted(expected)
        if len(accepted) == 1:
            yield from _inner_differences(actual, accepted[0], rules, path)
        else:
            yield Difference(path, actual, accepted)


def _inner_differences(actual: Json, expected: Json, rules: MatchRules, path: str) -> Iterator[Difference]:
    if type(actual) is dict and type(expected) is dict:
        for key in sorted(expected):
            yield from differences(actual.get(key, ABSENT), expected[key], rules, f"{path}.{key}")
        if rules.exact_keys:
            others = sorted(actual.keys() - expected.keys())
            yield from (Difference(f"{path}.{key}", actual[key], [ABSENT]) for key in others)
    elif _is_aligned(actual, expected, rules):
        for at, (found, wanted) in enumerate(zip(actual, expected, strict=True)):
            if _matches(found, wanted, rules) is False:
                yield from _inner_differences(found, wanted, rules, f"{path}[{at}]")
    else:
        yield Difference(path, actual, [expected])


def _is_aligned(actual: Json, expected: Json, rules: MatchRules) -> bool:
    """Whether they are lists whose items are worth reporting by position."""
    if type(actual) is not list or type(expected) is not list or len(actual) != len(expected):
        return False
    return not _is_unordered(expected, rules) and not _SCALARS.issuperset(map(type, expected))
