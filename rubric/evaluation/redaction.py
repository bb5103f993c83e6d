"""Keeps credentials out of explanations and of the judge's evidence.

Results and printed text are redacted by the shape of a credential when they leave the program. This module
does what cannot wait until then: text that is about to be cut or escaped loses its shape, and a value that
is secret because of its key's name is about to be separated from that key.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from rubric.model.unknown import Unknown
from rubric.support.cell import replace_cells
from rubric.support.jsontext import Json, JsonObject
from rubric.support.redaction import REDACTED, is_secret_name, json_may_hold_credential, redact, rewrite
from rubric.support.secrets.names import holds_a_secret, names_a_secret

MAX_LENGTH = 160
REDACTED_SETTING = Unknown("redacted_fact", "this setting was redacted as a credential; put it in `task`")

_PATH_SEPARATORS = re.compile(r'[.\[\]"]')
_TOKEN = re.compile(r'[^\s"]{0,600}')


def truncate(text: str, limit: int = MAX_LENGTH) -> str:
    """The text, redacted and cut to `limit` characters."""
    if len(text) > limit:
        # Redact first: a credential that the cut goes through would no longer be recognised.
        rest = _TOKEN.match(text, limit)
        return redact(text[: rest.end() if rest else limit])[: limit - 1] + "…"
    return redact(text)


# The same few tool names, keys and paths recur in every episode.
truncate_name = lru_cache(maxsize=1024)(truncate)


def unless_secret(path: str, text: str) -> str:
    """`text`, which shows the value at `path`, or a placeholder if a key in the path names a secret."""
    return REDACTED if _is_secret_path(path) else text


@lru_cache(maxsize=4096)
def _is_secret_path(path: str) -> bool:
    return any(map(names_a_secret, _PATH_SEPARATORS.split(path)))


def may_hide_a_secret(json_text: str, keys: Iterable[str]) -> bool:
    """Whether `truncate` could miss a secret in JSON text: under a secret key, or right after an escape."""
    return any(map(names_a_secret, keys)) or (
        "\\" in json_text and json_may_hold_credential(json_text.encode())
    )


def non_secret_items(fields: JsonObject) -> Iterator[tuple[str, Json]]:
    """The entries whose key does not name a secret."""
    return ((key, value) for key, value in fields.items() if not is_secret_name(key))


def scrubbed_json(value: object, default: Callable[[object], str]) -> str:
    """A list or map as JSON text without credentials. `default` converts what is not JSON data."""
    plain = json.loads(json.dumps(replace_cells(value), default=default))
    return json.dumps(rewrite(plain, redact, is_secret=holds_a_secret), ensure_ascii=False, sort_keys=True)


def redacted_as_unknown(value: object) -> object:
    """A copy in which text that a reader redacted is unknown.

    As text it would be found nowhere, and so would pass under `not`.
    """
    if type(value) is dict:
        return {key: redacted_as_unknown(inner) for key, inner in value.items()}
    if type(value) is list:
        return [redacted_as_unknown(inner) for inner in value]
    return REDACTED_SETTING if type(value) is str and REDACTED in value else value
