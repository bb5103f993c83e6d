"""Finds the member that comes closest to meeting the condition of a `where` or an `any`."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from rubric.evaluation.descriptions import describe, show
from rubric.evaluation.explanations.context import Context
from rubric.evaluation.explanations.tool_similarity import SAME_TOOL, ToolScore, tool_score
from rubric.evaluation.frame import Bind, Frame, TruthClosure
from rubric.evaluation.function import Explanation
from rubric.evaluation.similarity import MIN_NAME_SIMILARITY, similarity
from rubric.evaluation.values import ABSENT, Member
from rubric.language import syntax as ast
from rubric.model.episode import Event

_MAX_CANDIDATES = 200


class MemberTest(NamedTuple):
    """One condition on a member. `bind` makes a member the one that the closures read.

    `closeness` is higher for a member that fails the condition more narrowly, and None if all fail alike.
    """

    bind: Bind
    condition: ast.Expression
    truth: TruthClosure
    closeness: Callable[[Frame], float] | None


def member_tests(context: Context, bind: Bind, condition: ast.Expression) -> list[MemberTest]:
    """A test for each operand of the condition's `and`."""
    compiler, condition = context.compiler, context.resolve(condition)
    return [
        MemberTest(bind, part, compiler.truth(part), _closeness(context, part))
        for part in (condition.operands if isinstance(condition, ast.And) else [condition])
    ]


def _closeness(context: Context, condition: ast.Expression) -> Callable[[Frame], float] | None:
    compiler, node = context.compiler, context.resolve(condition)
    if isinstance(node, ast.Compare) and node.operator == "==":
        left, right = compiler.data(node.left), compiler.data(node.right)
        return lambda frame: similarity(left(frame), right(frame))
    if not isinstance(node, ast.Call):
        return None
    if (closeness := compiler.function(node).closeness) is None:
        return _has_field(context, node.arguments[0]) if node.arguments else None
    arguments = compiler.arguments(node)

    def of_call(frame: Frame) -> float:
        values, options = arguments.evaluate(frame)
        return closeness(*values, **options)

    return of_call


def _has_field(context: Context, subject: ast.Expression) -> Callable[[Frame], float] | None:
    """For a test of `.command`, a call that ran a command is closer than one that did not."""
    if not (isinstance(subject, ast.Access) and isinstance(subject.base, ast.Current | ast.Name)):
        return None
    if context.compiler.shapes[subject].is_many:
        return None
    value = context.compiler.data(subject)
    return lambda frame: value(frame) is not ABSENT


class NearMiss:
    """Explains why each of some members fails at least one of the tests."""

    def __init__(self, context: Context, tests: list[MemberTest]) -> None:
        self._compiler, self._why_false = context.compiler, context.why_false
        self._tests = tests

    @cached_property
    def _tool_tests(self) -> list[tuple[MemberTest, ToolScore]]:
        """The tests that ask for a tool."""
        scores = ((test, tool_score(self._compiler, test.condition)) for test in self._tests)
        return [(test, score) for test, score in scores if score]

    def explain(self, frame: Frame, members: list[Member]) -> Explanation:
        """Why the member that meets most of the tests fails the rest, or else that none comes close."""
        candidates = members
        if all(type(m.value) is Event and m.value.stream == "calls" for m in members) and self._tool_tests:
            tools = list(map(_tool, members))
            candidates = self._calls_of_wanted_tool(frame, members, tools)
            if not candidates:
                return self._why_no_such_tool(frame, members[-1], tools)
        test, candidates = self._first_failed(frame, candidates)
        member = _closest(frame, test, candidates[:_MAX_CANDIDATES])
        test.bind(frame, member)
        why = self._why_false(test.condition)(frame)
        # The caller replaces the reason, so what a number was computed from moves to `closest`.
        closest = (why.closest or describe(member)) + why.inputs
        return replace(why, closest=closest, nearest=member_to_report(member, why), inputs="")

    def _first_failed(self, frame: Frame, candidates: list[Member]) -> tuple[MemberTest, list[Member]]:
        """Each test in turn narrows the candidates, unless none of them passes it."""
        failed, last = None, self._tests[-1]
        for test in self._tests:
            # Those that have passed all the other tests are known to fail the last.
            if (failed is None and test is last) or (failed and len(candidates) == 1):
                break
            passing = []
            for member in candidates:
                test.bind(frame, member)
                if test.truth(frame) is not False:
                    passing.append(member)
            if passing:
                candidates = passing
            else:
                failed = failed or test
        return failed or last, candidates

    def _calls_of_wanted_tool(
        self, frame: Frame, calls: list[Member], tools: list[str | None]
    ) -> list[Member]:
        """The calls of the tool that the tests ask for, or else of one whose name differs by a typo."""
        scores = dict.fromkeys(tools, float(SAME_TOOL))
        for tool, call in dict(zip(tools, calls, strict=True)).items():
            for test, score in self._tool_tests:
                test.bind(frame, call)
                scores[tool] = min(scores[tool], score(frame, tool))
        least = max(MIN_NAME_SIMILARITY, *scores.values())
        return [call for call, tool in zip(calls, tools, strict=True) if scores[tool] >= least]

    def _why_no_such_tool(self, frame: Frame, last_call: Member, tools: list[str | None]) -> Explanation:
        # The last test is the narrowest, as in `writes where .name == want.name`.
        for test, score in reversed(self._tool_tests):
            test.bind(frame, last_call)
            if score(frame, tools[-1]) < SAME_TOOL:
                break
        why = self._why_false(test.condition)(frame)
        return Explanation(
            why.code, why.reason, why.expected, f"only calls to {show([*dict.fromkeys(tools)])}"
        )


def _closest(frame: Frame, test: MemberTest, candidates: list[Member]) -> Member:
    if test.closeness is None or len(candidates) == 1:
        return candidates[0]
    scores = []
    for member in candidates:
        test.bind(frame, member)
        scores.append(test.closeness(frame))
    return candidates[scores.index(max(scores))]


def _tool(call: Member) -> str | None:
    name = call.event.fields.get("name") if call.event else None
    return name if type(name) is str else None


def member_to_report(member: Member, why: Explanation) -> Member:
    """The member that the inner explanation names, if that came from an event, and otherwise `member`."""
    return why.nearest if why.nearest and why.nearest.event else member
