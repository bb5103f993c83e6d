"""Checks the functions that rubrics define, and expands each call of one.

Every call gets its own copy of the body, which is checked with the types of that call's arguments. Later
stages then follow a call as they follow a `let`, and need to know nothing of functions.
"""

from collections.abc import Callable, Mapping
from functools import cached_property

from rubric.language import limits
from rubric.language import syntax as ast
from rubric.language.check_calls import unknown_function
from rubric.language.mistakes import Mistake
from rubric.language.program import Program
from rubric.language.scope import DefinedFunction, Definition, ExpressionInfo, Scope
from rubric.language.shapes import ANY, Shape
from rubric.language.signatures import Signature
from rubric.support.display import plural
from rubric.support.errors import nearest

_CheckExpression = Callable[[ast.Expression, Scope], tuple[Shape, ExpressionInfo]]


class FunctionChecker:
    """`check` checks a whole expression against the limits on size, and `visit` checks a part of one."""

    def __init__(
        self,
        program: Program,
        signatures: Mapping[str, Signature],
        check: _CheckExpression,
        visit: _CheckExpression,
    ) -> None:
        self._program, self._signatures = program, signatures
        self._check, self._visit = check, visit
        self._defining: str | None = None
        self._copied_nodes = 0

    @property
    def is_defining(self) -> bool:
        """Whether a definition is being checked, so that the types of its parameters are not known."""
        return self._defining is not None

    def start_expression(self) -> None:
        self._copied_nodes = 0

    def define(self, node: ast.FunctionDefinition, scope: Scope) -> DefinedFunction:
        """Report the errors that the body has whatever its arguments are."""
        mistakes = self._program.mistakes
        start = len(mistakes)
        parameters: dict[str, Definition] = {}
        for word in node.parameters:
            if word.text in parameters:
                mistakes.append(
                    Mistake(f"`{word.text}` is used for two parameters", word.span, "choose another name")
                )
            parameters[word.text] = Definition(word, ANY)
        self._defining = node.name.text
        _, info = self._check(node.body, scope.inner(parameters))
        self._defining = None
        has_errors = any(mistake.severity == "error" for mistake in mistakes[start:])
        return DefinedFunction(
            node, scope.captured(node.body), None if has_errors else info, frozenset(mistakes[start:])
        )

    def expand(
        self, call: ast.Call, function: DefinedFunction, scope: Scope, depth: int
    ) -> tuple[Shape, ExpressionInfo]:
        """Check a call that is `depth` levels into an expression, and bind it to its copy of the body."""
        arguments = [self._visit(argument, scope) for argument in call.arguments]
        for option in call.options:
            self._visit(option.value, scope)
        definition = function.node
        if mistake := _argument_mistake(call, definition):
            self._program.mistakes.append(mistake)
        if (
            mistake
            or function.info is None
            or not self._fits(call, function.node, depth + function.info.depth)
        ):
            return ANY, ExpressionInfo()
        parameters = {
            word.text: Definition(ast.Substitution(word.span, word, argument), *checked)
            for word, argument, checked in zip(definition.parameters, call.arguments, arguments, strict=True)
        }
        body, start = ast.copied(definition.body), len(self._program.mistakes)
        shape, info = self._visit(body, function.scope.inner(parameters))
        self._move_mistakes_to(call, function, start)
        self._program.functions[call] = definition
        self._program.binders[call] = ast.Substitution(definition.span, definition.name, body)
        return shape, info.referenced_at(call.span)

    def report_unknown(self, name: ast.Word, scope: Scope) -> None:
        """Report a call of a function that is neither built in nor defined above."""
        if name.text in scope.assumed:
            return
        mistake = unknown_function(name, self._signatures)
        if name.text == self._defining:
            hint = "to go through a list, write `[… for x in XS]`, `all` or `any`"
            mistake = Mistake(f"`{name.text}` cannot call itself", name.span, hint)
        elif suggestion := nearest(name.text, scope.function_names()):
            mistake = mistake._replace(help=f"did you mean `{suggestion}`?")
        elif scope.find(name.text):
            mistake = Mistake(
                f"`{name.text}` is a value, not a function", name.span, "remove the parentheses"
            )
        elif later := self._first_definitions.get(name.text):
            mistake = mistake._replace(help=f"it is defined at {later.span.at}; move that above this call")
        self._program.mistakes.append(mistake)

    @cached_property
    def _first_definitions(self) -> dict[str, ast.FunctionDefinition]:
        definitions = [node for node in self._program.nodes() if isinstance(node, ast.FunctionDefinition)]
        return {node.name.text: node for node in reversed(definitions)}

    def _fits(self, call: ast.Call, definition: ast.FunctionDefinition, depth: int) -> bool:
        """Whether one more copy of the body is within the limits. The first that is not is reported."""
        if self._copied_nodes > limits.EXPANDED_SIZE:
            return False
        self._copied_nodes += sum(1 for _ in ast.walk(definition.body))
        if depth > limits.NESTING:
            message = f"with its functions expanded, this expression is over {limits.NESTING} levels deep"
        elif self._copied_nodes > limits.EXPANDED_SIZE:
            message = f"with its functions expanded, this expression has over {limits.EXPANDED_SIZE:,} parts"
        else:
            return True
        self._program.mistakes.append(Mistake(message, call.span, "make fewer nested calls"))
        return False

    def _move_mistakes_to(self, call: ast.Call, function: DefinedFunction, start: int) -> None:
        """Point the copy's errors at the call, since its arguments caused them."""
        mistakes = self._program.mistakes
        mistakes[start:] = [
            mistake._replace(
                message=f"in `{call.function.text}`, at {mistake.span.at}: {mistake.message}", span=call.span
            )
            for mistake in mistakes[start:]
            if mistake not in function.warnings
        ]


def _argument_mistake(call: ast.Call, definition: ast.FunctionDefinition) -> Mistake | None:
    name, expected = definition.name.text, len(definition.parameters)
    hint = f"write it as `{name}({', '.join(word.text for word in definition.parameters)})`"
    if call.options:
        return Mistake(f"`{name}` takes its arguments by position", call.options[0].span, hint)
    if len(call.arguments) != expected:
        message = f"`{name}` takes {plural(expected, 'argument')}, found {len(call.arguments)}"
        return Mistake(message, call.span, hint)
    return None
