"""Possible events: unread content that may be a call or a reply. A check that depends on one is an error."""

from functools import cached_property

from rubric.model.episode import Conversation, Event
from rubric.model.message import POSSIBLE_REPLY, UnreadPart
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import UNREADABLE_CONTENT, as_map, as_text, without_whitespace
from rubric.transcripts.resuming_search import ResumingSearch
from rubric.transcripts.shell_commands import shell_command


def possible_event(part: UnreadPart) -> Event:
    """Return the event for a stored candidate. What it does not give, such as its step, is unknown."""
    content = as_map(part.get("content"))
    path, is_reply = as_text(content.get("path")), part["type"] == POSSIBLE_REPLY
    what = "a reply" if is_reply else "calls"
    doubt = Unknown(
        UNREADABLE_CONTENT, f"`{path}` was not read, and may contain {what} (see `rubric inspect`)"
    )
    if is_reply:
        return Event(
            "replies", {"text": as_text(content.get("text")) or doubt, "step": doubt, "time": doubt}, doubt
        )
    fields: JsonObject = dict.fromkeys(("name", "args", "result", "ok", "step", "time", "command"), doubt)
    fields["name"] = as_text(content.get("name")) or doubt
    # Redaction may have removed what a negative check looks for.
    if (
        "name" in content
        and isinstance(args := content.get("args"), dict)
        and "[redacted]" not in as_text(args)
    ):
        fields["args"] = args
        if (command := shell_command(as_text(content.get("name")), args)) is None:
            del fields["command"]
        else:
            fields["command"] = command
    return Event("calls", fields, doubt)


class KnownContent:
    """An index of a conversation's content, used to discard candidates that only repeat it."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    def has_reply(self, text: str) -> bool:
        return without_whitespace(text) in self._replies

    def has_text(self, text: str) -> bool:
        """Return whether any reply, prompt, call or result holds the text."""
        text = without_whitespace(text)
        return text in self._replies or text in self._other_text

    def has_call(self, name: str | None, args: Json) -> bool:
        """Return whether there is such a call. Without arguments the name is enough, and the reverse."""
        if name is None:
            return args is not None and without_whitespace(as_text(args)) in self._arguments_text
        if name not in self._arguments or args is None:
            return name in self._arguments
        whole, values = self._arguments[name]
        return args in whole or args in values

    @cached_property
    def _replies(self) -> ResumingSearch:
        return ResumingSearch(without_whitespace(*_texts(self._conversation["replies"], "text")))

    @cached_property
    def _arguments(self) -> dict[Json, tuple[ResumingSearch, ResumingSearch]]:
        """For each tool, the arguments of its calls, and the values in them."""
        arguments: dict[Json, list[Json]] = {}
        for call in self._conversation["calls"]:
            arguments.setdefault(call.fields["name"], []).append(
                call.fields.get("raw_args", call.fields["args"])
            )
        return {
            name: (
                ResumingSearch(known),
                ResumingSearch([item for each in known for item in as_map(each).values()]),
            )
            for name, known in arguments.items()
        }

    @cached_property
    def _arguments_text(self) -> ResumingSearch:
        return ResumingSearch(without_whitespace(*_texts(self._conversation["calls"], "args", "command")))

    @cached_property
    def _other_text(self) -> ResumingSearch:
        calls, prompts = (
            self._conversation["calls"],
            self._conversation["user"] + self._conversation["system"],
        )
        values = (value for call in calls for value in as_map(call.fields["args"]).values())
        texts = (*_texts(prompts, "text"), *_texts(calls, "name", "result"), *map(as_text, values))
        return ResumingSearch(without_whitespace(*texts))


def _texts(events: list[Event], *keys: str) -> list[str]:
    values = (event.fields.get(key) for event in events for key in keys)
    return [as_text(value) for value in values if not isinstance(value, Unknown)]
