"""Reads Claude Code's sub-agents, which most versions log in separate files."""

import re
from collections import Counter
from collections.abc import Iterator

from rubric.inputs.values import InputRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_id, as_map, as_text, dig, first_of
from rubric.transcripts.formats.base import FileContext, damaged_row_placeholder
from rubric.transcripts.formats.companions import (
    companion_paths,
    companion_rows,
    first_companion_row,
    once_per_folder,
    sibling_names,
)
from rubric.transcripts.messages.constructors import missing_calls_placeholder

MESSAGE_TYPES = ("user", "assistant")
_LAUNCHING_TOOLS = ("Task", "Agent")
_LOG_NAME = re.compile(r"(?:.*/)?agent-([^/]+)\.jsonl")
_NEVER_STARTED = re.compile(r"<tool_use_error>|(?:Error: )?Agent type '[^']*' not found")


def entry_of(row: InputRow) -> JsonObject:
    if row.problem:
        return {"type": "assistant", "message": damaged_row_placeholder(row)}
    entry = as_map(row.value)
    # Other programs use this log for messages of their own shape, and with further types of entry.
    if entry.get("type") == "tool_result" and dig(entry, "message", "role") == "user":
        return {**entry, "type": "user"}
    return entry


def is_sub_agent_entry(entry: JsonObject) -> bool:
    return bool(entry.get("isSidechain") or entry.get("parent_tool_use_id"))


def tool_report(entry: JsonObject) -> JsonObject:
    """Return the structured form of the tool result in an entry."""
    return as_map(first_of(entry, "toolUseResult", "tool_use_result"))


def blocks_of(entry: JsonObject, kind: str) -> list[JsonObject]:
    content = dig(entry, "message", "content")
    return [each for each in content if dig(each, "type") == kind] if isinstance(content, list) else []


class SubAgents:
    """Joins the logs of a session's sub-agents to it.

    A result names its sub-agent only if that finished, so the files of the others are looked for.

    Attributes:
        logs: The entries of each sub-agent's file that was opened, by its id.
    """

    def __init__(self, session: str | None, context: FileContext) -> None:
        self.logs: dict[str, list[JsonObject]] = {}
        self._session, self._context = session, context
        self._paths = _logs_by_agent(companion_paths(context, f"{session}/subagents"))
        # What the sub-agents' entries in the session itself name. None marks an entry that names nothing.
        self._inline: set[str | None] = set()
        self._parent_calls: set[str | None] = set()

    def joined(self, entries: list[JsonObject]) -> list[JsonObject]:
        """Insert each sub-agent's entries before the result that reports on it, or else by their time."""
        own = [_progress_message(entry) or entry for entry in entries]
        inline = [entry for entry in own if is_sub_agent_entry(entry)]
        self._inline = {as_id(entry.get("agentId")) for entry in inline}
        self._parent_calls = {as_id(entry.get("parent_tool_use_id")) for entry in inline}
        combined = list(self._expanded(own))
        if not all(is_sub_agent_entry(entry) for entry in own if entry.get("type") in MESSAGE_TYPES):
            combined = self._with_unreported(combined)
        repeats = {
            id(entry)
            for entry in own
            if is_sub_agent_entry(entry) and self.logs.get(as_id(entry.get("agentId")) or "")
        }
        # A sub-agent that inherits the conversation logs it again.
        main = {entry.get("uuid") for entry in own if not is_sub_agent_entry(entry)} - {None}
        return [
            entry
            for entry in combined
            if id(entry) not in repeats and not (is_sub_agent_entry(entry) and entry.get("uuid") in main)
        ]

    def _expanded(self, entries: list[JsonObject]) -> Iterator[JsonObject]:
        for entry in entries:
            if (agent := _reported_agent(entry)) and agent not in self.logs:
                yield from self._log(agent)
                has_no_calls = tool_report(entry).get("totalToolUseCount") == 0
                if not (self.logs[agent] or self._is_inline(agent, entry) or has_no_calls):
                    yield _placeholder(agent)
            yield entry

    def _is_inline(self, agent: str, report: JsonObject) -> bool:
        calls = {as_text(result.get("tool_use_id")) for result in blocks_of(report, "tool_result")}
        has_unnamed = None in self._inline and None in self._parent_calls
        return agent in self._inline or has_unnamed or not calls.isdisjoint(self._parent_calls)

    def _log(self, agent: str) -> list[JsonObject]:
        rows = companion_rows(self._context, self._paths.get(agent, f"agent-{agent}.jsonl"))
        self.logs[agent] = [{**entry_of(row), "isSidechain": True} for row in rows]
        return list(self._expanded(self.logs[agent]))

    def _with_unreported(self, entries: list[JsonObject]) -> list[JsonObject]:
        if None not in self._inline and not self._paths:
            self._paths = self._logs_beside_session(_unreported_launches(entries))
        logs = [self._log(agent) for agent in self._paths if agent not in self.logs]
        entries = _inserted_by_time(entries, [log for log in logs if log])
        if self._lacks_a_log(entries):
            entries.append(_placeholder("a sub-agent's log"))
        return entries

    def _lacks_a_log(self, entries: list[JsonObject]) -> bool:
        """A log belongs to the call that it names, or whose prompt it holds. Others may be unrelated."""
        launches = [
            call for call in _unreported_launches(entries) if as_id(call.get("id")) not in self._parent_calls
        ]
        if not launches:
            return False
        reported = set(map(_reported_agent, entries)) - {None}
        prompts = {
            as_text(entry.get("uuid") or id(entry)): _text_of(entry)
            for entry in entries
            if is_sub_agent_entry(entry)
            and entry.get("type") == "user"
            and not (entry.get("parent_tool_use_id") or blocks_of(entry, "tool_result"))
            and as_id(entry.get("agentId")) not in reported
        }
        unused = Counter(text.strip() for text in prompts.values())
        for prompt in sorted((as_text(call["input"]["prompt"]) for call in launches), key=len, reverse=True):
            text = prompt.strip()
            holder = text if unused[text] else next((each for each in +unused if text in each), None)
            if holder is None:
                return True
            unused[holder] -= 1
        return False

    def _logs_beside_session(self, launches: list[JsonObject]) -> dict[str, str]:
        """Earlier versions keep all sessions' sub-agents in one folder. A log starts with its prompt."""
        prompts = {as_text(dig(call, "input", "prompt")) for call in launches}
        logs = once_per_folder(self._context, _logs_by_session).get(self._session, {}) if prompts else {}
        found = {}
        for agent, name in logs.items():
            if (row := first_companion_row(self._context, name, _is_message)) and _text_of(
                row.value
            ) in prompts:
                found[agent] = name
        return found


