"""Builds an episode from a native row. Every format ends here."""

from collections.abc import Mapping
from typing import cast

from rubric.inputs import limits
from rubric.model.episode import Conversation, Episode, EpisodeRecord, PlacedMessage, UnreadableRow
from rubric.model.message import Message
from rubric.model.native_row import EPISODE_FORMAT, NativeRow
from rubric.support.cell import value_of
from rubric.support.display import one_line
from rubric.support.jsontext import Json, JsonObject
from rubric.support.secrets.finding import find_secrets
from rubric.support.versions import check_format_version
from rubric.transcripts.accounting.doubt import Doubts
from rubric.transcripts.clock import Clock
from rubric.transcripts.conversation import NeedsNormalisingError, read_conversation
from rubric.transcripts.credentials import redact_error, redact_settings
from rubric.transcripts.effects import read_effects
from rubric.transcripts.episode_secrets import removed_secrets
from rubric.transcripts.failures import FailureRule
from rubric.transcripts.fields import (
    BadRowError,
    as_id,
    as_map,
    as_text,
    as_whole_number,
    decode_if_json,
    first_of,
    is_null,
    signals_error,
)
from rubric.transcripts.layout import LeftOver
from rubric.transcripts.messages.normaliser import normalise
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.untyped_values import UNTYPED_KEY, with_cells_listed, with_cells_restored

_IDENTITY_KEYS = ("id", "task_id", "model", "trial")
_LEADING_KEYS: JsonObject = {"format": EPISODE_FORMAT, **dict.fromkeys(_IDENTITY_KEYS)}
_NATIVE_KEYS = {*_LEADING_KEYS, "task", "meta", "stop_reason", "error", "messages", "effects", "state"}
_DEFINED_KEYS = {*NativeRow.__annotations__, "reward", "started_at", "source_format"}


def build_episode(
    row: NativeRow,
    source: str,
    default_id: str,
    default_model: str,
    read_warnings: ReadWarnings,
    failures: FailureRule,
) -> Episode:
    """Build an episode without changing the row. Raises `BadRowError` if the row holds none.

    Args:
        row: The native row. Its values are checked here, since most come straight from a dump.
        source: The dump and line that it came from.
        default_id: The id, if the row has none.
        default_model: The model, if the row names none.
        read_warnings: Collects warnings.
        failures: Decides whether a call failed, where the row does not say.
    """
    if type(row.get("format")) is int:
        check_format_version("episodes", row["format"], source)
        if "unreadable" in row:
            raise BadRowError(as_text(row["unreadable"]))
    record = {**_LEADING_KEYS, **row}
    if type(record["format"]) is not int:
        record["source_format"], record["format"] = record["format"], EPISODE_FORMAT
    record.pop("ignored_keys", None)
    if UNTYPED_KEY in record and not limits.too_deep(record):
        record = with_cells_restored(record)
    messages = decode_if_json(record.pop("messages", None))
    effects = decode_if_json(record.pop("effects", None))
    if limits.too_deep(record) or (effects and limits.too_deep(effects)):
        raise BadRowError(limits.TOO_DEEP)
    _fill_defaults(record, default_id, default_model)
    start = first_of(record, "start_time", "started_at") if not record.keys() <= _NATIVE_KEYS else None
    clock = Clock(start)
    conversation = effect_streams = None
    placed: list[PlacedMessage] = []
    if not is_null(messages):
        if not isinstance(messages, list):
            raise BadRowError("`messages` is not a list")
        record["messages"], conversation, placed = _read_messages(messages, clock, failures, read_warnings)
        if failures.pattern is not None:
            record["messages"] = [_with_outcome(message, failures) for message in record["messages"]]
    if not is_null(effects):
        record["effects"], effect_streams = effects, read_effects(effects, clock, read_warnings)
    if conversation is None and effect_streams is None and record["error"] is None:
        raise BadRowError("the row has no `messages`, `effects` or `error`")
    acted = conversation and (conversation["calls"] or conversation["replies"])
    empty = not (acted or (effect_streams and any(effect_streams.values())))
    episode = Episode(cast(EpisodeRecord, record), source, conversation, effect_streams, empty)
    episode.removed_secrets, episode.placed_messages = removed_secrets(row, record), placed
    if conversation and "unrecorded" in record and isinstance(names := record["unrecorded"], list):
        # Events show that a stream is recorded after all, as when a reply's text holds calls.
        episode.unrecorded = tuple(
            name
            for name, events in conversation.items()
            if name in names and all(each.doubt is not None for each in events)
        )
    return episode


