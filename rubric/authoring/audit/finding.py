"""The input and output types of a detector."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rubric.authoring.audit.audit_index import AuditIndex
from rubric.authoring.audit.audit_judge import AuditJudge
from rubric.evaluation.rulebook import CompiledCheck
from rubric.language.source import Span
from rubric.support.display import one_line

_MAX_LISTED = 25


class Occurrence(NamedTuple):
    """One occurrence of a bug. Those with the same check and message are grouped into one finding.

    `checks` has each check concerned, with its filled-in name. The finding is reported at the first.
    """

    message: str
    task: str | None
    checks: Sequence[tuple[CompiledCheck, str]] = ()
    evidence: Sequence[str] = ()
    span: Span | None = None


class NotChecked(NamedTuple):
    """Something that a detector could not decide. With no `task`, it applies to all tasks."""

    reason: str
    task: str | None = None


@dataclass
class AuditContext:
    """What a detector reads. `min_tries` is the number of episodes needed to judge a pass rate."""

    index: AuditIndex
    judge: AuditJudge
    min_tries: int


DetectorResult = Occurrence | NotChecked


@dataclass(frozen=True)
class Detector:
    """One kind of finding: its code, the function that looks for it, and advice on the fix."""

    code: str
    find: Callable[[AuditContext], Iterable[DetectorResult]]
    help: str


@dataclass
class AuditFinding:
    """`waiver` is the reason given, if the finding is waived."""

    detector: Detector
    first: Occurrence
    waiver: str | None
    tasks: dict[str, None] = field(default_factory=dict)
    evidence: dict[str, None] = field(default_factory=dict)

    @property
    def check(self) -> CompiledCheck | None:
        return self.first.checks[0][0] if self.first.checks else None

    @property
    def span(self) -> Span | None:
        return self.first.span or (self.check.node.span if self.check else None)


def quoted(text: str, limit: int = 240) -> str:
    return f'"{one_line(text, limit)}"'


def listed(names: Iterable[str], limit: int = _MAX_LISTED) -> str:
    every = names if isinstance(names, list) else list(names)
    rest = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(one_line(name) for name in every[:limit]) + rest
