"""The rule for asking again after an unusable reply."""

from dataclasses import dataclass, replace

from rubric.judging.voter import Fault
from rubric.model.vote import Vote

MAX_REPLIES = 3


@dataclass(slots=True)
class ReplyHistory:
    """The unusable replies that one vote has had. `rejected` is the last of them."""

    rejected: Fault | None = None
    _binding: tuple[Fault, ...] = ()
    _unusable: int = 0

    @property
    def exhausted(self) -> bool:
        return self._unusable >= MAX_REPLIES

    def add(self, outcome: Vote | Fault) -> Vote | Fault:
        """Record a call's outcome, and return what it counts as."""
        if isinstance(outcome, Vote):
            for fault in reversed(self._binding):
                if _changes_answer(fault, outcome):
                    return replace(fault, remedy="none")
        elif outcome.remedy == "ask_again":
            self._unusable += 1
            self.rejected = outcome
            if outcome.binds_later_replies:
                self._binding += (outcome,)
        return outcome


def _changes_answer(rejected: Fault, vote: Vote) -> bool:
    """Counting such a vote would reward an agent whose text makes a judge misquote.

    A fail helps it under `not`, a lower level under `<` or a penalty, and a higher level anywhere else.
    """
    return vote.verdict == "fail" or (vote.verdict == "level" and vote.level != rejected.rejected_level)
