"""Reads the events of OpenHands before 1.0, each of which is an `action` or an `observation`."""

from typing import NamedTuple

from rubric.model.message import Message
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_id, as_map, as_text, decode_if_json, dig, first_of
from rubric.transcripts.formats.base import FileContext, as_sub_agent_message
from rubric.transcripts.formats.openhands.run import OpenHandsRun, arguments_as_run, tool_names
from rubric.transcripts.layout import HARMLESS, READ, Fields
from rubric.transcripts.messages.constructors import missing_calls_placeholder, native_call, native_result
from rubric.transcripts.messages.plain_text import text_of

# The harness records these, though their source may say `agent`.
_CONTROL_ACTIONS = {"null", "change_agent_state", "initialize", "start", "pause", "resume", "stop"}
_CONTROL_ACTIONS |= {"condensation", "condensation_request", "summarize", "loop_recovery"}
# No observation follows these.
_UNANSWERED_ACTIONS = ("finish", "reject", "add_task", "modify_task", "condensation_request")
_CONFIRMATION_KEYS = ("confirmation_state", "is_confirmed")
_NON_ARGUMENT_KEYS = {"thought", "security_risk", "action_risk", "impl_source", *_CONFIRMATION_KEYS}
_INSTRUCTION_KEYS = ("repo_instructions", "additional_agent_instructions", "conversation_instructions")

# `message` is a caption that the harness makes from the other keys. The model's response repeats the action.
_ENVELOPE = "id timestamp source cause llm_metrics timeout message tool_call_metadata action observation"
_OBSERVATION = Fields(read="content", harmless=f"{_ENVELOPE} extras success", place="environment")
_ACTION = Fields(
    harmless=_ENVELOPE,
    nested={
        "args": Fields(
            harmless="translated_ipython_code kernel_init_code security_risk action_risk impl_source tools"
            " confirmation_state is_confirmed openhands_version agent_class agent_state recall_type query",
            rest=READ,
        )
    },
)
_ENVELOPE_KEYS = set(_ENVELOPE.split())


class _Call(NamedTuple):
    """A call without a result yet. `id` is None if it is the user's own."""

    id: str | None
    kind: str
    arguments: Json
    awaits_confirmation: bool = False


def is_event(value: JsonObject) -> bool:
    if type(value.get("action")) is str:
        is_labelled = value.get("source") in ("agent", "user", "environment")
        return (
            is_labelled
            and type(first_of(value, "args", "extras")) is dict
            and ("message" in value or "id" in value)
        )
    return type(value.get("observation")) is str and "extras" in value and "content" in value


class ActionReader:
    """Adds events to a run. `path` is where they are in the row."""

    def __init__(self, run: OpenHandsRun, context: FileContext, path: str) -> None:
        self._run, self._context, self._path = run, context, path
        # By the id of the action's event, or by its position if it has none.
        self._pending: dict[str, _Call] = {}
        self._latest = self._last_error = ""
        self._user_is_next = True
        # How many messages there were when each sub-agent that is still working was started.
        self._delegations: list[tuple[str, int]] = []

    def add(self, event: JsonObject) -> None:
        if metrics := event.get("llm_metrics"):
            self._run.metrics = [metrics]
        self._run.model = self._run.model or dig(event, "tool_call_metadata", "model_response", "model")
        event = _with_nested_fields(event)
        if "action" in event:
            is_control = event["action"] in _CONTROL_ACTIONS and not event.get("tool_call_metadata")
            self._context.account(HARMLESS if is_control else _ACTION, event, self._path)
            self._action(event, event["args"])
        else:
            self._context.account(_OBSERVATION, event, self._path)
            self._observation(event, event["extras"])

    def _add(self, event: JsonObject, message: Message) -> None:
        self._run.add(event, as_sub_agent_message(message) if self._delegations else message)

    def _action(self, event: JsonObject, args: JsonObject) -> None:
        kind, source = event["action"], as_text(event.get("source")).lower()
        if event.get("tool_call_metadata"):
            self._call(event, args)
        elif kind == "system":
            self._run.tools = self._run.tools or tool_names(args.get("tools"))
            self._add(event, {"role": "system", "content": as_text(args.get("content"))})
        elif kind in ("talk", "user_message"):
            self._message(event, args, kind == "talk")
        elif kind == "message":
            self._message(event, args, source == "agent" if source else not self._user_is_next)
        elif kind in _CONTROL_ACTIONS:
            if summary := args.get("summary"):
                self._add(event, {"role": "system", "content": as_text(summary)})
        elif source in ("user", "environment"):
            self._latest = self._key(event)
            self._pending[self._latest] = _Call(None, kind, args)
            if kind != "recall":
                call = {"name": kind, "args": args, "result": None}
                self._add(event, {"role": "user", "content": None, "user_calls": [call]})
        else:
            self._call(event, args)

    def _key(self, event: JsonObject) -> str:
        return as_id(event.get("id")) or f"at-{len(self._run.messages)}"

    def _message(self, event: JsonObject, args: JsonObject, by_agent: bool) -> None:
        text = as_text(args.get("content", event.get("message")))
        message: Message = {"role": "assistant" if by_agent else "user", "content": text}
        if media := [
            url for key in ("image_urls", "images_urls", "file_urls") for url in args.get(key) or []
        ]:
            self._context.read_warnings.add("content of type `image_url` is not text, and is not graded")
            message["media"] = media
        self._add(event, message)
        self._user_is_next = by_agent
        self._run.stop("finished" if by_agent and args.get("wait_for_response") else None)

    def _call(self, event: JsonObject, args: JsonObject) -> None:
        kind, call_id = event["action"], f"call-{len(self._run.messages)}"
        name, arguments, text, reasoning = _request(event, args)
        waiting = self._pending.get(self._latest)
        # An action that needs the user's consent is recorded again once that is given or refused.
        if waiting and waiting.awaits_confirmation and (waiting.kind, waiting.arguments) == (kind, arguments):
            del self._pending[self._latest]
            self._latest = self._key(event)
            self._pending[self._latest] = waiting._replace(awaits_confirmation=False)
            return
        message: Message = {"role": "assistant", "content": text}
        message |= {"tool_calls": [native_call(call_id, name, arguments)]}
        self._add(event, message | {"reasoning": [reasoning]} if reasoning else message)
        self._latest, self._user_is_next, self._last_error = self._key(event), False, ""
        if kind in _UNANSWERED_ACTIONS or (kind == "think" and not event.get("tool_call_metadata")):
            self._add(event, native_result(call_id, None, "", False))
            call_id = ""
        awaits = first_of(args, *_CONFIRMATION_KEYS) == "awaiting_confirmation"
        self._pending[self._latest] = _Call(call_id or None, kind, arguments, awaits)
        if said := _said_to_the_user(kind, args):
            self._add(event, {"role": "assistant", "content": said})
        if kind == "delegate":
            self._delegations.append((self._latest, len(self._run.messages)))
        self._run.stop(None if self._delegations else {"finish": "finished", "reject": "rejected"}.get(kind))

    def _observation(self, event: JsonObject, extras: JsonObject) -> None:
        kind, text, key = event["observation"], as_text(event.get("content")), as_id(event.get("cause"))
        if kind == "error":
            self._last_error = text
        if extras.get("agent_state") == "error" and not self._delegations:
            self._run.stop_with_error(
                extras.get("reason") or self._last_error or "the agent's state is `error`"
            )
        if kind == "message":
            self._message(event, {"content": text}, extras.get("role") == "assistant")
        if kind in ("null", "agent_state_changed", "message"):
            return
        if kind == "delegate" and self._delegations:
            key, start = self._delegations.pop()
            if start == len(self._run.messages):
                self._add(event, missing_calls_placeholder("a sub-agent's events"))
            text = text or as_text(extras.get("outputs"))
        is_notice = kind in ("error", "condense", "recall", "loop_detection", "chat")
        call = self._pending.pop(self._latest if key in (None, "-1") else key or "", None)
        if call and call.id:
            self._add(event, native_result(call.id, None, text, _failed(kind, extras)))
        elif kind == "recall":
            knowledge = (each.get("content") for each in extras.get("microagent_knowledge") or [])
            texts = filter(None, [*map(extras.get, _INSTRUCTION_KEYS), *knowledge])
            self._add(event, {"role": "system", "content": "\n".join(texts), "aside": [text]})
        elif is_notice:
            self._add(event, {"role": "system", "content": text})
        elif call:
            self._add(event, {"role": "user", "content": None, "aside": [text]})
        else:
            self._add(event, native_result("unknown", None, text, None))


