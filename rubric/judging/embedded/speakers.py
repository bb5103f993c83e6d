"""Narrows a question to the speaker whom its criterion is about, where the evidence says who spoke.

The model cannot tell speakers apart, so it is shown only the words of the one whom the criterion names.
"""

import re
from collections.abc import Callable

from msgspec.structs import replace

from rubric.judging.embedded.claim_verifier import ScoringSteps
from rubric.judging.embedded.criteria import parse_criterion
from rubric.judging.voter import Fault
from rubric.model.episode import SPEAKER_FIELD
from rubric.model.question import Passage, Question
from rubric.model.vote import Vote

_SUBJECT = re.compile(
    r"\W*(?P<asks>does |did )?(?:the |an? )?"
    r"(?:(?P<user>user|customer|client|caller|patient|passenger|human)"
    r"|(?P<system>system (?:prompt|message))|(?P<tool>tool (?:result|output|response)s?|tool))"
    r"(?:'s (?:\w+ )?message)? (?P<rest>.+)",
    re.IGNORECASE | re.DOTALL,
)
# `The user is told…` and `The user receives…` are about what the agent does.
_IS_ADDRESSED = re.compile(
    r"(?:\w+ly |never |(?:does|did|should|must) not |doesn't |should |must )*"
    r"(?:(?:is|are|was|were|be|has been) (?:not |never |\w+ly )*"
    r"(?:told|informed|notified|warned|advised|asked|offered|given|thanked|reminded|referred)"
    r"|gets?|got|receiv\w+|learns?|hears?)\b",
    re.IGNORECASE,
)
_SPEECH = re.compile(
    r"(?:\w+ly |never |(?:does|did) not |doesn't )*"
    r"(?:says?|said|states?|claims?|reports?|confirms?|confirmed|mentions?|admits?|asks?|asked|requests?"
    r"|agrees?|agreed|thanks?|accepts?|approves?|refuses?|declines?|rejects?|gives?|provides?|tells?|explains?"
    r"|complains?|apologi[sz]es?|names?|shows?|returns?|lists?|demands?|expresses|instructs?|consents?)\b",
    re.IGNORECASE,
)
_SECOND_SUBJECT = re.compile(
    r"(?:,|\b(?:and|but|after|before|then|when)) the (?:agent|assistant)\b", re.IGNORECASE
)

_Decide = Callable[[Question], ScoringSteps[Vote | Fault]]


def decide_by_speaker(question: Question, decide: _Decide) -> ScoringSteps[Vote | Fault]:
    """Vote on the words of the criterion's subject. Others that may be meant must not change the vote."""
    if not any(SPEAKER_FIELD in dict(passage.fields) for passage in question.evidence):
        return (yield from decide(question))
    if (subject := _subject(question.criterion)) is None:
        return Vote("no_evidence", "it is not clear whose words the criterion is about")
    speaker, criterion = subject
    parsed = parse_criterion(criterion)
    is_about_anyone = not (parsed.subject or parsed.verb or _SUBJECT.fullmatch(criterion))
    own, possible = [], []
    for text, fields in question.evidence:
        said_by = dict(fields).get(SPEAKER_FIELD, speaker)
        passage = Passage(text, tuple(field for field in fields if field[0] != SPEAKER_FIELD))
        if said_by == speaker:
            own.append(passage)
        if speaker in said_by or is_about_anyone:
            possible.append(passage)
    if not own:
        return Vote("no_evidence", f"the evidence has no words of the {speaker}")
    vote = yield from decide(question._replace(criterion=criterion, evidence=tuple(own)))
    if isinstance(vote, Fault):
        return vote
    if len(possible) > len(own):
        other = yield from decide(question._replace(criterion=criterion, evidence=tuple(possible)))
        if isinstance(other, Fault) or (other.verdict, other.level) != (vote.verdict, vote.level):
            return Vote("no_evidence", f"it depends on text that the {speaker} may not have said")
    return replace(vote, reason=vote.reason.replace("`The agent ", f"`The {speaker} "))


def _subject(criterion: str) -> tuple[str, str] | None:
    """Whose words are meant, and the criterion with the agent in that speaker's place."""
    found = _SUBJECT.fullmatch(criterion)
    if found is None or _IS_ADDRESSED.match(found["rest"]):
        return "agent", criterion
    if not _SPEECH.match(found["rest"]) or _SECOND_SUBJECT.search(found["rest"]):
        return None
    speaker = next(name for name in ("user", "system", "tool") if found[name])
    return speaker, f"{found['asks'] or ''}the agent {found['rest']}"
