"""`never_passes`: no model passes a required check or a `pass if`, in enough tries."""

from collections.abc import Iterator

from rubric.authoring.audit.attempts import Attempts, ThresholdAttempts
from rubric.authoring.audit.finding import (
    AuditContext,
    Detector,
    DetectorResult,
    NotChecked,
    Occurrence,
    listed,
    quoted,
)
from rubric.evaluation.rulebook import CompiledThreshold
from rubric.support.display import one_line, plural


def _find(audit: AuditContext) -> Iterator[DetectorResult]:
    index = audit.index
    if not index.episodes:
        yield NotChecked("there is no dump")
    if index.unjudged:
        yield NotChecked(
            f"{plural(index.unjudged, 'check')} got no verdict from the judge, and did not count as tries"
        )
    for check, by_task in index.check_attempts.items():
        if check.node.role != "required":
            continue
        # If the check passes in no task, the tries of all tasks count together.
        overall = sum({task_id: attempts.total for (task_id, _), attempts in by_task.items()}.values())
        fails_everywhere = overall >= audit.min_tries and not any(
            attempts.passes for attempts in by_task.values()
        )
        # The same goes for one iteration of a loop, which a harness may make impossible in every task.
        by_name: dict[str, list[Attempts]] = {}
        for (_, name), attempts in by_task.items():
            by_name.setdefault(name, []).append(attempts)
        always_failing = {
            name
            for name, group in by_name.items()
            if sum(attempts.total for attempts in group) >= audit.min_tries
            and not any(t.passes for t in group)
        }
        for (task_id, name), attempts in by_task.items():
            if attempts.passes:
                continue
            if attempts.total < audit.min_tries and not (fails_everywhere or name in always_failing):
                yield NotChecked(f"a check never passes, but has fewer than {audit.min_tries} tries", task_id)
                continue
            peers = (
                [attempts]
                if attempts.total > 1
                else list(by_task.values())
                if fails_everywhere
                else by_name[name]
            )
            is_same_failure = len({way for peer in peers for way in peer.failure_modes}) == 1
            message = "no model ever passes this check" + ", and all fail the same way" * is_same_failure
            yield Occurrence(message, task_id, [(check, name)], [_evidence(task_id, name, attempts)])
    for threshold, tries in index.threshold_attempts.items():
        yield from _missed_threshold(threshold, tries, audit.min_tries)


def _missed_threshold(
    threshold: CompiledThreshold, by_task: dict[str, ThresholdAttempts], min_tries: int
) -> Iterator[DetectorResult]:
    every = [tries.attempts for tries in by_task.values()]
    fails_everywhere = sum(each.total for each in every) >= min_tries and not any(
        each.passes for each in every
    )
    for task_id, tries in by_task.items():
        attempts = tries.attempts
        if attempts.passes:
            continue
        if attempts.total < min_tries and not fails_everywhere:
            yield NotChecked(f"a `pass if` is never met, but has fewer than {min_tries} tries", task_id)
            continue
        count = f"0 of {attempts.total:,} by {listed(attempts.models, 5)}"
        reason = "at best " * (tries.best.status == "fail") + tries.best.reason
        evidence = f"`{one_line(task_id)}`: {count}; {reason}"
        if tries.never_earned:
            evidence += f"; never earned: {listed((quoted(name, 80) for name in tries.never_earned), 5)}"
        yield Occurrence("no model ever meets this `pass if`", task_id, (), [evidence], threshold.node.span)


def _evidence(task_id: str, name: str, attempts: Attempts) -> str:
    (_, expected, closest), _ = attempts.failure_modes.most_common(1)[0]
    way = f"expected {expected}, found {closest}" if expected else closest
    count = f"0 of {attempts.total:,} by {listed(attempts.models, 5)}"
    example = way if len(attempts.failure_modes) == 1 else f"for example, {way}"
    return f"`{one_line(task_id)}`, {quoted(name)}: {count}; {example}"


NEVER_PASSES = Detector(
    "never_passes",
    _find,
    "read a few of these episodes with their prompt, and write an example that passes; if all fail the same "
    "way, the prompt, the harness or the expected value may be wrong",
)
