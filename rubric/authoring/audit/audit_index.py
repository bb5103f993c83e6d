"""The data that an audit works from: each task's facts, checks and prompts, and its episodes' outcomes."""

import sys
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from rubric.authoring.audit.attempts import Attempts, ThresholdAttempts
from rubric.authoring.audit.demands import Demand, demands_of
from rubric.authoring.audit.formula_reader import FormulaReader
from rubric.authoring.audit.formulas import Formula
from rubric.evaluation.briefs import blank_episode, goal_of
from rubric.evaluation.rulebook import (
    AppliedCheck,
    AppliedThreshold,
    CompiledCheck,
    CompiledThreshold,
    Expansion,
    Rulebook,
    TooManyChecks,
)
from rubric.model.episode import Episode, Event
from rubric.model.result import CheckRecord, ResultRecord, ThresholdRecord
from rubric.results.credit import counted, credit_of
from rubric.scoring.checks import blank_record
from rubric.scoring.dead_paths import DeadPathFinder
from rubric.scoring.verdict import THRESHOLD_ERROR
from rubric.support import jsontext
from rubric.support.jsontext import JsonObject
from rubric.support.secrets.hiding import Secrets
from rubric.transcripts.dump_summary import EFFECTS, TOOLS
from rubric.transcripts.dumps import episode_from_dict
from rubric.transcripts.episode_secrets import episode_secrets

MAX_TASKS = 10_000
_MAX_VARIANTS = 20
_MAX_PROMPTS = 20
# The source of a prompt that was made for a task with no `prompt` fact.
ONLY_GOALS = "its goals"


class Prompt(NamedTuple):
    """What the agent was told before it first answered the user."""

    system: str
    user: str


@dataclass(eq=False)
class Task:
    """One task id with one set of facts and checks.

    With neither a dump nor a tasks file, a placeholder is made for each of the rubrics' globs. It has the
    glob for an id, no facts, and `is_placeholder` set.
    """

    id: str
    record: JsonObject
    checks: list[AppliedCheck]
    thresholds: tuple[AppliedThreshold, ...]
    is_placeholder: bool = False
    # Maps each prompt to where it was first seen.
    prompts: dict[Prompt, str] = field(default_factory=dict)

    @property
    def required(self) -> list[AppliedCheck]:
        return [each for each in self.checks if each.check.node.role == "required"]

    @property
    def is_graded(self) -> bool:
        """Whether anything decides if its episodes pass."""
        return bool(self.thresholds or self.required)


