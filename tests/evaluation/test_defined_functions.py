import pytest

import rubric
from rubric.evaluation.function import Function
from rubric.evaluation.functions import FUNCTIONS
from rubric.language.mentions import Mentions
from rubric.language.reads import ReadAnalysis
from rubric.language.signatures import Parameter, Signature, Takes
from tests.grading import RuleJudge, call, checked, episode, graded, grader_for, reply, result_of, user

RUN = episode(
    user("yes"),
    call("buy", {"n": 3}),
    call("look", ok=False),
    call("buy", {"n": 4}),
    reply("done"),
    task={"tools": ["buy", "look", "sell"], "nothing": None},
)


def statuses(body, row=RUN, judge=None):
    return [check["status"] for check in result_of(body, row, judge)["checks"]]


def mistakes(body):
    return checked(f'rubric "r" {{\n{body}\n}}').mistakes


@pytest.mark.parametrize(
    ("definitions", "expression"),
    [
        ("let double(x) = x + x", 'double(2) == 4 and double("a") == "aa" and count(double(calls)) == 6'),
        ("let answer() = 42", "answer() == 42"),
        (
            "let named(n) = calls where .name == n",
            'count(named("buy")) == 2 and last(named("buy")).args.n == 4',
        ),
        ("let n(c) = c.args.n", "[n(c) for c in calls] == [3, 4] and count(calls where n(.) > 3) == 1"),
        ("let minus(a, b) = a - b", "minus(minus(10, 3), minus(4, 2)) == 5"),
        ("let inc(x) = x + 1 let twice(x) = inc(inc(x))", "[twice(twice(x)) for x in [1, 2]] == [5, 6]"),
        ("let with(xs) = xs + calls", "count(with(replies)) == 4"),
        ("let total(ps) = [a * b for a, b in ps]", "total([[2, 3]]) == [6]"),
        ("let soon(xs, limit) = within_window(xs, max=limit)", "soon(calls, 2 steps)"),
        ("let said(m) = m.text", 'said(final) == "done"'),
        ("let given(x) = has(x)", "given(task.tools) and not given(task.missing)"),
        ("let is_null(x) = x == null", "is_null(task.nothing)"),
        ("let either(a, b) = a or b", "either(true, task.missing)"),
        # An argument is evaluated in the caller's scope, whatever the body binds.
        ("let others(s) = count(calls where .step != s)", "all(others(c.step + 0) == 2 for c in calls)"),
        ("let others(s) = count(calls where .step != s)", "count(calls where others(.step + 0) == 2) == 3"),
        ("let f(y) = [x + y for x in [10]]", "[f(x * 2)[0] for x in [1, 2]] == [12, 14]"),
        # Values and functions have separate names.
        ("let count = count(calls) let calls(n) = count + n", "calls(1) == 4"),
        ("let count(xs) = count(xs) + 1", "count(calls) == 4"),
        ("let f() = count(calls) let calls = [1]", "f() == 3"),
        ("let f() = count(calls) let count(xs) = 0", "f() == 3"),
    ],
)
def test_a_call_gives_what_its_body_would(definitions, expression):
    assert statuses(f'{definitions} required "a": {expression} required "b": not ({expression})') == [
        "pass",
        "fail",
    ]


def test_each_turn_of_a_loop_gets_its_own_arguments():
    body = """
      let uses(name) = exists(calls where .name == name)
      for tool in task.tools {
        let copy = tool + ""
        let check() = uses(copy + "")
        required f"uses {tool}": check()
      }
    """
    assert statuses(body) == ["pass", "pass", "fail"]


def test_a_filter_by_step_inside_a_function_follows_its_argument():
    row = episode(*[call("a") for _ in range(40)])
    body = """
      let before(s) = count(calls where .step < s)
      required "c": all(before(c.step) == c.step - 1 for c in calls)
    """
    assert statuses(body, row) == ["pass"]


def test_an_argument_is_evaluated_once():
    seen = []
    spy = Function(Signature("spy", "", (Parameter("x", Takes.DATA),)), lambda _, x: not seen.append(x))
    text = 'let thrice(x) = x and x and x rubric "r" { required "c": all(thrice(spy(n)) for n in [1, 2]) }'
    assert graded(grader_for(text, FUNCTIONS | {"spy": spy}), RUN)["status"] == "pass"
    assert seen == [1, 2]


