"""Corrects each check's pass rate for the judge's errors, using a labelled sample."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from rubric.analysis.calibration.level_agreement import LevelAgreement, LevelPair, level_agreement
from rubric.analysis.calibration.outcomes import would_pass
from rubric.analysis.calibration.run_checks import RunCheck
from rubric.analysis.calibration.statistics import Estimate, Interval, Stratum, corrected_rate
from rubric.judging.storage.labels import Labels
from rubric.model.result import CheckRecord
from rubric.support.display import one_line, plural
from rubric.support.errors import RubricError

_Group = tuple[str, str, str | None]


class CorrectedCheck(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A check's pass rate as judged and as corrected. `model` is set only when rates are split by model."""

    rubric: str
    check: str
    model: str | None = None
    n: int
    judged: int
    labelled: int
    false_passes: int
    false_fails: int
    unsettled: int
    judge_pass_rate: float
    corrected_pass_rate: float | None
    corrected_pass_rate_ci: Interval | None


class LevelCheck(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How the judge's levels compare with the labels, on a check's drawn questions."""

    rubric: str
    check: str
    model: str | None = None
    agreement: LevelAgreement


class CorrectionReport(msgspec.Struct, frozen=True, omit_defaults=True):
    """What `rubric label --labels --json` prints."""

    checks: list[CorrectedCheck]
    warnings: list[str]
    levels: list[LevelCheck] = []


@dataclass(slots=True)
class _LabelCounts:
    """Counts for one check. Each counter is keyed by whether the check passed with the judge's verdicts."""

    settled: Counter[bool] = field(default_factory=Counter)
    judged: Counter[bool] = field(default_factory=Counter)
    labelled: Counter[bool] = field(default_factory=Counter)
    passed: Counter[bool] = field(default_factory=Counter)
    unsettled: Counter[bool] = field(default_factory=Counter)

    def corrected(self, rubric: str, check: str, model: str | None) -> CorrectedCheck:
        total = self.settled.total() + self.judged.total()
        strata = [
            Stratum(
                self.judged[key],
                key,
                self.labelled[key],
                self.passed[key],
                self.unsettled[key],
            )
            for key in (True, False)
        ]
        corrected = (
            corrected_rate(total, self.settled[True], strata) if self.labelled else Estimate(None, None)
        )
        return CorrectedCheck(
            rubric=rubric,
            check=check,
            model=model,
            n=total,
            judged=self.judged.total(),
            labelled=self.labelled.total(),
            false_passes=self.labelled[True] - self.passed[True] - self.unsettled[True],
            false_fails=self.passed[False],
            unsettled=self.unsettled.total(),
            judge_pass_rate=(self.settled[True] + self.judged[True]) / total,
            corrected_pass_rate=corrected.value,
            corrected_pass_rate_ci=corrected.interval,
        )


def correct_pass_rates(checks: Iterable[RunCheck], labels: Labels, by_model: bool) -> CorrectionReport:
    """Correct the pass rate of each check that the judge was asked about.

    Only the checks that were drawn count as the sample. Others may share a labelled question, but including
    them would bias the sample towards questions that many episodes share.

    A check that asks for a level gets no rate: a result does not say what another level would have led to.
    """
    if not labels.drawn:
        raise RubricError(
            "the labels do not say which checks were drawn, so they may not be a random sample",
            "use a sheet from `rubric label`, and keep its `drawn` column",
        )
    counts_by_check: dict[_Group, _LabelCounts] = {}
    level_pairs: dict[_Group, list[LevelPair]] = {}
    sampled = skipped = 0
    for check in checks:
        if check.result.skipped:
            skipped += 1
            continue
        group = (*check.group, check.model if by_model else None)
        if check.has_levels:
            pairs = _level_pairs(check.result, labels) if check.key in labels.drawn else []
            level_pairs.setdefault(group, []).extend(pairs)
            sampled += bool(pairs)
            continue
        counts = counts_by_check.setdefault(group, _LabelCounts())
        judged_pass = _passed_by_judge(check.result)
        (counts.judged if check.questions else counts.settled)[judged_pass] += 1
        if (
            check.key in labels.drawn
            and check.questions
            and all(key in labels.met for key in check.questions)
        ):
            sampled += 1
            verdicts = ["pass" if labels.met[key] else "fail" for key in check.questions]
            outcome = would_pass(check.result, verdicts)
            counts.labelled[judged_pass] += 1
            counts.passed[judged_pass] += outcome is True
            counts.unsettled[judged_pass] += outcome is None
    if not sampled:
        raise RubricError(
            "no labelled check is in these results", "give the results file that the sheet was drawn from"
        )
    rows = [
        counts.corrected(*group)
        for group, counts in counts_by_check.items()
        if counts.judged and group not in level_pairs
    ]
    warnings = _warnings(rows, labels, len(labels.drawn) - sampled, skipped)
    if with_levels := {group[:2] for group in level_pairs}:
        warnings.append(
            f"no pass rate is corrected for {plural(len(with_levels), 'check')} with levels; "
            "the judge's levels are compared with the labels instead"
        )
    levels = [
        LevelCheck(rubric=rubric, check=name, model=model, agreement=level_agreement(pairs))
        for (rubric, name, model), pairs in level_pairs.items()
        if pairs
    ]
    return CorrectionReport(rows, warnings, levels)


def _level_pairs(check: CheckRecord, labels: Labels) -> list[LevelPair]:
    return [
        LevelPair(label, judgement.judge_level if judgement.overridden else judgement.level, top)
        for judgement in check.judgements
        if (top := len(judgement.levels)) and (label := labels.level_of(judgement.question or "", top))
    ]


def _passed_by_judge(check: CheckRecord) -> bool:
    """Whether the check passed before any label overrode a verdict."""
    if not any(judgement.overridden for judgement in check.judgements):
        return check.status == "pass"
    outcome = would_pass(check, [str(j.judge_verdict or j.verdict) for j in check.judgements])
    if outcome is None:
        raise RubricError(
            f"labels have overridden `{one_line(check.name)}`, and the judge's own outcome is lost",
            "give results that were scored without `--labels`",
        )
    return outcome


def _warnings(rows: list[CorrectedCheck], labels: Labels, left_out: int, skipped: int) -> list[str]:
    warnings = []
    if skipped:
        warnings.append(
            f"the rates leave out {plural(skipped, 'check')} that `--skip-failed` skipped, "
            "and so describe mostly the better episodes"
        )
    if left_out:
        why = (
            f"{plural(len(labels.blank), 'question')} without a label"
            if labels.blank
            else "not in these results"
        )
        warnings.append(
            f"{plural(left_out, 'drawn check')} left out ({why}); "
            "the rates are biased if those differ from the rest"
        )
    if unsettled := sum(row.unsettled for row in rows):
        warnings.append(
            f"the labels do not settle {plural(unsettled, 'compound check')}; "
            "such a check counts as failed, and as passed for the upper bound"
        )
    return warnings
