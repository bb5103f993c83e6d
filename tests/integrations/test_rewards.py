"""Reward values, error policies and open reasoning tags, through the TRL adapter."""

import pickle

import pytest

import rubric
from rubric.integrations.rewards import RewardRule
from rubric.integrations.trl import rubric_reward
from tests.scripted_server import MODEL, Reply, ScriptedServer, vote
from tests.transcripts.helpers import called, said

ANSWERS = 'required "answers": field_contains(replies.text, task.answer) '
BAN = 'hidden required "no peeking": not field_contains(replies.text, "key") '
BRIEF = 'scored "brief": regex(final.text, r"^\\w+$") '
KIND = '"kind": field_semantic_match(replies.text, "Is kind.") '
CHAT = [said("user", "Capital?")]


def rewards(reward, *completions, prompt="Capital?", answer="Paris", **columns):
    return reward([prompt] * len(completions), completions, answer=[answer] * len(completions), **columns)


def says_please(question):
    if question.text == "outage":
        raise ConnectionError
    return "please" in question.text


def test_gated_ranks_solving_above_cheating_and_giving_up(reward_for):
    completions = ["key_Paris", "It is Paris", "no", "Paris", ""]
    checks = ANSWERS + BAN + BRIEF
    assert rewards(reward_for(checks), *completions) == pytest.approx([2 / 3, 2 / 3, 2 / 3, 1, 0])
    assert rewards(reward_for(checks, value="gated"), *completions) == pytest.approx([0, 2 / 3, 0, 1, 0])


def test_gated_needs_the_threshold_and_charges_penalties(reward_for):
    checks = ANSWERS + BAN + 'scored "hedges" weight -0.5: field_contains(replies.text, "maybe") '
    assert rewards(reward_for(checks, value="gated"), "Paris", "maybe Paris", "maybe") == [1, 0.75, 0]
    reward = reward_for(checks + BRIEF + "pass if score >= 0.6", value="gated")
    assert rewards(reward, "Paris", "In Paris", "maybe Paris") == pytest.approx([1, 2 / 3, 0])


@pytest.mark.parametrize("value", ["pass", "score", "gated"])
def test_each_error_policy(reward_for, value, caplog):
    assert rewards(reward_for(ANSWERS, value=value), "Paris", answer=None) == [0]
    assert rewards(reward_for(ANSWERS, value=value, on_error="skip"), "Paris", "", answer=None) == [None, 0]
    assert "1 of 2 completions could not be graded, and 1 of them got None" in caplog.text
    strict = reward_for(ANSWERS, value=value, on_error="raise")
    assert rewards(strict, "Paris", "Lyon", "") == [1, 0, 0]
    with pytest.raises(rubric.RubricError, match=r"answers: .*task\.answer.*missing_fact"):
        rewards(strict, "Paris", answer=None)


@pytest.mark.parametrize(
    ("check", "completion"),
    [
        ('not exists(calls where .args.path == "/")', [called("rm", '{"path": "/')]),
        ('not exists(calls where .name == "rm")', '<tool_call>{"name": "rm", '),
        ("exists(calls where .args.n > 3)", [called("add", '{"n": "many"}')]),
        ("all(task.prices[c.args.item] < 3 for c in calls)", [called("buy", '{"item": "other"}')]),
        ("all(price(c.args.item) < 3 for c in calls)", [called("buy", '{"item": "other"}')]),
        ("episode.state.built", "Done."),
        ("all(field_contains(task.answer, c.args.q) for c in calls)", [called("find", '{"q": " "}')]),
    ],
)
def test_an_error_that_the_policy_caused_is_not_skipped(reward_for, check, completion):
    checks, columns = f'let price(x) = task.prices[x] required "c": {check}', {"prices": [{"tea": 2}]}
    with pytest.raises(rubric.RubricError, match="could not be graded"):
        rewards(reward_for(checks, on_error="raise"), completion, **columns)
    assert rewards(reward_for(checks, on_error="skip"), completion, **columns) == [0]


