"""Runs every detector, groups what they find, and applies the waivers."""

from rubric.authoring.audit.audit_index import MAX_TASKS, AuditIndex
from rubric.authoring.audit.finding import AuditContext, AuditFinding, Detector, NotChecked, listed
from rubric.authoring.audit.findings import DETECTORS
from rubric.authoring.audit.report import AuditReport, SkippedTasks
from rubric.authoring.audit.waivers import Waivers


def run_audit(audit: AuditContext) -> AuditReport:
    report, waivers = AuditReport(audit.index), Waivers(audit.index)
    report.not_checked |= _skipped_by_all(audit.index)
    for detector in DETECTORS:
        _run_detector(detector, audit, waivers, report)
    skipped: dict[str, set[str | None]] = {}
    for (code, _), named in report.not_checked.items():
        skipped.setdefault(code, set()).update(named or [None])
    for waiver in waivers.unused():
        tasks, not_checked = waivers.tasks_of(waiver), skipped.get(waiver.code.text, set())
        if tasks and None not in not_checked and not_checked.isdisjoint(tasks):
            report.stale.append(waiver)
    return report


def _skipped_by_all(index: AuditIndex) -> SkippedTasks:
    skipped: SkippedTasks = {}
    if ungraded := [task.id for task in index.tasks if not task.is_graded and not task.is_placeholder]:
        skipped["all", "no required check applies"] = dict.fromkeys(ungraded)
    in_use = {applied.check.rubric for task in index.tasks for applied in task.checks}
    if unused := [f"`{r.name}`" for r in index.rulebook.program.rubrics if r not in in_use]:
        skipped["all", f"no task is graded by the rubric {listed(unused, 5)}"] = {}
    if index.left_out:
        reason = f"only the first {MAX_TASKS:,} tasks, and 20 sets of facts for each, are audited"
        skipped["all", reason] = {}
    return skipped


def _run_detector(detector: Detector, audit: AuditContext, waivers: Waivers, report: AuditReport) -> None:
    found: dict[tuple[object, ...], AuditFinding] = {}
    for result in detector.find(audit):
        named = {} if result.task is None else {result.task: None}
        if isinstance(result, NotChecked):
            report.not_checked.setdefault((detector.code, result.reason), {}).update(named)
            continue
        reason = waivers.reason_for(detector.code, result)
        if secrets := audit.index.secrets.get(result.task or ""):
            evidence = list(map(secrets.hide, result.evidence))
            result = result._replace(message=secrets.hide(result.message), evidence=evidence)
        key = result.message, result.checks[0][0] if result.checks else result.span, reason
        finding = found.setdefault(key, AuditFinding(detector, result, reason))
        finding.tasks |= named
        finding.evidence |= dict.fromkeys(result.evidence)
    for finding in found.values():
        (report.findings if finding.waiver is None else report.waived).append(finding)
