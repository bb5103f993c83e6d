"""The worker's side of remote voting: one Ray actor per machine, so that a model is loaded there once."""

import os
from dataclasses import dataclass
from typing import Self

from rubric.cluster import remote_calls
from rubric.cluster.job_serialization import temporary_copy
from rubric.judging.chat.prompt import read_instructions
from rubric.judging.profile import Profile
from rubric.judging.voter import SAMPLE_QUESTION, CallResult, Fault, Voter
from rubric.judging.voter_factory import build_voter
from rubric.model.question import Question
from rubric.support.errors import RubricError

_voter: Voter | None = None


@dataclass(frozen=True, slots=True)
class VoterSpec:
    """What a worker needs to rebuild the driver's voter, and to check that it is the same."""

    profile: Profile
    prompt: str | None
    expected: dict[str, object]

    @classmethod
    def of(cls, voter: Voter, profile: Profile) -> Self:
        prompt = read_instructions(profile) if profile.kind == "chat" else None
        absolute = profile.model_copy(update={"path": profile.path and profile.path.absolute()})
        return cls(absolute, prompt, _comparable_settings(voter, profile))

    def build(self) -> Voter:
        if self.prompt is None:
            return build_voter(self.profile)
        with temporary_copy("prompt.txt", self.prompt.encode()) as copy:
            return build_voter(self.profile.model_copy(update={"prompt": str(copy)}))


def _comparable_settings(voter: Voter, profile: Profile) -> dict[str, object]:
    """What cache keys and caps depend on. Each can differ with a machine's files or environment."""
    members = range(max(1, len(profile.models)))
    return {
        "model": voter.identity(),
        "endpoint": [voter.request(SAMPLE_QUESTION, member) for member in members],
        "price": [voter.estimate(SAMPLE_QUESTION, member) for member in members],
    }


_ADVICE = {
    "model": "put the same model folder at the same path on every machine",
    "endpoint": "give `--api-base`, or set the provider's base URL variable to the same value everywhere",
    "price": "install one release of litellm everywhere, or set `input_price` and `output_price`",
}


def actor_class() -> type:
    """The actor's class. It is nested so that Ray sends it by value, like `remote_calls.make_dispatcher`."""
    dispatch = remote_calls.make_dispatcher()

    class RubricVoter:
        async def call(self, call: bytes) -> object:
            return await dispatch(call)

    return RubricVoter


async def start_voter(spec: VoterSpec, cpus: int) -> None:
    global _voter
    if spec.profile.kind == "entailment":
        # Ray gives one thread to a process that reserves no CPU.
        os.environ["OMP_NUM_THREADS"] = str(cpus)
    with remote_calls.errors_naming_worker():
        voter = spec.build()
        for name, value in _comparable_settings(voter, spec.profile).items():
            if value != spec.expected[name]:
                raise RubricError(f"the judge has a different {name} than on this machine", _ADVICE[name])
        await voter.prepare()
    _voter = voter


async def cast(question: Question, index: int, rejected: Fault | None) -> CallResult:
    assert _voter is not None
    with remote_calls.errors_naming_worker():
        return await _voter.cast(question, index, rejected)
