"""Converts mini-swe-agent's messages, in which a command may be text and its output the user's."""

from collections.abc import Iterator

from rubric.model.message import NOT_RECORDED, Message
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_map, as_text, first_of, non_null
from rubric.transcripts.formats.mini_swe_agent.commands import (
    PatternGuess,
    guess_pattern,
    return_code,
    written_command,
)
from rubric.transcripts.messages.constructors import native_call, native_result
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.messages.plain_text import text_of, with_text
from rubric.transcripts.messages.responses import response_messages
from rubric.transcripts.read_warnings import ReadWarnings

_TOOL = "bash"
_NOT_EXECUTED = "action was not executed"
_TIMED_OUT = "The last command <command>"
# What the interactive agent writes for its user, and whether the command before it failed.
_USER_NOTICES = {
    "Command not executed.": True,
    "Commands not executed.": True,
    "Interrupted by user:": True,
    "The user added a new task:": False,
}


def is_agent_message(message: JsonObject) -> bool:
    """A model that uses the Responses API has its whole response saved as one message."""
    return message.get("role") == "assistant" or message.get("object") == "response"


def extra_of(message: JsonObject) -> JsonObject:
    return as_map(message.get("extra"))


class MessageConverter:
    """Converts one run.

    Args:
        messages: The run's messages.
        pattern: Its `action_regex`, if the file has it.
        submitted: It ended with a submission.
        read_warnings: Collects warnings.
    """

    def __init__(
        self, messages: list[JsonObject], pattern: Json, submitted: bool, read_warnings: ReadWarnings
    ) -> None:
        self._messages, self._submitted, self._read_warnings = messages, submitted, read_warnings
        turns = {index: message for index, message in enumerate(messages) if is_agent_message(message)}
        self._last_turn = max(turns, default=0)
        self._writes_commands = not any(turn.get("tool_calls") or "output" in turn for turn in turns.values())
        self._guess = PatternGuess(as_text(pattern), True)
        if self._writes_commands and not pattern:
            prompt = "".join(text_of(message.get("content")) for message in messages[:2])
            responses = [text_of(turn.get("content")) for turn in turns.values()]
            self._guess = guess_pattern(prompt, responses)
        # The ids of the latest turn's calls that have no result yet, in order.
        self._pending: dict[str | None, None] = {}
        self._follows_turn = self._user_ran_a_command = False

    def messages(self) -> Iterator[Json]:
        for index, source in enumerate(self._messages):
            time = non_null(time=first_of(extra_of(source), "timestamp") or source.get("timestamp"))
            if is_agent_message(source):
                converted: Iterator[Json] = self._turn(source, index)
            else:
                converted = self._answer(source, index)
            yield from ({**message, **time} for message in converted)
            self._follows_turn = is_agent_message(source)

    def _read(self, source: JsonObject) -> list[Message]:
        items = source["output"] if source.get("object") == "response" else [source]
        return [
            message
            for item in items
            for message in read_message(
                {key: value for key, value in item.items() if key != "extra"}, self._read_warnings
            )
        ]

    def _turn(self, source: JsonObject, index: int) -> Iterator[Message]:
        listed = extra_of(source).get("actions")
        commands = [as_text(action["command"]) for action in listed or []]
        # The harness searches the whole response, so this comes before reasoning is taken out of it.
        written = self._writes_commands and written_command(
            text_of(source.get("content")), self._guess.pattern
        )
        if written and (listed is None or commands == [written.command]):
            source = {**source, "content": with_text(source.get("content"), written.reply)}
            commands = [written.command]
        messages = self._read(source)
        if not any("tool_calls" in message for message in messages) and commands:
            calls = [
                native_call(f"step-{index}.{number}", _TOOL, {"command": command})
                for number, command in enumerate(commands)
            ]
            messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        self._pending = {call.get("id"): None for each in messages for call in each.get("tool_calls", [])}
        self._user_ran_a_command = False
        return iter(messages)

    def _answer(self, source: JsonObject, index: int) -> Iterator[Json]:
        extra, role = extra_of(source), source.get("role")
        text = text_of(first_of(source, "content", "output"))
        notice = next((start for start in _USER_NOTICES if text.startswith(start)), None)
        if role == "exit":
            yield from self._results_at_exit(text) if self._submitted else ()
        elif role == "tool" or source.get("type") == "function_call_output":
            result = self._result(first_of(source, "tool_call_id", "call_id"), text, extra, index)
            yield from [result] if "is_error" in result else self._read(source)
        elif role != "user":
            yield from self._read(source)
        elif extra.get("interrupt_type") == "FormatError":
            yield from self._rejected_response(extra)
            yield {"role": "system", "content": text}
        elif extra.get("actions"):
            self._user_ran_a_command = True
            calls = [{"name": _TOOL, "args": action, "result": None} for action in extra["actions"]]
            yield {"role": "user", "content": text, "user_calls": calls}
        elif self._user_ran_a_command and "returncode" in extra:
            yield {"role": "user", "content": None, "aside": [text]}
        elif notice or extra.get("interrupt_type"):
            if notice and self._pending:
                yield native_result(self._take_pending(), None, notice, _USER_NOTICES[notice])
            yield from self._read(source)
        elif self._is_output(text, extra):
            yield self._result(self._take_pending() or "unknown", text, extra, index)
        elif self._follows_turn and self._writes_commands:
            yield {"role": "system", "content": text}
        else:
            yield from self._read(source)

    def _is_output(self, text: str, extra: JsonObject) -> bool:
        if "returncode" in extra or (self._pending and self._writes_commands):
            return True
        return self._follows_turn and self._guess.may_be_output(text)

    def _take_pending(self) -> str | None:
        """Return the id of the earliest call without a result."""
        call_id = next(iter(self._pending), None)
        self._pending.pop(call_id, None)
        return call_id

    def _result(self, call_id: Json, text: str, extra: JsonObject, index: int) -> Message:
        self._pending.pop(call_id, None)
        code = extra["returncode"] if "returncode" in extra else return_code(text)
        is_submission = code is None and index == len(self._messages) - 1
        # The interactive agent answers the command that submitted as if it had not run.
        if (
            index > self._last_turn
            and self._submitted
            and (is_submission or extra.get("exception_info") == _NOT_EXECUTED)
        ):
            self._submitted = False
            self._read_warnings.add_harmless(text)
            return native_result(call_id, None, text_of(self._messages[-1].get("content")), False)
        failed = code != 0 if code is not None else text.startswith(_TIMED_OUT) or None
        return native_result(call_id, None, text, failed)

    def _results_at_exit(self, submission: str) -> Iterator[Message]:
        """Answer the command that submitted. If its turn had others, all their outputs were dropped."""
        for call_id in self._pending:
            if len(self._pending) == 1:
                yield native_result(call_id, None, submission, False)
            else:
                yield native_result(call_id, None, NOT_RECORDED, None)

    def _rejected_response(self, extra: JsonObject) -> Iterator[Message]:
        """Yield what the agent said in a response that was a format error. Nothing in it was run."""
        sources = response_messages(extra.get("response")).messages
        if isinstance(text := extra.get("model_response"), str):
            sources = [{"role": "assistant", "content": text}]
        if not sources:
            self._read_warnings.add(
                "the log did not save a response that had a format error, so that response is not graded"
            )
        for source in sources:
            for message in self._read(source):
                if calls := message.pop("tool_calls", None):
                    message["aside"] = list(calls)
                yield message
