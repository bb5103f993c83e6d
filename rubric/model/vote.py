"""One answer of the judge to one question."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from rubric.model.fields import always_written, described
from rubric.model.levels import describe_level

Verdict = Literal["pass", "fail", "no_evidence", "error", "level"]


class Vote(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A vote, as results, votes files and the cache store it. A failed vote has the verdict `error`."""

    verdict: Verdict
    reason: str = always_written("")
    quote: str = always_written("")
    code: Annotated[str | None, described("Why the vote failed.")] = None
    model: Annotated[str | None, described("The member of a panel that the vote came from.")] = None
    level: Annotated[int | None, described("For the verdict `level`, the level, counting from 1.")] = None

    def compact(self) -> dict[str, str | int]:
        """The fields that are not empty, which are all that votes files and the cache hold."""
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value}


def describe_answer(verdict: str, level: int | None, levels: Sequence[str]) -> str:
    """A vote's or a judgement's answer in words: `pass`, `no evidence` or `level 2 of 3 (partly)`."""
    return verdict.replace("_", " ") if level is None else describe_level(level, levels)
