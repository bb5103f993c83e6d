"""Hides known secret values in text, also where they are escaped, in another case or cut short."""

import json
import re
import shlex
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import quote, quote_plus

from rubric.support.jsontext import Json
from rubric.support.redaction import REDACTED, redact, rewrite
from rubric.support.secrets.assignments import assignments
from rubric.support.secrets.names import holds_a_secret

# A shorter value is hidden only as a whole word.
_MIN_LENGTH_INSIDE_WORDS = 6
_MIN_FRAGMENT_LENGTH = 4
# No excerpt is longer.
_MAX_FRAGMENT_LENGTH = 600
_MAX_SEARCHES_PER_TEXT = 200
_CUT = re.compile(r"…|\.\.\.")
_PLACEHOLDER = re.compile(re.escape(REDACTED))

_Span = tuple[int, int]


class Secrets:
    """Values to hide. It is false only if no secret was found, so that there is no need to call `hide`."""

    def __init__(self, values: Iterable[str]) -> None:
        self.values = frozenset(values)

    def __bool__(self) -> bool:
        return self is not NO_SECRETS

    def including(self, values: frozenset[str]) -> "Secrets":
        return self if values <= self.values else Secrets(self.values | values)

    def hide(self, text: str) -> str:
        """The text without these values, and without any other that appears beside a secret name."""
        if not self:
            return text
        return _replace(text, [*self._spans(text), *((each.start, each.end) for each in assignments(text))])

    def hide_values(self, text: str) -> str:
        """The text without these values. For source code, where an expression may follow a secret name."""
        return _replace(text, list(self._spans(text)))

    def hide_in(self, data: Json) -> Json:
        """A copy of JSON data with `hide` applied to its text, and without the values of secret names."""
        return rewrite(data, self.hide, self.hide_values, holds_a_secret) if self else data

    def found_in(self, text: str) -> frozenset[str]:
        """The values that the text contains, whole or cut short."""
        folded = _fold(text)
        pieces = {folded[start:end] for start, end in self._spans(text)}
        whole, cut = pieces & self._forms.keys(), pieces - self._forms.keys()
        forms = [*whole, *(form for piece in cut for form in self._forms if piece in form)]
        return frozenset(self._forms[form] for form in forms)

    def _spans(self, text: str) -> Iterator[_Span]:
        if not self.values:
            return
        folded = _fold(text)
        for form in self._candidates(folded):
            start = folded.find(form)
            while start >= 0:
                end = start + len(form)
                if len(form) >= _MIN_LENGTH_INSIDE_WORDS or _is_whole_word(folded, start, end):
                    yield start, end
                start = folded.find(form, end)
        for cut in _CUT.finditer(folded):
            start, end = cut.span()
            before = folded[max(0, start - self._reach) : start]
            after = folded[end : end + self._reach]
            if length := _longest_opening(before, self._sorted_forms):
                yield start - length, start
            if length := _longest_opening(after[::-1], self._sorted_reversed_forms):
                yield end, end + length

    def _candidates(self, folded: str) -> Iterable[str]:
        """The forms to search for. With many, those whose end is in the text, so that time stays linear."""
        if len(self._forms) <= _MAX_SEARCHES_PER_TEXT:
            return self._forms
        pieces = {
            folded[at : at + size] for size in self._piece_sizes for at in range(len(folded) - size + 1)
        }
        return [form for piece in pieces & self._by_piece.keys() for form in self._by_piece[piece]]

    @cached_property
    def _forms(self) -> dict[str, str]:
        """Each spelling, folded, with the value that it spells."""
        return {_fold(form): value for value in sorted(self.values) for form in _spellings(value)}

    @cached_property
    def _by_piece(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for form in self._forms:
            index.setdefault(form[-32:] if len(form) >= 32 else form, []).append(form)
        return index

    @cached_property
    def _piece_sizes(self) -> set[int]:
        return set(map(len, self._by_piece))

    @cached_property
    def _reach(self) -> int:
        return min(_MAX_FRAGMENT_LENGTH, max(map(len, self._forms)))

    @cached_property
    def _sorted_forms(self) -> list[str]:
        return sorted(self._forms)

    @cached_property
    def _sorted_reversed_forms(self) -> list[str]:
        return sorted(form[::-1] for form in self._forms)


NO_SECRETS = Secrets(())


def _spellings(value: str) -> set[str]:
    spellings = {value, " ".join(value.split()), repr(value)[1:-1], quote(value, "", errors="replace")}
    spellings |= {quote_plus(value, errors="replace"), shlex.quote(value).removeprefix("'").removesuffix("'")}
    spellings.add(value.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t"))
    for is_ascii in (False, True):
        once = json.dumps(value, ensure_ascii=is_ascii)[1:-1]
        spellings |= {once, json.dumps(once, ensure_ascii=False)[1:-1]}
    # An excerpt has already lost any part of the value that has the shape of a key.
    return (spellings | {redact(value)}) - {REDACTED}


def _fold(text: str) -> str:
    """Lower case, with every character still in its place."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _is_whole_word(text: str, start: int, end: int) -> bool:
    follows_word = text[start - 1 : start].isalnum() and text[start - 2 : start - 1] != "\\"
    return not (follows_word or text[end : end + 1].isalnum())


def _longest_opening(text: str, forms: list[str]) -> int:
    """The length of the longest ending of the text that one of the sorted forms starts with, or 0."""
    for start in range(len(text) - _MIN_FRAGMENT_LENGTH + 1):
        index = bisect_left(forms, fragment := text[start:])
        if index < len(forms) and forms[index].startswith(fragment):
            return len(fragment)
    return 0


def _replace(text: str, spans: list[_Span]) -> str:
    """Spans that overlap each other or an earlier placeholder become one, so hiding twice changes nothing."""
    if not spans:
        return text
    parts: list[str] = []
    position = 0
    for start, end in sorted([*spans, *(match.span() for match in _PLACEHOLDER.finditer(text))]):
        if start >= position:
            parts += (text[position:start], REDACTED)
        position = max(position, end)
    return "".join(parts) + text[position:]
