"""A vote cache that lasts as long as its judge."""

from rubric.model.vote import Vote


class MemoryVoteCache:
    """Has the methods of `VoteCache`. It is for a judge whose key cannot cover all that a vote depends on."""

    def __init__(self) -> None:
        self._votes: dict[str, Vote] = {}

    def get(self, key: str) -> Vote | None:
        return self._votes.get(key)

    def add(self, key: str, vote: Vote) -> Vote:
        return self._votes.setdefault(key, vote)

    def get_outvoted(self, key: str) -> Vote | None:
        return self._votes.get(f"outvoted {key}")

    def add_outvoted(self, key: str, vote: Vote) -> None:
        self.add(f"outvoted {key}", vote)

    def open(self) -> None:
        """Do nothing: there is no file."""

    def close(self) -> None:
        """Do nothing: the votes are kept for the judge's next call."""
