"""All text passes through here on its way into the HTML report, and is redacted.

Results from older releases or other tools may hold credentials, and so may the dumps that are read again.
"""

import json

from rubric.model.unknown import Unknown
from rubric.support.display import printable
from rubric.support.jsontext import Json
from rubric.support.redaction import scrub


def page_text(text: str) -> str:
    """Redact credentials and escape control characters, for both the HTML report's markup and its data."""
    return printable(text.replace("\r\n", "\n"))


def json_text(value: Json, separator: str = "\n") -> str:
    """Turn JSON data into text, hiding the values whose keys name a credential, which `page_text` cannot see.

    An object becomes `key: value` entries. Strings in those are not quoted or escaped, so that the HTML can
    find the judge's quotes in them.
    """
    value = scrub(value)
    if isinstance(value, dict):
        return separator.join(f"{key}: {_inline(item)}" for key, item in value.items())
    return "" if value is None else _inline(value)


def _inline(value: Json) -> str:
    if isinstance(value, Unknown):
        return f"[{value.reason}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_not_json)


def _not_json(value: object) -> str:
    return _inline(value) if isinstance(value, Unknown) else str(value)
