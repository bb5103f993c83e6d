"""A scorer for Inspect AI. It uses the reader of Inspect logs, so it agrees with scoring the log later."""

from os import PathLike

from rubric.api import JudgeChoice, Rubric
from rubric.api.arguments import PluginChoices
from rubric.integrations.rewards import (
    ErrorPolicy,
    RewardKind,
    RewardRule,
    TypoLog,
    as_rubric,
    depends_on_task_id,
    to_json_data,
)
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject

try:
    from inspect_ai.log import transcript
    from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
    from inspect_ai.solver import TaskState
except ImportError as error:
    raise ImportError(
        f"the Inspect scorer needs the `inspect` extra ({error}); "
        'in a clone of the project, run `pip install ".[inspect]"`'
    ) from None

_REINSTALL = 'in a clone of the project, run `pip install ".[inspect]"` to get a supported one'

# Inspect gives a scorer no public way to read the task's name or the eval's generation settings.
# pyproject.toml bounds its version.
try:
    from inspect_ai.log._samples import sample_active
    from inspect_ai.model._generate_config import active_generate_config
except ImportError as error:
    raise ImportError(f"this version of Inspect is not supported ({error}); {_REINSTALL}") from None

__all__ = ["rubric_scorer"]

_EVENTS_READ = ("model", "tool", "span_begin", "step", "error", "sample_limit", "sample_init")


@scorer(metrics=[accuracy(), stderr()])  # type: ignore[untyped-decorator]
def rubric_scorer(
    path: str | PathLike[str] | Rubric,
    *,
    judge: JudgeChoice = None,
    value: RewardKind = "pass",
    plugins: PluginChoices = (),
    task: str | None = None,
    failed_when: str | None = None,
    on_error: ErrorPolicy = "zero",
) -> Scorer:
    """An Inspect scorer that grades each sample with rubrics. Task ids have the form `TASK/SAMPLE_ID`.

    Args:
        path: A rubric file, a folder of them, or a loaded rubric.
        judge: The judge for semantic checks, as for `Rubric.score`.
        value: `"pass"` scores a sample as correct or incorrect, and `"score"` gives its score from 0 to 1.
            `"gated"` gives the score of a sample that passes, and 0 to any other.
        plugins: Functions, or Python files of conditions, as for `rubric.load`.
        task: The task's name, for when Inspect does not give it, as in `inspect score`.
        failed_when: A regular expression for the result of a failed call, as for `rubric.load`.
        on_error: `"zero"` gives no credit for what could not be graded. `"skip"` leaves the sample unscored,
            unless the agent may have caused the error. `"raise"` raises `RubricError`.
    """
    rubric = as_rubric(path, plugins, failed_when)
    rule = RewardRule(rubric, value, on_error)
    needs_task = depends_on_task_id(rubric)
    typos = TypoLog(rubric)

    async def score(state: TaskState, target: Target) -> Score:
        name = task or _running_task()
        if name is None and needs_task:
            message = "these rubrics depend on the task's id, which Inspect gives only during an eval"
            raise RubricError(message, 'pass the task\'s name to the scorer, as `task="NAME"`')
        episode = rubric._convert(_logged_sample(state, target, name or "task"))
        result = await rubric._ascore(episode, judge)
        offered = (
            tool.name for event in transcript().events if event.event == "model" for tool in event.tools
        )
        typos.add([episode], [result], offered)
        reward = rule.reward(result)
        details = {"explanation": result.explain(), "metadata": result.to_dict()}
        if reward is None:
            return Score.unscored(reason="scoring_failed", **details)
        return Score(value=reward if value != "pass" else CORRECT if reward else INCORRECT, **details)

    return score


def _running_task() -> str | None:
    """The task's name during an eval, and None outside one."""
    sample = sample_active()
    if sample is None:
        return None
    if not isinstance(name := getattr(sample, "task", None), str):
        raise RubricError("this version of Inspect is not supported: a sample has no task name", _REINSTALL)
    return name


def _logged_sample(state: TaskState, target: Target, task: str) -> JsonObject:
    """The sample, in the shape that it will have in the eval log."""
    events = [
        # A model event repeats the whole conversation before it.
        to_json_data(event.model_dump(exclude={"input", "call", "tools", "state"}, exclude_none=True))
        for event in transcript().events
        if event.event in _EVENTS_READ
    ]
    sample = {
        "eval": {"task": task, "model": str(state.model)},
        "plan": {"config": active_generate_config()},
        "id": state.sample_id,
        "epoch": state.epoch,
        "input": state.input,
        "target": target.target[0] if len(target.target) == 1 else target.target,
        "choices": _latest(events, "sample_init").get("sample", {}).get("choices"),
        "messages": list(state.messages),
        "output": state.output,
        "metadata": state.metadata,
        "store": dict(state.store.items()),
        "attachments": transcript().attachments,
        "started_at": next((each["timestamp"] for each in events if each.get("type") == "solvers"), None),
        "error": _latest(events, "error").get("error"),
        "limit": _limit_reached(events),
    }
    return {**to_json_data(sample), "events": events}


def _latest(events: list[JsonObject], kind: str) -> JsonObject:
    return next((event for event in reversed(events) if event["event"] == kind), {})


def _limit_reached(events: list[JsonObject]) -> JsonObject | None:
    """The limit that ended the sample. One that is followed by a model call was a sub-agent's."""
    limit = None
    for event in events:
        if event["event"] == "span_begin" and event.get("type") == "scorers":
            break
        if event["event"] in ("model", "sample_limit"):
            limit = event if event["event"] == "sample_limit" else None
    return limit
