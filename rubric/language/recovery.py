"""Error recovery: describes a syntax error, and skips its statement so that the rest is still checked."""

from itertools import pairwise, takewhile

from lark import Token

from rubric.language.builder import MODIFIERS
from rubric.language.mistakes import Mistake
from rubric.language.source import Source
from rubric.language.syntax_hints import PASS_IF, mistake_with_hint
from rubric.language.tokens import INVALID_TOKEN, make_token, span_of
from rubric.support.errors import nearest

_ROLES = ("REQUIRED", "SCORED", "DIAGNOSTIC")
_KEYWORDS_BEFORE_STRING = (*_ROLES, "RUBRIC", "IMPORT", "EXAMPLE")
_STATEMENT_WORDS = (
    *("required", "scored", "diagnostic", "hidden"),
    *("let", "for", "if", "pass", "example", "waive"),
)
_CLOSERS = {"LPAR": "RPAR", "LSQB": "RSQB", "LBRACE": "RBRACE"}
_PUNCTUATION = {
    "COLON": ":",
    "LBRACE": "{",
    "EQUAL": "=",
    "COMMA": ",",
    "RPAR": ")",
    "RSQB": "]",
    "RBRACE": "}",
}
# How many tokens on each side of an error are searched for a hint.
_HINT_WINDOW = 60
_DEFINING_WORDS = ("let", "def", "function", "func", "fn", "const", "var")
_CHECK_SYNTAX_HINT = 'write a check as `required "name": condition`'


def starts_statement(tokens: list[Token], index: int) -> bool:
    kind = tokens[index].type
    following = [token.type for token in tokens[index + 1 : index + 3]] + ["", ""]
    previous = tokens[index - 1].type if index else ""
    if kind in _ROLES and previous == "HIDDEN":
        return False
    if kind == "FOR":
        # A quantifier has the same words, but a bracket closes it before any block opens.
        return following[0] != "STRING" and _reaches_block(tokens, index)
    return (
        kind == "LET"
        or (kind == "IF" and _starts_branch(tokens, index))
        or (kind == "PASS" and following[0] == "IF")
        or (kind == "HIDDEN" and following[0] in _ROLES)
        or (kind in _KEYWORDS_BEFORE_STRING and following[0] == "STRING")
        or (kind == "WAIVE" and following[0] == "NAME")
    )


def _starts_branch(tokens: list[Token], index: int) -> bool:
    """Not `else if` or `pass if`, and not another language's `a if b else c` or `if a { 1 } else { 0 }`."""
    if (index and tokens[index - 1] in ("else", "pass", "fail")) or not _reaches_block(tokens, index):
        return False
    rest = tokens[index : index + _HINT_WINDOW]
    header = list(takewhile(lambda token: token not in ("{", ":"), rest))
    holds_value = [token.type for token in rest[len(header) :][:2]] == ["LBRACE", "NUMBER"]
    return not holds_value and "else" not in header


def _reaches_block(tokens: list[Token], index: int) -> bool:
    depth = 0
    for token in tokens[index : index + 200]:
        depth += (token.type in ("LPAR", "LSQB")) - (token.type in ("RPAR", "RSQB"))
        if depth < 0 or (depth == 0 and token.type == "LBRACE"):
            break
    return depth >= 0


