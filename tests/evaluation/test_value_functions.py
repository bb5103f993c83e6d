"""The functions on texts, lists and numbers."""

import random

import pytest

from rubric.evaluation.functions.containers import unique
from rubric.evaluation.operators import equal
from rubric.evaluation.values import Member
from rubric.language import limits
from rubric.support.cell import Cell
from tests.grading import call, check_of, checked, episode, reply

KEY = "sk-" + "a1B2" * 10
RUN = episode(
    call("pay", {"amount": 0.1, "note": "Hi"}),
    call("pay", {"amount": 0.2, "note": None}),
    reply("It is 12.\r\n\nOr  $1,250 é\u2028😀\n"),
    task={"empty": "", "none": [], "mixed": [1, "2"], "v": "3.10", "infinite": float("inf"), "one": 1},
    meta={"settings": {"a": [KEY]}},
    untyped=[{"path": ["task", "v"], "text": "3.10", "value": 3.1}],
)
BROKEN = episode(call("pay", {"amount": 1}), call("pay", "{broken"), reply("ok"))


def statuses(expression, run=RUN):
    return [check_of(form.format(expression), run)["status"] for form in ("{}", "not ({})")]


@pytest.mark.parametrize(
    "expression",
    [
        'length("é😀") == 2 and length([1, [2, 3]]) == 2 and length({"a": 1}) == 1 and length(calls) == 2',
        'words(final.text) == ["It", "is", "12.", "Or", "$1,250", "é", "😀"]',
        'length(words(final.text)) == 7 and "Or" in words(final.text) and not exists(words(" "))',
        r'lines(final.text) == ["It is 12.", "", "Or  $1,250 é\u2028😀"] and lines("") == []',
        'split("a,,b", ",") == ["a", "", "b"] and split("a b", " ")[-1] == "b"',
        'words("a b")[task.one] == "b" and f"{words(" a  b")}" == "a, b"',
        r'trim(" a b\n") == "a b" and lower("ÉA") == "éa" and upper("ß") == "SS"',
        r'replace("a.b.c", ".", "") == "abc" and replace("a\nb", "\n", " ") == "a b"',
        r'starts_with(final.text, "It") and not starts_with(final.text, "it")',
        r'ends_with(final.text, "\n") and not ends_with(final.text, "It")',
        r'extract("é1😀22", r"\d*") == ["1", "22"] and extract("é😀", ".") == ["é", "😀"]',
        r'extract("a=1 b= c", r"\w=(\d*)|c") == ["1", ""] and extract("a b", r"\b") == []',
        r'extract("\ud800 ab", r"a(b)(c)?") == ["b"]',
        r'sum([number(n) for n in extract(final.text, r"\d[\d,]*")]) == 1262',
        "sum(calls.args.amount) == 0.3 and sum(task.none) == 0",
        "min(calls.args.amount) == 0.1 and max(1, 3, 2) == 3 and max([-1]) == -1 and abs(-2.5) == 2.5",
        "round(2.5) == 3 and round(-0.5) == -1 and round(2.675, 2) == 2.68 and round(1250, -2) == 1300",
        'f"{round(-0.001, 2)}" == "0" and round(1e299, 300) == 1e299 and number("1e23") == 1e23',
        'unique([1, true, 1.0, "1", [1], [true], [1.0]]) == [1, true, "1", [1], [true]]',
        'unique(calls.name) == ["pay"] and count(unique([{"a": 1, "b": 2}, {"b": 2, "a": 1}])) == 1',
        'keys(first(calls).args) == ["amount", "note"]',
        'zip([1, 2], ["a", "b"]) == [[1, "a"], [2, "b"]]',
        "all(c.args.amount == n for c, n in zip(calls, [0.1, 0.2]))",
        'count(calls where lower(.args.note) != "x") == 1 and not exists(calls where length(.args.no) < 9)',
        'length(task.v) == 4 and split(task.v, ".") == ["3", "10"] and number(task.v) == 3.1',
        "sum([task.v, task.v]) == 6.2 and max(task.v, 1) == 3.1 and round(task.v) == 3",
        'count(unique([task.v, "3.10", 3.1])) == 1 and count(unique(["3.10", 3.1])) == 2',
        'number(2.5) == 2.5 and number("1/3") == 1 / 3 and number("12345678901234567891") % 10 == 1',
    ],
)
def test_values(expression):
    assert statuses(expression) == ["pass", "fail"]


