"""Reads the `*_result.json` files of the Berkeley Function Calling Leaderboard. A row is an episode."""

import re
from collections.abc import Iterator
from typing import cast

from rubric.inputs.values import InputRow
from rubric.model.message import NOT_RECORDED, Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_id, as_map, as_text, dig, non_null, word_set
from rubric.transcripts.formats.base import FileContext, Format, NotADumpError
from rubric.transcripts.formats.bfcl.responses import calls_in_text, read_response
from rubric.transcripts.formats.cli_logs import unread_entry
from rubric.transcripts.layout import HARMLESS, READ, Each, Fields, Variants
from rubric.transcripts.messages.constructors import native_result
from rubric.transcripts.usage import usage_meta

_COUNT_KEYS = {"input_token_count", "output_token_count", "latency"}
# The first row of a score file, and each of the others.
_SCORE_KEYS = ({"accuracy", "correct_count", "total_count"}, {"model_name", "test_category", "valid"})
_ROW = Fields(
    read="id idx result inference_log input_token_count output_token_count latency reasoning_content",
    harmless="traceback",
)
_LOG_ENTRY = Variants(
    "role",
    {
        "assistant": Fields(read="content reasoning_content", place="agent"),
        "tool": Fields(read="content"),
        "handler_log state_info inference_input": HARMLESS,
    },
)
_TURN = Fields(read="begin_of_turn_query") | Each(_LOG_ENTRY)
_TEST_ID = re.compile(
    r"(?P<category>(?:live_|exec_|executable_)?"
    r"(?:simple|multiple|parallel|(?:ir)?relevance|java|rest|sql|multi_turn|web_search|memory|format_sens)"
    r"[a-z_]*)_\d.*"
)
# BFCL saves results under the model's name, and then under these groups of categories.
_GROUP_FOLDERS = word_set("live non_live multi_turn agentic format_sensitivity memory kv vector rec_sum")
_INFERENCE_ERROR = "Error during inference: "


def _recognises(row: JsonObject) -> bool:
    return _is_result(row) or _is_score(row)


def _is_result(row: JsonObject) -> bool:
    if "result" not in row or "messages" in row:
        return False
    has_test_id = isinstance(row.get("id"), str) and _TEST_ID.fullmatch(row["id"]) is not None
    is_plain = row.keys() <= _ROW.uses.keys()
    if row.keys() >= _COUNT_KEYS or "inference_log" in row:
        return has_test_id or is_plain
    return has_test_id and is_plain


def _is_score(row: JsonObject) -> bool:
    return "messages" not in row and any(row.keys() >= keys for keys in _SCORE_KEYS)


def _gather(rows: Iterator[InputRow], context: FileContext) -> Iterator[InputRow]:
    for at, row in enumerate(rows):
        if at == 0 and _is_score(as_map(row.value)):
            raise NotADumpError(
                f"`{context.location}` contains BFCL's scores, which list only the failures",
                "pass the `*_result.json` file that was scored",
            )
        yield row


def _identify(row: JsonObject, context: FileContext) -> NativeRow:
    test_id, model = as_id(row.get("id", row.get("idx"))), None
    if context.name.endswith("_result.json"):
        folders = reversed(str(context.location).split("/")[:-1])
        model = next((name for name in folders if name not in _GROUP_FOLDERS), None)
    # Without a category, a number is unique only in its file.
    prefix = context.folder or "" if _TEST_ID.fullmatch(test_id or "") else f"{context.id_stem}/"
    model = None if model in (".", "..") else model
    return cast(NativeRow, non_null(id=test_id and prefix + test_id, task_id=test_id, model=model))


def _convert(row: JsonObject, context: FileContext) -> NativeRow:
    context.account(_ROW, row)
    result, identity = row["result"], _identify(row, context)
    category = _TEST_ID.fullmatch(as_text(row.get("id")))
    usage = usage_meta(
        _total(row.get("input_token_count")),
        _total(row.get("output_token_count")),
        duration=_total(row.get("latency")),
    )
    native: NativeRow = {**identity, "meta": non_null(category=category and category["category"]) | usage}
    if isinstance(result, str) and result.startswith(_INFERENCE_ERROR):
        return native | {"error": result}
    log = row.get("inference_log") or []
    if any(map(_is_turn, log)):
        context.account(HARMLESS, result)
        return native | _from_log(log, context)
    context.account(_LOG_ENTRY, log, "inference_log")
    messages = list(_unlogged(result))
    if messages and (reasoning := row.get("reasoning_content")):
        messages[0].setdefault("reasoning", []).insert(0, reasoning)
    if isinstance(result, str):
        native["state"] = {"response": result}
    return native | {"stop_reason": "finished", "messages": messages, "unrecorded": ["user", "system"]}


