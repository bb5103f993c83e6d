"""Assembles native messages from the parts of one source message."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal

from rubric.inputs.keys import fold_key
from rubric.model.message import (
    POSSIBLE_CALL,
    POSSIBLE_REPLY,
    UNRECORDED_CALLS,
    UNRECORDED_TEXT,
    ErrorFlag,
    Message,
    MessageRole,
    ToolCall,
    UnreadPart,
)
from rubric.support.display import one_line
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_text, is_null
from rubric.transcripts.layout import child_path, is_empty
from rubric.transcripts.messages.constructors import UNREAD_CALLS_WARNING, native_result
from rubric.transcripts.messages.markup import open_think_tag, without_thoughts
from rubric.transcripts.read_warnings import ReadWarnings

CONTENT_KEYS = ("content", "parts", "text", "value", "message")
UngradedKey = Literal["reasoning", "media", "aside", "user_calls"]


class MessageBuilder:
    """Collects the parts of a message. A tool result ends the current message, so that the order is kept.

    Attributes:
        calls_seen: The calls that were added.
        cited_pages: The pages on the web that parts name as sources.
        unknown_fields: What `set_aside` left, after its path. It is judged once the message is whole.
        open_tag: The reasoning tag that the previous message left open; after `messages`, that this one does.
        unclosed: The text that is taken for reasoning only because it never closed the previous one's tag.
    """

    def __init__(self, role: MessageRole, read_warnings: ReadWarnings, open_tag: str | None = None) -> None:
        self.role, self.read_warnings = role, read_warnings
        self.open_tag, self.unclosed = open_tag, ""
        self.calls_seen: list[ToolCall] = []
        self.cited_pages: list[Json] = []
        self.unknown_fields: list[tuple[str, JsonObject]] = []
        self._finished: list[Message] = []
        self._text, self._cited = "", False
        self._continues_turn = False
        self._message: Message = {"role": role, "content": None}

    @property
    def has_text(self) -> bool:
        return bool(self._text.strip())

    def add_text(self, text: str, cited: bool = False) -> None:
        # Providers split a sentence into parts around a citation.
        continues = cited or self._cited or self._text[-1:].isspace() or text[:1].isspace()
        self._text += "\n" + text if self._text and text and not continues else text
        self._cited = cited

    def add_ungraded(self, key: UngradedKey, value: Json) -> None:
        """Store a value that is not graded, unless it is empty."""
        if value:
            self._message.setdefault(key, []).append(value)

    def add_call(self, call: ToolCall) -> None:
        self.calls_seen.append(call)
        if self.role == "assistant":
            self._message.setdefault("tool_calls", []).append(call)
        else:
            self.add_ungraded("user_calls", call)

    def add_result(self, call_id: object, name: object, text: str, failed: ErrorFlag | None) -> None:
        self._finish_message()
        self._finished.append(native_result(call_id, name, text, failed))

    def start_response(self) -> None:
        """Note that what follows is another response of the model, where one message holds several."""
        if not self._text and len(self._message) == 2:
            self._continues_turn = False

    def add_media(self, kind: str, part: Json) -> None:
        self.read_warnings.add(f"content of type `{one_line(kind, 40)}` is not text, and is not graded")
        self.add_ungraded("media", part)

    def add_unread(self, kind: object, part: Json) -> None:
        """Record content that could not be read, with a warning."""
        kind = one_line(as_text(kind), 40) or "unknown"
        if kind == UNRECORDED_TEXT:
            self.read_warnings.add(
                "the agent's text was not recorded, so checks that depend on it are errors"
            )
        elif kind == UNRECORDED_CALLS:
            self.read_warnings.add(UNREAD_CALLS_WARNING)
        elif kind in (POSSIBLE_CALL, POSSIBLE_REPLY):
            pass  # The warning waits until it is known not to repeat another message.
        elif self.role == "assistant":
            self.read_warnings.add(
                f"agent content of type `{kind}` is not understood, so checks that depend on it are errors"
            )
        else:
            self.read_warnings.add(
                f"{self.role} content of type `{kind}` is not understood, and is not graded"
            )
        unread: UnreadPart = {"type": kind} if is_null(part) else {"type": kind, "content": part}
        self._message.setdefault("unread", []).append(unread)

    def set_aside(
        self,
        path: str,
        source: JsonObject,
        read: Collection[str],
        harmless: Collection[str] = (),
        may_be_text: bool = False,
    ) -> None:
        """Account for the keys of a part, or of a message. Keys are given folded.

        Args:
            path: Where the source is, for `rubric inspect`.
            source: The part.
            read: The keys that were read.
            harmless: The keys that hold nothing else of the agent's.
            may_be_text: Text under another key may be a reply. Beside a call or a result, it is not.
        """
        for key, value in source.items():
            if (name := fold_key(key)) in read or is_empty(value):
                continue
            if name in harmless:
                self.read_warnings.add_harmless(value)
            elif may_be_text and name in CONTENT_KEYS:
                # Beside the role, even one word is taken for a reply.
                self.unknown_fields.append(("", {path: {"role": self.role, key: value}}))
            elif may_be_text or isinstance(value, list | dict):
                self.unknown_fields.append((path, {key: value}))
            else:
                self.read_warnings.add_left_over(child_path(path, key), value)

    @contextmanager
    def interruption(self, role: MessageRole) -> Iterator["MessageBuilder"]:
        """End the current message, and add one from someone else."""
        self._finish_message()
        other = MessageBuilder(role, self.read_warnings)
        yield other
        self._finished += other.messages()
        self._continues_turn = False

    def messages(self) -> list[Message]:
        """Return the finished messages. There is always at least one."""
        self._finish_message()
        return self._finished or [{"role": self.role, "content": ""}]

    def _separate_reasoning(self) -> None:
        # If the message has reasoning already, a server or an earlier reading has removed the closing tag.
        if self.open_tag and self.has_text and "reasoning" not in self._message:
            if f"</{self.open_tag}>" not in self._text:
                self.unclosed = self._text
            self._text = f"<{self.open_tag}>{self._text}"
        if "<" in self._text:
            self._text, thoughts = without_thoughts(self._text)
            for thought in thoughts:
                self.add_ungraded("reasoning", thought or "\n")

    def _finish_message(self) -> None:
        left_open = open_think_tag(self._text)
        if self.role == "assistant":
            self._separate_reasoning()
        self.open_tag = left_open
        if self._text or len(self._message) > 2:
            self._message["content"] = self._text or None
            if self._continues_turn:
                self._message["same_turn"] = True
            self._continues_turn = self.role == "assistant"
            self._finished.append(self._message)
            self._text, self._message = "", {"role": self.role, "content": None}
