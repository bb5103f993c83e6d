"""Builds a judgement from a question and its votes, for live, cached and replayed runs alike."""

from collections.abc import Sequence
from hashlib import sha256

from msgspec.structs import replace

from rubric.judging.counting import NO_MAJORITY, majority, median_level
from rubric.judging.median import cast_levels, median_range
from rubric.model.judgement import Judgement, JudgementRecord, StoredPassage
from rubric.model.levels import describe_level
from rubric.model.question import Passage, Question
from rubric.model.vote import Vote
from rubric.support.secrets.finding import find_secrets
from rubric.support.secrets.hiding import Secrets


def question_key(question: Question) -> str:
    """A hash of the criterion, evidence, context and levels. Votes files store it: it must never change."""
    parts = [f"{len(question.criterion)}:", question.criterion]
    for mark, passages in (("E", question.evidence), ("C", question.context)):
        for text, fields in passages:
            parts += (f"{mark}{len(text)}:", text)
            for name, value in sorted(fields):
                parts += (f"F{len(name)},{len(value)}:", name, value)
    parts += (f"L{len(level)}:{level}" for level in question.levels)
    return sha256("".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:32]


def with_sorted_fields(question: Question) -> Question:
    """Sort each passage's fields, so that questions with the same key make the same request."""
    evidence, context = (
        tuple(Passage(text, tuple(sorted(fields))) for text, fields in passages)
        for passages in (question.evidence, question.context)
    )
    return question._replace(evidence=evidence, context=context)


def secrets_in(question: Question) -> Secrets:
    """The secrets in the question's text, which are all that the judge can repeat."""
    passages = (*question.evidence, *question.context)
    named = find_secrets(
        [question.criterion, *question.levels, *((text, dict(fields)) for text, fields in passages)]
    )
    return named.including(question.secrets)


def with_secrets(question: Question, secrets: Secrets) -> Question:
    """The question, marked with those of its episode's secrets that appear in its text."""
    if not secrets.values:
        return question
    texts = [question.criterion, *question.levels]
    for text, fields in (*question.evidence, *question.context):
        texts += (text, *(part for field in fields for part in field))
    return question._replace(secrets=secrets.found_in("\n".join(texts)))


def redacted_vote(question: Question, vote: Vote) -> Vote:
    """The vote as it may be stored: without the question's secrets in its reason or its quote."""
    return hide_in_vote(vote, secrets_in(question))


def hide_in_vote(vote: Vote, secrets: Secrets) -> Vote:
    return replace(vote, reason=secrets.hide(vote.reason), quote=secrets.hide(vote.quote))


def hide_in_passage(passage: StoredPassage, secrets: Secrets) -> StoredPassage:
    return StoredPassage(secrets.hide(passage.text), secrets.hide_in(passage.fields))


def hide_in_judgement(record: JudgementRecord, secrets: Secrets) -> JudgementRecord:
    evidence, context = (
        [hide_in_passage(passage, secrets) for passage in passages]
        for passages in (record.evidence, record.context)
    )
    votes = [hide_in_vote(vote, secrets) for vote in record.votes]
    return replace(
        record,
        criterion=secrets.hide(record.criterion),
        template=secrets.hide(record.template),
        levels=list(map(secrets.hide, record.levels)),
        votes=votes,
        evidence=evidence,
        context=context,
    )


def build_judgement(question: Question, key: str, votes: Sequence[Vote], asked: int) -> Judgement:
    """Count `votes`, which are in index order and end with the one that decided the outcome.

    The judgement contains none of the question's secrets.
    """
    top = len(question.levels)
    verdict = majority(votes, asked, top) or "error"
    level = median_level(votes, asked, top) if verdict == "level" else None
    code, level_range = None, []
    if verdict != "error":
        reason = next(
            vote.reason for vote in votes if vote.verdict == verdict and level in (None, vote.level)
        )
        if level:
            reason = ": ".join(filter(None, (describe_level(level, question.levels), reason)))
    elif cast_levels(votes, top):
        level_range = list(median_range(votes, asked, top))
        code, reason = _why_no_median(votes, asked, level_range)
    else:
        code, reason = _why_no_verdict(votes, asked)
    record = JudgementRecord(
        criterion=question.criterion,
        template=question.template,
        question=key,
        levels=list(question.levels),
        verdict=verdict,
        level=level,
        level_range=level_range,
        votes=list(votes),
        evidence=[_stored_passage(passage) for passage in question.evidence],
        context=[_stored_passage(passage) for passage in question.context],
    )
    if secrets := secrets_in(question):
        reason, record = secrets.hide(reason), hide_in_judgement(record, secrets)
    return Judgement(verdict, reason, record, code)


def _why_no_verdict(votes: Sequence[Vote], asked: int) -> tuple[str, str]:
    verdicts = [vote.verdict for vote in votes]
    failed = [vote for vote in votes if vote.verdict == "error"]
    if failed and len(set(verdicts) - {"error"}) < 2:
        return failed[-1].code or NO_MAJORITY, failed[-1].reason
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in dict.fromkeys(verdicts))
    cause = f" ({failed[-1].reason})" if failed else ""
    return NO_MAJORITY, f"no majority of {asked} votes: {counts}{cause}"


def _why_no_median(votes: Sequence[Vote], asked: int, level_range: list[int]) -> tuple[str, str]:
    reason = "the median of {} votes is between levels {} and {}".format(asked, *level_range)
    if failed := [vote for vote in votes if vote.verdict == "error"]:
        return failed[-1].code or NO_MAJORITY, f"{reason}, since a vote failed: {failed[-1].reason}"
    return NO_MAJORITY, f"{reason}, since a vote has no level"


def _stored_passage(passage: Passage) -> StoredPassage:
    return StoredPassage(passage.text, dict(sorted(passage.fields)))
