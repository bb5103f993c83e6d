"""A failure names the values, the call or the list that caused it."""

import json

import pytest

from rubric.evaluation.plugins import functions_with
from rubric.support.plugin_files import Plugin
from tests.evaluation.test_reuse import PLUGIN
from tests.grading import RuleJudge, call, check_of, episode, graded, grader_for, reply, result_of

TASK = {"gold": 1960, "year": "2003", "years": ["2003"], "version": "67.0.3396", "versions": ["67.0.3396"]}
RUN = episode(call("pay", {"amount": 7}), reply("about 50"), task=TASK, meta={"answer": "many"})
LETS = r"""
    let numbers = extract(final.text, r"\d+")
    let answer = number(last(numbers))
    let gap = answer - task.gold
    let version = task.version
    let parsed(text) = number(text)
    let is_near(a, b) = abs(a - b) < 1
"""
BOTH = "`answer` is 50 and `task.gold` is 1960"


def check(expression, run=RUN):
    [record] = result_of(f'{LETS} required "c": {expression}', run)["checks"]
    return record


@pytest.mark.parametrize(
    ("expression", "inputs"),
    [
        ("abs(answer - task.gold) <= 0.001", BOTH),
        ("abs(answer - task.gold) <= 0.01 * abs(task.gold)", BOTH),
        ("round(answer / task.gold, 1) in [1, 2]", BOTH),
        ("max(answer, task.gold) < 5", BOTH),
        ("not (answer - task.gold < 0)", BOTH),
        ("gap == 0", BOTH),
        ("abs(gap) < 1", f"`gap` is -1910 and {BOTH}"),
        ("is_near(answer, task.gold)", "`a` is 50 and `b` is 1960"),
        ("answer > number(task.year) - 1", "`number(task.year)` is 2003"),
        ("count(calls) / count(replies) > 1", "`count(calls)` is 1 and `count(replies)` is 1"),
        ("last(calls).args.tip + 1 > 0", "`last(calls).args.tip` is missing"),
    ],
)
def test_a_computed_side_comes_with_its_inputs(expression, inputs):
    assert f", where {inputs}; expected" in check(expression)["reason"]


@pytest.mark.parametrize("expression", ["answer == task.gold", "count(calls) > 1", 'final.text + "!" == "a"'])
def test_a_side_without_arithmetic_needs_no_inputs(expression):
    assert "where" not in check(expression)["reason"]


@pytest.mark.parametrize(
    "expression",
    [
        "exists(calls where abs(.args.amount - answer) < 1)",
        "any(abs(c.args.amount - answer) < 1 for c in calls)",
    ],
)
def test_a_computed_near_miss_comes_with_its_inputs(expression):
    assert check(expression)["closest"].endswith(".args.amount` is 7 and `answer` is 50")


def test_showing_inputs_repeats_no_question_and_no_plugin_call(capsys):
    text = 'rubric "r" { required "c": half(1) + count(replies where field_semantic_match(., "fail")) > 1 }'
    judge = RuleJudge()
    [record] = graded(grader_for(text, functions_with([Plugin("p.py", PLUGIN)])), RUN, judge)["checks"]
    assert "where `half(1)` is 0.5" in record["reason"]
    assert (capsys.readouterr().out, len(judge.asked)) == ("called 1\n", 1)


@pytest.mark.parametrize(
    "expression",
    [
        'exists(calls where regex(.command, "make") and .ok)',
        'exists(calls where regex(.command, "make") and .ok == true)',
        "exists(transcript where .ok)",
        "any(c.ok for c in calls)",
        "all(c.ok for c in calls)",
        "last(calls).ok",
    ],
)
def test_a_failed_call_is_shown_with_its_result(expression):
    run = episode(call("bash", {"command": "make all", "sudo": False}, "no rule" + "." * 500, ok=False))
    closest = check_of(expression, run)["closest"]
    assert closest.startswith('"make all" at step 1, bash, which failed with the result "no rule..')
    assert len(closest) < 250


