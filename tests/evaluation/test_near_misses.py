"""Which call a failure points at, however the rubric asks for it."""

import json

import pytest

from tests.grading import call, check_of, episode

WANT = {"args": {"id": "A-1", "notes": ["leave it at the door"] * 20}, "name": "cancel_order"}
TASK = {"actions": [WANT], "writes": ["book_order", "cancel_order"]}
WRITES = "(calls where .name in task.writes and .ok)"
SPELLINGS = [
    "exists(calls where .name == want.name and .ok and matches(.args, want.args))",
    "exists(calls where .ok and matches(.args, want.args) and want.name == .name)",
    'exists(calls where .ok and (.name in [want.name] or .name == "void") and .args.id == want.args.id)',
    'exists(calls where .ok and regex(.name, "^cancel_order$") and matches(.args, want.args))',
    "exists(calls where .ok and matches(., want))",
    "any(made.ok and made.name == want.name and made.args == want.args for made in calls)",
    f"count({WRITES} where .name == want.name and matches(.args, want.args)) >= 1",
    "any_field_equals(calls where .ok and .name == want.name, want.args.id)",
    f"any(matches(made, want) for made in {WRITES})",
]
READ = call("find_order", WANT["args"])
OTHER_WRITE = call("book_order", WANT["args"])


def failure(spelling, *calls):
    check = check_of(f"all({spelling} for want in task.actions)", episode(*calls, task=TASK))
    assert check["status"] == "fail"
    assert json.dumps(WANT) in check["reason"]
    return check


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("calls", [[READ], [READ, OTHER_WRITE], [call("book_order", {}, ok=False), READ]])
def test_a_call_of_another_tool_is_no_near_miss(spelling, calls):
    check = failure(spelling, *calls)
    assert check["steps"] == []
    assert check["closest"].startswith("only calls to [")
    assert "cancel_order" in check["expected"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_wanted_tool_with_other_arguments_is_the_near_miss(spelling):
    assert failure(spelling, READ, call("cancel_order", {"id": "B-2"}), OTHER_WRITE)["steps"] == [2]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_refused_call_of_the_wanted_tool_is_the_near_miss(spelling):
    refused = [call(name, WANT["args"], ok=False) for name in ("book_order", "cancel_order")]
    check = failure(spelling, READ, *refused)
    assert check["steps"] == [3]
    assert check["closest"].endswith('at step 3, cancel_order, which failed with the result "done"')


def test_a_misspelt_tool_is_the_near_miss_only_if_the_wanted_one_was_not_called():
    misspelt = call("cancel_orders", WANT["args"])
    assert failure(SPELLINGS[0], READ, misspelt)["steps"] == [2]
    assert failure(SPELLINGS[0], READ, misspelt, call("cancel_order", {}))["steps"] == [3]


def test_a_secret_in_the_missing_call_stays_hidden():
    action = {"name": "log_in", "args": {"notes": "x" * 500, "password": "hunter2222"}}
    expression = "all(exists(calls where matches(., want)) for want in task.actions)"
    reason = check_of(expression, episode(READ, task={"actions": [action]}))["reason"]
    assert "x" * 500 in reason
    assert "hunter2222" not in reason


def test_a_call_that_has_the_tested_field_is_closer_than_one_that_lacks_it():
    calls = call("read_file", {"path": "a.py"}), call("bash", {"command": "ls -l"})
    check = check_of('exists(calls where regex(.command, "pytest"))', episode(*calls))
    assert check["closest"].startswith('"ls -l"') and len(check["steps"]) == 1
