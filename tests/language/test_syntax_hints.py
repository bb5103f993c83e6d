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


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('required "c": not field_contains(replies, "id {task.txn}")', "`{task.txn}` is not filled in"),
        ('required "c": all(not field_contains(replies, "{h}") for h in task.hs)', "`{h}` is not filled in"),
        ('required "c": "denied" not in calls.result', "`in` compares with each whole text"),
    ],
)
def test_a_warning_of_what_would_pass_under_not(body, message):
    assert [(mistake.severity, mistake.message) for mistake in mistakes_in(body)] == [("warning", message)]


@pytest.mark.parametrize("text", ['"Dear {name}"', 'r"{task.txn}"', 'f"{{task.txn}}"', '"a{2}"'])
def test_intended_braces_get_no_warning(text):
    assert mistakes_in(f'required "c": field_contains(replies, {text}) and task.a-task.b > 0') == []
