"""Weights from data, numeric checks and `pass if`, from the rubric's text to the result."""

import itertools
import random
from fractions import Fraction

import pytest

import rubric
from rubric.scoring.grading import Grader
from rubric.support.cell import Cell
from rubric.transcripts.dumps import episode_from_dict
from tests.grading import RuleJudge, call, episode, graded, grader_for, reply, result_of

CRITERIA = """for c in task.criteria {
  scored f"{c.text}" weight (c.points) bucket f"{c.axis}": field_semantic_match(replies.text, c.text)
}"""
HALF = "pass if score >= 0.5"


def facts(**task):
    return episode(reply("Hello."), task=task)


def criteria(*pairs, **task):
    """Each pair is the verdict that the judge will give, and the points."""
    listed = [
        {"text": f"{word} {n}", "points": points, "axis": "a"} for n, (word, points) in enumerate(pairs)
    ]
    return facts(criteria=listed, **task)


def outcome(body, run):
    result = result_of(body, run)
    return result["status"], result["score"], result["raw_score"]


def test_weights_and_buckets_come_from_the_task():
    result = result_of(CRITERIA + HALF, criteria(("pass", 6), ("fail", 2), ("pass", -1), ("fail", -5)))
    assert (result["status"], result["score"]) == ("pass", 5 / 8)
    assert [(c["weight"], c["bucket"], c.get("charged")) for c in result["checks"]] == [
        (6, "a", None),
        (2, "a", None),
        (-1, "a", True),
        (-5, "a", False),
    ]
    assert result["thresholds"] == [
        {
            "rubric": "r",
            "at": "test.rubric:3",
            "rule": "score >= 0.5",
            "operator": ">=",
            "minimum": 0.5,
            "score": 0.625,
            "status": "pass",
            "code": None,
            "reason": "the score, 0.625, reaches 0.5",
        }
    ]


def test_the_raw_score_goes_below_zero():
    assert outcome(CRITERIA + HALF, criteria(("pass", 2), ("pass", -5))) == ("fail", 0, -1.5)


def test_a_cell_is_a_weight_and_a_threshold():
    body = 'scored "a" weight (task.w): true scored "b": false pass if score >= task.bar'
    run = episode_from_dict(facts())
    run.record["task"] |= {"w": Cell("3.0", 3.0), "bar": Cell("0.75", 0.75)}
    result = grader_for(f'rubric "r" {{ {body} }}').start(run).result()
    assert (result.status, result.score) == ("pass", 0.75)


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ({}, "missing_fact"),
        ({"w": None}, "missing_fact"),
        ({"w": "5"}, "type_mismatch"),
        ({"w": True}, "type_mismatch"),
        ({"w": [1]}, "type_mismatch"),
        ({"w": 1e308}, "out_of_range"),
    ],
)
@pytest.mark.parametrize("decider", [HALF, 'required "ok": true'])
def test_a_weight_that_cannot_be_read_leaves_no_score(task, code, decider):
    result = result_of(
        f'scored "a" weight (task.w): true scored "b" weight 99: true {decider}', facts(**task)
    )
    check = result["checks"][0]
    assert (check["status"], check["code"], check["weight_unknown"]) == ("error", code, True)
    assert (result["status"], result["score"]) == ("error" if decider == HALF else "pass", 0)


@pytest.mark.parametrize(("role", "status", "score"), [("required", "error", 0), ("diagnostic", "pass", 1)])
def test_only_a_scored_check_takes_a_negative_weight(role, status, score):
    result = result_of(f'{role} "a" weight (task.w): true required "b": true', facts(w=-1))
    assert (result["checks"][0]["code"], result["status"], result["score"]) == ("out_of_range", status, score)


def test_a_missing_bucket_is_an_error_that_keeps_its_weight():
    result = result_of(f'scored "a" weight 3 bucket f"{{task.axis}}": true scored "b": true {HALF}', facts())
    assert (result["checks"][0]["code"], result["status"], result["score"]) == ("missing_fact", "error", 0.25)


