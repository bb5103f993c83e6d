"""Reading and writing JSON: with msgspec, and with the standard library for what msgspec rejects."""

import json
import math
import re
from contextlib import suppress
from typing import Any

import msgspec

from rubric.support.cell import Cell, cell_as_json
from rubric.support.errors import RubricError
from rubric.support.redaction import redact_strings

# Users' own JSON, whose shape only they know.
Json = Any
JsonObject = dict[str, Json]

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder(enc_hook=cell_as_json).encode
# A terminal would act on the C1 controls, and `str.splitlines()` would cut a row at U+2028 and U+2029.
_NEEDS_ESCAPE = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")


def loads(text: bytes | str) -> Json:
    """Also reads NaN, lone surrogates and raw control characters. Raises ValueError, and nothing else."""
    try:
        try:
            return _decode(text)
        except (msgspec.DecodeError, UnicodeError):
            return json.loads(text, strict=False)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def dumps(value: object) -> bytes:
    """One line of standard JSON in UTF-8. NaN and the infinities become null."""
    try:
        line = _encode(value)
    except UnicodeEncodeError:
        return json.dumps(_without_nan(value), separators=(",", ":")).encode()
    # Looking for single bytes first is many times faster than the pattern.
    if 0xC2 in line or 0xA8 in line or 0xA9 in line:
        return _NEEDS_ESCAPE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), line)
    return line


def pretty(value: object, indent: int | None = 2) -> str:
    """What `--json` prints. It is redacted, and ASCII so that no control character reaches a terminal."""
    return json.dumps(redact_strings(_without_nan(value)), indent=indent)


def plain(value: object) -> Json:
    """A caller's Python data as the JSON data that a dump of it would hold: tuples as lists, keys as text."""
    # Several times faster, but right only for data that is plain already: it would turn NaN into null.
    with suppress(TypeError, ValueError, RecursionError, OverflowError):
        if (copy := _decode(msgspec.json.encode(value))) == value:
            return copy
    try:
        return json.loads(json.dumps(value, default=_as_json))
    except (TypeError, ValueError, RecursionError) as error:
        raise RubricError(f"this is not JSON data: {error}") from None


def _as_json(value: object) -> Json:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    # NumPy's arrays and scalars, then dates, dataclasses, sets and the like.
    return value.tolist() if hasattr(value, "tolist") else msgspec.to_builtins(value)


def _without_nan(value: object) -> Json:
    if isinstance(value, msgspec.Struct):
        value = msgspec.to_builtins(value, enc_hook=cell_as_json)
    if type(value) is Cell:
        return cell_as_json(value)
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
