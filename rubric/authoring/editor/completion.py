"""Completion: the keywords, names, fields and tools that can be written at the cursor."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as Kind

from rubric.authoring.editor import glossary, partial_parse
from rubric.authoring.editor.cursor_lookup import event_fields, origin_of, visible_functions, visible_names
from rubric.authoring.editor.documents import OpenDocument
from rubric.authoring.editor.partial_parse import PartialParse
from rubric.authoring.editor.vocabulary import Vocabulary
from rubric.language import syntax as ast
from rubric.language.checker import FINDING_CODES, STATUSES
from rubric.language.field_paths import string_literal
from rubric.language.meanings import ExpectedCalls
from rubric.support.display import one_line

_KEYWORDS = (
    *("rubric", "import", "let", "required", "scored", "diagnostic", "hidden", "for", "if", "else"),
    *("pass if", "example", "expect", "waive", "on", "because", "and", "or", "not", "in", "where", "steps"),
)
_WORD = re.compile(r"\w*")


class Suggestion(NamedTuple):
    text: str
    kind: Kind
    detail: str = ""
    help: str = ""


class Completion(NamedTuple):
    """Each suggestion replaces the text from `start` to the cursor."""

    start: int
    suggestions: list[Suggestion]


def complete(document: OpenDocument, offset: int, vocabulary: Vocabulary) -> Completion:
    text = document.text
    start, end = offset - _word_length(text[:offset][::-1]), offset + _word_length(text[offset:])
    open_string = partial_parse.string_before(text, offset)
    if open_string is None and partial_parse.is_in_comment(text[:offset]):
        return Completion(start, [])
    if open_string is not None and not partial_parse.is_in_braces(open_string):
        parsed = partial_parse.parse_at_cursor(document, start, end, open_string)
        return Completion(
            offset - len(open_string.partition('"')[2]),
            list(_string_suggestions(parsed, vocabulary)) if parsed else [],
        )
    if text[start - 1 : start] == ".":
        parsed = partial_parse.parse_at_cursor(document, start, end, open_string)
        return Completion(start, list(_field_suggestions(parsed, vocabulary)) if parsed else [])
    if open_string is None and (words := _keywords(text[:start])) is not None:
        return Completion(start, words)
    parsed = partial_parse.parse_at_cursor(document, start, end, open_string)
    return Completion(start, list(_value_suggestions(document, parsed)))


def _word_length(text: str) -> int:
    return len(_WORD.findall(text[:200])[0])


def _keyword_suggestions(words: Iterable[str]) -> list[Suggestion]:
    helps = glossary.KEYWORDS | glossary.MODIFIERS
    return [Suggestion(word, Kind.Keyword, help=helps.get(word.split()[0], "")) for word in words]


def _keywords(before: str) -> list[Suggestion] | None:
    """The keywords that can follow the text, or None where an expression is expected."""
    tokens = partial_parse.tokens_in(before)
    accepted = partial_parse.accepted_after(tokens)
    last = [token.type for token in tokens[-2:]]
    if last == ["PASS", "IF"]:
        return _keyword_suggestions(["score"])
    if "LSQB" in accepted and "NUMBER" in accepted:
        return None
    if "NAME" not in accepted:
        return _keyword_suggestions(word for word in _KEYWORDS if word.split()[0].upper() in accepted)
    if "COLON" in accepted and "AND" not in accepted:
        return _keyword_suggestions(
            word for word in glossary.MODIFIERS if word not in partial_parse.last_statement(tokens)
        )
    if last[-1] == "WAIVE":
        return _keyword_suggestions(FINDING_CODES)
    if last[-1] == "EXPECT" or last == ["EXPECT", "STRING"]:
        return _keyword_suggestions([*STATUSES, "score"])
    if last == ["STRING", "LBRACE"]:
        return _keyword_suggestions(["episode"])
    return _keyword_suggestions(["id", "expect"] if "EXPECT" in accepted and "RBRACE" in accepted else [])


def _value_suggestions(document: OpenDocument, parsed: PartialParse | None) -> Iterator[Suggestion]:
    user_names = visible_names(parsed.program.files[-1], parsed.enclosing) if parsed else {}
    user_functions = visible_functions(parsed.program.files[-1], parsed.enclosing) if parsed else {}
    functions = {name: each for name, each in document.functions.items() if name not in user_functions}
    match parsed.enclosing[-2] if parsed else None:
        case ast.Call(function=word, arguments=arguments, options=given) if word.text in functions:
            signature = functions[word.text].signature
            required = sum(not parameter.optional for parameter in signature.parameters)
            used = {option.name.text for option in given}
            for option in signature.options if len(arguments) > required else ():
                if option.name not in used:
                    yield Suggestion(f"{option.name}=", Kind.Property, option.takes.value, option.help)
    for name, binder in user_names.items():
        if isinstance(binder, ast.Let):
            yield Suggestion(name, Kind.Variable, one_line(binder.value.span.text, 60), _comment(binder))
        else:
            yield Suggestion(name, Kind.Variable)
    for name, definition in user_functions.items():
        yield Suggestion(name, Kind.Function, glossary.heading(definition), _comment(definition))
    for name, help in glossary.NAMES.items():
        if name not in user_names:
            yield Suggestion(name, Kind.Module, help=help)
    for name, function in functions.items():
        yield Suggestion(name, Kind.Function, str(function.signature), function.signature.help)
    yield from (Suggestion(name, Kind.Function, help=help) for name, help in glossary.QUANTIFIERS.items())
    yield from _keyword_suggestions(["not", "true", "false", "null"])


def _comment(definition: ast.Node) -> str:
    return "\n".join(line.lstrip("# ") for line in glossary.comment_above(definition))


def _accessors(parsed: PartialParse, vocabulary: Vocabulary) -> dict[str, str]:
    """The accessors that can follow the expression before the cursor, each with its description."""
    access = parsed.enclosing[-2]
    if not isinstance(access, ast.Access):
        return {}
    origin = origin_of(access.base, parsed.program)
    is_episode = origin and origin.path == "episode"
    known = glossary.EPISODE_KEYS if is_episode else event_fields(access.base, parsed.program)
    return {f".{name}": "" for name in known} | (vocabulary.accessors_after(*origin) if origin else {})


def _field_suggestions(parsed: PartialParse, vocabulary: Vocabulary) -> Iterator[Suggestion]:
    """Keys that need quotes are offered after `["`."""
    for accessor, detail in _accessors(parsed, vocabulary).items():
        if accessor.startswith("."):
            yield Suggestion(accessor[1:], Kind.Field, detail)


def _string_suggestions(parsed: PartialParse, vocabulary: Vocabulary) -> Iterator[Suggestion]:
    *_, parent, literal = parsed.enclosing
    if isinstance(parent, ast.Access) and parent.key is literal:
        for accessor, detail in _accessors(parsed, vocabulary).items():
            yield Suggestion(accessor[1:] if accessor.startswith(".") else accessor[2:-2], Kind.Field, detail)
    elif _expects_tool_name(parsed):
        for name, detail in vocabulary.tools.items():
            yield Suggestion(string_literal(name)[1:-1], Kind.Value, detail)


def _names_expected_call(parsed: PartialParse) -> bool:
    """Whether the cursor's string is an expected call, or the `name` of one."""
    *outer, item = parsed.enclosing
    match outer[-1]:
        case ast.MapOf(keys=keys, values=values) if any(
            value is item and isinstance(key, ast.Literal) and key.value == "name"
            for key, value in zip(keys, values, strict=True)
        ):
            outer.pop()
    match outer[-2:]:
        case [ast.Call(arguments=[_, expected, *_]) as call, ast.ListOf() as items] if items is expected:
            return isinstance(parsed.program.meaning(call), ExpectedCalls)
    return False


def _expects_tool_name(parsed: PartialParse) -> bool:
    """Whether the cursor's string is compared with a call's name, or is in a list that a `let` defines."""
    if _names_expected_call(parsed):
        return True
    match [node for node in parsed.enclosing[:-1] if not isinstance(node, ast.ListOf)][-1]:
        case ast.Compare(left=left, right=right):
            compared = [left, right]
        case ast.Call(arguments=arguments):
            compared = arguments[:1]
        case ast.Let(value=ast.ListOf()):
            return True
        case _:
            return False
    origins = (origin_of(side, parsed.program) for side in compared)
    return any(origin and origin.path == "calls.name" for origin in origins)
