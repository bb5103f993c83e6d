"""The episode, which every reader produces and every rubric is evaluated on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from rubric.model.message import Message
from rubric.model.native_row import RowContent
from rubric.model.unknown import Unknown
from rubric.support.jsontext import JsonObject

ConversationStream = Literal["calls", "replies", "user", "system"]
SPEAKERS = {"user": "user", "system": "system", "replies": "agent", "calls": "agent", "reasoning": "agent"}
# The field of a passage that tells the judge who spoke, and its value for an event of `reasoning`.
SPEAKER_FIELD = "said by"
PRIVATE_REASONING = "agent, in private reasoning"
# The fields that `Event.implied` gives.
IMPLIED_FIELDS = ("turn", "speaker")


# A struct is built several times as fast as a dataclass, and a dump has millions of events.
class Event(msgspec.Struct, eq=False):
    """One tool call, message or side effect.

    Attributes:
        stream: A `ConversationStream`, `reasoning`, or `effects.NAME`.
        fields: What a rubric can read. A field that could not be read holds an `Unknown`.
        doubt: Set if the event may not belong to its stream at all, as with agent content of an unknown
            type. A check that depends on such an event is an error.
        turn: The number of the user's message or the model's response that it came in. None for an effect.
    """

    stream: str
    fields: JsonObject
    doubt: Unknown | None = None
    turn: int | Unknown | None = None

    def implied(self, key: str) -> str | int | Unknown | None:
        """Return `turn` or `speaker`, or None for an effect.

        They are not in `fields`, which is what hashes, plugins and comparisons of whole events see.
        """
        return self.turn if key == "turn" else SPEAKERS.get(self.stream)


class PlacedMessage(NamedTuple):
    """A message with its position. `step` is that of the last event before it."""

    message: Message
    step: int
    turn: int | Unknown
    time: float | Unknown | None


Conversation = dict[ConversationStream, list[Event]]


class EpisodeRecord(RowContent):
    """A `NativeRow` with its defaults filled in and its credentials redacted. It keeps any further keys."""

    format: int
    id: str
    task_id: str
    model: str
    trial: int
    task: JsonObject
    meta: JsonObject
    stop_reason: str | None
    error: str | None


@dataclass(slots=True, eq=False)
class Episode:
    """One run of an agent on a task.

    Attributes:
        record: What `episode.…` reads in a rubric, and what `rubric convert` writes.
        source: The dump and the line that it came from.
        conversation: The events of all four streams, or None if the dump records no messages.
        effects: The events of each effect by name, or None if the dump records no effects.
        empty: There is no call, no non-blank reply and no effect.
        unrecorded: The streams of `conversation` that the source does not record.
        removed_secrets: The secrets that reading took out of `record`, which may repeat them elsewhere.
        placed_messages: The messages that `transcript` and `reasoning` need more of than their events.
        reasoning: Set by `rubric.transcripts.reasoning.reasoning_events`, on first use.
    """

    record: EpisodeRecord
    source: str
    conversation: Conversation | None
    effects: dict[str, list[Event]] | None
    empty: bool
    unrecorded: tuple[ConversationStream, ...] = ()
    removed_secrets: frozenset[str] = field(default=frozenset(), repr=False)
    placed_messages: Sequence[PlacedMessage] = field(default=(), repr=False)
    reasoning: list[Event] | None = field(default=None, repr=False)


@dataclass(slots=True)
class UnreadableRow:
    """A row that holds no usable episode, with as much of its identity as could be recovered."""

    id: str
    task_id: str
    model: str
    trial: int
    source: str
    reason: str
