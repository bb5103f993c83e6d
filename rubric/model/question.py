"""What a semantic check asks the judge."""

from typing import NamedTuple


class Passage(NamedTuple):
    """One value, with its event's other short fields (channel, recipient, path) as name and text."""

    text: str
    fields: tuple[tuple[str, str], ...] = ()


class Question(NamedTuple):
    """Only `evidence` is graded. It is never empty, and no passage in it is blank.

    With `levels`, lowest first, the judge chooses one of them. Without, it says `pass` or `fail`.

    `secrets` are values in the question's text that its episode names as secret elsewhere. The judge is sent
    them, but they are not stored. They are no part of the question's key or of a cache key.

    `template` is the criterion before facts were filled in, if any were. It is no part of those keys either.
    """

    criterion: str
    evidence: tuple[Passage, ...]
    context: tuple[Passage, ...] = ()
    quote: bool = False
    votes: int | None = None
    secrets: frozenset[str] = frozenset()
    levels: tuple[str, ...] = ()
    template: str = ""
