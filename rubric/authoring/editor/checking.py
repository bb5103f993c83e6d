"""`rubric check`: the errors and warnings in any number of files and folders, each reported once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from rubric.evaluation.function import Function
from rubric.evaluation.rulebook import check_rubrics
from rubric.language.mistakes import Mistake, Severity
from rubric.support.display import plural
from rubric.support.errors import RubricError


class MistakeJson(TypedDict):
    """Lines and columns count from 1. They are None for a file that could not be opened."""

    file: str
    line: int | None
    column: int | None
    end_line: int | None
    end_column: int | None
    severity: Severity
    message: str
    help: str | None


class CheckReportJson(TypedDict):
    """What `rubric check --json` prints. The keys are public."""

    files: int
    errors: int
    warnings: int
    mistakes: list[MistakeJson]


@dataclass
class CheckReport:
    """`unreadable` has the arguments that could not be opened at all."""

    files: set[Path] = field(default_factory=set)
    mistakes: list[Mistake] = field(default_factory=list)
    unreadable: dict[Path, RubricError] = field(default_factory=dict)

    @property
    def warnings(self) -> int:
        return sum(mistake.severity == "warning" for mistake in self.mistakes)

    @property
    def errors(self) -> int:
        return len(self.unreadable) + len(self.mistakes) - self.warnings

    def messages(self) -> list[str]:
        return [*(f"error: {error}" for error in self.unreadable.values()), *map(str, self.mistakes)]

    def summary(self) -> str:
        counts = [plural(n, noun) for n, noun in ((self.errors, "error"), (self.warnings, "warning")) if n]
        return f"{plural(len(self.files), 'file')} checked: {', '.join(counts) or 'no errors'}"

    def to_json(self) -> CheckReportJson:
        mistakes = [_unreadable_json(path, error) for path, error in self.unreadable.items()]
        mistakes += map(_mistake_json, self.mistakes)
        return {
            "files": len(self.files),
            "errors": self.errors,
            "warnings": self.warnings,
            "mistakes": mistakes,
        }


def _mistake_json(mistake: Mistake) -> MistakeJson:
    source, start, end = mistake.span
    (line, column), (end_line, end_column) = source.position(start), source.position(end)
    return {
        "file": str(source.path or source.name),
        "line": line,
        "column": column,
        "end_line": end_line,
        "end_column": end_column,
        "severity": mistake.severity,
        "message": mistake.message,
        "help": mistake.help,
    }


def _unreadable_json(path: Path, error: RubricError) -> MistakeJson:
    return {
        "file": str(path),
        "line": None,
        "column": None,
        "end_line": None,
        "end_column": None,
        "severity": "error",
        "message": error.message,
        "help": error.help,
    }


def check_all(paths: Sequence[Path], functions: Mapping[str, Function]) -> CheckReport:
    """Each path is a program of its own, as it would be for `rubric score`."""
    report = CheckReport()
    seen = set()
    for path in paths:
        try:
            program = check_rubrics(path, functions)
        except RubricError as error:
            report.unreadable[path] = error
            continue
        resolved = {file.source: Path(file.source.path or path).resolve() for file in program.files}
        report.files.update(resolved.values())
        for mistake in program.mistakes:
            if (key := (resolved[mistake.span.source], mistake.span.start, mistake.message)) not in seen:
                seen.add(key)
                report.mistakes.append(mistake)
    return report
