"""Finds misspelled tools and effects whose names come from a task's facts, or are searched for as text."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from rubric.authoring.audit.demands import STREAMS_WITH_CALLS
from rubric.authoring.audit.formulas import (
    Conjunction,
    Disjunction,
    Exists,
    Formula,
    Negation,
    Predicate,
    is_met_by,
)
from rubric.evaluation.text import normalised
from rubric.language.field_paths import FieldPath
from rubric.scoring.dead_paths import NOUNS
from rubric.support.errors import nearest
from rubric.transcripts.dump_summary import EFFECTS, MAX_TOOLS_OR_EFFECTS, TOOLS, DumpSummary

_MIN_SIMILARITY = 0.8


class Misspelling(NamedTuple):
    """`noun` is `tool` or `effect`."""

    noun: str
    name: str
    suggestion: str


class SpellChecker:
    """Compares the names in formulas with a finished summary that watched `TOOLS` and `EFFECTS`."""

    def __init__(self, summary: DumpSummary) -> None:
        self._summary = summary
        self._by_normalised = {
            path: {normalised(name): name for name in summary.names.get(path, ())} for path in NOUNS
        }
        self._suggestions: dict[tuple[FieldPath, Predicate], str | None] = {}

    def misspellings(self, formula: Formula) -> Iterator[Misspelling]:
        """Facts often name a tool that no agent used, so only a name that is close to a known one counts."""
        tests = list(_name_tests(formula))
        # One of several accepted spellings, such as `math.sum` beside `math_sum`, need not occur.
        spellings = {(test.value, other) for _, test, others in tests for other in others}
        for path, test, _ in tests:
            if (path, test) not in self._suggestions:
                self._suggestions[path, test] = self._suggest(path, test)
            if (suggestion := self._suggestions[path, test]) and (test.value, suggestion) not in spellings:
                yield Misspelling(NOUNS[path], test.value, suggestion)

    def _suggest(self, path: FieldPath, test: Predicate) -> str | None:
        known = self._summary.names.get(path, set())
        is_complete = len(known) < MAX_TOOLS_OR_EFFECTS
        # The name itself is tried first, which spares a pass over all the others.
        same = self._by_normalised[path].get(normalised(test.value))
        names = known if same is None else chain([same], known)
        if is_complete and all(is_met_by(test, name) is False for name in names):
            return nearest(test.value, known, _MIN_SIMILARITY)
        return None


class _NameTest(NamedTuple):
    """A test of a name under `TOOLS` or `EFFECTS`. `others` are the texts that would do in its place."""

    path: FieldPath
    test: Predicate
    others: tuple[str, ...] = ()


def _name_tests(formula: Formula, stream: str = "", others: tuple[str, ...] = ()) -> Iterator[_NameTest]:
    match formula:
        case Negation(inner):
            yield from _name_tests(inner, stream)
        case Conjunction(parts) | Predicate(favours=parts) if parts:
            for part in parts:
                yield from _name_tests(part, stream)
        case Disjunction(parts):
            texts = tuple(p.value for p in parts if isinstance(p, Predicate) and type(p.value) is str)
            for part in parts:
                yield from _name_tests(part, stream, texts)
        case Exists(stream=inner_stream, condition=condition):
            root, _, name = inner_stream.partition(".")
            if root == "effects" and name and "." not in name:
                yield _NameTest(EFFECTS, Predicate("", "==", name, name))
            yield from _name_tests(condition, inner_stream)
        case Predicate(subject="$0.name", value=str()) if stream in STREAMS_WITH_CALLS:
            yield _NameTest(TOOLS, formula, others)
