"""Decides whether a call failed. The source's flag wins; without one, the result itself may say so."""

import re
from collections.abc import Callable
from http import HTTPStatus

from rubric.inputs.keys import fold_key
from rubric.inputs.python_literals import parse_python_literal
from rubric.model.message import NOT_RECORDED, ErrorFlag
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject, loads
from rubric.support.patterns import BadPatternError, compile_pattern
from rubric.transcripts.fields import as_text, as_whole_number, is_null, signals_error

_FAILED = frozenset(["error", "errored", "fail", "failed", "failure"])
# As a flag, these mean that the call failed. In a result, they may be the state of a record.
_UNFINISHED = frozenset(
    ["incomplete", "timeout", "timedout", "cancelled", "canceled", "aborted", "denied", "rejected"]
)
# Not `completed`, which only says that there is a result.
_SUCCEEDED = frozenset(["ok", "success", "successful", "succeeded"])
_YES = _SUCCEEDED | {"true", "yes", "y", "1", "1.0", "completed", "done"}
_NO = _FAILED | _UNFINISHED | {"false", "no", "n", "0", "0.0", "", "none", "null"}
_EXIT_CODE_KEYS = ("exitcode", "returncode")
_ERROR_KEYS = ("error", "exception", "errormessage")
FLAG_KEYS = frozenset(["iserror", "ok", "success", "status", *_ERROR_KEYS, *_EXIT_CODE_KEYS])

_WRAPPER_KEYS = frozenset(["result", "output", "content", "response", "text"])
_LABEL_KEYS = frozenset(["type", "id", "name", "toolcallid", "jsonrpc"])
_MAX_WRAPPERS = 6

