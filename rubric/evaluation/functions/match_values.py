"""Compares a value with an expected one, for `matches` and `matches_calls`."""

from collections import Counter
from itertools import repeat

import msgspec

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
# Two values of one of these types match if Python finds them equal.
_EXACT = frozenset({str, int, bool})
_MIN_INDEXED = 8
NAN_EXPECTED = Unknown(MISSING_FACT, "the expected value contains NaN, which matches nothing")
NO_ALTERNATIVE = Unknown(MISSING_FACT, "a list of accepted values is empty; to accept `[]`, write `[[]]`")


class Row(msgspec.Struct, frozen=True):
    """The values that match an expected one, as the sets of `pairing`.

    Attributes:
        certain: Those that match.
        possible: Those that match, and those for which that is unknown.
        doubt: Why the two differ, if they do.
    """

    certain: int
    possible: int
    doubt: Unknown | None = None


class Difference(msgspec.Struct, frozen=True):
    """A place where a value differs from all that are accepted there. Either may be `ABSENT`."""

    path: str
    found: Json
    accepted: list[Json]


def is_accepted(actual: Json, expected: Json, rules: MatchRules) -> Truth:
    """Whether a whole value, or that of a key, is as expected. Only these places can list alternatives."""
    if actual is ABSENT and rules.missing is not ABSENT:
        may_be_missing = any_true(map(equal, repeat(rules.missing), rules.accepted(expected)))
        if may_be_missing is not False:
            return may_be_missing
    if rules.alternatives and type(expected) is list:
        return _matches_one_of(actual, expected, rules) if expected else NO_ALTERNATIVE
    return _matches(actual, expected, rules)


def _matches_one_of(actual: Json, accepted: list[Json], rules: MatchRules) -> Truth:
    if len(accepted) == 1:
        return _matches(actual, accepted[0], rules)
    return any_true(map(_matches, repeat(actual), accepted, repeat(rules)))


def _matches(actual: Json, expected: Json, rules: MatchRules) -> Truth:
    kind = type(expected)
    if kind is dict and type(actual) is dict:
        if rules.exact_keys and not actual.keys() <= expected.keys():
            return False
        doubts = []
        for key, wanted in expected.items():
            found = actual.get(key, ABSENT)
            if type(found) is type(wanted) and type(found) in _EXACT:
                if found == wanted:
                    continue
                if not rules.folds_text:
                    return False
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
        return all_true(map(_matches, actual, expected, repeat(rules)))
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
    if kinds == {str} and not rules.folds_text:
        return sorted(actual) == sorted(expected)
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
            truth = _matches_one_of(self._values[at], accepted, self._rules)
            if truth is True:
                certain |= 1 << at
            elif truth is not False:
                unknown |= 1 << at
                doubts.append(truth)
        return Row(certain, certain | unknown, merge(doubts) if doubts else None)


def differences(actual: Json, expected: Json, rules: MatchRules) -> list[Difference]:
    """Each place at which the two certainly differ. There is one exactly if `is_accepted` is false."""
    found: list[Difference] = []
    _add_differences(found, actual, expected, rules, "")
    return found


def _add_differences(
    found: list[Difference], actual: Json, expected: Json, rules: MatchRules, path: str
) -> None:
    accepted = rules.accepted(expected)
    if len(accepted) == 1 and actual is not ABSENT:
        _add_inner_differences(found, actual, accepted[0], rules, path)
    elif is_accepted(actual, expected, rules) is False:
        found.append(Difference(path, actual, accepted))


def _add_inner_differences(
    found: list[Difference], actual: Json, expected: Json, rules: MatchRules, path: str
) -> None:
    if type(actual) is dict and type(expected) is dict:
        for key in sorted(expected):
            value, wanted = actual.get(key, ABSENT), expected[key]
            if not (type(value) is type(wanted) and type(value) in _EXACT and value == wanted):
                _add_differences(found, value, wanted, rules, f"{path}.{key}")
        if rules.exact_keys:
            others = sorted(actual.keys() - expected.keys())
            found += [Difference(f"{path}.{key}", actual[key], [ABSENT]) for key in others]
    elif _is_aligned(actual, expected, rules):
        for at, item in enumerate(actual):
            _add_inner_differences(found, item, expected[at], rules, f"{path}[{at}]")
    elif _matches(actual, expected, rules) is False:
        found.append(Difference(path, actual, [expected]))


def _is_aligned(actual: Json, expected: Json, rules: MatchRules) -> bool:
    """Whether they are lists whose items are worth reporting by position."""
    if type(actual) is not list or type(expected) is not list or len(actual) != len(expected):
        return False
    return not _is_unordered(expected, rules) and not _SCALARS.issuperset(map(type, expected))
