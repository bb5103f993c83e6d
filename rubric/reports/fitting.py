"""The text output of `rubric calibrate --fit`."""

from rubric.analysis.fitting.agreement import FitAgreement
from rubric.analysis.fitting.report import CriterionFit, FitReport
from rubric.reports.formatting import estimate_texts, inflect, name_list
from rubric.support.display import one_line, plural
from rubric.support.tables import table

_MAX_UNTRIED = 12
_HEADER = ["", "accuracy", "95% interval", "kappa", "95% interval", "false passes", "false fails"]


def render_fit(report: FitReport) -> str:
    """Render each criterion's agreement before and after fitting, or why it was not fitted."""
    tried = [row for row in report.criteria if row.before or row.outcome == "not_tried"]
    others = [row for row in report.criteria if not (row.before or row.outcome == "not_tried")]
    sections = [_criterion_text(row) for row in tried + others[:_MAX_UNTRIED]]
    if (more := len(others) - _MAX_UNTRIED) > 0:
        sections.append(f"{more:,} more cannot be fitted either; `--json` lists them all")
    if report.carried_over:
        sections.append(f"carried over from `--judge`: {name_list(report.carried_over)}")
    if report.profile:
        sections.append(_summary(report))
    return "\n\n".join(sections)


def _criterion_text(row: CriterionFit) -> str:
    lines = []
    if row.template:
        kind = "a template inferred from" if row.template == "inferred" else "the template of"
        lines.append(f"{kind} {row.criteria:,} {inflect(row.criteria, 'criterion', 'criteria')}")
    counts = plural(row.n, "label")
    if row.outcome != "has_levels":
        counts += f": {row.labelled_pass:,} pass, {row.labelled_fail:,} fail"
    if row.repeated:
        counts += f"; left out {plural(row.repeated, 'duplicate')}"
    if row.conflicting:
        counts += f"; left out {plural(row.conflicting, 'case')} with conflicting labels"
    lines.append(counts)
    measured = [("before", row.before), ("after, cross-validated", row.after)]
    if rows := [[name, *_cells(agreement)] for name, agreement in measured if agreement]:
        lines += table(_HEADER, rows).splitlines()
    if row.outcome == "not_tried":
        lines.append(row.reason)
    else:
        lines.append("fitted" if row.fitted else f"not fitted: {row.reason}")
    return "\n  ".join([one_line(row.criterion, 200), *lines])


def _cells(agreement: FitAgreement) -> list[object]:
    return [
        *estimate_texts(agreement.accuracy, agreement.accuracy_ci),
        *estimate_texts(agreement.kappa, agreement.kappa_ci, ".2f"),
        agreement.false_passes,
        agreement.false_fails,
    ]


def _summary(report: FitReport) -> str:
    fitted, total = sum(row.fitted for row in report.criteria), len(report.criteria)
    done = f"fitted {fitted:,} of {total:,} {inflect(total, 'criterion', 'criteria')}"
    if not (fitted or report.carried_over):
        return f"{done}; `{report.profile}` is the unfitted judge"
    return f"{done}; use `--judge {report.profile}`"
