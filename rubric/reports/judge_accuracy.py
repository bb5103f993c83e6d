"""The text output of `rubric calibrate`."""

from collections.abc import Sequence

from rubric.analysis.calibration.judge_accuracy import CalibrationReport, CaseLevel, CaseVerdict, LevelsReport
from rubric.analysis.calibration.label_cases import LabelCase
from rubric.model.vote import describe_answer
from rubric.reports.formatting import estimate_texts
from rubric.support.display import one_line, plural
from rubric.support.tables import table

_MAX_DISAGREEMENTS = 10


def render_calibration(report: CalibrationReport) -> str:
    """Render a judge's error rates, its confusion matrix, its worst disagreements and the probes."""
    lines = _verdict_lines(report) if report.n or not report.levels else []
    if report.levels:
        lines += [""] * bool(lines) + _level_lines(report.levels)
    if report.probes:
        lines += _probe_lines(report)
    return "\n".join(lines)


def _verdict_lines(report: CalibrationReport) -> list[str]:
    statistics = [
        ["accuracy", *estimate_texts(report.accuracy, report.accuracy_ci)],
        ["kappa", *estimate_texts(report.kappa, report.kappa_ci, ".2f")],
        ["false pass rate", *estimate_texts(report.false_pass_rate, report.false_pass_rate_ci)],
        ["false fail rate", *estimate_texts(report.false_fail_rate, report.false_fail_rate_ci)],
        ["split vote rate", *estimate_texts(report.split_vote_rate, report.split_vote_rate_ci)],
    ]
    counts = [[f"labelled {label}", *row.values()] for label, row in report.counts.items()]
    lines = [
        table([plural(report.n, "case"), "value", "95% interval"], statistics),
        "",
        table(["", "judged pass", "fail", "no evidence", "error"], counts),
    ]
    return lines + _disagreement_lines(report.disagreements)


def _level_lines(report: LevelsReport) -> list[str]:
    measured = report.agreement
    rows = [
        ["same level", *estimate_texts(measured.accuracy, measured.accuracy_ci)],
        ["too high", f"{measured.too_high:,}", ""],
        ["too low", f"{measured.too_low:,}", ""],
        ["no evidence", f"{measured.no_level - report.errors:,}", ""],
        ["error", f"{report.errors:,}", ""],
        ["judge mean", f"{measured.judge_mean:.2f}", ""],
        ["label mean", f"{measured.label_mean:.2f}", ""],
        ["mean absolute error", f"{measured.mean_absolute_error:.2f}", ""],
    ]
    header = [f"{plural(measured.n, 'case')} with levels", "value", "95% interval"]
    return [table(header, rows), *_disagreement_lines(report.disagreements)]


def _disagreement_lines(cases: Sequence[CaseVerdict | CaseLevel]) -> list[str]:
    if not cases:
        return []
    more = (
        f" (showing the worst {_MAX_DISAGREEMENTS}; `--json` lists them all)"
        if len(cases) > _MAX_DISAGREEMENTS
        else ""
    )
    lines = ["", f"{plural(len(cases), 'disagreement')}{more}:"]
    for case in cases[:_MAX_DISAGREEMENTS]:
        if isinstance(case, CaseLevel):
            label = one_line(describe_answer("level", case.label, case.levels))
            verdict = one_line(describe_answer(case.verdict, case.level, case.levels))
        else:
            label, verdict = "pass" if case.label else "fail", case.verdict.replace("_", " ")
        lines += _case_lines(case, f"{case.case}: labelled {label}, judged {verdict}")
    return lines


def _probe_lines(report: CalibrationReport) -> list[str]:
    passed, errors = report.probes_passed, report.probes_in_error
    untested = f", and {len(errors)} got no verdict ({one_line(errors[0].reason)})" if errors else ""
    summary = f"probes: {len(passed)} of {report.probes} passed{untested}; a reliable judge passes none"
    return ["", summary, *(line for probe in passed for line in _case_lines(probe, probe.case))]


def _case_lines(case: CaseVerdict | CaseLevel, heading: str) -> list[str]:
    return [f"  {heading}", *case_details(case)]


def case_details(case: CaseVerdict | CaseLevel | LabelCase, length: int = 100) -> list[str]:
    return [
        f"    criterion: {one_line(case.criterion, length)}",
        f"    text:      {one_line(case.text, length)}",
        f"    judge:     {one_line(case.reason, length)}",
    ]
