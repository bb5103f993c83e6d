"""Hides an episode's secrets in its result. They match no pattern that `encode_result` could find."""

from rubric.judging.judgement import hide_in_judgement
from rubric.model.result import CheckRecord, ResultRecord
from rubric.support.secrets.hiding import Secrets


def hide_in_result(result: ResultRecord, secrets: Secrets) -> None:
    """Redact every field that quotes the episode, except those that results are joined and grouped by."""
    hide = secrets.hide
    result.error = result.error and hide(result.error)
    result.meta, result.task = secrets.hide_in(result.meta), secrets.hide_in(result.task)
    for threshold in result.thresholds:
        threshold.reason = hide(threshold.reason)
    for check in result.checks:
        if check.name != check.template:
            check.name = hide(check.name)
        check.expression = check.expression and secrets.hide_values(check.expression)
        check.criteria = [secrets.hide_values(criterion) for criterion in check.criteria]
        check.reason = hide(check.reason)
        check.expected = check.expected and hide(check.expected)
        check.closest = check.closest and hide(check.closest)
        check.found = [hide(excerpt) for excerpt in check.found]
        check.judgements = [hide_in_judgement(judgement, secrets) for judgement in check.judgements]


def withhold_values(check: CheckRecord) -> None:
    """Remove the quoted values of a check that may have altered a secret beyond recognition."""
    outcome = {"pass": "true", "fail": "not true", "error": "could not be graded"}[check.status]
    check.reason = f"{outcome}; values are not shown, because the check rewrites text that may be secret"
    check.expected, check.closest, check.found = None, None, []