def test_a_call_without_a_command_is_shown_by_its_arguments():
    closest = check("exists(calls where not .ok)")["closest"]
    assert closest == '{"amount": 7} at step 1, pay, which succeeded with the result "done"'
    closest = check_of("exists(calls where .ok)", episode(call("pay", result=None)))["closest"]
    assert closest == "{} at step 1, pay, which has no result"


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("answer == 1", "`numbers` is empty, so it has no last item"),
        ("first(calls).ok", "`calls` is empty, so it has no first item"),
        ("max(calls.args.amount) > 1", "there are no numbers in `calls.args.amount`"),
    ],
)
def test_an_empty_list_is_named(expression, reason):
    record = check(expression, episode(reply("seven")))
    assert (record["status"], record["code"]) == ("fail", "no_evidence")
    assert record["reason"].startswith(reason)


@pytest.mark.parametrize(
    "expression",
    [
        "abs(answer - task.year) < 1",
        "task.year + 1 - 2 > 1",
        "2 * task.year > 1",
        "answer <= task.year",
        "abs(task.year) > 1",
        "round(task.year) > 1",
        "max(1, task.year) > 1",
    ],
)
def test_text_in_place_of_a_number_is_shown_with_the_fix(expression):
    record = check(expression)
    assert (record["status"], record["code"]) == ("error", "type_mismatch")
    assert record["reason"].endswith(': `task.year` is "2003"; write `number(task.year)`')


@pytest.mark.parametrize("function", ["sum", "min"])
def test_text_in_a_list_of_numbers_is_shown_with_the_fix(function):
    assert check(f"{function}(task.years) > 1")["reason"].endswith(
        '`task.years` contains "2003"; write `[number(x) for x in task.years]`'
    )


@pytest.mark.parametrize(
    "expression",
    [
        "number(task.version) == answer",
        "number(task.version) == number(final.text)",
        "number(episode.task.version) > 1",
        "number(trim(version)) > 1",
        "parsed(task.version) > 1",
        "any(number(v) == answer for v in task.versions)",
        "all(number(found) == number(v) for found, v in zip(numbers, task.versions))",
        "has(number(task.version))",
        "has([number(v) for v in task.versions])",
    ],
)
@pytest.mark.parametrize("form", ["{}", "not ({})"])
def test_a_task_fact_that_is_not_a_number_is_an_error(form, expression):
    record = check(form.format(expression))
    assert (record["status"], record["code"]) == ("error", "type_mismatch")
    assert 'is "67.0.3396", which is not a number' in record["reason"]


@pytest.mark.parametrize(
    "expression",
    [
        "number(final.text) > 1",
        "number(meta.answer) > 1",
        "parsed(final.text) > 1",
        "number(task.year + final.text) > 1",
        "number(task.versions[count(calls) - 1]) > 1",
        "any(number(w) > 99 for w in words(final.text))",
        "any(number(v) > 1 for v in task.versions where exists(calls))",
        "all(number(r) == number(y) for r, y in zip(replies.text, task.years))",
    ],
)
def test_text_that_the_agent_can_affect_is_still_a_failure(expression):
    record = check(expression)
    assert (record["status"], record["code"]) == ("fail", "no_evidence")


@pytest.mark.parametrize(
    "expression",
    [
        "task.password - 1 > 0",
        "number(task.password) - 1 < 0",
        "number(task.api_key) > 0",
        "sum([task.password]) > 0",
        "all(p * 2 > 0 for p in [task.password])",
        "exists(calls where .args.password * 0 < 0)",
        "exists(calls where .ok)",
    ],
)
def test_secrets_stay_hidden(expression):
    login = call("log_in", {"password": 73519468}, "x" * 152 + " 73519468" * 3, ok=False)
    record = check(expression, episode(login, task={"password": "86491537", "api_key": "k86491537"}))
    assert record["status"] != "pass"
    assert "86491537" not in json.dumps(record) and "735194" not in json.dumps(record)
