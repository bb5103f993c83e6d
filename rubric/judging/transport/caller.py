"""Gets one vote from a voter, with retries, a concurrency limit and a circuit breaker."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tenacity import AsyncRetrying, RetryCallState, retry_if_result

from rubric.judging.profile import Profile
from rubric.judging.transport.budget import CAP_REACHED, Budget
from rubric.judging.transport.circuit_breaker import CircuitBreaker, as_outage, is_unanswered, probe_question
from rubric.judging.transport.limiter import AdaptiveLimiter
from rubric.judging.transport.rate_limits import RateLimiter
from rubric.judging.transport.recovery import Recovery
from rubric.judging.transport.reply_history import ReplyHistory
from rubric.judging.transport.sender import Sender
from rubric.judging.usage import Usage
from rubric.judging.voter import BAD_KEY, BAD_REQUEST, UNAVAILABLE, UNKNOWN_MODEL, UNREACHABLE, Fault, Voter
from rubric.model.question import Question
from rubric.model.vote import Vote

# Rate limits are often counted by the minute, which the usual retries would not outlast.
EXTRA_RETRIES_WHEN_THROTTLED = 3
# A probe that follows a vote's retries only has to rule out bad luck.
PROBE_RETRIES = 2
MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 120
_OUTAGE_CODES = {BAD_KEY, BAD_REQUEST, UNAVAILABLE, UNKNOWN_MODEL, UNREACHABLE}


@dataclass(slots=True)
class _RetryState:
    """The attempts at one vote. `failures` counts transient faults."""

    question: Question
    question_key: str
    index: int
    breaker: CircuitBreaker
    max_failures: int | None = None
    replies_before: int = -1
    failures: int = 0
    replies: ReplyHistory = field(default_factory=ReplyHistory)


class RetryingCaller:
    """Runs only on the background loop. Once `stop` is set, no more votes are requested.

    If `recovers` is set, a stopped caller sends probes as votes are asked for, until one is answered.
    """

    def __init__(
        self,
        voter: Voter,
        profile: Profile,
        concurrency: int,
        budget: Budget,
        usage: Usage,
        warn: Callable[[str, str], None],
        rates: RateLimiter,
    ) -> None:
        self.stop: Fault | None = None
        self.recovers = False
        self._sender = Sender(voter, budget, rates, usage)
        self._profile = profile
        self._warn = warn
        # A vote keeps its slot while it retries or probes, so an outage holds back the votes behind it.
        self._vote_limiter = AdaptiveLimiter(concurrency)
        self._request_limiter = AdaptiveLimiter(concurrency)
        self._breakers: defaultdict[int, CircuitBreaker] = defaultdict(CircuitBreaker)
        self._recovery: Recovery | None = None
        self._stopping = asyncio.Event()
        self._preparing = asyncio.Lock()
        self._prepared = False

    def breaker(self, index: int) -> CircuitBreaker:
        return self._breakers[index % max(1, len(self._profile.models))]

    def resume(self) -> None:
        self.stop = self._recovery = None
        self._stopping = asyncio.Event()
        self._breakers.clear()

    def is_final(self, failed: Vote) -> bool:
        """Whether a failed vote stays failed, or is requested again once the judge has recovered."""
        return not (self.recovers and failed.code in _OUTAGE_CODES)

    async def cast(
        self, question: Question, question_key: str, index: int, replies: ReplyHistory | None = None
    ) -> Vote:
        """Return a valid or a failed vote. It is returned before its slot is used for another call.

        `replies` holds the unusable replies that the vote has already had, as in a batch.
        """
        async with self._preparing:
            if not self._prepared:
                await self._sender.voter.prepare()
                self._prepared = True
        if self._recovery:
            await self._recovery.wait_for_probe()
        async with self._vote_limiter:
            attempts = _RetryState(
                question, question_key, index, self.breaker(index), replies=replies or ReplyHistory()
            )
            outcome = await self._with_retries(attempts)
            if isinstance(outcome, Vote):
                return outcome
            fault = await self._give_up(outcome, attempts)
        return fault.as_vote()

    async def _with_retries(self, attempts: _RetryState) -> Vote | Fault:
        retrying = AsyncRetrying(
            retry=retry_if_result(lambda outcome: self._should_retry(outcome, attempts)),
            wait=lambda state: self._backoff(state, attempts),
            sleep=self._sleep,
        )
        outcome: Vote | Fault = await retrying(self._attempt, attempts)
        return outcome

    async def _attempt(self, attempts: _RetryState) -> Vote | Fault:
        async with self._request_limiter:
            if self.stop:
                return self.stop
            decreases, replies = self._request_limiter.decreases, attempts.breaker.replies
            call_result = await self._sender.send(
                attempts.question, attempts.index, attempts.replies.rejected, lambda: self.stop
            )
            outcome = _unless_wait_is_too_long(call_result.outcome)
            if call_result.sent:
                attempts.breaker.record_call(attempts.question_key, outcome)
            if isinstance(outcome, Vote):
                self._request_limiter.increase()
            elif outcome.remedy == "slow_down":
                self._request_limiter.decrease(decreases)
            elif outcome.remedy == "stop":
                self._stop_requests(outcome, attempts.index if call_result.sent else None)
        if is_unanswered(outcome) and attempts.replies_before < 0:
            attempts.replies_before = replies
        attempts.failures += isinstance(outcome, Fault) and outcome.is_transient
        return attempts.replies.add(outcome)

    def _should_retry(self, outcome: Vote | Fault, attempts: _RetryState) -> bool:
        if isinstance(outcome, Vote):
            return False
        if outcome.is_transient:
            extra = EXTRA_RETRIES_WHEN_THROTTLED if outcome.remedy == "slow_down" else 0
            retries = self._profile.retries + (extra if self._profile.retries else 0)
            return attempts.failures <= min(retries, attempts.max_failures or retries)
        return outcome.remedy == "ask_again" and not attempts.replies.exhausted

    def _backoff(self, state: RetryCallState, attempts: _RetryState) -> float:
        assert state.outcome is not None
        fault: Fault = state.outcome.result()
        first_wait = self._profile.retry_wait
        if not fault.is_transient:
            return 0
        doubled = min(MAX_BACKOFF_SECONDS, first_wait * 2.0 ** (attempts.failures - 1))
        requested = 0 if fault.retry_after is None else fault.retry_after + random.uniform(0, first_wait)
        return max(requested, doubled * random.uniform(0.5, 1))

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopping.wait()

    async def _give_up(self, fault: Fault, attempts: _RetryState) -> Fault:
        """Find out whether the question or the judge caused the failure, and return the vote's `Fault`."""
        breaker, key = attempts.breaker, attempts.question_key
        if fault.code == UNREACHABLE and fault.is_transient and breaker.replies == attempts.replies_before:
            self._stop_requests(as_outage(fault), attempts.index)
        async with breaker.probing:
            if not self.stop and breaker.needs_probe(key, fault, attempts.replies_before):
                replies = breaker.replies
                limit = PROBE_RETRIES if fault.is_transient else None
                outcome = await self._with_retries(
                    _RetryState(probe_question(), key, attempts.index, breaker, limit)
                )
                if not self.stop and (stop := breaker.reason_to_stop(key, outcome, replies)):
                    self._stop_requests(stop, attempts.index)
        if self.stop is None:
            self._warn(fault.code, f"a vote failed: {fault.describe()}")
        elif fault.suspicion and fault.suspicion.code == self.stop.code:
            return fault.suspicion
        return fault

    def _stop_requests(self, fault: Fault, index: int | None) -> None:
        """`index` is a vote of the model that failed. It is None if no server was asked."""
        if self.stop:
            return
        self.stop = fault
        self._stopping.set()
        self._sender.rates.wake()
        if self.recovers and index is not None:
            self._recovery = Recovery(lambda: self._try_to_resume(fault, index), fault.retry_after)
            self._warn(
                f"paused {fault.code}", f"judging is paused until the judge answers: {fault.describe()}"
            )

    async def _try_to_resume(self, stop: Fault, index: int) -> float | None:
        outcome = (await self._sender.send(probe_question(), index, None, lambda: None)).outcome
        if isinstance(outcome, Vote) or not (is_unanswered(outcome) or outcome.code == stop.code):
            self.resume()
            return None
        if outcome.code == CAP_REACHED:
            self.stop, self._recovery = outcome, None
        return outcome.retry_after


def _unless_wait_is_too_long(outcome: Vote | Fault) -> Vote | Fault:
    """Azure asks for a day's wait when one request exceeds the quota, so the question may be the cause."""
    if isinstance(outcome, Vote) or not outcome.is_transient:
        return outcome
    if outcome.retry_after is None or outcome.retry_after <= MAX_RETRY_AFTER_SECONDS:
        return outcome
    fault = replace(outcome, remedy="none", detail=f"it asks for a wait of {outcome.retry_after:,.0f} s")
    return replace(fault, suspicion=replace(fault, remedy="stop"))
