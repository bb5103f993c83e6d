"""Reads the events of the OpenHands SDK, each of which has a `kind`."""

from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_map, as_text, dig, first_of, signals_error
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.formats.openhands.run import OpenHandsRun, arguments_as_run, tool_names
from rubric.transcripts.layout import HARMLESS, READ, Fields, Variants
from rubric.transcripts.messages.constructors import native_call, native_result
from rubric.transcripts.messages.plain_text import text_of

_REASONING_KEYS = "reasoning_content thinking_blocks responses_reasoning_item"
# Requests to the harness, its own hooks, and copies of what other events hold.
_WITHOUT_CONTENT = (
    "CondensationRequest PauseEvent InterruptEvent HookExecutionEvent LLMCompletionLogEvent"
    " StreamingDeltaEvent TokenEvent ServerErrorEvent"
)
_LAYOUT = Variants(
    "kind",
    {
        "ActionEvent": Fields(
            read=f"thought tool_name tool_call_id {_REASONING_KEYS}",
            # `action` and `tool_call` hold the same arguments, and `summary` is one of them.
            harmless="summary action tool_call security_risk critic_result llm_response_id",
            place="agent",
        ),
        "MessageEvent": Fields(
            read="extended_content",
            harmless="activated_skills activated_microagents sender critic_result llm_response_id"
            " reasoning_content thinking_blocks",
            nested={
                "llm_message": Fields(
                    read=f"role content tool_calls {_REASONING_KEYS}",
                    harmless="name tool_call_id cache_enabled vision_enabled function_calling_enabled"
                    " force_string_serializer send_reasoning_content",
                )
            },
            place="agent",
        ),
        "ObservationEvent UserRejectObservation AgentErrorEvent": Fields(
            read="tool_call_id rejection_reason error extended_content",
            harmless="tool_name action_id rejection_source classification",
            nested={"observation": Fields(read="content output", rest=HARMLESS)},
            place="environment",
        ),
        "ACPToolCallEvent": Fields(
            read="tool_call_id raw_input raw_output status is_error tool_kind", harmless="title content"
        ),
        "SystemPromptEvent": Fields(
            read="system_prompt dynamic_context", harmless="tools", place="environment"
        ),
        "Condensation CondensationSummaryEvent": Fields(
            read="summary", harmless="forgotten_event_ids summary_offset llm_response_id", place="environment"
        ),
        "ConversationErrorEvent": Fields(read="code detail", harmless="classification", place="environment"),
        "ConversationStateUpdateEvent": Fields(harmless="key value", place="environment"),
        _WITHOUT_CONTENT: HARMLESS,
    },
    common=Fields(read="timestamp", harmless="id parent_id source"),
    other=READ,
)


def is_event(value: JsonObject) -> bool:
    kind = value.get("kind")
    if type(kind) is not str or value.get("source") not in ("agent", "user", "environment", "hook"):
        return False
    return kind in _LAYOUT.layouts or (kind.endswith("Event") and "id" in value and "timestamp" in value)


def is_base_state(value: JsonObject) -> bool:
    """Return whether this is `base_state.json`, which holds a saved conversation's settings and status."""
    return "agent" in value and "workspace" in value and "confirmation_policy" in value


def read_state(state: JsonObject, run: OpenHandsRun) -> None:
    """Take the model, the totals and the status from a conversation's state, or from an update to it."""
    run.model = dig(state, "agent", "llm", "model") or run.model
    if metrics := list(as_map(dig(state, "stats", "usage_to_metrics")).values()):
        run.metrics, run.model = metrics, run.model or metrics[0].get("model_name")
    status = first_of(state, "execution_status", "agent_status")
    if status in ("finished", "stuck"):
        run.stop(status)
    elif status == "error" and run.stop_reason not in ("error", "step_cap"):
        run.stop_with_error("the conversation stopped in the state `error`")


