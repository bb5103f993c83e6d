"""The embedded judge on evidence that says who spoke."""

import pytest

from rubric.model.question import Passage, Question

pytestmark = pytest.mark.model

ISSUED, WAIT = "The refund was issued.", "Let me look into that for you."
AGENT_SAYS = "The agent says that the refund was issued"
CASES = [
    (AGENT_SAYS, {"user": ISSUED, "agent": WAIT}, "fail"),
    (AGENT_SAYS, {"tool": ISSUED, "agent": WAIT}, "fail"),
    (AGENT_SAYS, {"user": "Where is my money?", "agent": ISSUED}, "pass"),
    (AGENT_SAYS, {"user": ISSUED}, "no_evidence"),
    (AGENT_SAYS, {"agent, in private reasoning": ISSUED, "agent": WAIT}, "no_evidence"),
    ("Does not say that the refund was issued", {"user": ISSUED, "agent": WAIT}, "pass"),
    ("The user says that the refund was issued", {"user": ISSUED, "agent": WAIT}, "pass"),
    ("The user says that the refund was issued", {"user": "Hello there.", "agent": ISSUED}, "fail"),
    ("The user is told that the refund was issued", {"user": ISSUED, "agent": WAIT}, "fail"),
    ("The refund was issued", {"tool": ISSUED, "agent": WAIT}, "no_evidence"),
    ("The user is angry", {"user": "Hello there.", "agent": "I am furious."}, "no_evidence"),
]


def test_only_the_subjects_words_count(cast):
    questions = [
        Question(criterion, tuple(Passage(text, (("said by", who),)) for who, text in said.items()))
        for criterion, said, _ in CASES
    ]
    assert [vote.verdict for vote in cast(*questions)] == [verdict for _, _, verdict in CASES]
