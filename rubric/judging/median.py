"""Counts the votes on a question with levels. Levels are numbered from 1 to `top`.

The median is that of all the votes asked for. A vote that has no level could have had any, so it widens the
median to a range and moves it in neither direction.
"""

from collections.abc import Sequence

from rubric.model.vote import Vote


def cast_levels(votes: Sequence[Vote], top: int) -> list[int]:
    """The levels of the valid votes, in order. A stored vote may have been edited, so each is checked."""
    return [vote.level for vote in votes if vote.verdict == "level" and vote.level and 1 <= vote.level <= top]


def median_range(votes: Sequence[Vote], asked: int, top: int) -> tuple[int, int]:
    """The lowest and the highest level that the median can have."""
    levels = sorted(cast_levels(votes[:asked], top))
    needed = asked // 2 + 1
    return (1, top) if len(levels) < needed else (levels[-needed], levels[needed - 1])


def level_votes_still_needed(votes: Sequence[Vote], asked: int, top: int) -> int:
    """A lower bound on the further votes to request; 0 once the outcome cannot change."""
    extremes = (Vote("level", level=1), Vote("level", level=top), Vote("no_evidence"))
    remaining = asked - len(votes)
    if len({_outcome([*votes, *[vote] * remaining], asked, top) for vote in extremes}) == 1:
        return 0
    # The median settles at a level only once more than half of the votes can be on each side of it.
    levels = cast_levels(votes, top)
    on_both_sides = max(
        (
            min(sum(other <= level for other in levels), sum(other >= level for other in levels))
            for level in levels
        ),
        default=0,
    )
    return max(1, asked // 2 + 1 - on_both_sides - (len(votes) - len(levels)))


def _outcome(votes: Sequence[Vote], asked: int, top: int) -> tuple[int, int] | None:
    has_no_evidence = 2 * sum(vote.verdict == "no_evidence" for vote in votes) > asked
    return None if has_no_evidence else median_range(votes, asked, top)
