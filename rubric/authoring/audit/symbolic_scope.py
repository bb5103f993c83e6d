"""What is known about expressions before the agent runs: their value, or else a canonical path."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from rubric.authoring.audit.formulas import Formula
from rubric.evaluation.closures.lists import bind_one
from rubric.evaluation.compiler import Compiler
from rubric.evaluation.frame import Frame
from rubric.evaluation.text import as_text
from rubric.evaluation.values import ABSENT
from rubric.language import syntax as ast
from rubric.language.meanings import MemberCount, SelectsMember
from rubric.language.program import Program
from rubric.language.shapes import Kind
from rubric.model.unknown import Unknown
from rubric.support.cell import Cell

NOT_KNOWN = object()
MAX_UNROLLED = 200


def canonical_text(value: object) -> str:
    if type(value) is Cell:
        return f"cell({value})"
    return json.dumps(value, ensure_ascii=False) if type(value) is str else as_text(value)


class StreamSelection(NamedTuple):
    """The members of `stream` that meet `condition`, and the path that is read from each."""

    stream: str
    condition: Formula
    subject: str


@dataclass(frozen=True)
class SymbolicScope:
    """`names` has the path of each variable whose value is not known, and `depth` counts those in scope."""

    compiler: Compiler
    frame: Frame
    has_facts: bool
    names: dict[ast.Node, str]
    depth: int

    @property
    def program(self) -> Program:
        return self.compiler.program

    @property
    def member(self) -> str:
        """The path of the next variable to be bound."""
        return f"${self.depth}"

    def inner(self, names: dict[ast.Node, str]) -> Self:
        return replace(self, names=self.names | names, depth=self.depth + len(names)) if names else self

    def constant(self, node: ast.Expression) -> object:
        """The value, if it is known before the agent runs. Otherwise `NOT_KNOWN`."""
        reads = self.compiler.reads.of(node)
        if self.compiler.reads.depends_on_agent(node) or not reads.variables.isdisjoint(self.names):
            return NOT_KNOWN
        if not self.has_facts and reads.names:
            return NOT_KNOWN
        value = self.compiler.data(node)(self.frame)
        return NOT_KNOWN if isinstance(value, Unknown) or value is ABSENT else value

    def unrolled(self, node: ast.Quantifier | ast.Comprehension | ast.Filter) -> Iterator[None] | None:
        """Binds the node's variables to each member in turn. None if those are not known, or too many."""
        over = node.base if isinstance(node, ast.Filter) else node.over
        if self.constant(over) is NOT_KNOWN:
            return None
        if isinstance(node, ast.Filter):
            collection, bind = self.compiler.members(over), bind_one(self.compiler.slot(node))
        else:
            collection, bind = self.compiler.loop(node.targets, over)
        members = collection(self.frame)
        if isinstance(members, Unknown) or len(members) > MAX_UNROLLED:
            return None
        return (bind(self.frame, member) for member in members)

    def path(self, node: ast.Node) -> str:
        """A canonical text for the node. Two nodes get the same text only if they have the same value.

        Questions to the judge quote paths, so changing the text of one changes their hashes.
        """
        if not isinstance(node, ast.Expression):
            return f"({' '.join(self._part(part) for part in _parts(node))})"
        node = self.program.resolve(node)
        binder = self.program.binders.get(node)
        if binder is not None and binder in self.names:
            return self.names[binder]
        if isinstance(node, ast.Name) and binder is None:
            return node.name
        if (value := self.constant(node)) is not NOT_KNOWN:
            return canonical_text(value) + " steps" * isinstance(node, ast.Steps)
        match node:
            case ast.Access(base=base):
                key = self.constant(node.key)
                return f"{self.path(base)}.{self.path(node.key) if key is NOT_KNOWN else as_text(key)}"
            case ast.Call(function=function, arguments=arguments, options=[]) if self._is_computed(node):
                return f"{function.text}({', '.join(map(self.path, arguments))})"
        bound: list[ast.Node] = [node] if isinstance(node, ast.Filter) else [*getattr(node, "targets", ())]
        inner = self.inner({name: self.member + "+" * index for index, name in enumerate(bound)})
        return f"{type(node).__name__}({' '.join(map(inner._part, _parts(node)))})"

    def _is_computed(self, call: ast.Call) -> bool:
        """Whether it computes texts or numbers from its arguments, as `lower` and `words` do."""
        is_selection = isinstance(self.program.meaning(call), MemberCount | SelectsMember)
        return not is_selection and self.program.shapes[call].kind not in (Kind.TRUTH, Kind.ANY)

    def _part(self, part: object) -> str:
        return self.path(part) if isinstance(part, ast.Node) else repr(part)


def _parts(node: ast.Node) -> Iterator[object]:
    for name, value in ast.attributes(node).items():
        if name not in ("span", "written", "targets"):
            yield from value if isinstance(value, list) else [value]