SPELLINGS = {
    "1,250": 1250,
    "$20": 20,
    "−5": -5,
    "-$5": -5,
    "$-5": -5,
    "+7": 7,
    ".5": 0.5,
    "20.": 20,
    "007": 7,
    "1e3": 1000,
    "1e-2": 0.01,
    "-3/4": -0.75,
    " 20 € ": 20,
    "₹1,000.50": 1000.5,
    "٤٢": 42,
    "１２": 12,
}
NOT_NUMBERS = [
    *("", "-", ".", "$", "1,25", "0,250", "1,2500", "1.250,5", "12 apples", "nan", "inf", "1_000", "2²", "½"),
    *("1 2", "1 000", "5-3", "--5", "-$-5", "$5€", "50%", "(5)", "1/0", "1/2/3", "1.5.", "0x10", "1٠5"),
    *("1e999", "1e-999", "9" * 5000, "1\n2", "- 5"),
]


@pytest.mark.parametrize(("text", "value"), SPELLINGS.items())
def test_text_that_spells_a_number(text, value):
    run = episode(reply("ok"), task={"text": text})
    assert statuses(f"number(task.text) == {value}", run) == ["pass", "fail"]


@pytest.mark.parametrize("text", NOT_NUMBERS, ids=lambda text: text[:12])
def test_other_text_is_no_evidence(text):
    run = episode(reply("ok"), effects={"note": [{"text": text}]})
    assert statuses("number(first(effects.note).text) == 5", run) == ["fail", "fail"]


@pytest.mark.parametrize(
    "expression",
    [
        'extract(final.text, "z")[0] == "z"',
        'last(words("")) == "z"',
        "min(task.none) > 1",
        "max(calls.args.no) > 1",
        "sum([number(w) for w in words(final.text)]) > 1",
    ],
)
def test_nothing_is_no_evidence(expression):
    assert statuses(expression) == ["fail", "fail"]


@pytest.mark.parametrize(
    "expression",
    [
        "starts_with(final.text, task.empty)",
        "ends_with(final.text, task.empty)",
        "exists(split(final.text, task.empty))",
        "exists(extract(final.text, task.empty))",
        'exists(extract(final.text, "(" + task.empty))',
        'replace(final.text, task.empty, "a") == "a"',
        'lower(task.mixed) == "a"',
        "length(task.one) == 1",
        "number(task.mixed) == 1",
        "sum(task.mixed) == 3",
        "sum([true]) == 1",
        "sum(first(calls).args) == 1",
        "max(task.mixed) == 2",
        "max(task.one) == 1",
        "max(task.infinite, 1) == 1",
        "abs(task.infinite) == 1",
        "round(task.infinite) == 1",
        "round(1, 0.5) == 1",
        "round(1, task.infinite) == 1",
        "exists(keys(task.mixed))",
        "all(a == b for a, b in zip([1], [1, 2]))",
        "all(a.no == 1 for a, b in zip([task, task], calls.args))",
        "any(a.time > 60 for a, b in zip(calls, calls))",
        "length(meta.settings) == 1",
        "exists(keys(meta.settings))",
        "count(unique([meta.settings, meta.settings])) == 1",
        "exists(zip([meta.settings], [1]))",
        "sum(meta.settings.a) == 1",
    ],
)
def test_faults(expression):
    assert statuses(expression) == ["error", "error"]


@pytest.mark.parametrize(
    "expression",
    [
        *(f"{name}(calls.args.amount) == 1" for name in ("sum", "min", "max")),
        *(f"{name}(last(calls).args.amount) == 1" for name in ("abs", "round", "number", "length")),
        *(f"exists({name}(last(calls).args.note))" for name in ("words", "lines", "keys", "trim")),
        "count(unique(calls.args.amount)) == 1",
        "exists(zip(calls.args.amount, [1]))",
        "length([c.args.amount for c in calls]) == 1",
        "is_json(last(calls).args.note)",
        "matches_schema(calls.args, {})",
    ],
)
def test_doubt_flows_through(expression):
    assert statuses(expression, BROKEN) == ["error", "error"]


