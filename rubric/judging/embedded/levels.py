"""Turns the verdicts on a criterion's claims into a level. The model never reads the levels' names."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rubric.model.vote import Vote


class ClaimVote(NamedTuple):
    """The vote on one claim, and the model's probability that the claim is true."""

    vote: Vote
    probability: float


def level_vote(claims: Sequence[ClaimVote], top: int) -> Vote:
    """The level nearest to the claims' mean probability, in which a claim that failed counts as 0.

    A criterion that passes is above the lowest level, and one that fails is below the highest.
    """
    votes = [claim.vote for claim in claims]
    if guarded := [vote for vote in votes if vote.verdict == "no_evidence"]:
        return guarded[0]
    passed = [claim for claim in claims if claim.vote.verdict == "pass"]
    mean = sum(claim.probability for claim in passed) / len(claims)
    nearest = 1 + math.floor(mean * (top - 1) + 0.5)
    level = max(nearest, 2) if len(passed) == len(claims) else min(nearest, top - 1)
    reason = "; ".join(vote.reason for vote in votes)
    return Vote("level", reason, passed[0].vote.quote if passed else "", level=level)
