"""Reads the checks of a results file, giving each a key that a label sheet can refer to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from rubric.model.result import CheckRecord, ResultRecord
from rubric.results.reading import read_results
from rubric.support import jsontext

# An episode's model, task id, id and trial.
Identity = tuple[str, str, str, int]


class RunEpisode(NamedTuple):
    """A label sheet stores `key`, since an id may reveal the model. `checks` are by rubric and name."""

    key: str
    id: str
    checks: frozenset[tuple[str, str]]


class RunCheck(NamedTuple):
    """One check on one episode. Its `key` stays the same when the dump is scored again, from any folder."""

    key: str
    model: str
    result: CheckRecord
    episode: RunEpisode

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


def identity_of(result: ResultRecord) -> Identity:
    return result.model, result.task_id, result.id, result.trial


def episode_key(identity: Identity) -> str:
    return "e-" + sha256(jsontext.dumps(identity)).hexdigest()[:12]


class CheckKeys:
    """Gives keys to the checks of one run's episodes, which must come in order: an id may be repeated."""

    def __init__(self) -> None:
        self._seen: Counter[bytes] = Counter()

    def of_episode(self, identity: Identity, checks: Sequence[CheckRecord]) -> list[RunCheck]:
        episode = RunEpisode(
            episode_key(identity),
            identity[2],
            frozenset((check.rubric, check.name) for check in checks),
        )
        return [RunCheck(self._key(identity, check), identity[0], check, episode) for check in checks]

    def _key(self, identity: Identity, check: CheckRecord) -> str:
        digest = sha256(jsontext.dumps([*identity, check.rubric, check.name])).digest()
        self._seen[digest] += 1
        return "c-" + sha256(b"%b%d" % (digest, self._seen[digest])).hexdigest()[:12]


def read_checks(path: Path) -> Iterator[RunCheck]:
    keys = CheckKeys()
    for result in read_results(path):
        yield from keys.of_episode(identity_of(result), result.checks)
