"""The `Voter` of the embedded judge."""

import asyncio
from hashlib import sha256
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from rubric.judging.embedded.model import require_extra
from rubric.judging.embedded.settings import model_folder, read_settings
from rubric.judging.judgement import with_sorted_fields
from rubric.judging.profile import Profile
from rubric.judging.voter import CallEstimate, CallResult, Fault
from rubric.model.question import Passage, Question

# Part of every cache key. Change it when a change to this package can change a vote, and only then:
# see "Changing the rules" in docs/embedded-judge.md.
RULES_VERSION = "3aa3fa03e6b1"


class EmbeddedIdentity(TypedDict):
    """What the embedded judge's votes depend on. `files` is a hash of a local model's files."""

    kind: Literal["entailment"]
    model: str
    revision: NotRequired[str]
    threshold: float
    window: int
    files: NotRequired[str]
    rules: str


class EmbeddedRequest(EmbeddedIdentity):
    criterion: str
    evidence: tuple[Passage, ...]
    context: tuple[Passage, ...]
    levels: NotRequired[tuple[str, ...]]


def _files_hash(folder: Path) -> str:
    """A hash of samples of each file, which changes when the model in the folder is replaced."""
    digest = sha256()
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        size = path.stat().st_size
        with path.open("rb") as stream:
            for start in range(0, size, max(size // 64, 1 << 16)):
                stream.seek(start)
                digest.update(stream.read(1 << 16))
    return digest.hexdigest()[:12]


class EmbeddedVoter:
    deterministic = True

    def __init__(self, profile: Profile) -> None:
        self._settings = read_settings(profile)
        folder = model_folder(profile, self._settings)
        self._source = str(folder) if folder else self._settings.model
        self.name = folder.name if folder else self._settings.model
        self._identity = self._build_identity(folder)

    def _build_identity(self, folder: Path | None) -> EmbeddedIdentity:
        """Votes files show the keys in this order."""
        settings = self._settings
        identity: EmbeddedIdentity = {
            "kind": "entailment",
            "model": self.name,
            "revision": settings.revision or "",
            "threshold": settings.threshold,
            "window": settings.window,
            "files": _files_hash(folder) if folder else "",
            "rules": RULES_VERSION,
        }
        if settings.revision is None:
            del identity["revision"]
        if folder is None:
            del identity["files"]
        return identity

    def identity(self) -> EmbeddedIdentity:
        return self._identity.copy()

    def request(self, question: Question, index: int) -> EmbeddedRequest:
        question = with_sorted_fields(question)
        request: EmbeddedRequest = {
            **self._identity,  # type: ignore[typeddict-item]  # mypy wants `levels` in it too
            "criterion": question.criterion,
            "evidence": question.evidence,
            "context": question.context,
        }
        if question.levels:
            request["levels"] = question.levels
        return request

    def estimate(self, question: Question, index: int) -> CallEstimate:
        return CallEstimate()

    def check_settings(self) -> None:
        """They were checked when they were read."""

    async def prepare(self) -> None:
        require_extra()

    async def cast(self, question: Question, index: int, rejected: Fault | None = None) -> CallResult:
        from rubric.judging.embedded.decision import decide
        from rubric.judging.embedded.runner import runner_for
        from rubric.judging.embedded.speakers import decide_by_speaker

        runner = runner_for(self._source, self._settings.revision)
        future = runner.submit(
            lambda model: decide_by_speaker(
                question, lambda asked: decide(asked, self._settings, model.count_tokens, model.capacity)
            )
        )
        return CallResult(await asyncio.wrap_future(future))
