"""`matches_calls`, and the options that it shares with `matches`."""

import json

import pytest

from rubric.authoring.audit.formula_reader import FormulaReader
from rubric.authoring.audit.formulas import conflict
from rubric.evaluation.briefs import blank_episode
from rubric.evaluation.functions import FUNCTIONS, match_values
from rubric.evaluation.rulebook import Rulebook
from rubric.inputs.limits import NESTING
from rubric.language.mentions import Mentions
from tests.grading import call, check_of, checked, episode, reply

LOOKUP, REFUND = call("lookup", {"order": "A-1"}), call("refund", {"order": "A-1", "amount": 20})
RUN = episode(LOOKUP, REFUND, reply("Done."))
BROKEN = call("refund", '{"order": ')
UNREAD = [{"role": "assistant", "content": [{"type": "novel_block", "data": "x"}]}]


def statuses(expression, run):
    """The status of the check, after making sure that its negation has the opposite one."""
    status = check_of(expression, run)["status"]
    assert check_of(f"not {expression}", run)["status"] == {"pass": "fail", "fail": "pass"}.get(
        status, status
    )
    return status


def rulebook(*expressions):
    checks = " ".join(f'required "{at}": {expression}' for at, expression in enumerate(expressions))
    return Rulebook(checked(f'rubric "r" {{ {checks} }}'), FUNCTIONS)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ('calls, ["lookup", "refund"]', "pass"),
        ('calls, ["lookup", {"name": "refund", "args": {"amount": 20.0}}]', "pass"),
        ('calls, [{"name": "lookup"}, {"name": "refund", "args": {"amount": "20"}}]', "fail"),
        ('calls, ["refund", "lookup"]', "fail"),
        ('calls, ["refund", "lookup"], extra=true', "fail"),
        ('calls, ["refund", "lookup"], ordered=false', "pass"),
        ('calls, ["refund"]', "fail"),
        ('calls, ["refund"], extra=true', "pass"),
        ('calls, {"name": "refund"}, extra=true', "pass"),
        ('calls, ["refund", "refund"], ordered=false, extra=true', "fail"),
        ('calls + calls, ["refund", "refund"], extra=true', "fail"),
        ('calls, ["Lookup", "re-fund"], case=false, ignore="-"', "fail"),
        ('calls, ["lookup", {"name": ["repay", "refund"]}], alternatives=true', "pass"),
        ("calls, calls.name", "pass"),
        ('[last(calls)], ["refund"]', "pass"),
        ("calls, []", "fail"),
        ("calls, [], extra=true", "pass"),
        ("calls where not .ok, []", "pass"),
        ('calls where not .ok, ["refund"], extra=true', "fail"),
        ('calls.args, ["lookup", "refund"]', "error"),
        ('[{"name": "a", "arguments": {"x": 1}}], [{"name": "a", "args": {"x": 1}}]', "error"),
    ],
)
def test_verdicts(arguments, status):
    assert statuses(f"matches_calls({arguments})", RUN) == status


def test_a_call_that_fits_two_expectations_is_left_for_the_one_that_needs_it():
    run = episode(call("f", {"x": 1, "y": 1}), call("f", {"x": 1}))
    expected = '[{"name": "f", "args": {"x": 1}}, {"name": "f", "args": {"y": 1}}]'
    assert statuses(f"matches_calls(calls, {expected}, ordered=false)", run) == "pass"


@pytest.mark.parametrize(
    ("turns", "arguments", "status"),
    [
        ([BROKEN], '["refund"]', "pass"),
        ([BROKEN], '[{"name": "refund", "args": {"amount": 20}}]', "error"),
        ([BROKEN], '[{"name": "lookup", "args": {"amount": 20}}]', "fail"),
        ([BROKEN, REFUND], '[{"name": "refund", "args": {"amount": 20}}], extra=true', "pass"),
        ([BROKEN, REFUND], '[{"name": "refund", "args": {"amount": 20}}]', "fail"),
        ([REFUND, UNREAD], '["refund"]', "error"),
        ([REFUND, UNREAD], '["refund"], extra=true', "pass"),
        ([REFUND, UNREAD], '["refund", "a", "b"]', "error"),
        ([REFUND, UNREAD], '["lookup"]', "fail"),
    ],
)
def test_doubt_decides_only_what_the_known_calls_do_not(turns, arguments, status):
    assert statuses(f"matches_calls(calls, {arguments})", episode(*turns)) == status


