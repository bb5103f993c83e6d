"""The `Voter` of a judge that is a Python function."""

import asyncio
import inspect
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from rubric.judging.chat.answers import Answer
from rubric.judging.chat.reply import UNREADABLE, vote_for
from rubric.judging.function_question import JudgeFunction, JudgeQuestion
from rubric.judging.voter import CallEstimate, CallResult, CallUsage, Fault
from rubric.model.judgement import StoredPassage
from rubric.model.levels import fold_level
from rubric.model.question import Question
from rubric.model.vote import Vote
from rubric.support.code_digest import code_digest
from rubric.support.display import one_line
from rubric.support.errors import RubricError

RAISED = "judge_raised"
# Threads start on demand, so the judge's `concurrency` is what limits them.
_MAX_THREADS = 1024


class FunctionVoter:
    deterministic = False

    def __init__(self, function: JudgeFunction) -> None:
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        try:
            inspect.signature(function).bind("question")
        except (TypeError, ValueError):
            hint = "it gets a question with `criterion`, `text`, `evidence`, `context` and `levels`"
            raise RubricError(f"the judge `{self.name}` must take one argument", hint) from None
        self._digest = code_digest(function)
        self._identity = {"kind": "function", "function": self.name, "code": self._digest[:16]}
        self._threads = ThreadPoolExecutor(_MAX_THREADS, "rubric-judge-function")

    def refresh(self) -> None:
        """Hash the function again for cache keys, since a notebook can redefine what it names."""
        self._digest = code_digest(self.function)

    def identity(self) -> Mapping[str, object]:
        return self._identity

    def request(self, question: Question, index: int) -> Mapping[str, object]:
        asked = question.criterion, question.evidence, question.context, question.levels, question.quote
        return {**self._identity, "code": self._digest, "question": asked}

    def estimate(self, question: Question, index: int) -> CallEstimate:
        return CallEstimate()

    def check_settings(self) -> None:
        """The function's signature was checked when it was given."""

    async def prepare(self) -> None:
        """There is nothing to load."""

    async def cast(self, question: Question, index: int, rejected: Fault | None = None) -> CallResult:
        returned = await asyncio.get_running_loop().run_in_executor(self._threads, self._call, question)
        if inspect.isawaitable(returned):
            try:
                returned = await returned
            except (Exception, SystemExit) as error:
                returned = self._raised(error)
        outcome = returned if isinstance(returned, Fault) else self._vote(returned, question)
        # What the function spends is not known.
        return CallResult(outcome, CallUsage(cost=None))

    def _call(self, question: Question) -> object:
        evidence, context = (
            tuple(StoredPassage(text, dict(fields)) for text, fields in passages)
            for passages in (question.evidence, question.context)
        )
        # Caught in the thread, since a future cannot carry `StopIteration`.
        try:
            return self.function(JudgeQuestion(question.criterion, evidence, context, question.levels))
        except (Exception, SystemExit) as error:
            return self._raised(error)

    def _raised(self, error: BaseException) -> Fault:
        return Fault(RAISED, one_line(f"the judge `{self.name}` raised {type(error).__name__}: {error}", 400))

    def _vote(self, returned: object, question: Question) -> Vote | Fault:
        verdict, *texts = returned if isinstance(returned, tuple) and returned else (returned,)
        answer = _answer(verdict, question.levels)
        if answer is None or len(texts) > 2 or not all(isinstance(text, str) for text in texts):
            wanted = "one of `question.levels`" if question.levels else "`True` or `False`"
            shown = (
                repr(returned) if isinstance(returned, str | int | float | None) else type(returned).__name__
            )
            return Fault(
                UNREADABLE,
                f"the judge `{self.name}` returned `{one_line(shown, 60)}`, "
                f"where a verdict is {wanted}, alone or in a tuple with its reason",
            )
        reason, quote, *_ = [*map(str, texts), "", ""]
        outcome = vote_for(answer, reason or f"`{self.name}` returned {verdict}", quote, question)
        # A function is not told why its answer was rejected, so it is not asked again.
        return replace(outcome, remedy="none") if isinstance(outcome, Fault) else outcome


def _answer(verdict: object, levels: tuple[str, ...]) -> Answer | None:
    if levels:
        numbers = {fold_level(level): number for number, level in enumerate(levels, 1)}
        return numbers.get(fold_level(verdict)) if isinstance(verdict, str) else None
    import numpy

    if isinstance(verdict, bool | numpy.bool_):
        return "pass" if verdict else "fail"
    return None
