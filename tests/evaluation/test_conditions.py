import pytest

from tests.grading import RuleJudge, call, check_of, episode, reply, user

SHOP = episode(
    user("Refund order A-1042, please.", time=0),
    call("find_order", {"id": "A-1042", "lines": [{"sku": "007", "qty": 42}]}, '{"paid": 19.5}', time=10),
    user("Yes, go ahead.", time=30),
    call("refund", {"id": " a-1042 ", "amount": "19.50", "notify": True}, time=90),
    call("email", {"to": ["kim@example.org"], "note": None}, "no such mailbox", ok=False, time=90),
    reply("Refunded $1,019.50 for TXN-9908 at Caf\u0065\u0301 STRASSE (db-1-replica).", time=900),
    task={
        "order": "A-1042",
        "n": 42,
        "limit": "2m",
        "hosts": ["a", "b"],
        "prices": {"x": 1, "y": 2},
        "odd-key": 1,
    },
    meta={"effort": "high"},
    state={"balance": 0.3},
    effects={
        "sent": [
            {"step": 4, "virtual_time": 240, "channel": "#ops", "text": "one"},
            {"step": 9, "virtual_time": 60, "text": "two", "urgent": True},
        ]
    },
)
FIND, REFUND, EMAIL = (f'calls where .name == "{name}"' for name in ("find_order", "refund", "email"))

HOLDS = [
    *(
        "1 == 1.0",
        "true != 1",
        '"1" != 1',
        '[1, {"a": 2}] == [1.0, {"a": 2}]',
        "[true] != [1]",
        "null == null",
    ),
    *(
        "0.1 + 0.2 == episode.state.balance",
        "5 - 2 - 1 == 2",
        "-task.n < 0",
        '"a" + "b" == "ab"',
        "15m == 900",
    ),
    *(
        '"a" in task.hosts',
        '"c" not in task.hosts',
        '"x" in task.prices',
        '"1042" in task.order',
        '"a" < "b"',
    ),
    *(
        'task["odd-key"] == 1',
        'task.hosts[-1] == "b"',
        "meta.effort == episode.meta.effort",
        "count(task.hosts) == 2",
    ),
    'f"{task.order}/{task.n} {{x}} {task["odd-key"]} {task.hosts}" == "A-1042/42 {x} 1 a, b"',
    'r"\\d" == "\\\\d" and """a "b"\n""" == "a \\"b\\"\\n" and "\\ud83d\\ude00" == "😀"',
    'count(effects["se" + "nt"]) == 2',
    'calls.name == ["find_order", "refund", "email"]',
    '"refund" in calls.name and "kim@example.org" in calls.args.to',
    'calls.args.lines.sku == ["007"]',
    'calls[1].name == "refund" and last(calls).ok == false and first(user).step == 1',
    'exists(task.hosts where . == "b")',
    "all(price < 3 and name in task.prices for name, price in task.prices)",
    'all(field_contains(last(user where .step < w.step).text, "yes") for w in calls where .name == "refund")',
    "exists(calls where exists(user where .step == 3) and .step == 2)",
    f"json(first({FIND}).result).paid == 19.5",
    '"Refunded" in final.text and final.step == 6',
    "count(effects.sent where .urgent) == 1 and count(calls + replies) == 4",
    "(replies + calls + user).step == [1, 2, 3, 4, 5, 6] and last(replies + calls).step == 6",
    "has(task.order) and not has(task.nope) and not has(task.nope.deeper) and not has(last(calls).args.note)",
    *('any_field_equals(calls, "a-1042")', "any_field_equals(calls, 42.0)", 'any_field_equals(calls, "42")'),
    *("any_field_equals(calls, 19.5)", "any_field_equals(calls, true)", 'any_field_equals(effects, "TWO")'),
    f"any_field_equals({REFUND}, task.order)",
    *('field_contains(replies.text, "café straße")', 'field_contains(replies, "txn-9908", whole=true)'),
    *('field_contains(final.text, "1019.50", ignore=",")', 'field_contains(calls.args, "example.org")'),
    *("field_contains(calls.args.lines, task.n)", 'field_contains([user.text, effects.sent.text], "two")'),
    *(
        "within_window(replies, max=15m)",
        "within_window(replies, min=900, max=900s)",
        "within_window(calls, max=2 steps)",
    ),
    *("within_window(effects.sent, max=task.limit)", "within_window(calls, min=1m, max=4 steps)"),
    f"within_window({REFUND}, max=80s, after={FIND})",
    f"within_window({EMAIL}, max=1 step, after={REFUND})",
    f"within_window({EMAIL}, max=0s, after={REFUND})",
    f"in_order({FIND}, user, {REFUND}, replies)",
    r'regex(replies.text, r"TXN-\d{4}\b")',
    'matches(first(calls).args, {"lines": [{"qty": 42.0}]})',
    'matches(first(calls), {"name": "find_order", "ok": true})',
    'matches(task.hosts, ["b", "a"], unordered=true)',
]
DOES_NOT_HOLD = [
    *("true == 1", "1 in [true]", '"A" in task.hosts', '"refun" in calls.name'),
    *("any_field_equals(calls, 1)", "any_field_equals(calls, 7)", 'any_field_equals(calls, "7")'),
    *(
        'any_field_equals(calls, "refund")',
        'any_field_equals(calls, "done")',
        'any_field_equals(calls, "A-104")',
    ),
    *("any_field_equals(effects.sent, 240)", "any_field_equals(effects.sent, 4)"),
    *('field_contains(replies.text, "TXN-99", whole=true)', 'field_contains(replies.text, "txn", case=true)'),
    *('field_contains(replies.text, "db-1", whole=true)', 'field_contains(replies.text, "019", whole=true)'),
    *(
        'field_contains(replies.text, "1", whole=true, ignore="-")',
        'field_contains(replies.text, "50", whole=true)',
    ),
    *('field_contains(calls.args, "amount")', 'field_contains(calls.args, "null")'),
    *(
        "within_window(replies, max=899s)",
        "within_window(calls, min=91s)",
        "within_window(calls, min=1m, max=3 steps)",
    ),
    f"within_window({FIND}, max=1h, after={REFUND})",
    f"within_window({REFUND}, max=1h, after={REFUND})",
    f"within_window({REFUND}, max=1h, after={EMAIL})",
    f"within_window({REFUND}, max=79s, after={FIND})",
    f"in_order({REFUND}, {FIND})",
    f"in_order({REFUND}, {REFUND})",
    'regex(replies.text, "refunded")',
    'matches(task.hosts, ["b", "a"])',
    'matches(task.hosts, ["a"], unordered=true)',
    "matches([1, 1, 2], [1, 2, 2], unordered=true)",
    "matches([true], [1], unordered=true)",
    'matches([{"a": 1}, {"a": 2}], [{"a": 2}, {"a": 1}], unordered=true)',
    'matches(first(calls).args, {"absent": null})',
]


