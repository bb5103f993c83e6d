"""Reconstructs one conversation from spans that each repeat part of it."""

from collections import Counter, defaultdict

from rubric.model.message import NOT_RECORDED, UNRECORDED_TEXT, Message, MessageRole
from rubric.transcripts.fields import as_map, decode_if_json, without_whitespace
from rubric.transcripts.formats.base import as_sub_agent_message
from rubric.transcripts.formats.otel.call_deduplication import CallDeduplicator, History, TracedCall
from rubric.transcripts.formats.otel.conventions import asks_for_tools, returned_messages
from rubric.transcripts.formats.otel.prompts import acts_in_text, prompt_of, split_at_last_turn, summaries
from rubric.transcripts.formats.otel.return_values import ConversationLetters, new_returned_text, root_spans
from rubric.transcripts.formats.otel.span_tree import SpanTree, native_messages, outermost
from rubric.transcripts.formats.otel.spans import TraceSpan
from rubric.transcripts.formats.otel.timeline_entries import TimelineEntry, adjust_times, entry_messages
from rubric.transcripts.formats.otel.tool_runs import ToolRun
from rubric.transcripts.messages.constructors import missing_calls_placeholder
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.turns import adjacent_keys, join_responses

_MAX_LABEL_LENGTH = 20
# Holds calls for which no span records the model's response.
_UNKNOWN_TURN: Message = {"role": "assistant", "content": None, "same_turn": NOT_RECORDED}


