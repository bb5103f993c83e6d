"""Shortens long model names to the parts in which they differ."""

import re
from collections.abc import Iterable
from itertools import takewhile

MAX_NAME_LENGTH = 28
_MIN_SAVING = 6
_WORD_START = re.compile(r"(?<=[-_/:@ ])")


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Map each name to a form that no other has. Long names lose the start and end that they share."""
    short = {name: name for name in names}
    long = {name: _WORD_START.split(name) for name in short if len(name) > MAX_NAME_LENGTH}
    if len(long) < 2:
        return short
    # The last shared word stays, so that `step-2000` does not become `2000`.
    start = _count_to_drop(_shared_start(list(long.values()))[:-1])
    end = _count_to_drop(_shared_start([words[start:][::-1] for words in long.values()]))
    shortened = {
        name: "…" * (start > 0) + "".join(words[start : len(words) - end]) + "…" * (end > 0)
        for name, words in long.items()
    }
    return short if short.keys() & shortened.values() else short | shortened


def _shared_start(names: list[list[str]]) -> list[str]:
    columns = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    return [words[0] for words in columns]


def _count_to_drop(words: list[str]) -> int:
    return len(words) if len("".join(words)) >= _MIN_SAVING else 0
