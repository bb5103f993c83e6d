"""`ceiling`: every episode passes a task or a hidden check, so it does not tell models apart."""

from collections.abc import Iterator

from rubric.authoring.audit.finding import (
    AuditContext,
    Detector,
    DetectorResult,
    NotChecked,
    Occurrence,
    listed,
)
from rubric.support.display import one_line

# If the whole dump has this multiple of `min_tries` and no failure, every task is at the ceiling.
_WHOLE_DUMP_FACTOR = 5


def _find(audit: AuditContext) -> Iterator[DetectorResult]:
    index = audit.index
    if not index.episodes:
        yield NotChecked("there is no dump")
    every = index.task_attempts.values()
    passes, episodes = sum(attempts.passes for attempts in every), sum(attempts.total for attempts in every)
    is_saturated = passes == episodes >= _WHOLE_DUMP_FACTOR * audit.min_tries
    for task_id, attempts in index.task_attempts.items():
        if attempts.passes < attempts.total:
            continue
        if attempts.total < audit.min_tries and not is_saturated:
            yield NotChecked(f"every episode passes, but there are fewer than {audit.min_tries}", task_id)
        else:
            count = f"{attempts.passes:,} of {attempts.total:,}"
            evidence = f"`{one_line(task_id)}`: {count}, by {listed(attempts.models, 5)}"
            yield Occurrence(
                "every episode passes the task, so it does not tell models apart", task_id, (), [evidence]
            )
    for check, by_task in index.check_attempts.items():
        if not check.node.hidden or any(t.passes < t.total for t in by_task.values()):
            continue
        total = sum({task_id: attempts.total for (task_id, _), attempts in by_task.items()}.values())
        models = dict.fromkeys(model for attempts in by_task.values() for model in attempts.models)
        evidence = f"{total:,} of {total:,}, by {listed(models, 5)}"
        for task_id, name in by_task:
            if total < audit.min_tries:
                yield NotChecked(
                    f"a hidden check always passes, but has fewer than {audit.min_tries} tries", task_id
                )
            else:
                message = "every episode passes this hidden check, so it does not tell models apart"
                yield Occurrence(message, task_id, [(check, name)], [evidence])


CEILING = Detector(
    "ceiling",
    _find,
    "look for what gives the answer away (the prompt, a name, a convention), or make the case harder",
)
