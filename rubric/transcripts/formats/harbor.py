"""Reads the `result.json` of a Harbor trial. The conversation is in other files of the trial's folder."""

from typing import NamedTuple

from rubric.model.episode import EpisodeRecord
from rubric.model.message import UNRECORDED_CALLS, UNRECORDED_TEXT, Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.durations import seconds_spanned
from rubric.transcripts.fields import as_map, as_text, dig, first_of, non_null
from rubric.transcripts.formats.base import FileContext, Format
from rubric.transcripts.layout import Fields
from rubric.transcripts.usage import usage_meta

_STREAMS = ["calls", "replies", "user", "system"]
_OUTCOME = Fields(
    harmless="agent_execution verifier",
    nested={
        # `metadata` has an agent's counters, and for Terminus a copy of its trajectory.
        "agent_result": Fields(
            read="n_input_tokens n_output_tokens cost_usd",
            harmless="n_cache_tokens model_usage rollout_details metadata",
        ),
        "verifier_result": Fields(read="rewards", place="environment"),
        "exception_info": Fields(
            read="exception_type exception_message",
            harmless="exception_traceback occurred_at policy policy_override",
            place="environment",
        ),
    },
)
_LAYOUT = _OUTCOME | Fields(
    read="task_name trial_name source",
    harmless="schema_version id trial_uri task_id task_checksum config agent_info started_at finished_at"
    " environment_setup agent_setup verifier_environment_mode reward_valid",
    nested={"step_results": _OUTCOME | Fields(read="step_name")},
)


class TrialLogs(NamedTuple):
    """What a trial's folder adds to its result.

    Attributes:
        number: Counts the job's trials of one task, agent and model, from 0.
        episodes: What the agent's logs hold, in order. None marks a step whose log is missing.
    """

    number: int
    episodes: list[EpisodeRecord | None]


class TrialRow(JsonObject):
    """A trial's result, with what was found beside it."""

    def __init__(self, result: JsonObject, logs: TrialLogs) -> None:
        super().__init__(result)
        self.logs = logs


def is_trial_result(row: JsonObject) -> bool:
    outcomes = ("verifier_result", "exception_info", "agent_result", "agent_info", "trial_uri")
    return "trial_name" in row and "task_name" in row and not row.keys().isdisjoint(outcomes)


def agent_of(result: JsonObject) -> Json:
    return dig(result, "agent_info", "name") or first_of(
        as_map(dig(result, "config", "agent")), "name", "import_path"
    )


def model_of(result: JsonObject) -> Json:
    """Return the model's name without its provider, as Harbor reports it."""
    configured = as_text(dig(result, "config", "agent", "model_name")).split("/", 1)[-1]
    return dig(result, "agent_info", "model_info", "name") or configured or None


def _identify(result: JsonObject, context: FileContext) -> NativeRow:
    logs = _logs_of(result)
    logged_model = next((each["model"] for each in logs.episodes if each and each["model"]), None)
    return {
        "id": result.get("trial_name"),
        "task_id": result.get("task_name"),
        "model": model_of(result) or logged_model or agent_of(result),
        "trial": logs.number,
    }


def _convert(result: JsonObject, context: FileContext) -> NativeRow:
    episodes = _logs_of(result).episodes
    found = [each for each in episodes if each]
    steps = result.get("step_results") or []
    exception: JsonObject = next(
        (part["exception_info"] for part in [result, *steps] if part.get("exception_info")), {}
    )
    error = ": ".join(
        as_text(exception[key]) for key in ("exception_type", "exception_message") if exception.get(key)
    )
    error = error or as_text(exception or next(filter(None, (each["error"] for each in found)), None))
    if not found:
        context.read_warnings.add(
            "a Harbor trial has no trajectory, so checks on its conversation are errors"
        )
    row: NativeRow = {
        **_identify(result, context),
        "meta": non_null(
            agent=agent_of(result) or next((each["meta"].get("agent") for each in found), None),
            dataset=result.get("source"),
            exception=exception.get("exception_type"),
        )
        | _rewards(result)
        | _usage(result, steps, found),
        "stop_reason": "error" if error else (found and found[-1]["stop_reason"]) or "finished",
        "error": error or None,
        "messages": _messages(episodes or [None]),
    }
    unrecorded = [
        name for name in _STREAMS if not found or any(name in each.get("unrecorded", ()) for each in found)
    ]
    return row | {"unrecorded": unrecorded} if unrecorded else row


def _logs_of(result: JsonObject) -> TrialLogs:
    return result.logs if isinstance(result, TrialRow) else TrialLogs(0, [])


def _messages(episodes: list[EpisodeRecord | None]) -> list[Message]:
    """Join the logs. That of a step which resumed the session repeats the one before it."""
    messages: list[Message] = []
    previous: list[Message] = []
    for episode in episodes:
        if episode is None or "messages" not in episode:
            messages.append(
                {"role": "assistant", "unread": [{"type": UNRECORDED_CALLS}, {"type": UNRECORDED_TEXT}]}
            )
            continue
        current = episode["messages"]
        is_resumed = len(current) > len(previous) and current[: len(previous)] == previous
        messages += current[len(previous) :] if is_resumed else current
        previous = current
    return messages


def _rewards(result: JsonObject) -> JsonObject:
    rewards = as_map(dig(result, "verifier_result", "rewards"))
    main = next(iter(rewards.values())) if len(rewards) == 1 else rewards.get("reward")
    step_rewards = {
        as_text(step.get("step_name")): dig(step, "verifier_result", "rewards")
        for step in result.get("step_results") or []
    }
    return non_null(reward=main, rewards=rewards or None, step_rewards=step_rewards or None)


def _usage(result: JsonObject, steps: list[JsonObject], episodes: list[EpisodeRecord]) -> JsonObject:
    """Return Harbor's figures, or else those of the logs. The duration is the agent's, if that is known."""
    parts = [result] if result.get("agent_result") or not steps else steps

    def total(name: str, values: list[Json]) -> float | None:
        for given in (values, [episode["meta"].get(name) for episode in episodes]):
            if numbers := [value for value in given if isinstance(value, int | float)]:
                return sum(numbers)
        return None

    durations = [seconds_spanned(as_map(part.get("agent_execution")).values()) for part in steps or [result]]
    return usage_meta(
        total("input_tokens", [dig(part, "agent_result", "n_input_tokens") for part in parts]),
        total("output_tokens", [dig(part, "agent_result", "n_output_tokens") for part in parts]),
        total("cost", [dig(part, "agent_result", "cost_usd") for part in parts]),
        total("duration", durations)
        or seconds_spanned([result.get("started_at"), result.get("finished_at")]),
    )


FORMAT = Format("harbor", is_trial_result, _convert, identify=_identify, layout=_LAYOUT)
