"""Builds the message for a check that did not pass: what was expected, and the closest thing found.

It evaluates parts of the expression a second time, so that passing checks pay nothing for it.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from rubric.evaluation.closures.lists import bind_one
from rubric.evaluation.closures.single_values import Credit
from rubric.evaluation.compiler import Compiler
from rubric.evaluation.descriptions import FULL_LENGTH, describe, location, show, written
from rubric.evaluation.frame import Bind, Frame
from rubric.evaluation.function import Explanation
from rubric.evaluation.operators import mirrored
from rubric.evaluation.similarity import MIN_NAME_SIMILARITY, similarity
from rubric.evaluation.tool_similarity import SAME_TOOL, tool_similarity
from rubric.evaluation.values import ABSENT, Member, NumberRange, Truth
from rubric.language import syntax as ast
from rubric.language.meanings import MemberCount
from rubric.language.signatures import TAKES_MANY
from rubric.model.episode import Event
from rubric.model.unknown import Unknown

_MAX_CANDIDATES = 200
_MAX_PARTS = 4
_AT_LEAST_ONE = "at least one"
_EXPECTED_PREFIXES = {"==": "", "!=": "anything but ", "in": "one of ", "not in": "none of "}


class _Test(NamedTuple):
    """One condition on a member, and the function that makes a member the one that it reads."""

    bind: Bind
    condition: ast.Expression


class Explainer:
    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._resolve = cache(compiler.program.resolve)
        self._loop = cache(lambda node: compiler.loop(node.targets, node.over))
        self._source = cache(written)
        self._arguments = cache(compiler.arguments)

    def explain(self, node: ast.Expression, outcome: Truth, frame: Frame) -> Explanation:
        """Why `node` evaluated to `outcome`, which is false or unknown, in this frame."""
        if not isinstance(outcome, Unknown):
            return self._why_false(node, frame)
        evidence = self._closest_evidence(node, frame) if frame.answers or not outcome.is_fault else None
        if evidence is None:
            return Explanation(outcome.code, outcome.reason)
        return evidence._replace(code=outcome.code, reason=outcome.reason)

    def why_partial(self, node: ast.Expression, value: Credit, frame: Frame) -> Explanation:
        """Why `node`, which is a check's expression, is a number below 1 or is known only within a range."""
        if isinstance(value, NumberRange):
            return self.explain(node, value.doubt, frame)._replace(expected="1", closest=show(value))
        if isinstance(value, bool | Unknown):
            return self.explain(node, value, frame)
        frame.witnesses = []
        self._compiler.raw(node)(frame)
        involved, reason = frame.witnesses, f"`{self._source(node)}` is {value:.4g}"
        match self._resolve(node):
            case ast.Sum(operands=parts) | ast.Product(operands=parts):
                computed = [part for part in parts if not isinstance(part, ast.Literal)][:_MAX_PARTS]
                shown = (
                    f"`{self._source(part)}` is {show(self._compiler.data(part)(frame))}" for part in computed
                )
                reason += f", since {' and '.join(shown)}" if computed else ""
        reason += self._levels(node, frame)
        return Explanation("partial_credit" if value else "not_met", reason, involved=involved)

    def _levels(self, node: ast.Expression, frame: Frame) -> str:
        """The judge's reasons for the levels that it gave, as the end of a clause."""
        if node not in self._compiler.program.semantic:
            return ""
        reasons = [answer.reason for answer in frame.answers.values() if answer.record.level is not None]
        return f": {'; '.join(reasons[-_MAX_PARTS:])}" if reasons else ""

    def _truth(self, node: ast.Expression, frame: Frame) -> Truth:
        return self._compiler.truth(node)(frame)

    def _why_false(self, node: ast.Expression, frame: Frame) -> Explanation:
        node = self._resolve(node)
        match node:
            case ast.And(operands=operands):
                return self._why_false(next(o for o in operands if self._truth(o, frame) is False), frame)
            case ast.Or(operands=operands):
                whys = [self._why_false(operand, frame) for operand in operands]
                best = next((why for why in whys if why.nearest), whys[0])
                return best._replace(reason="; and ".join(dict.fromkeys(why.reason for why in whys[:5])))
            case ast.Not(operand=operand):
                return self._why_forbidden(operand, frame)
            case ast.Quantifier():
                return self._why_quantifier(node, frame)
            case ast.Compare():
                return self._why_comparison(node, frame)
            case ast.Call():
                return self._why_call(node, frame)
        member = self._compiler.located(node)(frame)
        return Explanation("not_met", f"`{self._source(node)}` is not true", "true", describe(member), member)

    def _why_forbidden(self, operand: ast.Expression, frame: Frame) -> Explanation:
        frame.witnesses = []
        self._truth(operand, frame)
        witness = next((member for member in frame.witnesses if member.event), None)
        source = self._source(operand)
        reason, closest = f"`{source}` holds, and must not", describe(witness) if witness else None
        match self._resolve(operand):
            case ast.Quantifier(function=ast.Word(text="any"), targets=targets) if not frame.witnesses[
                -1
            ].event:
                reason += _for_member(targets, frame.witnesses[-1])
        return Explanation("forbidden", reason, f"not {source}", closest, witness, frame.witnesses)

    def _why_quantifier(self, node: ast.Quantifier, frame: Frame) -> Explanation:
        collection, bind = self._loop(node)
        members = collection(frame)
        assert not isinstance(members, Unknown)
        tests = self._tests(bind, node.body)
        if not members:
            return self._why_empty(node.over, frame, tests if len(node.targets) == 1 else ())
        if node.function.text == "any":
            reason = f"nothing in `{self._source(node.over)}` meets `{self._source(node.body)}`"
            return self._nearest(members, tests, frame)._replace(reason=reason)
        for member in members:
            bind(frame, member)
            if member.doubt is None and self._truth(node.body, frame) is False:
                break
        why = self._why_false(node.body, frame)
        return why._replace(
            reason=why.reason + _for_member(node.targets, member),
            nearest=_member_to_report(member, why),
            involved=[member, *why.involved],
        )

    def _why_comparison(self, node: ast.Compare, frame: Frame) -> Explanation:
        compiler, operator = self._compiler, node.operator
        subject, other = node.left, node.right
        reason = f"`{self._source(node)}` is false{self._levels(node, frame)}"
        if compiler.shapes[other].is_recorded and not compiler.shapes[subject].is_recorded:
            if operator.endswith("in"):
                part, whole = (show(compiler.data(side)(frame)) for side in (subject, other))
                return Explanation("not_met", reason, part if operator == "in" else f"no {part}", whole)
            subject, other, operator = other, subject, mirrored(operator)
        frame.witnesses = []
        value = compiler.operand(subject)(frame)
        involved, frame.witnesses = frame.witnesses, []
        resolved = self._resolve(subject)
        if (
            value == 0
            and "<" not in operator
            and isinstance(resolved, ast.Call)
            and isinstance(compiler.program.meaning(resolved), MemberCount)
        ):
            return self._why_empty(resolved.arguments[0], frame)
        expected = _EXPECTED_PREFIXES.get(operator, f"{operator} ") + show(compiler.operand(other)(frame))
        event = None if compiler.shapes[subject].is_many else compiler.located(subject)(frame).event
        actual = Member(value, event)
        if value is ABSENT:
            closest = f"no `{self._source(subject)}`"
        else:
            is_field = type(value) is str and isinstance(resolved, ast.Access)
            closest = describe(actual, read_as=self._source(resolved) if is_field else None)
        return Explanation("not_met", reason, expected, closest, actual if event else None, involved)

    def _why_call(self, node: ast.Call, frame: Frame) -> Explanation:
        function = self._compiler.function(node)
        values, options = self._arguments(node).evaluate(frame)
        generic = Explanation("not_met", f"`{self._source(node)}` is false")
        for argument, value in zip(
            [*node.arguments, *node.options], [*values, *options.values()], strict=True
        ):
            if value is ABSENT:
                return generic._replace(closest=f"no `{self._source(argument)}`")
        for index, (argument, value) in enumerate(zip(node.arguments, values, strict=True)):
            takes_many = function.signature.parameter(index).takes in TAKES_MANY
            if value == [] and takes_many and not function.explains_empty:
                why = self._why_empty(argument, frame)
                if why.expected == _AT_LEAST_ONE and function.expects:
                    return why._replace(expected=function.expects(*values, **options))
                return why
        if function.explain is None:
            return generic
        why = function.explain(frame, *values, **options)
        if why.nearest is None and not self._compiler.shapes[node.arguments[0]].is_many:
            member = self._compiler.located(node.arguments[0])(frame)
            if member.event and why.closest:
                why = why._replace(closest=why.closest + location(member.event, member.value), nearest=member)
        return why

    def _why_empty(self, node: ast.Expression, frame: Frame, wanted: Sequence[_Test] = ()) -> Explanation:
        """`wanted` is what the caller would have asked of the members, had there been any."""
        reason = f"there is nothing in `{self._source(node)}`"
        nothing = Explanation("no_events", reason, _AT_LEAST_ONE, "nothing")
        node = self._resolve(node)
        if isinstance(node, ast.Comprehension) and self._compiler.members(node.over)(frame) == []:
            return self._why_empty(node.over, frame)._replace(reason=reason)
        if not isinstance(node, ast.Filter | ast.Access):
            return nothing
        if self._compiler.program.is_built_in(node.base, "effects"):
            recorded = [name for name, events in (frame.episode.effects or {}).items() if events]
            return nothing._replace(closest=f"only the effects {show(recorded)}") if recorded else nothing
        if isinstance(node, ast.Access) and not self._compiler.shapes[node.base].is_many:
            return nothing
        # Chained filters are one list of tests, so that the near miss is near to all of them.
        base, tests = node.base, list(wanted)
        link: ast.Expression = node
        while isinstance(link, ast.Filter):
            tests[:0] = self._tests(bind_one(self._compiler.slot(link)), link.condition)
            base, link = link.base, self._resolve(link.base)
        members = self._compiler.members(base)(frame)
        if isinstance(members, Unknown):
            return nothing
        if not members:
            return self._why_empty(base, frame)._replace(reason=reason)
        if isinstance(node, ast.Access):
            expected = f"a field `{self._source(node.key)}`"
            return nothing._replace(expected=expected, closest=describe(members[0]), nearest=members[0])
        why = self._nearest(members, tests, frame)
        return Explanation("no_events", reason, why.expected, why.closest, why.nearest)

    def _tests(self, bind: Bind, condition: ast.Expression) -> list[_Test]:
        condition = self._resolve(condition)
        parts = condition.operands if isinstance(condition, ast.And) else [condition]
        return [_Test(bind, part) for part in parts]

    def _nearest(self, members: list[Member], tests: list[_Test], frame: Frame) -> Explanation:
        """Why the member that meets most of the tests fails the rest, or else that none comes close."""
        candidates = members
        if all(type(member.value) is Event and member.value.stream == "calls" for member in members):
            candidates = self._calls_of_wanted_tool(members, tests, frame)
            if not candidates:
                return self._why_no_such_tool(members, tests, frame)

        # Each test in turn narrows the candidates, unless none of them passes it.
        failed_tests = []
        for bind, test in tests:
            truth, passing = self._compiler.truth(test), []
            for member in candidates:
                bind(frame, member)
                if truth(frame) is not False:
                    passing.append(member)
            if passing:
                candidates = passing
            else:
                failed_tests.append((bind, test))
                if len(candidates) == 1:
                    break
        bind, failed_test = failed_tests[0]

        def closeness(member: Member) -> float:
            bind(frame, member)
            return self._closeness(failed_test, frame)

        member = max(candidates[:_MAX_CANDIDATES], key=closeness) if len(candidates) > 1 else candidates[0]
        bind(frame, member)
        why = self._why_false(failed_test, frame)
        return why._replace(closest=why.closest or describe(member), nearest=_member_to_report(member, why))

    def _tool_similarity(self, call: Member, test: _Test, frame: Frame) -> float:
        test.bind(frame, call)
        return tool_similarity(self._compiler, test.condition, _tool(call), frame)

    def _calls_of_wanted_tool(self, calls: list[Member], tests: list[_Test], frame: Frame) -> list[Member]:
        """The calls of the tool that the tests ask for, or else of one whose name is a slip away."""
        scores = {
            tool: min(self._tool_similarity(call, test, frame) for test in tests)
            for tool, call in {_tool(call): call for call in calls}.items()
        }
        least = max(MIN_NAME_SIMILARITY, *scores.values())
        return [call for call in calls if scores[_tool(call)] >= least]

    def _why_no_such_tool(self, calls: list[Member], tests: list[_Test], frame: Frame) -> Explanation:
        # The last test is the narrowest, as in `writes where .name == want.name`.
        test = next(t for t in reversed(tests) if self._tool_similarity(calls[-1], t, frame) < SAME_TOOL)
        why = self._why_false(test.condition, frame)
        tools = list(dict.fromkeys(map(_tool, calls)))
        return Explanation(why.code, why.reason, why.expected, f"only calls to {show(tools)}")

    def _closeness(self, test: ast.Expression, frame: Frame) -> float:
        test = self._resolve(test)
        if isinstance(test, ast.Compare) and test.operator == "==":
            return similarity(self._compiler.data(test.left)(frame), self._compiler.data(test.right)(frame))
        if isinstance(test, ast.Call) and (closeness := self._compiler.function(test).closeness):
            values, options = self._arguments(test).evaluate(frame)
            return closeness(*values, **options)
        return 0

    def _closest_evidence(self, node: ast.Expression, frame: Frame) -> Explanation | None:
        """For an unknown: what came closest to the missing evidence, or what the judge left undecided.

        The caller fills in the code and the reason.
        """
        node = self._resolve(node)
        if self._compiler.shapes[node].is_many:
            members = self._compiler.members(node)(frame)
            if isinstance(members, Unknown):
                return None
            if not members:
                return self._why_empty(node, frame)
            return Explanation("", "", None, describe(members[-1]), members[-1], members)
        match node:
            case ast.And(operands=parts) | ast.Or(operands=parts):
                parts = [part for part in parts if isinstance(self._truth(part, frame), Unknown)]
            case ast.Not(operand=part) | ast.Access(base=part) | ast.Call(arguments=[part, *_]):
                parts = [part]
            case ast.Compare(left=left, right=right):
                parts = [left, right]
            case ast.Sum(operands=parts) | ast.Product(operands=parts):
                parts = [part for part in parts if isinstance(self._compiler.data(part)(frame), Unknown)]
            case _:
                parts = []
        return next(filter(None, (self._closest_evidence(part, frame) for part in parts)), None)


def _for_member(targets: list[ast.Word], member: Member) -> str:
    # A map from the task, such as an expected call, is in no transcript, so the message is where it is seen.
    is_fact = member.event is None and type(member.value) is dict
    shown = show(member.value, FULL_LENGTH) if is_fact else describe(member)
    return f", for `{', '.join(target.text for target in targets)}` = {shown}"


def _tool(call: Member) -> str | None:
    name = call.event.fields.get("name") if call.event else None
    return name if type(name) is str else None


def _member_to_report(member: Member, why: Explanation) -> Member:
    """The member that the inner explanation names, if that came from an event, and otherwise `member`."""
    return why.nearest if why.nearest and why.nearest.event else member
