"""A reward function in the form that TRL's GRPO and RLOO trainers call. TRL itself is not imported."""

import logging
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path

from rubric.api import JudgeChoice, Rubric
from rubric.api.arguments import PluginChoices
from rubric.api.episodes import RowConverter
from rubric.integrations.chat_templates import tag_left_open, trainer_of, with_opening_tags
from rubric.integrations.rewards import (
    ErrorPolicy,
    RewardKind,
    RewardRule,
    TypoLog,
    as_rubric,
    depends_on_task_id,
    describe_errors,
    facts_read,
    to_json_data,
)
from rubric.model.result import ResultRecord
from rubric.support.display import plural
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject

__all__ = ["rubric_reward"]

_TRAINER_COLUMNS = ("completion_ids", "environments")
# How the trainer starts the result of a tool that raised, or that does not exist.
_TOOL_FAILURE = "{'error': "
_log = logging.getLogger("rubric")


def rubric_reward(
    path: str | PathLike[str] | Rubric,
    *,
    judge: JudgeChoice = None,
    value: RewardKind = "score",
    plugins: PluginChoices = (),
    name: str | None = None,
    failed_when: str | None = None,
    on_error: ErrorPolicy = "zero",
    open_think: bool | None = None,
) -> "_RewardFunction":
    """Make a reward function for TRL. Dataset columns are the task's facts.

    Args:
        path: A `.rubric` file, a folder of them, or a loaded rubric.
        judge: A `rubric.Judge`, or what its `model` takes. Default: the embedded judge.
        value: `"gated"`, which is best for training, rewards a completion that passes with its score, and any
            other with 0. `"score"` gives the score even to one that fails, and `"pass"` gives 1 or 0.
        plugins: Functions, or Python files of conditions, as for `rubric.load`.
        name: What the trainer logs the reward under. Default: the stem of `path`.
        failed_when: A regular expression for the result of a failed call, as for `rubric.load`.
        on_error: `"zero"` gives no credit for what could not be graded. `"skip"` gives the reward None,
            unless the policy may have caused the error. `"raise"` raises `RubricError`.
        open_think: Whether the chat template ends the prompt in an open `<think>`. Default: the trainer's
            template is rendered to find out.
    """
    rubric = as_rubric(path, plugins, failed_when)
    name = name or ("rubric" if isinstance(path, Rubric) else Path(path).absolute().stem)
    return _RewardFunction(rubric, judge, RewardRule(rubric, value, on_error), name, open_think)


