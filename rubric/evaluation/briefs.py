"""Builds the goal for an agent's prompt from the `goal` text of the checks that are not hidden."""

from rubric.evaluation.rulebook import AppliedCheck, Rulebook, TooManyChecks
from rubric.language import syntax as ast
from rubric.model.episode import Episode
from rubric.model.unknown import Unknown
from rubric.support import jsontext
from rubric.support.display import one_line
from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import JsonObject
from rubric.transcripts.dumps import episode_from_dict, read_dumps
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.tasks import read_tasks
from rubric.transcripts.untyped_values import with_cells_listed, with_cells_restored


def blank_episode(task_id: str, task: object = None, meta: object = None) -> Episode:
    """An episode with a task's facts and no events, which is enough to expand `for` and `if`."""
    for name, facts in (("task", task), ("meta", meta)):
        if facts is not None and not isinstance(facts, dict):
            raise RubricError(f"`{name}` is a dict of facts, not `{type(facts).__name__}`")
    row = {"task_id": task_id, "task": task, "meta": meta, "messages": [], "effects": {}}
    episode = episode_from_dict(with_cells_restored(jsontext.plain(with_cells_listed(row))))
    if not isinstance(episode, Episode):
        raise RubricError(f"the facts of task `{one_line(str(task_id))}` cannot be read: {episode.reason}")
    return episode


def find_facts(task_id: str, dumps: list[str], reading: ReadOptions) -> JsonObject:
    """A task's facts, from its first episode in the dumps and from the tasks file."""
    known = read_tasks(reading.tasks) if reading.tasks else {}
    for episode in read_dumps(dumps, reading, ReadWarnings()) if dumps else ():
        if isinstance(episode, Episode):
            if episode.record["task_id"] == task_id:
                return dict(episode.record["task"])
            known.setdefault(episode.record["task_id"], {})
    if task_id not in known and (dumps or reading.tasks):
        raise RubricError(f"there is no task `{one_line(task_id)}`", suggest(task_id, known))
    return known.get(task_id, {})


def visible_checks(rulebook: Rulebook, episode: Episode) -> list[AppliedCheck]:
    """The checks that apply and are not hidden. Raises `RubricError` if no check applies."""
    try:
        applied = rulebook.apply(episode)
    except TooManyChecks as error:
        raise RubricError(str(error)) from None
    if not applied:
        globs = [f"`{glob}`" for rubric in rulebook.program.rubrics for glob in rubric.globs]
        hint = f"the rubrics are for {', '.join(dict.fromkeys(globs[:20]))}" if globs else "check its facts"
        raise RubricError(f"no check applies to task `{one_line(episode.record['task_id'])}`", hint)
    return [each for each in applied if not each.check.node.hidden]


def deciding_without_goal(rulebook: Rulebook, episode: Episode) -> list[ast.Check]:
    """The visible checks with no goal that are required, or that earn credit towards a `pass if`."""
    applied = rulebook.apply(episode)
    by_score = {each.threshold.rubric for each in applied.thresholds}
    deciding = (
        each.check.node
        for each in applied
        if each.check.node.role == "required"
        or (each.check.node.role == "scored" and each.check.rubric in by_score and each.weight > 0)
    )
    return [node for node in dict.fromkeys(deciding) if node.goal is None and not node.hidden]


def goal_of(rulebook: Rulebook, applied: AppliedCheck) -> str | Unknown | None:
    """A check's goal with its f-string filled in. None if it has no goal or is hidden."""
    goal = applied.check.node.goal
    if goal is None or applied.check.node.hidden:
        return None
    text = rulebook.compiler.text(goal)(applied.frame) if applied.fault is None else applied.fault
    return text.strip() if isinstance(text, str) else text


def goals(rulebook: Rulebook, checks: list[AppliedCheck]) -> list[str]:
    """The distinct goals, in the rubric's order. One that cannot be filled in is an error, not skipped."""
    texts = []
    for applied in checks:
        text = goal_of(rulebook, applied)
        if isinstance(text, Unknown):
            raise RubricError(
                f"cannot fill in the goal at {applied.check.node.span.at}: {text.reason}",
                "give the task's facts, with `--tasks FILE` or `task=`",
            )
        texts.append(text)
    if not any(texts):
        raise RubricError(
            "no visible check of this task has a goal",
            'write one before the colon, as in `required "opens it" goal f"Open {task.gate}.": …`',
        )
    return list(dict.fromkeys(filter(None, texts)))


def brief(
    rulebook: Rulebook, task_id: str, task: JsonObject | None = None, meta: JsonObject | None = None
) -> str:
    """The goals of the task's visible checks, one a line."""
    return "\n".join(goals(rulebook, visible_checks(rulebook, blank_episode(task_id, task, meta))))
