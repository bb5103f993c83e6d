"""Finding named secrets, and hiding them without harm to other text."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubric.support.secrets.finding import find_secrets
from rubric.support.secrets.hiding import Secrets


def hidden(text):
    return find_secrets(text).hide(text)


@pytest.mark.parametrize(
    "template",
    [
        'export DB_PASSWORD="@"; run',
        "Server=db;Password=@;Timeout=5",
        "login(user='ann', password='@')",
        "{'accessKeyId': '@'}",
        r"log: {\"client_secret\": \"@\", \"n\": 1}",
        "<password>@</password>",
        "Cookie: @",
        'got "api_keys": ["@"] back',
        "The password is `@`.",
        "cd /srv\nsshpass -p '@' ssh db",
        "redis-cli -h db -a @ ping",
        "docker login -u ann -p @ registry.example",
        "curl --user 'ann:@' https://db.example",
    ],
)
def test_a_value_is_hidden_beside_its_name_and_elsewhere(template):
    text = f"{template} and later @"
    assert hidden(text.replace("@", "h4nter-22")) == text.replace("@", "[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "Your password is incorrect. The password is 12 characters long, and the token is A-1042.",
        "To reset a password: open the settings.",
        'password = input("Password: ")',
        "token = lexer.next_token()",
        "connect(password=password, token=self.token)",
        "if password == expected: pass",
        "PGPASSWORD=$DB_PASSWORD psql --password -h db",
        "mysql -u ann -p orders; mkdir -p out/logs; curl -u ann https://db.example:8080/a@b",
        '{"max_tokens": 100, "sort_key": "name-1", "eos_token": "</s>", "password": null}',
    ],
)
def test_ordinary_text_stays(text):
    assert hidden(text) == text


@pytest.mark.parametrize(
    "data",
    [
        {"properties": {"password": {"type": "string", "description": "The user's password"}}},
        {"token": " refund-42", "logprob": -0.1},
        {"api_key": "OPENAI_API_KEY"},
        {"authorization": "granted"},
    ],
)
def test_what_only_looks_like_a_secret_is_not_hidden_elsewhere(data):
    assert not find_secrets(data).values


def test_a_short_password_is_hidden_only_as_a_word():
    assert find_secrets({"password": 4821}).hide("4821, not 148210") == "[redacted], not 148210"


@given(st.text(min_size=1, max_size=12), st.integers(0, 2), st.booleans())
def test_any_password_is_hidden_at_any_level_of_escaping(middle, levels, is_ascii):
    password = f"q7zv{middle}q7zv"
    text = f"said {password} twice"
    for _ in range(levels):
        text = json.dumps(text, ensure_ascii=is_ascii)
    secrets = find_secrets({"arguments": json.dumps({"password": password})})
    once = secrets.hide(text)
    assert "q7zv" not in once and "said [redacted] twice" in once and secrets.hide(once) == once
    assert password in secrets.found_in(text)


@pytest.mark.parametrize("others", [0, 500])
def test_a_value_that_is_cut_short_is_hidden(others):
    password = "correct horse battery"
    secrets = Secrets([password, *(f"other-{number}" for number in range(others))])
    assert secrets.hide(f"a {password} b") == "a [redacted] b"
    for cut in range(4, len(password)):
        assert secrets.hide(f"it is {password[:cut]}…") == "it is [redacted]…"
        assert secrets.hide(f"…{password[-cut:]} it is") == "…[redacted] it is"


@pytest.mark.parametrize(
    "text", ["password\t= @", "user[password]=@", "curl\t-u ann:@ db.example", "sshpass\t-p @ ssh db"]
)
def test_the_quick_search_of_encoded_data_misses_no_assignment(text):
    found = find_secrets({"messages": [text.replace("@", "h4nter-22")]})
    assert found.hide("it is h4nter-22") == "it is [redacted]"
