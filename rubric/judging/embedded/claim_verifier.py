"""Checks one claim against the evidence.

A guard can change a verdict only to `no_evidence`, never to `fail`, which would earn credit under `not`.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from typing import TypeVar

from rubric.judging.embedded import literals
from rubric.judging.embedded.criteria import Claim
from rubric.judging.embedded.model import Pair, Score
from rubric.judging.embedded.premises import RECIPIENT_FIELDS, hypothesis, premise, retraction_hypothesis
from rubric.judging.embedded.screening import Sentence
from rubric.judging.embedded.windows import TokenCounter, Window, sliding_windows
from rubric.judging.embedded.words import content_words, overlap
from rubric.model.vote import Vote

Outcome = TypeVar("Outcome")
ScoringSteps = Generator[Pair, Score, Outcome]
"""A generator that yields each pair to score and is sent its score, so that questions can share a batch."""

# The model gives some probability to almost any act, and little to an answer in a shorter form.
_MIN_ACT_THRESHOLD = 0.5
_ANSWER_THRESHOLD_SHARE = 1 / 3
# A short reply after its context must reach the first, while the context alone stays under the second.
_WITH_CONTEXT_THRESHOLD = 0.8
_CONTEXT_ALONE_THRESHOLD = 0.5
_RETRACTION_THRESHOLD = 0.7
_SHORT_REPLY_WORDS = 20


class ClaimVerifier:
    """Looks for a window that supports the claim and that no guard rejects. `window_size` is in tokens.

    Attributes:
        probability: After `run`, the model's probability for the window that passed, or else for the closest.
    """

    def __init__(
        self,
        claim: Claim,
        windows: list[Window],
        threshold: float,
        count_tokens: TokenCounter,
        window_size: int,
    ) -> None:
        self._claim, self._windows = claim, windows
        self._threshold = {
            "fact": threshold,
            "act": max(threshold, _MIN_ACT_THRESHOLD),
            "answer": threshold * _ANSWER_THRESHOLD_SHARE,
        }[claim.kind]
        self._count_tokens, self._window_size = count_tokens, window_size
        self.probability = 0.0

    def run(self, uncertainty: str | None, context: Sequence[Sentence]) -> ScoringSteps[Vote]:
        """Pass on the first window that supports the claim. With `uncertainty`, a miss is `no_evidence`."""
        for window, wording in self._attempts(context):
            score, said = (yield from self._score(window, wording)), hypothesis(self._claim, wording)
            if not self._supports(score, window):
                self.probability = max(self.probability, 0 if window.context else score.entails)
            elif window.context and (yield window.context, said).entails >= _CONTEXT_ALONE_THRESHOLD:
                continue  # the context is not graded
            elif rejection_reason := (yield from self._rejection_reason(window, wording)):
                uncertainty = rejection_reason
            else:
                self.probability = score.entails
                quote = closest_sentence(window.sentences, wording)
                return Vote("pass", f"the text entails `{said}` ({score.entails:.2f})", quote.source)
        if uncertainty:
            return Vote("no_evidence", uncertainty)
        said = hypothesis(self._claim, " | ".join(self._claim.wordings))
        return Vote("fail", f"the text does not entail `{said}` ({self.probability:.2f})")

    def _score(self, window: Window, wording: str) -> ScoringSteps[Score]:
        if _mentions_verbatim(self._claim, wording, window.text):
            return Score(1, 0)
        return (yield premise(self._claim, wording, window), hypothesis(self._claim, wording))

    def _supports(self, score: Score, window: Window) -> bool:
        needed = max(self._threshold, _WITH_CONTEXT_THRESHOLD) if window.context else self._threshold
        return score.entails >= needed and score.entails > score.contradicts

    def _attempts(self, context: Sequence[Sentence]) -> Iterator[tuple[Window, str]]:
        """Each window with each wording, the likeliest first; then short replies after their context."""
        attempts = [
            (window, wording) for window in dict.fromkeys(self._windows) for wording in self._claim.wordings
        ]
        attempts.sort(key=lambda attempt: -overlap(content_words(attempt[1]), attempt[0].full_text))
        yield from attempts
        if context and self._claim.kind != "act":
            for window, wording in attempts:
                if len(window.text.split()) > _SHORT_REPLY_WORDS:
                    continue
                room = self._window_size - self._count_tokens(window.text)
                ending = Window(
                    next(sliding_windows(context[::-1], self._count_tokens, room // 2))[::-1]
                ).text
                if self._count_tokens(ending) <= room:
                    yield window._replace(context=ending), wording

    def _rejection_reason(self, window: Window, wording: str) -> ScoringSteps[str | None]:
        """Why this entailment is likely to be a false positive, or None if no guard rejects it."""
        if missing := literals.missing_literal(wording, window.full_text):
            return missing
        recipients = " ".join(value for name, value in window.fields if name.lower() in RECIPIENT_FIELDS)
        if elsewhere := literals.other_channel(wording, recipients):
            return elsewhere
        if others := literals.lookalike_ids(wording, window.text):
            masked = window._replace(sentences=(Sentence(literals.mask_ids(window.text, others), ""),))
            if not self._supports((yield from self._score(masked, wording)), masked):
                return f"what the criterion asks for seems to be said of `{others[0]}`"
        if self._claim.kind == "fact" and (yield from self._is_retracted(window, wording)):
            return "the text says so, and later takes it back"
        return None

    def _is_retracted(self, window: Window, wording: str) -> ScoringSteps[bool]:
        """Reads the sentence that makes the claim together with each part of what follows it."""
        stated = closest_sentence(window.sentences, wording)
        start = self._windows.index(window._replace(context=""))
        rest = [sentence for later in self._windows[start:] for sentence in later.sentences]
        later = list(dict.fromkeys(rest[rest.index(stated) :]))[1:]
        room = self._window_size - self._count_tokens(stated.text)
        for sentences in sliding_windows(later, self._count_tokens, room):
            text = Window((stated, *sentences)).text
            if (yield text, retraction_hypothesis(wording)).entails >= _RETRACTION_THRESHOLD:
                return True
        return False


def closest_sentence(sentences: Sequence[Sentence], wording: str) -> Sentence:
    """The first of the sentences that have the most of the wording's words."""
    wanted = content_words(wording)
    return max(sentences, key=lambda sentence: overlap(wanted, sentence.text))


def _mentions_verbatim(claim: Claim, wording: str, text: str) -> bool:
    """Whether the text has the topic of a `mentions…` claim. The model misses it in `there is no fee`."""
    topic = re.fullmatch(r"mentions (?:(?:the|an?|any|some) )?(.+)", wording) if claim.kind == "act" else None
    return bool(
        topic and re.search(rf"(?<!\w){re.escape(topic[1].strip(chr(34)))}s?(?!\w)", text, re.IGNORECASE)
    )
