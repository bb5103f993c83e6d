import pytest

from tests.grading import call, check_of, episode, reply

ORDERS = episode(call("buy", {"n": 3, "price": 19.99}), call("buy", {"price": "5"}), reply("done"))
# One call is certainly a purchase of 3, and one may be.
IN_DOUBT = episode(call("buy", {"n": 3}), call("buy", "{broken"), reply("done"))
THREES = "count(calls where .args.n == 3)"


@pytest.mark.parametrize(
    "expression",
    [
        "2 + 3 * 4 == 14",
        "(2 + 3) * 4 == 20",
        "12 / 4 / 3 == 1",
        "7 / 2 == 3.5",
        "7 / 10 == 0.7",
        "0.1 * 3 == 0.3",
        "1 / 3 * 3 == 1",
        "1.1 * 1.1 == 1.21",
        "7 % 4 == 3",
        "-7 % 4 == 1",
        "5.5 % 2 == 1.5",
        "0.3 % 0.1 == 0",
        "2 * -3 == -6",
        "10 - 2 * 3 % 4 == 8",
        "2 * 15m == 30m",
        "9007199254740993 * 3 == 27021597764222979",
        'f"{6 / 2}" == "3"',
        "calls[0].args.n * calls[0].args.price == 59.97",
        "within_window(replies, max=2 * 2 steps)",
        "calls[4 / 2 - 2].args.n == 3",
    ],
)
def test_a_true_equation(expression):
    assert check_of(expression, ORDERS)["status"] == "pass"
    assert check_of(f"not ({expression})", ORDERS)["status"] == "fail"


@pytest.mark.parametrize(
    ("value", "status", "code"),
    [
        ("1 / 0", "fail", "no_evidence"),
        ("0 / 0", "fail", "no_evidence"),
        ("1 % 0.0", "fail", "no_evidence"),
        ("0 * (1 / count(user))", "fail", "no_evidence"),
        ("task.missing / 0", "error", "missing_fact"),
        ("task.nothing * 2", "error", "missing_fact"),
        ("calls[1].args.price * 2", "error", "type_mismatch"),
        ("task.flag * 2", "error", "type_mismatch"),
        ("task.list * 2", "error", "type_mismatch"),
        ("1e200 * 1e200", "error", "too_large"),
    ],
)
def test_an_unknown_result_passes_neither_way(value, status, code):
    row = {**ORDERS, "task": {"nothing": None, "flag": True, "list": [1]}}
    for expression in (f"{value} > 1", f"not {value} > 1", f"{value} != 1"):
        record = check_of(expression, row)
        assert (record["status"], record["code"]) == (status, code)


def test_an_absent_field_compares_false():
    assert check_of("count(calls where .args.n * 2 != 0) == 1", ORDERS)["status"] == "pass"


def test_a_cell_is_its_number():
    cell = {"path": ["task", "price"], "text": "2.50", "value": 2.5}
    row = {**ORDERS, "task": {"price": "2.50"}, "untyped": [cell]}
    assert check_of("task.price * 2 == 5", row)["status"] == "pass"


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        (f"{THREES} / count(calls) >= 0.5", "pass"),
        (f"{THREES} / count(calls) > 0.5", "error"),
        (f"{THREES} / count(calls) > 1", "fail"),
        (f"{THREES} * -2 <= -2", "pass"),
        (f"{THREES} * -2 < -2", "error"),
        (f"4 / {THREES} >= 2", "pass"),
        (f"4 / ({THREES} - 1) >= 0", "error"),
        (f"{THREES} * 0 == 0", "pass"),
        (f"{THREES} % 2 == 1", "error"),
    ],
)
def test_a_count_in_doubt_decides_only_what_all_its_values_agree_on(expression, status):
    assert check_of(expression, IN_DOUBT)["status"] == status
