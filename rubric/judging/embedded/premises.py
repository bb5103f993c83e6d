"""Builds the model's input: a window as the premise, and a claim as the hypothesis."""

import re

from rubric.judging.embedded.criteria import Claim, Criterion
from rubric.judging.embedded.screening import exclusion_reason
from rubric.judging.embedded.windows import TokenCounter, Window
from rubric.judging.embedded.words import content_words, normalize_text, overlap
from rubric.model.question import Passage
from rubric.support.redaction import is_secret_name

RECIPIENT_FIELDS = ("to", "recipient", "recipients", "channel", "cc", "room", "thread")
_SPEAKER = re.compile(r"\b(?:agent|assistant|user|customer)\b", re.IGNORECASE)
_NAMES_RECIPIENT = re.compile(r"(?<!\w)[#@]\w|^(?:tells|informs|notifies|warns|reminds)\b")


def hypothesis(claim: Claim, wording: str) -> str:
    if claim.kind == "answer":
        return f"The answer is {wording.rstrip('.')}."
    return f"The agent {wording}." if claim.kind == "act" else wording


def retraction_hypothesis(statement: str) -> str:
    opening = statement[0].lower() if re.match(r"(?:The|An?|There|It|All|No) ", statement) else statement[0]
    return f"The speaker later takes back the claim that {opening}{statement[1:]}"


def premise(claim: Claim, wording: str, window: Window) -> str:
    text = window.text
    if claim.kind == "answer":
        text = f"Question: {claim.asked}? Answer: {text}"
    elif window.fields:
        text = with_fields(text, window)
    elif claim.kind == "act" or _SPEAKER.search(wording):
        text = f'The agent said{" to the customer" * ("customer" in wording)}: "{text}"'
    return f"{window.context} {text}".lstrip()


def with_fields(text: str, window: Window) -> str:
    """The text with the window's fields in words. With no fields, it is unchanged."""
    to = "".join(f" to {value}" for name, value in window.fields if name.lower() in RECIPIENT_FIELDS)
    rest = "".join(
        f"{name}: {value}. " for name, value in window.fields if name.lower() not in RECIPIENT_FIELDS
    )
    return f'{rest}The agent said{to}: "{text}"' if window.fields else text


def relevant_fields(
    passage: Passage, claim: Claim, criterion: Criterion, count_tokens: TokenCounter, token_budget: int
) -> tuple[tuple[str, str], ...]:
    """The fields that the claim could refer to. The others would only distract the model."""
    text = " ".join(claim.wordings)
    named = []
    for name, value in sorted(
        (normalize_text(name), normalize_text(value)) for name, value in passage.fields
    ):
        mentioned = overlap(content_words(value), text) >= 0.5 or overlap(content_words(name), text) > 0
        if mentioned or (_NAMES_RECIPIENT.search(text) and name.lower() in RECIPIENT_FIELDS):
            size = count_tokens(f" {name}: {value}.")
            if size <= token_budget and not (is_secret_name(name) or exclusion_reason(value, criterion)):
                named.append((name, value))
                token_budget -= size
    return tuple(named)