@pytest.mark.parametrize(
    ("block", "status", "score"),
    [
        (CRITERIA, "error", 0),
        ('for c in task.criteria { scored f"{c}": true }', "error", 0.9),
        ('for c in task.criteria { scored f"{c}" weight -1: false }', "error", 8 / 9),
        ('if task.hard { for c in [1, 2] { scored f"{c}": true } }', "error", 0.9),
        ('if task.hard { scored "one": true }', "pass", 0.9),
    ],
)
def test_a_loop_over_a_missing_fact_may_hold_any_weight(block, status, score):
    assert outcome(f'{block} scored "easy" weight 9: true {HALF}', facts())[:2] == (status, score)


@pytest.mark.parametrize(
    ("value", "status", "code"),
    [(1, "pass", None), (0.25, "fail", "partial_credit"), (0, "fail", "not_met")],
)
def test_a_number_earns_and_costs_in_proportion(value, status, code):
    body = 'required "ok" weight 6: true scored "a" weight 4: task.v scored "p" weight -2: task.v'
    result = result_of(body, facts(v=value))
    _, earning, penalty = result["checks"]
    assert (earning["value"], earning["status"], earning["code"]) == (value, status, code)
    assert (penalty["charged"], result["score"]) == (value > 0, (6 + 2 * value) / 10)


@pytest.mark.parametrize(("bar", "status"), [(0.5, "pass"), (0.6, "error"), (0.75, "error"), (0.8, "fail")])
def test_a_range_earns_its_certain_part(bar, status):
    run = episode(call("f", {"n": 1}), call("f", {"n": 1}), call("f", "{broken"), call("f", {"n": 2}))
    result = result_of(f'scored "a": count(calls where .args.n == 1) / 4 pass if score >= {bar}', run)
    [check] = result["checks"]
    assert (check["status"], check["value"], check["value_range"]) == ("error", 0.5, [0.5, 0.75])
    assert (result["status"], result["score"]) == (status, 0.5)
    body = 'required "ok": true scored "p" weight -1: count(calls where .args.n == 1) / 4'
    assert result_of(body, run)["score"] == 0.25


def test_the_judge_is_asked_until_a_share_is_known():
    share = "count(replies where field_semantic_match(.text, .text)) / count(replies)"
    run = episode(reply("pass a"), reply("fail b"), reply("pass c"), reply("pass d"))
    assert outcome(f'scored "a": {share} {HALF}', run) == ("pass", 0.75, 0.75)


@pytest.mark.parametrize(
    ("pairs", "rule", "status"),
    [
        ([("pass", 0.1)] * 7 + [("fail", 0.1)] * 3, ">= 0.7", "pass"),
        ([("pass", 0.1)] * 7 + [("fail", 0.1)] * 3, "> 0.7", "fail"),
        ([("pass", 7), ("fail", 3)], ">= 0.1 * 7", "pass"),
        ([("pass", 2), ("fail", 1)], ">= 2 / 3", "pass"),
        ([("pass", 2), ("fail", 1)], "> 2 / 3", "fail"),
        ([("pass", 2), ("fail", 1)], ">= 0.6666666667", "fail"),
        ([("pass", 10**17), ("fail", 1)], ">= 1", "fail"),
    ],
)
def test_rounding_decides_nothing(pairs, rule, status):
    assert outcome(f"{CRITERIA} pass if score {rule}", criteria(*pairs))[0] == status


def test_a_near_miss_is_shown_with_enough_digits():
    result = result_of(CRITERIA + HALF, criteria(("pass", 49999), ("fail", 50001)))
    assert result["thresholds"][0]["reason"] == "the score, 0.49999, is under 0.5"


def test_errors_decide_only_what_every_resolution_agrees_on():
    rng, grader = random.Random(14), grader_for(f'rubric "r" {{ {CRITERIA} pass if score >= task.bar }}')
    seen = set()
    for _ in range(300):
        points = [rng.randint(1, 9), *(rng.choice([-7, -2, 1, 3, 8]) for _ in range(rng.randint(0, 4)))]
        verdicts = rng.choices(["pass", "fail", "error"], k=len(points))
        bar = Fraction(rng.randint(1, 10), 10)
        worlds = itertools.product(*([0, 1] if each == "error" else [each == "pass"] for each in verdicts))
        total = sum(each for each in points if each > 0)
        scores = [Fraction(sum(itertools.compress(points, met)), total) for met in worlds]
        expected = "pass" if min(scores) >= bar else "fail" if max(scores) < bar else "error"
        result = graded(grader, criteria(*zip(verdicts, points, strict=True), bar=float(bar)))
        assert (result["status"], result["raw_score"]) == (expected, float(min(scores)))
        seen.add(expected)
    assert len(seen) == 3


