"""The text output of `rubric label --labels`."""

from collections.abc import Sequence

from rubric.analysis.calibration.correction import CorrectedCheck, CorrectionReport, LevelCheck
from rubric.reports.formatting import estimate_texts
from rubric.support.tables import table


def render_corrections(report: CorrectionReport) -> str:
    """Render each check's pass rate, as judged and as corrected by labels, then the checks with levels."""
    tables = [_rates_table(report.checks)] if report.checks else []
    return "\n\n".join(tables + ([_levels_table(report.levels)] if report.levels else []))


def _levels_table(checks: Sequence[LevelCheck]) -> str:
    by_model = checks[0].model is not None
    header = [
        "rubric",
        "check",
        *["model"] * by_model,
        "labelled",
        "same level",
        "too high",
        "too low",
        "no level",
    ]
    rows = []
    for check in checks:
        each = check.agreement
        counts = (each.n, each.same, each.too_high, each.too_low, each.no_level)
        means = (f"{each.judge_mean:.2f}", f"{each.label_mean:.2f}")
        rows.append([check.rubric, check.check, *[check.model] * by_model, *counts, *means])
    return table([*header, "mean by judge", "by labels"], rows)


def _rates_table(checks: Sequence[CorrectedCheck]) -> str:
    by_model = checks[0].model is not None
    header = ["rubric", "check", *["model"] * by_model, "n", "labelled", "false passes", "false fails"]
    rows = [
        [
            *(check.rubric, check.check, *[check.model] * by_model),
            *(check.n, check.labelled, check.false_passes, check.false_fails),
            f"{check.judge_pass_rate:.1%}",
            *estimate_texts(check.corrected_pass_rate, check.corrected_pass_rate_ci),
        ]
        for check in checks
    ]
    return table([*header, "by judge", "corrected", "95% interval"], rows)
