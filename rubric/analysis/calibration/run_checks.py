"""Reads the checks of a results file, giving each a key that a label sheet can refer to."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from rubric.model.result import CheckRecord
from rubric.results.reading import read_results
from rubric.support import jsontext


class RunCheck(NamedTuple):
    """One check on one episode. Its `key` stays the same when the dump is scored again, from any folder."""

    key: str
    model: str
    result: CheckRecord

    @property
    def group(self) -> tuple[str, str]:
        """The rubric, and the check's name as written."""
        return self.result.rubric, self.result.template or self.result.name

    @property
    def questions(self) -> list[str]:
        """The keys of the questions that the judge was asked."""
        return [judgement.question for judgement in self.result.judgements if judgement.question]

    @property
    def has_levels(self) -> bool:
        """Whether the judge was asked for a level."""
        return any(judgement.levels for judgement in self.result.judgements)


def read_checks(path: Path) -> Iterator[RunCheck]:
    seen: Counter[bytes] = Counter()
    for result in read_results(path):
        for check in result.checks:
            name = jsontext.dumps(
                [result.model, result.task_id, result.id, result.trial, check.rubric, check.name]
            )
            digest = sha256(name).digest()
            seen[digest] += 1
            yield RunCheck(
                "c-" + sha256(b"%b%d" % (digest, seen[digest])).hexdigest()[:12], result.model, check
            )