def _logs_by_session(context: FileContext) -> dict[str | None, dict[str, str]]:
    sessions: dict[str | None, dict[str, str]] = {}
    for agent, name in _logs_by_agent(sibling_names(context)).items():
        row = first_companion_row(context, name, _is_message)
        if row and isinstance(session := row.value.get("sessionId"), str | None):
            sessions.setdefault(session, {})[agent] = name
    return sessions


def is_read_with_its_session(agent: str, session: str | None, context: FileContext) -> bool:
    """Return whether the folder being read also holds the session that started this sub-agent."""
    if context.folder is None or context.name != f"agent-{agent}.jsonl":
        return False
    _, is_below, rest = f"/{context.folder}".partition(f"/{session}/subagents/")
    if is_below:

        def is_main(row: InputRow) -> bool:
            return (
                _is_message(row)
                and row.value.get("sessionId") == session
                and not row.value.get("isSidechain")
            )

        return first_companion_row(context, f"{session}.jsonl", is_main, 2 + rest.count("/")) is not None
    return agent in once_per_folder(context, _agents_of, session)


def _agents_of(context: FileContext, session: str | None) -> set[str]:
    sub_agents = SubAgents(session, context)
    sub_agents.joined([entry_of(row) for row in companion_rows(context, f"{session}.jsonl")])
    return set(sub_agents.logs)


def _progress_message(entry: JsonObject) -> JsonObject | None:
    """Return the sub-agent message inside a progress entry. Some versions repeat them in the main log."""
    inner = as_map(dig(entry, "data", "message"))
    if entry.get("type") == "progress" and inner.get("type") in MESSAGE_TYPES:
        origin = {"agentId": entry["data"].get("agentId"), "parent_tool_use_id": entry.get("parentToolUseID")}
        return {**inner, "isSidechain": True, **origin}
    return None


def _unreported_launches(entries: list[JsonObject]) -> list[JsonObject]:
    """Return the calls that may have started a sub-agent which no result names."""
    launches = {
        as_text(call.get("id")): call
        for entry in entries
        for call in blocks_of(entry, "tool_use")
        if call.get("name") in _LAUNCHING_TOOLS and dig(call, "input", "prompt")
    }
    for entry in entries if launches else []:
        is_reported = _reported_agent(entry) or tool_report(entry).get("totalToolUseCount") == 0
        for result in blocks_of(entry, "tool_result"):
            if is_reported or (
                result.get("is_error") and _NEVER_STARTED.match(as_text(result.get("content")))
            ):
                launches.pop(as_text(result.get("tool_use_id")), None)
    return list(launches.values())


def _inserted_by_time(entries: list[JsonObject], logs: list[list[JsonObject]]) -> list[JsonObject]:
    """Put each log before the first entry that is later than its start. Times are ISO 8601 in UTC."""
    pending = sorted(logs, key=_start, reverse=True)
    combined: list[JsonObject] = []
    for entry in entries:
        while pending and _start(pending[-1]) < as_text(entry.get("timestamp")):
            combined += pending.pop()
        combined.append(entry)
    return combined + [entry for log in reversed(pending) for entry in log]


def _start(log: list[JsonObject]) -> str:
    return next((as_text(entry["timestamp"]) for entry in log if entry.get("timestamp")), "9999")


def _logs_by_agent(paths: list[str]) -> dict[str, str]:
    return {found[1]: path for path in paths if (found := _LOG_NAME.fullmatch(path))}


def _reported_agent(entry: JsonObject) -> str | None:
    return as_id(tool_report(entry).get("agentId"))


def _is_message(row: InputRow) -> bool:
    return dig(row.value, "type") in MESSAGE_TYPES


def _text_of(entry: JsonObject) -> str:
    content: Json = dig(entry, "message", "content")
    return "".join(as_text(each.get("text")) for each in blocks_of(entry, "text")) or as_text(content)


def _placeholder(what: str) -> JsonObject:
    return {"type": "assistant", "isSidechain": True, "message": missing_calls_placeholder(what)}
