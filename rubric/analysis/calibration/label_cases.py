"""A label beside the judge's answer, as `rubric label` and `rubric rejudge` list them."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from rubric.judging.storage.label_cells import as_question, passages_text
from rubric.judging.storage.labels import SheetRow
from rubric.model.judgement import JudgementRecord
from rubric.model.vote import Verdict

REWORDING_CAVEAT = "the labels are for the old wording, and are valid only if the new one means the same"


class JudgeAnswer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the judge said, before any label overrode it."""

    criterion: str
    verdict: Verdict
    level: int | None = None
    reason: str

    def agrees_with(self, label: bool | int) -> bool:
        """No evidence is a fail, as it is in a check. An error agrees with nothing."""
        if not isinstance(label, bool):
            return self.level == label
        return self.verdict != "error" and (self.verdict == "pass") == label


class CaseHeading(NamedTuple):
    """How the text output names a case: the spreadsheet's row, and any episode ids to show beside it."""

    row: str
    episodes: Sequence[str]


class LabelCase(JudgeAnswer, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    """`row` is the sheet and its line. With `levels`, `label` is a level's number from 1."""

    row: str
    label: bool | int
    levels: list[str] = []
    text: str
    before: JudgeAnswer | None = None

    @property
    def heading(self) -> CaseHeading:
        """This is not a field, because the fields are the keys of `--json`."""
        heading: CaseHeading = self.__dict__["heading"]
        return heading

    @property
    def agrees(self) -> bool:
        return self.agrees_with(self.label)


def judge_answer(judgement: JudgementRecord) -> JudgeAnswer:
    verdict = judgement.judge_verdict or judgement.verdict or "error"
    level = judgement.judge_level if judgement.overridden else judgement.level
    reasons = (vote.reason for vote in judgement.votes if (vote.verdict, vote.level) == (verdict, level))
    reason = next(reasons, "the votes had no majority")
    return JudgeAnswer(criterion=judgement.criterion, verdict=verdict, level=level, reason=reason)


def label_case(
    row: SheetRow,
    label: bool | int,
    judgement: JudgementRecord,
    before: JudgeAnswer | None = None,
    episodes: Sequence[str] = (),
) -> LabelCase:
    case = LabelCase(
        **msgspec.structs.asdict(judge_answer(judgement)),
        row=str(row.where),
        label=label,
        levels=judgement.levels,
        text=passages_text(as_question(judgement).evidence),
        before=before,
    )
    case.__dict__["heading"] = CaseHeading(row.where.shown, episodes)
    return case
