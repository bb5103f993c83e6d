"""The levels of a question: what makes a valid list of them, and how one is shown."""

from collections.abc import Sequence

DEFAULT_LEVELS = ("no", "partly", "yes")


def fold_level(name: str) -> str:
    """The form in which the names of levels are compared."""
    return " ".join(name.casefold().split())


def levels_problem(levels: object) -> str | None:
    """Why this is not a list of levels, or None if it is one."""
    if not isinstance(levels, list) or not all(isinstance(level, str) for level in levels):
        return "`levels` must be a list of texts"
    if len(levels) < 2:
        return "`levels` needs at least two levels"
    names = list(map(fold_level, levels))
    if not all(names):
        return "`levels` has a blank level"
    return "`levels` has the same level twice" if len(set(names)) < len(names) else None


def describe_level(level: int, levels: Sequence[str]) -> str:
    """For example, `level 2 of 3 (partly)`."""
    if not 1 <= level <= len(levels):
        return f"level {level}"
    return f"level {level} of {len(levels)} ({levels[level - 1]})"
