"""Finds the parts of a JSON Schema that validation ignores, and that therefore pass every value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import OSA

from rubric.support.jsontext import Json

# The keywords and formats of drafts 4 to 2020-12.
_HOLDS_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains", "propertyNames"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems"),
    *("additionalProperties", "unevaluatedProperties"),
}
_HOLDS_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies"}
_DEFINITIONS = {"$defs", "definitions"}
_RULES = {
    *_HOLDS_SCHEMAS,
    *_HOLDS_NAMED_SCHEMAS,
    *("type", "enum", "const", "format", "pattern", "required", "dependentRequired", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties"),
    *("$ref", "$dynamicRef", "$recursiveRef"),
}
_ANNOTATIONS = {
    *_DEFINITIONS,
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "contentSchema"),
}
_FORMATS = {
    *("date", "time", "date-time", "duration", "email", "idn-email", "hostname", "idn-hostname", "regex"),
    *("ipv4", "ipv6", "uri", "uri-reference", "uri-template", "iri", "iri-reference", "uuid"),
    *("json-pointer", "relative-json-pointer"),
}
# Many real words are one edit from a shorter name, as `note` is from `not`.
_MIN_MISSPELT_LENGTH = 4


class IgnoredPart(NamedTuple):
    """A `keyword` or a `format` of no draft. `meant` is the name that it is a misspelling of, if any."""

    kind: str
    name: str
    meant: str | None


def ignored_parts(schema: Json) -> Iterator[IgnoredPart]:
    """Extensions, whose names start with `x-`, are not among them."""
    if type(schema) is list:
        for item in schema:
            yield from ignored_parts(item)
    for key, value in schema.items() if type(schema) is dict else ():
        if key in _HOLDS_SCHEMAS:
            yield from ignored_parts(value)
        elif key in _HOLDS_NAMED_SCHEMAS or key in _DEFINITIONS:
            yield from ignored_parts(list(value.values()) if type(value) is dict else None)
        elif key == "format" and isinstance(value, str) and value not in _FORMATS:
            yield IgnoredPart("format", value, _meant(value, _FORMATS))
        elif key not in _RULES and key not in _ANNOTATIONS and not key.startswith("x-"):
            yield IgnoredPart("keyword", key, _meant(key, _RULES))


def _meant(name: str, known: set[str]) -> str | None:
    """The known name that differs only in case and punctuation, or by one edit besides."""
    distances = {each: OSA.distance(_letters(name), _letters(each), score_cutoff=1) for each in sorted(known)}
    closest = min(distances, key=distances.__getitem__)
    return closest if distances[closest] <= (len(_letters(closest)) >= _MIN_MISSPELT_LENGTH) else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
