"""Grading one episode: its checks, then its status and score."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from rubric import __version__
from rubric.evaluation.rulebook import (
    AppliedThreshold,
    CompiledCheck,
    CompiledThreshold,
    Rulebook,
    TooManyChecks,
)
from rubric.judging.judgement import with_secrets
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.judgement import JudgeProtocol
from rubric.model.question import Question
from rubric.model.result import CheckRecord, ResultRecord
from rubric.results.hiding import hide_in_result, withhold_values
from rubric.scoring.checks import CheckGrading, FinishedCheck, blank_record
from rubric.scoring.criteria import Criteria
from rubric.scoring.verdict import EpisodeVerdict, episode_verdict, threshold_record
from rubric.support.jsontext import Json
from rubric.support.secrets.hiding import NO_SECRETS, Secrets
from rubric.transcripts.episode_hash import episode_hash
from rubric.transcripts.episode_secrets import episode_secrets, has_credential

_MAX_FACT_LENGTH = 200
_MAX_FACT_ITEMS = 50


class PartlyGraded(NamedTuple):
    """A `Grading` as it arrives from a worker. `records` has None for each check that waits for the judge."""

    episode: Episode
    records: list[CheckRecord | None]


class Grader:
    """Grades episodes with all of a rulebook's checks, or with those in `only`.

    A `pass if` is applied only if `only` leaves all of its rubric's score in.

    With `skip_failed`, the judge is asked nothing more about an episode once it has failed a required check.

    Unless it `explains`, results contain only what a summary, a gate or a reward needs: statuses, scores, and
    the reasons of errors. Such a result must not be written, since its secrets may not have been hidden.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        only: Collection[CompiledCheck] | None = None,
        skip_failed: bool = False,
        explains: bool = True,
    ) -> None:
        self.explains = explains
        self.rulebook = rulebook
        self.skip_failed = skip_failed
        self.partial = only is not None
        self.blank_records = {
            check: blank_record(check) for check in (rulebook.checks if only is None else only)
        }
        self.criteria = Criteria(rulebook.program)
        self._has_all_checks = only is None
        self.needs_judge = any(check.semantic for check in self.blank_records)
        self.rewrites_text = any(check.rewrites_text for check in self.blank_records)

    def decides(self, threshold: CompiledThreshold) -> bool:
        return self._has_all_checks or all(
            check in self.blank_records or check.node.role == "diagnostic"
            for check in self.rulebook.checks_of[threshold.rubric]
        )

    def start(self, episode: Episode | UnreadableRow) -> "Grading":
        return Grading(self, episode)

    def resume(self, waiting: "Grading | PartlyGraded") -> "Grading":
        """Continue with an episode that waits for the judge. Its finished checks are not evaluated again."""
        return waiting if isinstance(waiting, Grading) else Grading(self, *waiting)


