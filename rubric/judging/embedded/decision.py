"""Decides a question. It passes only if every claim of its criterion holds."""

from rubric.judging.embedded.claim_verifier import ClaimVerifier, ScoringSteps
from rubric.judging.embedded.criteria import parse_criterion
from rubric.judging.embedded.evidence import CRITERION_TOO_LONG, Evidence, window_size
from rubric.judging.embedded.levels import ClaimVote, level_vote
from rubric.judging.embedded.settings import EmbeddedSettings
from rubric.judging.embedded.windows import TokenCounter, Window
from rubric.judging.voter import Fault
from rubric.model.question import Question
from rubric.model.vote import Vote


def decide(
    question: Question, settings: EmbeddedSettings, count_tokens: TokenCounter, capacity: int
) -> ScoringSteps[Vote | Fault]:
    """Vote on `question`. `capacity` is the length of the model's input, in the units of `count_tokens`."""
    criterion = parse_criterion(question.criterion)
    evidence = Evidence(question.evidence, criterion)
    if not evidence.sentences:
        return Vote("no_evidence", evidence.uncertainty or "the text says nothing")
    context = Evidence(question.context, criterion).sentences
    claims = []
    for claim in criterion.claims:
        hypotheses = [claim.asked + wording for wording in claim.wordings]
        if (size := window_size(hypotheses, settings.window, count_tokens, capacity)) is None:
            return CRITERION_TOO_LONG
        windows = evidence.windows(claim, count_tokens, size)
        verifier = ClaimVerifier(claim, windows, settings.threshold, count_tokens, size)
        vote = yield from verifier.run(evidence.uncertainty, context)
        if claim.negated:
            vote = _inverted(vote, windows[0])
        if vote.verdict == "fail" and not question.levels:
            return vote
        claims.append(ClaimVote(vote, 1 - verifier.probability if claim.negated else verifier.probability))
    if question.levels:
        return level_vote(claims, len(question.levels))
    votes = [claim.vote for claim in claims]
    if undecided := [vote for vote in votes if vote.verdict != "pass"]:
        return undecided[0]
    return Vote("pass", "; ".join(vote.reason for vote in votes), votes[0].quote)


def _inverted(vote: Vote, first: Window) -> Vote:
    if vote.verdict == "pass":
        return Vote("fail", f"{vote.reason}, which the criterion forbids", vote.quote)
    if vote.verdict == "fail":
        # No one sentence shows an absence, so the quote is only where the text starts.
        return Vote("pass", f"{vote.reason}, as the criterion requires", first.sentences[0].source)
    return vote
