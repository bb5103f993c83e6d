"""Syntax borrowed from other languages gets one message, with the form to write instead."""

import pytest

from tests.grading import checked


def mistakes_in(body):
    return checked(f'rubric "r" {{ {body} }}').mistakes


@pytest.mark.parametrize(
    ("body", "underlined", "help"),
    [
        ('required "c": task.x is null', "is", "`has(x)`"),
        ('required "c": within_window(calls, max=15 minutes)', "minutes", "`15m`"),
        ('required "c": exists(calls where .name.startswith("a"))', "(", "no methods"),
        ('required "c": regex(user, rf"{task.x}")', '"{task.x}"', "join the two"),
        ('required "c": all(c.ok for c in calls if c.step > 1)', "if", "`where`"),
        ('required "c": exists([c for c in calls for u in user])', "for", "one `for`"),
        ('required "c": all(a == b for a in [1] for b in [1])', "for", "its own `all`"),
        ('required "c": exists(effects.files-created.path)', "effects.files-created.path", '["odd-key"]'),
        ('required hidden "c": true', "hidden", "`hidden required`"),
        ('required "c" bucket side-effect: true', "-", "in quotes"),
        ('required "c" weight .5: true', ".", "`weight 0.5`"),
        ('required "c": true, required "d": true', ",", "no separator"),
    ],
)
def test_an_error(body, underlined, help):
    [mistake] = mistakes_in(body)
    assert (mistake.severity, mistake.span.text) == ("error", underlined)
    assert help in mistake.help


CHECK = 'scored "c": '


@pytest.mark.parametrize(
    ("written", "underlined", "help"),
    [
        (CHECK + "count([c for c of calls])", "of", "`for x in XS`"),
        (CHECK + "count([a for (a, b) in task.m])", "(", "`for a, b in XS`"),
        (CHECK + "count([a for a, b, c in task.m])", ",", "one or two variables"),
        (CHECK + "count([for c in calls: c])", "for", "value goes first"),
        (CHECK + "count([c.name, c.step for c in calls])", "for", "`[[a, b] for"),
        (CHECK + "count([(c.name, c.step) for c in calls])", ",", "square brackets"),
        (CHECK + "count({c.name: 1 for c in calls})", "for", "only lists"),
        (CHECK + "count([c for c in calls)", "[", "add `]`"),
        (CHECK + "max(c.step for c in calls, default=0)", ",", "must close"),
        ("let names = c.name for c in calls", "for c in", "`[EXPR for x in XS]`"),
        ('for c in task.m: scored f"{c}": c', ":", "in braces"),
        ('for (a, b) in task.m { scored f"{a}": b }', "(", "`for a, b in XS`"),
        (CHECK + "1 if task.a else 0", "if", "in a map"),
        (CHECK + "if task.a then 1 else 0 end", "if", "in a map"),
        (CHECK + "if task.a { 1 } else { 0 }", "if", "in a map"),
        (CHECK + "task.a ? 1 : 0", "?", "in a map"),
        (CHECK + "(task.a ?? 0)", "?", "`has(x)`"),
        (CHECK + "calls | map(.name) | length", "|", "pipe"),
        (CHECK + "final.text == `a ${task.b}`", "`", "double quotes"),
        (CHECK + "count(calls) // 2", "/", "divides"),
        (CHECK + "count(calls) ** 2", "**", "`+ - * / %`"),
        (CHECK + "count(calls) ÷ 2", "÷", "`/`"),
        (CHECK + "count(calls) => 2", "=>", ">="),
        (CHECK + "count(calls) !== 2", "!==", "!="),
        (CHECK + "count(calls) * .5", ".5", "`0.5`"),
        (CHECK + "count(calls) > 1,000", ",", "no commas"),
        (CHECK + 'final.text.lower() == "a"', "(", "no methods"),
        (CHECK + 'final.text[:5] == "a"', ":", "no slices"),
        (CHECK + "count(calls[].name)", "]", "every item"),
        (CHECK + "count([...calls, ...user])", "...calls", "`+`"),
        (CHECK + "matches_calls(calls, [], ordered: false)", ":", "`name=value`"),
        (CHECK + 'f"{task.a:.2f}" == ""', ":", "`round"),
        ("def f(a): return a", "def", "`let name(a, b) = EXPR`"),
        ("function f(a) { return a }", "function", "`let name(a, b) = EXPR`"),
        ("f(a) = a", "f", "`let name(a, b) = EXPR`"),
        ("let f = (a) => a", "=>", "`let name(x) = EXPR`"),
        ("let f = lambda a: a", "lambda", "`let name(x) = EXPR`"),
        ("let f(a) { return a }", "{", "`let name(a, b) = EXPR`"),
        ("let f(a) = return a", "return", "one expression"),
        ("let f(a) = let b = a", "f", "no `let`"),
        ("let f(a, b=2) = a", "=", "plain names"),
        ("pass if score >= 70%", "70%", "`0.7`"),
        ("pass if score = 0.7", "=", "`pass if score >= 0.7`"),
        ("pass if score >= 0.7 else fail", "else", "`pass if score >= 0.7`"),
        ("fail if score < 0.7", "fail", "`pass if score >= 0.7`"),
        ('scored "c" weight -task.points: true', "task", "`weight (task.points)`"),
        ('scored "c" weight (task.points: true', "(", "add `)`"),
        ('scored "c" bucket lower(task.axis): true', "(", '`bucket f"'),
        ("scored task.text: true", "task", 'f"{c.text}"'),
    ],
)
def test_one_error_and_the_next_statement_is_checked(written, underlined, help):
    uses_f = " and f(1)" * ("f" in written.replace("(", " ").split()[:2])
    mistake, later = mistakes_in(f'\n{written}\nrequired "next": exists(replys){uses_f}\n')
    assert (mistake.span.text, later.span.text) == (underlined, "replys")
    assert help in mistake.help


def test_a_statement_is_still_checked_if_the_next_line_is_wrong():
    found = mistakes_in('required "a": exists(replys)\nrequird "b": true')
    assert [mistake.span.text for mistake in found] == ["replys", "requird"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            'required "c": not field_contains(replies, "id {task.txn}")',
            "`{task.txn}` is plain text, because the `f` prefix is missing",
        ),
        (
            'required "c": all(not field_contains(replies, "{h}") for h in task.hs)',
            "`{h}` is plain text, because the `f` prefix is missing",
        ),
        (
            'required "c": "denied" not in calls.result',
            "`in` compares whole texts here, and does not search inside them",
        ),
    ],
)
def test_a_warning_of_what_would_pass_under_not(body, message):
    assert [(mistake.severity, mistake.message) for mistake in mistakes_in(body)] == [("warning", message)]


@pytest.mark.parametrize("text", ['"Dear {name}"', 'r"{task.txn}"', 'f"{{task.txn}}"', '"a{2}"'])
def test_intended_braces_get_no_warning(text):
    assert mistakes_in(f'required "c": field_contains(replies, {text}) and task.a-task.b > 0') == []