def describe_error(source: Source, tokens: list[Token], index: int, accepted: set[str]) -> Mistake:
    """The error for `tokens[index]`, or for the end of the text, where only `accepted` types are valid."""
    opener = _innermost_open_bracket(tokens[:index])
    at_end = index == len(tokens)
    token = tokens[min(index, len(tokens) - 1)]
    span = span_of(source, token)
    if first := _condition_without_colon(tokens, index):
        return Mistake(f"expected `:` before `{first[:40]}`", span_of(source, first), _CHECK_SYNTAX_HINT)
    is_cut_short = at_end or starts_statement(tokens, index)
    ends_header = token == ":" and _follows_option(tokens, opener)
    leaves_bracket = is_cut_short or ends_header or token.type in _CLOSERS.values()
    if opener and leaves_bracket and _CLOSERS[opener.type] in accepted:
        closer = _PUNCTUATION[_CLOSERS[opener.type]]
        return Mistake(f"this `{opener}` is never closed", span_of(source, opener), f"add `{closer}`")
    before = tokens[max(statement_around(tokens, index, False).start, index - _HINT_WINDOW) : index]
    after = [] if is_cut_short else tokens[index : index + _HINT_WINDOW]
    if mistake := mistake_with_hint(source, before, after, opener):
        return mistake
    found = "the end of the text" if at_end else f"`{token[:40]}`"
    if "NUMBER" in accepted and "LSQB" in accepted:
        return Mistake(f"expected a value, found {found}", span, "something is missing before this")
    if token.type in ("LESSTHAN", "MORETHAN", "EQEQUAL") or token in ("<=", ">=", "==", "!="):
        if "AND" in accepted:
            return Mistake("comparisons cannot be chained", span, "join two comparisons with `and`")
        if "EQUAL" in accepted:
            return Mistake(f"expected `=`, found {found}", span, "write a definition as `let name = value`")
    if "LET" in accepted:
        return _not_a_statement(token, found, source, accepted)
    if "COLON" in accepted:
        hint = 'write a map as `{"key": value}`' if "AND" in accepted else _CHECK_SYNTAX_HINT
        return Mistake(f"expected `:`, found {found}", span, hint)
    expected = [f"`{text}`" for kind, text in _PUNCTUATION.items() if kind in accepted]
    if accepted == {"IF"}:
        return Mistake(f"expected `if`, found {found}", span, PASS_IF)
    expected += [
        text for kind, text in (("STRING", "text in quotes"), ("NAME", "a name")) if kind in accepted
    ]
    if "AND" not in accepted and "NAME" not in accepted:
        expected += [f"`{kind.lower()}`" for kind in (*_ROLES, "IN", "BECAUSE", "EXPECT") if kind in accepted]
    hint = "see docs/language.md for the syntax"
    if "AND" in accepted and (word := nearest(token, ("and", "or", "in", "where", "for"))) not in (
        None,
        token,
    ):
        hint = f"did you mean `{word}`?"
    return Mistake(f"expected {' or '.join(expected) or 'nothing more'}, found {found}", span, hint)


def _follows_option(tokens: list[Token], opener: Token | None) -> bool:
    """Whether the bracket is that of `weight (` or `bucket (`."""
    return any(token is opener and word in MODIFIERS for word, token in pairwise(tokens))


def _condition_without_colon(tokens: list[Token], index: int) -> Token | None:
    """The first word of a check's condition, if the parser took it for an option such as `bucket`."""
    start = next((at for at in range(index - 1, -1, -1) if starts_statement(tokens, at)), None)
    if start is None or tokens[start].type not in (*_ROLES, "HIDDEN"):
        return None
    depth = 0
    for at in range(start + 1, min(index, len(tokens) - 1)):
        token = tokens[at]
        depth += (token.type == "LPAR") - (token.type == "RPAR")
        if depth == 0 and token.type == "COLON":
            return None
        is_last = at == index - 1 and tokens[index].type not in ("COLON", "STRING")
        is_word = depth == 0 and token.type == "NAME" and not {token, tokens[at - 1]} & MODIFIERS.keys()
        if is_word and (is_last or tokens[at + 1].type == "LPAR") and not nearest(token, MODIFIERS):
            return token
    return None


