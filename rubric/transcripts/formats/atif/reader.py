"""Reads the Agent Trajectory Interchange Format (ATIF), which has one document per episode."""

import heapq
from collections.abc import Iterator

from rubric.inputs.values import InputRow
from rubric.model.message import UNRECORDED_CALLS, UNRECORDED_TEXT, Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.durations import seconds_spanned
from rubric.transcripts.fields import as_map, as_text, dig, first_of, non_null, short_fields
from rubric.transcripts.formats.atif.agents import call_parser
from rubric.transcripts.formats.atif.captions import with_split_responses_marked, without_captions
from rubric.transcripts.formats.atif.layout import account_for
from rubric.transcripts.formats.atif.results import sub_agent_call_count, tool_messages
from rubric.transcripts.formats.atif.terminus import is_terminus
from rubric.transcripts.formats.base import FileContext, Format, as_sub_agent_message
from rubric.transcripts.formats.companions import companion_file_error, companion_rows, once_per_folder
from rubric.transcripts.layout import READ
from rubric.transcripts.messages.constructors import missing_calls_placeholder
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.usage import usage_meta


def _recognises(row: JsonObject) -> bool:
    return "steps" in row and as_text(row.get("schema_version")).upper().startswith("ATIF")


def _split(row: InputRow, context: FileContext) -> Iterator[InputRow]:
    """Skip a file such as `trajectory.cont-1.json` if `trajectory.json` in the same dump refers to it."""
    pieces = context.name.split(".")
    pending = [".".join(pieces[:end]) + ".json" for end in range(1, len(pieces) - 1)]
    seen: set[str] = set()
    while pending and context.folder is not None:
        others = once_per_folder(context, _paths_in_file, pending.pop())
        if context.name in others:
            raise companion_file_error()
        pending += others - seen
        seen |= others
    yield row


def _paths_in_file(context: FileContext, path: str) -> set[str]:
    return set(_referenced_paths(_load(path, context) or {}))


def _referenced_paths(trajectory: JsonObject) -> Iterator[str]:
    references = (reference for step in trajectory.get("steps", []) for reference in _references(step))
    paths = [
        trajectory.get("continued_trajectory_ref"),
        *(each.get("trajectory_path") for each in references),
    ]
    return (path.removeprefix("./") for path in paths if isinstance(path, str))


def _references(step: JsonObject) -> list[JsonObject]:
    results = dig(step, "observation", "results") or []
    return [found for result in results for found in result.get("subagent_trajectory_ref") or []]


def _load(path: object, context: FileContext) -> JsonObject | None:
    match companion_rows(context, path):
        case [InputRow(value=dict(trajectory), problem=None)] if _recognises(trajectory):
            return trajectory
    return None


def _convert(trajectory: JsonObject, context: FileContext) -> NativeRow:
    agent, extra = as_map(trajectory.get("agent")), as_map(trajectory.get("extra"))
    models = (step.get("model_name") for step in trajectory["steps"])
    reader = _TrajectoryReader(context)
    messages = list(reader.messages(trajectory, include_copied=True))
    return {
        "id": first_of(trajectory, "trajectory_id", "session_id"),
        "task_id": first_of(extra, "task_id", "task_name"),
        "model": agent.get("model_name") or next(filter(None, models), None) or agent.get("name"),
        "meta": short_fields(extra) | non_null(agent=agent.get("name")) | reader.usage(),
        "messages": messages,
    }


