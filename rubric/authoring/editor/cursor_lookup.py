"""Finds the syntax nodes at the cursor, the names in scope there, and the path that an expression reads."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rubric.language import syntax as ast
from rubric.language.field_paths import ANY_NAME, FieldPath, field_accessor
from rubric.language.program import Program
from rubric.language.reads import ReadAnalysis
from rubric.language.shapes import STREAM_FIELDS, Kind

_EFFECT_FIELDS = ("step", "time")


def enclosing_nodes(file: ast.File, offset: int) -> list[ast.Node]:
    """The nodes that contain the offset, outermost first. A cursor just after a word is still on it."""
    found: list[ast.Node] = []
    level: list[ast.Node] = list(file.statements)
    while containing := [node for node in level if node.span.start <= offset <= node.span.end]:
        found.append(node := containing[-1])
        level = ast.children(node)
    return found


def visible_names(file: ast.File, enclosing: list[ast.Node]) -> dict[str, ast.Let | ast.Word]:
    """The user-defined names that are in scope at the innermost of the nodes."""
    return {
        (node.name if isinstance(node, ast.Let) else node).text: node
        for node in _definitions_in_scope(file, enclosing)
        if isinstance(node, ast.Let | ast.Word)
    }


def visible_functions(file: ast.File, enclosing: list[ast.Node]) -> dict[str, ast.FunctionDefinition]:
    """The user-defined functions that are in scope at the innermost of the nodes."""
    definitions = _definitions_in_scope(file, enclosing)
    return {node.name.text: node for node in definitions if isinstance(node, ast.FunctionDefinition)}


def _definitions_in_scope(file: ast.File, enclosing: list[ast.Node]) -> Iterator[ast.Node]:
    """The statements above the innermost node and the variables around it, outermost first."""
    start = enclosing[-1].span.start
    yield from _with_imports(file, [node for node in file.statements if node.span.end <= start], set())
    for node, inner in pairwise(enclosing):
        if isinstance(node, ast.Iteration) and inner is not node.over:
            yield from node.targets
        elif isinstance(node, ast.FunctionDefinition):
            yield from node.parameters
        for body in _blocks(node):
            if isinstance(inner, ast.Statement) and inner in body:
                yield from body[: body.index(inner)]


def _blocks(node: ast.Node) -> list[list[ast.Statement]]:
    if isinstance(node, ast.Branch):
        return [node.body, node.otherwise]
    return [node.body] if isinstance(node, ast.RubricBlock | ast.Loop) else []


def _with_imports(file: ast.File, nodes: Iterable[ast.Node], seen: set[ast.File]) -> Iterator[ast.Node]:
    for node in nodes:
        if not isinstance(node, ast.Import):
            yield node
        elif (imported := file.imports.get(node)) and imported not in seen:
            seen.add(imported)
            yield from _with_imports(imported, imported.statements, seen)


def _with_copies(node: ast.Expression, program: Program) -> list[ast.Expression]:
    """In a function's body, only the copies that are checked for its calls know what a parameter holds."""
    return [other for other in program.shapes if other.span == node.span and type(other) is type(node)]


def event_fields(node: ast.Expression, program: Program) -> list[str]:
    """The built-in fields of the events that the expression gives. Empty if it gives no events."""
    if program.is_built_in(node, "effects"):
        return []
    reads = ReadAnalysis(program)
    streams = []
    for copy in _with_copies(node, program):
        shape = program.shapes[copy]
        if shape.kind not in (Kind.EVENT, Kind.EVENTS):
            continue
        if shape.stream in STREAM_FIELDS:
            streams.append(shape.stream)
        else:
            # The shape of `user + replies` does not say which streams it joins.
            streams += [path[0] for path in reads.origins(copy)] or ["effects"]
    fields = [STREAM_FIELDS.get(stream, _EFFECT_FIELDS) for stream in streams]
    return [name for name in fields[0] if all(name in other for other in fields)] if fields else []


class Origin(NamedTuple):
    """The path in an episode that a value is read from, and the tools that `where` filters restrict it to."""

    path: str
    tools: frozenset[str]


def origin_of(node: ast.Expression, program: Program) -> Origin | None:
    """None unless the value comes from exactly one path."""
    reads = ReadAnalysis(program)
    paths = [path for copy in _with_copies(node, program) for path in reads.origins(copy)]
    if len(written := set(map(_as_written, paths))) != 1:
        return None
    return Origin(written.pop(), frozenset(path[1] for path in paths if path[0] == "calls") - {ANY_NAME})


def _as_written(path: FieldPath) -> str:
    root, *keys = path[1:] if path[:2] == ("episode", "task") else path
    # In a path, a call's fields are under its tool. A rubric selects the tool with `where`.
    keys = keys[1:] if root == "calls" else keys
    return root + "".join(field_accessor(key) for key in keys if key != ANY_NAME)