@pytest.mark.parametrize("expression", HOLDS)
def test_holds(expression):
    assert check_of(expression, SHOP)["status"] == "pass"
    assert check_of(f"not ({expression})", SHOP)["status"] == "fail"


@pytest.mark.parametrize("expression", DOES_NOT_HOLD)
def test_does_not_hold(expression):
    check = check_of(expression, SHOP)
    assert check["status"] == "fail"
    assert check["reason"]
    assert check_of(f"not ({expression})", SHOP)["status"] == "pass"


@pytest.mark.parametrize(
    ("text", "sought", "found"),
    [
        ("see (TXN-99).", "TXN-99", True),
        ("a 24-hour window", "24", True),
        ("costs $100.00 now", "100", True),
        ("costs 100.05 now", "100", False),
        ("costs 100,000", "100", False),
        ("1,2,3", "2", True),
        ("user_42", "42", False),
        ("_done_", "done", True),
        ("v1.2.3", "v1.2", False),
        ("TXN\u201199 and\u200b more", "TXN-99 and more", True),
        ("订单A-1已退款", "A-1", True),
    ],
)
def test_whole_words(text, sought, found):
    check = check_of(
        "field_contains(replies.text, task.x, whole=true)", episode(reply(text), task={"x": sought})
    )
    assert (check["status"] == "pass") == found


