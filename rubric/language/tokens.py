"""The lexer. It reports invalid characters, and substitutes the intended token where that is obvious."""

import re
import unicodedata
from collections.abc import Iterator

from lark import Token, UnexpectedCharacters

from rubric.language import limits
from rubric.language.grammar import grammar
from rubric.language.mistakes import Mistake
from rubric.language.source import Source, Span
from rubric.language.syntax_hints import ARITHMETIC, NO_CONDITIONAL, PATTERN_IS_TEXT

# The type of a token that replaces invalid text, whose error has been reported.
INVALID_TOKEN = "INVALID"

_CURLY_QUOTES = "“”„‟‘’«»"
_OTHER_QUOTES = re.compile("[“”„‟«][^\n“”„‟»\"]*[“”„‟»\"]|[‘’'][^\n‘’']*[‘’']")
_OTHER_OPERATORS = {"&&": "and", "||": "or", "&": "and", "!": "not", "≥": ">=", "≤": "<=", "≠": "!="}
_OTHER_OPERATORS |= {"\N{MULTIPLICATION SIGN}": "*", "÷": "/", "\N{MINUS SIGN}": "-"}
# The first key that the invalid text starts with is used.
_HINTS = {
    ";": "statements need no separator, and `,` separates arguments",
    "/": "a comment starts with `#`, and a single `/` divides",
    "^": ARITHMETIC,
    "|": "write `or`; in place of a pipe, call a function, as in `count(calls)`",
    "??": "test for a missing value with `has(x)`",
    "?.": "write `.`, and test for a missing value with `has(x)`",
    "?": NO_CONDITIONAL,
    "\\": PATTERN_IS_TEXT + "; a statement can continue on the next line without `\\`",
    "`": 'text goes in double quotes, as in `f"order {task.id}"`',
    "$": 'a name has no `$`; in text, write `f"{name}"`',
}


def span_of(source: Source, token: Token) -> Span:
    return Span(source, token.start_pos or 0, token.end_pos or 0)


def make_token(kind: str, text: str, span: Span) -> Token:
    line, column = span.source.position(span.start)
    return Token(kind, text, span.start, line, column, line, column + len(text), span.end)


def lex(text: str) -> Iterator[Token]:
    """Uses the parser's own lexer, since `Lark.lex` builds a new one on each call."""
    tokens: Iterator[Token] = grammar().parse_interactive(text, start="file").lexer_thread.lex(None)
    return tokens


def _lex_span(span: Span) -> Iterator[Token]:
    """Lark is given only the span's text, since it would count the lines of all that comes before."""
    source, offset, _ = span
    for token in lex(span.text):
        start = offset + (token.start_pos or 0)
        yield (
            make_token(token.type, token.value, Span(source, start, start + len(token))) if offset else token
        )


def tokenize(span: Span, mistakes: list[Mistake]) -> list[Token]:
    source, position, end = span
    tokens: list[Token] = []
    errors = len(mistakes)
    invalid_line = None
    while position < end:
        try:
            for token in _lex_span(Span(source, position, end)):
                tokens.append(token)
            break
        except UnexpectedCharacters as error:
            token, mistake = _recover(Span(source, position + (error.pos_in_stream or 0), end))
        if tokens and tokens[-1] in ("f", "r") and tokens[-1].end_pos == token.start_pos:
            tokens.pop()
        # The first invalid character on a line explains the others.
        if token.type != INVALID_TOKEN or token.line != invalid_line:
            mistakes.append(mistake)
        if token.type == INVALID_TOKEN:
            invalid_line = token.line
        tokens.append(token)
        errors += 1
        position = token.end_pos or end
        if errors >= limits.SYNTAX_MISTAKES * 10:
            tokens.append(make_token(INVALID_TOKEN, "", Span(source, position, end)))
            break
    return tokens


def _recover(rest: Span) -> tuple[Token, Mistake]:
    """A replacement token and an error, for the invalid text that `rest` starts with."""
    source, start, end = rest
    char = source.text[start]
    if quoted := _OTHER_QUOTES.match(source.text, start, end):
        span = Span(source, start, quoted.end())
        text = quoted[0][1:-1].replace("\\", "\\\\").replace('"', '\\"')
        return make_token("STRING", f'"{text}"', span), _wrong_quotes(span)
    for operator, word in _OTHER_OPERATORS.items():
        if source.text.startswith(operator, start):
            span = Span(source, start, start + len(operator))
            mistake = Mistake(f"`{operator}` is not an operator", span, f"write `{word}`")
            return make_token(next(lex(word)).type, word, span), mistake
    number, column = source.position(start)
    line = source.line(number)
    line_start = start - column + 1
    here = Span(source, start, start + 1)
    invalid = make_token(INVALID_TOKEN, char, Span(source, start, min(end, line_start + len(line))))
    if char in '"' + _CURLY_QUOTES and (curly := re.search(f"[{_CURLY_QUOTES}]", line)):
        return invalid, _wrong_quotes(Span(source, line_start + curly.start(), line_start + curly.end()))
    if char in "\"'":
        return invalid, Mistake("this text has no closing quote", here, 'multi-line text goes in `"""`')
    shown = f"`{char}`" if char.isascii() and char.isprintable() and char != "`" else _character_name(char)
    if char != "/":
        invalid = make_token(INVALID_TOKEN, char, here)
    hints = (hint for text, hint in _HINTS.items() if source.text.startswith(text, start))
    return invalid, Mistake(
        f"unexpected character {shown}", here, next(hints, "remove it, or put it in quotes")
    )


def _character_name(char: str) -> str:
    return f"U+{ord(char):04X} ({unicodedata.name(char, 'no name').lower()})"


def _wrong_quotes(span: Span) -> Mistake:
    kind = "single" if span.text[0] == "'" else "curly"
    return Mistake(f"{kind} quotes cannot be used for text", span, 'use straight double quotes: `"…"`')