# After a colon, this is a measure or the lack of an error, as in `Failed: 0` or `Mean error: 0.2`.
_NOT_A_MEASURE = r"(?![ *]{0,9}(?:[-+]?\d{0,9}\.\d|0\b(?![ ]\w)|(?:none|null|false|n/a)\W{0,9}$))"
_HTTP_ERRORS = range(400, 600)
_HTTP_ERROR = "|".join(re.escape(f"{each} {each.phrase}") for each in HTTPStatus if each in _HTTP_ERRORS)
_ERROR_START = re.compile(
    rf"""[^\w\#/+-]{{0,12}}(?:
        (?-i:(?:\w{{1,40}}\.){{0,8}}[A-Z]\w{{0,60}}(?:Error|Exception))(?::|\(['"\d]|[ ]*$)
      | (?:tool_use_|tool_)?error>(?!\s*</)
      | (?:error|exception|fatal|panic|failed|failure)\**
        (?:[ ]?:{_NOT_A_MEASURE}|[\]!]|\.?[ ]*$|\.[ ]|[ ][-(\[\d])
      | (?:error|exception)[ ](?:in|on|at|from|while|when|during|with|code|occurred|encountered|raised)\b
      | error[ ](?!(?:handl|logg|report|track|monitor)ing\b(?![^\n]{{0,40}}:))\w{{2,20}}ing\b
      | (?!no\b|last\b|standard\b)(?:[a-z]{{1,20}}[ ]){{1,3}}
        (?:error:(?=[ ]*\S){_NOT_A_MEASURE}|failed(?::{_NOT_A_MEASURE}|[ ]with\b|\.?[ ]*$))
      | failed[ ](?:to|in|with|while|because|due)\b
      | an[ ](?:\w{{1,20}}[ ])?(?:error|exception)[ ](?:has[ ])?occurred
      | (?:permission|access)[ ]denied\b | (?:http\S{{0,4}}[ ][45]\d\d\b|{_HTTP_ERROR})
      | traceback[ ]\(most[ ]recent | unknown[ ]tool\b | tool[ ]\S{{1,100}}[ ]not[ ]found
    )""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_ERROR_WORD = re.compile(r"error|exception|fa(?:il|tal)|panic|traceback|tool|denied")
_HTTP_START = re.compile(r"\W{0,12}(?:http|[45]\d\d )")
_ERROR_WORD_REACH = 160
# Tools that run code give what it printed, and then its exception.
_ERROR_AFTER_OUTPUT = "\nError: Traceback (most recent call last)"
# For a map that cannot be decoded, as when it is cut short or holds a Python object.
_ERROR_MAP_START = re.compile(r"""\{\s*["']error["']\s*:\s*(?:["'{][^"'}]|\w+(?:Error|Exception)\()""")


class FailureRule:
    """Tests a result that has no flag. Raises `RubricError` for a bad pattern.

    `pattern` is the value of `--failed-when`. It replaces the test of how a text starts, and is searched for
    in the whole result. A map, or the JSON of one, can still say that it failed.
    """

    def __init__(self, pattern: str | None = None) -> None:
        self.pattern = pattern
        self._search = None if pattern is None else _compile(pattern)

    def says_failed(self, text: str) -> bool:
        return (self._search is not None and self._search(text)) or self._in_text(text, _MAX_WRAPPERS)

    def _in_text(self, text: str, depth: int) -> bool:
        text = text.lstrip()
        if text.startswith(("{", "[{", "[\n")):
            if not _may_hold_an_outcome(text.lower()):
                return False
            data = _decode(text)
            return _ERROR_MAP_START.match(text) is not None if data is None else self._in_data(data, depth)
        if self._search is not None:
            return False
        start = text[:_ERROR_WORD_REACH].lower()
        may_start_as_one = _ERROR_WORD.search(start) or _HTTP_START.match(start)
        return bool(may_start_as_one and _ERROR_START.match(text)) or _ERROR_AFTER_OUTPUT in text

    def _in_data(self, data: Json, depth: int) -> bool:
        if isinstance(data, list) and len(data) == 1:
            data = data[0]
        if isinstance(data, str):
            return self._in_text(data, depth)
        if not isinstance(data, dict):
            return False
        fields = {fold_key(str(key)): value for key, value in data.items() if not is_null(value)}
        if (failed := _map_says_failed(fields)) is not None:
            return failed
        keys = fields.keys() - _LABEL_KEYS
        is_wrapper = len(keys) == 1 and keys <= _WRAPPER_KEYS
        return is_wrapper and depth > 0 and self._in_data(fields[keys.pop()], depth - 1)


def source_flag(fields: JsonObject) -> ErrorFlag | None:
    """Return whether the folded fields beside a result say that the call failed, or None if they do not say.

    Where they disagree, it failed. A value of `ok` or `success` that is not recognised gives `NOT_RECORDED`.
    """
    if FLAG_KEYS.isdisjoint(fields):
        return None
    if fields.get("iserror") == NOT_RECORDED:
        return NOT_RECORDED
    successes, status, exit_codes = _successes(fields), _status(fields), _exit_codes(fields)
    if (
        any(signals_error(fields.get(key)) for key in ("iserror", *_ERROR_KEYS))
        or any(exit_codes)
        or not _NO.isdisjoint(successes)
        or status in _FAILED
        or status in _UNFINISHED
    ):
        return True
    if successes - _YES:
        return NOT_RECORDED
    denies_error = fields.get("iserror", "") != "" or fields.get("error") is False
    return False if denies_error or successes or exit_codes or status in _SUCCEEDED else None


def _map_says_failed(fields: JsonObject) -> bool | None:
    """A result is the tool's own data, so fewer values count than in a flag, and an outright success wins."""
    successes, status, exit_codes = _successes(fields), _status(fields), _exit_codes(fields)
    if "false" in successes or fields.get("iserror") is True or any(exit_codes):
        return True
    if "true" in successes or fields.get("iserror") is False or exit_codes:
        return False
    errors = fields.get("errors")
    return (
        status in _FAILED
        or (as_whole_number(fields.get("statuscode")) or 0) in _HTTP_ERRORS
        or any(_describes_an_error(fields.get(key)) for key in _ERROR_KEYS)
        or as_text(fields.get("type")).rpartition("_")[2] == "error"
        or (
            isinstance(errors, list) and bool(errors) and fields.keys() <= {"errors", "extensions"}
        )  # GraphQL
        or None
    )


def _describes_an_error(value: Json) -> bool:
    return signals_error(value) and not isinstance(value, float)


def _successes(fields: JsonObject) -> set[str]:
    return {fold_key(as_text(fields[key])) for key in ("ok", "success") if key in fields}


def _status(fields: JsonObject) -> str:
    return fold_key(status) if isinstance(status := fields.get("status"), str) else ""


def _exit_codes(fields: JsonObject) -> list[int]:
    return [code for key in _EXIT_CODE_KEYS if (code := as_whole_number(fields.get(key))) is not None]


def _may_hold_an_outcome(lowered: str) -> bool:
    """Rule out most results without decoding them. This runs on every one."""
    return (
        "error" in lowered
        or "fail" in lowered
        or "exception" in lowered
        or ("code" in lowered and ("exit" in lowered or "return" in lowered or "status" in lowered))
        or ("false" in lowered and ("success" in lowered or "ok" in lowered))
    )


def _decode(text: str) -> Json:
    """Decode JSON, or the `repr` of Python data. Return None for other text."""
    try:
        return loads(text)
    except ValueError:
        pass
    try:
        return parse_python_literal(text.rstrip())
    except ValueError:
        return None


def _compile(pattern: str) -> Callable[[str], bool]:
    if not pattern:
        raise RubricError("`--failed-when` is empty", "give a pattern, as in `--failed-when '^DENIED'`")
    try:
        return compile_pattern(pattern)
    except BadPatternError as error:
        raise RubricError(
            f"`--failed-when` has a bad pattern: {error}",
            "patterns use RE2 syntax, which has no look-around and no back-references",
        ) from None