def _with_nested_fields(source: JsonObject) -> JsonObject:
    """Return an event with its own fields under `args` or `extras`.

    The issue resolver saves them beside the others. Tables give every event the same columns, and may keep
    an action's fields under `extras` too.
    """
    event = {name: value for name, value in source.items() if value is not None}
    key = "args" if "action" in event else "extras"
    if key in event:
        return event | {key: decode_if_json(event[key])}
    fields = {name: event.pop(name) for name in list(event) if name not in _ENVELOPE_KEYS}
    fields |= as_map(decode_if_json(fields.pop("extras", None)))
    return event | {key: fields} | ({} if key == "args" else {"content": fields.get("content")})


def _request(event: JsonObject, args: JsonObject) -> tuple[str, Json, str, Json]:
    """Return a call's name and arguments, and the text and the reasoning that came with it."""
    kind, metadata = event["action"], as_map(event.get("tool_call_metadata"))
    choices = dig(metadata, "model_response", "choices") or [{}]
    response = as_map(choices[0].get("message"))
    calls = response.get("tool_calls") or []
    requested = next((call for call in calls if call.get("id") == metadata.get("tool_call_id")), None)
    arguments = {
        key: value for key, value in args.items() if key not in _NON_ARGUMENT_KEYS and value is not None
    }
    if requested:
        arguments = arguments_as_run(requested["function"].get("arguments"), arguments)
    text, is_first = as_text(args.get("thought")), bool(calls) and requested is calls[0]
    if kind == "think":
        # The harness joins the response's text and the tool's argument into one thought.
        arguments = arguments if requested else {"thought": text}
        text = text.removesuffix(as_text(dig(arguments, "thought"))).strip()
    elif is_first and not text:
        text = text_of(response.get("content"))
    name = metadata.get("function_name") or kind
    reasoning = response.get("thinking_blocks") or response.get("reasoning_content")
    return name, arguments, text, reasoning if is_first else None


def _said_to_the_user(kind: str, args: JsonObject) -> str:
    if kind in ("finish", "reject"):
        outputs = as_map(decode_if_json(args.get("outputs")))
        return as_text(args.get("final_thought") or first_of(outputs, "content", "reason"))
    return as_text(args.get("browsergym_send_msg_to_user"))


def _failed(kind: str, extras: JsonObject) -> bool | None:
    """Return the failure flag, if any. `success` is ignored, since it is true of every IPython cell."""
    if kind in ("error", "user_rejected"):
        return True
    code = first_of(as_map(extras.get("metadata")), "exit_code")
    if (code := extras.get("exit_code") if code is None else code) is not None:
        return bool(code != 0)
    return bool(extras["error"]) if "error" in extras else None
