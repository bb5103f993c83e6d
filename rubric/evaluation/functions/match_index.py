"""Finds which of many values may match an expected one, so that not every pair has to be compared."""

from collections import defaultdict
from collections.abc import Hashable
from functools import reduce
from operator import and_, or_

from rubric.evaluation.functions.match_rules import MatchRules
from rubric.evaluation.values import ABSENT
from rubric.model.unknown import Unknown
from rubric.support.cell import Cell
from rubric.support.jsontext import Json

_ALL = -1


class MatchIndex:
    """The values that have each scalar under each key, as the sets of `pairing`. It may find too many."""

    def __init__(self, values: list[Json], rules: MatchRules) -> None:
        self._rules = rules
        self._holders: dict[tuple[str, Hashable], int] = defaultdict(int)
        self._unreadable = 0
        for index, value in enumerate(values):
            self._add(value, "", 1 << index)

    def _add(self, value: Json, key: str, holder: int) -> None:
        if type(value) is dict:
            for inner_key, inner in value.items():
                self._add(inner, inner_key, holder)
        elif type(value) is list:
            for item in value:
                self._add(item, key, holder)
        elif type(value) is Unknown:
            self._unreadable |= holder
        else:
            for reading in self._readings(value):
                self._holders[key, reading] |= holder

    def _readings(self, scalar: Json) -> tuple[Hashable, ...]:
        if type(scalar) is Cell:
            return self._rules.folded(scalar), scalar.value
        return (self._rules.folded(scalar) if type(scalar) is str else scalar,)

    def candidates(self, accepted: list[Json]) -> int:
        """A set that includes every value which does not certainly differ from all the accepted ones."""
        return self._with_any(accepted, "") | self._unreadable

    def _with_any(self, accepted: list[Json], key: str) -> int:
        missing = self._rules.missing
        if not accepted or (missing is not ABSENT and missing in accepted):
            return _ALL
        return reduce(or_, (self._with(expected, key) for expected in accepted))

    def _with(self, expected: Json, key: str) -> int:
        if type(expected) is dict:
            parts = (self._with_any(self._rules.accepted(inner), name) for name, inner in expected.items())
            return reduce(and_, parts, _ALL)
        if type(expected) is list:
            return reduce(and_, (self._with(item, key) for item in expected), _ALL)
        if type(expected) is Unknown or expected != expected:
            return _ALL
        return reduce(or_, (self._holders.get((key, reading), 0) for reading in self._readings(expected)))
