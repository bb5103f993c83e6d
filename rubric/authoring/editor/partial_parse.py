"""Parses half-written text, by closing its strings and brackets so that the real parser accepts it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lark import Token, UnexpectedToken

from rubric.authoring.editor.cursor_lookup import enclosing_nodes
from rubric.authoring.editor.documents import OpenDocument
from rubric.language import syntax as ast
from rubric.language.grammar import grammar
from rubric.language.program import Program
from rubric.language.recovery import starts_statement
from rubric.language.source import Source, Span
from rubric.language.tokens import INVALID_TOKEN, tokenize

_PLACEHOLDER = "cursor__"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPEN_F_STRING_BRACE = re.compile(r'f"(?:[^{]|\{\{|\{[^{}]*\})*+\{[^{}]*')


class PartialParse(NamedTuple):
    """A program with a placeholder for the cursor's word, and the nodes that contain it, outermost first."""

    program: Program
    enclosing: list[ast.Node]


def tokens_in(text: str) -> list[Token]:
    return tokenize(Span(Source("", text), 0, len(text)), [])


def string_before(text: str, offset: int) -> str | None:
    """If the offset is inside a string, closed or not, that string up to the offset."""
    for token in tokens_in(text):
        start, end = token.start_pos or 0, token.end_pos or 0
        if token.type == "STRING" and start + token.find('"') < offset < end:
            return text[start:offset]
        if token.type == INVALID_TOKEN and token == '"' and start < offset <= end:
            return text[start - (text[start - 1 : start] == "f") : offset]
    return None


def is_in_braces(open_string: str) -> bool:
    return _OPEN_F_STRING_BRACE.fullmatch(open_string) is not None


def is_in_comment(before: str) -> bool:
    """Whether the text ends inside a comment. It must not end inside a string."""
    tokens = tokens_in(before)
    return "#" in before[tokens[-1].end_pos if tokens else 0 :].rpartition("\n")[2]


def last_statement(tokens: list[Token]) -> list[Token]:
    start = open_brackets = 0
    for at, token in enumerate(tokens):
        # Inside a bracket that is not closed yet, `for` belongs to a quantifier or a comprehension.
        if starts_statement(tokens, at) and not (token == "for" and open_brackets > 0):
            start, open_brackets = at, 0
        open_brackets += (token in ("(", "[")) - (token in (")", "]"))
    return tokens[start:]


def accepted_after(tokens: list[Token]) -> set[str]:
    """The token types that may come next. Errors before the last statement are ignored."""
    statement = last_statement(tokens)
    earlier = tokens[: len(tokens) - len(statement)]
    depth = sum((token == "{") - (token == "}") for token in earlier)
    opening = 'rubric "" {' * (depth > 0) + " if true {" * (depth - 1)
    parser = grammar().parse_interactive(start="file")
    try:
        for token in [*tokens_in(opening), *statement]:
            parser.feed_token(token)
    except UnexpectedToken:
        return {"LET", "HIDDEN", "REQUIRED", "SCORED", "DIAGNOSTIC"} if depth > 0 else {"LET", "RUBRIC"}
    accepted: set[str] = parser.accepts()
    return accepted


def parse_at_cursor(
    document: OpenDocument, start: int, end: int, open_string: str | None
) -> PartialParse | None:
    """`start` and `end` bound the cursor's word. `open_string` is the result of `string_before`."""
    in_braces = open_string is not None and is_in_braces(open_string)
    quote = "" if open_string is None else '}"' if in_braces else '"'
    for text in _completed_texts(document.text[:start] + _PLACEHOLDER, document.text[end:], quote):
        program = document.with_text(text).check()
        enclosing = enclosing_nodes(program.files[-1], start + 1)
        match enclosing[-1:]:
            case [ast.Name()]:
                return PartialParse(program, enclosing)
            case [ast.Literal(value=str(value))] if value == _PLACEHOLDER or not in_braces:
                return PartialParse(program, enclosing)
    return None


def _completed_texts(head: str, tail: str, quote: str) -> Iterator[str]:
    yield head + tail
    # The rest of the line may hold the `for` that defines a name at the cursor.
    for text in dict.fromkeys([head + tail.partition("\n")[0], head + quote]):
        closers = []
        for token in last_statement(tokens_in(text)):
            if token in _CLOSERS:
                closers.append(_CLOSERS[token])
            elif closers and token == closers[-1]:
                closers.pop()
        closed = text + "\n" + "".join(reversed(closers))
        # The cursor may be in the header of a block or of a check.
        yield from (closed, closed + " {}", closed + ": true")
