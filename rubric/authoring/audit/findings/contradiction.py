"""`contradiction`: required checks or a `pass if` cannot be met, or the prompt asks for what one forbids."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from rubric.authoring.audit.audit_index import AuditIndex, Task
from rubric.authoring.audit.finding import (
    AuditContext,
    Detector,
    DetectorResult,
    NotChecked,
    Occurrence,
    listed,
    quoted,
)
from rubric.authoring.audit.forbidden_requests import find_forbidden_requests
from rubric.authoring.audit.formulas import conflict, is_impossible
from rubric.authoring.audit.unreachable_scores import find_unreachable_scores
from rubric.authoring.audit.unsatisfiable import minimal_unsatisfiable_subset
from rubric.evaluation.descriptions import written
from rubric.evaluation.rulebook import AppliedCheck
from rubric.support.display import one_line

_MAX_CHECKS = 300
_conflict = lru_cache(maxsize=1 << 14)(conflict)


def _find(audit: AuditContext) -> Iterator[DetectorResult]:
    for task in audit.index.tasks:
        yield from _among_checks(audit.index, task)
    yield from find_forbidden_requests(audit)


def _among_checks(index: AuditIndex, task: Task) -> Iterator[DetectorResult]:
    required = task.required
    if len(required) > _MAX_CHECKS:
        yield NotChecked(
            f"only the first {_MAX_CHECKS} required checks are compared with each other", task.id
        )
    formulas = {each: formula for each in required[:_MAX_CHECKS] if (formula := index.formula(each))}
    if len(formulas) < len(required[:_MAX_CHECKS]):
        yield NotChecked("some checks depend on facts that are missing; give a dump or `--tasks`", task.id)
    for applied, formula in list(formulas.items()):
        if is_impossible(formula):
            del formulas[applied]
            yield _report_conflict(task, [applied])
    pairs = [pair for pair in combinations(formulas, 2) if _conflict(formulas[pair[0]], formulas[pair[1]])]
    yield from (_report_conflict(task, pair) for pair in pairs)
    named = {applied for pair in pairs for applied in pair}
    if group := minimal_unsatisfiable_subset(
        {each: formula for each, formula in formulas.items() if each not in named}
    ):
        yield _report_conflict(task, group)
    yield from find_unreachable_scores(index, task, list(formulas.values()))


def _report_conflict(task: Task, checks: Sequence[AppliedCheck]) -> Occurrence:
    *others, last = (quoted(applied.check.node.template) for applied in checks)
    message = f"{listed(others)} and {last} cannot {'both' if len(others) == 1 else 'all'} pass"
    return Occurrence(
        message if others else "this check can never pass",
        task.id,
        [applied.check_and_name for applied in checks],
        [_evidence(task, applied) for applied in checks],
    )


def _evidence(task: Task, applied: AppliedCheck) -> str:
    node = applied.check.node
    return f"`{one_line(task.id)}`, {quoted(applied.name)} ({node.span.at}): {written(node.expression)}"


CONTRADICTION = Detector(
    "contradiction",
    _find,
    "an agent that follows the prompt cannot pass; fix the check, the task's facts or the prompt",
)
