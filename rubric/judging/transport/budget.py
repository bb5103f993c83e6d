"""Enforces `--max-calls` and `--max-cost`, by reserving each call's maximum cost before it is sent."""

import asyncio

from rubric.judging import prices
from rubric.judging.profile import Profile
from rubric.judging.usage import format_cost
from rubric.judging.voter import CallResult, Fault
from rubric.support.errors import RubricError

CAP_REACHED = "cap_reached"


class Budget:
    def __init__(self, max_calls: int | None, max_cost: float | None) -> None:
        self.max_cost = max_cost
        self._max_calls = max_calls
        self._calls = 0
        self._spent = 0.0
        self._reserved: list[float] = []
        self._settled = asyncio.Event()
        # The most by which a call has exceeded its bound, as when a gateway adds a prompt of its own.
        # Until it has been measured once, calls are sent one at a time.
        self._overrun: float | None = None

    @property
    def out_of_calls(self) -> bool:
        return self._max_calls is not None and self._calls >= self._max_calls

    async def reserve(self, bound: float) -> Fault | None:
        """Wait until a call that costs at most `bound` fits, or return a fault if it never will."""
        while True:
            if self.out_of_calls:
                return _cap_reached(f"`--max-calls {self._max_calls}` was reached")
            if self._fits(bound):
                self._calls += 1
                self._reserved.append(bound)
                return None
            if not self._reserved:
                detail = f"{format_cost(self._spent)} of {format_cost(self.max_cost)} is used"
                detail += f", and the next call could cost {format_cost(bound + (self._overrun or 0))}"
                return _cap_reached("`--max-cost` was reached", detail)
            await self._settled.wait()

    def settle(self, bound: float, call_result: CallResult | None) -> None:
        """Replace a reservation by the actual cost. A call of unknown cost is charged its bound."""
        self._reserved.remove(bound)
        cost = call_result.usage.cost if call_result and call_result.usage else None
        self._spent += bound if cost is None else cost
        if cost != 0 or bound == 0:
            self._overrun = max(self._overrun or 0, (cost or 0) - bound)
        self._calls -= call_result is not None and not call_result.sent
        self._settled.set()
        self._settled = asyncio.Event()

    def _fits(self, bound: float) -> bool:
        if self.max_cost is None:
            return True
        if self._overrun is None and self._reserved:
            return False
        calls = [*self._reserved, bound]
        return self._spent + sum(calls) + len(calls) * (self._overrun or 0) <= self.max_cost


def require_prices(profile: Profile) -> None:
    """Raise RubricError if the cost of a call has no known bound."""
    for model in profile.models:
        if prices.token_prices(model.model, model.input_price, model.output_price, model.params):
            continue
        subject, advice = f"`{model.model}`", "set `input_price` and `output_price` in a judge profile"
        if option := prices.unpriced_option(model.model, 0, model.params):
            subject, advice = f"{subject} with `{option}`", f"remove `{option}` from the profile's `params`"
        elif prices.token_prices(model.model, None, None):
            subject += f" with `{prices.unpriced_option(model.model, None, model.params)}`"
        raise RubricError(
            f"`--max-cost` cannot be enforced, because the price of {subject} is unknown",
            f"{advice}, or use `--max-calls`",
        )


def _cap_reached(reason: str, detail: str = "") -> Fault:
    return Fault(CAP_REACHED, reason, "stop", detail, advice="see what is left with `--dry-run`")
