"""Collects the changes to checks, thresholds and task facts over all paired episodes.

The field names of the dataclasses are keys of `rubric diff --json`.
"""

from dataclasses import dataclass, field

from rubric.analysis.diff_causes import RegradedEpisode
from rubric.analysis.diff_checks import CheckEdit, CheckKey, CheckPair, GradedCheck
from rubric.analysis.fields import flatten
from rubric.model.result import Role
from rubric.support.jsontext import Json


@dataclass(frozen=True)
class CheckVersion:
    """A check as one side's results record it. `expression` is None if they do not."""

    rubric: str
    name: str
    expression: str | None
    role: Role
    weight: float
    hidden: bool
    bucket: str | None


@dataclass
class CheckDiff:
    """A check that was edited, or whose outcome changed. `old` and `new` are None on a side that lacks it.

    `changed` counts the episodes in which its outcome changed, and `flipped` those that flipped through it.
    """

    rubric: str
    name: str
    old: CheckVersion | None = None
    new: CheckVersion | None = None
    edits: list[CheckEdit] = field(default_factory=list)
    changed: int = 0
    flipped: int = 0


@dataclass(frozen=True)
class ThresholdDiff:
    """The condition of a `pass if` before and after. It is None on a side that has none."""

    rubric: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class FactDiff:
    """A fact that differs in `tasks` tasks, with its two values in one of them, `task_id`."""

    field: str
    tasks: int
    task_id: str
    old: Json
    new: Json


class EditTally:
    def __init__(self) -> None:
        self._checks: dict[CheckKey, CheckDiff] = {}
        self._thresholds: dict[ThresholdDiff, None] = {}
        self._facts: dict[str, dict[str, tuple[Json, Json]]] = {}

    def add(self, episode: RegradedEpisode, flipped_through: list[CheckPair]) -> None:
        if episode.is_unread:
            return
        for check in episode.checks:
            self._add_check(check, episode.edits(check))
        for key in {
            check.latest.key for check in episode.checks if check.old and check.new and check.outcome_changed
        }:
            self._checks[key].changed += 1
        for key in {check.latest.key for check in flipped_through}:
            self._checks[key].flipped += 1
        for old, new in filter(episode.is_edited, episode.thresholds):
            rubric = next(each.rubric for each in (new, old) if each)
            self._thresholds[ThresholdDiff(rubric, *(each.rule if each else None for each in (old, new)))] = (
                None
            )
        self._add_facts(episode)

    def _add_check(self, check: CheckPair, edits: list[CheckEdit]) -> None:
        key = check.latest.key
        if key not in self._checks:
            self._checks[key] = CheckDiff(*key)
        found = self._checks[key]
        if found.edits:
            found.edits += [edit for edit in edits if edit not in found.edits]
        elif edits or not (found.old and found.new):
            found.old, found.new, found.edits = _version(check.old), _version(check.new), edits

    def _add_facts(self, episode: RegradedEpisode) -> None:
        old, new = episode.pair.old.result, episode.pair.new.result
        if old.task == new.task:
            return
        before, after = dict(flatten(old.task, "task")), dict(flatten(new.task, "task"))
        for name in before | after:
            if before.get(name) != after.get(name):
                self._facts.setdefault(name, {}).setdefault(new.task_id, (before.get(name), after.get(name)))

    def checks(self) -> list[CheckDiff]:
        """The checks that flipped most come first."""
        found = (check for check in self._checks.values() if check.edits or check.changed or check.flipped)
        return sorted(found, key=lambda check: (-check.flipped, -check.changed))

    def thresholds(self) -> list[ThresholdDiff]:
        return list(self._thresholds)

    def task_facts(self) -> list[FactDiff]:
        return [
            FactDiff(name, len(by_task), min(by_task), *by_task[min(by_task)])
            for name, by_task in self._facts.items()
        ]


def _version(check: GradedCheck | None) -> CheckVersion | None:
    if check is None:
        return None
    return CheckVersion(
        *check.key, check.expression or None, check.role, check.weight, check.hidden, check.bucket
    )