class SdkReader:
    """Adds events to a run. `path` is where they are in the row."""

    def __init__(self, run: OpenHandsRun, context: FileContext, path: str) -> None:
        self._run, self._context, self._path = run, context, path
        self._call_ids: set[Json] = set()
        self._seen: dict[str, JsonObject] = {}
        self._tasks: set[Json] = set()
        # The position of the message of each external agent's call that is still running.
        self._running: dict[Json, int] = {}

    def add(self, event: JsonObject) -> None:
        # A client that reconnects is sent the events again.
        if (event_id := as_text(event.get("id"))) and self._seen.get(event_id) == event:
            return
        self._seen[event_id] = event
        self._context.account(_LAYOUT, event, self._path)
        match kind := event["kind"]:
            case "ActionEvent":
                self._action(event)
            case "MessageEvent":
                self._message(event, event["llm_message"])
            case "ObservationEvent":
                self._observation(event, event["observation"])
            case "UserRejectObservation" | "AgentErrorEvent":
                text = as_text(first_of(event, "rejection_reason", "error"))
                self._run.add(event, native_result(event.get("tool_call_id") or "unknown", None, text, True))
            case "ACPToolCallEvent":
                self._external_call(event)
            case "SystemPromptEvent":
                self._run.tools = tool_names(event.get("tools"))
                self._system_text(event, [event["system_prompt"], event.get("dynamic_context")])
            case "Condensation" | "CondensationSummaryEvent":
                self._system_text(event, event.get("summary"))
            case "ConversationErrorEvent":
                self._run.stop_with_error(f"{event.get('code')}: {event.get('detail')}")
            case "ConversationStateUpdateEvent":
                key, value = event.get("key"), event.get("value")
                read_state(as_map(value) if key == "full_state" else {as_text(key): value}, self._run)
            case _ if kind not in _LAYOUT.layouts:
                self._run.add(event, {"role": "assistant", "unread": [{"type": kind}]})
        self._system_text(event, event.get("extended_content"))

    def _system_text(self, event: JsonObject, content: Json) -> None:
        if text := text_of(content):
            self._run.add(event, {"role": "system", "content": text})

    def _message(self, event: JsonObject, message: JsonObject) -> None:
        by_agent = message["role"] == "assistant"
        role = "system" if event.get("source") == "environment" and not by_agent else message["role"]
        calls = {"tool_calls": message["tool_calls"]} if message.get("tool_calls") else {}
        self._run.add(
            event, {"role": role, "content": _parts(message.get("content")), **calls, **_reasoning(message)}
        )
        self._run.stop("finished" if by_agent else None)

    def _action(self, event: JsonObject) -> None:
        request, action = as_map(event.get("tool_call")), as_map(event.get("action"))
        requested = as_map(request.get("function", request)).get("arguments")
        arguments = arguments_as_run(requested, {key: action[key] for key in action if key != "kind"})
        call = native_call(event["tool_call_id"], event["tool_name"], arguments)
        self._call_ids.add(event["tool_call_id"])
        message = {"role": "assistant", "content": _parts(event.get("thought")), "tool_calls": [call]}
        self._run.add(event, message | _reasoning(event))
        finishes = action.get("kind") == "FinishAction"
        if finishes:
            self._run.add(event, {"role": "assistant", "content": as_text(action.get("message"))})
        self._run.stop("finished" if finishes else None)
        self._run.sub_agents += self._sub_agents_started(action)

    def _sub_agents_started(self, action: JsonObject) -> int:
        if action.get("kind") == "DelegateAction":
            known = len(self._tasks)
            self._tasks |= as_map(action.get("tasks")).keys()
            return len(self._tasks) - known
        return action.get("kind") in ("TaskAction", "WorkflowAction") and not action.get("resume")

    def _observation(self, event: JsonObject, observation: JsonObject) -> None:
        content = observation.get("content") or observation.get("output")
        if content is None and "content" not in observation:
            content = {key: value for key, value in observation.items() if key != "kind"}
        flags = [
            observation[key] for key in ("is_error", "error", "exit_code", "timeout") if key in observation
        ]
        failed = any(map(signals_error, flags)) if flags else None
        was_refused = observation.get("is_error") and observation.get("exit_code", 0) is None
        if was_refused and event["tool_call_id"] not in self._call_ids:
            self._context.read_warnings.add(
                "the log has no action for a command that the terminal refused, so it is not counted as a"
                " call"
            )
            self._run.add(event, {"role": "system", "content": None, "aside": [observation]})
        else:
            self._run.add(event, native_result(event["tool_call_id"], None, text_of(content), failed))

    def _external_call(self, event: JsonObject) -> None:
        """Read a call by an agent such as Claude Code. Each change in its progress is another event."""
        call_id, messages = event["tool_call_id"], self._run.messages
        arguments = event.get("raw_input")
        if not arguments:
            key = "command" if event.get("tool_kind") == "execute" else "title"
            arguments = {key: event.get("title"), "content": event.get("content")}
        call = native_call(
            call_id,
            event.get("tool_kind") or "other",
            arguments if isinstance(arguments, dict) else {"input": arguments},
        )
        if call_id in self._running:
            messages[self._running[call_id]]["tool_calls"] = [call]
        else:
            self._running[call_id] = len(messages)
            self._run.add(event, {"role": "assistant", "content": None, "tool_calls": [call]})
        if event.get("status") in ("completed", "failed") and call_id not in self._call_ids:
            self._call_ids.add(call_id)
            failed = event["status"] == "failed" or bool(event.get("is_error"))
            output = as_text(first_of(event, "raw_output", "content"))
            self._run.add(event, native_result(call_id, None, output, failed))


def _parts(content: Json) -> Json:
    """Return text parts as bare text, without their settings for the prompt cache."""
    if not isinstance(content, list):
        return content
    return [part["text"] if "text" in as_map(part) else part for part in content]


def _reasoning(source: JsonObject) -> JsonObject:
    found = [source[key] for key in _REASONING_KEYS.split() if source.get(key)]
    return {"reasoning": found} if found else {}
