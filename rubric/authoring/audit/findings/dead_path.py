"""`dead_path`: a tool, effect or field that a check names occurs nowhere in the dump."""

from collections.abc import Iterator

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
from rubric.authoring.audit.formulas import TRUE
from rubric.authoring.audit.misspelled_names import SpellChecker
from rubric.evaluation.rulebook import CompiledCheck
from rubric.language.syntax import RubricBlock
from rubric.scoring.dead_paths import DeadPath
from rubric.support.display import one_line


class _Uses:
    """The tasks that each check applies to, each with the check's name there."""

    def __init__(self, tasks: list[Task]) -> None:
        self._by_check: dict[CompiledCheck, list[tuple[str, str]]] = {}
        self._by_rubric: dict[RubricBlock, dict[Task, None]] = {}
        for task in tasks:
            for each in task.checks:
                self._by_check.setdefault(each.check, []).append((task.id, each.name))
                self._by_rubric.setdefault(each.check.rubric, {})[task] = None

    def of(self, check: CompiledCheck) -> list[tuple[str, str]]:
        # A misspelled name in an `if` keeps its checks from applying to any task.
        return self._by_check.get(check) or [
            (task.id, check.node.template) for task in self._by_rubric.get(check.rubric, ())
        ]


def _find(audit: AuditContext) -> Iterator[DetectorResult]:
    index = audit.index
    tasks = [task for task in index.tasks if not task.is_placeholder]
    if not index.episodes:
        yield NotChecked("there is no dump in which to look for tools, effects and their fields")
    applied = {each.check.node.span.at for task in tasks for each in task.checks}
    paths = list(index.dead_paths.find(index.dump_summary, applied))
    uses = _Uses(tasks)
    for path in paths:
        # Without a dump, only the tasks file is known.
        if index.episodes or path.parent[:2] == ("episode", "task"):
            yield from _report_path(path, uses, has_dump=index.episodes > 0)
    yield from _report_misspellings(index, tasks, {name for path in paths for name in path.names})


def _report_path(path: DeadPath, uses: _Uses, has_dump: bool) -> Iterator[Occurrence]:
    message = path.message if has_dump else path.message.replace("the dump", "the tasks file")
    evidence = [f"names that do occur: {listed(path.known) or 'nothing'}"]
    for task_id, name in uses.of(path.check):
        yield Occurrence(message, task_id, [(path.check, name)], evidence, path.span)


def _report_misspellings(index: AuditIndex, tasks: list[Task], reported: set[str]) -> Iterator[Occurrence]:
    spell_checker = SpellChecker(index.dump_summary)
    for task in tasks:
        for each in task.checks:
            for noun, name, suggestion in spell_checker.misspellings(index.formula(each) or TRUE):
                if name not in reported:
                    message = f"the {noun} `{one_line(name)}` occurs nowhere in the dump"
                    advice = f"did you mean `{one_line(suggestion)}`?"
                    evidence = [f"`{one_line(task.id)}`, {quoted(each.name)}"]
                    yield Occurrence(f"{message}; {advice}", task.id, [(each.check, each.name)], evidence)


DEAD_PATH = Detector(
    "dead_path",
    _find,
    "fix the name, since a check that forbids a misspelt name always passes; if it is correct and no agent "
    "used it, list it in the episodes' `tools`, or as an empty effect",
)
