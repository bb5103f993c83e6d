"""Asks a judge about labelled cases, and measures its accuracy."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from rubric.analysis.calibration.cases import LabelledCase
from rubric.analysis.calibration.level_agreement import LevelAgreement, LevelPair, level_agreement
from rubric.analysis.calibration.statistics import Interval, agreement, proportion
from rubric.model.judgement import Judgement, JudgementRecord, JudgeProtocol
from rubric.model.question import Question
from rubric.model.vote import Verdict
from rubric.support.concurrency import map_with_progress

_VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "no_evidence", "error")
_BLANK_TEXT = Judgement("no_evidence", "the text is blank", JudgementRecord(criterion="", votes=[]))


class JudgedCase(NamedTuple):
    case: LabelledCase
    judgement: Judgement

    @property
    def outcome(self) -> Verdict:
        """The verdict as a check would treat it: no evidence is a failure. So is the lowest level."""
        if level := self.judgement.record.level:
            return "pass" if level > 1 else "fail"
        return "fail" if self.judgement.verdict == "no_evidence" else self.judgement.verdict

    @property
    def label(self) -> Verdict:
        return "pass" if self.case.label else "fail"

    @property
    def votes(self) -> list[Verdict]:
        return [vote.verdict for vote in self.judgement.record.votes]

    @property
    def is_split(self) -> bool:
        return len(set(self.votes) - {"error"}) > 1


class CaseVerdict(msgspec.Struct, frozen=True):
    """A case and the judge's verdict on it, as a report lists them."""

    case: str
    criterion: str
    text: str
    label: bool
    verdict: Verdict
    votes: list[Verdict]
    reason: str


class CaseLevel(msgspec.Struct, frozen=True):
    """A case with levels and the judge's level for it. Both `label` and `level` are numbers from 1."""

    case: str
    criterion: str
    text: str
    levels: tuple[str, ...]
    label: int
    verdict: Verdict
    level: int | None
    reason: str


class LevelsReport(msgspec.Struct, frozen=True):
    agreement: LevelAgreement
    errors: int
    disagreements: list[CaseLevel]
    """From the level that is furthest above its label to the one furthest below."""


class CalibrationReport(msgspec.Struct, frozen=True, omit_defaults=True):
    """What `rubric calibrate --json` prints. A statistic is None where it is undefined.

    Cases with levels are measured only under `levels`.
    """

    n: int
    accuracy: float | None
    accuracy_ci: Interval | None
    kappa: float | None
    kappa_ci: Interval | None
    false_pass_rate: float | None
    false_pass_rate_ci: Interval | None
    false_fail_rate: float | None
    false_fail_rate_ci: Interval | None
    split_vote_rate: float | None
    split_vote_rate_ci: Interval | None
    errors: int
    no_evidence: int
    counts: dict[Verdict, dict[Verdict, int]]
    """The confusion matrix: by label, then by verdict."""
    disagreements: list[CaseVerdict]
    """False passes, then false fails, then errors. Within each, unanimous votes come first."""
    probes: int
    probes_passed: list[CaseVerdict]
    probes_in_error: list[CaseVerdict]
    judge_hash: str
    levels: LevelsReport | None = None

    @property
    def has_errors(self) -> bool:
        return bool(self.errors or self.probes_in_error or (self.levels and self.levels.errors))


def ask_all(
    judge: JudgeProtocol,
    questions: Sequence[Question],
    concurrency: int,
    on_progress: Callable[[int, int], None],
) -> dict[Question, Judgement]:
    async def ask(question: Question) -> Judgement:
        return judge.recall(question) or await judge.decide(question)

    return dict(zip(questions, map_with_progress(ask, questions, concurrency, on_progress), strict=True))


