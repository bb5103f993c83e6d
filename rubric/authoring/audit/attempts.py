"""Counts how often a task, a check or a `pass if` was tried and passed."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from rubric.model.result import CheckRecord, ResultRecord, ThresholdRecord

_MAX_FAILURE_MODES = 5
_STEP_NUMBER = re.compile(r" at step [\d.]+,")


class FailureMode(NamedTuple):
    """How a check failed, without the step number, so that equal failures can be counted together."""

    code: str
    expected: str
    closest: str


@dataclass(slots=True)
class Attempts:
    """The attempts at a task or a check. `failure_modes` are counted as long as no attempt passed."""

    passes: int = 0
    models: Counter[str] = field(default_factory=Counter)
    failure_modes: Counter[FailureMode] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.models.total()

    def add(self, record: CheckRecord | ThresholdRecord | ResultRecord, model: str) -> None:
        self.models[model] += 1
        self.passes += record.status == "pass"
        if self.passes:
            self.failure_modes.clear()
        elif isinstance(record, CheckRecord) and len(self.failure_modes) < _MAX_FAILURE_MODES:
            closest = _STEP_NUMBER.sub(" in", record.closest or record.reason)
            self.failure_modes[FailureMode(record.code or "", record.expected or "", closest)] += 1


@dataclass(slots=True)
class ThresholdAttempts:
    """The attempts at a `pass if`. `best` scored highest, and none earned the checks in `never_earned`."""

    best: ThresholdRecord
    never_earned: list[str]
    attempts: Attempts = field(default_factory=Attempts)

    def add(self, record: ThresholdRecord, earned: set[str], model: str) -> None:
        self.attempts.add(record, model)
        self.best = max(self.best, record, key=lambda each: each.score)
        self.never_earned = [name for name in self.never_earned if name not in earned]
