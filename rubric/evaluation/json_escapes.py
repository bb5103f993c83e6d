"""Decodes the escapes in text that contains JSON, so that a search finds what the JSON says.

The text is not parsed, so it may be cut short at either end, or have other text around it.
"""

import json
import re
from functools import lru_cache

# JSON inside a JSON string doubles its backslashes, so real text is only a few levels deep.
_MAX_LEVELS = 8
# Other text has backslashes of its own, as in `C:\new`.
_HOLDS_JSON = re.compile(r'\A\s*+["[]|[{[]\s*+\\*+"|"\s*+:')
_ESCAPES = re.compile(r'(?:\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})++')
# All that lies between two unescaped quotes, if it has an escape.
_ESCAPED_STRING = re.compile(r'(?<![^"])[^"\\]*+(?:\\.[^"\\]*+)++', re.DOTALL)


# Many checks search the same result.
@lru_cache(maxsize=32)
def unescaped(text: str) -> str:
    """The text with its JSON escapes decoded, at any level of nesting. Other text is unchanged."""
    return _decode(text, _MAX_LEVELS)


def _decode(text: str, levels: int) -> str:
    if not levels or "\\" not in text or not _HOLDS_JSON.search(text):
        return text
    return _ESCAPED_STRING.sub(lambda string: _decode(_decode_string(string[0]), levels - 1), text)


def _decode_string(content: str) -> str:
    try:
        return str(json.loads(f'"{content}"'))
    except ValueError:
        return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), content)
