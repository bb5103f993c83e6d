"""Caps requests and tokens a minute.

A leaky bucket, as in aiolimiter, lets twice the cap through in its first minute, and cannot give back tokens
that a reply did not use. A sliding window does neither.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from rubric.judging.profile import Profile
from rubric.judging.voter import CallResult

# A little over a minute, since requests do not all take the same time to arrive.
WINDOW_SECONDS = 61.0


@dataclass(slots=True)
class SentRequest:
    time: float
    tokens: int


class _SlidingWindow:
    """Requests are evenly spaced, because providers also enforce a minute's limit over shorter periods."""

    def __init__(self, requests: int | None, tokens: int | None) -> None:
        self.active = bool(requests or tokens)
        self.turn = asyncio.Lock()
        self._spacing = WINDOW_SECONDS / requests if requests else 0
        self._max_tokens = tokens
        self.sent: deque[SentRequest] = deque()

    def delay(self, tokens: int, now: float) -> float:
        """Seconds until a request fits. One that is larger than the cap has a window to itself."""
        while self.sent and self.sent[0].time + WINDOW_SECONDS <= now:
            self.sent.popleft()
        due = self.sent[-1].time + self._spacing if self.sent else now
        if self._max_tokens is not None:
            for request in reversed(self.sent):
                tokens += request.tokens
                if tokens > self._max_tokens:
                    return max(due, request.time + WINDOW_SECONDS) - now
        return due - now


class RateLimiter:
    """The caps of the whole judge, and of each model. `requests` and `tokens` override the profile's."""

    def __init__(self, profile: Profile, requests: int | None, tokens: int | None) -> None:
        self._shared = _SlidingWindow(
            requests or profile.requests_per_minute, tokens or profile.tokens_per_minute
        )
        own = [_SlidingWindow(model.requests_per_minute, model.tokens_per_minute) for model in profile.models]
        self._own = own or [_SlidingWindow(None, None)]
        self.active = any(window.active for window in (self._shared, *own))
        self._changed = asyncio.Event()
        self._first: SentRequest | None = None
        self._warm = False
        # The most by which a call has exceeded its estimate, as when a gateway adds a prompt of its own.
        self._overrun = 0

    @asynccontextmanager
    async def turn(self, index: int, tokens: int, stopped: Callable[[], object]) -> AsyncIterator[None]:
        """Wait until a request fits or `stopped` is true. Call `add` inside, if the request is to be sent."""
        own, shared = self._windows_of(index)
        async with own.turn:
            await self._wait(own, tokens, stopped)
            async with shared.turn:
                await self._wait(shared, tokens, stopped)
                yield

    def add(self, index: int, tokens: int) -> SentRequest:
        request = SentRequest(time.monotonic(), tokens + self._overrun)
        for window in self._windows_of(index):
            if window.active:
                window.sent.append(request)
        self._first = self._first or request
        return request

    def settle(self, request: SentRequest, estimate: int, call_result: CallResult | None) -> None:
        """Replace the estimate by the tokens that the server reported, if it did."""
        if call_result and (usage := call_result.usage) and (usage.input_tokens or not call_result.sent):
            request.tokens = usage.input_tokens + usage.output_tokens
            self._overrun = max(self._overrun, request.tokens - estimate)
        if request is self._first:
            # The first call loads the client, so it is sent seconds late. No other call runs with it.
            request.time, self._warm = time.monotonic(), True
        self.wake()

    def wake(self) -> None:
        self._changed.set()

    async def _wait(self, window: _SlidingWindow, tokens: int, stopped: Callable[[], object]) -> None:
        while not stopped() and (delay := self._delay(window, tokens)) > 0:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await self._changed.wait()

    def _delay(self, window: _SlidingWindow, tokens: int) -> float:
        if window.active and self._first and not self._warm:
            return WINDOW_SECONDS
        return window.delay(tokens + self._overrun, time.monotonic())

    def _windows_of(self, index: int) -> tuple[_SlidingWindow, _SlidingWindow]:
        return self._own[index % len(self._own)], self._shared
