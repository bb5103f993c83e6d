"""A set of checked rubric files, with the checker's annotations."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from rubric.language import syntax as ast
from rubric.language.meanings import Meaning
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Shape

# The variable of a loop, quantifier or comprehension, or a `where`, which binds `.`.
Variable = ast.Word | ast.Filter
# The definition that a name or a `.` refers to.
Binder = ast.Let | Variable


@dataclass(eq=False)
class Program:
    """It is pickled for worker processes, so it holds data only.

    Attributes:
        files: Each file once, after the files that it imports.
        mistakes: The errors and warnings.
        shapes: The static type of each expression. An expression comes after its parts.
        binders: The definition of each name. A name that has none is built in. A call of a function that a
            rubric defines has one too: the `Substitution` that holds its copy of the body.
        functions: The definition that each such call is a call of.
        semantic: The expressions that may ask the judge, directly or through a `let`.
        meanings: What the functions that it was checked against declare about themselves, by name.
    """

    files: list[ast.File] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    shapes: dict[ast.Expression, Shape] = field(default_factory=dict)
    binders: dict[ast.Expression, Binder] = field(default_factory=dict)
    functions: dict[ast.Call, ast.FunctionDefinition] = field(default_factory=dict)
    semantic: set[ast.Expression] = field(default_factory=set)
    meanings: dict[str, Meaning | None] = field(default_factory=dict)

    @property
    def errors(self) -> list[Mistake]:
        return [mistake for mistake in self.mistakes if mistake.severity == "error"]

    @property
    def rubrics(self) -> list[ast.RubricBlock]:
        return [node for file in self.files for node in file.statements if isinstance(node, ast.RubricBlock)]

    def nodes(self) -> Iterator[ast.Node]:
        """The nodes of all files, and those of each call's copy of a function's body."""
        statements = (top for file in self.files for top in file.statements)
        tops = chain[ast.Node](statements, (self.binders[call] for call in self.functions))
        return (node for top in tops for node in ast.walk(top))

    def resolve(self, node: ast.Expression) -> ast.Expression:
        """The expression itself, or the one that it names through `let`s and defined functions."""
        while isinstance(binder := self.binders.get(node), ast.Let):
            node = binder.value
        return node

    def is_built_in(self, node: ast.Expression, name: str) -> bool:
        return isinstance(node, ast.Name) and node.name == name and node not in self.binders

    def meaning(self, call: ast.Call) -> Meaning | None:
        """What the called function declares about itself. None if it is opaque."""
        meaning = None if call in self.functions else self.meanings.get(call.function.text)
        return meaning if meaning and meaning.holds_with(o.name.text for o in call.options) else None

    def fingerprint(self, plugins: list[str]) -> str:
        """A hash of what affects grading, so not of layout, comments, goals, examples or waivers."""
        tokens = (token for file in self.files for token in _hashed_tokens(file.statements))
        return hashlib.sha256(ascii([*tokens, *plugins]).encode()).hexdigest()[:16]


def _hashed_tokens(item: object) -> Iterator[object]:
    if isinstance(item, ast.Example | ast.Waiver | ast.Import):
        return
    if isinstance(item, list):
        for member in item:
            yield from _hashed_tokens(member)
        yield "end"
    elif isinstance(item, ast.Node):
        yield type(item).__name__
        for name, value in ast.attributes(item).items():
            if name not in ("span", "goal", "written"):
                yield from _hashed_tokens(value)
    else:
        yield item
