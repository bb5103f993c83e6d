"""The failed attempts at one vote. They are stored, because each round of a batch is a separate run."""

from dataclasses import dataclass

from rubric.judging.transport.reply_history import ReplyHistory
from rubric.judging.voter import Fault


@dataclass(frozen=True, slots=True)
class VoteAttempts:
    faults: tuple[Fault, ...]

    def history(self) -> ReplyHistory:
        history = ReplyHistory()
        for fault in self.faults:
            history.add(fault)
        return history

    @property
    def is_closed(self) -> bool:
        """Whether the vote has failed: it had too many unusable replies, or one changed a rejected answer."""
        return self.history().exhausted or any(
            fault.binds_later_replies and fault.remedy == "none" for fault in self.faults
        )

    def is_out_of_retries(self, retries: int) -> bool:
        if not self.faults:
            return False
        last, transient = self.faults[-1], sum(fault.is_transient for fault in self.faults)
        return last.remedy == "none" or (last.is_transient and transient > retries)
