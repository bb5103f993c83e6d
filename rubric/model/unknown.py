"""The third truth value, which also represents any value that cannot be known."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import final

from rubric.model.question import Question

NO_EVIDENCE = "no_evidence"


@final
@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that cannot be determined.

    Attributes:
        code: `no_evidence`, or the code of an error.
        reason: The cause, for the check's record.
        pending: Questions for the judge whose answers could determine the value.
    """

    code: str
    reason: str
    pending: tuple[Question, ...] = ()

    @property
    def is_fault(self) -> bool:
        return self.code != NO_EVIDENCE

    def __bool__(self) -> bool:
        # Treating an unknown as true or false by accident could pass a check wrongly.
        raise TypeError("an unknown has no truth value")


def merge(unknowns: Iterable[Unknown]) -> Unknown:
    """Combine unknowns, keeping their questions in order. The first error wins over missing evidence."""
    causes = list(unknowns)
    primary = next((cause for cause in causes if cause.is_fault), causes[0])
    pending = tuple(dict.fromkeys(question for cause in causes for question in cause.pending))
    return primary if pending == primary.pending else Unknown(primary.code, primary.reason, pending)