class _TrajectoryReader:
    """Reads a trajectory with its sub-agents and continuations, each file once."""

    def __init__(self, context: FileContext) -> None:
        self._context = context
        self._opened = {context.name}
        self._steps: list[JsonObject] = []
        self._totals: JsonObject = {}

    def usage(self) -> JsonObject:
        """Return the totals that the main agent's last file gives, or else the sums over all steps."""

        def total(name: str) -> Json:
            values = [dig(step, "metrics", name) for step in self._steps if not step.get("is_copied_context")]
            numbers = [value for value in values if isinstance(value, int | float)]
            stated = self._totals.get(f"total_{name}")
            return sum(numbers) if stated is None and numbers else stated

        duration = seconds_spanned(step.get("timestamp") for step in self._steps)
        return usage_meta(total("prompt_tokens"), total("completion_tokens"), total("cost_usd"), duration)

    def messages(self, trajectory: JsonObject, include_copied: bool = False) -> Iterator[Message]:
        """Yield a trajectory's messages. A sub-agent's go where they are referenced, or else at the end.

        Steps that were copied in as context are read only with `include_copied`. That is set for the first
        file, where nothing else records them.
        """
        account_for(trajectory, self._context)
        agent, steps = as_map(trajectory.get("agent")), trajectory["steps"]
        embedded = _Embedded(trajectory.get("subagent_trajectories") or [])
        with_calls = call_parser(agent, steps)
        steps = [
            with_calls(step) if _is_agent(step) else step
            for step in without_captions(_with_side_chains_in_place(steps), as_text(agent.get("name")))
        ]
        steps = list(with_split_responses_marked(steps, as_text(agent.get("name"))))
        last_steps = {_speaker(step): step for step in steps if _is_agent(step)}
        for step in steps:
            if step.get("is_copied_context") and not include_copied:
                self._context.read_warnings.add_harmless(step)
            else:
                self._steps.append(step)
                yield from self._step_messages(step, agent, embedded, last_steps)
        for inner in embedded.unread.values():
            yield from map(as_sub_agent_message, self.messages(inner))
        # Sub-agents set this too, but they are read first.
        self._totals = as_map(trajectory.get("final_metrics"))
        if path := trajectory.get("continued_trajectory_ref"):
            rest = self._referenced_messages(path)
            if rest is None:
                rest = [
                    {"role": "assistant", "unread": [{"type": UNRECORDED_CALLS}, {"type": UNRECORDED_TEXT}]}
                ]
            yield from rest

    def _step_messages(
        self, step: JsonObject, agent: JsonObject, embedded: "_Embedded", last_steps: dict[str, JsonObject]
    ) -> Iterator[Message]:
        read_warnings, is_agent = self._context.read_warnings, _is_agent(step)
        is_last = last_steps.get(_speaker(step)) is step
        results = dig(step, "observation", "results") or []
        message = {
            "role": step["source"],
            "content": step.get("message") or "",
            "reasoning": step.get("reasoning_content"),
            "tool_calls": step.get("tool_calls"),
            "time": step.get("timestamp"),
            "aside": step.get("aside") if is_agent else [result.get("content") for result in results],
            **non_null(unread=step.get("unread"), same_turn=step.get("same_turn")),
        }
        messages = read_message(message, read_warnings)
        yield from map(as_sub_agent_message, messages) if _speaker(step) else messages
        references = _references(step)
        for reference in references:
            inner = self._sub_agent_messages(reference, embedded)
            # A sub-agent that only summarises the history has no tools, so nothing is lost with its file.
            summarises = dig(step, "extra", "context_management") or (is_terminus(agent) and not is_agent)
            if inner is None and not summarises:
                inner = [missing_calls_placeholder(as_text(reference.get("trajectory_path")))]
            yield from map(as_sub_agent_message, inner or [])
        has_sub_agents = references or embedded.by_key or any(last_steps)
        if not has_sub_agents and sub_agent_call_count(step, results):
            yield missing_calls_placeholder("a sub-agent's steps")
        if not is_agent:
            step, results = {}, [each for each in results if each.get("source_call_id")]
        for result in tool_messages(step, results, as_text(agent.get("name")), is_last):
            yield from read_message(result, read_warnings)

    def _sub_agent_messages(self, reference: JsonObject, embedded: "_Embedded") -> list[Message] | None:
        if (found := embedded.take(reference)) is not None:
            return [message for inner in found for message in self.messages(inner)]
        return self._referenced_messages(reference.get("trajectory_path"))

    def _referenced_messages(self, path: object) -> list[Message] | None:
        """Return the messages of a referenced file: none if it was read before, and None if it is missing."""
        if (name := as_text(path).removeprefix("./")) in self._opened:
            return []
        if (trajectory := _load(path, self._context)) is None:
            return None
        self._opened.add(name)
        return list(self.messages(trajectory))


def _is_agent(step: JsonObject) -> bool:
    return bool(step["source"].lower() in ("agent", "assistant"))


def _speaker(step: JsonObject) -> str:
    """Name the sub-agent whose step this is, in a side chain. It is blank for the main agent."""
    extra = as_map(step.get("extra"))
    return as_text(extra.get("agent_id") or "sub-agent") if extra.get("is_sidechain") else ""


def _with_side_chains_in_place(steps: list[JsonObject]) -> list[JsonObject]:
    """Harbor has listed the steps of Claude Code's sub-agents before the task. Times are ISO 8601 in UTC."""
    side = [step for step in steps if _speaker(step)]
    if not (side and all(step.get("timestamp") for step in steps)):
        return steps
    main = (step for step in steps if not _speaker(step))
    return list(heapq.merge(main, side, key=lambda step: as_text(step["timestamp"])))


class _Embedded:
    """The trajectories of sub-agents that are inside another."""

    def __init__(self, trajectories: list[JsonObject]) -> None:
        self.unread = dict(enumerate(trajectories))
        self.by_key: dict[tuple[str, str], list[int]] = {}
        for index, trajectory in reversed(self.unread.items()):
            for key in ("trajectory_id", "session_id"):
                self.by_key.setdefault((key, as_text(trajectory.get(key))), []).append(index)

    def take(self, reference: JsonObject) -> list[JsonObject] | None:
        """Return what a reference names: nothing if that was taken before, and None if it is not here.

        Sub-agents may share a `session_id`, so that counts only in a reference that has nothing else.
        """
        key = "trajectory_id" if first_of(reference, "trajectory_id", "trajectory_path") else "session_id"
        indexes = self.by_key.get((key, as_text(reference.get(key)))) if reference.get(key) else None
        while indexes:
            if (found := self.unread.pop(indexes.pop(), None)) is not None:
                return [found]
        return None if indexes is None else []


FORMAT = Format("atif", _recognises, _convert, split=_split, layout=READ)