@pytest.mark.parametrize(
    "value",
    [
        'replace("aaaa", "a", "bbb")',
        'upper("ßßßßßß")',
        'words("a b c d")',
        r'lines("\n\n\n\n")',
        'split("a,b,c,d", ",")',
        'extract("abcd", ".")',
        "zip([1, 2], [1, 2])",
    ],
)
def test_what_is_built_is_limited(value, monkeypatch):
    monkeypatch.setattr(limits, "BUILT_ITEMS", 3)
    monkeypatch.setattr(limits, "BUILT_CHARACTERS", 10)
    assert check_of(f"length({value}) > 0", RUN)["code"] == "too_large"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('{"a": 1}', "pass"),
        ('```json\n{"a": 1}\n```\n', "pass"),
        *(
            (text, "fail")
            for text in ("no", '{"a": 1, "b": NaN}', '{"a": 1,}', '{"a": 1} so', '{"a": 1, "b": "\n"}')
        ),
        pytest.param("[" * 5000 + "]" * 5000, "error", id="deep"),
    ],
)
def test_is_json_guards_json(text, status):
    assert (
        check_of("is_json(final.text) and json(final.text).a == 1", episode(reply(text)))["status"] == status
    )


@pytest.mark.parametrize(
    ("expression", "hint"),
    [
        ("length(replies.text) <= 200", "[length(t) for t in …]"),
        ('length(effects.sent.body where . != "") <= 200', "[length(t) for t in …]"),
        ("length(final) <= 200", "final.text"),
        ('lower(replies.text) == "a"', "[lower(t) for t in …]"),
        ('starts_with(replies.text, "a")', "[starts_with(t, …) for t in …]"),
        ('starts_with(final.text, "")', "at least one character"),
        ('exists(extract(final.text, "(?=a)"))', "RE2"),
        ("sum([c.ok for c in calls]) > 1", "count(XS where …)"),
        ("max(words(final.text)) > 1", "number(t)"),
        ("max(1) > 1", "max(a, b, …)"),
        ("round(1, 2, 3) > 1", "round(x, digits?)"),
    ],
)
def test_mistakes(expression, hint):
    [mistake] = checked(f'rubric "r" {{ required "c": {expression} }}').errors
    assert hint in mistake.help


def test_a_failure_shows_the_end_of_the_text_and_no_part_of_a_key():
    for padding in range(50, 100, 7):
        text = f"{'word ' * 50}{KEY} {'x' * padding} Bye."
        check = check_of('ends_with(final.text, "Thanks.")', episode(reply(text)))
        assert "Bye." in check["closest"]
        assert "a1B2" not in str(check)


@pytest.mark.parametrize("name", ["sum", "min", "max"])
def test_a_result_lists_the_steps_that_it_came_from(name):
    assert check_of(f"{name}(calls.args.amount) > 0", RUN)["steps"] == [1, 2]


@pytest.mark.parametrize(
    "condition",
    [
        "count(words(BODY)) <= 100",
        "length(lines(lower(BODY))) <= 3",
        'count(words(BODY) where . == "um") == 0',
        "count(unique(words(BODY) + lines(BODY))) < 9",
        "count(zip(words(BODY), words(BODY))) < 9",
        r'sum([number(n) for n in extract(BODY, r"\d+")]) <= 500',
        "all(length(word) < 20 for word in words(BODY))",
        "all(a == b for a, b in zip(words(BODY), words(BODY)))",
        '"um" not in words(BODY)',
        'words(BODY) != ["um"]',
    ],
)
def test_a_bound_is_not_met_by_a_text_that_is_not_there(condition):
    def status(args):
        expression = f"all({condition.replace('BODY', 'c.args.body')} for c in calls)"
        return statuses(expression, episode(call("mail", args)))

    assert status({"body": "See 12."}) == status({"body": ""}) == ["pass", "fail"]
    assert status({"content": "um " * 500}) == status({"body": None}) == ["fail", "pass"]


def test_a_ban_still_reads_the_texts_that_are_there():
    run = episode(call("look", {}), call("mail", {"body": "um"}))
    assert statuses("exists(calls where count(words(.args.body)) > 100)", run) == ["fail", "pass"]
    assert statuses('exists(calls where "um" in words(.args.title) + words(.args.body))', run)[0] == "pass"


def test_unique_agrees_with_comparing_every_pair():
    rng = random.Random(0)
    scalars = [1, 1.0, True, "1", "1.0", "true", None, Cell("1.0", 1.0), Cell("1", 1), Cell("true", True)]

    def value(depth):
        if depth and rng.random() < 0.4:
            return rng.choice([[value(depth - 1)], {"a": value(depth - 1)}])
        return rng.choice(scalars)

    for _ in range(300):
        members, expected = [Member(value(2)) for _ in range(8)], []
        for member in members:
            if not any(equal(member.value, kept.value) for kept in expected):
                expected.append(member)
        assert list(map(id, unique(None, members))) == list(map(id, expected))
