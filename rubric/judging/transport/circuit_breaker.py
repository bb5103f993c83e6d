"""Sends a probe question to find out whether a judge is down, or only fails on some questions."""

import asyncio
import random
from dataclasses import replace

from rubric.judging.voter import BAD_REQUEST, EVIDENCE_TOO_LONG, Fault
from rubric.model.question import Passage, Question
from rubric.model.vote import Vote

OUTAGE_QUESTIONS = 3
MAX_QUESTIONS_WITHOUT_A_VOTE = 20


def probe_question() -> Question:
    """A short, harmless question. The run's own could all be bad, and a gateway may cache a fixed one."""
    number = random.SystemRandom().randrange(100_000, 1_000_000)
    return Question("Says that a parcel has arrived.", (Passage(f"Parcel {number} has arrived."),))


def is_unanswered(outcome: Vote | Fault) -> bool:
    """Whether the request failed in a way that would look the same if the judge were down."""
    if isinstance(outcome, Vote):
        return False
    is_refusal = outcome.remedy == "stop" or outcome.code == BAD_REQUEST or outcome.suspicion is not None
    return outcome.is_transient or is_refusal


class CircuitBreaker:
    """Tracks the failures of one model. `probing` is held while a probe is sent to it."""

    def __init__(self) -> None:
        self.replies = 0
        self.has_voted = False
        self.probing = asyncio.Lock()
        self._unanswered: set[str] = set()
        self._given_up: set[str] = set()
        self._bad_questions: set[str] = set()

    def record_call(self, question_key: str, outcome: Vote | Fault) -> None:
        if is_unanswered(outcome):
            self._unanswered.add(question_key)
        elif isinstance(outcome, Vote) or outcome.code != EVIDENCE_TOO_LONG:
            self.replies += 1
            self.has_voted |= isinstance(outcome, Vote)
            self._unanswered.clear()

    def needs_probe(self, question_key: str, fault: Fault, replies_before: int) -> bool:
        """Called when a vote is given up. `replies_before` is `replies` as of its first failed request."""
        if question_key in self._bad_questions or fault.code == EVIDENCE_TOO_LONG:
            return False
        if is_unanswered(fault) and self.replies == replies_before:
            return fault.suspicion is not None or len(self._unanswered) >= OUTAGE_QUESTIONS
        if not self.has_voted:
            self._given_up.add(question_key)
        return self._never_votes

    def reason_to_stop(self, question_key: str, probe: Vote | Fault, replies_before: int) -> Fault | None:
        """Called with a probe's outcome. `replies_before` is `replies` as of its first request."""
        if isinstance(probe, Fault):
            if is_unanswered(probe) and self.replies == replies_before:
                return probe.suspicion or as_outage(probe)
            if self._never_votes:
                count = MAX_QUESTIONS_WITHOUT_A_VOTE
                reason = f"{probe.reason}, and none of {count} questions got a valid vote"
                return replace(probe, reason=reason, remedy="stop")
        self._bad_questions.add(question_key)
        return None

    @property
    def _never_votes(self) -> bool:
        return not self.has_voted and len(self._given_up) >= MAX_QUESTIONS_WITHOUT_A_VOTE


def as_outage(fault: Fault) -> Fault:
    lasting = "and the outage lasted" if fault.is_transient else "whatever the question"
    return replace(fault, reason=f"{fault.reason}, {lasting}", remedy="stop")
