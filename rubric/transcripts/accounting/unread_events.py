"""Adds events to the streams for the parts of a message that were not read."""

from rubric.model.episode import Conversation, Event
from rubric.model.message import POSSIBLE_CALL, POSSIBLE_REPLY, UNRECORDED_CALLS, UNRECORDED_TEXT, UnreadPart
from rubric.model.unknown import Unknown
from rubric.transcripts.accounting.possible_events import KnownContent, possible_event
from rubric.transcripts.fields import UNREADABLE_CONTENT, as_map, as_text
from rubric.transcripts.read_warnings import ReadWarnings

UNKNOWN_CALL_FIELDS = ("name", "args", "result", "ok", "command")


def add_unread_events(unread: list[UnreadPart], step: int, streams: Conversation) -> None:
    """Add the events of a message that has only unread parts, and follows `step`."""
    add_unknown_events(unread, step, streams)
    add_possible_events(unread, streams, has_text=False)


def add_possible_events(
    unread: list[UnreadPart], streams: Conversation, has_text: bool
) -> list[tuple[Event, UnreadPart]]:
    """Add the candidates among the parts. The message's own text stays its last, and so can be `final`."""
    added = [
        (possible_event(part), part) for part in unread if part["type"] in (POSSIBLE_CALL, POSSIBLE_REPLY)
    ]
    for event, part in added:
        if part["type"] == POSSIBLE_CALL:
            streams["calls"].append(event)
        else:
            streams["replies"].insert(len(streams["replies"]) - has_text, event)
    return added


def drop_repeats(
    possible: list[tuple[Event, UnreadPart]], streams: Conversation, read_warnings: ReadWarnings
) -> None:
    """Remove the candidates that only repeat an event that was read, and warn of the others."""
    candidates = {event for event, _ in possible}
    known = KnownContent(
        {name: [each for each in events if each not in candidates] for name, events in streams.items()}
    )
    repeats = set()
    for event, part in possible:
        content = as_map(part.get("content"))
        if (
            known.has_call(as_text(content.get("name")) or None, content.get("args"))
            if part["type"] == POSSIBLE_CALL
            else known.has_reply(as_text(content.get("text")))
        ):
            repeats.add(event)
        elif event.doubt is not None:
            read_warnings.add(f"{event.doubt.reason}, so checks that depend on it are errors")
    for events in streams.values():
        events[:] = [event for event in events if event not in repeats]


def add_unknown_events(unread: list[UnreadPart], step: int, streams: Conversation) -> int:
    """Add events for the parts that are completely unknown, and return the new step number."""
    kinds = [part["type"] for part in unread if part["type"] not in (POSSIBLE_CALL, POSSIBLE_REPLY)]
    kind = next((kind for kind in kinds if kind not in (UNRECORDED_TEXT, UNRECORDED_CALLS)), None)
    unknown = Unknown(UNREADABLE_CONTENT, f"calls after step {step} could not be read")
    if kind or UNRECORDED_TEXT in kinds:
        step += 1
        what = f"agent content of type `{kind}`" if kind else "the agent's text"
        why = "could not be read" if kind else "is not in the dump"
        unknown = Unknown(UNREADABLE_CONTENT, f"{what} at step {step} {why}")
        streams["replies"].append(Event("replies", {"text": unknown, "step": step, "time": unknown}, unknown))
    if kind or UNRECORDED_CALLS in kinds:
        call = dict.fromkeys((*UNKNOWN_CALL_FIELDS, "time"), unknown)
        streams["calls"].append(Event("calls", {**call, "step": step}, unknown))
    return step
