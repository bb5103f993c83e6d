"""Joins a response to the messages of its request."""

import re

from rubric.model.message import UNRECORDED_TEXT, Message
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_text, dig, first_of, without_whitespace
from rubric.transcripts.formats.providers.requests import ANSWER_KEYS, RESPONSE_KEYS
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.messages.responses import outline
from rubric.transcripts.read_warnings import ReadWarnings

_RESPONSE_LIKE = re.compile(r'"role":"(assistant|model)"|"(delta|content_block)":\{|"outputBody')


def with_response(messages: list[Json], answer: list[Json]) -> list[Json]:
    """Append the response without repeating anything.

    Some harnesses respond with the whole conversation, and some have already added the response to the
    messages.
    """
    prompt = [message for message in messages if dig(message, "role") != "system"]
    if prompt and len(answer) > len(prompt) and _same_message(answer[0], prompt[0]):
        return messages[: len(messages) - len(prompt)] + answer
    if len(answer) > len(messages) and answer[: len(messages)] == messages:
        return answer
    is_there = messages[-len(answer) :] == answer or _contains_response(messages, answer)
    return messages if is_there else messages + answer


def _same_message(one: Json, other: Json) -> bool:
    if content := dig(one, "content"):
        return bool(content == dig(other, "content"))
    return bool(outline([one])) and outline([one]) == outline([other])


def _contains_response(messages: list[Json], answer: list[Json]) -> bool:
    """Return whether the messages already have the response. Harnesses seldom copy all of its keys."""
    if awaits_a_reply(messages):
        return False
    whole, part = outline(messages), outline(answer)
    return bool(part) and any(whole[at : at + len(part)] == part for at in range(len(whole)))


def unrecognised_response(
    row: JsonObject, messages: list[Json], read_warnings: ReadWarnings
) -> tuple[str | None, list[Message]]:
    """Read a response of no known format, and return it after its key.

    Plain text is the reply. Other shapes, such as the chunks of a stream, may hold anything.
    """
    awaited = awaits_a_reply(messages)
    key = next((key for key in ("completion", *ANSWER_KEYS) if first_of(row, key) is not None), None)
    if key is None and awaited and "messages" not in row and isinstance(row.get("output"), str):
        key = "output"
    answer = row[key] if key else None
    if isinstance(answer, str):
        reply: list[Message] = [{"role": "assistant", "content": answer}]
        return key, reply if awaited else _mark_extra_text(reply, messages, read_warnings)
    if not (awaited and answer and isinstance(answer, dict | list)):
        shapes = (key for key in RESPONSE_KEYS if isinstance(row.get(key), dict | list))
        key = next((key for key in shapes if _RESPONSE_LIKE.search(as_text(row[key]))), None)
    return key, [{"role": "assistant", "unread": [{"type": "response"}]}] if key else []


def _mark_extra_text(
    reply: list[Message], messages: list[Json], read_warnings: ReadWarnings
) -> list[Message]:
    """Mark response text that the messages lack as unread.

    It may be the rest of a prefilled reply, or a dataset's reference answer.
    """
    turns = [turn for turn in outline(messages) if turn.role == "assistant"]
    recorded_text = without_whitespace(
        *(turn.text for turn in turns), *(as_text(turn.calls) for turn in turns)
    )
    if all(without_whitespace(turn.text) in recorded_text for turn in outline(reply)):
        return []
    read_warnings.add(
        "a row has a response that is not among its messages; use `--map messages=PATH` to ignore it, and"
        " add `--map reply=PATH` to read it"
    )
    return [{"role": "assistant", "unread": [{"type": UNRECORDED_TEXT, "content": reply[0]["content"]}]}]


def missing_reply(prompt: list[Json], answer: list[Json], read_warnings: ReadWarnings) -> list[Message]:
    """Return a placeholder for an empty response, if a turn of the request would be `final` without one."""
    native = (each for message in answer for each in read_message(message, ReadWarnings()))
    if any((each["content"] or "").strip() or "tool_calls" in each for each in native):
        return []
    if not any(turn.role == "assistant" and turn.text.strip() for turn in outline(prompt)):
        return []
    read_warnings.add("a request has no reply, and the agent's earlier turn is not used as its final reply")
    return [{"role": "assistant", "unread": [{"type": UNRECORDED_TEXT}]}]


def awaits_a_reply(messages: list[Json]) -> bool:
    return bool(messages) and read_message(messages[-1], ReadWarnings())[-1]["role"] in ("user", "tool")