class AuditIndex:
    """Filled with episodes and their results while the dump is graded, and then read by each detector.

    Attributes:
        episodes: The number of readable episodes.
        left_out: The number of episodes and tasks that were over the limits on tasks or their variants.
        unjudged: The number of check results that are in error because the judge gave no verdict.
        task_attempts: Attempts by task id.
        check_attempts: Attempts by check, and then by task id and the check's name with f-strings filled.
            Penalties are left out.
        threshold_attempts: Attempts by `pass if`, and then by task id.
        secrets: What the findings about a task must not show, by task id.
    """

    def __init__(self, rulebook: Rulebook) -> None:
        self.rulebook = rulebook
        self.dead_paths = DeadPathFinder(rulebook, always_watched=(TOOLS, EFFECTS))
        self.dump_summary = self.dead_paths.summary
        self.episodes = 0
        self.left_out = 0
        self.unjudged = 0
        self.task_attempts: dict[str, Attempts] = {}
        self.check_attempts: dict[CompiledCheck, dict[tuple[str, str], Attempts]] = {}
        self.threshold_attempts: dict[CompiledThreshold, dict[str, ThresholdAttempts]] = {}
        self.secrets: dict[str, Secrets] = {}
        self._variants: dict[str, list[Task]] = {}
        self._reader = FormulaReader(rulebook)
        self._formulas: dict[AppliedCheck, Formula] = {}
        self._without_facts: set[AppliedCheck] = set()
        self._checks = {_check_key(blank_record(check)): check for check in rulebook.checks}
        self._thresholds = {(each.node.span.at, each.rubric.name): each for each in rulebook.thresholds}
        # A result's expression differs from the rubric's if a secret was hidden in it.
        self._checks_by_place = {key[:-1]: check for key, check in self._checks.items()}

    @property
    def tasks(self) -> list[Task]:
        return [task for variants in self._variants.values() for task in variants]

    @property
    def task_ids(self) -> set[str]:
        return {task.id for task in self.tasks if not task.is_placeholder}

    def lacks_facts(self, task: Task) -> bool:
        """Whether it is a placeholder whose rubrics read the facts of a task."""
        if not task.is_placeholder:
            return False
        rubrics = {each.check.rubric for each in task.checks} | {
            each.threshold.rubric for each in task.thresholds
        }
        return "task" in self.rulebook.reads.of(*rubrics).names

    def formula(self, applied: AppliedCheck) -> Formula | None:
        """None if the facts that decide whether the check applies are missing."""
        if applied.fault is None and applied not in self._formulas:
            self._formulas[applied] = self._reader.read(applied, has_facts=applied not in self._without_facts)
        return self._formulas.get(applied)

    def demands(self, applied: AppliedCheck) -> list[Demand]:
        formula = self.formula(applied)
        return [] if formula is None else list(demands_of(formula))

    def add_episode(self, episode: Episode) -> None:
        self.episodes += 1
        self.dead_paths.add(episode)
        if task := self._find_or_add_task(episode):
            self._add_secrets(episode)
            prompt = _prompt_of(episode) or _prompt_fact(task)
            if prompt and len(task.prompts) < _MAX_PROMPTS:
                task.prompts.setdefault(prompt, episode.source)

    def add_task_without_episode(self, task_id: str, facts: JsonObject | None) -> None:
        """Add a task that no episode ran. Its `prompt` fact and its checks' goals serve as its prompt."""
        episode = blank_episode(task_id, facts)
        if task_id in self._variants or not (task := self._find_or_add_task(episode)):
            return
        self._add_secrets(episode)
        task.is_placeholder = facts is None
        self._without_facts.update(task.checks if task.is_placeholder else ())
        if not self.episodes:
            self.dead_paths.add(episode)
        goals = (goal_of(self.rulebook, applied) for applied in task.checks)
        prompt_fact = _prompt_fact(task) or Prompt("", "")
        text = "\n".join([prompt_fact.user, *(goal for goal in goals if isinstance(goal, str))]).strip()
        if any(prompt := Prompt(prompt_fact.system, text)):
            task.prompts[prompt] = "its `prompt` fact and goals" if any(prompt_fact) else ONLY_GOALS

    def add_result(self, line: bytes) -> None:
        result = msgspec.convert(jsontext.loads(line), ResultRecord)
        task_id, model = result.task_id, sys.intern(result.model)
        if not (result.checks or result.thresholds):
            return
        self.task_attempts.setdefault(task_id, Attempts()).add(result, model)
        # An empty or crashed run says nothing about whether a check can be passed.
        is_non_attempt = result.empty or (result.error is not None and result.code != THRESHOLD_ERROR)
        for threshold in result.thresholds:
            if threshold.status == "pass" or not is_non_attempt:
                self._add_threshold(threshold, result, model)
        # Loop iterations that share a name count as one attempt, with the worst of their results.
        iterations: dict[tuple[CompiledCheck, str], list[CheckRecord]] = {}
        for record in result.checks:
            self.unjudged += _is_unjudged(record)
            if record.weight < 0:
                continue
            key = _check_key(record)
            check = self._checks.get(key) or self._checks_by_place[key[:-1]]
            iterations.setdefault((check, record.name), []).append(record)
        for (check, name), records in iterations.items():
            worst = min(records, key=lambda record: (record.status == "pass", _is_unjudged(record)))
            if worst.status == "pass" or not (is_non_attempt or _is_unjudged(worst)):
                self.check_attempts.setdefault(check, {}).setdefault((task_id, name), Attempts()).add(
                    worst, model
                )

    def _add_threshold(self, record: ThresholdRecord, result: ResultRecord, model: str) -> None:
        checks = counted(check for check in result.checks if check.rubric == record.rubric)
        if record.status == "error" and any(map(_is_unjudged, checks)):
            return
        by_task = self.threshold_attempts.setdefault(self._thresholds[record.at, record.rubric], {})
        if result.task_id not in by_task:
            names = dict.fromkeys(check.name for check in checks if not _is_unjudged(check))
            by_task[result.task_id] = ThresholdAttempts(record, list(names))
        by_task[result.task_id].add(record, {check.name for check in checks if credit_of(check)}, model)

    def _add_secrets(self, episode: Episode) -> None:
        if secrets := episode_secrets(episode):
            task_id = episode.record["task_id"]
            self.secrets[task_id] = self.secrets.get(task_id, secrets).including(secrets.values)

    def _find_or_add_task(self, episode: Episode) -> Task | None:
        record = episode.record
        task_id = record["task_id"]
        variants = self._variants.get(task_id, [])
        if not variants and len(self._variants) >= MAX_TASKS:
            self.left_out += 1
            return None
        before_run = _before_run(episode)
        try:
            checks = self.rulebook.apply(before_run)
        except TooManyChecks:
            checks = Expansion()
        names = [(each.check, each.name) for each in checks]
        for task in variants:
            if (
                task.record["task"] == record["task"]
                and [each.check_and_name for each in task.checks] == names
            ):
                return task
        if len(variants) >= _MAX_VARIANTS:
            self.left_out += 1
            return None
        self._variants[task_id] = [
            *variants,
            task := Task(task_id, dict(before_run.record), checks, checks.thresholds),
        ]
        return task


