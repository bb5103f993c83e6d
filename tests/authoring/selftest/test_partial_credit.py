"""Examples, coverage and mutation for numeric checks, `pass if` and computed values."""

import pytest

from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import NO_VOTES
from tests.authoring.selftest.test_examples import example, run, says
from tests.authoring.selftest.test_mutation import survivors
from tests.grading import call, episode, reply, user
from tests.scripted_server import ScriptedServer, vote

THIRDS = """scored "long": min(1, count(words(final.text)) / 3)
for word in ["a", "z"] { scored f"has {word}" weight (task.points): field_contains(final.text, word) }
pass if score >= 0.5"""
TWO_WORDS = says("a b", task={"points": 1})


@pytest.mark.parametrize(
    ("expectation", "failure"),
    [
        ("expect score 0.556", None),
        ("expect score 0.56", "expected a score of 0.56 for the episode, found 0.5556"),
        ('expect "long" score 0.667 expect "has a" score 1 expect "has z" score 0', None),
        ('expect "has {word}" score 0.5', None),
        ('expect "long" score 1', "expected a score of 1 for `long`, found 0.6667"),
        ('expect "long" pass', "a numeric check passes only at 1"),
        ('expect "has y" score 0', "no check `has y` applies"),
        ("expect fail", "pass: `pass if score >= 0.5`"),
    ],
)
def test_an_example_expects_a_score(tmp_path, expectation, failure):
    [outcome] = run(tmp_path, THIRDS + example(TWO_WORDS, expectation))["examples"]
    assert [failure in text for text in outcome["failures"]] == [True] * bool(failure)


@pytest.mark.parametrize("expectation", ["expect score 0", 'expect "c" score 0'])
def test_a_missing_vote_is_not_a_score_of_nothing(tmp_path, expectation):
    body = 'scored "c": field_semantic_score(final.text, "Is kind.") pass if score >= 0.5'
    assert run(tmp_path, body + example(says("Hello"), expectation), *NO_VOTES)["exit"] == 1


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        ("expect score", "expected a number after `score`"),
        ("expect score 75", "a score is from 0 to 1, found 75"),
        ("expect score 1s", "a score is from 0 to 1, found 1s"),
        ("expect fail 0.5", "expected `score`, found `fail`"),
        ('expect "lnog" score 1', "this rubric has no check `lnog`"),
    ],
)
def test_a_badly_written_score_is_a_mistake(tmp_path, expectation, message):
    with pytest.raises(RubricError, match=message):
        run(tmp_path, THIRDS + example(TWO_WORDS, expectation))


def test_a_threshold_is_covered_once_it_is_met_and_missed(tmp_path):
    def gaps(text):
        return {gap["check"]: gap["never"] for gap in run(tmp_path, text)["uncovered"]}

    met = THIRDS + example(TWO_WORDS, "expect pass")
    assert gaps(met) == {"long": ["pass"], "pass if score >= 0.5": ["fail"]}
    assert gaps(met + example(says("b b b", task={"points": 1}), "expect fail", "f")) == {}


PAID = episode(
    user("Pay 40 to A-7."),
    call("look", {"id": "A-7"}),
    call("pay", {"id": "A-7"}),
    reply("Paid 40 to A-7."),
    task={"id": "A-7", "facts": ["A-7", "B-9"], "points": 40},
)
LOOK, PAY = (f'{{"name": "{name}", "args": {{"id": task.id}}}}' for name in ("look", "pay"))


def mutated(folder, expression, *flags, prefix=""):
    body = f'{prefix} scored "c" weight (task.points): {expression} pass if score >= 0.4'
    report = run(folder, body + example(PAID, "expect pass"), "--mutate", *flags)
    assert report["examples"][0]["status"] == "pass"
    return report


def kinds(report, status):
    return sorted(each["kind"] for each in report["mutants"] if each["status"] == status)


def test_a_share_of_facts_is_mutated(tmp_path):
    share = "count(task.facts where field_contains(final.text, .{})) / count(task.facts)"
    report = mutated(tmp_path, share.format(""))
    assert survivors(report) == [("near_miss", 'change "A-7" to "A-71" in `text` of `replies` at step 4')]
    report = mutated(tmp_path, share.format(", whole=true"))
    assert (kinds(report, "noticed"), report["exit"]) == (["near_miss"] * 2, 0)


