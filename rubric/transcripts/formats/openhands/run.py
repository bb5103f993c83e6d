"""What the readers of both generations of OpenHands' events build."""

from dataclasses import dataclass, field

from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_id, as_map, as_text, decode_if_json, dig, first_of, non_null
from rubric.transcripts.turns import join_responses


@dataclass(slots=True)
class OpenHandsRun:
    """A conversation, as far as it has been read.

    Attributes:
        messages: Messages for the normaliser.
        responses: The id of the model's response that a message is part of, by the message's position.
        stop_reason: Why the agent last stopped, or None while it is working.
        status: What the harness said of the failure or the limit that stopped it.
        model: The first model that the events name.
        metrics: The latest totals of tokens and cost, one for each model in use.
        tools: The names of the tools that the agent was offered.
        sub_agents: How many sub-agents were started whose events are kept apart.
    """

    messages: list[Json] = field(default_factory=list)
    responses: dict[int, str | None] = field(default_factory=dict)
    stop_reason: str | None = None
    status: str | None = None
    model: Json = None
    metrics: list[JsonObject] = field(default_factory=list)
    tools: Json = None
    sub_agents: int = 0

    def add(self, event: JsonObject, message: Json) -> None:
        response = event.get("llm_response_id") or dig(event, "tool_call_metadata", "model_response", "id")
        self.responses[len(self.messages)] = as_id(response)
        self.messages.append({**message, **non_null(time=event.get("timestamp"))})

    def messages_in_turns(self) -> list[Json]:
        """Return the messages. Each call is an event, though the model may have sent several together."""
        return join_responses((self.responses.get(at), each) for at, each in enumerate(self.messages))

    def stop(self, reason: str | None, status: str | None = None) -> None:
        self.stop_reason, self.status = reason, status

    def stop_with_error(self, error: object) -> None:
        """OpenHands reports its limits and its loop detector as errors, although the run did not crash."""
        text = as_text(error)
        if "Agent reached maximum" in text or text.startswith(("MaxIterationsReached", "MaxBudgetReached")):
            self.stop("step_cap", text)
        elif "Agent got stuck in a loop" in text:
            self.stop("stuck", text)
        else:
            self.stop("error", text)


def arguments_as_run(requested: Json, action: JsonObject) -> Json:
    """Return the model's arguments, with any text that the harness changed before it ran the action."""
    arguments = decode_if_json(requested)
    if not isinstance(arguments, dict):
        return action or requested
    return arguments | {
        key: value
        for key, value in action.items()
        if value and isinstance(value, str) and (key in arguments or key == "command")
    }


def tool_names(tools: Json) -> list[Json]:
    names = (dig(tool, "function", "name") or first_of(as_map(tool), "name", "title") for tool in tools or [])
    return list(filter(None, names))