class _RewardFunction:
    def __init__(
        self, rubric: Rubric, judge: JudgeChoice, rule: RewardRule, name: str, open_think: bool | None
    ) -> None:
        self.__name__ = name
        self._rubric, self._judge, self._rule, self._open_think = rubric, judge, rule, open_think
        self._needs_task_id = depends_on_task_id(rubric)
        self._facts_read = facts_read(rubric)
        self._typos = TypoLog(rubric)

    def __call__(
        self, prompts: Sequence[object], completions: Sequence[object], **columns: object
    ) -> list[float | None]:
        if len(prompts) != len(completions):
            raise RubricError(f"there are {len(prompts)} prompts for {len(completions)} completions")
        self._check_lengths(columns, len(completions))
        dataset = {
            name: column
            for name, column in columns.items()
            if name not in _TRAINER_COLUMNS
            and isinstance(column, list | tuple)
            and len(column) == len(prompts)
        }
        trainer = trainer_of(columns.get("log_metric"))
        token_ids = columns.get("completion_ids")
        converter, episodes = RowConverter(self._rubric._reading), []
        for index, (prompt, completion) in enumerate(zip(prompts, completions, strict=True)):
            given, turns = _messages(prompt, "user"), _messages(completion, "assistant")
            if tag := self._open_tag(prompt if isinstance(prompt, str) else given, trainer):
                ids = token_ids[index] if isinstance(token_ids, list) else None
                turns = with_opening_tags(turns, tag, trainer, ids)
            episodes.append(converter.convert(self._episode(given, turns, _row(dataset, index))))
        results = self._rubric._score_unexplained(episodes, self._judge)
        self._typos.add(episodes, results, _tools_of(trainer))
        rewards = [self._rule.reward(result, dataset) for result in results]
        self._report(results, rewards.count(None), dataset, columns.get("log_metric"))
        return rewards

    def _check_lengths(self, columns: dict[str, object], size: int) -> None:
        """Only the columns that the rubric reads are checked, since a trainer also passes other keywords."""
        read = self._facts_read | ({"task_id"} if self._needs_task_id else set())
        if not self._facts_read.issubset(columns):
            read.add("task")
        for name, column in columns.items():
            if name not in read or column is None:
                continue
            if not isinstance(column, list | tuple):
                found = f"has 1 value (a `{type(column).__name__}`, not a list)"
            elif len(column) != size:
                found = f"has {plural(len(column), 'value')}"
            else:
                continue
            message = f"the column `{name}` {found} for {plural(size, 'completion')}"
            raise RubricError(message, "pass a list with one value for each completion")

    def _open_tag(self, prompt: str | list[JsonObject], trainer: object) -> str | None:
        return (
            "think"
            if self._open_think
            else tag_left_open(prompt, trainer if self._open_think is None else None)
        )

    def _episode(
        self, prompt: list[JsonObject], completion: list[JsonObject], facts: JsonObject
    ) -> JsonObject:
        if self._needs_task_id and "task_id" not in facts:
            raise RubricError(
                "these rubrics depend on the task's id, and a row has none", "add a `task_id` column"
            )
        # An agent's turns in the prompt were not written by the policy, and must earn it nothing.
        given = [turn for turn in prompt if turn.get("role") in ("system", "developer", "user")]
        messages = given + [_with_failure_marked(turn) for turn in completion]
        task = facts.pop("task") if isinstance(facts.get("task"), dict) else {}
        return {"task_id": facts.get("task_id"), "task": facts | task, "messages": messages}

    def _report(
        self, results: list[ResultRecord], skipped: int, columns: Collection[str], log_metric: object
    ) -> None:
        errors = list(filter(None, map(self._rule.errors, results)))
        if errors:
            counts = f"{len(errors)} of {len(results)} completions"
            outcome = f"{skipped} of them got None" if skipped else "the checks in error earned nothing"
            causes = describe_errors(errors[0], columns)
            _log.warning(f"{counts} could not be graded, and {outcome}: {causes}")
        if results and callable(log_metric):
            for status in ("pass", "error"):
                rate = sum(result.status == status for result in results) / len(results)
                log_metric(f"rewards/{self.__name__}/{status}_rate", rate)


def _tools_of(trainer: object) -> list[str]:
    """The names of the functions that the trainer offers as tools."""
    return [tool.__name__ for tool in getattr(trainer, "tools", None) or () if hasattr(tool, "__name__")]


def _row(dataset: Mapping[str, Sequence[object]], index: int) -> JsonObject:
    """A dataset has None where a row lacks a column, and that is a missing fact."""
    cells = {name: to_json_data(column[index]) for name, column in dataset.items()}
    return {name: cell for name, cell in cells.items() if cell is not None}


def _messages(text_or_messages: object, role: str) -> list[JsonObject]:
    if isinstance(text_or_messages, str):
        return [{"role": role, "content": text_or_messages}]
    if not isinstance(text_or_messages, list) or not all(isinstance(turn, dict) for turn in text_or_messages):
        raise RubricError("a prompt or a completion must be text or a list of messages")
    return [
        turn if type(turn.get("content")) is str else turn | {"content": to_json_data(turn.get("content"))}
        for turn in text_or_messages
    ]


def _with_failure_marked(turn: JsonObject) -> JsonObject:
    content = turn.get("content")
    failed = turn.get("role") == "tool" and isinstance(content, str) and content.startswith(_TOOL_FAILURE)
    return turn | {"is_error": True} if failed else turn