def _not_a_statement(token: Token, found: str, source: Source, accepted: set[str]) -> Mistake:
    span = span_of(source, token)
    if "RUBRIC" in accepted and token in _STATEMENT_WORDS:
        return Mistake(f"{found} is outside any rubric", span, 'put it inside `rubric "name" { … }`')
    if token.type in ("RUBRIC", "IMPORT"):
        return Mistake(f"{found} is inside a rubric", span, "close the rubric above with `}`")
    if token.type == "COMMA":
        return Mistake(f"unexpected {found}", span, "statements need no separator")
    words = ("rubric", "let", "import") if "RUBRIC" in accepted else _STATEMENT_WORDS
    suggestion = nearest(token, (*words, "and", "or", "where") if "AND" in accepted else words)
    hint = "a statement starts with " + ", ".join(f"`{word}`" for word in words)
    return Mistake(f"unexpected {found}", span, f"did you mean `{suggestion}`?" if suggestion else hint)


def _innermost_open_bracket(tokens: list[Token]) -> Token | None:
    openers = []
    for token in tokens:
        if token.type in _CLOSERS:
            openers.append(token)
        elif token.type in _CLOSERS.values() and openers:
            openers.pop()
    return openers[-1] if openers else None


def continues_expression(source: Source, tokens: list[Token], index: int, accepted: set[str]) -> bool:
    """Whether a rejected token was meant as a part of the expression before it, which is on its line."""
    if "AND" not in accepted or index == len(tokens) or starts_statement(tokens, index):
        return False
    token, previous = tokens[index], tokens[index - 1]
    is_separator = token in ("}", ";")
    return not is_separator and "\n" not in source.text[previous.end_pos : token.start_pos]


def statement_around(tokens: list[Token], index: int, previous_is_complete: bool) -> range:
    """The indexes of the tokens of the statement that has an error at `index`."""
    start = index
    if not previous_is_complete:
        start = next((at for at in range(index - 1, -1, -1) if starts_statement(tokens, at)), 0)
    later = range(max(index, start + 1), len(tokens))
    return range(start, next((at for at in later if starts_statement(tokens, at)), len(tokens)))


def has_lexer_error(tokens: list[Token]) -> bool:
    """Whether the lexer has already reported an error among the tokens."""
    return any(token.type == INVALID_TOKEN for token in tokens)


def names_defined(skipped: list[Token]) -> set[str]:
    """The names that a skipped statement may have been meant to define, also in another language's way."""
    if skipped and skipped[0].type == "FOR":
        names = list(takewhile(lambda token: token not in ("in", "of", "{"), skipped[1:]))
    elif skipped and (skipped[0] in _DEFINING_WORDS or skipped[1:2] == ["("]):
        names = list(takewhile(lambda token: token not in ("=", ")", ":", "{"), skipped))
    else:
        names = []
    return {str(token) for token in names if token.isidentifier()}


def replacement_tokens(source: Source, before: list[Token], skipped: list[Token]) -> list[Token]:
    """Tokens that open and close as many blocks as the skipped ones did."""
    depth, opened = _brace_balance(before), _brace_balance(skipped)
    if not skipped or (not opened and skipped[0].type not in ("RUBRIC", "FOR", "IF")):
        return []
    if opened < 0:
        words = [("RBRACE", "}")] * min(-opened, depth)
    elif opened == 0 and any(token.type == "LBRACE" for token in skipped):
        words = []
    elif depth == 0:
        words = [("RUBRIC", "rubric"), ("STRING", '"?"'), ("LBRACE", "{")]
    else:
        words = [("IF", "if"), ("TRUE", "true"), ("LBRACE", "{")]
    return [make_token(kind, text, span_of(source, skipped[-1])) for kind, text in words]


def missing_braces(source: Source, tokens: list[Token]) -> list[Token]:
    """The braces that the text still lacks at its end."""
    return [make_token("RBRACE", "}", span_of(source, tokens[-1])) for _ in range(_brace_balance(tokens))]


def _brace_balance(tokens: list[Token]) -> int:
    return sum((token.type == "LBRACE") - (token.type == "RBRACE") for token in tokens)
