"""Accounts for the attributes and events of spans, whose keys are free and so fit no layout.

Spans carry much prose and data that is the program's, such as log lines and the state of a graph. So a
value that is not read is always listed, but is a possible event only if it is clearly a call or a reply.
"""

from collections import defaultdict
from collections.abc import Iterator

from rubric.model.message import Message
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.formats.otel.arguments import argument_values
from rubric.transcripts.formats.otel.span_tree import SpanTree
from rubric.transcripts.formats.otel.spans import TraceSpan
from rubric.transcripts.layout import LeftOver, child_path, is_empty
from rubric.transcripts.messages.candidates import CallCandidate, Candidate, Likelihood, find_candidates

# Messages, arguments and results. One record of each is read, and the others are copies of it.
_CONTENT = (
    *("input.", "output.", "llm.input_messages", "llm.output_messages", "tool_arguments", "tool_response"),
    *("gen_ai.input", "gen_ai.output", "gen_ai.prompt", "gen_ai.completion", "gen_ai.system_instructions"),
    *("gen_ai.tool.", "tool.", "tool_call.", "ai.prompt", "ai.response.", "ai.toolCall."),
    *("traceloop.entity.", "gcp.vertex.agent."),
)
_SETTINGS = (
    *("gen_ai.request.", "gen_ai.usage.", "gen_ai.agent.", "gen_ai.operation.", "gen_ai.provider."),
    *("gen_ai.system", "gen_ai.conversation.", "gen_ai.response.id", "gen_ai.response.model"),
    *("gen_ai.response.finish_reasons", "llm.finish_reason", "llm.invocation_parameters", "llm.model_name"),
    *("llm.provider", "llm.system", "llm.request.", "llm.token_count.", "llm.cost.", "llm.tools"),
    *("ai.operationId", "ai.model.", "ai.settings.", "ai.usage.", "openinference.", "session.id", "otel."),
    *("traceloop.span.", "operation.", "error.", "task_id", "task.id"),
)
# What a retriever found is not the agent's, whatever its shape.
_DOCUMENTS = ("retrieval.", "reranker.", "embedding.")
_DECLARED = (*_CONTENT, *_SETTINGS, *_DOCUMENTS)
_RETURN_VALUES = ("output.value", "traceloop.entity.output", "gen_ai.output.messages", "gen_ai.completion")
_DECLARED_EVENTS = ("exception", "gen_ai.choice", "gen_ai.client.", "gen_ai.content.")


class SpanAccounts:
    """Reports what the spans of an episode hold beyond its `messages`."""

    def __init__(self, messages: list[Message], context: FileContext) -> None:
        self._context = context
        self._arguments: defaultdict[str | None, set[frozenset[str]]] = defaultdict(set)
        self._has_reply = any(each["role"] == "assistant" and each["content"] for each in messages)
        for message in messages:
            # Spans pass a tool's result on, and data in it may look like a call.
            for found in _clear_candidates(
                "result", message["content"] if message["role"] == "tool" else None
            ):
                if isinstance(found, CallCandidate):
                    self._arguments[found.name].add(argument_values(found.args))
            for call in message.get("tool_calls", []):
                self._arguments[call["function"]["name"]].add(argument_values(call["function"]["arguments"]))

    def add_left_over(self, path: str, value: Json, is_the_models: bool = False) -> None:
        may_be_a_reply = is_the_models or not self._has_reply
        is_clear = any(
            self._is_new_call(found) if isinstance(found, CallCandidate) else may_be_a_reply
            for found in _clear_candidates(path, value)
        )
        self._context.left_over.append(LeftOver(path, value, "run" if is_clear else "environment"))

    def add_spans(self, tree: SpanTree) -> None:
        own = set(tree.spans)
        for span in tree.all_spans:
            if span not in own:
                self._context.read_warnings.add_harmless([span.attributes, span.events])
                continue
            for path, value in self._undeclared(span):
                if span.kind == "tool" or _finds_documents(span):
                    self._context.left_over.append(LeftOver(path, value, "environment"))
                else:
                    self.add_left_over(path, value, is_the_models=span.kind == "model")
            if span.kind != "tool" and not _finds_documents(span):
                self._check_return_values(span)

    def _undeclared(self, span: TraceSpan) -> Iterator[tuple[str, Json]]:
        for key, value in _leaves(span.attributes):
            if key.startswith(_DECLARED):
                self._context.read_warnings.add_harmless(value)
            else:
                yield child_path("attributes", key), value
        for name, body in span.events:
            if name.startswith(_DECLARED_EVENTS) or (
                name.startswith("gen_ai.") and name.endswith(".message")
            ):
                self._context.read_warnings.add_harmless([name, body])
            else:
                yield "events[*]", {"event": name, **body}

    def _check_return_values(self, span: TraceSpan) -> None:
        """A return value should only repeat calls. One that adds a call shows a step that was not traced."""
        for key in _RETURN_VALUES:
            for found in _clear_candidates("output.value", span.attributes.get(key)):
                if isinstance(found, CallCandidate) and self._is_new_call(found):
                    call = {"tool": found.name, "arguments": found.args}
                    self._context.left_over.append(LeftOver(child_path("attributes", key), [call]))
                    self._arguments[found.name].add(argument_values(found.args))

    def _is_new_call(self, found: CallCandidate) -> bool:
        known, values = self._arguments[found.name], argument_values(found.args)
        return values not in known and not any(values <= other for other in known)


def _clear_candidates(path: str, value: Json) -> Iterator[Candidate]:
    return (found for found in find_candidates(path, value) if found.likelihood is Likelihood.STRONG)


def _finds_documents(span: TraceSpan) -> bool:
    return span.attributes.get("openinference.span.kind") in ("RETRIEVER", "RERANKER", "EMBEDDING")


def _leaves(attributes: JsonObject) -> Iterator[tuple[str, Json]]:
    """Yield each value once. A nested map is also present under dotted keys, which are the ones to match."""
    whole = ""
    for key, value in attributes.items():
        if is_empty(value) or (whole and key.startswith(whole)):
            continue
        is_namespace = isinstance(value, dict) and any(prefix.startswith(f"{key}.") for prefix in _DECLARED)
        if not (is_namespace and all(f"{key}.{inner}" in attributes for inner in value)):
            whole = f"{key}." if isinstance(value, dict) else ""
            yield key, value
