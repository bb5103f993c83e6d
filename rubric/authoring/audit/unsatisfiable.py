"""Finds sets of formulas that are unsatisfiable together, even if no two of them conflict."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import TypeVar

from rubric.authoring.audit.formulas import (
    TRUE,
    Disjunction,
    Exists,
    Formula,
    Negation,
    Predicate,
    conflict,
    conjuncts,
    every,
    implies,
    is_substream,
    negated,
)

Key = TypeVar("Key", bound=Hashable)

_TWO_FINAL_REPLIES = Exists("final", TRUE, 2)


def minimal_unsatisfiable_subset(formulas: Mapping[Key, Formula]) -> list[Key]:
    """The keys of a minimal unsatisfiable subset. Empty if none can be proved."""
    if not _is_unsatisfiable(every(formulas.values())):
        return []
    kept = dict(formulas)
    for key in formulas:
        if _is_unsatisfiable(every(formula for other, formula in kept.items() if other != key)):
            del kept[key]
    return list(kept)


@lru_cache(maxsize=1 << 10)
def _is_unsatisfiable(formula: Formula) -> bool:
    known = _consequences(formula)
    if known is None:
        return True
    requirements = [part for part in known if isinstance(part, Exists)]
    limits = [part.inner for part in known if isinstance(part, Negation) and isinstance(part.inner, Exists)]
    bans = [limit for limit in limits if limit.least == 1]
    caps = [_TWO_FINAL_REPLIES, *(limit for limit in limits if limit.least > 1)]
    return any(_is_banned(requirement, bans) for requirement in requirements) or any(
        _exceeds_cap(requirements, cap) for cap in caps
    )


def _consequences(formula: Formula) -> list[Formula] | None:
    """What must be true, by unit propagation through the disjunctions. None if there is a conflict."""
    known: list[Formula] = []
    choices: list[list[Formula]] = []
    waiting = list(conjuncts(formula))
    while waiting:
        part = waiting.pop()
        if isinstance(part, Disjunction):
            choices.append(list(part.parts))
        elif any(conflict(part, other) for other in known):
            return None
        else:
            known.append(part)
            waiting += conjuncts(part.entails) if isinstance(part, Predicate) and part.entails else ()
        if not waiting:
            choices = [[o for o in options if not any(conflict(o, k) for k in known)] for options in choices]
            if not all(choices):
                return None
            waiting = [part for options in choices if len(options) == 1 for part in conjuncts(options[0])]
            choices = [options for options in choices if len(options) > 1]
    return known


def _is_banned(requirement: Exists, bans: list[Exists]) -> bool:
    """Whether every event that would meet the requirement breaks one of the negative checks."""
    avoided = [negated(ban.condition) for ban in bans if is_substream(requirement.stream, ban.stream)]
    return _consequences(every([requirement.condition, *avoided])) is None


def _exceeds_cap(requirements: list[Exists], cap: Exists) -> bool:
    """Whether mutually exclusive requirements together take more events than the cap allows."""
    exclusive: list[Exists] = []
    for requirement in requirements:
        is_counted = is_substream(requirement.stream, cap.stream) and implies(
            requirement.condition, cap.condition
        )
        # A requirement that any event meets conflicts with no other, and would keep them all out.
        is_specific = is_counted and not implies(cap.condition, requirement.condition)
        if is_specific and all(conflict(requirement.condition, other.condition) for other in exclusive):
            exclusive.append(requirement)
    return sum(requirement.least for requirement in exclusive) >= cap.least
