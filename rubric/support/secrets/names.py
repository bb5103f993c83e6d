"""Which names mark a value as secret, and which values are worth looking for elsewhere."""

import re
from functools import lru_cache

from rubric.support.cell import Cell, value_of
from rubric.support.redaction import REDACTED, SECRET_WORDS, is_secret_name

_PASSWORD_WORDS = "passw(?:or)?ds?|passphrases?|_pwd"
# Every secret name ends in this.
NAME_ENDING = "(?:" + re.sub(r"_\??", "[_. -]?", SECRET_WORDS) + f"|{_PASSWORD_WORDS})"

_MIN_LENGTH = 4
_MIN_WORDS_LENGTH = 12
_PASSWORD_NAME = re.compile(f"(?i)(?:{_PASSWORD_WORDS})$")
_WORDS = re.compile(r"[\W_]*(?:[^\W\d_]+[\W_]*)?|[\d.]+")
_PLACEHOLDER = re.compile(
    r"(?i:true|false|null|none|nil|undefined|str|string|\W*redacted\W*|[*x.•…\s]*)"
    r"|\$[A-Z_]+|\$?\{.*\}|\$\(.*|<[\w -]*>|%s|%\w+%"
)


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    """Wider than `is_secret_name`, since it decides only what is written: `PGPASSWORD` counts too."""
    return is_secret_name(name) or names_a_password(name)


def names_a_password(name: str) -> bool:
    return _PASSWORD_NAME.search(name) is not None


def holds_a_secret(name: str, value: object) -> bool:
    """Whether a map's entry is hidden whole. A number is a secret only as a password."""
    if not (isinstance(name, str) and names_a_secret(name)):
        return False
    if type(value) is Cell or type(value) is int:
        return type(value_of(value)) is not bool and names_a_password(name)
    return isinstance(value, str | list | dict) and bool(value)


def is_placeholder(value: str) -> bool:
    """Whether the value is only a placeholder, such as `$DB_PASSWORD`, `****` or `null`."""
    return _PLACEHOLDER.fullmatch(value) is not None


def is_distinctive(value: str, name: str = "") -> bool:
    """Whether the value can be hidden wherever it occurs, and not only beside its name.

    A password may be any word. A `token` or an `authorization` that is one word or number is rarely a secret.
    """
    if len(value) < _MIN_LENGTH or is_placeholder(value) or value in REDACTED:
        return False
    # A name itself, as in `api_key = "OPENAI_API_KEY"`. A longer phrase, as `my_super_secret`, may be real.
    is_name = value.replace("_", "").replace(".", "").isalpha() and names_a_secret(value)
    if is_name and (value.isupper() or not _is_long(value)):
        return False
    return names_a_password(name) or name.lower().endswith("secret") or _is_long(value) or not is_word(value)


def is_word(value: str) -> bool:
    return _WORDS.fullmatch(value) is not None


def _is_long(value: str) -> bool:
    return len(value) >= _MIN_WORDS_LENGTH
