"""Compares a judge's agreement with the labels before and after a change of wording, or of the judge."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from rubric.analysis.calibration.label_cases import (
    REWORDING_CAVEAT,
    JudgeAnswer,
    LabelCase,
    judge_answer,
    label_case,
)
from rubric.analysis.calibration.label_causes import UnusedLabels, describe_unused
from rubric.analysis.calibration.rejudge_plan import QuestionToAsk
from rubric.analysis.calibration.statistics import Interval, proportion
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.support.display import plural


class LabelAgreement(msgspec.Struct, frozen=True):
    """A level above its label counts as a false pass, and one below it as a false fail."""

    n: int
    agree: int
    false_passes: int
    false_fails: int
    errors: int
    agreement: float | None
    agreement_ci: Interval | None


class Rewording(msgspec.Struct, frozen=True):
    old: str
    new: str


class RejudgedCheck(msgspec.Struct, frozen=True):
    """`before` is None unless each label has an earlier answer. `still_differ` has those without one too."""

    rubric: str
    check: str
    reworded: int
    example: Rewording | None
    before: LabelAgreement | None
    after: LabelAgreement
    still_differ: list[LabelCase]
    broke: list[LabelCase]
    fixed: list[LabelCase]


class RejudgeReport(msgspec.Struct, frozen=True):
    """What `rubric rejudge --json` prints."""

    checks: list[RejudgedCheck]
    left_out: list[UnusedLabels]
    judge_hash: str
    notes: list[str]
    warnings: list[str]

    @property
    def has_errors(self) -> bool:
        return any(check.after.errors for check in self.checks)


def compare_with_labels(
    plan: Sequence[QuestionToAsk],
    answers: Mapping[Question, Judgement],
    left_out: list[UnusedLabels],
    judge_hash: str,
) -> RejudgeReport:
    groups: dict[tuple[str, str], list[tuple[QuestionToAsk, LabelCase]]] = {}
    unanswered = 0
    for each in plan:
        earlier = answers[each.before].record if isinstance(each.before, Question) else each.before
        before = judge_answer(earlier) if earlier else None
        # Counting a missing answer as wrong would make any change look like progress.
        if before and before.verdict == "error":
            before = None
        unanswered += before is None and each.wants_before
        ids = list(dict.fromkeys(each.episodes))
        case = label_case(each.row, each.label, answers[each.question].record, before, ids)
        groups.setdefault(each.group, []).append((each, case))
    checks = [_compare(group, pairs) for group, pairs in groups.items()]
    warnings = left_out_warnings(left_out)
    if unanswered:
        warnings.append(
            f"there is no earlier verdict for {plural(unanswered, 'label')}, so a check has no `before` "
            "row; give `--before` the results that the label sheet was drawn from"
        )
    return RejudgeReport(checks, left_out, judge_hash, _notes(plan), warnings)


def left_out_warnings(left_out: list[UnusedLabels]) -> list[str]:
    count = sum(len(each.rows) for each in left_out)
    return [f"{plural(count, 'label')} left out: {describe_unused(left_out)}"] if count else []


def _compare(group: tuple[str, str], pairs: list[tuple[QuestionToAsk, LabelCase]]) -> RejudgedCheck:
    cases = [case for _, case in pairs]
    reworded = [
        Rewording(each.row.question.criterion, case.criterion) for each, case in pairs if each.is_reworded
    ]
    earlier = [(case.label, case.before) for case in cases if case.before]
    still_differ, broke, fixed = list[LabelCase](), list[LabelCase](), list[LabelCase]()
    for case in sorted(cases, key=lambda case: case.verdict != "pass"):
        agreed = case.before and case.before.agrees_with(case.label)
        if not case.agrees:
            (broke if agreed else still_differ).append(case)
        elif agreed is False:
            fixed.append(case)
    before = _agreement(earlier) if len(earlier) == len(cases) else None
    after = _agreement((case.label, case) for case in cases)
    return RejudgedCheck(
        *group, len(reworded), next(iter(reworded), None), before, after, still_differ, broke, fixed
    )


def _agreement(answers: Iterable[tuple[bool | int, JudgeAnswer]]) -> LabelAgreement:
    pairs = list(answers)
    wrong = [(label, answer) for label, answer in pairs if not answer.agrees_with(label)]
    errors = sum(answer.verdict == "error" for _, answer in wrong)
    too_high = sum(answer.verdict == "pass" or (answer.level or 0) > label for label, answer in wrong)
    agree = len(pairs) - len(wrong)
    return LabelAgreement(
        len(pairs), agree, too_high, len(wrong) - too_high - errors, errors, *proportion(agree, len(pairs))
    )


def _notes(plan: Sequence[QuestionToAsk]) -> list[str]:
    notes = []
    if any(each.is_reworded for each in plan):
        notes.append(REWORDING_CAVEAT)
    if any(isinstance(each.before, Question) for each in plan):
        notes.append("`before` shows this judge's agreement with the old wording")
    if not any(each.wants_before for each in plan):
        return [
            "no criterion was reworded; to compare this judge with an earlier one, add `--before RESULTS`"
        ]
    return [
        *notes,
        "agreement is optimistic on labels that the wording or the judge was tuned on; "
        "confirm it on a new label sheet from other episodes",
    ]
