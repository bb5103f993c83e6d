"""`matches_schema`: a value is valid under a JSON Schema."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from rubric.evaluation.descriptions import show
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.functions.schema_keywords import IgnoredPart, ignored_parts
from rubric.evaluation.python_values import nested_unknown
from rubric.evaluation.redaction import truncate, unless_secret
from rubric.evaluation.values import ABSENT, Truth, kind_of, scalars
from rubric.language import syntax as ast
from rubric.language.meanings import FormTest
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.model.unknown import Unknown
from rubric.support.cell import Cell, value_of
from rubric.support.jsontext import Json

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

_Path = tuple[str | int, ...]
_TEXT_KEYWORDS = {"required", "pattern", "format", "title", "description", "$id", "$comment"}
_IGNORED_HINTS = {
    "keyword": "put an object's fields under `properties`, and start the name of an extension with `x-`",
    "format": "use `pattern`, or a standard format such as `date-time`, `email` or `uri`",
}


def matches_schema(_: Frame, value: Json, schema: Json) -> Truth:
    error = _first_error(value, schema)
    return error if isinstance(error, Unknown) else error is None


def _first_error(value: Json, schema: Json) -> "ValidationError | Unknown | None":
    if (unknown := nested_unknown([value, schema])) is not None:
        return unknown
    validator = _validator(schema)
    if isinstance(validator, Unknown):
        return validator
    try:
        data = _instance(value, set())
        # Refuses NaN, the infinities and lone surrogates, which the library would let through.
        json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
        if any(type(scalar) is Cell for scalar in scalars(value)):
            data = _instance(value, set(_mistyped_paths(validator.iter_errors(data))))
        return None if validator.is_valid(data) else next(validator.iter_errors(data))
    except ValueError as error:
        return Unknown("unreadable_content", f"the value cannot be validated: {truncate(str(error))}")


def _instance(value: Json, as_text: set[_Path], path: _Path = ()) -> Json:
    """Plain JSON data. A cell is its number or truth value, unless its path is in `as_text`."""
    if type(value) is dict:
        return {k: _instance(item, as_text, (*path, k)) for k, item in value.items() if item is not ABSENT}
    if type(value) is list:
        items = (item for item in value if item is not ABSENT)
        return [_instance(item, as_text, (*path, index)) for index, item in enumerate(items)]
    return str(value) if type(value) is Cell and path in as_text else value_of(value)


def _mistyped_paths(errors: Iterable["ValidationError"]) -> Iterator[_Path]:
    """Where a cell's text may be what is wanted. Not after `minimum` and the like, which any text passes."""
    for error in errors:
        if error.kind.name in ("type", "enum", "const"):
            yield tuple(error.instance_path)
        for branch in getattr(error.kind, "context", ()):
            yield from _mistyped_paths(branch)


def _plain_schema(schema: Json, keyword: str = "") -> Json:
    """Plain JSON data, in which each cell has the type that its keyword needs."""
    if type(schema) is dict:
        if type(schema.get("const")) is Cell and "enum" not in schema:
            schema = {key: item for key, item in schema.items() if key != "const"} | {
                "enum": [schema["const"]]
            }
        return {key: _plain_schema(item, key) for key, item in schema.items()}
    if type(schema) is list:
        texts = [str(item) for item in schema if type(item) is Cell and keyword == "enum"]
        return [_plain_schema(item, keyword) for item in schema] + texts
    return str(schema) if type(schema) is Cell and keyword in _TEXT_KEYWORDS else value_of(schema)


def _validator(schema: Json) -> "Validator | Unknown":
    if type(value_of(schema)) not in (dict, bool):
        return _bad_schema(f"it is {kind_of(schema)}, but a map is needed")
    try:
        return _compiled(json.dumps(_plain_schema(schema), allow_nan=False))
    except (TypeError, ValueError):
        return _bad_schema("a part of it is missing or NaN")


@lru_cache(maxsize=256)
def _compiled(schema: str) -> "Validator | Unknown":
    import jsonschema_rs

    parsed = json.loads(schema)
    if misspelt := next((part for part in ignored_parts(parsed) if part.meant), None):
        return _bad_schema(f"`{misspelt.name}` is not a {misspelt.kind}; did you mean `{misspelt.meant}`?")
    try:
        return jsonschema_rs.validator_for(
            parsed,
            offline=True,
            validate_formats=True,
            # The default engine backtracks. This one runs in linear time.
            pattern_options=jsonschema_rs.RegexOptions(),
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return _bad_schema(getattr(error, "message", str(error)))


def _bad_schema(reason: str) -> Unknown:
    return Unknown("bad_schema", f"bad schema: {truncate(reason, 240)}")


def _explain(_: Frame, value: Json, schema: Json) -> Explanation:
    error = _first_error(value, schema)
    assert error is not None and not isinstance(error, Unknown)
    path, rule = _written_path(error.instance_path), error.kind.name
    # The library's own message quotes the value, which may be a secret.
    details = error.kind.as_dict()
    if rule == "additionalProperties":
        expected = f"no key {show(details['unexpected'])}"
    elif len(details) == 1 and not details.keys() & {"context", "error"}:
        expected = f"{rule}: {unless_secret(path, show(*details.values()))}"
    else:
        expected = f"what `{_written_path(error.schema_path)}` allows"
    reason = f"{f'`{path}`' if path else 'the value'} violates the schema's rule `{rule}`"
    return Explanation("no_match", reason, expected, unless_secret(path, show(error.instance)))


def _written_path(path: Sequence[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return truncate("".join(parts).removeprefix("."))


def _constant(node: ast.Expression) -> Json:
    """The value of a literal. Each part that is not written out is `ABSENT`."""
    match node:
        case ast.Literal(value=value):
            return value
        case ast.ListOf(items=items):
            return [_constant(item) for item in items]
        case ast.MapOf(keys=keys, values=values):
            names = [_constant(key) for key in keys]
            parts = (_constant(value) for value in values)
            return ABSENT if ABSENT in names else dict(zip(map(str, names), parts, strict=True))
    return ABSENT


def _schema_mistakes(node: ast.Expression) -> list[Mistake]:
    schema = _constant(node)
    if ignored := dict.fromkeys(ignored_parts(schema)):
        return [_ignored_warning(part, node) for part in ignored]
    if not _is_written_out(schema) or not isinstance(fault := _validator(schema), Unknown):
        return []
    hint = "it must be a JSON Schema with no external `$ref` and no look-around in its patterns"
    return [Mistake(fault.reason, node.span, hint, "warning")]


def _ignored_warning(part: IgnoredPart, schema: ast.Expression) -> Mistake:
    message = f"`{part.name}` is not a {part.kind} of JSON Schema, and checks nothing"
    hint = f"did you mean `{part.meant}`?" if part.meant else _IGNORED_HINTS[part.kind]
    return Mistake(message, schema.span, hint, "warning")


def _is_written_out(value: Json) -> bool:
    parts = value.values() if type(value) is dict else value if type(value) is list else ()
    return value is not ABSENT and all(map(_is_written_out, parts))


MATCHES_SCHEMA = Function(
    Signature(
        "matches_schema",
        "True if the value is valid under the JSON Schema. Parse text with `json` first. No URL is fetched.",
        (
            Parameter("value", Takes.DATA),
            Parameter("schema", Takes.DATA, kinds=(Kind.MAP, Kind.TRUTH), validate=_schema_mistakes),
        ),
        meaning=FormTest(),
    ),
    matches_schema,
    explain=_explain,
)