class Timeline:
    """Collects the messages of one trace or several, in order, keeping each message and each call once.

    Attributes:
        has_prompts: Some span recorded what the agent was given.
    """

    def __init__(self, trees: list[SpanTree], read_warnings: ReadWarnings) -> None:
        self.has_prompts = False
        self._read_warnings = read_warnings
        self._runs = [run for tree in trees for run in tree.runs]
        self._runs_by_argument = _by_text_argument(self._runs)
        self._turns: list[list[TimelineEntry]] = []
        self._calls = CallDeduplicator()
        self._message_counts: Counter[tuple[MessageRole, str | None]] = Counter()
        self._replies: dict[str, None] = {}
        self._letters = ConversationLetters(self._turns)
        self._roles_in_trace: set[MessageRole] = set()
        self._history_is_new = True
        self._spans_with_unrecorded_calls: list[TraceSpan] = []
        self._unmatched_results: Counter[TraceSpan] = Counter()
        for tree in trees:
            self._add_trace(tree)

    def _add_trace(self, tree: SpanTree) -> None:
        self._roles_in_trace, self._history_is_new = set(), True
        without_output = []
        for span, outputs in tree.responses.items():
            # History repeats in every request, and so would its warnings.
            prompt = prompt_of(span, self._read_warnings if self._history_is_new else ReadWarnings())
            is_sub_agent = span.is_inside("tool") or self._runs_inside_tool(span, prompt)
            self._add_exchange(span, prompt, outputs, is_sub_agent)
            if not (outputs or is_sub_agent or span.error):
                without_output.append(span)
            if not tree.runs and acts_in_text(prompt, outputs):
                self._turns.append([TimelineEntry(missing_calls_placeholder(span.name), span.end)])
        agents = outermost(tree.agents())
        if "assistant" not in self._roles_in_trace:
            silent = self._add_summaries(agents)
            without_output = without_output or silent[:1]
        roots = root_spans(tree)
        for span in dict.fromkeys([*agents, *roots]):
            self._add_returned_replies(span)
        for span in agents:
            if "user" not in self._roles_in_trace:
                prompt = prompt_of(span, self._read_warnings)
                self._add_history(span, [each for each in prompt if each["role"] != "assistant"], False)
        self._add_returned_text(roots, tree)
        kind = UNRECORDED_TEXT if tree.runs else "unrecorded_response"
        for span in without_output:
            message: Message = {"role": "assistant", "content": None, "unread": [{"type": kind}]}
            self._turns.append([TimelineEntry(message, span.end)])

    def _add_exchange(
        self, span: TraceSpan, prompt: list[Message], outputs: list[Message], is_sub_agent: bool
    ) -> None:
        self._add_history(span, prompt, is_sub_agent)
        entries = []
        for response, message in adjacent_keys(outputs):
            if message["role"] != "assistant":
                continue
            calls = [self._calls.add(request, span, False) for request in message.get("tool_calls", [])]
            entries.append(
                TimelineEntry(
                    as_sub_agent_message(message) if is_sub_agent else message, span.end, calls, response
                )
            )
            if not is_sub_agent:
                self._count(message)
        self._turns.append(entries)
        # A provider answers the calls of its own tools in the same response.
        pending = [call for entry in entries for call in entry.calls]
        for result in (message for message in outputs if message["role"] == "tool"):
            self._calls.attach_result(result, pending)
        if outputs and not any(entry.calls for entry in entries) and asks_for_tools(span):
            self._spans_with_unrecorded_calls.append(span)
        if not is_sub_agent:
            self._history_is_new = not outputs

    def _count(self, message: Message) -> None:
        self._message_counts[message["role"], message["content"]] += 1
        self._roles_in_trace.add(message["role"])
        if message["role"] == "assistant" and (text := without_whitespace(message["content"] or "")):
            self._replies[text] = None

    def _runs_inside_tool(self, span: TraceSpan, prompt: list[Message]) -> bool:
        """Detect an agent that runs as a tool, whose span is a sibling of the tool's span."""
        task = next((message["content"] for message in prompt if message["role"] == "user"), None)
        runs = self._runs_by_argument.get(task, ()) if task else ()
        return any(run.span.start < span.start and span.end < run.span.end for run in runs)

    def _add_history(self, span: TraceSpan, prompt: list[Message], is_sub_agent: bool) -> None:
        self.has_prompts = self.has_prompts or bool(prompt)
        occurrences: Counter[tuple[MessageRole, str | None]] = Counter()
        pending: list[TracedCall] = []
        history = History(prompt)
        for response, message in adjacent_keys(prompt):
            if message["role"] == "tool":
                self._unmatched_results[span] += not self._calls.attach_result(message, pending)
                continue
            calls = []
            for request in message.get("tool_calls", []):
                call = self._calls.find_repeated(request, history)
                if call is None:
                    calls.append(call := self._calls.add(request, span, from_history=True))
                pending.append(call)
                history.matched.add(call)
            key = (message["role"], message["content"])
            occurrences[key] += 1
            # The message that starts a trace is new, even if the user said the same in an earlier one.
            starts_trace = message is prompt[-1] and key[0] == "user" and "user" not in self._roles_in_trace
            is_new = (starts_trace or occurrences[key] > self._message_counts[key]) and not is_sub_agent
            if is_new and (message["role"] != "assistant" or self._history_is_new):
                self._count(message)
                self._turns.append([TimelineEntry(message, span.start, calls, response)])
            elif calls:
                # If others of its calls were seen before, it is not known where that response went.
                is_whole = len(calls) == len(message["tool_calls"])
                bare: Message = {"role": "assistant", "content": None} if is_whole else _UNKNOWN_TURN
                self._turns.append([TimelineEntry(bare, span.start, calls, response)])

    def _add_summaries(self, agents: list[TraceSpan]) -> list[TraceSpan]:
        """Read the conversation from agent spans, as no model span has it. Return them if they have none."""
        has_output = False
        for span, history, outputs in summaries(agents, self._read_warnings):
            if outputs:
                prompt = prompt_of(span, self._read_warnings)
                if history:
                    system = [each for each in prompt if each["role"] == "system" and each not in history]
                    prompt = system + history
                self._history_is_new = not has_output
                self._add_exchange(span, prompt, outputs, False)
                has_output = True
        return [] if has_output else agents

    def _add_returned_replies(self, span: TraceSpan) -> None:
        """Add the replies that a span returned as messages, and that no model span recorded."""
        _, turn = split_at_last_turn(native_messages(returned_messages(span), ReadWarnings()))
        for message in turn:
            if message["role"] == "assistant" and not self._repeats_a_reply(message["content"] or ""):
                reply: Message = {"role": "assistant", "content": message["content"]}
                self._count(reply)
                self._turns.append([TimelineEntry(reply, span.end)])

    def _add_returned_text(self, roots: list[TraceSpan], tree: SpanTree) -> None:
        for span in roots:
            for entry in new_returned_text(span, self._letters, tree.runs):
                self._count(entry.message)
                self._turns.append([entry])

    def _repeats_a_reply(self, text: str) -> bool:
        """A program may return a reply with a label added, or only a part of it."""
        text = without_whitespace(text)
        return (
            not text
            or text in self._replies
            or any(
                text in known or (len(text) - len(known) <= _MAX_LABEL_LENGTH and known in text)
                for known in reversed(self._replies)
            )
        )

    def messages(self) -> list[Message]:
        """Return the conversation. Call it once."""
        for call in filter(None, map(self._calls.attach_run, self._runs)):
            self._turns.append([TimelineEntry(_UNKNOWN_TURN, call.span.start, [call])])
            if call.request["function"]["name"].endswith(".__call__"):
                # The span names only the tool's class, so this may be a call under any name.
                self._turns.append([TimelineEntry(missing_calls_placeholder(call.span.name), call.span.end)])
        entries = [entry for turn in self._turns for entry in adjust_times(turn)]
        for span in self._spans_with_lost_calls([call for entry in entries for call in entry.calls]):
            entries.append(TimelineEntry(missing_calls_placeholder(span.name), span.end))
        entries.sort(key=lambda entry: entry.time)
        return join_responses(
            (entry.response, message)
            for number, entry in enumerate(entries)
            for message in entry_messages(entry, number)
        )

    def _spans_with_lost_calls(self, calls: list[TracedCall]) -> list[TraceSpan]:
        """Return spans where a finish reason or a result shows a call that is not recorded."""
        latest = max((call.span.start for call in calls if call.run or call.from_history), default=-1)
        unanswered = sum(call.answer is None for call in calls)
        lost = [span for span in self._spans_with_unrecorded_calls if span.start > latest]
        return lost + [span for span, count in self._unmatched_results.items() if count > unanswered][:1]


def _by_text_argument(runs: list[ToolRun]) -> dict[str, list[ToolRun]]:
    found: defaultdict[str, list[ToolRun]] = defaultdict(list)
    for run in runs:
        arguments = decode_if_json(run.arguments)
        for value in as_map(arguments).values() or [arguments]:
            if isinstance(value, str):
                found[value].append(run)
    return found
