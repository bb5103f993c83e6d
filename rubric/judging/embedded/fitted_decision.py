"""Decides a question whose criterion was fitted. The classifier chooses between the guards' two votes."""

from collections.abc import Generator

from msgspec.structs import replace

from rubric.judging.embedded.features import Reading, read_question
from rubric.judging.embedded.fitted_table import FIT_AGAIN, FittedMatch
from rubric.judging.embedded.model import EntailmentModel, Pooled, PoolingRequest
from rubric.judging.embedded.settings import EmbeddedSettings
from rubric.judging.embedded.template_matching import shows_fact
from rubric.judging.voter import Fault
from rubric.model.question import Question
from rubric.model.vote import Vote
from rubric.support.display import one_line, plural
from rubric.support.errors import RubricError


def decide_fitted(
    question: Question, match: FittedMatch, settings: EmbeddedSettings, model: EntailmentModel
) -> Generator[PoolingRequest, Pooled, Vote | Fault]:
    reading = yield from read_question(question, settings, model)
    return fitted_vote(question, match, reading)


def fitted_vote(question: Question, match: FittedMatch, reading: Reading | Fault) -> Vote | Fault:
    if isinstance(reading, Fault):
        return reading
    if reading.vector is None:
        return reading.on_fail
    entry, facts = match
    if len(reading.vector) != len(entry.weights):
        raise RubricError(
            f"the judge profile has {len(entry.weights):,} weights for `{one_line(entry.name, 60)}`, "
            f"and its model produces {len(reading.vector):,} features",
            FIT_AGAIN,
        )
    score = entry.classifier.score(reading.vector)
    vote = reading.on_pass if score > 0 else reading.on_fail
    if vote.verdict == "pass":
        for rule, fact in zip(entry.facts, facts, strict=True):
            if rule.required and not shows_fact(question.evidence, fact):
                vote = Vote("no_evidence", f"the text is close to the criterion, but does not have `{fact}`")
    reason = vote.reason or f"the text is like those labelled `{vote.verdict}`"
    return replace(vote, reason=f"{reason} (fitted from {plural(entry.labels, 'label')}, score {score:+.2f})")
