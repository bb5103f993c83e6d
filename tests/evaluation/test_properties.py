import random
import zlib
from collections import Counter

import pytest

from rubric.judging.counting import votes_still_needed
from rubric.judging.judgement import build_judgement, question_key
from rubric.model.vote import Vote
from tests.evaluation.naive import Naive
from tests.evaluation.random_expressions import DEFINITIONS, as_episode, random_events, random_truth, written
from tests.grading import RuleJudge, episode, graded, grader_for, reply, user

TASK = {"word": "Green"}


def draw(*key):
    return zlib.crc32(repr(key).encode())


def random_rubric(rng, checks):
    roles = ["required {}", "required {}", "scored {} weight 2", "scored {} weight -1", "diagnostic {}"]
    heads = ['required "0"', *(rng.choice(roles).format(f'"{n}"') for n in range(1, checks))]
    return (
        DEFINITIONS
        + 'rubric "r" {'
        + "\n".join(f"{head}: {written(random_truth(rng, 2))}" for head in heads)
        + "}"
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_compiled_evaluator_agrees_with_the_naive_one(seed):
    def verdict(criterion, texts):
        return ["pass", "pass", "fail", "fail", "error", "no_evidence"][draw(seed, criterion, texts) % 6]

    rng = random.Random(seed)
    nodes = [random_truth(rng, rng.randint(0, 3)) for _ in range(40)]
    grader = grader_for(
        DEFINITIONS
        + 'rubric "r" {'
        + "".join(f'required "{n}": {written(e)}\n' for n, e in enumerate(nodes))
        + "}"
    )
    judge = RuleJudge(lambda question: verdict(question.criterion, tuple(p.text for p in question.evidence)))
    seen = Counter()
    for _ in range(25):
        events = random_events(rng)
        checks = graded(grader, as_episode(events, TASK), judge)["checks"]
        for node, check in zip(nodes, checks, strict=True):
            assert check["status"] == Naive(events, TASK, verdict).status(node), (written(node), events)
            seen[check["status"]] += 1
    assert min(seen[status] for status in ("pass", "fail", "error")) > 10


@pytest.mark.parametrize("seed", range(20))
def test_an_empty_episode_never_passes(seed):
    rng = random.Random(seed)
    grader, judge = grader_for(random_rubric(rng, 8)), RuleJudge(lambda _: "pass")
    for run in (episode(), episode(user("red"), reply(rng.choice(["", " ", None])), effects={}, task=TASK)):
        result = graded(grader, run, judge)
        assert (result["status"], result["score"], judge.asked) == ("fail", 0, [])
        assert {check["status"] for check in result["checks"]} == {"fail"}


class DrawnVotes:
    """Three seeded votes a question, counted by the real rule. Those in `lost` are errors."""

    fingerprint = "drawn"

    def __init__(self, seed, lost=()):
        self.seed, self.lost, self.cast = seed, lost, set()

    def recall(self, question):
        votes = []
        while votes_still_needed(votes, 3):
            ballot = (question, len(votes))
            self.cast.add(ballot)
            verdict = "error" if ballot in self.lost else ["pass", "fail"][draw(self.seed, ballot) % 2]
            votes.append(Vote(verdict, "drawn"))
        return build_judgement(question, question_key(question), votes, 3)


def test_replacing_votes_by_errors_never_raises_a_score():
    lowered = 0
    for seed in range(30):
        rng = random.Random(seed)
        grader = grader_for(random_rubric(rng, 8))
        for _ in range(5):
            run, clean = as_episode(random_events(rng), TASK), DrawnVotes(seed)
            before = graded(grader, run, clean)
            for lost in [*({ballot} for ballot in clean.cast), clean.cast]:
                after = graded(grader, run, DrawnVotes(seed, lost))
                assert after["score"] <= before["score"]
                assert after["status"] != "pass" or before["status"] == "pass"
                lowered += after["score"] < before["score"]
    assert lowered > 10