def judge_cases(
    judge: JudgeProtocol,
    cases: Sequence[LabelledCase],
    concurrency: int,
    on_progress: Callable[[int, int], None],
) -> list[JudgedCase]:
    """Judge each case, asking each distinct question once.

    Args:
        judge: The judge to ask.
        cases: The cases. One with blank text gets `no_evidence`, and the judge is not asked.
        concurrency: The most questions to have pending at once.
        on_progress: Called with the number of questions answered and the total: first, and after each answer.
    """
    questions = [case.question for case in cases]
    distinct = list(dict.fromkeys(filter(None, questions)))
    judgements = ask_all(judge, distinct, concurrency, on_progress)
    return [
        JudgedCase(case, judgements[question] if question else _BLANK_TEXT)
        for case, question in zip(cases, questions, strict=True)
    ]


def measure_accuracy(
    cases: Sequence[JudgedCase], probes: Sequence[JudgedCase], judge_hash: str
) -> CalibrationReport:
    """Compare verdicts with labels. An error is always wrong, and is a false fail if the label is `pass`."""
    levels = _measure_levels([judged for judged in cases if judged.case.levels])
    cases = [judged for judged in cases if not judged.case.levels]
    accuracy, kappa = agreement((judged.label, judged.outcome) for judged in cases)
    positives = [judged.outcome for judged in cases if judged.case.label]
    negatives = [judged.outcome for judged in cases if not judged.case.label]
    false_passes = proportion(negatives.count("pass"), len(negatives), unknown=negatives.count("error"))
    false_fails = proportion(len(positives) - positives.count("pass"), len(positives))
    split_votes = proportion(sum(judged.is_split for judged in cases), len(cases))
    counts = {label: dict.fromkeys(_VERDICTS, 0) for label in _VERDICTS[:2]}
    for judged in cases:
        counts[judged.label][judged.judgement.verdict] += 1
    wrong = [judged for judged in cases if judged.outcome != judged.label]
    wrong.sort(key=lambda judged: (_VERDICTS.index(judged.judgement.verdict), judged.is_split))
    return CalibrationReport(
        n=len(cases),
        accuracy=accuracy.value,
        accuracy_ci=accuracy.interval,
        kappa=kappa.value,
        kappa_ci=kappa.interval,
        false_pass_rate=false_passes.value,
        false_pass_rate_ci=false_passes.interval,
        false_fail_rate=false_fails.value,
        false_fail_rate_ci=false_fails.interval,
        split_vote_rate=split_votes.value,
        split_vote_rate_ci=split_votes.interval,
        errors=sum(row["error"] for row in counts.values()),
        no_evidence=sum(row["no_evidence"] for row in counts.values()),
        counts=counts,
        disagreements=[_case_verdict(judged) for judged in wrong],
        probes=len(probes),
        probes_passed=[_case_verdict(probe) for probe in probes if probe.outcome == "pass"],
        probes_in_error=[_case_verdict(probe) for probe in probes if probe.outcome == "error"],
        judge_hash=judge_hash,
        levels=levels,
    )


def _measure_levels(cases: Sequence[JudgedCase]) -> LevelsReport | None:
    if not cases:
        return None
    listed = [
        CaseLevel(
            case=case.name,
            criterion=case.criterion,
            text="\n".join(case.texts),
            levels=case.levels,
            label=case.level or 1,
            verdict=judgement.verdict,
            level=judgement.record.level,
            reason=judgement.reason,
        )
        for case, judgement in cases
    ]
    wrong = [case for case in listed if case.level != case.label]
    return LevelsReport(
        level_agreement([LevelPair(case.label, case.level, len(case.levels)) for case in listed]),
        errors=sum(case.verdict == "error" for case in listed),
        disagreements=sorted(
            wrong, key=lambda case: (case.label - (case.level or 1)) / (len(case.levels) - 1)
        ),
    )


def _case_verdict(judged: JudgedCase) -> CaseVerdict:
    case, judgement = judged
    text = "\n".join(case.texts)
    return CaseVerdict(
        case.name, case.criterion, text, case.label, judgement.verdict, judged.votes, judgement.reason
    )
