"""Lexical scopes, and what the checker knows about each name in them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rubric.language import syntax as ast
from rubric.language.mistakes import Mistake
from rubric.language.program import Binder
from rubric.language.shapes import Shape
from rubric.language.source import Span


class ExpressionInfo(NamedTuple):
    """Properties of an expression with every `let` in it inlined. `semantic` means it can ask the judge."""

    depth: int = 1
    size: int = 1
    semantic: bool = False
    # Where it first reads the episode at all, and where it first reads what the agent did.
    reads_episode: Span | None = None
    reads_agent_output: Span | None = None
    # How often its innermost part runs, counting only loops over list and map literals.
    iterations: int = 1

    def referenced_at(self, span: Span) -> "ExpressionInfo":
        """The properties of a name or a call that stands for the expression."""
        return self._replace(
            depth=self.depth + 1,
            reads_episode=self.reads_episode and span,
            reads_agent_output=self.reads_agent_output and span,
        )

    def with_child(self, inner: "ExpressionInfo") -> "ExpressionInfo":
        return ExpressionInfo(
            max(self.depth, inner.depth + 1),
            self.size + inner.size,
            self.semantic or inner.semantic,
            self.reads_episode or inner.reads_episode,
            self.reads_agent_output or inner.reads_agent_output,
            max(self.iterations, inner.iterations),
        )


class Definition(NamedTuple):
    binder: Binder
    shape: Shape
    info: ExpressionInfo = ExpressionInfo()


class DefinedFunction(NamedTuple):
    """A `let name(a, b) = …`.

    Attributes:
        node: The definition.
        scope: What the names in its body meant where it was defined.
        info: Of the body, with parameters of any type. None if it has errors whatever the arguments are.
        warnings: The warnings that apply whatever the arguments are.
    """

    node: ast.FunctionDefinition
    scope: "Scope"
    info: ExpressionInfo | None
    warnings: frozenset[Mistake]


@dataclass(frozen=True)
class Scope:
    """`local` holds this block's names, which may shadow outer and built-in ones. `.` is a `where`'s item.

    Functions have names of their own, so `let count = count(calls)` hides no function. `assumed` holds the
    names that are not reported as unknown, as in `syntax.File`.
    """

    local: dict[str, Definition] = field(default_factory=dict)
    outer: "Scope | None" = None
    assumed: frozenset[str] = frozenset()
    functions: dict[str, DefinedFunction] = field(default_factory=dict)

    def inner(self, definitions: dict[str, Definition] | None = None) -> "Scope":
        return replace(self, local=definitions or {}, outer=self, functions={})

    def find(self, name: str) -> Definition | None:
        return self.local.get(name) or (self.outer.find(name) if self.outer else None)

    def find_function(self, name: str) -> DefinedFunction | None:
        return self.functions.get(name) or (self.outer.find_function(name) if self.outer else None)

    def function_names(self) -> set[str]:
        return set(self.functions) | (self.outer.function_names() if self.outer else set())

    def captured(self, body: ast.Expression) -> "Scope":
        """The definitions that the expression uses, unaffected by those that are added later."""
        captured = Scope(assumed=self.assumed)
        for node in ast.walk(body):
            if isinstance(node, ast.Name) and (definition := self.find(node.name)):
                captured.local[node.name] = definition
            elif isinstance(node, ast.Call) and (function := self.find_function(node.function.text)):
                captured.functions[node.function.text] = function
        return captured

    def names(self) -> set[str]:
        return (set(self.local) | (self.outer.names() if self.outer else set())) - {"."}