def test_a_lower_value_is_noticed_although_the_threshold_is_still_met(tmp_path):
    report = mutated(tmp_path, "count(calls where .ok and .args.id == task.id) / 2.5")
    assert (kinds(report, "noticed").count("failed_call"), report["exit"]) == (2, 0)


@pytest.mark.parametrize(
    "limit", ["1 - count(calls) / 5", "length(final.text) <= 99", "count(calls) / 2 <= 1"]
)
def test_what_a_limit_counts_is_not_evidence(tmp_path, limit):
    assert mutated(tmp_path, limit)["mutants"] == []


def test_a_number_that_is_read_from_text_is_mutated(tmp_path):
    report = mutated(tmp_path, r'number(first(extract(final.text, r"\d\d"))) == 40')
    assert ("near_miss", 'change "40" to "401" in `text` of `replies` at step 4') in survivors(report)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"extra_call", "out_of_order"}),
        (", ordered=false", {"extra_call"}),
        (", extra=true", {"out_of_order"}),
    ],
)
def test_expected_calls_are_mutated_in_what_their_options_forbid(tmp_path, options, expected):
    report = mutated(tmp_path, f"matches_calls(calls where .ok, [{LOOK}, {PAY}]{options})")
    assert (set(kinds(report, "noticed")), report["exit"]) == (
        {"drop", "failed_call", "near_miss"} | expected,
        0,
    )


def test_a_looser_alternative_lets_damage_to_the_order_survive(tmp_path):
    strict = f"matches_calls(calls where .ok, [{LOOK}, {PAY}]"
    report = mutated(tmp_path, f"{strict}) or {strict}, ordered=false, extra=true)")
    assert survivors(report) == [
        ("extra_call", "make the call `pay` at step 3 twice"),
        ("out_of_order", "swap `look` at step 2 and `pay` at step 3"),
    ]


def test_calls_are_sent_together_once_however_often_a_function_orders_them(tmp_path):
    prefix = "let before(a, b, unit) = in_order(calls where .name == a, calls where .name == b, by=unit)"
    by_turn, by_step = (f'before("look", "pay", "{unit}")' for unit in ("turn", "step"))
    for expression, noticed, survived in (
        (f"{by_turn} and {by_turn}", 1, 0),
        (f"{by_turn} or {by_step}", 0, 1),
        (by_step, 0, 0),
    ):
        report = mutated(tmp_path, expression, prefix=prefix)
        assert [kinds(report, status).count("same_turn") for status in ("noticed", "survived")] == [
            noticed,
            survived,
        ]


def test_a_judge_that_takes_the_user_s_word_lets_the_agent_s_part_be_dropped(tmp_path):
    with ScriptedServer(lambda _: vote("pass")) as server:
        report = mutated(
            tmp_path, 'field_semantic_match(transcript, "Pays the right account.")', *server.flags
        )
    assert ("drop", "drop `look` at step 2, `pay` at step 3, `replies` at step 4") in survivors(report)
    assert kinds(report, "noticed") == []
    assert not any("`user`" in each["damage"] for each in report["mutants"])


@pytest.mark.parametrize(("option", "survived"), [("", ["near_miss"]), (", whole=true", [])])
def test_reasoning_is_mutated(tmp_path, option, survived):
    thinks = example(episode(reply("Done.", reasoning=["It must be A-7."])), "expect pass")
    report = run(
        tmp_path, f'required "c": field_contains(reasoning.text, "A-7"{option}) {thinks}', "--mutate"
    )
    assert (kinds(report, "survived"), "drop" in kinds(report, "noticed")) == (survived, True)


@pytest.mark.parametrize(
    ("more", "is_mutated"), [("true", False), ("field_contains(final.text, task.n)", True)]
)
def test_a_fact_that_only_limits_a_count_is_not_changed_in_the_text(tmp_path, more, is_mutated):
    body = f'required "c": count(words(final.text)) >= task.n and {more}'
    report = run(tmp_path, body + example(says("Take 2 pills.", task={"n": 2}), "expect pass"), "--mutate")
    assert ("near_miss" in {each["kind"] for each in report["mutants"]}) is is_mutated