@pytest.mark.parametrize("task", [{}, {"bar": None}, {"bar": "high"}, {"bar": 70}, {"bar": -1}])
def test_a_threshold_that_cannot_be_read_is_an_error(task):
    result = result_of('scored "a": true pass if score >= task.bar', facts(**task))
    assert (result["status"], result["code"]) == ("error", "threshold_error")
    assert "`task.bar`" in result["error"]


@pytest.mark.parametrize(
    ("task", "status"), [({"hard": True}, "fail"), ({"hard": False}, "pass"), ({}, "error")]
)
def test_a_threshold_inside_a_branch(task, status):
    body = 'required "ok": true scored "a": false if task.hard { pass if score > 0.5 }'
    assert outcome(body, facts(**task))[0] == status


@pytest.mark.parametrize("pairs", [[], [("pass", 0)]])
@pytest.mark.parametrize("required", ["", 'required "ok": true'])
def test_nothing_to_score_is_an_error(pairs, required):
    result = result_of(f"{required} {CRITERIA} pass if score >= 0", criteria(*pairs))
    assert (result["status"], result["score"]) == ("error", 0)
    assert "no scored check of rubric `r` applies" in result["error"]


def test_what_a_score_cannot_make_up_for():
    body = 'scored "a" weight 99: true pass if score >= 0'
    assert outcome(body, episode())[0] == "fail"
    assert outcome(body, episode(reply("Hi."), error="lost"))[0] == "error"
    assert outcome(f'{body} required "b": false', facts())[0] == "fail"
    assert outcome(f'{body} required "b": task.absent', facts())[0] == "error"


@pytest.mark.parametrize(("verdict", "status"), [("fail", "pass"), ("pass", "fail"), ("error", "error")])
def test_a_rubric_of_penalties_passes_when_none_is_charged(verdict, status):
    result = result_of(CRITERIA + HALF, criteria(("fail", -9), (verdict, -1)))
    assert (result["status"], result["score"]) == (status, status == "pass")


@pytest.mark.parametrize("other", ["easy", "r"])
def test_another_rubric_cannot_lift_a_score(other):
    text = (
        f'rubric "r" {{ scored "a": false {HALF} }} rubric "{other}" for "e*" {{ scored "b" weight 9: true }}'
    )
    result = graded(grader_for(text), facts())
    assert (result["status"], result["score"], result["thresholds"][0]["score"]) == ("fail", 0.9, 0)


def test_a_threshold_needs_all_of_its_checks_selected():
    book = grader_for(
        f'rubric "r" {{ scored "a": true scored "b": false diagnostic "c": true {HALF} }}'
    ).rulebook
    assert "thresholds" not in graded(Grader(book, book.checks[:1]), facts())
    assert graded(Grader(book, book.checks[:2]), facts())["thresholds"][0]["score"] == 0.5


def test_skipped_checks_leave_the_threshold_open():
    book = grader_for(f'rubric "r" {{ required "ok": false {CRITERIA} {HALF} }}').rulebook
    judge = RuleJudge()
    result = graded(Grader(book, skip_failed=True), criteria(("pass", 5)), judge)
    assert (result["status"], result["thresholds"][0]["code"], judge.asked) == ("fail", "undecided", [])


@pytest.mark.parametrize(("weight", "raw"), [(-1, 0.5), (-5, -1.5)])
def test_an_earlier_result_gets_its_raw_score(weight, raw):
    stored = result_of(f'required "a" weight 2: true scored "p" weight {weight}: true', facts())
    del stored["raw_score"]
    result = rubric.Result.model_validate(stored)
    assert (result.raw_score, result.to_dict()) == (raw, stored)