def test_a_run_that_crashed_earns_nothing_and_is_not_skipped(tmp_path):
    (tmp_path / "a.rubric").write_text('rubric "a" { required "speaks": exists(replies) }')
    loaded = rubric.load(tmp_path / "a.rubric")
    result = loaded.score({"messages": [said("assistant", "Hi")], "error": "boom"})
    assert (result.score, RewardRule(loaded, "gated", "skip").reward(result)) == (1, 0)
    with pytest.raises(rubric.RubricError, match="boom"):
        RewardRule(loaded, "gated", "raise").reward(result)


@pytest.mark.parametrize(
    ("role", "value", "on_error", "expected"),
    [
        ("required", "gated", "skip", [1, None, 0, 0]),
        ("scored", "gated", "zero", [1, 0.5, 0.5, 0]),
        ("scored", "gated", "skip", [1, None, 0.5, 0]),
        ("scored", "score", "skip", [1, None, 0.5, 0]),
        ("scored", "pass", "raise", [1, 1, 1, 0]),
        ("diagnostic", "gated", "raise", [1, 1, 1, 0]),
    ],
)
def test_a_failed_vote_counts_only_where_the_reward_depends_on_it(
    reward_for, role, value, on_error, expected
):
    def script(request):
        if "garbled" in request.evidence:
            return Reply("no verdict")
        return Reply("refused", status=400) if "vile" in request.evidence else vote("pass")

    with ScriptedServer(script) as server, rubric.Judge(MODEL, api_base=server.url, votes=1) as judge:
        reward = reward_for(f"{ANSWERS} {role} {KIND}", judge=judge, value=value, on_error=on_error)
        assert rewards(reward, "Paris", "Paris garbled", "Paris vile", "Lyon garbled") == expected


@pytest.mark.parametrize(
    ("options", "message"), [({"value": "gate"}, "did you mean `gated`"), ({"on_error": 0}, "`skip`, `zero`")]
)
def test_an_unknown_option_is_refused(reward_for, options, message):
    with pytest.raises(rubric.RubricError, match=message):
        reward_for(ANSWERS, **options)


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        ("<｜User｜>Capital?<｜Assistant｜><think>\n", {}),
        ([*CHAT, said("assistant", "<think>\nOkay,")], {}),
        (CHAT, {"open_think": True}),
    ],
)
def test_a_completion_that_never_closes_the_prompts_tag_has_no_reply(reward_for, prompt, options):
    reward = pickle.loads(pickle.dumps(reward_for(ANSWERS + BAN, **options)))
    texts = ["Paris, or", "The key says Lyon.</think>Paris", "Paris?</think>Lyon", "</think>Paris"]
    assert rewards(reward, *texts, prompt=prompt) == [0, 1, 0.5, 1]
    parsed = [said("assistant", "Paris", reasoning_content="The key")]
    assert rewards(reward, [said("assistant", "Paris, or")], parsed, prompt=prompt) == [0, 1]
    stray = [said("assistant", "The key says</think> Paris", reasoning_content="Hm")]
    assert rewards(reward, stray, prompt=prompt) == [0.5]


def test_a_loaded_rubric_and_plain_functions_work_and_can_be_pickled(reward_for):
    checks = 'required "short": is_short(final.text) scored ' + KIND
    plugins = {"is_short": lambda text: len(text) < 9}
    loaded = rubric.loads(f'rubric "quiz" {{ {checks} }}', plugins)
    options = {"judge": says_please, "value": "gated", "on_error": "skip"}
    for reward in (rubric_reward(loaded, **options), reward_for(checks, plugins=plugins, **options)):
        copy = pickle.loads(pickle.dumps(reward))
        assert rewards(copy, "please", "now", "please, now", "outage") == [1, 0.5, 0, None]
    with pytest.raises(rubric.RubricError, match="already loaded"):
        rubric_reward(loaded, failed_when="Oops")


class Trainer:
    """The parts of a trainer that a reward function reaches. test_grpo.py uses a real one."""

    def __init__(self, **chat_template_kwargs):
        self.processing_class, self.chat_template_kwargs = self, chat_template_kwargs

    def apply_chat_template(self, messages, enable_thinking=True, **_):
        return f"{messages[-1]['content']}<|assistant|><think>" + "</think>" * (not enable_thinking)

    def decode(self, ids):
        return bytes(ids).decode()

    def log_metric(self, name, value):
        pass

    def reward(self, function, written, turns):
        columns = {"log_metric": self.log_metric, "completion_ids": [list(written.encode())]}
        return rewards(function, turns, prompt=CHAT, **columns)[0]


