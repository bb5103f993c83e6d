"""The syntax tree. Nodes compare by identity, so later stages can use them as keys.

A result's `rubric_hash` covers the names of these classes and the order of their attributes. Changing either
changes the hash of every rubric.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from rubric.language.source import Source, Span
from rubric.model.result import Role


@dataclass(eq=False, slots=True)
class Node:
    span: Span


_Node = TypeVar("_Node", bound=Node)


@dataclass(eq=False, slots=True)
class Expression(Node):
    pass


@dataclass(eq=False, slots=True)
class Word(Node):
    """An identifier that is not a reference: a name being defined, a function, an option, a status."""

    text: str


@dataclass(eq=False, slots=True)
class Literal(Expression):
    """Text, a number, a truth value or null. A duration is its number of seconds."""

    value: str | int | float | bool | None


@dataclass(eq=False, slots=True)
class Template(Expression):
    """An f-string. `written` is its text with the braces unfilled."""

    parts: list[str | Expression]
    written: str


@dataclass(eq=False, slots=True)
class ListOf(Expression):
    items: list[Expression]


@dataclass(eq=False, slots=True)
class MapOf(Expression):
    keys: list[Expression]
    values: list[Expression]


@dataclass(eq=False, slots=True)
class Name(Expression):
    name: str


@dataclass(eq=False, slots=True)
class Current(Expression):
    """`.`, the item that the innermost `where` is looking at. `.name` is a field of it."""


@dataclass(eq=False, slots=True)
class Invalid(Expression):
    """A placeholder for an expression whose error has been reported already."""


@dataclass(eq=False, slots=True)
class Access(Expression):
    """`base.key` or `base[key]`."""

    base: Expression
    key: Expression


@dataclass(eq=False, slots=True)
class Filter(Expression):
    base: Expression
    condition: Expression


@dataclass(eq=False, slots=True)
class And(Expression):
    operands: list[Expression]


@dataclass(eq=False, slots=True)
class Or(Expression):
    operands: list[Expression]


@dataclass(eq=False, slots=True)
class Not(Expression):
    operand: Expression


@dataclass(eq=False, slots=True)
class Compare(Expression):
    left: Expression
    operator: str
    right: Expression


@dataclass(eq=False, slots=True)
class Sum(Expression):
    """`operators[i]` is between `operands[i]` and `operands[i + 1]`."""

    operands: list[Expression]
    operators: list[str]


@dataclass(eq=False, slots=True)
class Product(Expression):
    """A chain of `*`, `/` and `%`, laid out like a `Sum`."""

    operands: list[Expression]
    operators: list[str]


@dataclass(eq=False, slots=True)
class Steps(Expression):
    amount: Expression


@dataclass(eq=False, slots=True)
class Option(Node):
    name: Word
    value: Expression


@dataclass(eq=False, slots=True)
class Call(Expression):
    function: Word
    arguments: list[Expression]
    options: list[Option]


@dataclass(eq=False, slots=True)
class Quantifier(Expression):
    function: Word
    body: Expression
    targets: list[Word]
    over: Expression


@dataclass(eq=False, slots=True)
class Comprehension(Expression):
    """`[body for targets in over]`."""

    body: Expression
    targets: list[Word]
    over: Expression


@dataclass(eq=False, slots=True)
class Let(Node):
    name: Word
    value: Expression


@dataclass(eq=False, slots=True)
class FunctionDefinition(Node):
    """`let name(a, b) = body`."""

    name: Word
    parameters: list[Word]
    body: Expression


@dataclass(eq=False, slots=True)
class Substitution(Let):
    """A `let` that the checker makes for a call of a `FunctionDefinition`. It is in no file's tree.

    The call stands for its own copy of the body, and each parameter in that copy for its argument. Unlike a
    written `let`, its value can read the variables of the quantifiers and filters around the call.
    """


@dataclass(eq=False, slots=True)
class Check(Node):
    """The bucket and the weight are expressions if they come from data."""

    role: Role
    name: Expression
    expression: Expression
    hidden: bool = False
    bucket: str | Expression | None = None
    weight: int | float | Expression = 1
    goal: Expression | None = None

    @property
    def template(self) -> str:
        """The name as written."""
        if isinstance(self.name, Template):
            return self.name.written
        return str(self.name.value) if isinstance(self.name, Literal) else self.name.span.text


@dataclass(eq=False, slots=True)
class PassIf(Node):
    """`pass if score >= threshold`. The operator is `>=` or `>`."""

    operator: str
    threshold: Expression


@dataclass(eq=False, slots=True)
class Loop(Node):
    targets: list[Word]
    over: Expression
    body: list["Statement"]


@dataclass(eq=False, slots=True)
class Branch(Node):
    condition: Expression
    body: list["Statement"]
    otherwise: list["Statement"]


@dataclass(eq=False, slots=True)
class Expectation(Node):
    """The status of the named check, or of the whole episode."""

    check: str | None
    status: Word


@dataclass(eq=False, slots=True)
class ExpectedScore(Node):
    """The value of the named check, or the score of the whole episode."""

    check: str | None
    score: float


@dataclass(eq=False, slots=True)
class Example(Node):
    """`episode` gives a native episode or the path of a dump, of which `episode_id` picks one episode."""

    name: str
    episode: Expression
    episode_id: str | None
    expectations: list[Expectation | ExpectedScore]


@dataclass(eq=False, slots=True)
class Waiver(Node):
    code: Word
    check: str | None
    tasks: str | None
    reason: str


Statement = Let | FunctionDefinition | Check | PassIf | Loop | Branch | Example | Waiver
# The nodes that have `targets`, which range `over` a collection.
Iteration = Loop | Quantifier | Comprehension


@dataclass(eq=False, slots=True)
class RubricBlock(Node):
    name: str
    globs: list[str]
    body: list[Statement]


@dataclass(eq=False, slots=True)
class Import(Node):
    path: str


@dataclass(eq=False, slots=True)
class File:
    """`assumed` holds the names that a statement with a syntax error, or a failed import, might define."""

    source: Source
    statements: list[Import | Let | FunctionDefinition | RubricBlock]
    assumed: set[str] = field(default_factory=set)
    imports: dict[Import, "File"] = field(default_factory=dict)


def attributes(node: Node) -> dict[str, object]:
    """In the order of their declaration."""
    return {name: getattr(node, name) for name in node.__match_args__}


def children(node: Node) -> list[Node]:
    """The nodes directly below this one, in the order of its attributes."""
    found: list[Node] = []
    for name in node.__match_args__:
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, list):
            found += [item for item in value if isinstance(item, Node)]
    return found


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, parents first. References to a `let` are not followed."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(children(node))


def copied(node: _Node) -> _Node:
    """New nodes with the same content and spans."""
    new = copy.copy(node)
    for name, value in attributes(node).items():
        if isinstance(value, Node):
            setattr(new, name, copied(value))
        elif isinstance(value, list):
            setattr(new, name, [copied(item) if isinstance(item, Node) else item for item in value])
    return new


def constant_key(access: Access) -> str | None:
    """The key, if it is written as `.name` or as a string literal."""
    key = access.key
    return key.value if isinstance(key, Literal) and isinstance(key.value, str) else None
