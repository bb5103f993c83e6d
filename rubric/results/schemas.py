"""JSON Schemas for one line of a dump, a results file and a votes file. All allow additional keys."""

from collections.abc import Callable

import msgspec

from rubric.judging.storage import votes_file
from rubric.model.lenient_fields import ALSO_ACCEPTS
from rubric.model.native_row import NativeRow
from rubric.results.model import Result
from rubric.support import jsontext
from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import Json, JsonObject

# A row needs one of these keys, with a value that is not null.
_CONTENT_TYPES = {"messages": "array", "effects": "object", "error": "string"}


def schema_of(name: str) -> JsonObject:
    """Return the schema with this name. Raises `RubricError` for an unknown name."""
    if name not in SCHEMAS:
        raise RubricError(f"unknown schema `{name}`", suggest(name, SCHEMAS))
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **jsontext.plain(SCHEMAS[name]())}


def _episode_schema() -> JsonObject:
    definitions = _expand_also_accepts(msgspec.json.schema(NativeRow)["$defs"])
    row: JsonObject = definitions.pop(NativeRow.__name__)
    content = [
        {"required": [key], "properties": {key: {"type": kind}}} for key, kind in _CONTENT_TYPES.items()
    ]
    return row | {"title": "Episode", "anyOf": content, "$defs": definitions}


def _expand_also_accepts(schema: Json) -> Json:
    """Replace each `also_accepts` marker by a choice between the field's own type and the other one."""
    if isinstance(schema, list):
        return [_expand_also_accepts(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    own = {key: _expand_also_accepts(value) for key, value in schema.items() if key != ALSO_ACCEPTS}
    if ALSO_ACCEPTS not in schema:
        return own
    description = {"description": own.pop("description")} if "description" in own else {}
    other = schema[ALSO_ACCEPTS]
    return description | {"anyOf": [*own.get("anyOf", [own]), *other.get("anyOf", [other])]}


def _result_schema() -> JsonObject:
    return Result.model_json_schema() | {"description": "One line of a results file."}


def _votes_schema() -> JsonObject:
    line_types = votes_file.Header, votes_file.VotesRecord
    lines, definitions = msgspec.json.schema_components(line_types)
    header, record = (definitions[line_type.__name__] for line_type in line_types)
    header["properties"] |= {"kind": {"const": votes_file.KIND}, "format": {"const": votes_file.FORMAT}}
    header["required"] = ["kind", *header["required"]]
    record["properties"]["question"]["description"] = "The key that `--replay` uses to look the votes up."
    description = "One line of a votes file. The first is the header, and each later one is a question."
    return {"title": "Votes", "description": description, "anyOf": list(lines), "$defs": definitions}


SCHEMAS: dict[str, Callable[[], JsonObject]] = {
    "episode": _episode_schema,
    "result": _result_schema,
    "votes": _votes_schema,
}
