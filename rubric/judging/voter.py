"""The interface of a kind of judge. Counting, caching, retries, caps and concurrency are left to callers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from rubric.model.question import Passage, Question
from rubric.model.vote import Vote

BAD_KEY = "judge_bad_key"
BAD_REQUEST = "judge_bad_request"
EVIDENCE_TOO_LONG = "evidence_too_long"
UNAVAILABLE = "judge_unavailable"
UNKNOWN_MODEL = "judge_unknown_model"
UNREACHABLE = "judge_unreachable"

# For checks of a judge's settings, which need a request and do not send it.
SAMPLE_QUESTION = Question("any", (Passage("any"),))

Remedy = Literal["retry", "slow_down", "ask_again", "none", "stop"]


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a call gave no vote.

    `code` and `reason` are stored, so they hold no time, address or request id; `detail` may, and is only
    shown. The remedy is `retry` for a failed transport, `slow_down` for throttling, `ask_again` for an
    unusable reply, `none` when this question cannot be judged, and `stop` when no question can.
    `rejected_pass` marks an unusable reply whose verdict was `pass`, and `rejected_level` is the level that
    one gave. `advice` becomes a help line.
    `suspicion` is the fault that stops the run if a probe fails in the same way.
    """

    code: str
    reason: str
    remedy: Remedy = "none"
    detail: str = ""
    retry_after: float | None = None
    rejected_pass: bool = False
    advice: str = ""
    suspicion: "Fault | None" = None
    rejected_level: int | None = None

    @property
    def binds_later_replies(self) -> bool:
        """Whether this unusable reply gave an answer from which a later reply may not differ."""
        return self.rejected_pass or self.rejected_level is not None

    @property
    def is_transient(self) -> bool:
        return self.remedy in ("retry", "slow_down")

    def as_vote(self) -> Vote:
        return Vote("error", self.reason, code=self.code)

    def describe(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


@dataclass(frozen=True, slots=True)
class CallUsage:
    """The tokens and cost of one call. `cost` is in US dollars, and None when the price is unknown."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0


@dataclass(frozen=True, slots=True)
class CallResult:
    """The outcome and usage of one call. A vote's verdict is never `error`.

    `usage` is None when no response arrived, so the call may or may not have been billed.
    """

    outcome: Vote | Fault
    usage: CallUsage | None = CallUsage()
    sent: bool = True


@dataclass(frozen=True, slots=True)
class CallEstimate:
    """The expected usage of one call: a low and a high estimate, and an upper bound for `--max-cost`."""

    low: CallUsage = CallUsage()
    high: CallUsage = CallUsage()
    upper_bound: CallUsage = CallUsage()


class Voter(Protocol):
    """Built from a picklable `Profile`. Only `cast` may load a model or send a request."""

    @property
    def name(self) -> str:
        """The model or models, for messages and for the header of a votes file."""

    @property
    def deterministic(self) -> bool:
        """Whether repeated votes always agree, so that one is enough."""

    def identity(self) -> Mapping[str, object]:
        """The settings that affect votes, as JSON without secrets. Makes the fingerprint and the header."""

    def request(self, question: Question, index: int) -> Mapping[str, object]:
        """All that this vote depends on, as JSON without secrets. With the index, it makes the cache key."""

    def estimate(self, question: Question, index: int) -> CallEstimate:
        """For `--dry-run` and `--max-cost`. A free judge gives `CallEstimate()`."""

    def check_settings(self) -> None:
        """For `--dry-run`. Raises RubricError if no request could be made with these settings."""

    async def prepare(self) -> None:
        """Awaited once, before the first `cast`. Raises RubricError if this judge cannot run here."""

    async def cast(self, question: Question, index: int, rejected: Fault | None = None) -> CallResult:
        """Make one call, without retries. `rejected` says why this vote's last reply was unusable.

        Every call runs on one long-lived event loop, up to `concurrency` of them at once, so slow work
        belongs in a thread. A RubricError ends the run with exit 2.
        """


@runtime_checkable
class HasWeaknesses(Protocol):
    """A voter that knows which questions it judges badly."""

    def weakness(self, question: Question) -> str | None:
        """A warning for the user, if this is one of them."""