@pytest.mark.parametrize("argument", ["task.missing", "task.nothing"])
def test_a_missing_fact_is_an_error_inside_too(argument):
    body = f'let uses(n) = exists(calls where .args.n == n) required "c": not uses({argument})'
    assert statuses(body) == ["error"]


def test_a_body_that_reads_an_absent_field_is_false():
    body = 'let forced(c) = c.args.force required "c": not any(forced(c) for c in calls)'
    assert statuses(body) == ["pass"]


def test_the_judge_is_asked_only_if_the_body_needs_it():
    judge = RuleJudge()
    body = """
      let either(a, b) = a or b
      required "a": either(true, field_semantic_match(replies, "fail it"))
      required "b": either(false, field_semantic_match(replies, "pass it"))
    """
    assert statuses(body, judge=judge) == ["pass", "pass"]
    assert [question.criterion for question in judge.asked] == ["pass it"]


def test_a_failure_is_explained_with_the_arguments_values():
    body = 'let bought(n) = exists(calls where .args.n == n) required "c": bought(2 + 3)'
    [check] = result_of(body, RUN)["checks"]
    assert (check["expected"], check["steps"]) == ("5", [4])


def test_a_tool_that_is_named_in_an_argument_is_expected_in_the_dump():
    program = checked(
        'let uses(n) = exists(calls where .name == n) rubric "r" { required "c": not uses("rm") }'
    )
    expression = program.rubrics[0].body[0].expression
    assert [mention.name for mention in Mentions(program, ReadAnalysis(program)).within(expression)] == ["rm"]


def test_functions_are_imported(tmp_path):
    (tmp_path / "common.rubric").write_text("let limit = 3 let few(xs) = count(xs) <= limit")
    (tmp_path / "main.rubric").write_text(
        'import "common.rubric" rubric "r" { let limit = 0 required "c": few(calls) }'
    )
    assert rubric.load(tmp_path / "main.rubric").score(RUN).status == "pass"


@pytest.mark.parametrize(
    ("body", "underlined", "message"),
    [
        ("let f(x) = f(x)", "f", "`f` cannot call itself"),
        ("let f(x) = g(x) let g(x) = f(x)", "g", "unknown function `g`"),
        ("let f(x, x) = x", "x", "`x` is used for two parameters"),
        ("let f(x) = 1 let f(y) = 2", "f", "`f` is defined twice"),
        ('let f(x) = y required "c": f(1) and f(2)', "y", "unknown name `y`"),
        ('let f() = .ok required "c": exists(calls where f())', ".", "`.` can only be used inside a `where`"),
        ('let f(x) = x required "c": f(1, 2)', "f(1, 2)", "`f` takes 1 argument, found 2"),
        ('let f(x) = x required "c": f(x=true)', "x=true", "`f` takes its arguments by position"),
        ('let f(x) = x required "c": f', "f", "`f` is a function"),
        ('let f = true required "c": f()', "f", "`f` is a value, not a function"),
        (
            'let f(c) = c.txet == "" required "c": f(final)',
            "f(final)",
            "in `f`, at test.rubric:2: unknown field",
        ),
        (
            'let f() = exists(calls) if f() { required "c": true }',
            "f()",
            "cannot depend on what the agent did",
        ),
        ('let f(x) = x if f(exists(calls)) { required "c": true }', "f(exists(calls))", "cannot depend on"),
    ],
)
def test_a_mistake(body, underlined, message):
    [mistake] = mistakes(body)
    assert mistake.span.text == underlined
    assert message in mistake.message


def test_a_warning_in_a_body_is_given_once():
    assert len(mistakes('let f(x) = x == "{task.id}" required "c": f("a") or f("b")')) == 1


@pytest.mark.parametrize("body", ["f{0}(f{0}(x))", "f{0}(x + x)", "-(-f{0}(x))"])
def test_calls_cannot_grow_without_limit(body):
    definitions = "".join(f"let f{n + 1}(x) = {body.format(n)}\n" for n in range(40))
    found = mistakes(f'let f0(x) = x + 1\n{definitions} required "c": f40(1) > 0')
    assert found and all("over" in mistake.message for mistake in found)
