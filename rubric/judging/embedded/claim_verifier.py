"""Checks one claim against the evidence.

A guard can change a verdict only to `no_evidence`, never to `fail`, which would earn credit under `not`.
"""

from collections.abc import Generator, Iterator, Sequence
from typing import TypeVar

from rubric.judging.embedded import false_positive_guards, literals
from rubric.judging.embedded.criteria import Claim
from rubric.judging.embedded.model import Pair, Score
from rubric.judging.embedded.premises import hypothesis, premise
from rubric.judging.embedded.screening import Sentence
from rubric.judging.embedded.windows import TokenCounter, Window, key_sentences
from rubric.judging.embedded.words import content_words, overlap
from rubric.model.vote import Vote

Outcome = TypeVar("Outcome")
ScoringSteps = Generator[Pair, Score, Outcome]
"""A generator that yields each pair to score and is sent its score, so that questions can share a batch."""

_HIGH_CONFIDENCE = 0.9
_EXCERPT_THRESHOLD = 0.8
"""The threshold for sentences that are scored without their neighbours."""
_MIN_ACT_THRESHOLD = 0.4
"""The lowest threshold for an `act` claim, since the model gives some probability to almost any act."""
_RESCORE_THRESHOLD = 0.1
"""From this score on, a window's sentences are also scored singly: the others may hide one that matches."""
_LOW_OVERLAP_PENALTY = 0.5
"""How far towards 1 the threshold rises for a text that has none of the claim's words."""


