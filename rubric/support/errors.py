"""The exception for user errors, and hints for misspelt names."""

from collections.abc import Iterable


class RubricError(Exception):
    """Bad usage, a bad rubric or a bad file. The command line prints it and exits with 2.

    Args:
        message: What is wrong, in one lower-case line.
        help: How to fix it.
    """

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message, help)
        self.message = message
        self.help = help

    def __str__(self) -> str:
        return f"{self.message}\n  = help: {self.help}" if self.help else self.message


def nearest(word: str, known: Iterable[str], min_similarity: float = 0.6) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in sorted(known)}
    close = get_close_matches(word.casefold(), by_folded, n=1, cutoff=min_similarity)
    return by_folded[close[0]] if close else None


def suggest(word: str, known: Iterable[str]) -> str | None:
    """A help line for a word that is not among the known ones."""
    names = sorted(known)
    if close := nearest(word, names):
        return f"did you mean `{close}`?"
    return "expected one of " + ", ".join(f"`{name}`" for name in names[:20]) if names else None
