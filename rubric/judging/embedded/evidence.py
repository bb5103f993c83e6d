"""Screens a question's evidence, and lays it out in windows that fit the model beside a hypothesis."""

from collections.abc import Iterable
from itertools import groupby

from rubric.judging.embedded.criteria import Claim, Criterion
from rubric.judging.embedded.premises import relevant_fields
from rubric.judging.embedded.screening import Sentence, screen
from rubric.judging.embedded.windows import TokenCounter, Window, sliding_windows, split_long_sentences
from rubric.judging.voter import Fault
from rubric.model.question import Passage

CRITERION_TOO_LONG = Fault("criterion_too_long", "the criterion is too long for the embedded judge")
# For the fixed words of a premise or a hypothesis.
_TEMPLATE_TOKENS = 24
_MIN_WINDOW_TOKENS = 32
_MAX_FIELD_TOKENS = 48


def window_size(
    hypotheses: Iterable[str], largest: int, count_tokens: TokenCounter, capacity: int
) -> int | None:
    """The tokens of evidence that fit beside any of the hypotheses, or None if those are too few."""
    room = capacity - max(map(count_tokens, hypotheses)) - _TEMPLATE_TOKENS - _MAX_FIELD_TOKENS
    return min(largest, room) if room >= _MIN_WINDOW_TOKENS else None


class Evidence:
    """The sentences that the model may read.

    Attributes:
        uncertainty: Why a claim that these sentences do not support might still be true of the whole text.
    """

    def __init__(self, passages: Iterable[Passage], criterion: Criterion) -> None:
        self._criterion = criterion
        self._screened = [(screen(passage.text, criterion), passage) for passage in passages]
        self.uncertainty = next((text.uncertainty for text, _ in self._screened if text.uncertainty), None)

    @property
    def sentences(self) -> list[Sentence]:
        return [sentence for text, _ in self._screened for sentence in text.kept]

    def windows(self, claim: Claim, count_tokens: TokenCounter, size: int) -> list[Window]:
        """Neighbouring values are read together, unless they differ in a field that the claim could mean."""
        values = [
            (relevant_fields(passage, claim, self._criterion, count_tokens, _MAX_FIELD_TOKENS), text.kept)
            for text, passage in self._screened
        ]
        windows = []
        for fields, group in groupby(values, key=lambda value: value[0]):
            sentences = [sentence for _, kept in group for sentence in kept]
            # Half a window, so that any two sentences fit in one.
            pieces = split_long_sentences(sentences, count_tokens, size // 2)
            windows += [Window(each, fields) for each in sliding_windows(pieces, count_tokens, size)]
        return windows
