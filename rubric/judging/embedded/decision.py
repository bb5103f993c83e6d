"""Decides a question. It passes only if every claim of its criterion holds."""

from rubric.judging.embedded.claim_verifier import ClaimVerifier, ScoringSteps
from rubric.judging.embedded.criteria import parse_criterion
from rubric.judging.embedded.levels import ClaimVote, level_vote
from rubric.judging.embedded.premises import relevant_fields
from rubric.judging.embedded.screening import screen
from rubric.judging.embedded.settings import EmbeddedSettings
from rubric.judging.embedded.windows import TokenCounter, Window, sliding_windows, split_long_sentences
from rubric.judging.voter import Fault
from rubric.model.question import Question
from rubric.model.vote import Vote

CRITERION_TOO_LONG = "criterion_too_long"
_TEMPLATE_TOKENS = 24
_MIN_PREMISE_TOKENS = 64


def decide(
    question: Question, settings: EmbeddedSettings, count_tokens: TokenCounter, capacity: int
) -> ScoringSteps[Vote | Fault]:
    """Vote on `question`. `capacity` is the length of the model's input, in the units of `count_tokens`."""
    criterion = parse_criterion(question.criterion)
    screened = [(screen(passage.text, criterion), passage) for passage in question.evidence]
    uncertainty = next((passage.uncertainty for passage, _ in screened if passage.uncertainty), None)
    if not any(passage.kept for passage, _ in screened):
        return Vote("no_evidence", uncertainty or "the text says nothing")
    context = [sentence for passage in question.context for sentence in screen(passage.text, criterion).kept]
    claims = []
    for claim in criterion.claims:
        max_premise_tokens = (
            capacity - max(map(count_tokens, claim.wordings)) - count_tokens(claim.asked) - _TEMPLATE_TOKENS
        )
        if max_premise_tokens < _MIN_PREMISE_TOKENS:
            return Fault(CRITERION_TOO_LONG, "the criterion is too long for the embedded judge")
        window_size = min(settings.window, max_premise_tokens // 2)
        windows = [
            Window(
                sentences, relevant_fields(original, claim, criterion, count_tokens, max_premise_tokens // 4)
            )
            for passage, original in screened
            for sentences in sliding_windows(
                split_long_sentences(passage.kept, count_tokens, window_size), count_tokens, window_size
            )
        ]
        verifier = ClaimVerifier(
            claim, windows, settings.threshold, count_tokens, window_size, max_premise_tokens
        )
        vote = yield from verifier.run(uncertainty, context)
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