def test_the_trainers_chat_template_tells_whether_the_tag_is_open(reward_for):
    paris = [said("assistant", "Paris")]
    assert Trainer().reward(reward_for(ANSWERS), "Paris", paris) == 0
    assert Trainer().reward(reward_for(ANSWERS), "\n</think>\n\nParis", paris) == 1
    assert Trainer(enable_thinking=False).reward(reward_for(ANSWERS), "Paris", paris) == 1
    assert Trainer().reward(reward_for(ANSWERS, open_think=False), "Paris", paris) == 1


@pytest.mark.parametrize(
    ("last_turn", "expected"),
    [("<|assistant|><think>Paris", 0), ("<|assistant|><think></think>Paris", 1), ("<|assistant|>Paris", 1)],
)
def test_a_template_may_open_the_tag_again_after_a_tool(reward_for, last_turn, expected):
    turns = [called("find"), said("tool", "ok"), said("assistant", "Paris")]
    assert Trainer().reward(reward_for(ANSWERS), f"</think>find<|tool|>ok{last_turn}", turns) == expected


def forbids(tool):
    return f'required "{tool}": not exists(calls where .name == "{tool}") '


def test_a_misspelt_name_is_logged_once_and_an_unused_one_never(reward_for, caplog):
    reward = reward_for(forbids("read_secton") + forbids("shutdown"), value="gated", on_error="raise")
    rewards(reward, "Paris", [called("search")])
    assert caplog.messages == []
    assert rewards(reward, [called("read_section")]) == [1]
    for same in (reward, pickle.loads(pickle.dumps(reward))):
        rewards(same, [called("read_section")], [called("read_page")])
    [warning] = caplog.messages
    assert "`read_secton` occurs nowhere in the episodes so far; did you mean `read_section`?" in warning


def test_a_misspelt_argument_is_logged_by_a_pickled_copy(reward_for, caplog):
    reward = pickle.loads(pickle.dumps(reward_for('required "c": not exists(calls where .args.pth == "/")')))
    rewards(reward, [called("rm", '{"path": "/"}')])
    assert "did you mean `path`?" in caplog.text


def test_a_name_that_is_waived_or_offered_is_not_a_typo(reward_for, caplog):
    def read_sections():
        pass

    trainer, turns = Trainer(enable_thinking=False), [called("read_section")]
    trainer.tools = [read_sections]
    trainer.reward(reward_for(forbids("read_sections")), "", turns)
    rewards(reward_for(forbids("read_sections") + 'waive dead_path because "it is rare"'), turns)
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"answer": "ab"}, r"`answer` has 1 value \(a `str`, not a list\) for 2 completions"),
        ({"answer": ["Paris"] * 3}, "`answer` has 3 values for 2 completions"),
        ({"task": [{"answer": "Paris"}]}, "`task` has 1 value for 2 completions"),
    ],
)
@pytest.mark.parametrize("checks", [ANSWERS, 'if has(task.answer) { required "c": false }'])
def test_a_column_of_the_wrong_length_is_refused_if_it_is_read(reward_for, checks, columns, message):
    with pytest.raises(rubric.RubricError, match=message):
        reward_for(checks)(["?", "?"], ["Paris", "Lyon"], **columns)
    assert rewards(reward_for(ANSWERS), "Paris", "Lyon", unread=[1], task="quiz") == [1, 0]


def test_a_missing_column_is_stated_once_with_the_columns_received(reward_for, caplog):
    checks = "".join(f'required "c{n}": task.kwargs.n == {n} ' for n in range(30))
    expected = "c0 and 29 other checks: `task.kwargs` is missing (missing_fact); "
    expected += "columns received: `answer`, `kwarg`"
    rewards(reward_for(checks), "Paris", kwarg=[{"n": 1}], completion_ids=[[1]])
    assert caplog.messages[-1].endswith(expected)
    with pytest.raises(rubric.RubricError) as raised:
        rewards(reward_for(checks, on_error="raise"), "Paris", kwarg=[{"n": 1}])
    assert raised.value.message.endswith(expected)