def test_large_ids_are_not_rounded():
    run = episode(call("pay", {"account": 9007199254740993}))
    assert check_of('any_field_equals(calls, "9007199254740993")', run)["status"] == "pass"
    assert check_of('any_field_equals(calls, "9007199254740992")', run)["status"] == "fail"


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    assert check_of('regex(replies.text, r"^(a+)+$")', episode(reply("a" * 50_000 + "!")))["status"] == "fail"


@pytest.mark.parametrize(
    "expression",
    [
        'field_semantic_match(effects.sent.text, "pass")',
        'field_semantic_match(first(effects.sent).text, "pass")',
        'any(field_semantic_match(m.text, "pass") for m in effects.sent)',
        'any(field_semantic_match(text, "pass") for text in effects.sent.text)',
        'exists(effects.sent where field_semantic_match(.text, "pass"))',
    ],
)
def test_the_judge_sees_each_value_with_its_channel(expression):
    judge = RuleJudge()
    assert check_of(expression, SHOP, judge)["status"] == "pass"
    assert judge.asked[0].evidence[0] == ("one", (("channel", "#ops"),))


def test_the_judge_sees_options_context_and_whether_a_call_failed():
    judge = RuleJudge()
    options = "votes=5, quote=true, context=[task.order, first(user)]"
    check_of(f'field_semantic_match(({REFUND}).args.amount, "pass", {options})', SHOP, judge)
    [question] = judge.asked
    fields = (("id", " a-1042 "), ("name", "refund"), ("notify", "true"), ("ok", "true"))
    assert question.evidence == (("19.50", fields),)
    assert question.context == (("A-1042", ()), ("Refund order A-1042, please.", (("from", "user"),)))
    assert (question.votes, question.quote) == (5, True)


@pytest.mark.parametrize(
    ("expression", "expected", "closest", "steps"),
    [
        ('any_field_equals(calls, "A-1024")', '"A-1024"', '"A-1042" at step 2, find_order.args.id', [2]),
        ('exists(calls where .name == "refunds")', '"refunds"', '"refund" at step 4, refund.name', [4]),
        (
            'exists(calls where .name == "email" and .ok)',
            "a call that succeeded",
            '{"note": null, "to": ["kim@example.org"]} at step 5, email, which failed with the result '
            '"no such mailbox"',
            [5],
        ),
        ("within_window(replies, max=10m)", "at most 600s after the start", "900s at step 6, replies", [6]),
        ("count(calls) <= 2", "<= 2", "3", [2, 4, 5]),
        ('field_contains(effects.sent.text, "twos")', '"twos"', '"two" at step 9, effects.sent.text', [9]),
        ("exists(effects.snet)", "at least one", 'only the effects ["sent"]', []),
        (
            'exists(calls where matches(.args, {"id": "A-1042", "lines": [{"qty": 41}]}))',
            "lines[0].qty = 41",
            "lines[0].qty = 42 at step 2, find_order.args",
            [2],
        ),
        (
            f"in_order({REFUND}, user)",
            "an event in argument 2 after step 4",
            '"Yes, go ahead." at step 3, user',
            [3, 4],
        ),
    ],
)
def test_a_failure_says_what_was_expected_and_what_came_closest(expression, expected, closest, steps):
    check = check_of(expression, SHOP)
    assert (check["expected"], check["closest"], check["steps"]) == (expected, closest, steps)
    assert expected in check["reason"]
    assert closest in check["reason"]


def test_steps_point_at_the_evidence_for_the_verdict():
    assert check_of(f"(exists({FIND}) and false) or exists({REFUND})", SHOP)["steps"] == [4]
    assert check_of(f"not exists({EMAIL})", SHOP)["steps"] == [5]
    assert check_of('field_semantic_match(replies.text, "error")', SHOP)["steps"] == [6]


def test_no_credential_is_quoted():
    key = "sk-" + "a1B2" * 10
    run = episode(
        call("login", {"password": "hunter2hunter2", "note": f"use {key} now"}), meta={"api_key": "x1"}
    )
    for expression in (
        'field_contains(calls.args, "hunter3")',
        'field_contains(calls.args, "a1B2a1B3")',
        "exists(calls)",
    ):
        shown = str(check_of(expression, run))
        assert "hunter2" not in shown
        assert "a1B2a1B2" not in shown
