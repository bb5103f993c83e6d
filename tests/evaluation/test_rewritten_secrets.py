import json

import pytest

from tests.grading import call, check_of, episode, reply

KEY = "AKIA" + "QWERTYUIOPASDFGH"


@pytest.mark.parametrize(
    "expression",
    [
        'lower(final.text) == "x"',
        'all(length(part) < 5 for part in split(final.text, "IA"))',
        'number(replace(final.text, "A", "A ")) > 1',
        '"x" in [lower(r.text) for r in replies]',
        'exists([replace(r.text, "IA", " ") for r in replies])',
    ],
)
@pytest.mark.parametrize(
    "run",
    [
        episode(reply(f"the key is {KEY}")),
        episode(call("log_in", {"password": "zzIAqwertyuiop"}), reply("I used zzIAqwertyuiop")),
    ],
)
def test_a_secret_that_a_function_changed_is_not_quoted(expression, run):
    assert "wertyuiop" not in json.dumps(check_of(expression, run)).lower()


def test_values_are_quoted_in_other_episodes():
    assert "hello" in check_of('lower(final.text) == "x"', episode(reply("HELLO")))["closest"]