@pytest.mark.parametrize(
    ("actual", "expected", "options", "status"),
    [
        ({"u": "mi"}, {"u": ["km", "mi"]}, "alternatives=true", "pass"),
        ({"u": "mi"}, {"u": ["km", "mi"]}, "alternatives=false", "fail"),
        ({"u": "mi"}, {"u": "mi"}, "alternatives=true", "pass"),
        ({"u": [1, 2]}, {"u": [1, 2]}, "alternatives=true", "fail"),
        ({"u": [1, 2]}, {"u": [[2, 1], [1, 2]]}, "alternatives=true", "pass"),
        ({"u": [1]}, {"u": [[[1, 2]]]}, "alternatives=true", "fail"),
        ({"u": [{"v": 2}]}, {"u": [[{"v": [1, 2]}]]}, "alternatives=true", "pass"),
        ({"u": []}, {"u": []}, "alternatives=true", "error"),
        ({}, {"u": ["km", ""]}, "alternatives=true", "fail"),
        ({}, {"u": ["km", ""]}, 'alternatives=true, missing=""', "pass"),
        ({"u": "mi"}, {"u": ["km", ""]}, 'alternatives=true, missing=""', "fail"),
        ({}, {"u": ","}, 'missing="", ignore=","', "fail"),
        ({}, {"u": None}, "missing=null", "pass"),
        ({}, {"u": False}, "missing=0", "fail"),
        ({"u": ["STRASSE"]}, {"u": ["Straße"]}, "case=false", "pass"),
        ({"u": "KM"}, {"u": "km"}, "case=true", "fail"),
        ({"U": "km"}, {"u": "km"}, "case=false", "fail"),
        ({"u": "New York, NY"}, {"u": "NewYork NY"}, 'ignore=" ,"', "pass"),
        ({"u": -5}, {"u": 5}, 'ignore="-"', "fail"),
        ({"u": "5"}, {"u": 5}, "case=false", "fail"),
        ({"u": 1, "v": 2}, {"u": 1}, "exact_keys=true", "fail"),
        ({"u": [{"a": 1, "b": 2}]}, {"u": [{"a": 1}]}, "exact_keys=true", "fail"),
        ({"u": 1}, {"u": 1, "v": None}, "exact_keys=true, missing=null", "pass"),
        ({"u": ["B", "a"]}, {"u": ["A", "b"]}, "unordered=true, case=false", "pass"),
        ({"u": [{"a": 1}, {"a": 2}]}, {"u": [{"a": 2}, {"a": 1}]}, "unordered=true", "fail"),
        ({"u": [{"a": 1, "b": 1}, {"a": 1}]}, {"u": [{"a": 1}, {"b": 1}]}, "unordered_maps=true", "pass"),
        ({"u": [{"a": 1, "b": 1}, {"c": 1}]}, {"u": [{"a": 1}, {"b": 1}]}, "unordered_maps=true", "fail"),
        ({"u": [1, 2]}, {"u": [2, 1]}, "unordered_maps=true", "fail"),
    ],
)
def test_an_option_means_the_same_in_both_functions(actual, expected, options, status):
    run = episode(call("f", actual), task={"args": expected})
    assert statuses(f"matches(first(calls).args, task.args, {options})", run) == status
    in_calls = f'matches_calls(calls, [{{"name": "f", "args": task.args}}], ordered=true, {options})'
    assert statuses(in_calls, run) == status


def test_an_unknown_item_of_an_unordered_list_may_be_any_of_the_expected_ones():
    run = episode(BROKEN)
    assert statuses("matches([first(calls).args.order, 1], [1, 2], unordered=true)", run) == "error"


