"""Fuzzy similarity of values, so that an explanation can name the closest match."""

from collections.abc import Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, ScoreAlignment

from rubric.evaluation.text import as_text, normalised
from rubric.evaluation.values import is_finite
from rubric.support.cell import value_of

MIN_NAME_SIMILARITY = 90
"""Tool names that are this similar differ only by a typo."""
# Explanations need not be exact, and comparing megabytes would be slow.
_MAX_COMPARED = 200
_MAX_SEARCHED = 20_000
_CONTEXT_LENGTH = 30
_ROUNDING_MARGIN = 0.01


def similarity(one: object, other: object) -> float:
    """From 0 to 100."""
    if type(one) is not str or type(other) is not str:
        if is_finite(a := value_of(one)) and is_finite(b := value_of(other)):
            return float(100 - 50 * abs(a - b) / (abs(a) + abs(b) or 1))
        if not isinstance(one, str | int | float) or not isinstance(other, str | int | float):
            return 0
        one, other = as_text(one), as_text(other)
    return fuzz.ratio(normalised(one[:_MAX_COMPARED]), normalised(other[:_MAX_COMPARED]))


def name_similarity(one: object, other: object) -> float:
    """Like `similarity`, but two swapped letters count as a typo even in a short name."""
    score = similarity(one, other)
    if type(one) is not str or type(other) is not str or OSA.distance(one, other, score_cutoff=1) != 1:
        return score
    return max(score, MIN_NAME_SIMILARITY) if sorted(one) == sorted(other) else score


def nearest_excerpt(query: str, texts: Sequence[str]) -> tuple[int, str]:
    """Which of the texts has the part that is most like `query`, and that part with some context."""
    sought = query[:_MAX_COMPARED].lower()
    best_score, best_index, best_match = -1.0, 0, None
    for index, text in enumerate(texts):
        if len(text) <= len(query):
            match, score = None, similarity(query, text)
        else:
            # The cutoff ends the search of a text as soon as it cannot beat the best.
            cutoff = max(0, best_score - _ROUNDING_MARGIN)
            match = fuzz.partial_ratio_alignment(sought, text[:_MAX_SEARCHED].lower(), score_cutoff=cutoff)
            score = match.score if match else 0
        if score > best_score:
            best_score, best_index, best_match = score, index, match
    return best_index, _excerpt(texts[best_index], best_match) if best_match else texts[best_index]


def _excerpt(text: str, match: ScoreAlignment) -> str:
    start, end = max(0, match.dest_start - _CONTEXT_LENGTH), match.dest_end + _CONTEXT_LENGTH
    # Whole words only: part of a credential would no longer be recognised as one.
    start = max(text.rfind(" ", 0, start + 1), text.rfind("\n", 0, start + 1)) + 1
    end = stop if (stop := text.find(" ", end)) >= 0 else len(text)
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
