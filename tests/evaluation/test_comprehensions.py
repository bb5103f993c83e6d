import pytest

from rubric.language import limits
from tests.grading import RuleJudge, call, check_of, checked, episode, reply, result_of, user

RUN = episode(
    user("buy them"),
    call("buy", {"n": 3, "tags": ["a", "b"]}),
    call("look"),
    call("buy", {"n": 4, "tags": []}),
    reply("done"),
    task={"prices": {"a": 1, "b": 2}, "pairs": [["a", 1], ["b", 2]], "ids": [{"id": None}], "odd": [1, 2]},
)
IN_DOUBT = episode(call("buy", {"n": 3}), call("buy", "{broken"), reply("done"))


@pytest.mark.parametrize(
    "expression",
    [
        "[c.args.n * 2 for c in calls] == [6, 8]",
        '[c.name for c in calls where .step > 2] == ["look", "buy"]',
        '[f"{k}={v}" for k, v in task.prices] == ["a=1", "b=2"]',
        '[f"{k}={v}" for k, v in task.pairs] == ["a=1", "b=2"]',
        "[a * b for a, b in [[1, 2], [3, 4]]] == [2, 12]",
        "[a + b for a, b in [[n, 1] for n in task.odd]] == [2, 3]",
        '[[t + "!" for t in c.args.tags] for c in calls] == [["a!", "b!"], [], []]',
        "[n for n in []] == []",
        "last([c for c in calls]).step == 4",
        "in_order([c for c in calls], replies)",
        "[n * 2 for n in task.odd][-1] == 4",
        "[n * 2 for n in task.odd][task.odd[0]] == 4",
        "4 in [n * 2 for n in task.odd]",
        "count([n * 2 for n in task.odd] where . > 2) == 1",
        "[n for n in task.odd] + [3] == [1, 2, 3]",
        'matches([{"tool": c.name} for c in calls where .args.n == 4], [{"tool": "buy"}])',
        "[count(calls where .step <= c.step) for c in calls] == [1, 2, 3]",
    ],
)
def test_a_true_expression(expression):
    assert check_of(expression, RUN)["status"] == "pass"


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        ("3 in [c.args.n for c in calls]", "pass"),
        ("not 4 in [c.args.n for c in calls]", "error"),
        ("[c.args.n for c in calls] != [3]", "error"),
        ("all(n == 3 for n in [c.args.n for c in calls])", "error"),
        ("count([c.name for c in calls where .args.n == 3]) == 1", "error"),
        ("count([c.name for c in calls where .args.n == 3]) <= 2", "pass"),
        ("not exists([x for x in task.missing])", "error"),
        ("not any(n > 0 for n in [1 / 0 for c in calls])", "fail"),
        ("not [c.name for c in calls][5] == 1", "invalid"),
        ('not [c.name for c in calls][5] == "a"', "fail"),
    ],
)
def test_doubt_is_kept_for_each_item(expression, status):
    if status == "invalid":
        assert checked(f'rubric "r" {{ required "c": {expression} }}').errors
    else:
        assert check_of(expression, IN_DOUBT)["status"] == status


@pytest.mark.parametrize(
    "expression",
    [
        "not any(calls[0].args.n == id for id in [x.id for x in task.ids])",
        "all(a == b for a, b in task.odd)",
        "all(a == b for a, b in calls[2].args.tags)",
    ],
)
def test_a_null_fact_or_a_list_without_pairs_is_an_error(expression):
    assert check_of(expression, RUN)["status"] == "error"


def test_unread_content_may_stand_for_any_number_of_values():
    run = episode(user("go"), reply([{"type": "new"}]), reply("done"))
    assert check_of("count([last(user).text for c in calls]) <= 5", run)["status"] == "error"


def test_a_value_remembers_its_event():
    assert check_of("8 in [c.args.n * 2 for c in calls]", RUN)["steps"] == [4]


def test_a_value_from_another_stream_does_not_take_the_members_event():
    record = check_of('field_contains([f"{last(user).text}" for c in calls], "them")', RUN)
    assert record["steps"] == [1]


def test_a_ban_names_the_value_that_broke_it():
    assert "for `n` = 4" in check_of("not any(n > 2 for n in [n * 2 for n in task.odd])", RUN)["reason"]


def test_it_can_generate_checks():
    result = result_of('for n in [n * 10 for n in task.odd] { required f"is {n}": n > 10 }', RUN)
    assert [(check["name"], check["status"]) for check in result["checks"]] == [
        ("is 10", "fail"),
        ("is 20", "pass"),
    ]


def test_the_judge_is_asked_for_each_item():
    judge = RuleJudge(lambda question: "pass" if question.evidence[0].text == "yes" else "fail")
    verdicts = (
        '[any(field_semantic_match(r.text, "agrees") for r in replies where .step == s) for s in [1, 2, 3]]'
    )
    record = check_of(
        f"{verdicts} == [true, false, true]", episode(reply("yes"), reply("no"), reply("yes")), judge
    )
    assert record["status"] == "pass"
    assert len(judge.asked) == 2


@pytest.mark.parametrize(
    "value",
    [
        "[[x for x in task.items] for y in task.items]",
        "[task.items for y in task.items]",
        "[task.text for y in task.items]",
        'f"{task.text}{task.text}{task.text}"',
        "task.text + task.text + task.text",
        " + ".join(["task.items"] * 11),
    ],
)
def test_what_is_built_has_a_limit(value, monkeypatch):
    monkeypatch.setattr(limits, "BUILT_ITEMS", 1000)
    monkeypatch.setattr(limits, "BUILT_CHARACTERS", 1000)
    record = check_of(f"not {value} == task.text", {**RUN, "task": {"items": [0] * 100, "text": "x" * 400}})
    assert (record["status"], record["code"]) == ("error", "too_large")
