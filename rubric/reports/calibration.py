"""The text output of `rubric label --labels`."""

from collections.abc import Sequence

from rubric.analysis.calibration.correction import CorrectionReport, LevelCheck
from rubric.analysis.calibration.disagreements import LabelDisagreement
from rubric.analysis.calibration.label_cases import LabelCase
from rubric.analysis.calibration.labelled_sample import CorrectedCheck
from rubric.model.vote import describe_answer
from rubric.reports.formatting import estimate_texts, name_list
from rubric.reports.judge_accuracy import case_details
from rubric.support.display import one_line, plural
from rubric.support.tables import table

MAX_LISTED = 25
_TEXT_LENGTH = 300


def render_corrections(report: CorrectionReport) -> str:
    """Render the pass rates, as judged and as corrected, the checks with levels, and the disagreements."""
    parts = [_rates_table(report.checks)] if report.checks else []
    parts += [_levels_table(report.levels)] if report.levels else []
    parts += map(_disagreement_text, report.disagreements[:MAX_LISTED])
    if len(report.disagreements) > MAX_LISTED:
        parts.append(f"`--json` lists {plural(len(report.disagreements) - MAX_LISTED, 'more disagreement')}")
    return "\n\n".join(parts)


def _disagreement_text(each: LabelDisagreement) -> str:
    model = "" if each.model is None else f" of {one_line(each.model)}"
    heading = (
        f'{one_line(each.rubric)} "{one_line(each.check)}": {each.kind.replace("_", " ")} '
        f"in {plural(len(each.episodes), 'episode')}{model}: {name_list(each.episodes, 3)}"
    )
    return "\n".join([heading, *(line for case in each.cases for line in case_lines(case))])


def case_lines(case: LabelCase, prefix: str = "", is_brief: bool = False) -> list[str]:
    """A label, the judge's answer and the text. Unless `is_brief`, the criterion and the reason too."""
    if isinstance(case.label, bool):
        label = "pass" if case.label else "fail"
    else:
        label = one_line(describe_answer("level", case.label, case.levels))
    verdict = one_line(describe_answer(case.verdict, case.level, case.levels))
    row, ids = case.heading
    episodes = f" (episode{'s' * (len(ids) > 1)} {name_list(ids, 3)})" if ids else ""
    heading = f"  {prefix}{row}{episodes}: labelled {label}"
    if is_brief:
        return [f"{heading}: {one_line(case.text, 70)}"]
    return [f"{heading}, judged {verdict}", *case_details(case, _TEXT_LENGTH)]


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
    return table([*header, "judge mean", "label mean"], rows)


def _rates_table(checks: Sequence[CorrectedCheck]) -> str:
    by_model = checks[0].model is not None
    reworded = any(check.reworded for check in checks)
    header = ["rubric", "check", *["model"] * by_model, "n", "labelled", *["reworded"] * reworded]
    header += ["false passes", "false fails"]
    rows = [
        [
            *(check.rubric, check.check, *[check.model] * by_model),
            *(check.n, check.labelled, *[check.reworded] * reworded, check.false_passes, check.false_fails),
            f"{check.judge_pass_rate:.1%}",
            *estimate_texts(check.corrected_pass_rate, check.corrected_pass_rate_ci),
        ]
        for check in checks
    ]
    return table([*header, "pass rate", "corrected", "95% interval"], rows)