def _is_turn(entry: Json) -> bool:
    return "begin_of_turn_query" in as_map(entry)


def _from_log(log: list[Json], context: FileContext) -> NativeRow:
    """Read a multi-turn log, in which turns alternate with the state of the simulated systems."""
    turns = list(filter(_is_turn, log))
    context.account(_TURN, turns, "inference_log")
    context.account(_LOG_ENTRY, [entry for entry in log if not _is_turn(entry)], "inference_log")
    steps = [(key, entries) for turn in turns for key, entries in turn.items()]
    was_stopped = any(
        "forced to quit" in as_text(entry.get("content")) for entry in _by_role(steps[-1][1], "handler_log")
    )
    native: NativeRow = {
        "stop_reason": "step_cap" if was_stopped else "finished",
        "messages": [
            message
            for key, entries in steps
            for message in (entries if key == "begin_of_turn_query" else _step_messages(entries))
        ],
        "unrecorded": ["system"],
    }
    if isinstance(log[-1], list):
        native["state"] = {entry["class_name"]: entry["content"] for entry in _by_role(log[-1], "state_info")}
    return native


def _total(counts: Json) -> float | None:
    """Add up a count, which a multi-turn row has for each step of each turn."""
    if isinstance(counts, list):
        return sum(filter(None, map(_total, counts)))
    return counts if isinstance(counts, int | float) else None


def _unlogged(result: Json) -> Iterator[Message]:
    """Yield the responses of a row that has no log. The calls of a single turn are never run."""
    if not (isinstance(result, list) and result and all(isinstance(turn, list) for turn in result)):
        yield read_response(result)
        return
    for turn in result:
        for response in turn:
            yield (message := read_response(response))
            for call in message.get("tool_calls", ()):
                yield native_result(None, call["function"]["name"], NOT_RECORDED, NOT_RECORDED)


def _by_role(entries: list[Json], role: str) -> list[JsonObject]:
    return [entry for entry in entries if dig(entry, "role") == role]


def _step_messages(entries: list[Json]) -> Iterator[Message]:
    """Yield a response and the results of its calls, which follow in the same order and have no ids."""
    answers = _by_role(entries, "tool")
    results = iter(answers)
    decoded = next((each for entry in entries if (each := dig(entry, "model_response_decoded"))), None)
    for entry in entries:
        if as_text(role := dig(entry, "role")) not in _LOG_ENTRY.layouts:
            yield unread_entry(role, entry)
        elif role == "assistant":
            message = _as_run(read_response(entry.get("content")), decoded)
            if entry.get("reasoning_content"):
                message.setdefault("reasoning", []).append(entry["reasoning_content"])
            # Ids keep a result from joining an earlier call that was never run.
            calls = message.get("tool_calls", [])
            for at, call in enumerate(calls):
                call["id"] = f"{'run' if answers else 'not-run'}-{at}"
            yield message
            for call, result in zip(calls, results, strict=False):
                yield native_result(call["id"], None, as_text(result.get("content")), None)
    for result in results:
        yield native_result("unmatched", None, as_text(result.get("content")), None)


def _as_run(message: Message, decoded: Json) -> Message:
    """Take the calls from BFCL's own decoding, where that found more than the response's text shows."""
    calls = calls_in_text(f"[{', '.join(map(as_text, decoded))}]") if isinstance(decoded, list) else None
    if calls and len(calls) > len(message.get("tool_calls", ())):
        message.pop("unread", None)
        message["tool_calls"] = calls
    return message


FORMAT = Format("bfcl", _recognises, _convert, _identify, gather=_gather, layout=READ, is_whole=_is_result)
