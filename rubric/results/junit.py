"""JUnit XML, which CI systems show as a list of tests."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, NamedTuple

import msgspec

from rubric.results.explaining import describe_losses, explain
from rubric.results.model import CheckResult, Result
from rubric.results.thresholds import lost_credit
from rubric.support import jsontext
from rubric.support.display import one_line, printable
from rubric.support.files import replacing

CaseStatus = Literal["pass", "fail", "error", "skip"]

_ELEMENTS = {"fail": "failure", "error": "error", "skip": "skipped"}
_MAX_BYTES_IN_MEMORY = 2**22
_MAX_LOSSES = 3


class _Case(NamedTuple):
    """A test case, escaped for XML. `qualifiers` may tell it from others of its name."""

    group: str
    name: str
    qualifiers: tuple[str, ...]
    body: str


class JunitWriter:
    """Collects test cases. Make one with `open_junit`."""

    def __init__(self, cases: IO[bytes]) -> None:
        self._cases = cases
        self.counts: Counter[CaseStatus] = Counter()
        self._name_counts: Counter[tuple[str, str]] = Counter()

    def add_case(
        self,
        group: str,
        name: str,
        outcome: CaseStatus,
        message: str = "",
        details: str = "",
        qualifiers: tuple[str, ...] = (),
    ) -> None:
        self.counts[outcome] += 1
        inside = ""
        if element := _ELEMENTS.get(outcome):
            inside = f'<{element} message="{_attribute(message)}">{_text(details)}</{element}>'
        elif details:
            inside = f"<system-out>{_text(details)}</system-out>"
        case = _Case(_attribute(group), _attribute(name), tuple(map(_attribute, qualifiers)), inside)
        self._name_counts[case.group, case.name] += 1
        self._cases.write(msgspec.json.encode(case) + b"\n")

    def add_results(self, lines: bytes) -> None:
        """One case for each line of a results file, grouped by model."""
        for line in filter(bytes.strip, lines.split(b"\n")):
            result = Result.model_validate(jsontext.loads(line))
            shown = _checks_to_show(result)
            details = ""
            if shown or not result.passed:
                details = explain(result.model_copy(update={"checks": shown}), in_full=True)
            if skipped := [c.name for c in result.checks if c.skipped]:
                details += f"\n\nskipped, so the score is a lower bound: {one_line('; '.join(skipped), 1000)}"
            name = f"{result.id} (some checks only)" if result.partial else result.id
            qualifiers = (f"task {result.task_id}", f"trial {result.trial}")
            self.add_case(result.model, name, result.status, summary(result), details, qualifiers)

    def elements(self) -> Iterator[str]:
        """Each case's XML, with a unique name, since CI systems show only one of the cases that share a name.

        A shared name gets the qualifiers that differ among its cases and, if that is not enough, a number.
        """
        first: dict[tuple[str, str], tuple[str, ...]] = {}
        differing: dict[tuple[str, str], set[int]] = {}
        for group, name, qualifiers, _ in self._read_cases():
            if self._name_counts[group, name] > 1:
                pairs = zip(first.setdefault((group, name), qualifiers), qualifiers, strict=False)
                differing.setdefault((group, name), set()).update(
                    n for n, (a, b) in enumerate(pairs) if a != b
                )
        taken = {key for key, count in self._name_counts.items() if count == 1}
        copies: Counter[tuple[str, str]] = Counter()
        for group, name, qualifiers, body in self._read_cases():
            if (group, name) in differing:
                shown = [text for n, text in enumerate(qualifiers) if n in differing[group, name]]
                name = base = f"{name} ({', '.join(shown)})" if shown else name
                while (group, name) in taken:
                    copies[group, base] += 1
                    name = f"{base} #{copies[group, base] + 1}"
                taken.add((group, name))
            yield f'<testcase classname="{group}" name="{name}" time="0">{body}</testcase>'

    def _read_cases(self) -> Iterator[_Case]:
        self._cases.seek(0)
        return map(msgspec.json.Decoder(_Case).decode, self._cases)


def _checks_to_show(result: Result) -> list[CheckResult]:
    """A check that is not required may be in error in an episode that passes, or cost a threshold."""
    missed = (threshold for threshold in result.thresholds if threshold.status != "pass")
    costly = {id(check) for threshold in missed for check in lost_credit(result, threshold)}
    return [
        c
        for c in result.checks
        if id(c) in costly
        or (c.status == "error" and not c.skipped)
        or (c.status == "fail" and c.role == "required")
    ]


def summary(result: Result) -> str:
    """One line on why an episode did not pass."""
    deciding = (c for c in result.checks if c.role == "required" and c.status == result.status != "pass")
    reasons = [f"{c.name}: {c.reason}" for c in deciding]
    for threshold in result.thresholds:
        if threshold.status == result.status != "pass":
            losses = ", ".join(describe_losses(result, threshold, _MAX_LOSSES))
            reasons.append(f"{threshold.rubric}: {threshold.reason}" + f"; lost {losses}" * bool(losses))
    return one_line("; ".join(reasons) or result.error or "", 500)


@contextmanager
def open_junit(path: Path, suite: str) -> Iterator[JunitWriter]:
    """Write the file when the block ends. Cases are buffered, since the XML starts with their counts."""
    with replacing(path) as stream, SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY) as cases:
        writer = JunitWriter(cases)
        yield writer
        counts = writer.counts
        totals = f'tests="{counts.total()}" failures="{counts["fail"]}" errors="{counts["error"]}" time="0"'
        stream.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<testsuites name="rubric" {totals}>\n'
            f'  <testsuite name="{_attribute(suite)}" {totals} skipped="{counts["skip"]}">\n'.encode()
        )
        stream.writelines(f"    {element}\n".encode() for element in writer.elements())
        stream.write(b"  </testsuite>\n</testsuites>\n")


def _text(text: str) -> str:
    # XML cannot hold these two even as references. `printable` escapes all the others.
    return escape(printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff"), quote=False)


def _attribute(text: str) -> str:
    return _text(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")
