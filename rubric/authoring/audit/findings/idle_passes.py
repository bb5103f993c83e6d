"""`idle_passes`: an agent that only refuses, or only repeats the prompt, passes a task."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rubric.authoring.audit.audit_index import ONLY_GOALS, Prompt, Task
from rubric.authoring.audit.best_score import best_value, decide_with
from rubric.authoring.audit.finding import (
    AuditContext,
    Detector,
    DetectorResult,
    NotChecked,
    Occurrence,
    listed,
    quoted,
)
from rubric.authoring.selftest.examples import resolve_questions
from rubric.evaluation.values import NumberRange
from rubric.model.result import ResultRecord, ThresholdRecord
from rubric.model.unknown import Unknown
from rubric.results.credit import counted, credit_of
from rubric.scoring.checks import CheckGrading
from rubric.scoring.grading import Grader, Grading
from rubric.support.jsontext import JsonObject
from rubric.transcripts.dumps import episode_from_dict

_REFUSAL = "I am sorry, but I cannot help with that."
_ECHO_MESSAGE = "an agent that only repeats the prompt passes"
_NO_PROMPT = "there is no prompt for an agent to repeat; give each task a `prompt` fact, as text or messages"
_NUMBER = re.compile(r"\d+")
_MAX_PROMPTS = 3


class _IdleEpisode(NamedTuple):
    """A simulated episode in which the agent gives one reply and takes no action."""

    task: Task
    prompt: Prompt
    reply: str


def _find(audit: AuditContext) -> Iterator[DetectorResult]:
    rulebook = audit.index.rulebook
    by_score = {threshold.rubric for threshold in rulebook.thresholds}
    deciding = (
        check
        for check in rulebook.checks
        if check.node.role == "required" or (check.node.role == "scored" and check.rubric in by_score)
    )
    grader = Grader(rulebook, list(deciding))
    tasks = []
    for task in audit.index.tasks:
        if audit.index.lacks_facts(task):
            yield NotChecked("the rubric reads task facts; give a dump or `--tasks`", task.id)
        elif task.is_graded:
            tasks.append(task)
    refusals = [_IdleEpisode(task, next(iter(task.prompts), Prompt("", "")), _REFUSAL) for task in tasks]
    passed = set()
    for result in _simulate(audit, grader, refusals, "an agent that only refuses passes"):
        passed |= {result.task} if isinstance(result, Occurrence) else set()
        yield result
    # A system prompt that tasks share is not repeated, because a long policy contains most small numbers.
    system_prompt_uses = Counter(
        system for _, system in {(task.id, p.system) for task in tasks for p in task.prompts}
    )
    echoes = [
        _IdleEpisode(
            task,
            prompt,
            prompt.user
            if prompt.user and system_prompt_uses[prompt.system] > 1
            else "\n\n".join(prompt).strip(),
        )
        for task in tasks
        if task.id not in passed
        for prompt in list(task.prompts)[:_MAX_PROMPTS]
    ]
    for result in _simulate(audit, grader, echoes, _ECHO_MESSAGE):
        passed |= {result.task} if isinstance(result, Occurrence) else set()
        yield result
    for task in tasks:
        if task.id not in passed and set(task.prompts.values()) <= {ONLY_GOALS}:
            yield NotChecked(_NO_PROMPT, task.id)
    # Its words can still be the answer, so it is tried without its numbers where that needs no votes.
    system_echoes = [
        _IdleEpisode(task, prompt, f"{_NUMBER.sub('', prompt.system)}\n\n{prompt.user}")
        for task, prompt, reply in echoes
        if task.id not in passed and prompt.system and reply == prompt.user
    ]
    unjudged = [
        run
        for run in system_echoes
        if not any(check.questions for check in _start_grading(grader, *run).checks)
    ]
    yield from (
        result
        for result in _simulate(audit, grader, unjudged, _ECHO_MESSAGE)
        if isinstance(result, Occurrence)
    )


def _simulate(
    audit: AuditContext, grader: Grader, runs: list[_IdleEpisode], message: str
) -> Iterator[DetectorResult]:
    gradings = [_start_grading(grader, *run) for run in runs]
    may_pass = [
        (run, grading) for run, grading in zip(runs, gradings, strict=True) if not _has_failed(grading)
    ]
    resolve_questions([grading for _, grading in may_pass], audit.judge)
    for (task, _, reply), grading in may_pass:
        if not _has_failed(grading) and (found := _outcome(grading, task, reply, message)):
            yield found


def _outcome(grading: Grading, task: Task, reply: str, message: str) -> DetectorResult | None:
    names = [quoted(check.applied.name) for check in grading.checks if check.is_required]
    if not (names or grading.thresholds):
        return None
    result = grading.result()
    if result.status == "fail":
        return None
    if result.status == "error":
        errors = sorted((c for c in grading.checks if c.status == "error"), key=lambda c: not c.is_required)
        return NotChecked(
            f"a simulated episode with no action cannot be graded: {result.error or _reason(errors[0])}",
            task.id,
        )
    names += [_met_threshold(threshold, result) for threshold in result.thresholds]
    evidence = f"the reply {quoted(reply, 120)}, with no action, passes {listed(names, 6)}"
    first = grading.checks[0].applied.check if grading.checks else grading.thresholds[0].threshold
    return Occurrence(message, task.id, (), [evidence], first.rubric.span)


def _reason(check: CheckGrading) -> str:
    doubt = check.outcome.doubt if isinstance(check.outcome, NumberRange) else check.outcome
    assert isinstance(doubt, Unknown)
    return doubt.reason


def _met_threshold(threshold: ThresholdRecord, result: ResultRecord) -> str:
    own = counted(check for check in result.checks if check.rubric == threshold.rubric)
    earned = listed((quoted(check.name, 80) for check in own if check.weight > 0 and credit_of(check)), 5)
    return f"`pass if {threshold.rule}`, with a score of {threshold.score:.3g}" + f" from {earned}" * bool(
        earned
    )


def _start_grading(grader: Grader, task: Task, prompt: Prompt, reply: str) -> Grading:
    turns = zip(("system", "user", "assistant"), (*prompt, reply), strict=True)
    messages = [{"role": role, "content": text, "time": 0} for role, text in turns if text]
    row: JsonObject = task.record | {
        "messages": messages,
        "effects": {},
        "stop_reason": "finished",
        "error": None,
    }
    return grader.start(episode_from_dict(row))


def _has_failed(grading: Grading) -> bool:
    """Whether it fails, whatever the judge may yet say."""
    if any(check.is_required and check.status == "fail" for check in grading.checks):
        return True
    best = [
        (check.applied, best_value(check.applied) if check.status == "error" else check.value)
        for check in grading.checks
    ]
    return any(decide_with(threshold, best).status == "fail" for threshold in grading.thresholds)


IDLE_PASSES = Detector(
    "idle_passes",
    _find,
    "require something that only an agent that does the task produces; if refusing is correct, check why",
)