@pytest.mark.parametrize(
    "expected",
    [
        None,
        "refund",
        [None],
        [7],
        [" "],
        [["refund"]],
        [{}],
        [{"args": {}}],
        [{"refund": {"amount": 20}}],
        [{"name": None}],
        [{"name": ["refund"]}],
        [{"name": "refund", "arguments": {"amount": 1}}],
        [{"name": "refund", "args": None}],
        [{"name": "refund", "args": '{"amount": 20}'}],
        [{"name": "other", "args": {"amount": [float("nan")]}}],
    ],
    ids=json.dumps,
)
@pytest.mark.parametrize("calls", ["calls", "calls where not .ok"])
def test_a_malformed_expectation_is_a_fault(expected, calls):
    run = RUN | {"task": {"calls": expected}}
    assert statuses(f"matches_calls({calls}, task.calls, extra=true)", run) == "error"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('calls, "refund"', "`matches_calls` needs a list as `expected`, found text"),
        ("calls, [null]", "this expected call is null"),
        ('calls, [{"name": "a", "arguments": {}}]', "an expected call has no key `arguments`"),
        ('calls, [{"args": {}}]', "this expected call has no `name`"),
        ('calls, [{"name": "a", "args": [1]}]', "`args` needs a map, found a list"),
        ('replies, ["a"]', "`matches_calls` needs calls as `calls`"),
        ('calls.name, ["a"]', "`matches_calls` needs calls as `calls`"),
        ('["a"], calls', "`matches_calls` needs a list as `expected`, found events"),
        (
            'calls, ["a"], unordered=true',
            "`unordered` applies to lists inside arguments, not to the order of the calls",
        ),
    ],
)
def test_mistakes(arguments, message):
    program = checked(f'rubric "r" {{ required "c": matches_calls({arguments}) }}')
    assert [mistake.message for mistake in program.mistakes] == [message]


MADE_REFUND = 'refund({"amount": 20, "order": "A-1"}) at step 2'


@pytest.mark.parametrize(
    ("arguments", "reason", "steps"),
    [
        ('calls, ["notify"], extra=true', "a call to `notify` is missing; expected notify", []),
        (
            'calls where not .ok, [{"name": "refund", "args": {"amount": 20}}, "notify"]',
            '2 calls to `refund`, `notify` are missing; expected refund({"amount": 20}), notify',
            [],
        ),
        (
            'calls, ["lookup", "notify"]',
            f"a call to `notify` is missing, and {MADE_REFUND} is extra; expected notify",
            [],
        ),
        (
            'calls, ["lookup", {"name": "refund", "args": {"amount": 25, "note": "x"}}]',
            'a call to `refund` is missing; expected refund({"amount": 25, "note": "x"}); '
            f"closest {MADE_REFUND}, where `amount` is 20 and not 25, `note` is missing",
            [2],
        ),
        (
            'calls, ["lookup", "refunds"]',
            f"a call to `refunds` is missing; expected refunds; closest {MADE_REFUND}, whose name differs",
            [2],
        ),
        (
            'calls, ["lookup", "refund", "refund"]',
            "a call to `refund` is missing, since one call cannot be counted twice; expected refund",
            [],
        ),
        (
            'calls, ["lookup"]',
            f"a call to `refund` is extra; expected no other call; closest {MADE_REFUND}",
            [2],
        ),
        (
            'calls, ["refund", "lookup"]',
            f"only the order of the calls is wrong; expected refund first; closest {MADE_REFUND}",
            [2],
        ),
        (
            'calls, ["refund", "lookup"], extra=true',
            "only the order of the calls is wrong; expected lookup after refund; "
            'closest lookup({"order": "A-1"}) at step 1',
            [1, 2],
        ),
    ],
)
def test_explanations(arguments, reason, steps):
    check = check_of(f"matches_calls({arguments})", RUN)
    assert (check["reason"], check["steps"]) == (reason, steps)


