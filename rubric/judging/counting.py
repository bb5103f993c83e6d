"""Counts votes: the leading verdict, and how many more votes are needed.

`top` is the number of the question's levels, and 0 for a question that passes or fails.
"""

from collections.abc import Sequence

from rubric.judging.median import cast_levels, level_votes_still_needed, median_range
from rubric.model.vote import Verdict, Vote

DEFAULT_VOTES = 3
NO_MAJORITY = "no_majority"
VOTE_MISSING = "vote_missing"
BATCH_PENDING = "batch_pending"


def leading_verdict(votes: Sequence[Vote]) -> tuple[Verdict, int]:
    """Of `pass`, `fail` and `no_evidence`, the verdict with the most votes, and how many it has."""
    verdicts = [vote.verdict for vote in votes]
    best: Verdict = "error"
    most = 0
    for verdict in verdicts:
        if verdict not in ("error", "level") and (count := verdicts.count(verdict)) > most:
            best, most = verdict, count
    return best, most


def votes_still_needed(votes: Sequence[Vote], asked: int, top: int = 0) -> int:
    """The minimum number of further votes to request; 0 once the outcome cannot change.

    Requesting that many at once costs no more than requesting them one by one, and gives the same votes.
    """
    if top:
        return level_votes_still_needed(votes, asked, top)
    to_majority = asked // 2 + 1 - leading_verdict(votes)[1]
    spare = asked - len(votes) - to_majority
    return max(0, min(to_majority, spare + 1))


def deciding_votes(votes: Sequence[Vote], asked: int, top: int = 0) -> Sequence[Vote] | None:
    """The first votes, up to the one after which the outcome cannot change. None if there are too few."""
    used = 0
    while needed := votes_still_needed(votes[:used], asked, top):
        used += needed
        if used > len(votes):
            return None
    return votes[:used]


def majority(votes: Sequence[Vote], asked: int, top: int = 0) -> Verdict | None:
    """The verdict of more than half of the first `asked` votes, if there is one.

    With levels, it is `level` if the median is certain.
    """
    verdict, count = leading_verdict(votes[:asked])
    if 2 * count > asked and (not top or verdict == "no_evidence"):
        return verdict
    return "level" if top and median_level(votes, asked, top) else None


def median_level(votes: Sequence[Vote], asked: int, top: int) -> int | None:
    """The median of the first `asked` votes, if the question has levels and the median is certain."""
    low, high = median_range(votes, asked, top)
    return low if low == high else None


def calls_due(known: Sequence[Vote | None], top: int = 0) -> list[int]:
    """The indices of the missing votes that are needed in any case. None marks a missing vote."""
    votes: list[Vote] = []
    while needed := votes_still_needed(votes, len(known), top):
        indices = range(len(votes), len(votes) + needed)
        if missing := [index for index in indices if known[index] is None]:
            return missing
        votes += filter(None, known[indices.start : indices.stop])
    return []


def calls_at_best(known: Sequence[Vote | None], top: int = 0) -> list[int]:
    """The indices of the votes to request if all new votes agree. In `known`, None marks a missing vote."""
    guesses = [Vote("pass"), Vote("fail")]
    if top:
        guesses = [
            Vote("level", level=level) for level in sorted({1, *cast_levels([*filter(None, known)], top)})
        ]
    return min((_calls_if_all_vote(known, guess, top) for guess in (*guesses, Vote("no_evidence"))), key=len)


def calls_at_worst(known: Sequence[Vote | None], top: int = 0) -> list[int]:
    """The indices of all missing votes, or none if the known votes already decide the outcome."""
    missing = [index for index, vote in enumerate(known) if vote is None]
    return missing if calls_at_best(known, top) else []


def _calls_if_all_vote(known: Sequence[Vote | None], guess: Vote, top: int) -> list[int]:
    votes: list[Vote] = []
    while votes_still_needed(votes, len(known), top):
        votes.append(known[len(votes)] or guess)
    return [index for index in range(len(votes)) if known[index] is None]
