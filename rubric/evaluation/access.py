"""Field access on one value, and projection over many."""

from collections.abc import Callable
from functools import lru_cache

from rubric.evaluation.frame import Frame, ValueClosure
from rubric.evaluation.text import key_in
from rubric.evaluation.values import (
    ABSENT,
    MISSING_FACT,
    NO_POSITION,
    NOT_RECORDED,
    Absent,
    Member,
    is_number,
    type_mismatch,
)
from rubric.model.episode import IMPLIED_FIELDS, Event
from rubric.model.unknown import Unknown
from rubric.support.cell import value_of

FieldReader = Callable[[object], object]
# What a field that is not there evaluates to.
Missing = Absent | Unknown

# `has(episode.state)` may be false, but `not has(episode.state.leak)` must not pass with no state recorded.
NO_STATE = Unknown(MISSING_FACT, "the dump does not record `state`")
_FIELD_OF_NO_STATE = Unknown(NOT_RECORDED, NO_STATE.reason)
# The empty list for a field that no item of a list has. `has` recognises it by identity.
IN_NO_ITEM: list[object] = []


def missing_value(source: str, recorded: bool) -> Missing:
    """A missing fact is an error, while a field that is missing from a recorded event is only absent."""
    return ABSENT if recorded else Unknown(MISSING_FACT, f"`{source}` is missing")


@lru_cache(maxsize=1024)
def field_reader(key: str, missing: Missing) -> FieldReader:
    """A function that reads `key` from an event, a map, or each item of a list."""
    # Without this, `not exists(calls where .time > 60)` would pass on a dump with no clock.
    missing_in_event = NO_POSITION.get(key, ABSENT)
    is_implied = key in IMPLIED_FIELDS

    def read(owner: object) -> object:
        if type(owner) is Event:
            if is_implied and (implied := owner.implied(key)) is not None:
                return implied
            return owner.fields.get(key, missing_in_event if owner.doubt is None else owner.doubt)
        if type(owner) is dict:
            return owner.get(key, missing)
        if type(owner) is list:
            return _field_of_items([member.value for member in project(list(map(Member, owner)), read)])
        if owner is NO_STATE:
            return _FIELD_OF_NO_STATE
        return owner if type(owner) is Unknown or owner is ABSENT else missing

    return read


def _field_of_items(found: list[object]) -> object:
    """`has` must be false if no item has the field, and must not be false if only some have it."""
    unknown = next((value for value in found if type(value) is Unknown), None)
    if unknown is None:
        return found or IN_NO_ITEM
    if unknown.code == MISSING_FACT and any(value is not unknown for value in found):
        return Unknown("missing_key", f"{unknown.reason} from some items")
    return unknown


def variable_field(slot: int, key: str, missing: Missing) -> ValueClosure:
    """`.key` or `x.key`. It runs for each member of each `where`, so the usual case makes no further call."""
    read = field_reader(key, missing)

    def evaluate(frame: Frame) -> object:
        owner = frame.variables[slot].value
        fields = owner.fields if type(owner) is Event else owner
        return fields[key] if type(fields) is dict and key in fields else read(owner)

    return evaluate


def field_of(base: ValueClosure, key: str, missing: Missing) -> ValueClosure:
    """`base.key`, for any other base, such as `task`."""
    read = field_reader(key, missing)

    def evaluate(frame: Frame) -> object:
        owner = base(frame)
        return owner.get(key, missing) if type(owner) is dict else read(owner)

    return evaluate


def checked_key(data: ValueClosure, source: str, recorded: bool) -> ValueClosure:
    """The `key` of `x[key]`. A key of the wrong type is an error: finding nothing would pass under `not`."""

    def evaluate(frame: Frame) -> object:
        key = data(frame)
        if type(key) is Unknown and key.code == MISSING_FACT:
            return Unknown("missing_key", key.reason, key.pending)
        if isinstance(key, str) or type(key) is Unknown or key is ABSENT or is_number(key):
            return key
        return ABSENT if key is None and recorded else type_mismatch(source, key, "a key")

    return evaluate


def read_key(owner: object, key: object, missing: Missing) -> object:
    """`owner[key]`, for a key that is computed during evaluation."""
    if type(key) is Unknown or key is ABSENT:
        return owner if type(owner) is Unknown else key
    if type(owner) is list and is_number(index := value_of(key)):
        return owner[int(index)] if -len(owner) <= index < len(owner) and index == int(index) else missing
    return field_reader(key_in(owner, key), missing)(owner)


def project(members: list[Member], read: FieldReader) -> list[Member]:
    """The field of each member that has it. A member that is a list is flattened to its items."""
    found: list[Member] = []
    for member in members:
        value, doubt = member.value, member.doubt
        if type(value) is list:
            found += project([Member(item, member.event, doubt) for item in value], read)
        elif (field := read(value)) is not ABSENT:
            found.append(
                Member(field, member.event, field if doubt is None and type(field) is Unknown else doubt)
            )
    return found
