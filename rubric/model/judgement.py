"""The outcome of the votes on a question, and the interface through which grading gets one."""

from dataclasses import dataclass
from typing import Annotated, Protocol

import msgspec

from rubric.model.fields import always_written, described
from rubric.model.question import Question
from rubric.model.vote import Verdict, Vote


class StoredPassage(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value that the judge was shown, with its event's other short fields."""

    text: str
    fields: dict[str, str] = {}


class JudgementRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A question and its votes, as a result stores them."""

    criterion: str
    template: Annotated[str, described("The criterion before facts were filled in, if any were.")] = ""
    question: Annotated[str | None, described("The key of this question in a votes file.")] = None
    levels: Annotated[list[str], described("The levels to choose from, lowest first.")] = []
    verdict: Verdict | None = None
    level: Annotated[int | None, described("For the verdict `level`, the median level, counting from 1.")] = (
        None
    )
    level_range: Annotated[
        list[int], described("The lowest and highest possible median, if failed votes make it uncertain.")
    ] = []
    votes: list[Vote]
    evidence: list[StoredPassage] = always_written([])
    context: list[StoredPassage] = []
    overridden: Annotated[bool, described("The verdict comes from a label, not from the votes.")] = False
    judge_verdict: Annotated[Verdict | None, described("The judge's verdict, where a label overrode it.")] = (
        None
    )
    judge_level: Annotated[int | None, described("The judge's level, where a label overrode it.")] = None


@dataclass(frozen=True, slots=True)
class Judgement:
    """The same in a live, a cached and a replayed run. `code` gives the cause of an `error` verdict."""

    verdict: Verdict
    reason: str
    record: JudgementRecord
    code: str | None = None


class JudgeProtocol(Protocol):
    """What grading needs of a judge."""

    @property
    def fingerprint(self) -> str:
        """A short hash of the judge's settings and prompt. A replay gives that of the recorded judge."""

    def recall(self, question: Question) -> Judgement | None:
        """The judgement, if it takes no request and no model. A replay always has one."""

    async def decide(self, question: Question) -> Judgement:
        """The judgement. Failures of the judge are returned as `error` verdicts, not as exceptions."""
