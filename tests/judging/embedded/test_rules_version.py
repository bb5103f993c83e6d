"""Fails when the rules behave differently under the same `RULES_VERSION`, which is part of the cache key."""

import json
from hashlib import sha256
from pathlib import Path

from rubric.judging.embedded.decision import decide
from rubric.judging.embedded.model import Score
from rubric.judging.embedded.settings import EmbeddedSettings
from rubric.judging.embedded.voter import RULES_VERSION
from rubric.model.question import Passage, Question
from tests.helpers import read_jsonl

# Add a line for each new version. An existing line changes only if the inputs below do.
DIGESTS = {
    "3aa3fa03e6b1": "1c3263b7f07830db",
    "2": "b9af5eac9a07e19a",
}
# Cases that are appended to the file later do not change the digest.
CASES = read_jsonl(Path(__file__).with_name("cases.jsonl"))[:175]
FIELDS = (("api_key", "refund"), ("channel", "#ops"), ("order", "A-1042"), ("to", "Dana"))
CAPACITY = 512


def count_tokens(text):
    return len(text) // 4 + 1


def pseudo_random_scorer(seed):
    def score(pair):
        first, second = sha256(json.dumps([seed, pair]).encode()).digest()[:2]
        entails = first * 100 // 255
        return Score(entails / 100, second * (100 - entails) // 255 / 100)

    return score


def contradicts_negations(pair):
    return Score(0.02, 0.95) if " not " in pair[0] or "n't" in pair[0] else Score(0.95, 0.02)


SCORERS = [
    lambda pair: Score(1, 0),
    lambda pair: Score(0, 0),
    contradicts_negations,
    *map(pseudo_random_scorer, range(2)),
]


def questions():
    """Each case alone, among its neighbours in small windows, with fields, and as a reply's context."""
    for index, case in enumerate(CASES):
        criterion, text = case["criterion"], case["text"]
        before, after = CASES[index - 1]["text"], CASES[(index + 1) % len(CASES)]["text"]
        yield Question(criterion, (Passage(text),)), EmbeddedSettings()
        yield Question(criterion, (Passage(f"{before} {text}"), Passage(after))), EmbeddedSettings(window=32)
        yield Question(criterion, (Passage(text, FIELDS),)), EmbeddedSettings()
        yield Question(criterion, (Passage("Yes, that is right."),), (Passage(text),)), EmbeddedSettings()


def trace(question, settings, scorer):
    """The premise and hypothesis pairs that the rules have scored, and the vote."""
    steps, pairs = decide(question, settings, count_tokens, CAPACITY), []
    try:
        pairs.append(next(steps))
        while True:
            pairs.append(steps.send(scorer(pairs[-1])))
    except StopIteration as done:
        return pairs, done.value.verdict, done.value.reason, done.value.quote


def test_the_rules_behave_as_recorded_for_their_version():
    traces = [trace(question, settings, scorer) for question, settings in questions() for scorer in SCORERS]
    assert {verdict for _, verdict, _, _ in traces} == {"pass", "fail", "no_evidence"}
    digest = sha256(json.dumps(traces).encode()).hexdigest()[:16]
    assert DIGESTS.get(RULES_VERSION) == digest, (
        f"if the rules were meant to change, set a new RULES_VERSION and add it to DIGESTS with {digest!r}"
    )
