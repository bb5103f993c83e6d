"""What a fitted classifier reads: the model's hidden states for a question, and what the guards allow."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from rubric.judging.embedded import literals
from rubric.judging.embedded.claim_verifier import closest_sentence
from rubric.judging.embedded.criteria import Claim, Criterion, parse_criterion
from rubric.judging.embedded.evidence import CRITERION_TOO_LONG, Evidence, window_size
from rubric.judging.embedded.model import EntailmentModel, Pooled, PoolingRequest, Vector
from rubric.judging.embedded.premises import with_fields
from rubric.judging.embedded.settings import EmbeddedSettings
from rubric.judging.voter import Fault
from rubric.model.question import Question
from rubric.model.vote import Vote

# Stored with fitted weights. Change it when a change here or in `EntailmentModel.pool` can change a vector.
FEATURES_VERSION = "1"


class Reading(NamedTuple):
    """A question's features, and the vote to give for each answer of the classifier.

    A guard may have made either vote `no_evidence`. If there is no vector, both votes are.
    """

    vector: "Vector | None"
    on_pass: Vote
    on_fail: Vote


def read_question(
    question: Question, settings: EmbeddedSettings, model: EntailmentModel
) -> Generator[PoolingRequest, Pooled, Reading | Fault]:
    criterion = parse_criterion(question.criterion)
    evidence = Evidence(question.evidence, criterion)
    if not evidence.sentences:
        nothing = Vote("no_evidence", evidence.uncertainty or "the text says nothing")
        return Reading(None, nothing, nothing)
    hypothesis = _hypothesis(criterion)
    size = window_size([hypothesis], settings.window, model.count_tokens, model.capacity)
    if size is None:
        return CRITERION_TOO_LONG
    windows = evidence.windows(Claim("fact", (criterion.text,)), model.count_tokens, size)
    pooled = []
    for window in dict.fromkeys(windows):
        masked = literals.mask_ids(window.text, literals.lookalike_ids(criterion.text, window.text))
        pooled.append((yield PoolingRequest(with_fields(masked, window), hypothesis)))
    means = np.average([each.means for each in pooled], axis=0, weights=[each.tokens for each in pooled])
    vector = np.concatenate([means, np.max([each.maxima for each in pooled], axis=0)])
    text = " ".join(window.full_text for window in windows)
    quote = closest_sentence(evidence.sentences, hypothesis).source
    on_pass = _guarded(criterion, evidence, text, passes=True) or Vote("pass", quote=quote)
    return Reading(vector, on_pass, _guarded(criterion, evidence, text, passes=False) or Vote("fail"))


def _hypothesis(criterion: Criterion) -> str:
    """The statement, for a criterion that asks only that it is made, and otherwise the criterion."""
    match criterion.claims:
        case [Claim(kind="fact", wordings=[statement], negated=False)]:
            return statement
    return criterion.text


def _guarded(criterion: Criterion, evidence: Evidence, text: str, passes: bool) -> Vote | None:
    """A guard's vote, if the text lacks a value that this verdict says it has, or may hide what it lacks."""
    for claim in criterion.claims:
        if passes is claim.negated:
            if evidence.uncertainty:
                return Vote("no_evidence", evidence.uncertainty)
        elif passes or len(criterion.claims) == 1:
            missing = [literals.missing_literal(wording, text) for wording in claim.wordings]
            if all(missing):
                return Vote("no_evidence", missing[0] or "")
    return None
