"""The state of a Codex thread while its log is read.

A rollout holds most things twice: as an item of the model's history, and as an event for the interface.
Items are graded. An event counts where it has no item, and otherwise only says how a call ended.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from rubric.model.message import NOT_RECORDED, ErrorFlag, Message, MessageRole
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_id, as_map, as_text, decode_if_json, dig
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.formats.cli_logs import unread_entry
from rubric.transcripts.layout import HARMLESS, Layout
from rubric.transcripts.messages.constructors import native_call, native_result
from rubric.transcripts.shell_commands import COMMAND_KEYS, shell_command

COMMAND_TOOLS = ("exec_command", "shell_command", "shell")


@dataclass(slots=True)
class CodexCall:
    """A call, which later entries complete. `result` is None until it is answered."""

    id: str
    name: str
    arguments: Json
    time: Json
    result: str | None = None
    failed: ErrorFlag | None = None
    script: str | None = None
    turn_is_known: bool = True

    def lacks_its_command(self) -> bool:
        """The program refuses a shell call without a command, so any other has lost it, as to redaction."""
        if self.name not in COMMAND_TOOLS or (self.result or "").startswith("failed to parse function"):
            return False
        arguments = decode_if_json(self.arguments)
        return isinstance(arguments, dict) and COMMAND_KEYS.isdisjoint(arguments)

    def messages(self) -> Iterator[Message]:
        call = native_call(self.id, self.name, NOT_RECORDED if self.lacks_its_command() else self.arguments)
        request: Message = {"role": "assistant", "content": None, "tool_calls": [call]}
        yield _timed(request if self.turn_is_known else {**request, "same_turn": NOT_RECORDED}, self.time)
        if self.result is not None:
            yield native_result(self.id, self.name, self.result, self.failed)


class Thread:
    """What has been read so far, and an index of the whole log's items.

    Attributes:
        index: The position of the entry that is being read.
        time: Its timestamp.
        timeline: The messages and calls, in order.
        responses: For each of those, the number of the model's response that it is part of or follows.
        response_has_ended: Tokens were counted since the latest call, as they are after each response.
        calls: The latest call with each id.
        sub_agents: The id of the thread that a call started, by the call's id.
        processes: The call that started each command that outlived it, by the process's id.
        token_totals: Counts that add up to the thread's.
        commands_run: The commands that only events tell of.
    """

    def __init__(self, entries: list[JsonObject], context: FileContext) -> None:
        self.context, self.index = context, 0
        self.time: Json = None
        self.timeline: list[Message | CodexCall] = []
        self.responses: list[int] = []
        self.response_has_ended = False
        self._response = 0
        self._latest: Message | CodexCall | None = None
        self.calls: dict[str, CodexCall] = {}
        self.sub_agents: dict[str, str] = {}
        self.processes: dict[str, CodexCall] = {}
        self.commands_run: set[object] = set()
        self.settings: JsonObject = {}
        self.token_totals: list[JsonObject] = []
        self.stop_reason: str | None = None
        self.error: Json = None
        self.has_exit_codes = self.has_turn_events = False
        self.calls_before_review: int | None = None
        self._index_items(entries)

    def _index_items(self, entries: list[JsonObject]) -> None:
        items = {at: item for at, entry in enumerate(entries) if (item := _response_item(entry))}
        calls = [item for item in items.values() if as_text(item.get("type")).endswith("_call")]
        messages = [item for item in items.values() if item.get("type") == "message"]
        self.is_rollout, self.last_item_index = bool(items), max(items, default=-1)
        self.model_call_ids = {
            text for call in calls if (text := as_id(call.get("call_id") or call.get("id")))
        }
        self.message_ids = {as_id(item.get("id")) for item in messages} - {None}
        self.message_texts = {text.strip() for item in messages for text in texts_of(item.get("content"))}
        # Older rollouts give a web search no id, so that only the query links it to its event.
        self.has_searches_without_id = any(
            call["type"] == "web_search_call" and not call.get("id") for call in calls
        )
        self.typed_texts = {
            as_text(dig(entry, "payload", "message")).strip()
            for entry in entries
            if dig(entry, "payload", "type") == "user_message"
        }

    def account(self, layout: Layout, value: Json, path: str = "payload") -> None:
        self.context.account(layout, value, path)

    def skip(self, value: Json) -> None:
        """Leave out a value that holds only settings, or a copy of what is read elsewhere."""
        self.account(HARMLESS, value)

    def add(self, message: Message) -> None:
        self._append(_timed(message, self.time))

    def _append(self, item: Message | CodexCall) -> None:
        latest = self._latest
        if isinstance(latest, CodexCall) and latest.result is not None:
            self._response += 1
            # Some logs put each result right after its call, even if the calls were sent together.
            if isinstance(item, CodexCall) and not self.response_has_ended:
                item.turn_is_known = False
        elif isinstance(item, dict) and item["role"] in ("user", "tool"):
            self._response += 1
        if isinstance(item, CodexCall) or item["role"] != "system":
            self._latest = item
        self.timeline.append(item)
        self.responses.append(self._response)

    def say(self, role: MessageRole, text: Json) -> None:
        if text:
            self.add({"role": role, "content": as_text(text)})

    def add_unread(self, kind: object, value: Json) -> None:
        self.add(unread_entry(kind, value))

    def add_call(self, call_id: object, name: str, arguments: Json) -> CodexCall:
        call = CodexCall(as_id(call_id) or f"call-{self.index}", name, arguments, self.time)
        self.calls[call.id] = call
        self._append(call)
        self.response_has_ended = False
        return call

    def ends_with_reply(self) -> bool:
        last = self.timeline[-1] if self.timeline else None
        return isinstance(last, dict) and last["role"] == "assistant" and bool(last["content"])

    def note_command(self, command: Json) -> None:
        self.commands_run.add(shell_command("shell", {"command": command}))


def texts_of(content: Json) -> list[str]:
    """Return the texts of a message's content, which is text or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    texts = (as_map(part).get("text", part) for part in parts)
    return [text for text in texts if isinstance(text, str)]


def _response_item(entry: JsonObject) -> JsonObject | None:
    kind = as_text(entry.get("type"))
    if kind == "response_item":
        return as_map(entry.get("payload"))
    return entry if kind == "message" or kind.endswith(("_call", "_call_output")) else None


def _timed(message: Message, time: Json) -> Message:
    return {**message, "time": time} if time else message
