"""The `Voter` of the embedded judge."""

import asyncio
from collections.abc import Callable, Generator
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from rubric.judging.embedded.advice import weak_criterion_warning
from rubric.judging.embedded.model import EntailmentModel, require_extra
from rubric.judging.embedded.settings import model_folder, read_settings
from rubric.judging.judgement import with_sorted_fields
from rubric.judging.profile import Profile
from rubric.judging.voter import CallEstimate, CallResult, Fault
from rubric.model.question import Passage, Question
from rubric.model.vote import Vote

if TYPE_CHECKING:
    from rubric.judging.embedded.fitted_table import FittedMatch, FittedTable

# Part of every cache key. Change it when a change to this package can change a vote, and only then:
# see "Changing the rules" in docs/embedded-judge.md.
RULES_VERSION = "2"

VotingSteps = Generator[Any, Any, Vote | Fault]
"""It yields requests for the model, which the runner answers."""


class EmbeddedIdentity(TypedDict):
    """What the embedded judge's votes depend on. `files` is a hash of a local model's files.

    `fitted` is a hash of all the weights or, in a request, of those that the vote uses.
    """

    kind: Literal["entailment"]
    model: str
    revision: NotRequired[str]
    threshold: float
    window: int
    files: NotRequired[str]
    rules: str
    fitted: NotRequired[str]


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
        self.settings = read_settings(profile)
        folder = model_folder(profile, self.settings)
        self._source = str(folder) if folder else self.settings.model
        self.name = folder.name if folder else self.settings.model
        self._identity = self._build_identity(folder)
        self._fitted = self._read_fitted(profile) if profile.fitted else None

    def _read_fitted(self, profile: Profile) -> "FittedTable | None":
        from rubric.judging.embedded.fitted_table import check_fitted_on, read_fitted_table

        table = read_fitted_table(profile)
        check_fitted_on(table, self.feature_settings(), profile)
        return table if table.criteria else None

    def feature_settings(self) -> dict[str, str | int]:
        """What fitted weights depend on. A local model is identified by its files, not its path."""
        from rubric.judging.embedded.features import FEATURES_VERSION

        model = self._identity.get("files") or "@".join(filter(None, (self.name, self.settings.revision)))
        return {"model": model, "window": self.settings.window, "features": FEATURES_VERSION}

    def weakness(self, question: Question) -> str | None:
        return None if self._find_fitted(question) else weak_criterion_warning(question.criterion)

    def _find_fitted(self, question: Question) -> "FittedMatch | None":
        return self._fitted.find(question.criterion) if self._fitted and not question.levels else None

    def _build_identity(self, folder: Path | None) -> EmbeddedIdentity:
        """Votes files show the keys in this order."""
        settings = self.settings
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
        identity = self._identity.copy()
        if self._fitted:
            identity["fitted"] = self._fitted.digest
        return identity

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
        if match := self._find_fitted(question):
            request["fitted"] = f"{match.entry.digest}-{self.feature_settings()['features']}"
        return request

    def estimate(self, question: Question, index: int) -> CallEstimate:
        return CallEstimate()

    def check_settings(self) -> None:
        """Do nothing: the settings were validated when they were read."""

    async def prepare(self) -> None:
        require_extra()

    async def cast(self, question: Question, index: int, rejected: Fault | None = None) -> CallResult:
        from rubric.judging.embedded.decision import decide

        match = self._find_fitted(question)

        def steps(asked: Question, model: EntailmentModel) -> VotingSteps:
            if match:
                from rubric.judging.embedded.fitted_decision import decide_fitted

                return decide_fitted(asked, match, self.settings, model)
            return decide(asked, self.settings, model.count_tokens, model.capacity)

        return CallResult(await self.run(question, steps))

    async def run(
        self, question: Question, steps: Callable[[Question, EntailmentModel], VotingSteps]
    ) -> Vote | Fault:
        """Run `steps` on the model's thread, for the words of the speaker whom the criterion is about."""
        from rubric.judging.embedded.runner import runner_for
        from rubric.judging.embedded.speakers import decide_by_speaker

        runner = runner_for(self._source, self.settings.revision)
        future = runner.submit(lambda model: decide_by_speaker(question, lambda asked: steps(asked, model)))
        return await asyncio.wrap_future(future)
