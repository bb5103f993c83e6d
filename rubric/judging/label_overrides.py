"""`--labels`: overrides the judge's verdicts and levels with those of a label sheet."""

from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from rubric.judging.judgement import question_key
from rubric.judging.storage.labels import read_filled_labels
from rubric.model.judgement import Judgement, JudgeProtocol
from rubric.model.levels import describe_level
from rubric.model.question import Question
from rubric.model.vote import Verdict
from rubric.support.errors import RubricError

BAD_LABEL = "bad_label"


class LabelledJudge:
    """Wraps a judge. It is still asked about labelled questions, so that its own votes are recorded too."""

    def __init__(self, judge: JudgeProtocol, sheet: Path) -> None:
        labels = read_filled_labels(sheet)
        self._judge, self.labels = judge, labels
        levels = {key: label.level for key, label in labels.levels.items()}
        given = sorted({**labels.met, **levels}.items())
        self.fingerprint = sha256(f"{judge.fingerprint}{given}".encode()).hexdigest()[:12]

    def recall(self, question: Question) -> Judgement | None:
        judgement = self._judge.recall(question)
        return judgement and self._override(question, judgement)

    async def decide(self, question: Question) -> Judgement:
        return self._override(question, await self._judge.decide(question))

    def _override(self, question: Question, judgement: Judgement) -> Judgement:
        if question.levels:
            return self._override_level(question, judgement)
        met = self.labels.met.get(question_key(question))
        if met is None:
            return judgement
        verdict: Verdict = "pass" if met else "fail"
        record = replace(judgement.record, verdict=verdict, overridden=True, judge_verdict=judgement.verdict)
        return Judgement(verdict, f"labelled `{verdict}`", record)

    def _override_level(self, question: Question, judgement: Judgement) -> Judgement:
        record = judgement.record
        try:
            level = self.labels.level_of(question_key(question), len(question.levels))
        except RubricError as error:
            record = replace(record, verdict="error", level=None, level_range=[])
            return Judgement("error", f"{error.message}; {error.help}", record, BAD_LABEL)
        if level is None:
            return judgement
        record = replace(
            record,
            verdict="level",
            level=level,
            level_range=[],
            overridden=True,
            judge_verdict=judgement.verdict,
            judge_level=record.level,
        )
        return Judgement("level", f"labelled {describe_level(level, record.levels)}", record)
