"""The text output of `rubric rejudge`."""

from collections.abc import Sequence

from rubric.analysis.calibration.label_cases import LabelCase
from rubric.analysis.calibration.rejudging import LabelAgreement, RejudgedCheck, RejudgeReport
from rubric.reports.calibration import MAX_LISTED, case_lines
from rubric.reports.formatting import inflect
from rubric.support.display import one_line, plural
from rubric.support.tables import table


def render_rejudging(report: RejudgeReport) -> str:
    return "\n\n".join("\n".join(_check_lines(check)) for check in report.checks)


def _check_lines(check: RejudgedCheck) -> list[str]:
    stages = {"before": check.before, "after": check.after} if check.before else {"now": check.after}
    rows = {name: each for name, each in stages.items() if each}
    rates = " to ".join(map(_percent, rows.values()))
    lines = [f'{one_line(check.rubric)} "{one_line(check.check)}": agreement {rates}; {_what_differs(check)}']
    if check.example:
        lines += [f"  was: {one_line(check.example.old, 300)}", f"  now: {one_line(check.example.new, 300)}"]
    wording = f"{check.reworded:,} reworded" if check.reworded else "same wording"
    header = [f"{plural(check.after.n, 'label')}, {wording}", "agree", "95% interval"]
    counts = table([*header, "false passes", "false fails", "errors"], [_row(*each) for each in rows.items()])
    lines += [f"  {line}" for line in counts.splitlines()]
    lines += _listed("broke", check.broke)
    lines += _listed("still differs" if check.before else "differs", check.still_differ)
    return lines + _listed("fixed", check.fixed, is_brief=True)


def _percent(counts: LabelAgreement) -> str:
    """Never 100% while a label differs."""
    return f"{min(counts.agree / counts.n, 1 if counts.agree == counts.n else 0.99):.0%}"


def _what_differs(check: RejudgedCheck) -> str:
    count, still = len(check.still_differ), "still " if check.before else ""
    parts = [inflect(count, f"1 label {still}differs", f"{count:,} labels {still}differ")] if count else []
    parts += [f"{len(check.broke):,} broke"] if check.broke else []
    fixed = [f"{len(check.fixed):,} fixed"] if check.fixed else []
    errors = [f"{check.after.errors:,} got no verdict"] if check.after.errors else []
    return "; ".join((parts or ["no label differs"]) + fixed + errors)


def _row(name: str, counts: LabelAgreement) -> list[str | int]:
    low, high = counts.agreement_ci or (0, 1)
    return [
        name,
        counts.agree,
        f"{low:.0%} to {high:.0%}",
        counts.false_passes,
        counts.false_fails,
        counts.errors,
    ]


def _listed(word: str, cases: Sequence[LabelCase], is_brief: bool = False) -> list[str]:
    lines = [line for case in cases[:MAX_LISTED] for line in case_lines(case, f"{word}: ", is_brief)]
    if len(cases) > MAX_LISTED:
        lines.append(f"  {word}: {len(cases) - MAX_LISTED:,} more, which `--json` lists")
    return lines