def further_fields(row: Mapping[str, Json]) -> JsonObject:
    """Return the keys of a native row that the format does not define and `ignored_keys` does not list."""
    defined = _DEFINED_KEYS - {"tools"} if "tools" in row and _have_arguments(row["tools"]) else _DEFINED_KEYS
    if row.keys() <= defined:
        return {}
    ignored = row["ignored_keys"] if isinstance(row.get("ignored_keys"), list) else []
    return {key: value for key, value in row.items() if key not in defined and key not in ignored}


def _have_arguments(tools: Json) -> bool:
    """Return whether `tools` lists those that were used, and not those that were offered."""
    items = map(as_map, tools if isinstance(tools, list) else ())
    return any(("args" in each or "arguments" in each) and "description" not in each for each in items)


def unreadable_row(
    row: object, source: str, default_id: str, default_model: str, reason: str
) -> UnreadableRow:
    """Build the placeholder for a row that cannot be read, keeping as much of its identity as is valid."""
    known = {
        key: value for key in _IDENTITY_KEYS if isinstance(value := as_map(row).get(key), str | int | float)
    }
    episode_id = as_id(known.get("id")) or default_id
    task_id, model = as_id(known.get("task_id")) or episode_id, as_id(known.get("model")) or default_model
    trial = as_whole_number(known.get("trial")) or 0
    reason = redact_error(find_secrets(reason).hide(reason))
    return UnreadableRow(episode_id, task_id, model, trial, source, reason)


def native_row(episode: Episode | UnreadableRow) -> EpisodeRecord | NativeRow:
    """Return the row that `rubric convert` writes. Reading it back gives the same episode."""
    if isinstance(episode, Episode):
        # These were accounted for by a format or a flag, which whoever reads the row no longer has.
        doubts, record = Doubts(episode), episode.record
        ignored = [
            key for key, value in further_fields(record).items() if doubts.in_value(LeftOver(key, value))
        ]
        return cast(NativeRow, with_cells_listed({**record, "ignored_keys": ignored} if ignored else record))
    return {
        "format": EPISODE_FORMAT,
        "id": episode.id,
        "task_id": episode.task_id,
        "model": episode.model,
        "trial": episode.trial,
        "error": episode.reason,
        "unreadable": episode.reason,
    }


def _read_messages(
    messages: list[Json], clock: Clock, failures: FailureRule, read_warnings: ReadWarnings
) -> tuple[list[Message], Conversation, list[PlacedMessage]]:
    """Return the native messages and their events. Only messages that need it are normalised."""
    try:
        return messages, *read_conversation(messages, clock, failures, read_warnings, normalised=False)
    except (NeedsNormalisingError, KeyError, TypeError):
        if limits.too_deep(messages):
            raise BadRowError(limits.TOO_DEEP) from None
        messages = normalise(messages, read_warnings)
        return messages, *read_conversation(messages, clock, failures, read_warnings, normalised=True)


def _with_outcome(message: Message, failures: FailureRule) -> Message:
    """Record what `--failed-when` decided, so that a converted row does not need the flag."""
    if message["role"] != "tool" or message.get("is_error") is not None:
        return message
    return {**message, "is_error": failures.says_failed(message["content"] or "")}


def _fill_defaults(record: JsonObject, default_id: str, default_model: str) -> None:
    record["id"] = as_id(record["id"]) or default_id
    record["task_id"] = as_id(record["task_id"]) or record["id"]
    record["model"] = as_id(record["model"]) or default_model
    if type(trial := record["trial"]) is not int:
        record["trial"] = 0 if is_null(trial) or trial == "" else as_whole_number(trial)
        if record["trial"] is None:
            raise BadRowError(f"`trial` is `{one_line(as_text(trial), 40)}`, not a whole number")
    record["task"] = _map_field(record, "task")
    record["meta"] = _map_field(record, "meta")
    record["error"] = redact_error(error) if signals_error(error := record.get("error")) else None
    record["stop_reason"] = as_id(record.get("stop_reason")) or ("error" if record["error"] else None)
    if record["error"] is None and record["stop_reason"] and record["stop_reason"].lower() == "error":
        record["error"] = "the run ended in an error, and the dump does not say which"
    redact_settings(record, record.keys() - _NATIVE_KEYS)
    if "reward" in record and isinstance(value_of(record["reward"]), int | float):
        record["meta"].setdefault("reward", record["reward"])
    if "reward" in record["meta"]:
        record["meta"]["reward"] = value_of(record["meta"]["reward"])


def _map_field(record: JsonObject, key: str) -> JsonObject:
    if isinstance(value := decode_if_json(record.get(key)), dict):
        if value is not record[key] and limits.too_deep(value):
            raise BadRowError(limits.TOO_DEEP)
        return value
    return {} if is_null(value) or value in ("", []) else {"value": value}
