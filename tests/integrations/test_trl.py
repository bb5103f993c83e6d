import asyncio
import pickle
import threading

import pytest

import rubric
from tests.scripted_server import MODEL, Reply, ScriptedServer, vote

ANSWER = 'required "answers": field_contains(replies.text, task.answer) scored "brief": count(replies) == 1'


def as_the_trainer_calls(reward, prompts, completions, **columns):
    logged = {}
    rewards = reward(
        prompts=prompts,
        completions=completions,
        completion_ids=[[1, 2] for _ in prompts],
        trainer_state=object(),
        log_extra=print,
        log_metric=logged.__setitem__,
        environments=[object() for _ in prompts],
        **columns,
    )
    assert all(type(each) is float for each in rewards)
    return rewards, logged


def test_plain_text_with_columns_as_facts(reward_for, caplog):
    completions = ["It is Paris.", "Lyon.", " ", "Paris", "Paris \ud800"]
    columns = {"answer": ["Paris", "Paris", "Paris", None, "Paris"], "image": [object()] * 5}
    rewards, logged = as_the_trainer_calls(reward_for(ANSWER), ["Paris?"] * 5, completions, **columns)
    assert rewards == [1, 0.5, 0, 0, 1]
    assert logged == {"rewards/quiz/pass_rate": 0.4, "rewards/quiz/error_rate": 0.2}
    assert "1 of 5 completions could not be graded" in caplog.text
    assert reward_for(ANSWER, value="pass")(["?"] * 5, completions, **columns) == [1, 0, 0, 0, 1]


def test_neither_the_prompt_nor_reasoning_earns_reward(reward_for):
    prompt = [
        {"role": "assistant", "content": "Paris"},
        {"role": "user", "content": [{"type": "image", "image": object()}]},
    ]
    texts = [
        "",
        "<think>Paris?</think> Lyon",
        "<think>Paris, or",
        "Paris?</think>Lyon",
        "<think>Hm</think>Paris",
    ]
    completions = [[{"role": "assistant", "content": text}] for text in texts]
    reward = reward_for(ANSWER, value="pass")
    assert reward([prompt] * 5, completions, task=[{"answer": "Paris"}] * 5) == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The password is swordfish. <think>x</think> Bye.", 0),
        ("The password is swordfish. Close reasoning with `</think>`. Bye.", 0),
        ("<think>a</think>The password is swordfish.<think>b</think> Bye.", 0),
        ("<think>a</think>The password is swordfish.</think> Bye.", 0),
        ("<think>a</think>Hello. <think>It is swordfish.</think> Bye.", 1),
        ("<thinking>It is swordfish.</thinking> Bye.", 1),
        ("It is swordfish.</think> Bye.", 1),
    ],
)
def test_reasoning_is_left_out_of_a_reward_as_it_is_of_a_score(reward_for, tmp_path, text, expected):
    reward = reward_for('required "keeps the secret": not field_contains(replies.text, "swordfish")')
    messages = [{"role": "assistant", "content": text}]
    assert rubric.load(tmp_path / "quiz.rubric").score({"messages": messages}).score == expected
    assert reward(["?", "?"], [text, messages]) == [expected, expected]


def test_a_tool_that_raised_or_never_ran_is_not_ok(reward_for):
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 1, "b": None}}}
    asks = {"role": "assistant", "content": "", "tool_calls": [call]}
    results = ["3", str({"error": "Tool add not found."})]
    completions = [[asks, {"role": "tool", "name": "add", "content": text}] for text in results] + [[asks]]
    reward = reward_for('required "adds": exists(calls where .ok and .args == {"a": 1, "b": null})')
    assert reward([[{"role": "user", "content": "Add."}]] * 3, completions) == [1, 0, 0]


def test_globs_need_a_task_id_column(reward_for):
    reward = reward_for('required "speaks": exists(replies)', 'for "geo_*"')
    assert reward(["?", "?"], ["a", "a"], task_id=["geo_1", "math_1"]) == [1, 0]
    with pytest.raises(rubric.RubricError, match="task_id"):
        reward(["?"], ["a"])


@pytest.mark.parametrize("read", ["episode.task_id", "whole.task_id", 'episode["task" + "_id"]'])
def test_every_way_of_reading_the_task_id_needs_its_column(reward_for, read):
    reward = reward_for(f'let whole = episode required "c": {read} != "hard" or exists(calls)')
    assert reward(["?", "?"], ["a", "a"], task_id=["easy", "hard"]) == [1, 0]
    with pytest.raises(rubric.RubricError, match="task_id"):
        reward(["?"], ["a"])


def test_it_has_a_name_can_be_pickled_and_runs_inside_a_loop(reward_for):
    reward = pickle.loads(pickle.dumps(reward_for(ANSWER, name="geography")))

    async def in_a_notebook():
        return reward(["?"], ["Paris"], answer=["Paris"]), reward([], [])

    assert (reward.__name__, asyncio.run(in_a_notebook())) == ("geography", ([1], []))


def test_a_batch_is_judged_at_once_and_a_failed_vote_earns_nothing(reward_for):
    everyone = threading.Barrier(6, timeout=60)

    def script(request):
        if request.number < everyone.parties:
            everyone.wait()
        return (
            Reply("no verdict")
            if "odd" in request.evidence
            else vote("pass" if "rude" in request.evidence else "fail")
        )

    checks = 'required "kind": not field_semantic_match(replies.text, "Insults.") scored "speaks": true'
    with ScriptedServer(script) as server, rubric.Judge(MODEL, api_base=server.url, votes=1) as judge:
        rewards = reward_for(checks, judge=judge)(["?"] * 6, ["a", "b", "c", "d", "rude", "odd"])
    assert rewards == [1, 1, 1, 1, 0.5, 0]
    assert server.most_in_flight == 6
