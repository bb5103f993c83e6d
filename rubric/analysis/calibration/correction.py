"""Corrects each check's pass rate for the judge's errors, using a labelled sample."""

from collections.abc import Iterable

import msgspec

from rubric.analysis.calibration.disagreements import LabelDisagreement
from rubric.analysis.calibration.label_cases import REWORDING_CAVEAT
from rubric.analysis.calibration.label_causes import by_cause, describe_unused
from rubric.analysis.calibration.label_matching import LabelMatcher, MatchedLabels
from rubric.analysis.calibration.labelled_sample import CorrectedCheck, LabelledSample
from rubric.analysis.calibration.level_agreement import LevelAgreement, level_agreement
from rubric.analysis.calibration.run_checks import RunCheck
from rubric.judging.storage.labels import Labels
from rubric.support.display import plural
from rubric.support.errors import RubricError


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
    disagreements: list[LabelDisagreement]
    levels: list[LevelCheck] = []


def correct_pass_rates(checks: Iterable[RunCheck], labels: Labels, by_model: bool) -> CorrectionReport:
    """Correct the pass rate of each check that the judge was asked about.

    Only the checks that were drawn count as the sample. Others may share a labelled question, but including
    them would bias the sample towards questions that many episodes share.

    A check that asks for a level gets no rate: a result does not say what another level would have led to.
    """
    if not labels.drawn:
        raise RubricError(
            "the labels do not say which checks were drawn, so they may not be a random sample",
            "use a label sheet from `rubric label`, and keep its `drawn` column",
        )
    sample, matcher, skipped = LabelledSample(labels, by_model), LabelMatcher(labels), 0
    for check in checks:
        matcher.add(check)
        if check.result.skipped:
            skipped += 1
        else:
            sample.count(check)
    found = matcher.finish()
    carried = {(check.key, judgement.question): row for row, check, judgement in found.matches}
    for check in found.drawn:
        if not check.result.skipped:
            sample.label(
                check, [labels.rows.get(key) or carried.get((check.key, key)) for key in check.questions]
            )
    why = _why_left_out(found, labels)
    if not sample.size:
        raise RubricError(
            f"no labelled check is in these results: {why}",
            "restore the names of the rubric and the check and score again, or draw a new sheet"
            if "check_missing" in found.causes.values()
            else "use the results that the label sheet was drawn from, or draw a new sheet",
        )
    rows = [
        counts.corrected(*group)
        for group, counts in sample.counts.items()
        if counts.judged and group not in sample.level_pairs
    ]
    warnings = _warnings(rows, max(0, len(labels.drawn) - sample.size), why, skipped)
    if sample.reworded:
        warnings.append(
            f"the criterion was reworded for {len(sample.reworded):,} of "
            f"{plural(len(labels.rows) - len(labels.blank), 'label')}: {REWORDING_CAVEAT}"
        )
        warnings.append(
            "if the wording was tuned on these labels, the corrected rate misses some of the judge's errors; "
            "draw a new label sheet, with another `--seed`, before you publish it"
        )
    if with_levels := {group[:2] for group in sample.level_pairs}:
        warnings.append(
            f"no pass rate is corrected for {plural(len(with_levels), 'check')} with levels; "
            "the judge's levels are compared with the labels instead"
        )
    levels = [
        LevelCheck(rubric=rubric, check=name, model=model, agreement=level_agreement(pairs))
        for (rubric, name, model), pairs in sample.level_pairs.items()
        if pairs
    ]
    return CorrectionReport(rows, warnings, sample.disagreements.worst_first(), levels)


def _why_left_out(found: MatchedLabels, labels: Labels) -> str:
    causes = {key: cause for key, cause in found.causes.items() if key not in labels.blank}
    reasons = [f"{plural(len(labels.blank), 'question')} without a label"] if labels.blank else []
    reasons += [f"of the labels, {describe_unused(by_cause(causes, labels))}"] if causes else []
    return "; ".join(reasons) or "they now ask a question that the label sheet does not have"


def _warnings(rows: list[CorrectedCheck], left_out: int, why: str, skipped: int) -> list[str]:
    warnings = []
    if skipped:
        warnings.append(
            f"the rates leave out {plural(skipped, 'check')} that `--skip-failed` skipped, "
            "and so describe mostly the better episodes"
        )
    if left_out:
        warnings.append(
            f"{plural(left_out, 'drawn check')} left out ({why}); "
            "the rates are biased if those differ from the rest"
        )
    if unsettled := sum(row.unsettled for row in rows):
        warnings.append(
            f"the labels do not decide {plural(unsettled, 'check')} with several judged conditions; "
            "such a check counts as failed, except in the interval's upper bound"
        )
    return warnings
