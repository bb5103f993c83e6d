"""A fact that is null or NaN equals nothing, so a negative check that uses it would always pass."""

import pytest

from tests.grading import call, check_of, episode, reply, result_of


def _run(gap):
    return episode(
        call("delete", {"id": "A1", "note": None}),
        reply("Done."),
        task={"gap": gap, "gaps": [gap], "by_name": {"a": gap}, "args": {"id": "A1", "note": None}},
        meta={"gap": gap},
        state={"gap": None},
        protected=gap,
    )


@pytest.fixture(params=[None, float("nan")])
def run(request):
    return _run(request.param)


@pytest.mark.parametrize(
    "expression",
    [
        *(f"exists(calls where .args.id {op} task.gap)" for op in ("==", "!=", "<", "in", "not in")),
        "exists(calls where .args.id == meta.gap)",
        "exists(calls where .args.id == episode.task.by_name.a)",
        "exists(calls where .args.id == episode.protected)",
        'exists(calls where .args.id in ["B", task.gap])',
        "exists(calls where matches(.args, task.gap))",
        'exists(calls where matches(.args, {"id": task.gap}))',
        "any(exists(calls where .args.id == id) for id in task.gaps)",
        "any(first(calls).args[key] == value for key, value in task.by_name)",
        "first(calls).args.id == first(task.gaps)",
        "task.gap in calls.args.id",
        "task.gap == meta.gap",
        "task.gap + 1 == 2",
        "task.gap",
        "exists(task.gap)",
        "any_field_equals(calls, task.gap)",
        "field_contains(final.text, task.gap)",
        'field_contains(final.text, f"id {task.gap}")',
        "has(task.by_name[task.gap])",
    ],
)
def test_it_is_a_fault_where_a_value_is_needed(expression, run):
    assert [check_of(text, run)["status"] for text in (expression, f"not ({expression})")] == ["error"] * 2


@pytest.mark.parametrize(
    "expression",
    [
        "task.gap == null and null == meta.gap and not task.gap != null and task.args != null",
        'task.gap in [null, "a"]',
        "not has(task.gap)",
        "all(item == null for item in task.gaps)",
        "task.gap == null or first(calls).args.id == task.gap",
        "exists(calls where matches(.args, task.args) and .args == task.args)",
        'episode.state.gap != 5 and episode.stop_reason != "step_cap" and first(calls).args.note != "x"',
    ],
)
def test_it_can_be_tested_for_and_other_nulls_are_values(expression, run):
    assert check_of(expression, run)["status"] == "pass"


def test_a_definition_can_be_both_tested_and_used(run):
    body = 'let id = task.gap  required "test": id != null  required "use": first(calls).args.id != id'
    tested, used = result_of(body, run)["checks"]
    assert (tested["status"], tested["closest"], used["status"]) == ("fail", "null", "error")
