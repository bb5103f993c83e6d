"""Hover help, and go-to-definition."""

import textwrap
from typing import NamedTuple

from rubric.authoring.editor import glossary
from rubric.authoring.editor.cursor_lookup import (
    enclosing_nodes,
    event_fields,
    visible_functions,
    visible_names,
)
from rubric.authoring.editor.documents import OpenDocument
from rubric.authoring.editor.partial_parse import parse_at_cursor, tokens_in
from rubric.language import syntax as ast
from rubric.language.program import Program
from rubric.language.shapes import Kind
from rubric.language.source import Span
from rubric.language.tokens import span_of
from rubric.support.display import printable

_MAX_HOVER_LINES = 20


class HoverHelp(NamedTuple):
    """`span` is the text that the help describes."""

    markdown: str
    span: Span


class _Word(NamedTuple):
    span: Span
    is_called: bool


class _Reference(NamedTuple):
    """The user-defined name at `span`, and its definition in `program`."""

    span: Span
    target: ast.Node
    program: Program


def definition(document: OpenDocument, offset: int) -> Span | None:
    """For a name, its `let`, `for` or parameter; for an import, the start of its file."""
    program = document.check()
    file = program.files[-1]
    match enclosing_nodes(file, offset)[-1:]:
        case [ast.Import() as node] if node in file.imports:
            return Span(file.imports[node].source, 0, 0)
    if reference := _reference_at(document, program, offset):
        target = reference.target
        return target.name.span if isinstance(target, ast.Let | ast.FunctionDefinition) else target.span
    return None


def hover(document: OpenDocument, offset: int) -> HoverHelp | None:
    program = document.check()
    if reference := _reference_at(document, program, offset):
        if isinstance(reference.target, ast.Let | ast.FunctionDefinition):
            return HoverHelp(_definition_help(reference.target, reference.program), reference.span)
        return None
    enclosing = enclosing_nodes(program.files[-1], offset)
    if enclosing and (help := _node_help(document, program, enclosing)):
        return HoverHelp(help, enclosing[-1].span)
    # Keywords have no syntax node, and neither does anything in a statement with a syntax error.
    word = _word_at(program, offset)
    if word is None or (enclosing and enclosing[-1].span == word.span):
        return None
    name = word.span.text
    help = _function_help(document, name) if word.is_called else glossary.NAMES.get(name)
    help = help or (glossary.KEYWORDS | glossary.MODIFIERS).get(name)
    return HoverHelp(help, word.span) if help else None


def _word_at(program: Program, offset: int) -> _Word | None:
    source = program.files[-1].source
    tokens = tokens_in(source.text)
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        span = span_of(source, token)
        if span.start <= offset <= span.end and token.isidentifier():
            return _Word(span, following == "(")
    return None


def _reference_at(document: OpenDocument, program: Program, offset: int) -> _Reference | None:
    file = program.files[-1]
    enclosing = enclosing_nodes(file, offset)
    target: ast.Node | None = None
    match enclosing:
        case [*_, ast.Name() as name]:
            target = program.binders.get(name)
        case [*_, ast.Call(function=word), last] if last is word:
            # `program.functions` lacks the calls that have errors.
            target = visible_functions(file, enclosing).get(word.text)
        case [*_, ast.Let(name=word) | ast.FunctionDefinition(name=word) as statement, last] if last is word:
            target = statement
        case [] | [*_, ast.RubricBlock() | ast.Loop() | ast.Branch()] if program.errors:
            return _reference_in_unparsed_text(document, _word_at(program, offset))
    return _Reference(enclosing[-1].span, target, program) if target else None


def _reference_in_unparsed_text(document: OpenDocument, word: _Word | None) -> _Reference | None:
    """Looks the word up as completion would, with the text after it left out."""
    if not word or not (parsed := parse_at_cursor(document, word.span.start, len(document.text), None)):
        return None
    visible = visible_functions if word.is_called else visible_names
    target = visible(parsed.program.files[-1], parsed.enclosing).get(word.span.text)
    return _Reference(word.span, target, parsed.program) if target else None


def _function_help(document: OpenDocument, name: str) -> str | None:
    function = document.functions.get(name)
    return glossary.describe_function(function.signature) if function else glossary.QUANTIFIERS.get(name)


def _node_help(document: OpenDocument, program: Program, enclosing: list[ast.Node]) -> str | None:
    match enclosing:
        case [*_, ast.Call(function=word) as call, ast.Option(), ast.Word(text=name)]:
            function = None if call in program.functions else document.functions.get(word.text)
            option = function.signature.option(name) if function else None
            return glossary.describe_parameter(option) if option else None
        case [*_, ast.Call(function=word) | ast.Quantifier(function=word), last] if last is word:
            return _function_help(document, word.text)
        case [*_, ast.Access(base=base), ast.Literal(value=str(name))]:
            return glossary.FIELDS.get(name) if name in event_fields(base, program) else None
        case [*_, ast.Name(name=name)]:
            return glossary.NAMES.get(name)
    return None


def _definition_help(node: ast.Let | ast.FunctionDefinition, program: Program) -> str:
    _, column = node.span.source.position(node.span.start)
    lines = textwrap.dedent(" " * (column - 1) + printable(node.span.text)).split("\n")
    code = glossary.code_block("\n".join(_shortened(glossary.comment_above(node)) + _shortened(lines)))
    if isinstance(node, ast.Let):
        return f"{code}\n\nThis is {program.shapes[node.value].kind.value}."
    kind = program.shapes[node.body].kind
    return code if kind is Kind.ANY else f"{code}\n\nIt returns {kind.value}."


def _shortened(lines: list[str]) -> list[str]:
    return lines[:_MAX_HOVER_LINES] + ["…"] * (len(lines) > _MAX_HOVER_LINES)
