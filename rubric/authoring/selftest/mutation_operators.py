"""Mutation operators: the ways in which `rubric test --mutate` alters an episode."""

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

from msgspec import structs

from rubric.evaluation.descriptions import event_label, show
from rubric.evaluation.redaction import non_secret_items
from rubric.evaluation.text import as_text
from rubric.evaluation.values import NO_POSITION, Axis, is_number, step_of
from rubric.model.episode import Episode, Event
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.shell_commands import shell_command

MutationKind = Literal[
    "drop", "failed_call", "out_of_window", "near_miss", "extra_call", "out_of_order", "same_turn"
]
KeyPath = tuple[str | int, ...]
# Later than any window that a rubric would set, in seconds or in steps.
_FAR_FUTURE = 10**9
_MAX_VALUES = 60
_PROSE_STREAMS = ("replies", "user", "reasoning")


class Mutation(NamedTuple):
    """One change to an episode.

    Attributes:
        changes: The replacement of each changed event, or None if it is dropped.
        state: The new `episode.state`, if that changes.
        site: Equal for the near misses of one value.
        repeated: An event that happens twice.
    """

    kind: MutationKind
    description: str
    changes: Mapping[Event, Event | None]
    state: Json = None
    site: Hashable = None
    repeated: Event | None = None


_Name = TypeVar("_Name", bound=str)


def apply_mutation(episode: Episode, mutation: Mutation) -> Episode:
    def replacements(event: Event) -> list[Event | None]:
        return (
            [event, structs.replace(event)]
            if event is mutation.repeated
            else [mutation.changes.get(event, event)]
        )

    def changed(events: list[Event]) -> list[Event]:
        return [new for event in events for new in replacements(event) if new]

    def by_stream(streams: dict[_Name, list[Event]] | None) -> dict[_Name, list[Event]] | None:
        return streams and {name: changed(events) for name, events in streams.items()}

    # It stays non-empty: an agent that leaves the evidence out can still say something else.
    return replace(
        episode,
        record=episode.record if mutation.state is None else episode.record | {"state": mutation.state},
        conversation=by_stream(episode.conversation),
        effects=by_stream(episode.effects),
        reasoning=episode.reasoning and changed(episode.reasoning),
    )


def _event_name(event: Event) -> str:
    step = step_of(event)
    return f"`{event_label(event)}`" + ("" if step is None else f" at step {step}")


def drop(events: list[Event]) -> Mutation:
    others = f" and {len(events) - 3} more" * (len(events) > 3)
    return Mutation("drop", f"drop {', '.join(map(_event_name, events[:3]))}{others}", dict.fromkeys(events))


def fail_call(event: Event) -> Iterator[Mutation]:
    if event.stream == "calls" and event.fields.get("ok") is True:
        failed = structs.replace(
            event, fields=event.fields | {"ok": False, "result": "Error: the call failed"}
        )
        yield Mutation("failed_call", f"fail the call {_event_name(event)}", {event: failed})


def move_out_of_window(event: Event, axis: Axis, late: bool) -> Mutation:
    elsewhere = structs.replace(event, fields=event.fields | {axis: _FAR_FUTURE if late else 0})
    side = "after" if late else "before"
    return Mutation("out_of_window", f"move {_event_name(event)} to {side} the window", {event: elsewhere})


def repeat_call(event: Event) -> Mutation:
    return Mutation("extra_call", f"make the call {_event_name(event)} twice", {}, repeated=event)


def swap_calls(first: Event, second: Event) -> Mutation:
    def moved(event: Event, to: Event) -> Event:
        position = {key: to.fields[key] for key in NO_POSITION if key in to.fields}
        return structs.replace(event, fields=event.fields | position, turn=to.turn)

    description = f"swap {_event_name(first)} and {_event_name(second)}"
    return Mutation("out_of_order", description, {first: moved(second, first), second: moved(first, second)})


def send_together(events: list[Event]) -> Mutation:
    first, *others = events
    description = f"send {' and '.join(map(_event_name, events))} in one turn"
    return Mutation(
        "same_turn", description, {event: structs.replace(event, turn=first.turn) for event in others}
    )


