"""Builds the stream `reasoning`, when a rubric or `rubric inspect` first asks for it."""

import re
from collections.abc import Iterator, Mapping

from rubric.inputs.keys import fold_key
from rubric.model.episode import Episode, Event, PlacedMessage
from rubric.model.message import POSSIBLE_CALL, POSSIBLE_REPLY, UNRECORDED_CALLS
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import UNREADABLE_CONTENT, word_set

# `reasoning`, and the providers' keys that a native message keeps as they are.
_MESSAGE_KEYS = word_set(
    "reasoning reasoningdetails reasoningitems reasoningtext reasoningsummary thinkingblocks thought thoughts"
)
_WRAPPER_KEYS = word_set("providerspecificfields additionalkwargs")
_TEXT_KEYS = _MESSAGE_KEYS | word_set(
    "text thinking reasoningcontent content summary value subject description"
)
# What is under any other key, such as `encrypted_content`, cannot be read.
_LABEL_KEYS = word_set(
    "type id index status format signature thoughtsignature timestamp redacted cachecontrol"
)
_PLACEHOLDER = re.compile(
    r"\s*[\[<(_*]+(?:reasoning )?(?:redacted|encrypted|not recorded)[\w ]*[\]>)_*]+\s*", re.IGNORECASE
)


def reasoning_events(episode: Episode) -> list[Event] | None:
    """Return the events, or None if the episode records no reasoning, which does not show there was none."""
    if episode.reasoning is None:
        by_agent = [each for each in episode.placed_messages if each.message["role"] == "assistant"]
        found = [(each, list(_pieces_of_message(each.message))) for each in by_agent]
        if any(pieces for _, pieces in found):
            episode.reasoning = [event for each, pieces in found for event in _events(each, pieces)]
    return episode.reasoning


def _events(placed: PlacedMessage, pieces: list[str | None]) -> Iterator[Event]:
    """Half a step puts reasoning before what it led to, and leaves the other events their numbers."""
    where: JsonObject = {"step": placed.step + 0.5} | ({} if placed.time is None else {"time": placed.time})
    # Libraries keep copies of the same reasoning under several keys.
    texts = dict.fromkeys(filter(None, (piece.strip() for piece in pieces if piece)))
    if texts:
        yield Event("reasoning", {"text": "\n".join(texts), "readable": True, **where}, None, placed.turn)
    kinds = {part["type"] for part in placed.message.get("unread", ())}
    if None in pieces or kinds - {POSSIBLE_CALL, POSSIBLE_REPLY, UNRECORDED_CALLS}:
        reason = f"the reasoning after step {placed.step} is encrypted, redacted or unreadable"
        doubt = Unknown(UNREADABLE_CONTENT, f"{reason}; use `reasoning where .readable` to skip it")
        yield Event("reasoning", {"text": doubt, "readable": False, **where}, doubt, placed.turn)


def _pieces_of_message(message: Mapping[str, Json]) -> Iterator[str | None]:
    for key, value in message.items():
        if value and (name := fold_key(key)) in _MESSAGE_KEYS:
            yield from _pieces(value)
        elif value and name in _WRAPPER_KEYS and isinstance(value, dict):
            yield from _pieces_of_message(value)


def _pieces(value: Json) -> Iterator[str | None]:
    """Yield the texts in a provider's reasoning, and None for each part that cannot be read."""
    if isinstance(value, str):
        yield None if _PLACEHOLDER.fullmatch(value) else value
    elif isinstance(value, list):
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, dict):
        fields = {fold_key(key): inner for key, inner in value.items() if inner}
        if fields.get("redacted") is True:
            fields = {"summary": fields.get("summary"), "data": True}
        found = [piece for key, inner in fields.items() if key in _TEXT_KEYS for piece in _pieces(inner)]
        yield from found
        if not found or fields.keys() - _TEXT_KEYS - _LABEL_KEYS:
            yield None