class Grading:
    """The grading of one episode. `result` can be called once no check is `waiting` for the judge."""

    def __init__(
        self, grader: Grader, episode: Episode | UnreadableRow, finished: Sequence[CheckRecord | None] = ()
    ) -> None:
        self._grader = grader
        self._episode = episode
        self._judge: JudgeProtocol | None = None
        self._error: EpisodeVerdict | None = None
        self.checks: list[CheckGrading] = []
        self.thresholds: list[AppliedThreshold] = []
        # Under `skip_failed`, the required checks that have not had their turn, with the next one last.
        self._required: list[CheckGrading] = []
        if isinstance(episode, UnreadableRow):
            return
        try:
            applied = grader.rulebook.apply(episode)
        except TooManyChecks as error:
            self._error = EpisodeVerdict("error", code="too_many_checks", message=str(error))
        else:
            chosen = [each for each in applied if each.check in grader.blank_records]
            self.checks = [
                CheckGrading(each) if record is None else FinishedCheck(each, record)
                for each, record in zip_longest(chosen, finished)
            ]
            if applied.thresholds:
                self.thresholds = [each for each in applied.thresholds if grader.decides(each.threshold)]
        if grader.skip_failed:
            self._required = [check for check in reversed(self.checks) if check.is_required]
            if any(check.status == "fail" for check in self._required):
                self._leave_the_rest(CheckGrading.skip)

    @property
    def waiting(self) -> list[CheckGrading]:
        """The checks whose first question can be asked now.

        Under `skip_failed`, required checks take turns in the rubric's order, and the others come last. What
        is skipped then depends on the verdicts alone, and not on which of them are cached or arrive first.
        """
        while self._required:
            if self._required[-1].questions:
                return self._required[-1:]
            finished = self._required.pop()
            if finished.status == "fail":
                self._leave_the_rest(CheckGrading.skip)
            elif finished.is_deferred:
                self._leave_the_rest(CheckGrading.defer)
        return [check for check in self.checks if check.questions]

    def _leave_the_rest(self, leave: Callable[[CheckGrading], None]) -> None:
        self._required.clear()
        for check in self.checks:
            if check.questions:
                leave(check)

    @cached_property
    def _secrets(self) -> Secrets:
        return episode_secrets(self._episode) if isinstance(self._episode, Episode) else NO_SECRETS

    def _next_question(self, check: CheckGrading) -> Question:
        return with_secrets(check.questions[0], self._secrets)

    def questions_of(self, check: CheckGrading) -> list[Question]:
        """The questions that the check may still ask, in order."""
        return [with_secrets(question, self._secrets) for question in check.questions]

    def open_questions(self) -> Iterator[tuple[Question, bool]]:
        """Each question that may still be asked, and whether that is certain."""
        waiting = set(self.waiting)
        for check in self.checks:
            for index, question in enumerate(self.questions_of(check)):
                yield question, index == 0 and check in waiting

    def recall(self, judge: JudgeProtocol) -> None:
        """Answer the questions for which the judge already has a verdict, without making a call."""
        while waiting := self.waiting:
            for check in waiting:
                while check.questions and (judgement := judge.recall(self._next_question(check))):
                    self._judge = judge
                    check.answer(judgement)
            if any(check.questions for check in waiting):
                return

    async def consult(self, judge: JudgeProtocol) -> None:
        """Ask the judge. Checks run concurrently, but each asks in order, since one answer may settle it."""
        import asyncio

        async def answer_questions(check: CheckGrading) -> None:
            while check.questions:
                check.answer(await judge.decide(self._next_question(check)))

        self.recall(judge)
        while waiting := self.waiting:
            self._judge = judge
            await asyncio.gather(*map(answer_questions, waiting))

    def __reduce__(self) -> tuple[type[PartlyGraded], tuple[object, ...]]:
        """Closures cannot leave their process, so a worker sends the records that it could finish."""
        return PartlyGraded, (self._episode, [None if c.questions else self._record(c) for c in self.checks])

    def _record(self, check: CheckGrading) -> CheckRecord:
        grader = self._grader
        blank = grader.blank_records[check.applied.check]
        return check.record(blank, grader.criteria, grader.rulebook.explainer, grader.explains)

    def result(self) -> ResultRecord:
        waiting = self.waiting
        assert not waiting
        grader, episode = self._grader, self._episode
        if isinstance(episode, UnreadableRow):
            return _unreadable_result(episode, grader)
        checks, record = list(map(self._record, self.checks)), episode.record
        thresholds = [
            threshold_record(each, self._own_records(each, checks), episode.empty) for each in self.thresholds
        ]
        deciding = [check for check in checks if check.role == "required"]
        if grader.partial and not deciding and not thresholds:
            deciding = checks
        if deciding or thresholds:
            verdict = episode_verdict(checks, deciding, thresholds, record["error"])
        else:
            verdict = self._error or _no_required_check(record["task_id"])
        result = ResultRecord(
            format=1,
            engine=__version__,
            id=record["id"],
            task_id=record["task_id"],
            model=record["model"],
            trial=record["trial"],
            source=episode.source,
            status=verdict.status,
            score=min(1.0, max(0.0, verdict.raw_score)),
            raw_score=verdict.raw_score,
            empty=episode.empty,
            stop_reason=record["stop_reason"],
            error=record["error"] or verdict.message,
            code=verdict.code,
            rubric_hash=grader.rulebook.fingerprint,
            judge_hash=self._judge.fingerprint if self._judge else None,
            checks=checks,
            thresholds=thresholds,
            partial=grader.partial,
        )
        if grader.explains:
            result.meta, result.tool_calls = record["meta"], _calls_by_tool(episode)
            result.task = {name: value for name, value in record["task"].items() if _is_short(value)}
            result.episode_hash = episode_hash(episode)
        # Errors are quoted even where no result is written.
        if grader.explains or _has_error(result):
            self._hide_secrets(result, episode)
        return result

    def _hide_secrets(self, result: ResultRecord, episode: Episode) -> None:
        if self._grader.rewrites_text and (self._secrets or has_credential(episode)):
            for check, record in zip(self.checks, result.checks, strict=True):
                if check.applied.check.rewrites_text and check.applied.fault is None and not episode.empty:
                    withhold_values(record)
        if self._secrets:
            hide_in_result(result, self._secrets)
            for check, record in zip(self.checks, result.checks, strict=True):
                if record.bucket and check.applied.check.bucket is None:
                    record.bucket = self._secrets.hide(record.bucket)

    def _own_records(self, applied: AppliedThreshold, records: list[CheckRecord]) -> list[CheckRecord]:
        pairs = zip(self.checks, records, strict=True)
        return [record for check, record in pairs if check.applied.check.rubric is applied.threshold.rubric]


def _has_error(result: ResultRecord) -> bool:
    statuses = [check.status for check in result.checks] + [each.status for each in result.thresholds]
    return result.status == "error" or "error" in statuses


def _unreadable_result(row: UnreadableRow, grader: Grader) -> ResultRecord:
    return ResultRecord(
        engine=__version__,
        id=row.id,
        task_id=row.task_id,
        model=row.model,
        trial=row.trial,
        source=row.source,
        status="error",
        score=0.0,
        error=row.reason,
        code="unreadable_row",
        rubric_hash=grader.rulebook.fingerprint,
        partial=grader.partial,
    )


def _no_required_check(task_id: str) -> EpisodeVerdict:
    message = f"no required check applies to task `{task_id}`"
    return EpisodeVerdict("error", code="no_required_check", message=message)


def _is_short(value: Json) -> bool:
    """Whether a task fact is small enough to copy into the result."""
    if type(value) is list:
        return len(value) <= _MAX_FACT_ITEMS and all(
            type(item) is not list and _is_short(item) for item in value
        )
    return len(value) <= _MAX_FACT_LENGTH if type(value) is str else type(value) is not dict


def _calls_by_tool(episode: Episode) -> dict[str, int]:
    counts: dict[str, int] = {}
    if episode.conversation:
        for call in episode.conversation["calls"]:
            if type(name := call.fields.get("name")) is str:
                counts[name] = counts.get(name, 0) + 1
    return counts
