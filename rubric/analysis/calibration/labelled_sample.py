"""Counts a run's checks, and how the labelled sample of them compares with the judge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from rubric.analysis.calibration.disagreements import DisagreementKind, Disagreements
from rubric.analysis.calibration.label_cases import LabelCase, label_case
from rubric.analysis.calibration.level_agreement import LevelPair
from rubric.analysis.calibration.outcomes import would_pass
from rubric.analysis.calibration.run_checks import RunCheck
from rubric.analysis.calibration.statistics import Estimate, Interval, Stratum, corrected_rate
from rubric.judging.storage.labels import Labels, SheetRow
from rubric.model.result import CheckRecord
from rubric.support.display import one_line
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
    reworded: int = 0
    """How many of the `labelled` checks have a label that was given for another wording."""


@dataclass(slots=True)
class _LabelCounts:
    """Counts for one check. Each counter is keyed by whether the check passed with the judge's verdicts."""

    settled: Counter[bool] = field(default_factory=Counter)
    judged: Counter[bool] = field(default_factory=Counter)
    labelled: Counter[bool] = field(default_factory=Counter)
    passed: Counter[bool] = field(default_factory=Counter)
    unsettled: Counter[bool] = field(default_factory=Counter)
    reworded: int = 0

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
            reworded=self.reworded,
        )


class LabelledSample:
    """`size` counts the drawn checks with labels. `reworded` has the keys of the labels carried over."""

    def __init__(self, labels: Labels, by_model: bool) -> None:
        self._labels, self._by_model = labels, by_model
        self.counts: dict[_Group, _LabelCounts] = {}
        self.level_pairs: dict[_Group, list[LevelPair]] = {}
        self.disagreements = Disagreements()
        self.reworded: set[str] = set()
        self.size = 0

    def _group(self, check: RunCheck) -> _Group:
        return (*check.group, check.model if self._by_model else None)

    def count(self, check: RunCheck) -> None:
        """Count any check of the run."""
        if check.has_levels:
            self.level_pairs.setdefault(self._group(check), [])
            return
        counts = self.counts.setdefault(self._group(check), _LabelCounts())
        (counts.judged if check.questions else counts.settled)[_passed_by_judge(check.result)] += 1

    def label(self, check: RunCheck, rows: Sequence[SheetRow | None]) -> None:
        """Add a drawn check that was counted, with the sheet's row for each of its questions."""
        cases, reworded = [], set()
        for row, judgement in zip(rows, check.result.judgements, strict=False):
            top = len(judgement.levels)
            if (
                row
                and bool(top) == check.has_levels
                and (label := self._labels.label_of(row.key, top)) is not None
            ):
                cases.append(label_case(row, label, judgement))
                reworded |= {row.key} - {judgement.question}
        if not cases or not (check.has_levels or len(cases) == len(rows)):
            return
        self.size += 1
        self.reworded |= reworded
        if check.has_levels:
            self._add_levels(check, cases)
        else:
            self._add_verdicts(check, cases)
            self.counts[self._group(check)].reworded += bool(reworded)

    def _add_verdicts(self, check: RunCheck, cases: list[LabelCase]) -> None:
        counts, judged_pass = self.counts[self._group(check)], _passed_by_judge(check.result)
        outcome = would_pass(check.result, ["pass" if case.label else "fail" for case in cases])
        counts.labelled[judged_pass] += 1
        counts.passed[judged_pass] += outcome is True
        counts.unsettled[judged_pass] += outcome is None
        if outcome != judged_pass:
            kind: DisagreementKind = (
                "unsettled" if outcome is None else "false_fail" if outcome else "false_pass"
            )
            differing = [case for case in cases if case.verdict != ("pass" if case.label else "fail")]
            self.disagreements.add(self._group(check), kind, check.episode.id, differing)

    def _add_levels(self, check: RunCheck, cases: list[LabelCase]) -> None:
        for case in cases:
            self.level_pairs[self._group(check)].append(LevelPair(case.label, case.level, len(case.levels)))
            if not case.agrees:
                kind: DisagreementKind = (
                    "no_level" if case.level is None else "too_high" if case.level > case.label else "too_low"
                )
                self.disagreements.add(self._group(check), kind, check.episode.id, [case])


def _passed_by_judge(check: CheckRecord) -> bool:
    """Whether the check passed before any label overrode a verdict."""
    if not any(judgement.overridden for judgement in check.judgements):
        return check.status == "pass"
    outcome = would_pass(check, [str(j.judge_verdict or j.verdict) for j in check.judgements])
    if outcome is None:
        raise RubricError(
            f"labels have overridden `{one_line(check.name)}`, and the judge's own outcome is lost",
            "use results that were scored without `--labels`",
        )
    return outcome