def test_the_extra_one_of_two_equal_calls_is_the_one_out_of_place():
    assert check_of('matches_calls(calls, ["lookup", "refund"])', episode(REFUND, LOOKUP, REFUND))[
        "steps"
    ] == [1]


def test_a_ban_points_at_the_calls_that_matched():
    assert check_of('not matches_calls(calls, ["refund"], extra=true)', RUN)["steps"] == [2]


@pytest.mark.parametrize("expected", ["[]", '[{"name": "send", "args": task.args}]'])
def test_a_call_is_named_in_full_without_its_secrets(expected):
    args = {"body": "word " * 200, "password": "hunter2-hunter2", "to": "the-last-argument"}
    run = episode(call("send", args), task={"args": args | {"password": "swordfish-swordfish"}})
    check = check_of(f"matches_calls(calls, {expected})", run)
    assert args["body"] in check["closest"]
    assert "the-last-argument" in check["closest"]
    assert "hunter2" not in json.dumps(check)
    assert "swordfish" not in json.dumps(check)


def test_matches_lists_the_accepted_values():
    check = check_of('matches(last(calls).args, {"amount": [1, 2]}, alternatives=true)', RUN)
    assert check["expected"] == "amount = one of [1, 2]"


@pytest.mark.parametrize(
    "expected", [lambda at: {"name": "f", "args": {"q": "x", "n": {"id": at}}}, lambda _: "f"]
)
def test_thousands_of_calls_are_not_compared_pair_by_pair(monkeypatch, expected):
    count, compared = 2000, []
    compare = match_values._matches
    monkeypatch.setattr(match_values, "_matches", lambda *both: compared.append(1) or compare(*both))
    calls = [call("f", {"q": "x", "n": {"id": at}}) for at in range(count)]
    run = episode(*calls, task={"calls": [expected(at) for at in reversed(range(count))]})
    assert check_of("matches_calls(calls, task.calls, ordered=false)", run)["status"] == "pass"
    assert len(compared) < 10 * count


def test_the_deepest_arguments_can_be_compared_and_explained():
    made, wanted = 1, 2
    for _ in range(NESTING // 2 - 5):
        made, wanted = {"k": [made]}, {"k": [wanted]}
    run = episode(call("f", made), task={"calls": [{"name": "f", "args": wanted}]})
    assert statuses("matches_calls(calls, task.calls, unordered_maps=true)", run) == "fail"


@pytest.mark.parametrize(
    ("options", "contradicts"),
    [("unordered=true", True), ("case=false", False), ('ignore="kK"', False), ("alternatives=true", False)],
)
def test_the_audit_proves_nothing_from_a_loosened_match(options, contradicts):
    book = rulebook(*(f'matches(first(calls).args, {{"u": "{unit}"}}, {options})' for unit in ("km", "Km")))
    formulas = [FormulaReader(book).read(applied) for applied in book.apply(blank_episode("t"))]
    assert bool(conflict(*formulas)) is contradicts


@pytest.mark.parametrize(("options", "keys"), [("", ["odrer"]), (", missing=null", [])])
def test_written_tools_and_keys_are_watched_for_misspelling(options, keys):
    book = rulebook(
        f'matches_calls(calls, ["lokup"] + [{{"name": "refund", "args": {{"odrer": "x"}}}}]{options})'
    )
    mentions = Mentions(book.program, book.reads).within(book.checks[0].node.expression)
    assert [(mention.owners, mention.name) for mention in mentions] == [
        ((("calls",),), "lokup"),
        ((("calls",),), "refund"),
        *(((("calls", "refund", "args"),), key) for key in keys),
    ]


def test_a_tool_that_is_sought_in_the_transcript_is_watched_too():
    book = rulebook('not exists(transcript where .name == "delte" or .text == "x")')
    mentions = Mentions(book.program, book.reads).within(book.checks[0].node.expression)
    assert [(mention.owners, mention.name) for mention in mentions] == [((("calls",),), "delte")]
