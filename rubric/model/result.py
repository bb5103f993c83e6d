"""A line of a results file. Keys are written in the order of the fields.

`rubric.Result` and the JSON Schema are both derived from these classes, in `rubric.results.model`.
"""

from typing import Annotated, Literal

import msgspec

from rubric.model.fields import always_written, described
from rubric.model.judgement import JudgementRecord
from rubric.support.jsontext import JsonObject

Status = Literal["pass", "fail", "error"]
Role = Literal["required", "scored", "diagnostic"]


class CheckRecord(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The outcome of one check in one episode."""

    rubric: str
    name: str
    template: Annotated[str | None, described("The name as written, before f-strings are filled.")] = (
        always_written(None)
    )
    at: Annotated[str, described("The check's file and line.")] = always_written("")
    role: Role
    hidden: bool = always_written(False)
    bucket: str | None = always_written(None)
    condition: str = always_written("expression")
    weight: int | float = always_written(1)
    status: Annotated[
        Status, described("The outcome of the expression, so a penalty that was not incurred is `fail`.")
    ]
    code: Annotated[str | None, described("Why the status is `fail` or `error`.")] = always_written(None)
    reason: str = always_written("")
    steps: list[int | float] = always_written([])
    judge_invoked: bool = always_written(False)
    judgements: list[JudgementRecord] = always_written([])
    expression: Annotated[str, described("The check's expression, as written.")] = always_written("")
    semantic: Annotated[bool, described("The expression can ask the judge, whether or not it did.")] = (
        always_written(False)
    )
    criteria: Annotated[
        list[str],
        described("If the judge was asked, the criterion of each judged condition, with no fact filled in."),
    ] = []
    found: Annotated[list[str], described("Excerpts of the first few events that made the check pass.")] = []
    expected: str | None = None
    closest: str | None = None
    charged: Annotated[bool | None, described("For a penalty, whether it was taken off the score.")] = None
    skipped: Annotated[
        bool,
        described("`--skip-failed` skipped the check. Its status is `error`, but nothing went wrong."),
    ] = False
    value: Annotated[
        float | None,
        described("A numeric check's value, from 0 to 1. If it is uncertain, the worst case for the agent."),
    ] = None
    value_range: Annotated[
        list[float] | None,
        described("The lowest and highest possible `value`, if an error makes it uncertain."),
    ] = None
    weight_unknown: Annotated[
        bool,
        described(
            "The weight could not be read, and `weight` is 0; or a `for` could not be expanded, and the "
            "record represents an unknown number of checks."
        ),
    ] = False


class ThresholdRecord(msgspec.Struct, kw_only=True):
    """The outcome of one `pass if` in one episode."""

    rubric: str
    at: Annotated[str, described("The statement's file and line.")] = ""
    rule: Annotated[str, described("The condition as written, such as `score >= 0.7`.")] = ""
    operator: str = ">="
    minimum: Annotated[float | None, described("The number that the score is compared with.")] = None
    score: Annotated[float, described("The score of this rubric's own checks.")] = 0.0
    status: Status
    code: Annotated[str | None, described("Why the status is `fail` or `error`.")] = None
    reason: str = ""


class ResultRecord(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The outcome of one episode."""

    format: Literal[1] = always_written(1)
    # Only the first release left this key out.
    engine: Annotated[str, described("The version of rubric that graded the episode.")] = always_written(
        "0.1.0"
    )
    id: str
    task_id: str
    model: str
    trial: int = always_written(0)
    source: Annotated[str, described("The dump and the line that the episode came from.")] = always_written(
        ""
    )
    status: Status
    score: Annotated[float, msgspec.Meta(ge=0, le=1)]
    raw_score: Annotated[
        float,
        described(
            "The score before it is clamped to the range 0 to 1. If absent, compute it from the checks."
        ),
    ] = always_written(0.0)
    empty: bool = always_written(False)
    stop_reason: str | None = always_written(None)
    error: Annotated[
        str | None, described("The error that ended the agent's run, or why the episode could not be graded.")
    ] = always_written(None)
    code: Annotated[str | None, described("Why the status is `error`, such as `unreadable_row`.")] = (
        always_written(None)
    )
    meta: JsonObject = always_written({})
    task: Annotated[JsonObject, described("The task's short fields.")] = always_written({})
    tool_calls: Annotated[dict[str, int], described("Calls counted by tool.")] = always_written({})
    episode_hash: Annotated[str | None, described("A checksum of what the agent said and did.")] = (
        always_written(None)
    )
    rubric_hash: str | None = always_written(None)
    judge_hash: Annotated[str | None, described("Set when the judge was asked about this episode.")] = (
        always_written(None)
    )
    checks: list[CheckRecord] = always_written([])
    thresholds: Annotated[list[ThresholdRecord], described("One for each `pass if` that applies.")] = []
    partial: Annotated[
        bool, described("`--only` left checks out, so the status and score cover only part of the rubric.")
    ] = False
