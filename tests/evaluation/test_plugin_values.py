"""Plugins that return values, and what stays as it was for those that return truths."""

import pytest

from rubric.evaluation.plugins import functions_with
from rubric.support.plugin_files import Plugin
from tests.grading import call, checked, episode, graded, grader_for, reply

CODE = b"""
from __future__ import annotations

import enum
from typing import Optional

import numpy as np
import rubric

cycle = []
cycle.append(cycle)
doubled = [1]
for _ in range(60):
    doubled = [doubled, doubled]

OUTCOMES = {
    "tuple": (1, ("a", None)),
    "map": {"a": {"b": 1}},
    "numpy": [np.int64(2), np.float32(0.5), np.bool_(True), np.str_("a"), np.arange(2)],
    "enum": enum.StrEnum("Colour", ["red"]).red,
    "text": "yes",
    "one": 1,
    "true": True,
    "empty": [],
    "none": None,
    "nan": [float("nan")],
    "infinity": float("inf"),
    "huge": 10**400,
    "set": {1},
    "bytes": b"a",
    "key": {1: 2},
    "cycle": cycle,
    "array": np.zeros(2_000_000, dtype=bool),
    "doubled": doubled,
}


@rubric.condition
def give(kind):
    return OUTCOMES[kind]


@rubric.condition
def truth(kind) -> bool | None:
    return OUTCOMES[kind]


@rubric.condition
def amount(kind) -> Optional[float]:
    return OUTCOMES[kind]


@rubric.condition
def is_short(text) -> int:
    return len(text) < 99


@rubric.condition
def texts(value) -> list[str]:
    return value


@rubric.condition
def unresolved(kind) -> OnlyForTypeCheckers:
    return OUTCOMES[kind]


@rubric.condition
def length(text, limit):
    return len(text) <= limit
"""
FUNCTIONS = functions_with([Plugin("values.py", CODE)])


def check_of(expression):
    grader = grader_for(f'rubric "r" {{ required "c": {expression} }}', FUNCTIONS)
    task = {"language": "en", "languages": ["en"], "off": False}
    [check] = graded(grader, episode(call("t", {"a": 1}), reply("done"), task=task))["checks"]
    return check


@pytest.mark.parametrize(
    "expression",
    [
        'give("tuple") == [1, ["a", null]]',
        'give("map").a.b + 1 == 2',
        'give("numpy") == [2, 0.5, true, "a", [0, 1]]',
        'give("enum") == "red" and upper(give("enum")) == "RED"',
        'give("true") and truth("true") and unresolved("true") and unresolved("one") == 1',
        'amount("one") * 2 == 2',
        'not has(give("map").z)',
        'texts(["a", "b"])[-1] == "b" and count(texts(["a", "b"]) where . == "a") == 1',
        "length(final.text, 4)",
    ],
)
def test_a_result_is_a_value(expression):
    assert check_of(expression)["status"] == "pass"


@pytest.mark.parametrize(
    "kind", ["nan", "infinity", "huge", "set", "bytes", "key", "cycle", "array", "doubled"]
)
def test_what_is_not_json_data_is_a_fault(kind, monkeypatch):
    monkeypatch.setattr("rubric.language.limits.BUILT_ITEMS", 1000)
    check = check_of(f'give("{kind}") != 0')
    assert (check["status"], check["code"]) == ("error", "plugin_error")


@pytest.mark.parametrize(
    "expression",
    [
        'give("text")',
        'not give("one")',
        'give("text") != true',
        'exists(calls where give("empty"))',
        'truth("text") != task',
        'amount("true") != 5',
        'amount("text") != 5',
        "count(texts([1])) == 1",
        'count(texts("abc")) == 3',
    ],
)
def test_a_result_of_the_wrong_type_is_a_fault(expression):
    check = check_of(expression)
    assert (check["status"], check["code"]) == ("error", "plugin_error")


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        ('give("none") == 1', "fail"),
        ('amount("none") > 1', "fail"),
        ('texts([])[0] == "a"', "fail"),
        ('first(give("empty")) == "a"', "fail"),
        ('give("empty")[0] == "a"', "error"),
        ('give("map").z == 1', "error"),
    ],
)
def test_what_is_missing_never_passes(expression, status):
    assert [check_of(form.format(expression))["status"] for form in ("{}", "not {}")] == [status, status]


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("not give(.args.no)", "pass"),
        ("give(.args.no) == false", "pass"),
        ("truth(.args.no) == false", "pass"),
        ('give(.args.no) != "en"', "fail"),
        ('give(.args.no) not in ["en"]', "fail"),
        ("give(.args.no) <= 5", "fail"),
        ("amount(.args.no) != 5", "fail"),
        ("give(.args.no) != task.language", "fail"),
        ("task.language != give(.args.no)", "fail"),
        ("give(.args.no) not in task.languages", "fail"),
        ("give(.args.no) != null", "fail"),
        ("has(give(.args.no))", "fail"),
        ("give(.args.no) == give(.args.nor)", "fail"),
        ("give(.args.no) == task.off and task.off == give(.args.no)", "pass"),
        ("give(.args.no) in [task.off]", "pass"),
        ('give(.args.no) != give("true")', "pass"),
        ("count([give(c.args.no) for c in calls]) == 1", "error"),
        ("count([truth(c.args.no) for c in calls]) == 1", "pass"),
        ("count([amount(c.args.no) for c in calls]) == 0", "pass"),
    ],
)
def test_an_absent_argument_gives_false_for_a_truth_and_nothing_for_a_value(condition, status):
    assert check_of(f"exists(calls where {condition})")["status"] == status


@pytest.mark.parametrize("expression", ['amount("one")', 'lower(amount("one")) == "1"', 'texts([]) == "a"'])
def test_the_annotation_finds_mistakes_before_grading(expression):
    assert checked(f'rubric "r" {{ required "c": {expression} }}', FUNCTIONS).mistakes


@pytest.mark.parametrize("expression", ['is_short("a")', 'is_short("a") and true', 'is_short("a") == true'])
def test_a_plugin_that_returns_a_truth_is_a_condition_whatever_its_annotation(expression):
    assert check_of(expression)["status"] == "pass"
