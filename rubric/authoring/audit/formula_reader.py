"""Translates a check, with the facts of one task filled in, to a logical formula."""

import math
from dataclasses import replace

from rubric.authoring.audit.formulas import (
    FALSE,
    MATCHES,
    TRUE,
    Disjunction,
    Formula,
    Predicate,
    as_narrowing,
    either,
    every,
    negated,
    some,
)
from rubric.authoring.audit.match_formulas import compared_with, expected_calls_formula, subset_tests
from rubric.authoring.audit.raisers import Raisers
from rubric.authoring.audit.symbolic_scope import NOT_KNOWN, StreamSelection, SymbolicScope
from rubric.evaluation.operators import mirrored
from rubric.evaluation.rulebook import AppliedCheck, Rulebook
from rubric.evaluation.values import WindowBound, is_finite
from rubric.language import meanings
from rubric.language import syntax as ast
from rubric.language.shapes import Kind
from rubric.language.signatures import Takes
from rubric.support.cell import value_of

_SEARCH_RELATIONS = {"equality": "holds", "substring": "contains"}
_OPPOSITES = {"!=": "==", "not in": "in"}


class FormulaReader:
    """Translates the checks of one rulebook."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._compiler = rulebook.compiler

    def read(self, applied: AppliedCheck, has_facts: bool = True) -> Formula:
        """The check's formula. Without facts, whatever reads the task stays symbolic, even `has(task.x)`.

        The formula of a numeric check says what raises its value, and nothing can be proved from it.
        """
        translation = _Translation(self._compiler, applied.frame.fork(), has_facts, {}, 0)
        expression = applied.check.node.expression
        if self._compiler.shapes[expression].alone().kind is Kind.NUMBER:
            return translation.opaque_number(expression)
        return translation.formula(expression)


class _Translation(SymbolicScope):
    def opaque(self, node: ast.Expression) -> Predicate:
        """A test about which nothing is known. A call keeps its constant arguments, as expected values."""
        if not isinstance(node, ast.Call):
            return Predicate("", "opaque", self.path(node), [])
        signature = self.compiler.function(node).signature
        arguments = [] if isinstance(signature.meaning, meanings.FormTest) else node.arguments
        values = (
            self.constant(argument)
            for index, argument in enumerate(arguments)
            if signature.parameter(index).takes not in (Takes.EVENTS, Takes.MAYBE)
        )
        return Predicate(signature.name, "opaque", self.path(node), [v for v in values if v is not NOT_KNOWN])

    def opaque_number(self, node: ast.Expression) -> Predicate:
        return Predicate("", "opaque", self.path(node), [], favours=self._raisers(node))

    def formula(self, node: ast.Expression) -> Formula:
        node = self.program.resolve(node)
        if type(value := value_of(self.constant(node))) is bool:
            return TRUE if value else FALSE
        match node:
            case ast.And(operands=operands):
                return every(map(self.formula, operands))
            case ast.Or(operands=operands):
                return either(map(self.formula, operands))
            case ast.Not(operand=operand):
                return negated(self.formula(operand))
            case ast.Quantifier():
                return self._quantifier(node)
            case ast.Compare():
                return self._comparison(node)
            case ast.Call():
                return self._call(node)
        return self._with_subject(node, compared_with("", "==", True))

    def select(self, node: ast.Expression) -> StreamSelection:
        program, member = self.program, self.member
        node = program.resolve(node)
        if isinstance(node, ast.Filter):
            base = self.select(node.base)
            condition = self.inner({node: base.subject}).formula(node.condition)
            return base._replace(condition=every([base.condition, condition]))
        if (
            isinstance(node, ast.Comprehension)
            and len(node.targets) == 1
            and self.constant(node.over) is NOT_KNOWN
        ):
            base = self.select(node.over)
            subject = self.inner({node.targets[0]: base.subject}).path(node.body)
            present = [
                compared_with(path, "present", True) for path in (base.subject, subject) if path != member
            ]
            return StreamSelection(base.stream, every([base.condition, *present]), subject)
        if isinstance(node, ast.Access) and program.shapes[node].is_many:
            key = self.constant(node.key)
            if type(key) is str and not program.is_built_in(node.base, "effects"):
                base = self.select(node.base)
                return base._replace(subject=f"{base.subject}.{key}")
        return StreamSelection(self.path(node), TRUE, member)

    def _exists(self, node: ast.Expression, least: int = 1) -> Formula:
        if (turns := self._kept_members(node)) is not None:
            if least > len(turns):
                return FALSE
            if least <= 1 or least == len(turns):
                return TRUE if least <= 0 else either(turns) if least == 1 else every(turns)
            test = compared_with(f"count({self.path(node)})", ">=", least)
            return replace(test, entails=either(turns), favours=tuple(turns))
        stream, condition, subject = self.select(node)
        present = compared_with(subject, "present", True) if "." in subject else TRUE
        return some(stream, every([condition, present]), least)

    def _kept_members(self, node: ast.Expression) -> list[Formula] | None:
        """For a `where` on a known collection, the condition on which each member is kept."""
        node = self.program.resolve(node)
        if isinstance(node, ast.Filter) and (turns := self.unrolled(node)) is not None:
            return [self.formula(node.condition) for _ in turns]
        return None

    def _some_value(self, node: ast.Expression, test: Predicate) -> Formula:
        """Some value of the node satisfies `test`, whose subject is filled in here."""
        if isinstance(listed := self.program.resolve(node), ast.ListOf):
            return either(self._some_value(item, test) for item in listed.items)
        if not self.program.shapes[node].is_many:
            return self._with_subject(node, test)
        stream, condition, subject = self.select(node)
        test = replace(
            test, subject=subject, is_loose=test.is_loose and not self._is_tool_name(stream, subject)
        )
        return some(stream, every([as_narrowing(condition), test]))

    def _is_tool_name(self, stream: str, subject: str) -> bool:
        return (stream, subject) == ("calls", f"{self.member}.name")

    def _with_subject(self, node: ast.Expression, test: Predicate) -> Predicate:
        """`test` with the node as its subject. What is true of one selected event is true of some event."""
        entails = None
        if type(test.value) not in (list, dict) and (member := self._single_member(node)):
            entails = some(member.stream, every([member.condition, replace(test, subject=member.subject)]))
        return replace(test, subject=self.path(node), entails=entails)

    def _single_member(self, node: ast.Expression) -> StreamSelection | None:
        """If the node is a single member of a stream, or a field of one, the selection that it is from."""
        program = self.program
        match node := program.resolve(node):
            case ast.Call() if isinstance(program.meaning(node), meanings.SelectsMember):
                return self.select(node.arguments[0])
            case ast.Access(base=base) if type(key := self.constant(node.key)) is str:
                owner = self.select(base) if program.is_built_in(base, "final") else self._single_member(base)
                return owner and owner._replace(subject=f"{owner.subject}.{key}")
        return None

    def _any_event(self, node: ast.Expression) -> Formula | None:
        """The event that must exist if the node has a value."""
        program = self.program
        if isinstance(program.resolve(node), ast.ListOf):
            return None
        chosen = self.select(node) if program.shapes[node].is_many else self._single_member(node)
        return chosen and some(chosen.stream, chosen.condition)

    def _quantifier(self, node: ast.Quantifier) -> Formula:
        for_all = node.function.text == "all"
        if (turns := self.unrolled(node)) is not None:
            return (every if for_all else either)(self.formula(node.body) for _ in turns)
        if len(node.targets) > 1 or self.constant(node.over) is not NOT_KNOWN:
            return self.opaque(node)
        stream, condition, subject = self.select(node.over)
        body = self.inner({node.targets[0]: subject}).formula(node.body)
        found = some(stream, every([as_narrowing(condition), negated(body) if for_all else body]))
        return negated(found) if for_all else found

    def _comparison(self, node: ast.Compare) -> Formula:
        operator = _OPPOSITES.get(node.operator, node.operator)
        formula = self._compared(node, operator)
        if formula is None:
            return self.opaque(node)
        return formula if operator == node.operator else negated(formula)

    def _compared(self, node: ast.Compare, operator: str) -> Formula | None:
        """The formula of the comparison with `operator`, or for `!=` and `not in`, that of its negation."""
        subject, value = node.left, self.constant(node.right)
        if is_mirrored := value is NOT_KNOWN:
            operator, subject, value = mirrored(operator), node.right, self.constant(node.left)
        if value is NOT_KNOWN:
            return None
        resolved = self.program.resolve(subject)
        shape, formula = self.program.shapes[subject], None
        if operator == "in" and is_mirrored:
            relation = "==" if shape.is_many and not shape.single else "includes"
            formula = self._some_value(
                subject, replace(compared_with("", relation, value), is_loose=relation == "==")
            )
        elif operator == "in":
            if type(value) is not list:
                return None
            formula = either(self._with_subject(subject, compared_with("", "==", item)) for item in value)
        else:
            if operator != "==" or shape.kind in (Kind.NUMBER, Kind.TRUTH):
                value = value_of(value)
            meaning = self.program.meaning(resolved) if isinstance(resolved, ast.Call) else None
            if (
                isinstance(resolved, ast.Call)
                and isinstance(meaning, meanings.MemberCount)
                and is_finite(value)
            ):
                return self._count(resolved.arguments[0], operator, value)
            if type(value) is bool and operator == "==" and shape.kind is Kind.TRUTH:
                return self.formula(resolved) if value else negated(self.formula(resolved))
            formula = self._bounded(subject, operator, value)
        return _or_absent(formula, shape.stream == "calls") if node.operator in _OPPOSITES else formula

    def _bounded(self, subject: ast.Expression, operator: str, value: object) -> Predicate:
        test = self._with_subject(subject, compared_with("", operator, value))
        if self.program.shapes[subject].kind is not Kind.NUMBER:
            return test
        is_lowered = operator.startswith("<") or (operator == "==" and value == 0)
        return replace(test, favours=self._raisers(subject, is_lowered))

    def _raisers(self, number: ast.Expression, inverted: bool = False) -> tuple[Formula, ...]:
        raisers = Raisers(self, lambda items: self._kept_members(items) or [self._exists(items)])
        return tuple(raisers.of(number, inverted))

    def _count(self, items: ast.Expression, operator: str, number: float) -> Formula:
        reaches, exceeds = (
            self._exists(items, least) for least in (math.ceil(number), math.floor(number) + 1)
        )
        bounds = {">=": reaches, ">": exceeds, "<": negated(reaches), "<=": negated(exceeds)}
        return bounds.get(operator) or every([reaches, negated(exceeds)])

    def _call(self, node: ast.Call) -> Formula:
        meaning = self.program.meaning(node)
        match meaning:
            case meanings.NonEmpty():
                return self._exists(node.arguments[0])
            case meanings.RequiresMembers():
                return every([*map(self._exists, node.arguments), self.opaque(node)])
            case meanings.EventWindow():
                return self._window(node, meaning)
        if len(node.arguments) < 2 or (value := self.constant(node.arguments[1])) is NOT_KNOWN:
            return self.opaque(node)
        subject, options = node.arguments[0], "".join(sorted(map(self.path, node.options)))
        match meaning:
            case meanings.ValueSearch(by="equality" | "substring" as by):
                return self._some_value(subject, compared_with("", _SEARCH_RELATIONS[by], value, options))
            case meanings.ValueSearch(by="pattern") if not options:
                return self._some_value(subject, compared_with("", MATCHES, value, " as a pattern"))
            case meanings.JudgedCriterion():
                test = compared_with(self.path(subject), "means", value, options)
                return replace(test, entails=self._any_event(subject))
            case meanings.ExpectedCalls():
                return expected_calls_formula(self, node, self.select(subject), value)
            case meanings.SubsetMatch():
                return subset_tests(self.path(subject), value, options)
        return self.opaque(node)

    def _window(self, node: ast.Call, window: meanings.EventWindow) -> Formula:
        stream, condition, subject = self.select(node.arguments[0])
        # A comprehension can give other events than those that it goes through.
        if subject.partition(".")[0] != self.member:
            return self.opaque(node)
        if any(self.constant(option.value) is NOT_KNOWN for option in node.options):
            anchors = (self._any_event(o.value) for o in node.options if o.name.text == window.anchor)
            return every([some(stream, condition), replace(self.opaque(node), entails=next(anchors, None))])
        tests, operators = [], {window.earliest: ">=", window.latest: "<="}
        for name, option in self.compiler.arguments(node).options.items():
            if name not in operators or not isinstance(bound := option(self.frame), WindowBound):
                return self.opaque(node)
            tests.append(compared_with(f"{self.member}.{bound.axis}", operators[name], bound.amount))
        # A filter on the task's facts says what is expected. A fixed one, such as a channel, only says where.
        is_expected = "task" in self.compiler.reads.of(node.arguments[0]).names
        return some(stream, every([condition if is_expected else as_narrowing(condition), *tests]))


def _or_absent(formula: Formula, is_of_call: bool) -> Formula:
    """`!=` and `not in` are false of a field that is absent. A call always has a name."""
    match formula:
        case Predicate(subject=subject) if not (is_of_call and subject.lstrip("$0123456789") == ".name"):
            return replace(formula, allows_absence=True, entails=None)
        case Disjunction(parts):
            return Disjunction(tuple(_or_absent(part, is_of_call) for part in parts))
    return formula
