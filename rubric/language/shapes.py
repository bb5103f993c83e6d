"""Shapes, the language's static types: what is known of a value before any episode is read."""

from dataclasses import dataclass, replace
from enum import Enum


class Kind(Enum):
    """Each value is the kind's name in messages."""

    ANY = "a value"
    TRUTH = "true or false"
    NUMBER = "a number"
    TEXT = "text"
    NULL = "null"
    LIST = "a list"
    MAP = "a map"
    STEPS = "a number of steps"
    EVENT = "one event"
    EVENTS = "events"
    VALUES = "several values"


@dataclass(frozen=True, slots=True)
class Shape:
    kind: Kind
    # For EVENTS and VALUES: the shape of one member.
    member: "Shape | None" = None
    # For an event, and for what is read from one: a key of `STREAM_FIELDS`, or `effects`.
    stream: str | None = None
    # For EVENTS and VALUES: there is at most one member, so it can be used as one value, like `final.text`.
    single: bool = False
    # For a number: only a lower and an upper bound may be known, as with `count`.
    inexact: bool = False
    # For a list or map literal: the number of items.
    length: int = 1

    @property
    def is_many(self) -> bool:
        return self.kind in (Kind.EVENTS, Kind.VALUES)

    @property
    def is_recorded(self) -> bool:
        """The value comes from an event, which may lack a field. Elsewhere, a missing field is an error."""
        return self.stream is not None

    def one(self) -> "Shape":
        """The shape of a member, or of an item if this turns out to be a list."""
        return self.member or (self if self.kind is Kind.EVENT else Shape(Kind.ANY, stream=self.stream))

    def many(self, single: bool = False) -> "Shape":
        """The shape of a collection of such values."""
        kind = Kind.EVENTS if self.kind is Kind.EVENT else Kind.VALUES
        return Shape(kind, replace(self, inexact=False), self.stream, single)

    def alone(self) -> "Shape":
        """The shape where one value is needed: a `single` collection is replaced by its member."""
        return self.one() if self.single else self


ANY = Shape(Kind.ANY)
TRUTH = Shape(Kind.TRUTH)
NUMBER = Shape(Kind.NUMBER)
TEXT = Shape(Kind.TEXT)

_COMMON_FIELDS = {"step": Kind.NUMBER, "time": Kind.NUMBER, "turn": Kind.NUMBER, "speaker": Kind.TEXT}
_MESSAGE_FIELDS = {"text": Kind.TEXT, **_COMMON_FIELDS}
_CALL_FIELDS = {
    "name": Kind.TEXT,
    "args": Kind.ANY,
    "result": Kind.TEXT,
    "ok": Kind.TRUTH,
    "raw_args": Kind.TEXT,
    "command": Kind.TEXT,
    **_COMMON_FIELDS,
}
STREAM_FIELDS: dict[str, dict[str, Kind]] = {
    "calls": _CALL_FIELDS,
    "replies": _MESSAGE_FIELDS,
    "user": _MESSAGE_FIELDS,
    "system": _MESSAGE_FIELDS,
    "transcript": _MESSAGE_FIELDS | _CALL_FIELDS,
    "reasoning": _MESSAGE_FIELDS | {"readable": Kind.TRUTH},
}


def events_of(stream: str, single: bool = False) -> Shape:
    return Shape(Kind.EVENT, stream=stream).many(single)


BUILT_IN: dict[str, Shape] = {
    **{stream: events_of(stream) for stream in (*STREAM_FIELDS, "effects")},
    "final": events_of("replies", single=True),
    **dict.fromkeys(("task", "meta", "episode"), Shape(Kind.MAP)),
}
# The keys of `episode` whose values are fixed before the agent runs.
PRE_RUN_KEYS = frozenset({"id", "task_id", "model", "trial", "task", "meta"})
