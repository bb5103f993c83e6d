"""Messages and hints for names and fields that the checker cannot resolve."""

import re
from collections.abc import Iterable, Mapping

from rubric.language.mistakes import Mistake
from rubric.language.scope import Scope
from rubric.language.shapes import BUILT_IN, STREAM_FIELDS, Kind, Shape
from rubric.language.signatures import Signature
from rubric.language.source import Span
from rubric.support.errors import nearest, suggest

_PLACEHOLDER = re.compile(r"(?<!\{)\{(\w++)(?:[.\[][^{}\s]*+)?\}")
_FROM_OTHER_LANGUAGES = {"True": "true", "False": "false", "None": "null"}
_FIELD_SYNONYMS = {
    "content": "text",
    "message": "text",
    "tool": "name",
    "output": "result",
    "arguments": "args",
    "role": "speaker",
}


def unknown_name(name: str, span: Span, scope: Scope, signatures: Mapping[str, Signature]) -> Mistake:
    if scope.find_function(name):
        return Mistake(f"`{name}` is a function", span, f"call it as `{name}(…)`")
    if name in signatures:
        return Mistake(f"`{name}` is a function", span, f"call it as `{signatures[name]}`")
    current = scope.find(".")
    suggestion = _FROM_OTHER_LANGUAGES.get(name) or nearest(name, {*BUILT_IN, *scope.names()})
    if current and name in STREAM_FIELDS.get(current.shape.stream or "", ()):
        suggestion = f".{name}"
    if name == "score":
        hint = "a minimum score is a statement of its own: `pass if score >= 0.7`"
    elif current and _is_loop_variable_of(name, current.binder.span):
        hint = f"after `where`, the current item is `.`, so write `.field` for `{name}.field`"
    elif suggestion:
        hint = f"did you mean `{suggestion}`?"
    else:
        hint = f"define it above with `let`, put text in quotes, or read one of {', '.join(BUILT_IN)}"
    noun = "stream" if suggestion in BUILT_IN and BUILT_IN[suggestion].is_many else "name"
    return Mistake(f"unknown {noun} `{name}`", span, hint)


def _is_loop_variable_of(name: str, collection: Span) -> bool:
    """Whether `for NAME in` comes right before the collection."""
    before = collection.source.text[max(0, collection.start - 200) : collection.start]
    return before.split()[-3:] == ["for", name, "in"]


def scalar_field_hint(owner: Shape, name: str | None, signatures: Mapping[str, Signature]) -> str:
    if name in signatures:
        return f"`{name}` is a function; call it as `{signatures[name or '']}`"
    return "read JSON text with `json(…)` first" if owner.kind is Kind.TEXT else "remove the field"


def event_field_hint(owner: Shape, name: str, fields: Iterable[str]) -> str | None:
    synonym = _FIELD_SYNONYMS.get(name, "")
    if owner.stream == "calls" and synonym not in fields and not nearest(name, fields):
        return f"a call's arguments are under `args`, as in `.args.{name}`"
    return suggest(synonym if synonym in fields else name, fields)


def unfilled_placeholders(value: object, span: Span, scope: Scope) -> list[Mistake]:
    """A warning for an f-string that lacks its `f`: a search for it finds nothing, and passes under `not`."""
    if not isinstance(value, str) or not span.text.startswith('"'):
        return []
    for match in _PLACEHOLDER.finditer(value):
        if match[1] in ("task", "meta", "episode") or scope.find(match[1]):
            hint = 'write `f"…"` to insert the value, or `r"…"` to keep the braces'
            return [
                Mistake(
                    f"`{match[0][:60]}` is plain text, because the `f` prefix is missing",
                    span,
                    hint,
                    "warning",
                )
            ]
    return []
