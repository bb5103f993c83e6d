"""Replaces credentials in place: text of a known shape, and values under a secret name.

`rubric.support.secrets` builds on this, to hide a named value wherever else its episode repeats it.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from rubric.support.cell import Cell

REDACTED = "[redacted]"

_MIN_CREDENTIAL_LENGTH = 12
_KEY_CHAR = r"[A-Za-z0-9_\-]"
# Each pattern runs only on text that contains its marker: searching for a substring is far cheaper.
_PATTERNS = [
    (marker, re.compile(pattern))
    for marker, pattern in [
        ("sk-", rf"(?<![A-Za-z0-9])sk-{_KEY_CHAR}{{16,}}"),
        ("gsk_", r"\bgsk_[A-Za-z0-9]{16,}"),
        ("k_live_", r"\b[sr]k_live_[A-Za-z0-9]{16,}"),
        ("k_test_", r"\b[sr]k_test_[A-Za-z0-9]{16,}"),
        ("AIza", rf"AIza{_KEY_CHAR}{{30,}}"),
        ("IA", r"A(?<!\wA)[KS]IA[A-Z0-9]{16}\b"),
        ("hf_", r"\bhf_[A-Za-z0-9]{30,}"),
        ("gh", r"gh(?<!\wgh)[pousr]_[A-Za-z0-9_]{30,}"),
        ("github_pat_", r"github_pat_[A-Za-z0-9_]{30,}"),
        ("xox", rf"\bxox[abprs]-{_KEY_CHAR}{{10,}}"),
        ("xai-", r"\bxai-[A-Za-z0-9]{30,}"),
        ("nvapi-", rf"\bnvapi-{_KEY_CHAR}{{30,}}"),
        ("eyJ", rf"\beyJ{_KEY_CHAR}{{10,}}\.eyJ{_KEY_CHAR}{{10,}}\.{_KEY_CHAR}{{10,}}"),
        ("earer ", r"(?<=[Bb]earer )[A-Za-z0-9._~+/=\-]{16,}"),
        ("://", r"(?<=://)[^\s/:@]{1,200}:[^\s/@]{1,500}(?=@)"),
        ("key=", rf"(?:(?<=[?&]key=)|(?<=api[_-]key=)|(?<=apikey=)){_KEY_CHAR}{{12,}}"),
        ("PRIVATE KEY", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"),
    ]
]
# These markers occur in ordinary words, so a long text is searched for more of their patterns.
_COMMON_MARKERS = {"gh": "gh[pousr]_", "IA": "A[KS]IA"}
_JSON_ESCAPE = re.compile(r"\\(?:u[0-9a-f]{4}|.)")
# These decide what rubrics and the judge are shown, and so the keys of questions: the list cannot grow.
SECRET_WORDS = (
    "api_?keys?|(?:access|secret|private|subscription|license)_?key(?:_id)?|secrets?|passw(?:or)?d"
    "|credentials?|authorization|cookie|token"
)
_SECRET_NAME = re.compile(rf"(?:^|_)(?:{SECRET_WORDS})$(?<![be]os_token)(?<!pad_token)(?<!stop_token)")


def redact(text: str) -> str:
    """Replace whatever matches the pattern of a well-known kind of credential."""
    if len(text) >= _MIN_CREDENTIAL_LENGTH:
        for marker, pattern in _PATTERNS:
            if marker in text:
                text = pattern.sub(REDACTED, text)
    return text


def redact_strings(value: Any) -> Any:
    """A copy of JSON data with `redact` applied to every key and string."""
    return rewrite(value, redact, redact)


def json_may_hold_credential(encoded: bytes) -> bool:
    """False if `redact_strings` would change nothing in this JSON. Far cheaper than calling it."""
    if not _marker_search()(encoded):
        return False
    # The `n` of an escaped line break must not look like the start of the word that follows it.
    text = _JSON_ESCAPE.sub("~", encoded.decode())
    return any(marker in text and pattern.search(text) for marker, pattern in _PATTERNS)


@cache
def _marker_search() -> Callable[[bytes], object]:
    """Finds any marker in one pass, which on a whole result is eight times as fast as a search for each."""
    import re2

    markers = (_COMMON_MARKERS.get(marker, re.escape(marker)) for marker, _ in _PATTERNS)
    search: Callable[[bytes], object] = re2.compile("|".join(markers).encode()).search
    return search


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a key of this name holds a credential, as `api_key` and `dbPassword` do."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    return bool(_SECRET_NAME.search(words))


def scrub(value: Any) -> Any:
    """A copy of JSON data without credentials, found by their pattern or by the key that holds them."""
    return rewrite(value, redact, is_secret=_is_secret_entry)


def _is_secret_entry(key: str, item: object) -> bool:
    return (
        isinstance(item, str | list | dict) and bool(item) and is_secret_name(key) and type(item) is not Cell
    )


def rewrite(
    value: Any,
    in_text: Callable[[str], str],
    in_key: Callable[[str], str] | None = None,
    is_secret: Callable[[str, Any], bool] | None = None,
) -> Any:
    """A copy of JSON data with its text and keys changed, and a placeholder for each secret entry's value."""
    if isinstance(value, str):
        return in_text(value)
    if isinstance(value, dict):
        return {
            in_key(key) if in_key and isinstance(key, str) else key: REDACTED
            if is_secret and is_secret(key, item)
            else rewrite(item, in_text, in_key, is_secret)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [rewrite(item, in_text, in_key, is_secret) for item in value]
    return value
