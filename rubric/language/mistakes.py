"""Errors and warnings about a rubric, printed with the source line and a caret."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rubric.language.source import Span
from rubric.support.display import printable, width
from rubric.support.errors import RubricError

Severity = Literal["error", "warning"]

_CONTEXT_CHARS = 100


class Mistake(NamedTuple):
    message: str
    span: Span
    help: str | None = None
    severity: Severity = "error"

    def __str__(self) -> str:
        source = self.span.source
        number, column = source.position(self.span.start)
        line = source.line(number)
        start = column - 1
        end = start + min(self.span.end - self.span.start, _CONTEXT_CHARS)
        before = _visible(
            line[:start] if start <= _CONTEXT_CHARS else "…" + line[start - _CONTEXT_CHARS : start]
        )
        marked = _visible(line[start:end])
        after = _visible(line[end : end + _CONTEXT_CHARS])
        gutter = " " * max(2, len(str(number)))
        lines = [
            f"{self.severity}: {self.message}",
            f"{gutter}--> {source.path or source.name}:{number}:{column}",
            f"{gutter} |",
            f"{number:>2} | {before}{marked}{after}",
            f"{gutter} | {' ' * width(before)}{'^' * max(1, width(marked))}",
        ]
        if self.help:
            lines.append(f"{gutter} = help: {self.help}")
        return "\n".join(lines)


def _visible(text: str) -> str:
    return printable(text.replace("\t", "    "))


class InvalidRubric(RubricError):
    """All the errors and warnings in a set of rubric files."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        super().__init__("\n\n".join(map(str, mistakes)).removeprefix("error: "))
        self.mistakes = list(mistakes)
        self.args = (self.mistakes,)
