"""Parses text into a syntax tree. After a syntax error it skips that statement, and goes on."""

from typing import NamedTuple

from lark import Token, Tree, UnexpectedToken

from rubric.language import limits, recovery
from rubric.language.builder import TreeBuilder
from rubric.language.grammar import grammar
from rubric.language.mistakes import Mistake
from rubric.language.source import Source, Span
from rubric.language.syntax import Expression, File, FunctionDefinition, Import, Invalid, Let, RubricBlock
from rubric.language.tokens import lex, make_token, span_of, tokenize

_TopLevel = list[Import | Let | FunctionDefinition | RubricBlock]


class _ParseFailure(NamedTuple):
    """The index of the token that the parser rejected, and the token types that it would have accepted."""

    at: int
    accepted: set[str]


def parse(source: Source, mistakes: list[Mistake]) -> File:
    """Returns the statements that could be parsed, and adds the errors in the others to `mistakes`."""
    found: list[Mistake] = []
    tokens = tokenize(Span(source, 0, len(source.text)), found)
    file = File(source, [])
    has_skipped = False
    for _ in range(limits.SYNTAX_MISTAKES):
        outcome = _feed(source, tokens, "file", found)
        if isinstance(outcome, Tree):
            if _check_nesting(source, outcome, found):
                builder = TreeBuilder[_TopLevel](source, found, _parse_embedded)
                file.statements = builder.transform(outcome)
            break
        index, accepted = outcome
        continues = recovery.continues_expression(source, tokens, index, accepted)
        between_statements = "LET" in accepted and not continues
        statement = recovery.statement_around(tokens, index, between_statements)
        before, skipped, after = (
            tokens[: statement.start],
            tokens[statement.start : statement.stop],
            tokens[statement.stop :],
        )
        # Once a statement has been skipped, unbalanced braces may be a result of the recovery itself.
        is_brace_error = between_statements and (not skipped or skipped[0].type in ("RBRACE", "RUBRIC"))
        if not recovery.has_lexer_error(skipped) and not (has_skipped and is_brace_error):
            found.append(recovery.describe_error(source, tokens, index, accepted))
        has_skipped = True
        file.assumed |= recovery.names_defined(skipped)
        if between_statements and (not skipped or (skipped[0].type == "RUBRIC" and "RUBRIC" not in accepted)):
            tokens = before + recovery.missing_braces(source, before) + skipped + after
        else:
            tokens = before + recovery.replacement_tokens(source, before, skipped) + after
    mistakes += found
    return file


def _parse_embedded(span: Span, mistakes: list[Mistake]) -> Expression:
    """The expression between an f-string's braces."""
    tokens = tokenize(span, mistakes)
    if not tokens:
        mistakes.append(
            Mistake("these braces are empty", span, "write `{{` and `}}` for braces in an f-string")
        )
        return Invalid(span)
    outcome = _feed(span.source, tokens, "expr", mistakes)
    if not isinstance(outcome, Tree):
        if not recovery.has_lexer_error(tokens):
            mistake = recovery.describe_error(span.source, tokens, *outcome)
            hint = "put one expression in the braces; write `{{` for a literal brace"
            if mistake.span.text == ":" and tokens[0].type != "STRING":
                hint += ", and `round(x, 2)` to shorten a number"
            mistakes.append(mistake._replace(help=hint))
    elif _check_nesting(span.source, outcome, mistakes):
        return TreeBuilder[Expression](span.source, mistakes, _parse_embedded).transform(outcome)
    return Invalid(span)


def _feed(
    source: Source, tokens: list[Token], start: str, mistakes: list[Mistake]
) -> Tree[Token] | _ParseFailure:
    parser = grammar().parse_interactive(start=start)
    for index, token in enumerate(tokens):
        try:
            parser.feed_token(token)
        except UnexpectedToken:
            accepted = _accepted_after(tokens[:index], start) if token != "=" else parser.accepts()
            equals = next(lex("==")).type
            if token == "=" and equals in accepted and _means_equality(tokens, index):
                span = span_of(source, token)
                mistakes.append(Mistake("`=` is not a comparison operator", span, "write `==`"))
                tokens[index] = make_token(equals, "==", span)
                parser.feed_token(tokens[index])
            elif index and token.type != "LBRACE" and _took_keyword_for_name(tokens, index, start):
                return _ParseFailure(index - 1, _accepted_after(tokens[: index - 1], start))
            else:
                return _ParseFailure(index, accepted)
    try:
        tree: Tree[Token] = parser.feed_eof(tokens[-1] if tokens else None)
    except UnexpectedToken:
        return _ParseFailure(len(tokens), _accepted_after(tokens, start))
    return tree


def _means_equality(tokens: list[Token], index: int) -> bool:
    """Whether an `=` was meant as `==`. It was not in `=>`, `=<` or `pass if score = 1`."""
    is_threshold = tokens[max(0, index - 3) : index] == ["pass", "if", "score"]
    return not is_threshold and tokens[index + 1 : index + 2] not in (["<"], [">"])


def _took_keyword_for_name(tokens: list[Token], index: int, start: str) -> bool:
    """After an unfinished expression, the next `required` parses as a name, and only its string fails."""
    return recovery.starts_statement(tokens, index - 1) and "LET" not in _accepted_after(
        tokens[: index - 1], start
    )


def _accepted_after(tokens: list[Token], start: str) -> set[str]:
    # A new parser, since one that rejected a token may already have reduced on it.
    parser = grammar().parse_interactive(start=start)
    for token in tokens:
        parser.feed_token(token)
    accepted: set[str] = parser.accepts()
    return accepted


def _check_nesting(source: Source, tree: Tree[Token], mistakes: list[Mistake]) -> bool:
    level = [tree]
    for _ in range(limits.NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
        if not level:
            return True
    deepest = next((node.meta for node in level if not node.meta.empty), tree.meta)
    span = Span(source, deepest.start_pos, deepest.end_pos)
    mistakes.append(Mistake(f"this is nested more than {limits.NESTING} levels deep", span, "flatten it"))
    return False
