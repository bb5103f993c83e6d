"""Compares an episode's result with the `expect` statements of its example."""

from collections.abc import Iterator
from typing import NamedTuple

from rubric.language import syntax as ast
from rubric.language.mistakes import Mistake
from rubric.model.result import CheckRecord, ResultRecord, Status
from rubric.results.credit import counted, credit_of
from rubric.results.explaining import explain_check, explain_threshold
from rubric.support.display import one_line
from rubric.support.errors import suggest

# A score that is written to three decimals is close enough, whichever way a half was rounded.
SCORE_TOLERANCE = 0.0005 + 1e-12
_MAX_EXPLAINED = 5


class _Problem(NamedTuple):
    message: str
    hint: str | None = None
    details: tuple[str, ...] = ()


def unmet_expectations(rubric: ast.RubricBlock, example: ast.Example, result: ResultRecord) -> Iterator[str]:
    """A message for each expectation that the result does not meet."""
    where = "" if result.id == example.name else f", episode `{one_line(result.id)}`"
    for expectation in example.expectations:
        if problem := _problem(rubric, expectation, result):
            message = f"example `{one_line(example.name)}`{where}: {problem.message}"
            yield "\n\n".join([str(Mistake(message, expectation.span, problem.hint)), *problem.details])


def _problem(
    rubric: ast.RubricBlock, expectation: ast.Expectation | ast.ExpectedScore, result: ResultRecord
) -> _Problem | None:
    own = [check for check in result.checks if check.rubric == rubric.name]
    if not own and all(threshold.rubric != rubric.name for threshold in result.thresholds):
        message = f"no check of rubric `{rubric.name}` applies to task `{one_line(result.task_id)}`"
        return _Problem(message, "check the episode's `task_id` and facts")
    if (name := expectation.check) is None:
        if isinstance(expectation, ast.ExpectedScore):
            return _episode_score(expectation.score, result)
        return _episode_status(expectation.status.text, result)
    subject = f"`{one_line(name)}`"
    checks = [check for check in own if name in (check.name, check.template)]
    if not checks:
        hint = suggest(name, [check.name for check in own])
        return _Problem(f"no check {subject} applies to this episode", hint)
    if isinstance(expectation, ast.ExpectedScore):
        return _check_score(expectation.score, subject, checks, result)
    wanted, status = expectation.status.text, _combined_status(checks)
    if status == wanted:
        return None
    hint = None
    if status == "fail" and any(check.value for check in checks if check.status == "fail"):
        hint = 'a numeric check passes only at 1; to expect partial credit, write `expect "check" score 0.5`'
    details = _explained([check for check in checks if check.status == status], result)
    return _Problem(f"expected `{wanted}` for {subject}, found `{status}`", hint, details)


def _episode_status(wanted: str, result: ResultRecord) -> _Problem | None:
    if result.status == wanted:
        return None
    checks = [check for check in result.checks if check.role == "required" and check.status == result.status]
    thresholds = (explain_threshold(t, result) for t in result.thresholds if t.status == result.status)
    message = f"expected `{wanted}` for the episode, found `{result.status}`"
    return _Problem(message, result.error, (*_explained(checks, result), *thresholds))


def _episode_score(wanted: float, result: ResultRecord) -> _Problem | None:
    checks = counted(result.checks)
    # A check in error counts at its worst, so a judge that is down would meet `expect score 0`.
    errors = [check for check in checks if check.status == "error"]
    if unjudged := [check for check in errors if any(j.verdict == "error" for j in check.judgements)]:
        message = f"expected a score of {wanted:g} for the episode, but the judge gave no verdict"
        return _Problem(message, None, _explained(unjudged, result))
    if abs(result.score - wanted) <= SCORE_TOLERANCE:
        return None
    message = f"expected a score of {wanted:g} for the episode, found {result.score:.4g}"
    return _Problem(message, result.error, _explained([c for c in checks if credit_of(c) < 1], result))


def _check_score(
    wanted: float, subject: str, checks: list[CheckRecord], result: ResultRecord
) -> _Problem | None:
    """The iterations of a loop count together, as the unweighted mean of their values."""
    if errors := [check for check in checks if check.status == "error"]:
        found = "an error"
    else:
        mean = sum(check.status == "pass" if check.value is None else check.value for check in checks) / len(
            checks
        )
        if abs(mean - wanted) <= SCORE_TOLERANCE:
            return None
        found = f"{mean:.4g}"
    message = f"expected a score of {wanted:g} for {subject}, found {found}"
    return _Problem(message, None, _explained(errors or checks, result))


def _explained(checks: list[CheckRecord], result: ResultRecord) -> tuple[str, ...]:
    return tuple(explain_check(check, result) for check in checks[:_MAX_EXPLAINED])


def _combined_status(checks: list[CheckRecord]) -> Status:
    """One status for all the iterations of a loop, by the same rule as for an episode."""
    statuses = {check.status for check in checks}
    return next((status for status in ("fail", "error") if status in statuses), "pass")
