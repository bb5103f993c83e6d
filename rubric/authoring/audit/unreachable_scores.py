"""Finds each `pass if` whose minimum is provably above the best score that passes the required checks."""

from collections.abc import Iterator
from itertools import combinations

from rubric.authoring.audit.audit_index import AuditIndex, Task
from rubric.authoring.audit.best_score import best_value, decide_with
from rubric.authoring.audit.finding import DetectorResult, NotChecked, Occurrence, listed, quoted
from rubric.authoring.audit.formulas import Formula, conflict, is_impossible, negated
from rubric.evaluation.rulebook import AppliedCheck
from rubric.evaluation.values import is_number
from rubric.language.shapes import Kind
from rubric.support.display import one_line

_MAX_CHECKS = 300
# For each check that cannot earn in full: its best value, and why.
_Losses = dict[AppliedCheck, tuple[float, str]]


def find_unreachable_scores(
    index: AuditIndex, task: Task, required: list[Formula]
) -> Iterator[DetectorResult]:
    """`required` has formulas that every passing episode meets."""
    if task.thresholds and index.lacks_facts(task):
        yield NotChecked(
            "a `pass if` is not checked without the task's facts; give a dump or `--tasks`", task.id
        )
        return
    for applied in task.thresholds:
        checks = [each for each in task.checks if each.check.rubric is applied.threshold.rubric]
        scored = [each for each in checks if each.check.node.role == "scored" and each.weight]
        if len(scored) > _MAX_CHECKS:
            yield NotChecked(
                f"only the first {_MAX_CHECKS} scored checks are compared with each other", task.id
            )
        losses = _losses(index, scored[:_MAX_CHECKS], required)
        best = ((each, losses[each][0] if each in losses else best_value(each)) for each in checks)
        outcome = decide_with(applied, best)
        if outcome.status == "fail":
            causes = listed((why for _, why in losses.values()), 5)
            evidence = f"`{one_line(task.id)}`: at best {outcome.reason}" + f"; {causes}" * bool(causes)
            message = "no score can meet this `pass if`"
            yield Occurrence(message, task.id, (), [evidence], applied.threshold.node.span)
        elif outcome.status == "error":
            fault = next((each.fault.reason for each in checks if each.fault is not None), outcome.reason)
            yield NotChecked(f"a `pass if` cannot be decided: {fault}", task.id)


def _losses(index: AuditIndex, scored: list[AppliedCheck], required: list[Formula]) -> _Losses:
    losses: _Losses = {}
    earns: dict[AppliedCheck, Formula] = {}
    for each in scored:
        name, expression = quoted(each.name), each.check.node.expression
        if (formula := index.formula(each)) is None:
            continue
        if index.rulebook.program.shapes[expression].alone().kind is not Kind.TRUTH:
            is_fixed = not index.rulebook.reads.depends_on_agent(expression)
            value = each.check.evaluate(each.frame.fork()) if is_fixed else None
            if (type(value) is bool or is_number(value)) and value != best_value(each):
                losses[each] = float(value), f"{name} is always {value:.3g}"
            continue
        formula = formula if each.weight > 0 else negated(formula)
        if is_impossible(formula):
            verdict = "can never pass" if each.weight > 0 else "is always charged"
            losses[each] = 1 - best_value(each), f"{name} {verdict}"
        elif any(conflict(formula, other) for other in required):
            losses[each] = 1 - best_value(each), f"meeting a required check loses points on {name}"
        else:
            earns[each] = formula
    # Of two that conflict, at least the lighter is lost. No check is in two pairs, so no loss counts twice.
    paired: set[AppliedCheck] = set()
    for heavier, lighter in combinations(sorted(earns, key=lambda each: -abs(each.weight)), 2):
        if paired.isdisjoint((heavier, lighter)) and conflict(earns[heavier], earns[lighter]):
            paired |= {heavier, lighter}
            why = f"points are lost on either {quoted(heavier.name)} or {quoted(lighter.name)}"
            losses[lighter] = 1 - best_value(lighter), why
    return losses