class ClaimVerifier:
    """Looks for a window that supports the claim and that no guard rejects. Sizes are in tokens."""

    def __init__(
        self,
        claim: Claim,
        windows: list[Window],
        threshold: float,
        count_tokens: TokenCounter,
        window_size: int,
        max_premise_tokens: int,
    ) -> None:
        self._claim, self._windows = claim, windows
        self._threshold = max(threshold, _MIN_ACT_THRESHOLD) if claim.kind == "act" else threshold
        self._count_tokens = count_tokens
        self._window_size, self._max_premise_tokens = window_size, max_premise_tokens
        self._scores: dict[tuple[Window, str], Score] = {}
        self.probability = 0.0
        """After `run`, the model's probability for the window that passed, or else for the closest."""

    def run(self, uncertainty: str | None, context: Sequence[Sentence]) -> ScoringSteps[Vote]:
        """Pass on the first window that supports the claim. With `uncertainty`, a miss is `no_evidence`."""
        best, weakly_supported = Score(0, 0), False
        for window, wording, min_score in self._attempts(context):
            score = yield from self._score(window, wording)
            if not self._supports(score, window, wording, min_score):
                if min_score == self._threshold:
                    best = max(best, score)
                    weakly_supported |= score.entails >= min_score and score.entails > score.contradicts
            elif window.context and (yield window.context, hypothesis(self._claim, wording)).entails >= 0.1:
                continue  # the context is not graded
            elif rejection_reason := (yield from self._rejection_reason(window, wording)):
                uncertainty = rejection_reason
            else:
                wanted = content_words(wording)
                quote = max(window.sentences, key=lambda sentence: overlap(wanted, sentence.text))
                said = hypothesis(self._claim, wording)
                self.probability = score.entails
                return Vote("pass", f"the text entails `{said}` ({score.entails:.2f})", quote.source)
        self.probability = best.entails
        if uncertainty or weakly_supported:
            return Vote(
                "no_evidence", uncertainty or f"the text only hints at the criterion ({best.entails:.2f})"
            )
        said = hypothesis(self._claim, " | ".join(self._claim.wordings))
        return Vote("fail", f"the text does not entail `{said}` ({best.entails:.2f})")

    def _score(self, window: Window, wording: str) -> ScoringSteps[Score]:
        if false_positive_guards.mentions_verbatim(self._claim, wording, window.text):
            return Score(1, 0)
        if (window, wording) not in self._scores:
            pair = premise(self._claim, wording, window), hypothesis(self._claim, wording)
            self._scores[window, wording] = yield pair
        return self._scores[window, wording]

    def _supports(self, score: Score, window: Window, wording: str, min_score: float) -> bool:
        # The model infers too freely from text that shares few words with the claim.
        unshared = 1 - overlap(content_words(wording), window.full_text)
        needed = self._threshold + unshared * (1 - self._threshold) * _LOW_OVERLAP_PENALTY
        return score.entails >= max(needed, min_score) and score.entails > score.contradicts

    def _attempts(self, context: Sequence[Sentence]) -> Iterator[tuple[Window, str, float]]:
        """What to score, as window, wording and minimum score.

        Whole windows come first, by word overlap; then key sentences; then single sentences; then short
        windows with their context.
        """
        windows = list(dict.fromkeys(self._windows))
        candidates = [(window, wording) for window in windows for wording in self._claim.wordings]
        candidates.sort(key=lambda attempt: -overlap(content_words(attempt[1]), attempt[0].full_text))
        for window, wording in candidates:
            yield window, wording, self._threshold
        for wording in self._claim.wordings:
            for window in self._key_sentence_windows(content_words(wording)):
                if window not in windows:
                    yield window, wording, _EXCERPT_THRESHOLD
        for window, wording in candidates:
            score = self._scores.get((window, wording), Score(0, 0))
            if len(window.sentences) > 1 and score.entails >= _RESCORE_THRESHOLD:
                for sentence in window.sentences:
                    yield window._replace(sentences=(sentence,)), wording, _HIGH_CONFIDENCE
        for window, wording in candidates if context else ():
            if _is_short(window):
                used = self._count_tokens(premise(self._claim, wording, window))
                size = min(self._max_premise_tokens - used, self._window_size)
                if relevant := key_sentences(context, content_words(wording), self._count_tokens, size):
                    yield window._replace(context=Window(tuple(relevant)).text), wording, _EXCERPT_THRESHOLD

    def _key_sentence_windows(self, wanted: frozenset[str]) -> Iterator[Window]:
        """The model overlooks a sentence among many, and a claim may be spread over several windows."""
        pools: dict[tuple[tuple[str, str], ...], list[Sentence]] = {}
        for window in self._windows:
            pools.setdefault(window.fields, []).extend(window.sentences)
        for fields, pool in pools.items():
            window = Window(tuple(key_sentences(pool, wanted, self._count_tokens, self._window_size)), fields)
            if window.sentences and overlap(wanted, window.full_text) >= 0.5:
                yield window

    def _rejection_reason(self, window: Window, wording: str) -> ScoringSteps[str | None]:
        """Why this entailment is likely to be a false positive, or None if no guard rejects it."""
        needed = literals.required_literals(wording)
        for literal in needed:
            if not literals.contains_literal(window.full_text, literal):
                return f"the text is close to the criterion, but does not have `{literal.text.strip()}`"
        if rejection_reason := false_positive_guards.rejection_reason(self._claim, wording, window):
            return rejection_reason
        if others := [other for item in needed for other in literals.similar_ids(window.text, item, needed)]:
            masked = window._replace(sentences=(Sentence(literals.mask_ids(window.text, others), ""),))
            score = yield from self._score(masked, wording)
            if not self._supports(score, masked, wording, 0):
                return f"what the criterion asks for seems to be said of `{others[0]}`"
        if self._is_contradicted_by_window(window, wording):
            return "one sentence says so, and the text round it says otherwise"
        if self._claim.kind == "fact" and (yield from self._is_retracted(window, wording, needed)):
            return "the text says so, and later takes it back"
        return None

    def _is_contradicted_by_window(self, part: Window, wording: str) -> bool:
        for whole in () if part in self._windows else self._windows:
            if set(part.sentences) < set(whole.sentences):
                has_negation = any(
                    false_positive_guards.has_negation(other.text)
                    for other in whole.sentences
                    if other not in part.sentences
                )
                threshold = 0.5 if has_negation else _HIGH_CONFIDENCE
                if self._scores.get((whole, wording), Score(0, 0)).contradicts >= threshold:
                    return True
        return False

    def _is_retracted(
        self, window: Window, wording: str, needed: list[literals.ExactValue]
    ) -> ScoringSteps[bool]:
        last = max(
            index for index, other in enumerate(self._windows) if window.sentences[-1] in other.sentences
        )
        for later in self._windows[last + 1 :]:
            for sentence in later.sentences:
                on_topic = all(
                    literals.contains_literal(sentence.text, item) for item in needed if item.kind == "id"
                )
                if on_topic and false_positive_guards.may_retract(sentence.text, wording):
                    score = yield from self._score(Window((sentence,), later.fields), wording)
                    if score.contradicts >= _HIGH_CONFIDENCE:
                        return True
        return False


def _is_short(window: Window) -> bool:
    """Whether this may be a reply such as `Yes, that is done`, which needs its context to be understood."""
    return len(window.text.split()) <= 20