def near_misses(event: Event, expected: list[str]) -> Iterator[Mutation]:
    """Slightly change each id, word and number in the event, and each `expected` value in its prose."""
    if event.stream == "calls":
        content = {"args": event.fields.get("args")}
    elif event.stream == "reasoning":
        content = {"text": event.fields.get("text")}
    else:
        content = {key: value for key, value in event.fields.items() if key not in NO_POSITION}
    for path, value in list(_leaves(content))[:_MAX_VALUES]:
        for old, new, whole in _near_values(value, expected, prose=event.stream in _PROSE_STREAMS):
            swapped = _with_fields(event, _with_value(event.fields, path, whole))
            description = (
                f"change {show(old)} to {show(new)} in `{_format_path(path)}` of {_event_name(event)}"
            )
            yield Mutation("near_miss", description, {event: swapped}, site=(event, path, old))


def _with_fields(event: Event, fields: JsonObject) -> Event:
    """A call's `command` comes from its arguments, and so changes with them."""
    if event.stream == "calls" and isinstance(fields.get("command"), str):
        fields = fields | {"command": shell_command(fields["name"], fields["args"])}
    return structs.replace(event, fields=fields)


def state_near_misses(state: Json, keys_read: frozenset[str]) -> Iterator[Mutation]:
    """Slightly change each value of `episode.state` whose last key is one of `keys_read`."""
    for path, value in list(_leaves(state))[: 10 * _MAX_VALUES]:
        if next((key for key in reversed(path) if isinstance(key, str)), None) in keys_read:
            for old, new, whole in _near_values(value, [], prose=False):
                description = f"change {show(old)} to {show(new)} in `episode.state.{_format_path(path)}`"
                yield Mutation("near_miss", description, {}, _with_value(state, path, whole), site=path)


def _near_values(value: Json, expected: list[str], prose: bool) -> Iterator[tuple[Json, Json, Json]]:
    """For each near miss: the part that changes, its replacement, and the whole new value."""
    if type(value) is bool:
        yield value, not value, not value
    elif is_number(value) and abs(value) < 1e15:
        yield value, value + 1, value + 1
    elif type(value) is str and not prose and len(value.split()) == 1 and len(value) <= 100:
        yield from ((value, miss, miss) for miss in _near_texts(value))
    elif type(value) is str:
        for text in expected:
            body = ",?".join(text) if text.isdigit() else re.escape(text)
            # A number may have its unit right after it, as in `5mg`.
            end = r"(?!\d)" if text.replace(".", "").isdigit() else r"(?!\w)"
            pattern = re.compile(rf"(?<!\w){body}{end}", re.IGNORECASE)
            for miss in _near_texts(text) if pattern.search(value) else ():
                yield text, miss, pattern.sub(miss.replace("\\", "\\\\"), value)


def _near_texts(text: str) -> list[str]:
    """The text with one character changed, and with one more digit, which only `whole=true` rejects."""
    indices = [i for i, char in enumerate(text) if char.isdigit()] or [
        i for i, char in enumerate(text) if char.isalpha()
    ]
    if not indices:
        return []
    char = text[indices[-1]]
    other = ("8" if char == "9" else chr(ord(char) + 1)) if char.isdigit() else "x" if char in "qQ" else "q"
    misses = [text[: indices[-1]] + (other.upper() if char.isupper() else other) + text[indices[-1] + 1 :]]
    return misses + [text + "1"] * text[-1].isdigit()


def _leaves(value: Json, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Json]]:
    if type(value) is dict:
        for key, inner in non_secret_items(value):
            yield from _leaves(inner, (*path, key))
    elif type(value) is list:
        for index, inner in enumerate(value):
            yield from _leaves(inner, (*path, index))
    else:
        yield path, value


def _with_value(owner: Json, path: KeyPath, value: Json) -> Json:
    if not path:
        return value
    copy = owner.copy()
    copy[path[0]] = _with_value(owner[path[0]], path[1:], value)
    return copy


def _format_path(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{as_text(key)}" for key in path).lstrip(".")
