"""Loops that keep their state between answers must ask and decide as if evaluated from scratch."""

import random
from dataclasses import replace

import pytest

from rubric.evaluation.functions import FUNCTIONS
from rubric.transcripts.dumps import episode_from_dict
from tests.evaluation.random_expressions import DEFINITIONS, as_episode, random_events, random_truth, written
from tests.grading import RuleJudge, call, check_of, episode, graded, grader_for, reply, user

FORMS = [
    'any(field_semantic_match(r.text, "a") and field_semantic_match(r.text, "b") for r in replies)',
    'all(any(field_semantic_match(r.text, u.text) for r in replies) for u in user)',
    'all(exists(said where .step > u.step) for u in user) or count(said) > 1',
    'all(any(field_semantic_match(r.text, s.text) for r in replies) for s in said)',
    'field_semantic_match(last(said).text, "b") and not any(field_semantic_match(u, "b") for u in user)',
    'all(field_semantic_match(c.name, "a") for c in calls where .args.x == 1)',
]  # fmt: skip


def assert_same_as_from_scratch(expression, run, rng):
    said = 'let said = replies where field_semantic_match(.text, "a")'
    grader = grader_for(f'{DEFINITIONS} {said} rubric "r" {{ required "c": {expression} }}')
    [check] = grader.start(episode_from_dict(run)).checks
    judge = RuleJudge(lambda _: rng.choice(["pass", "pass", "fail", "fail", "error", "no_evidence"]))
    while check.questions:
        check.answer(judge.recall(check.questions[0]))
        frame = check.applied.frame
        frame.witnesses = []
        assert check.outcome == check.applied.check.evaluate(frame), expression
        assert check.outcome is not True or check.witnesses == frame.witnesses, expression


@pytest.mark.parametrize("expression", FORMS)
def test_nested_and_shared_loops(expression):
    rng = random.Random(0)
    for _ in range(40):
        turns = [rng.choice([user, reply])(rng.choice("pqrstu")) for _ in range(8)]
        calls = [call(name, rng.choice([{"x": 1}, "{broken"])) for name in "abc"]
        assert_same_as_from_scratch(expression, episode(*turns, *calls), rng)


def test_random_expressions():
    rng = random.Random(1)
    for _ in range(600):
        if "semantic" in (expression := written(random_truth(rng, 3))):
            assert_same_as_from_scratch(expression, as_episode(random_events(rng), {"word": "red"}), rng)


@pytest.mark.parametrize(
    "expression",
    [
        'all(field_semantic_match(r.text, "pass") for r in replies)',
        'not exists(replies where field_semantic_match(.text, "fail"))',
    ],
)
def test_each_question_is_built_only_a_few_times(expression):
    made, built_in = [], FUNCTIONS["field_semantic_match"]
    counting = replace(built_in, evaluate=lambda *given: made.append(1) or built_in.evaluate(*given))
    grader = grader_for(
        f'rubric "r" {{ required "c": {expression} }}', FUNCTIONS | {"field_semantic_match": counting}
    )
    judge = RuleJudge()
    [check] = graded(grader, episode(*(reply(f"reply {n}") for n in range(200))), judge)["checks"]
    assert (check["status"], len(judge.asked)) == ("pass", 200)
    assert check["reason"] in ("judged pass", "judged fail")
    assert 200 <= len(made) <= 4 * 200


def test_a_pass_gives_the_reason_that_settled_it():
    judge = RuleJudge(lambda question: question.evidence[0].text)
    expression = 'any(field_semantic_match(r.text, "c") for r in replies)'
    assert check_of(expression, episode(reply("fail"), reply("pass")), judge)["reason"] == "judged pass"
