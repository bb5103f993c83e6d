"""Infers each expression's shape (its static type), and reports type errors and unknown names."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from rubric.language import limits
from rubric.language import syntax as ast
from rubric.language.check_calls import call_mistakes
from rubric.language.check_functions import FunctionChecker
from rubric.language.check_operators import (
    comparison_mistakes,
    product_mistakes,
    product_shape,
    sum_mistakes,
    sum_shape,
)
from rubric.language.mistakes import Mistake
from rubric.language.name_hints import (
    event_field_hint,
    scalar_field_hint,
    unfilled_placeholders,
    unknown_name,
)
from rubric.language.pairs import may_hold_pairs
from rubric.language.program import Program
from rubric.language.scope import Definition, ExpressionInfo, Scope
from rubric.language.shapes import (
    ANY,
    BUILT_IN,
    NUMBER,
    PRE_RUN_KEYS,
    STREAM_FIELDS,
    TEXT,
    TRUTH,
    Kind,
    Shape,
    events_of,
)
from rubric.language.signatures import Signature, Takes, accepts
from rubric.language.source import Span

_LITERAL_KINDS = {
    str: Kind.TEXT,
    bool: Kind.TRUTH,
    int: Kind.NUMBER,
    float: Kind.NUMBER,
    type(None): Kind.NULL,
}
_SCALAR_KINDS = (Kind.TEXT, Kind.NUMBER, Kind.TRUTH, Kind.NULL, Kind.STEPS)


@lru_cache(maxsize=1024)
def _shared(shape: Shape) -> Shape:
    """Interns the shape, since a program has few distinct ones."""
    return shape


class ExpressionChecker:
    def __init__(self, program: Program, signatures: Mapping[str, Signature]) -> None:
        self._program = program
        self._signatures = signatures
        self._info = ExpressionInfo()
        self._depth = 0
        self.functions = FunctionChecker(program, signatures, self.check, self._visit_alone)

    def report(self, message: str, span: Span, help: str | None = None) -> Shape:
        """Add an error. The shape that it returns fits anywhere, so that no further errors follow."""
        self._program.mistakes.append(Mistake(message, span, help))
        return ANY

    def check(self, node: ast.Expression, scope: Scope) -> tuple[Shape, ExpressionInfo]:
        """Check a statement's top-level expression, and the limits on its size."""
        self.functions.start_expression()
        shape, info = self._visit_alone(node, scope)
        if info.depth > limits.NESTING:
            self.report(
                f"with its `let`s expanded, this expression is over {limits.NESTING} levels deep",
                node.span,
                "flatten it",
            )
        elif info.size > limits.EXPRESSION_SIZE:
            message = f"with its `let`s expanded, this expression has over {limits.EXPRESSION_SIZE:,} parts"
            self.report(message, node.span, "move large data to the task's facts")
        elif info.iterations > limits.LOOP_ITERATIONS:
            self.report(
                f"these loops have over {limits.LOOP_ITERATIONS:,} iterations",
                node.span,
                "nest fewer of them",
            )
        else:
            return shape, info
        return ANY, ExpressionInfo()

    def expect_boolean(self, node: ast.Expression, hint: str | None = None) -> None:
        shape = self._program.shapes[node]
        if shape.alone().kind not in (Kind.TRUTH, Kind.ANY):
            hint = (
                "wrap it in `exists(…)`"
                if shape.is_many
                else hint or "compare it with something, or use `has(…)`"
            )
            mistake = Mistake(f"expected true or false, found {shape.kind.value}", node.span, hint)
            call = self._program.resolve(node)
            signature = self._signatures.get(call.function.text) if isinstance(call, ast.Call) else None
            if signature and signature.may_be_condition and not shape.is_many:
                # A plugin that returns true or false is a condition even if its annotation says otherwise.
                self._program.shapes[node] = self._program.shapes[call] = ANY
                mistake = mistake._replace(severity="warning")
            self._program.mistakes.append(mistake)

    def define_targets(self, targets: list[ast.Word], over: ast.Expression) -> dict[str, Definition]:
        shape = self._program.shapes[over]
        if len(targets) == 1:
            self._expect_collection(over, "`for`")
            return {targets[0].text: Definition(targets[0], shape.one())}
        if shape.alone().kind not in (Kind.MAP, Kind.ANY) and not may_hold_pairs(shape):
            message = f"a `for` with two variables needs a map or a list of pairs, found {shape.kind.value}"
            self.report(message, over.span, "use one variable, or pair two lists with `zip(…)`")
        key, value = targets
        if key.text == value.text:
            self.report(f"`{key.text}` is used for two variables", value.span, "choose another name")
        item = Shape(Kind.ANY, stream=shape.stream)
        return {
            key.text: Definition(key, item if may_hold_pairs(shape) else TEXT),
            value.text: Definition(value, item),
        }

    def _expect_collection(self, node: ast.Expression, construct: str) -> None:
        shape = self._program.shapes[node]
        if not accepts(Takes.COLLECTION, shape):
            message = f"{construct} needs events or a list, found {shape.kind.value}"
            self.report(
                message, node.span, "`where` has the lowest precedence, so parentheses may be missing"
            )

    def _visit(self, node: ast.Expression, scope: Scope, allow_bare_effects: bool = False) -> Shape:
        outer, self._info = self._info, ExpressionInfo()
        self._depth += 1
        shape = self._program.shapes[node] = _shared(self._shape(node, scope))
        self._depth -= 1
        if self._program.is_built_in(node, "effects") and not allow_bare_effects:
            self.report("`effects` needs a name here", node.span, "write `effects.NAME` or `effects[name]`")
        if self._info.semantic:
            self._program.semantic.add(node)
        self._info = outer.with_child(self._info)
        return shape

    def _visit_alone(self, node: ast.Expression, scope: Scope) -> tuple[Shape, ExpressionInfo]:
        """Visit an expression without counting it as a part of the one that is being checked."""
        outer, self._info = self._info, ExpressionInfo(depth=0, size=0)
        shape = self._visit(node, scope)
        info, self._info = self._info._replace(depth=self._info.depth - 1), outer
        return shape, info

    def _visit_boolean(self, node: ast.Expression, scope: Scope) -> None:
        self._visit(node, scope)
        self.expect_boolean(node)

    def _visit_data(self, node: ast.Expression, scope: Scope) -> Shape:
        shape = self._visit(node, scope)
        if shape.kind is Kind.STEPS:
            return self.report(
                "`steps` can only be used in a bound of `within_window`", node.span, "use a plain number"
            )
        return shape

    def _is_hyphenated(self, node: ast.Sum, scope: Scope) -> bool:
        left, right = node.operands[:2]
        while isinstance(right, ast.Access):
            right = right.base
        return (
            node.operators[0] == "-"
            and isinstance(left, ast.Access)
            and isinstance(right, ast.Name)
            and right.span.start == left.span.end + 1
            and not (scope.find(right.name) or right.name in BUILT_IN or right.name in scope.assumed)
        )

    def _multiply_iterations(self, over: Shape) -> None:
        self._info = self._info._replace(iterations=self._info.iterations * over.length)

    def _shape(self, node: ast.Expression, scope: Scope) -> Shape:
        match node:
            case ast.Literal(value=value):
                self._info = ExpressionInfo(size=1 + (len(value) // 100 if isinstance(value, str) else 0))
                self._program.mistakes += unfilled_placeholders(node.value, node.span, scope)
                return Shape(_LITERAL_KINDS[type(value)])
            case ast.Template(parts=parts):
                for part in parts:
                    if not isinstance(part, str):
                        self._visit_data(part, scope)
                return TEXT
            case ast.ListOf(items=items):
                shapes = [self._visit_data(item, scope) for item in items]
                return Shape(Kind.LIST, stream=_shared_stream(shapes), length=len(shapes))
            case ast.MapOf():
                return self._map(node, scope)
            case ast.Name() | ast.Current():
                return self._reference(node, scope)
            case ast.Access():
                return self._access(node, scope)
            case ast.Filter():
                base = self._visit(node.base, scope)
                self._expect_collection(node.base, "`where`")
                self._visit_boolean(node.condition, scope.inner({".": Definition(node, base.one())}))
                self._multiply_iterations(base)
                return base.one().many(base.single)
            case ast.And(operands=operands) | ast.Or(operands=operands):
                for operand in operands:
                    self._visit_boolean(operand, scope)
                return TRUTH
            case ast.Not(operand=operand):
                self._visit_boolean(operand, scope)
                return TRUTH
            case ast.Compare():
                left, right = self._visit_data(node.left, scope), self._visit_data(node.right, scope)
                self._program.mistakes += comparison_mistakes(node, left, right)
                return TRUTH
            case ast.Sum():
                if self._is_hyphenated(node, scope):
                    hint = 'to read a name with a hyphen, write `x["odd-key"]`'
                    return self.report("`-` subtracts, so it cannot be part of a name", node.span, hint)
                shapes = [self._visit_data(operand, scope) for operand in node.operands]
                # A parameter may turn out to be events. Each call is checked with its own arguments.
                if not (self.functions.is_defining and any(shape.kind is Kind.ANY for shape in shapes)):
                    self._program.mistakes += sum_mistakes(node, shapes)
                return sum_shape(shapes)
            case ast.Product():
                shapes = [self._visit_data(operand, scope) for operand in node.operands]
                self._program.mistakes += product_mistakes(node, shapes)
                return product_shape(shapes)
            case ast.Steps(amount=amount):
                if not accepts(Takes.NUMBER, self._visit(amount, scope)):
                    self.report("expected a number before `steps`", amount.span, "write it like `3 steps`")
                return Shape(Kind.STEPS)
            case ast.Call():
                return self._call(node, scope)
            case ast.Quantifier():
                return self._quantifier(node, scope)
            case ast.Comprehension():
                return self._comprehension(node, scope)
        return ANY

    def _map(self, node: ast.MapOf, scope: Scope) -> Shape:
        seen = set()
        for key in node.keys:
            if isinstance(key, ast.Name) and not scope.find(key.name):
                self._program.shapes[key] = self.report(
                    "a key needs quotes", key.span, f'write `"{key.name}"`'
                )
            elif not accepts(Takes.TEXT, self._visit(key, scope)):
                self.report("a key must be text", key.span, "put it in quotes")
            elif isinstance(key, ast.Literal):
                if key.value in seen:
                    self.report(f"duplicate key `{key.value}`", key.span, "remove one")
                seen.add(key.value)
        shapes = [self._visit_data(value, scope) for value in node.values]
        return Shape(Kind.MAP, stream=_shared_stream(shapes), length=len(shapes))

    def _reference(self, node: ast.Name | ast.Current, scope: Scope) -> Shape:
        name = node.name if isinstance(node, ast.Name) else "."
        if definition := scope.find(name):
            self._program.binders[node] = definition.binder
            self._info = definition.info.referenced_at(node.span)
            return definition.shape
        if name in BUILT_IN:
            agent_output = None if name in ("task", "meta") else node.span
            self._info = ExpressionInfo(reads_episode=node.span, reads_agent_output=agent_output)
            return BUILT_IN[name]
        if name == ".":
            return self.report(
                "`.` can only be used inside a `where`",
                node.span,
                "write what the field belongs to, as in `task.name`",
            )
        if name not in scope.assumed:
            self._program.mistakes.append(unknown_name(name, node.span, scope, self._signatures))
        return ANY

    def _access(self, node: ast.Access, scope: Scope) -> Shape:
        base = self._visit(node.base, scope, allow_bare_effects=True)
        name = ast.constant_key(node)
        if self._program.is_built_in(node.base, "episode") and name in PRE_RUN_KEYS:
            self._info = self._info._replace(reads_agent_output=None)
        key = self._visit(node.key, scope).alone()
        if key.kind not in (Kind.TEXT, Kind.NUMBER, Kind.ANY):
            return self.report(f"{key.kind.value} cannot be a key", node.key.span, "use text or a position")
        if self._program.is_built_in(node.base, "effects"):
            return events_of("effects")
        if not base.is_many:
            return self._field(base, name, node)
        if key.kind is Kind.NUMBER or (key.kind is Kind.ANY and base.one().kind in _SCALAR_KINDS):
            return base.one()
        return self._field(base.one(), name, node).many(base.single)

    def _field(self, owner: Shape, name: str | None, node: ast.Access) -> Shape:
        if owner.kind in _SCALAR_KINDS:
            hint: str | None = scalar_field_hint(owner, name, self._signatures)
            return self.report(f"{owner.kind.value} has no field `{node.key.span.text}`", node.key.span, hint)
        fields = STREAM_FIELDS.get(owner.stream or "")
        if owner.kind is not Kind.EVENT or name is None:
            return Shape(Kind.ANY, stream=owner.stream)
        if fields is None:
            if name == "virtual_time":
                return self.report("unknown field `virtual_time`", node.key.span, "use `time` instead")
            return replace(NUMBER if name in ("step", "time") else ANY, stream=owner.stream)
        if name not in fields:
            hint = event_field_hint(owner, name, fields)
            return self.report(f"unknown field `{name}` in `{owner.stream}`", node.key.span, hint)
        return Shape(fields[name], stream=owner.stream)

    def _call(self, node: ast.Call, scope: Scope) -> Shape:
        if function := scope.find_function(node.function.text):
            shape, self._info = self.functions.expand(node, function, scope, self._depth)
            return shape
        shapes = [self._visit(argument, scope, allow_bare_effects=True) for argument in node.arguments]
        for option in node.options:
            self._visit(option.value, scope, allow_bare_effects=True)
        signature = self._signatures.get(node.function.text)
        if signature is None:
            self.functions.report_unknown(node.function, scope)
            return ANY
        if signature.asks_judge:
            self._info = self._info._replace(
                semantic=True, reads_episode=node.span, reads_agent_output=node.span
            )
        mistakes = call_mistakes(node, signature, self._program.shapes, self._program.resolve)
        self._program.mistakes += mistakes
        return ANY if any(each.severity == "error" for each in mistakes) else signature.returns(shapes)

    def _quantifier(self, node: ast.Quantifier, scope: Scope) -> Shape:
        name = node.function.text
        self._loop_body(node, scope)
        if name in ("all", "any"):
            self.expect_boolean(node.body)
            return TRUTH
        hint = f"give it a list: `{name}([… for x in XS])`"
        if self._program.shapes[node.body].kind is Kind.TRUTH:
            hint = "only `all` and `any` take `… for x in …`; to count, write `count(xs where …)`"
        return self.report(f"`{name}` cannot take a `for`", node.function.span, hint)

    def _comprehension(self, node: ast.Comprehension, scope: Scope) -> Shape:
        item = self._loop_body(node, scope).alone()
        if item.is_many:
            item = Shape(Kind.LIST, stream=item.stream)
        return replace(item.many(), length=self._program.shapes[node.over].length)

    def _loop_body(self, node: ast.Quantifier | ast.Comprehension, scope: Scope) -> Shape:
        over = self._visit(node.over, scope)
        body = self._visit_data(node.body, scope.inner(self.define_targets(node.targets, node.over)))
        self._multiply_iterations(over)
        return body


def _shared_stream(shapes: list[Shape]) -> str | None:
    """A list or a map counts as event data only if all of its items do."""
    return "effects" if shapes and all(shape.is_recorded for shape in shapes) else None
