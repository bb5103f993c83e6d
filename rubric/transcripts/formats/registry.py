"""The table of supported formats, and format detection."""

from collections.abc import Sequence

from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import JsonObject
from rubric.transcripts.formats import (
    agentdojo,
    harbor,
    langfuse,
    langsmith,
    message_log,
    mlflow,
    native,
    table,
    tau_bench,
)
from rubric.transcripts.formats.adk import reader as adk
from rubric.transcripts.formats.atif import reader as atif
from rubric.transcripts.formats.base import Format
from rubric.transcripts.formats.bfcl import reader as bfcl
from rubric.transcripts.formats.claude_code import reader as claude_code
from rubric.transcripts.formats.codex import reader as codex
from rubric.transcripts.formats.gemini_cli import reader as gemini_cli
from rubric.transcripts.formats.inspect_ai import reader as inspect_ai
from rubric.transcripts.formats.mini_swe_agent import reader as mini_swe_agent
from rubric.transcripts.formats.openhands import reader as openhands
from rubric.transcripts.formats.otel import traces
from rubric.transcripts.formats.providers import reader as providers
from rubric.transcripts.formats.swe_agent import reader as swe_agent
from rubric.transcripts.formats.tau2 import reader as tau2
from rubric.transcripts.formats.verifiers import reader as verifiers

# A row is read by the first format that recognises it, so the least specific ones come last.
FORMATS = (
    tau_bench.FORMAT,
    tau2.FORMAT,
    inspect_ai.FORMAT,
    agentdojo.FORMAT,
    atif.FORMAT,
    claude_code.FORMAT,
    harbor.FORMAT,
    swe_agent.FORMAT,
    mini_swe_agent.FORMAT,
    openhands.FORMAT,
    openhands.EVENTS_FORMAT,
    codex.FORMAT,
    gemini_cli.FORMAT,
    verifiers.FORMAT,
    bfcl.FORMAT,
    adk.FORMAT,
    langfuse.FORMAT,
    langsmith.FORMAT,
    mlflow.FORMAT,
    traces.FORMAT,
    providers.FORMAT,
    message_log.FORMAT,
    table.FORMAT,
    native.FORMAT,
)
# These agents write their commands in the text of a message, which a row with only native keys can hold.
_KNOWN_BY_MESSAGES = (swe_agent.FORMAT, mini_swe_agent.FORMAT)


def detect_format(value: object) -> Format | None:
    """Return the format of a row, or None if no format recognises it."""
    if not isinstance(value, dict):
        return None
    if native.is_certainly_native(value):
        if type(value.get("format")) is int:
            return native.FORMAT
        return _first_to_recognise(value, _KNOWN_BY_MESSAGES) or native.FORMAT
    return _first_to_recognise(value, FORMATS)


def is_recognised(row: JsonObject) -> bool:
    """Return whether `detect_format` finds a format, which takes less than telling which."""
    return native.is_certainly_native(row) or _first_to_recognise(row, FORMATS) is not None


def _first_to_recognise(value: JsonObject, candidates: Sequence[Format]) -> Format | None:
    for candidate in candidates:
        try:
            if candidate.recognises(value):
                return candidate
        except (RecursionError, TypeError, ValueError):  # not JSON data, which a Python caller may pass
            return native.FORMAT
    return None


def forced_format(named: Format, value: object) -> Format | None:
    """Return the format of a row under `--format`. Where a producer writes two, the row has to say which."""
    if named is not openhands.FORMAT:
        return named
    return _first_to_recognise(value, (named, openhands.EVENTS_FORMAT)) if isinstance(value, dict) else None


def format_by_name(name: str, added: Sequence[Format] = ()) -> Format:
    """Return the format that `--format NAME` selects. Raises `RubricError` for an unknown name."""
    spelling = name.lower().replace("_", "-")
    formats = (*added, *FORMATS)
    for candidate in formats:
        if spelling == candidate.name or spelling in candidate.aliases:
            return candidate
    raise RubricError(f"unknown format `{name}`", suggest(name, (known.name for known in formats)))
