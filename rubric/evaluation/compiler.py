"""Compiles checked expressions to closures.

A node can be compiled in several forms, such as `truth`, `data` or `members`, depending on what its parent
needs. Each form of each node is compiled once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, wraps
from typing import TypeVar, cast

from rubric.evaluation.access import (
    NO_STATE,
    checked_key,
    field_of,
    field_reader,
    missing_value,
    read_key,
    variable_field,
)
from rubric.evaluation.call_uses import false_beside_truth, result_if_absent, uses_of
from rubric.evaluation.closures import calls, conditions, judged_loops, lists, range_index, single_values
from rubric.evaluation.closures.single_values import CreditClosure
from rubric.evaluation.closures.text_filter import leading_text_test
from rubric.evaluation.criterion_templates import marked_with_template
from rubric.evaluation.descriptions import written
from rubric.evaluation.frame import (
    Bind,
    Frame,
    MemberClosure,
    MembersClosure,
    TextClosure,
    TruthClosure,
    ValueClosure,
)
from rubric.evaluation.function import Function, cited_list
from rubric.evaluation.kind_mismatches import watched_comparison
from rubric.evaluation.operands import Operand
from rubric.evaluation.operators import ORDER_OPERATORS
from rubric.evaluation.redaction import redacted_as_unknown
from rubric.evaluation.speakers import joined_speakers_warning, marked_if_mixed
from rubric.evaluation.values import ABSENT, ABSENT_MEMBERS, Axis, NumberRange, Truth, as_data, type_mismatch
from rubric.language import syntax as ast
from rubric.language.facts import NullRules
from rubric.language.meanings import SelectsMember
from rubric.language.pairs import may_hold_pairs
from rubric.language.program import Binder, Program
from rubric.language.reads import ReadAnalysis
from rubric.language.shapes import Kind
from rubric.language.signatures import Takes
from rubric.model.episode import Event
from rubric.model.unknown import NO_EVIDENCE, Unknown
from rubric.support.cell import Cell

_Node = TypeVar("_Node", bound=ast.Expression)
_Compiled = TypeVar("_Compiled")
_BOOLEAN_NODES = (ast.And, ast.Or, ast.Not, ast.Compare, ast.Quantifier)


def _memoised(form: Callable[["Compiler", _Node], _Compiled]) -> Callable[["Compiler", _Node], _Compiled]:
    @wraps(form)
    def compile_once(compiler: "Compiler", node: _Node) -> _Compiled:
        by_node = compiler.compiled[form]
        if (compiled := by_node.get(node)) is None:
            compiled = by_node[node] = form(compiler, node)
        return compiled  # type: ignore[return-value]

    return compile_once


class Compiler:
    """Compiles the expressions of one program, which must have no errors.

    The casts in this class rely on the checker, whose shapes say what kind of value each node has.

    Attributes:
        warnings: Probable bugs that compiling and evaluation have found, by the node that they concern.
    """

    def __init__(self, program: Program, functions: Mapping[str, Function]) -> None:
        self.program = program
        self.functions = functions
        self.shapes = program.shapes
        self.reads = ReadAnalysis(program)
        self.warnings: dict[ast.Node, str] = {}
        self._null_rules = NullRules(program, self.reads)
        self.compiled: defaultdict[object, dict[ast.Expression, object]] = defaultdict(dict)
        self._slots: dict[Binder, int] = {}
        # Compile bottom-up: top-down, an expression near the nesting limit would overflow the stack.
        for node in program.shapes:
            is_leaf = isinstance(node, ast.Name | ast.Current) and program.resolve(node) is node
            if not (is_leaf or isinstance(node, ast.Literal | ast.ListOf | ast.MapOf)):
                self.raw(node)

    def slot(self, binder: Binder) -> int:
        """The key of a variable in `Frame.variables`, or of a `let` in `Frame.lets`."""
        return self._slots.setdefault(binder, len(self._slots))

    def function(self, call: ast.Call) -> Function:
        return self.functions[call.function.text]

    def described(self, node: ast.Expression) -> Operand:
        """The node, for a message to name."""
        return Operand(node, self.program, self.reads)

    def axis(self, bound: ast.Expression) -> Axis:
        """Whether a window's bound is a number of steps or a duration."""
        return "step" if self.shapes[bound].kind is Kind.STEPS else "time"

    @_memoised
    def raw(self, node: ast.Expression) -> ValueClosure:
        """The value without conversion: a list of members, an `Event`, a `NumberRange`, JSON or `ABSENT`."""
        match node:
            case ast.Literal(value=str(text)):
                return _constant_text(text)
            case ast.Literal(value=value):
                return lambda _: value
            case ast.Template(parts=parts):
                return single_values.template(
                    [part if isinstance(part, str) else (written(part), self.data(part)) for part in parts]
                )
            case ast.ListOf(items=items):
                if (constants := _constant_list(node)) is not None:
                    return lambda _: constants
                return single_values.list_of([self.data(item) for item in items])
            case ast.MapOf(keys=keys, values=values):
                return single_values.map_of(list(map(self.data, keys)), list(map(self.data, values)))
            case ast.Name() | ast.Current():
                return self._reference(node)
            case ast.Call() if node in self.program.functions:
                return single_values.value_of(self.located(node))
            case ast.Access():
                return self._access(node)
            case ast.Filter():
                return self._filter(node)
            case ast.And(operands=operands):
                return conditions.conjunction([self.truth(operand) for operand in operands])
            case ast.Or(operands=operands):
                return conditions.disjunction([self.truth(operand) for operand in operands])
            case ast.Not(operand=operand):
                return conditions.negation(self.truth(operand))
            case ast.Compare():
                return self._comparison(node)
            case ast.Sum(operands=operands) if self.shapes[node].is_many:
                return lists.sorted_by_step(lists.concatenated([self.members(part) for part in operands]))
            case ast.Sum(operands=operands, operators=operators):
                terms = [self.operand(operand) for operand in operands]
                return single_values.sum_of(terms, operators, list(map(self.described, operands)))
            case ast.Product(operands=operands, operators=operators):
                factors = [self.operand(operand) for operand in operands]
                return single_values.product_of(factors, operators, list(map(self.described, operands)))
            case ast.Comprehension():
                return self._comprehension(node)
            case ast.Steps(amount=amount):
                return self.data(amount)
            case ast.Quantifier():
                return self._quantifier(node)
            case ast.Call():
                selects = self._selects_member(node)
                return single_values.value_of(self.located(node)) if selects else self._call(node)
        raise AssertionError(f"{type(node).__name__} passed the checker")

    @_memoised
    def located(self, node: ast.Expression) -> MemberClosure:
        """The value together with the event that it came from."""
        binder = self.program.binders.get(node)
        if isinstance(binder, ast.Let):
            value = self.located(binder.value)
            # The judge's answers differ from check to check, so a value that depends on them is not cached.
            if node in self.program.semantic or isinstance(node, ast.Call):
                return value
            if isinstance(binder, ast.Substitution):
                return self._parameter(binder.value)
            return single_values.cached_let(self.slot(binder), value)
        if binder is not None:
            slot = self.slot(binder)
            return lambda frame: frame.variables[slot]
        if isinstance(node, ast.Call) and self._selects_member(node):
            return single_values.selected_member(self._call(node))
        if isinstance(node, ast.Access) and not self.shapes[node].is_many and not self._is_episode_key(node):
            if self.shapes[node.base].is_many:
                return lists.nth(self.members(node.base), self.data(node.key), written(node))
            return single_values.located_field(self.located(node.base), self._field_reader(node))
        return single_values.as_member(self.raw(node))

    @_memoised
    def _parameter(self, argument: ast.Expression) -> MemberClosure:
        """The argument of a function that a rubric defines. It is evaluated once for each call."""
        value = self.located(argument)
        if isinstance(argument, ast.Literal | ast.Name | ast.Current):
            return value
        return single_values.cached_argument(list(map(self.slot, self.reads.of(argument).variables)), value)

    @_memoised
    def operand(self, node: ast.Expression) -> ValueClosure:
        """JSON data or a `NumberRange`, for a comparison or a sum."""
        raw, shape = self.raw(node), self.shapes[node]
        if shape.is_many:
            members = self.members(node)
            if shape.single:
                return lists.only_member(members, written(node))
            return lambda frame: as_data(members(frame))
        if shape.kind is Kind.EVENT:
            return lambda frame: event.fields if type(event := raw(frame)) is Event else event
        if node in self._null_rules.tested:
            return single_values.tested_for_null(raw)
        return single_values.needed_fact(raw, written(node)) if self._null_rules.is_fault(node) else raw

    @_memoised
    def data(self, node: ast.Expression) -> ValueClosure:
        """JSON data. A count that is not exact is unknown."""
        operand = self.operand(node)
        if self.shapes[node].inexact:
            return lambda frame: count.doubt if type(count := operand(frame)) is NumberRange else count
        return operand

    def text(self, node: ast.Expression) -> TextClosure:
        """The text of a string or an f-string, such as a check's name."""
        return cast(TextClosure, self.data(node))

    @_memoised
    def truth(self, node: ast.Expression) -> TruthClosure:
        """True, false or unknown. An absent field is false, and a value of another type is an error."""
        data = self.data(node)
        is_condition = isinstance(node, ast.Call) and self.shapes[node].kind is Kind.TRUTH
        if (is_condition and node not in self.program.binders) or isinstance(node, _BOOLEAN_NODES):
            return cast(TruthClosure, data)
        source = written(node)

        def evaluate(frame: Frame) -> Truth:
            value = data(frame)
            if type(value) is bool or type(value) is Unknown:
                return value
            if type(value) is Cell and type(value.value) is bool:
                return value.value
            return False if value is ABSENT else type_mismatch(source, value, "true or false")

        return evaluate

    def credit(self, node: ast.Expression) -> CreditClosure:
        """The value of a check that may be a number from 0 to 1 as well as true or false."""
        if self.shapes[node].alone().kind is Kind.TRUTH:
            return self.truth(node)
        return single_values.credit(self._noted_operand(node), written(node))

    @_memoised
    def members(self, node: ast.Expression) -> MembersClosure:
        """What a loop iterates over: the members of a stream, the items of a list, or the keys of a map."""
        if self.shapes[node].is_many:
            return cast(MembersClosure, self.raw(node))
        return lists.collection_members(self.located(node), written(node))

    @_memoised
    def values(self, node: ast.Expression) -> MembersClosure:
        """What a search looks through. One value is one member, and a list may combine several streams."""
        if self.shapes[node].is_many:
            return self.members(node)
        resolved = self.program.resolve(node)
        if isinstance(resolved, ast.ListOf):
            return lists.concatenated([self.values(item) for item in resolved.items])
        return lists.searched_values(self.located(node), written(node), self.shapes[node].is_recorded)

    def loop(self, targets: list[ast.Word], over: ast.Expression) -> tuple[MembersClosure, Bind]:
        """One member for each iteration, and the function that assigns one to the loop's variables."""
        slots = [self.slot(target) for target in targets]
        if len(slots) == 1:
            return self.members(over), lists.bind_one(slots[0])
        shape = self.shapes[over]
        if shape.is_many and not shape.single:
            return lists.pairs(self.members(over), written(over)), lists.bind_pair(*slots)
        return lists.map_entries(self.data(over), written(over), may_hold_pairs(shape)), lists.bind_pair(
            *slots
        )

    @_memoised
    def arguments(self, call: ast.Call) -> calls.Arguments:
        """A call's arguments and options, each in the form that its parameter takes."""
        signature = self.function(call).signature
        takes = {option.name: option.takes for option in signature.options}
        values = [self._argument(signature.parameter(i).takes, node) for i, node in enumerate(call.arguments)]
        if signature.asks_judge:
            if warning := joined_speakers_warning(call.arguments[0], self.program, self.reads):
                self.warnings[call] = warning
            values[0] = marked_if_mixed(values[0], call.arguments[0], self.program, self.reads)
            values[1] = marked_with_template(
                values[1], call.arguments[1], self.program, self.reads, self.data
            )
        return calls.Arguments(
            values, {o.name.text: self._argument(takes[o.name.text], o.value) for o in call.options}
        )

    def _argument(self, takes: Takes, node: ast.Expression) -> ValueClosure:
        shape = self.shapes[node]
        match takes:
            case Takes.EVENTS | Takes.VALUES:
                return self.values(node)
            case Takes.COLLECTION:
                return self.members(node)
            case Takes.DATA if _is_written_out(self.program.resolve(node)):
                return single_values.computed_once(self.data(node))
            case Takes.DATA:
                return self.data(node)
            case Takes.MAYBE if shape.is_many:
                return self.members(node)
            case Takes.MAYBE:
                return calls.optional_field(self.located(node), list(map(self.raw, self._path_inputs(node))))
        resolved = self.program.resolve(node)
        if isinstance(resolved, ast.Literal) and takes is not Takes.BOUND:
            return self.raw(resolved)
        return calls.converted(
            self.data(node), takes, self.axis(node), self.described(node), shape.is_recorded
        )

    def _path_inputs(self, node: ast.Expression) -> Iterator[ast.Expression]:
        """What must be known before a path can be followed: `last(…)` and `key` in `last(…).args[key].id`."""
        node = self.program.resolve(node)
        while isinstance(node, ast.Access) and not self.shapes[node.base].is_many:
            if not isinstance(node.key, ast.Literal):
                yield node.key
            node = self.program.resolve(node.base)
        if not isinstance(node, ast.Name | ast.Current):
            yield node

    def _call(self, node: ast.Call) -> ValueClosure:
        function = self.function(node)
        shape = self.shapes[node]
        if_absent: object = False if shape.kind is Kind.TRUTH else ABSENT_MEMBERS if shape.is_many else ABSENT
        if function.signature.asks_judge:
            if_absent = Unknown(NO_EVIDENCE, "there is no criterion for the judge")
        evaluate = function.evaluate
        if function.as_condition and self._is_untyped_plugin(node):
            uses = uses_of(self.program, node)
            evaluate = function.as_condition if uses & {"truth", "value"} == {"truth"} else evaluate
            if_absent = result_if_absent(node, uses)
        arguments = self.arguments(node)
        if function.cites_lists and self.shapes[first := node.arguments[0]].alone().is_many:
            arguments = arguments._replace(positional=[cited_list(self.members(first))])
        literals, refine = calls.literal_options(node, function.signature), function.refine_unknown
        operands = list(map(self.described, node.arguments)) if refine else ()
        return calls.call(evaluate, arguments, literals, if_absent, refine, operands)

    def _is_untyped_plugin(self, node: ast.Expression) -> bool:
        node = self.program.resolve(node)
        is_untyped = isinstance(node, ast.Call) and self.shapes[node].kind is Kind.ANY
        return is_untyped and self.function(cast(ast.Call, node)).as_condition is not None

    def _selects_member(self, node: ast.Call) -> bool:
        return isinstance(self.function(node).signature.meaning, SelectsMember)

    def _quantifier(self, node: ast.Quantifier) -> TruthClosure:
        members, bind = self.loop(node.targets, node.over)
        make = judged_loops.quantifier if self._can_resume(node.over, node.body) else conditions.quantifier
        return make(node.function.text == "all", members, bind, self._loop_body(node.body))

    def _comprehension(self, node: ast.Comprehension) -> MembersClosure:
        body, shape = node.body, self.shapes[node.body]
        item = (
            single_values.as_member(self.data(body)) if shape.is_many or shape.inexact else self.located(body)
        )
        if body in self.program.semantic:
            item = judged_loops.without_progress(item)
        # A value that was computed from another stream was not said in the member's event.
        reads = self.reads.of(body)
        keeps_event = not reads.streams and len(node.targets) == 1 and reads.variables.issubset(node.targets)
        return lists.comprehension(*self.loop(node.targets, node.over), item, keeps_event)

    def _filter(self, node: ast.Filter) -> MembersClosure:
        base, slot = self.members(node.base), self.slot(node)
        condition = self._loop_body(node.condition)
        if self._can_resume(node.base, node.condition):
            return judged_loops.filtered(base, slot, condition)
        scan = lists.filtered(base, slot, condition, leading_text_test(node, self.program))
        if (plan := range_index.plan_filter(node, self.program, self.reads)) is None:
            return scan
        invariant, others = ([self.truth(test) for test in tests] for tests in (plan.invariant, plan.others))
        bounds = [(bound.axis, bound.operator, self.operand(bound.limit)) for bound in plan.bounds]
        return range_index.indexed_filter(scan, base, slot, invariant, bounds, others)

    def _can_resume(self, over: ast.Expression, condition: ast.Expression) -> bool:
        return condition in self.program.semantic and over not in self.program.semantic

    def _loop_body(self, condition: ast.Expression) -> TruthClosure:
        truth = self.truth(condition)
        return judged_loops.without_progress(truth) if condition in self.program.semantic else truth

    def _reference(self, node: ast.Name | ast.Current) -> ValueClosure:
        binder = self.program.binders.get(node)
        if isinstance(binder, ast.Let):
            return single_values.value_of(self.located(node))
        if binder is not None:
            slot = self.slot(binder)
            return lambda frame: frame.variables[slot].value
        assert isinstance(node, ast.Name)
        name = node.name
        if name == "episode":
            return lambda frame: frame.episode.record
        if name == "meta":
            return Frame.meta
        if name == "task":
            return lambda frame: frame.episode.record["task"]
        return lambda frame: frame.stream(name)

    def _is_episode_key(self, node: ast.Access) -> bool:
        """Whether it is `episode.KEY`, for a key that may be redacted or not recorded."""
        is_of_episode = self.program.is_built_in(node.base, "episode")
        return is_of_episode and ast.constant_key(node) not in (None, "task", "messages", "effects")

    def _episode_key(self, node: ast.Access) -> ValueClosure:
        name, missing = ast.constant_key(node), missing_value(written(node), recorded=False)
        if name == "meta":
            return Frame.meta
        if name == "state":
            return lambda frame: NO_STATE if (state := frame.episode.record.get("state")) is None else state
        return lambda frame: redacted_as_unknown(frame.episode.record.get(name or "", missing))

    def _field_reader(self, node: ast.Access) -> Callable[[Frame, object], object]:
        missing = missing_value(written(node), self.shapes[node.base].is_recorded)
        if (name := ast.constant_key(node)) is not None:
            read = field_reader(name, missing)
            return lambda _, owner: read(owner)
        key = self._key(node.key)
        return lambda frame, owner: read_key(owner, key(frame), missing)

    def _key(self, node: ast.Expression) -> ValueClosure:
        return checked_key(self.data(node), written(node), self.shapes[node].is_recorded)

    def _access(self, node: ast.Access) -> ValueClosure:
        if self.program.is_built_in(node.base, "effects"):
            return lists.named_effect(self.data(node.key), written(node.key))
        if self._is_episode_key(node):
            return self._episode_key(node)
        name, missing = (
            ast.constant_key(node),
            missing_value(written(node), self.shapes[node.base].is_recorded),
        )
        if self.shapes[node].is_many:
            if name is not None:
                return lists.projected_field(self.members(node.base), name, missing)
            return lists.projected(self.members(node.base), self._key(node.key), missing, written(node))
        if name is None:
            return single_values.value_of(self.located(node))
        binder = self.program.binders.get(node.base)
        if binder is not None and not isinstance(binder, ast.Let):
            return variable_field(self.slot(binder), name, missing)
        return field_of(self.raw(node.base), name, missing)

    def _comparison(self, node: ast.Compare) -> TruthClosure:
        left, operator, right_shape = self._noted_operand(node.left), node.operator, self.shapes[node.right]
        compare = watched_comparison(node, self.warnings)
        plugin_sides = self._is_untyped_plugin(node.left), self._is_untyped_plugin(node.right)
        if any(plugin_sides) and operator not in ORDER_OPERATORS:
            compare = false_beside_truth(compare, plugin_sides)
        if operator.endswith("in"):
            if right_shape.is_many and not right_shape.single:
                return conditions.in_members(self.data(node.left), operator, self.members(node.right))
            if (constants := _constant_list(self.program.resolve(node.right))) is not None:
                return conditions.in_constants(left, operator, constants, compare)
            if isinstance(literal := self.program.resolve(node.left), ast.Literal) and literal.value:
                return conditions.literal_in(literal.value, operator, self._noted_operand(node.right))
        if operator in ORDER_OPERATORS:
            sides = [self.described(node.left), self.described(node.right)]
            return conditions.ordered(left, self._noted_operand(node.right), compare, sides)
        return conditions.compared(left, operator, self._noted_operand(node.right), compare)

    def _noted_operand(self, node: ast.Expression) -> ValueClosure:
        """An operand that an explanation shows. If it is computed, its value is kept for that."""
        is_computed = isinstance(node, ast.Call | ast.Sum | ast.Product)
        return single_values.noted(self.operand(node)) if is_computed else self.operand(node)


def _is_written_out(node: ast.Expression) -> bool:
    """Whether it is a list or a map that holds only literals, at any depth."""
    if not isinstance(node, ast.ListOf | ast.MapOf):
        return False
    parts = node.items if isinstance(node, ast.ListOf) else [*node.keys, *node.values]
    return all(isinstance(part, ast.Literal) or _is_written_out(part) for part in parts)


@lru_cache(maxsize=1024)
def _constant_text(text: str) -> ValueClosure:
    """Shared, since per-task rubrics repeat the same names of tools and fields."""
    return lambda _: text


def _constant_list(node: ast.Expression) -> list[object] | None:
    if isinstance(node, ast.ListOf) and all(isinstance(item, ast.Literal) for item in node.items):
        return [item.value for item in node.items if isinstance(item, ast.Literal)]
    return None
