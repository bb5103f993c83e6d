"""Picks the passages that a criterion is about, where the evidence says who spoke.

The model cannot tell speakers apart, so it is shown only the words of the one whom the criterion names.
"""

import re
from typing import NamedTuple

from rubric.model.episode import SPEAKER_FIELD
from rubric.model.question import Passage, Question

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
    r"(?:is|are|was|were|be|has been|gets?|got|receiv\w+|learns?|hears?)\b",
    re.IGNORECASE,
)
_SPEECH = re.compile(
    r"(?:\w+ly |never |(?:does|did) not |doesn't )*"
    r"(?:says?|said|states?|claims?|reports?|confirms?|confirmed|mentions?|admits?|asks?|asked|requests?"
    r"|agrees?|agreed|thanks?|accepts?|approves?|refuses?|declines?|rejects?|gives?|provides?|tells?|explains?"
    r"|complains?|apologi[sz]es?|names?|shows?|returns?|lists?|demands?|expresses|instructs?|consents?)\b",
    re.IGNORECASE,
)


class Narrowed(NamedTuple):
    """A question about one speaker, who stands where the agent usually does.

    Attributes:
        question: Its evidence may be empty.
        uncertainty: Why a failure on that evidence might be wrong for all of it.
    """

    question: Question
    speaker: str
    uncertainty: str | None


def narrowed_to_speaker(question: Question) -> Narrowed:
    """Keep the evidence of the criterion's subject, which is the agent unless it names another."""
    if not any(map(_speaker_of, question.evidence)):
        return Narrowed(question, "agent", None)
    speaker, criterion, uncertainty = "agent", question.criterion, None
    if (subject := _SUBJECT.fullmatch(criterion)) and not _IS_ADDRESSED.match(subject["rest"]):
        if not _SPEECH.match(subject["rest"]):
            return Narrowed(question._replace(evidence=()), speaker, "it is not clear whose words are meant")
        speaker = next(name for name in ("user", "system", "tool") if subject[name])
        criterion = f"{subject['asks'] or ''}the agent {subject['rest']}"
    kept = []
    for passage in question.evidence:
        said_by = _speaker_of(passage) or "agent"
        if said_by == speaker:
            kept.append(passage._replace(fields=tuple(f for f in passage.fields if f[0] != SPEAKER_FIELD)))
        elif speaker in said_by:
            uncertainty = f"some of the text is marked `{SPEAKER_FIELD}: {said_by}`"
    return Narrowed(question._replace(criterion=criterion, evidence=tuple(kept)), speaker, uncertainty)


def _speaker_of(passage: Passage) -> str | None:
    return next((value for name, value in passage.fields if name == SPEAKER_FIELD), None)
