"""The names of tools, effects and fields that a rubric expects a dump to contain."""

from collections.abc import Iterator
from typing import NamedTuple

from rubric.language import syntax as ast
from rubric.language.field_paths import ANY_NAME, FieldPath
from rubric.language.meanings import ExpectedCalls, SubsetMatch, ValueSearch
from rubric.language.program import Program
from rubric.language.reads import ReadAnalysis, reach
from rubric.language.shapes import Kind
from rubric.language.source import Span

_MESSAGE_STREAMS = ("replies", "user", "system", "reasoning")


class Mention(NamedTuple):
    """A tool, effect or field name that a rubric writes out, and expects under one of the paths `owners`."""

    owners: tuple[FieldPath, ...]
    name: str
    span: Span
    any_case: bool = False


class Mentions:
    """Finds the names that expressions expect a dump to contain."""

    def __init__(self, program: Program, analysis: ReadAnalysis) -> None:
        self._program = program
        self._analysis = analysis
        self._texts = self._analysis.literal_texts

    def within(self, expression: ast.Expression) -> list[Mention]:
        """The mentions in the expression and in the `let`s that it uses, without duplicates."""
        found = (mention for node in reach(self._program, expression) for mention in self._made_by(node))
        return list({(mention.owners, mention.name, mention.any_case): mention for mention in found}.values())

    def _origins(self, node: ast.Expression) -> tuple[FieldPath, ...]:
        """A message's fields are fixed, and the checker has already verified their names."""
        paths = tuple(map(_as_path_in_calls, self._analysis.origins(node)))
        return () if any(path[0] in _MESSAGE_STREAMS for path in paths) else paths

    def _made_by(self, node: ast.Node) -> Iterator[Mention]:
        program = self._program
        match node:
            case ast.Access(base=base, key=key):
                owners = (("effects",),) if program.is_built_in(base, "effects") else self._origins(base)
                if owners and not _includes_a_call(owners):
                    yield from (Mention(owners, name, node.key.span) for name in self._texts(key))
            case ast.Compare(left=left, operator="==" | "!=", right=right):
                yield from self._tool_names(left, right)
                yield from self._tool_names(right, left)
            case ast.Compare(left=left, operator="in" | "not in", right=right):
                if not isinstance(program.resolve(right), ast.Literal):
                    yield from self._tool_names(left, right)
                if program.shapes[right].is_many:
                    yield from self._tool_names(right, left)
            case ast.Call(arguments=[actual, expected, *_]):
                meaning = program.meaning(node)
                if meaning == ValueSearch("equality"):
                    yield from (tool._replace(any_case=True) for tool in self._tool_names(actual, expected))
                elif isinstance(meaning, SubsetMatch):
                    yield from self._tool_names(actual, expected)
                    yield from self._map_keys(self._origins(actual), expected)
                elif isinstance(meaning, ExpectedCalls) and _includes_a_call(self._origins(actual)):
                    needs_keys = all(option.name.text != meaning.optional_keys for option in node.options)
                    yield from self._expected_calls(expected, needs_keys)

    def _expected_calls(self, expected: ast.Expression, needs_keys: bool) -> Iterator[Mention]:
        waiting, seen = [expected], set()
        while waiting:
            if (node := self._program.resolve(waiting.pop())) in seen:
                continue
            seen.add(node)
            match node:
                case ast.ListOf(items=parts) | ast.Sum(operands=parts) if (
                    self._program.shapes[node].kind is Kind.LIST
                ):
                    waiting += reversed(parts)
                case ast.MapOf(keys=keys, values=values):
                    fields = {
                        name: value
                        for key, value in zip(keys, values, strict=True)
                        for name in self._texts(key)
                    }
                    tools = self._texts(fields["name"]) if "name" in fields else ()
                    yield from (Mention((("calls",),), tool, fields["name"].span) for tool in tools)
                    if needs_keys and "args" in fields:
                        yield from self._map_keys(
                            tuple(("calls", tool, "args") for tool in tools), fields["args"]
                        )
                case _:
                    yield from (Mention((("calls",),), tool, node.span) for tool in self._texts(node))

    def _tool_names(self, subject: ast.Expression, names: ast.Expression) -> Iterator[Mention]:
        paths = self._origins(subject)
        if paths and all(path[0] == "calls" and path[2:] == ("name",) for path in paths):
            span = self._program.resolve(names).span
            yield from (Mention((("calls",),), name, span) for name in self._texts(names))

    def _map_keys(self, owners: tuple[FieldPath, ...], expected: ast.Expression) -> Iterator[Mention]:
        expected = self._program.resolve(expected)
        if not owners or not isinstance(expected, ast.MapOf):
            return
        for key, value in zip(expected.keys, expected.values, strict=True):
            for name in self._texts(key):
                if not _includes_a_call(owners):
                    yield Mention(owners, name, key.span)
                elif name == "name":
                    yield from (Mention((("calls",),), tool, value.span) for tool in self._texts(value))
                yield from self._map_keys(tuple((*owner, name) for owner in owners), value)


def _as_path_in_calls(path: FieldPath) -> FieldPath:
    """Only the calls in `transcript` have names that a dump may lack."""
    return ("calls", ANY_NAME, *path[1:]) if path[0] == "transcript" else path


def _includes_a_call(paths: tuple[FieldPath, ...]) -> bool:
    """A call's own fields are fixed, and the checker has already verified their names."""
    return any(path[0] == "calls" and len(path) == 2 for path in paths)
