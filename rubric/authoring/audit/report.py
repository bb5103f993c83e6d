"""The outcome of an audit, as text, JSON and JUnit XML."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rubric.authoring.audit.audit_index import AuditIndex
from rubric.authoring.audit.finding import AuditFinding, listed, quoted
from rubric.authoring.audit.findings import DETECTORS
from rubric.language import syntax as ast
from rubric.support.display import one_line, plural

_MAX_EVIDENCE = 4
_MAX_EVIDENCE_IN_JSON = 100

# The ids of the tasks that were not checked, by code and reason. Empty where it applies to all tasks.
SkippedTasks = dict[tuple[str, str], dict[str, None]]


@dataclass
class AuditReport:
    index: AuditIndex
    findings: list[AuditFinding] = field(default_factory=list)
    waived: list[AuditFinding] = field(default_factory=list)
    stale: list[ast.Waiver] = field(default_factory=list)
    not_checked: SkippedTasks = field(default_factory=dict)

    @cached_property
    def _task_count(self) -> int:
        return len(self.index.task_ids)

    def to_json(self) -> dict[str, object]:
        return {
            "findings": [_finding_json(finding) for finding in self.findings],
            "waived": [_finding_json(finding) | {"reason": finding.waiver} for finding in self.waived],
            "stale_waivers": [{"code": w.code.text, "at": w.span.at, "reason": w.reason} for w in self.stale],
            "not_checked": [
                {"code": code, "tasks": list(tasks), "message": reason}
                for (code, reason), tasks in self.not_checked.items()
            ],
            "episodes": self.index.episodes,
        }

    def text(self) -> str:
        waived = list(map(_waived_text, self.waived))
        stale = [
            f"{waiver.span.at}: `{waiver.code.text}` matches no finding, so the waiver can be removed"
            for waiver in self.stale
        ]
        not_checked = [
            f"{code}: {one_line(reason, 300)}" + (f" ({listed(tasks, 3)})" if tasks else "")
            for (code, reason), tasks in self.not_checked.items()
        ]
        sections = {"waived": waived, "stale waivers": stale, "not checked": not_checked}
        parts = [_finding_text(finding, self._task_count) for finding in self.findings]
        parts += ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
        return "\n\n".join([*parts, self._summary()])

    def write_junit(self, path: Path, suite: str) -> None:
        """Writes a test case for each finding, and one for each code that has none."""
        from rubric.results.junit import open_junit

        with open_junit(path, suite) as junit:
            for detector in DETECTORS:
                found = [finding for finding in self.findings if finding.detector is detector]
                for finding in found:
                    text = _finding_text(finding, self._task_count)
                    name = finding.check.node.template if finding.check else listed(finding.tasks, 3)
                    junit.add_case(detector.code, name, "fail", finding.first.message, text)
                if not found:
                    skipped = [reason for code, reason in self.not_checked if code == detector.code]
                    junit.add_case(
                        detector.code, "no finding", "skip" if skipped else "pass", "; ".join(skipped)
                    )

    def _summary(self) -> str:
        read = f"{plural(self._task_count, 'task')} and {plural(self.index.episodes, 'episode')}"
        found = plural(len(self.findings), "finding") if self.findings else "no findings"
        summary = f"{found}{f', {len(self.waived):,} waived' * bool(self.waived)}, in {read}"
        advice = (
            '\nto accept a finding, add to its rubric: waive CODE [on "check"] [for "task"] because "why"'
        )
        return summary + advice * bool(self.findings)


def _waived_text(finding: AuditFinding) -> str:
    check = f"{quoted(finding.check.node.template)}; " if finding.check else ""
    what = f"{finding.detector.code}: {one_line(finding.first.message, 200)}"
    return f"{what} ({check}{listed(finding.tasks, 3)}), because {quoted(finding.waiver or '')}"


def _finding_json(finding: AuditFinding) -> dict[str, object]:
    check, span = finding.check, finding.span
    return {
        "code": finding.detector.code,
        "check": check and check.node.template,
        "tasks": list(finding.tasks),
        "message": finding.first.message,
        "rubric": check and check.rubric.name,
        "at": span and span.at,
        "evidence": list(finding.evidence)[:_MAX_EVIDENCE_IN_JSON],
        "help": finding.detector.help,
    }


def _finding_text(finding: AuditFinding, task_count: int) -> str:
    lines = [f"{finding.detector.code}: {one_line(finding.first.message, 600)}"]
    if span := finding.span:
        lines.append(
            f"  --> {span.at}" + (f", {quoted(finding.check.node.template)}" if finding.check else "")
        )
    tasks = listed(finding.tasks)
    if (count := len(finding.tasks)) > _MAX_EVIDENCE:
        tasks = f"all {count:,}" if count == task_count else f"{tasks} ({count:,} of {task_count:,})"
    notes = [("tasks", tasks)]
    notes += [("evidence", one_line(line, 600)) for line in list(finding.evidence)[:_MAX_EVIDENCE]]
    if (rest := len(finding.evidence) - _MAX_EVIDENCE) > 0:
        notes.append(("evidence", f"… and {rest:,} more"))
    notes.append(("help", finding.detector.help))
    return "\n".join([*lines, *(f"   = {name + ':':<9} {text}" for name, text in notes if text)])
