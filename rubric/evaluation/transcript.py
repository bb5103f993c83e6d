"""Builds the stream `transcript`, when a rubric first reads it."""

import math

from rubric.evaluation.values import NOT_RECORDED, Member, step_of
from rubric.model.episode import SPEAKERS, Conversation, ConversationStream, Episode, Event
from rubric.model.unknown import Unknown
from rubric.transcripts.fields import UNREADABLE_CONTENT

# Where a member goes among the steps of the others.
_Placed = tuple[float, Event]
_BEFORE_STEP_ONE = 0.75


def transcript_members(episode: Episode, conversation: Conversation) -> list[Member]:
    """Each value is a copy of its event that has `speaker` among its fields. Its `event` is the original."""
    placed = [
        *_unrecorded(episode),
        *_system_events(episode, conversation["system"]),
        *(pair for name in ("user", "replies", "calls") for pair in _by_step(conversation[name])),
        *_unread_prompts(episode),
    ]
    placed.sort(key=lambda pair: pair[0])
    return [Member(_with_speaker(event), event, event.doubt) for _, event in placed]


def is_transcript_call(value: object) -> bool:
    """Whether it is a call as it appears in `transcript`, whose content includes its name and its result."""
    return type(value) is Event and value.stream == "calls" and "speaker" in value.fields


def unrecorded_stream(stream: ConversationStream) -> Unknown:
    flag = f"--map {'reply' if stream == 'replies' else stream}=PATH"
    return Unknown(NOT_RECORDED, f"the dump does not record `{stream}`; use `{flag}` to say where they are")


def _with_speaker(event: Event) -> Event:
    fields = {"speaker": SPEAKERS[event.stream], **event.fields}
    if type(event.turn) is int:
        fields["turn"] = event.turn
    return Event(event.stream, fields, event.doubt, event.turn)


def _by_step(events: list[Event]) -> list[_Placed]:
    """An event with no step may be anywhere, so it is placed at both ends."""
    placed: list[_Placed] = []
    for event in events:
        step = step_of(event)
        placed += [(_BEFORE_STEP_ONE, event), (math.inf, event)] if step is None else [(step, event)]
    return placed


def _system_events(episode: Episode, events: list[Event]) -> list[_Placed]:
    """System text has step 0 wherever it was said, so later text is placed by its message."""
    later = [
        each.step + 0.5
        for each in episode.placed_messages
        if each.step and each.message["role"] == "system" and (each.message["content"] or "").strip()
    ]
    return list(zip([0.0] * (len(events) - len(later)) + later, events, strict=False))


def _unrecorded(episode: Episode) -> list[_Placed]:
    placed: list[_Placed] = []
    for stream in episode.unrecorded:
        event = Event(stream, {}, unrecorded_stream(stream))
        placed += [(0, event)] if stream == "system" else _by_step([event])
    return placed


def _unread_prompts(episode: Episode) -> list[_Placed]:
    """Content of an unknown type that was said to the agent. The agent's own is in its streams already."""
    placed: list[_Placed] = []
    for message, step, _, _ in episode.placed_messages:
        if (role := message["role"]) != "assistant" and (unread := message.get("unread")):
            reason = f"{role} content of type `{unread[0]['type']}` after step {step} could not be read"
            place = step + (1 if role == "user" and message["content"] else 0.5)
            placed.append((place, Event(role, {}, Unknown(UNREADABLE_CONTENT, reason))))
    return placed
