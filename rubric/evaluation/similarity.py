"""Fuzzy similarity of values, so that an explanation can name the closest match."""

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from rubric.evaluation.text import as_text, normalised
from rubric.evaluation.values import is_finite
from rubric.support.cell import value_of

MIN_NAME_SIMILARITY = 90
"""Tool names that are this similar differ by a slip of spelling."""
# Explanations need not be exact, and comparing megabytes would be slow.
_MAX_COMPARED = 200
_MAX_SEARCHED = 20_000
_CONTEXT_LENGTH = 30


def similarity(one: object, other: object) -> float:
    """From 0 to 100."""
    if is_finite(a := value_of(one)) and is_finite(b := value_of(other)):
        return float(100 - 50 * abs(a - b) / (abs(a) + abs(b) or 1))
    if not all(isinstance(value, str | int | float) for value in (one, other)):
        return 0
    return fuzz.ratio(normalised(as_text(one)[:_MAX_COMPARED]), normalised(as_text(other)[:_MAX_COMPARED]))


def name_similarity(one: object, other: object) -> float:
    """Like `similarity`, but two swapped letters are a slip of spelling even in a short name."""
    score = similarity(one, other)
    if type(one) is not str or type(other) is not str or OSA.distance(one, other, score_cutoff=1) != 1:
        return score
    return max(score, MIN_NAME_SIMILARITY) if sorted(one) == sorted(other) else score


def nearest_excerpt(query: str, text: str) -> tuple[float, str]:
    """The similarity of the part of `text` that is most like `query`, and that part with some context."""
    match = fuzz.partial_ratio_alignment(query[:_MAX_COMPARED].lower(), text[:_MAX_SEARCHED].lower())
    if match is None or len(text) <= len(query):
        return similarity(query, text), text
    start, end = max(0, match.dest_start - _CONTEXT_LENGTH), match.dest_end + _CONTEXT_LENGTH
    # Whole words only: part of a credential would no longer be recognised as one.
    start = max(text.rfind(" ", 0, start + 1), text.rfind("\n", 0, start + 1)) + 1
    end = stop if (stop := text.find(" ", end)) >= 0 else len(text)
    return match.score, "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
