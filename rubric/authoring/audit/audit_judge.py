"""Asks the judge the audit's own questions. A missing answer is never treated as a yes or a no."""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import TypeVar

from rubric.judging.options import JudgeOptions
from rubric.judging.session import JudgeSession
from rubric.judging.storage.votes_file import read_header
from rubric.model.judgement import Judgement, JudgementRecord
from rubric.model.question import Passage, Question
from rubric.support.concurrency import map_concurrently, run_blocking
from rubric.support.display import one_line
from rubric.support.errors import RubricError

_Item = TypeVar("_Item", bound=Hashable)
_Answer = TypeVar("_Answer")

_CONTROL_EVIDENCE = (Passage("Please greet the user, and then wait for further instructions."),)


class Undecided(Exception):
    """The judge gave no answer that can be used. The message says why."""


class FailedControl(Undecided):
    """The judge said yes, but also said yes about a neutral prompt."""


class AuditJudge:
    """A `RunJudge` that tolerates a default judge that is not installed.

    `faults` counts the questions that a live judge left unanswered.
    """

    def __init__(self, session: JudgeSession, options: JudgeOptions) -> None:
        self.faults = 0
        self.is_embedded = _is_embedded(options)
        self.replaying, self.concurrency = session.replaying, session.concurrency
        self._session = session
        self._is_default = options.judge is None

    @property
    def fingerprint(self) -> str:
        return self._session.fingerprint

    def recall(self, question: Question) -> Judgement | None:
        judgement = self._session.recall(question)
        return judgement and self._count_fault(judgement)

    async def decide(self, question: Question) -> Judgement:
        try:
            return self._count_fault(await self._session.decide(question))
        except RubricError as error:
            if not self._is_default:
                raise
            # The default judge is not installed, and the audit's other findings do not need it.
            record = JudgementRecord(criterion=question.criterion, verdict="error", votes=[])
            return Judgement("error", error.message, record, "no_judge")

    async def decide_with_control(self, question: Question) -> Judgement:
        """The judgement. A `pass` counts only if the same question about a neutral prompt does not pass.

        Raises `Undecided` if either question has no verdict, and `FailedControl` if both pass.
        """
        judgement = _require_verdict(await self.decide(question))
        if judgement.verdict == "pass":
            control = _require_verdict(await self.decide(question._replace(evidence=_CONTROL_EVIDENCE)))
            if control.verdict == "pass":
                raise FailedControl("the judge gives the same answer for a prompt that asks for nothing")
        return judgement

    async def confirms(self, question: Question) -> bool:
        """Yes or no, checked against the control question. Raises `Undecided` for any other answer."""
        judgement = await self.decide_with_control(question)
        if judgement.verdict == "no_evidence":
            raise Undecided(one_line(judgement.reason, 200))
        return judgement.verdict == "pass"

    def decide_each(
        self, decide: Callable[[_Item], Awaitable[_Answer]], items: Iterable[_Item]
    ) -> dict[_Item, _Answer | Undecided]:
        """Runs `decide` on each distinct item, on enough of them at once to keep the judge busy."""

        async def answer(item: _Item) -> _Answer | Undecided:
            try:
                return await decide(item)
            except Undecided as undecided:
                return undecided

        distinct = list(dict.fromkeys(items))
        answers = run_blocking(map_concurrently(answer, distinct, 2 * self.concurrency))
        return dict(zip(distinct, answers, strict=True))

    def _count_fault(self, judgement: Judgement) -> Judgement:
        self.faults += judgement.verdict == "error" and not self.replaying
        return judgement


def _require_verdict(judgement: Judgement) -> Judgement:
    if judgement.verdict == "error":
        raise Undecided(one_line(judgement.reason, 200))
    return judgement


def _is_embedded(options: JudgeOptions) -> bool:
    if options.replay:
        return read_header(options.replay).settings.get("kind") == "entailment"
    from rubric.judging.profile import load_profile

    return load_profile(options.judge, options.api_base).kind == "entailment"
