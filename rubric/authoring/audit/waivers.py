"""Matches findings to the `waive` statements of a rubric."""

from collections.abc import Iterator
from typing import NamedTuple

from rubric.authoring.audit.audit_index import AuditIndex
from rubric.authoring.audit.finding import Occurrence
from rubric.language import syntax as ast
from rubric.support.globs import GlobIndex, matches_glob


class _Scope(NamedTuple):
    """What a waiver covers: findings of a code, about the checks of the rubrics of one name or about a task.

    `check` is None for all checks, and `tasks` is a glob.
    """

    code: str
    rubric_name: str | None = None
    check: str | None = None
    tasks: str | None = None
    task_id: str | None = None


class Waivers:
    """A waiver covers the checks of its own rubric, and the tasks that its rubric grades."""

    def __init__(self, index: AuditIndex) -> None:
        rubrics = index.rulebook.program.rubrics
        self._rubric_of = {
            node: rubric for rubric in rubrics for node in rubric.body if isinstance(node, ast.Waiver)
        }
        self._tasks: dict[ast.RubricBlock, set[str]] = {rubric: set() for rubric in rubrics}
        for task in index.tasks:
            for applied in task.checks:
                self._tasks[applied.check.rubric].add(task.id)
        self._waivers = list(self._rubric_of)
        self._globs = list(dict.fromkeys(each.tasks for each in self._waivers if each.tasks is not None))
        self._glob_index = GlobIndex([[glob] for glob in self._globs])
        # The first waiver of each scope, by its place in `_waivers`.
        self._first: dict[_Scope, int] = {}
        for number, waiver in enumerate(self._waivers):
            for scope in self._scopes_of(waiver):
                self._first.setdefault(scope, number)
        self._used: set[_Scope] = set()

    def reason_for(self, code: str, occurrence: Occurrence) -> str | None:
        scopes = [scope for scope in self._scopes_around(code, occurrence) if scope in self._first]
        self._used.update(scopes)
        return self._waivers[min(self._first[scope] for scope in scopes)].reason if scopes else None

    def unused(self) -> list[ast.Waiver]:
        """Those that have covered no occurrence so far."""
        return [waiver for waiver in self._waivers if self._used.isdisjoint(self._scopes_of(waiver))]

    def tasks_of(self, waiver: ast.Waiver) -> set[str]:
        tasks = self._tasks[self._rubric_of[waiver]]
        return {task for task in tasks if waiver.tasks is None or matches_glob(task, waiver.tasks)}

    def _scopes_of(self, waiver: ast.Waiver) -> Iterator[_Scope]:
        code = waiver.code.text
        yield _Scope(code, self._rubric_of[waiver].name, waiver.check, waiver.tasks)
        if waiver.check is None:
            yield from (_Scope(code, task_id=task) for task in self.tasks_of(waiver))

    def _scopes_around(self, code: str, occurrence: Occurrence) -> list[_Scope]:
        if not occurrence.checks:
            return [_Scope(code, task_id=occurrence.task)]
        globs = [self._globs[number] for number in self._glob_index.matching(occurrence.task or "")]
        return [
            _Scope(code, check.rubric.name, written, tasks)
            for check, name in occurrence.checks
            for written in (None, name, check.node.template)
            for tasks in (None, *globs)
        ]