def _before_run(episode: Episode) -> Episode:
    """The episode's task and settings, without anything that the agent did."""
    record = episode.record
    return Episode(
        {
            "format": record["format"],
            "id": record["id"],
            "task_id": record["task_id"],
            "model": record["model"],
            "trial": record["trial"],
            "task": record["task"],
            "meta": record["meta"],
            "stop_reason": None,
            "error": None,
        },
        source="",
        conversation=None,
        effects=None,
        empty=True,
    )


def _is_unjudged(record: CheckRecord) -> bool:
    return record.status == "error" and any(j.verdict == "error" for j in record.judgements)


def _check_key(record: CheckRecord) -> tuple[str | None, ...]:
    return record.at, record.rubric, record.template, record.role, record.expression


def _prompt_of(episode: Episode) -> Prompt | None:
    conversation = episode.conversation
    if conversation is None:
        return None
    first_user_step = conversation["user"][0].fields["step"] if conversation["user"] else 0
    steps = (event.fields["step"] for event in (*conversation["replies"], *conversation["calls"]))
    agent_steps = (step for step in steps if isinstance(step, int))
    first_answer_step = min((step for step in agent_steps if step > first_user_step), default=sys.maxsize)
    system = _text_before(conversation["system"], first_answer_step)
    user = _text_before(conversation["user"], first_answer_step)
    return Prompt(system, user) if system or user else None


def _text_before(events: list[Event], step: int) -> str:
    return sys.intern("\n\n".join(event.fields["text"] for event in events if event.fields["step"] < step))


def _prompt_fact(task: Task) -> Prompt | None:
    """The fact is text or a list of messages. In a list, the turns after a worked example count too."""
    fact = task.record["task"].get("prompt")
    if isinstance(fact, str):
        return Prompt("", fact) if fact.strip() else None
    episode = episode_from_dict({"messages": fact}) if isinstance(fact, list) else None
    if not isinstance(episode, Episode) or episode.conversation is None:
        return None
    system, user = (_text_before(episode.conversation[role], sys.maxsize) for role in ("system", "user"))
    return Prompt(system, user) if system or user else None
