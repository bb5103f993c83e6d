"""Splits evidence of any length into overlapping windows that fit the model's input."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rubric.judging.embedded.screening import Sentence
from rubric.judging.embedded.words import normalize_text

TokenCounter = Callable[[str], int]


class Window(NamedTuple):
    """Sentences that are scored together, with their event's `fields` and any `context` to put first."""

    sentences: tuple[Sentence, ...]
    fields: tuple[tuple[str, str], ...] = ()
    context: str = ""

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    @property
    def full_text(self) -> str:
        return " ".join([self.context, *(value for _, value in self.fields), self.text])


def split_long_sentences(
    sentences: Sequence[Sentence], count_tokens: TokenCounter, size: int
) -> list[Sentence]:
    """Split each sentence of more than `size` tokens into pieces, and keep the others."""
    return [
        piece
        for sentence in sentences
        for piece in (
            [sentence]
            if count_tokens(sentence.text) <= size
            else _split_sentence(sentence.source, count_tokens, size // 4)
        )
    ]


def _split_sentence(source: str, count_tokens: TokenCounter, size: int) -> Iterator[Sentence]:
    text, middle = normalize_text(source), len(source) // 2
    if len(source) < 2 or count_tokens(text) <= size:
        yield Sentence(text, source)
        return
    space = source.rfind(" ", middle // 2 + 1, middle + 1)
    cut = space if space > 0 else middle
    for half in (source[:cut], source[cut:]):
        if half.strip():
            yield from _split_sentence(half.strip(), count_tokens, size)


def sliding_windows(
    sentences: Sequence[Sentence], count_tokens: TokenCounter, size: int
) -> Iterator[tuple[Sentence, ...]]:
    """Group sentences into windows of up to `size` tokens, which overlap by one sentence where it fits."""
    sizes = [count_tokens(sentence.text) for sentence in sentences]
    start = 0
    while start < len(sentences):
        end, used = start + 1, sizes[start]
        while end < len(sentences) and used + sizes[end] <= size:
            used, end = used + sizes[end], end + 1
        yield tuple(sentences[start:end])
        shares_one = start + 1 < end < len(sentences) and sizes[end - 1] + sizes[end] <= size
        start = end - 1 if shares_one else end
