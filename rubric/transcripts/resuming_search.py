"""Looks for copies of what a conversation holds, which mostly come in the conversation's own order."""

from contextlib import suppress
from typing import Any


class ResumingSearch:
    """`in` for a text or a list. It starts where the last item was found, so items in order take one pass."""

    def __init__(self, sequence: str | bytearray | list[Any]) -> None:
        self._sequence: Any = sequence
        self._at = 0

    def __contains__(self, item: object) -> bool:
        for start in (self._at, 0) if self._at else (0,):
            with suppress(ValueError):
                self._at = self._sequence.index(item, start)
                return True
        return False
