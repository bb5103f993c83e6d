"""Warns of checks that had nothing to grade. They are missing from the results, or pass under `not`."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from rubric.evaluation.rulebook import CompiledCheck, Rulebook
from rubric.language import syntax as ast
from rubric.language.reads import reach
from rubric.model.episode import Episode
from rubric.scoring.tally import RunTally
from rubric.support.display import one_line
from rubric.support.errors import nearest
from rubric.support.globs import matches_glob

_MAX_EXPLAINED = 5
# Task ids are kept only to explain a glob that matches none.
_MAX_TASK_IDS = 2_000
_CALL_FIELDS = [(name,) for name in ("name", "args", "result", "ok", "command")]
_NO_CALL = (
    "reads `calls`, but the dump has no calls; if the agent made some, run `rubric inspect` to see "
    "what was read, then point to the calls with `--map calls=PATH` or a reader in a `--plugin` file"
)
_NO_COMMAND = (
    "reads `.command`, but no call in the dump has one; if the agent ran commands, "
    "use `rubric inspect` to find which field of `.args` contains them"
)


class IdleCheckFinder:
    """Notes what a run's episodes have. Each batch has its own, and they are merged in input order."""

    def __init__(self) -> None:
        self._task_ids: dict[str, None] = {}
        self._has_calls = self._has_commands = False

    def add(self, episode: Episode) -> None:
        self._task_ids[episode.record["task_id"]] = None
        if episode.conversation and (calls := episode.conversation["calls"]):
            self._has_calls = True
            self._has_commands = self._has_commands or any("command" in call.fields for call in calls)

    def merge(self, other: "IdleCheckFinder") -> None:
        for task_id in other._task_ids:
            if len(self._task_ids) < _MAX_TASK_IDS:
                self._task_ids[task_id] = None
        self._has_calls |= other._has_calls
        self._has_commands |= other._has_commands

    def warnings(self, rulebook: Rulebook, tally: RunTally) -> list[str]:
        if not self._task_ids:
            return []
        graded = {(key.at, key.rubric, key.name) for key in tally.checks}
        applied = [c for c in rulebook.checks if (c.node.span.at, c.rubric.name, c.node.template) in graded]
        in_use = {check.rubric for check in applied}
        unused = dict.fromkeys(check.rubric for check in rulebook.checks if check.rubric not in in_use)
        return [*self._missing_calls(rulebook, applied), *_unused_rubrics(list(unused), self._task_ids)]

    def _missing_calls(self, rulebook: Rulebook, applied: list[CompiledCheck]) -> list[str]:
        reads, problem = (_reads_commands, _NO_COMMAND) if self._has_calls else (_reads_calls, _NO_CALL)
        for check in () if self._has_commands else applied:
            if reads(rulebook, check):
                return [f'{check.node.span.at}: "{one_line(check.node.template)}" {problem}']
        return []


def _reads_calls(rulebook: Rulebook, check: CompiledCheck) -> bool:
    if "calls" in rulebook.reads.of(check.node.expression).streams:
        return True
    return any(path[0] == "transcript" and path[1:2] in _CALL_FIELDS for path in _paths(rulebook, check))


def _reads_commands(rulebook: Rulebook, check: CompiledCheck) -> bool:
    paths = _paths(rulebook, check)
    return any(
        path == ("transcript", "command") or (path[0], *path[2:]) == ("calls", "command") for path in paths
    )


def _paths(rulebook: Rulebook, check: CompiledCheck) -> Iterator[tuple[object, ...]]:
    for node in reach(rulebook.program, check.node.expression):
        if isinstance(node, ast.Access):
            yield from rulebook.reads.origins(node)


def _unused_rubrics(unused: list[ast.RubricBlock], task_ids: Collection[str]) -> Iterator[str]:
    for rubric in unused[:_MAX_EXPLAINED]:
        subject = f"{rubric.span.at}: the rubric `{one_line(rubric.name)}`"
        yield f"{subject} applies to no episode: {_why_unused(rubric, task_ids)}"
    if rest := unused[_MAX_EXPLAINED:]:
        names = ", ".join(f"`{one_line(rubric.name)}`" for rubric in rest)
        yield f"these rubrics also apply to no episode: {names}"


def _why_unused(rubric: ast.RubricBlock, task_ids: Collection[str]) -> str:
    globs = rubric.globs or ["*"]
    if any(matches_glob(task_id, glob) for glob in globs for task_id in task_ids):
        return "its `if` and `for` blocks produce no checks"
    for glob in globs:
        if (task_id := _near_miss(glob, task_ids)) is not None:
            return f"`{one_line(glob)}` does not match the similar task id `{one_line(task_id)}`"
    return f"`{one_line(globs[0])}` does not match task ids such as `{one_line(next(iter(task_ids)))}`"


def _near_miss(glob: str, task_ids: Collection[str]) -> str | None:
    """A task id that matches but for letter case, separators or a folder-like prefix; else a similar one."""
    pattern = _loosely(glob)
    for task_id in task_ids:
        if any(fnmatchcase(_loosely(name), pattern) for name in (task_id, task_id.rpartition("/")[2])):
            return task_id
    return nearest(glob.replace("*", ""), task_ids)


def _loosely(name: str) -> str:
    return re.sub(r"[-_./\s]", "", name.casefold())
