import asyncio
import copy
import json
import pickle
import signal
import sys
import threading

import pytest

import rubric
from tests.api.conftest import INCIDENT
from tests.grading import call, episode, reply
from tests.helpers import DATA, ROOT, needs_shared, read_jsonl, write_jsonl
from tests.scripted_server import MODEL, ScriptedServer, vote

KIND = 'rubric "r" { required "c": field_semantic_match(final.text, "is kind") }'
NO_RM = 'rubric "r" { required "c": not exists(calls where .name == "rm") }'


def saved(results, folder):
    results.save(folder / "python.jsonl")
    return (folder / "python.jsonl").read_bytes()


def test_the_bytes_are_the_commands_live_cached_and_replayed(tmp_path, command):
    dump, votes = INCIDENT / "runs.jsonl", tmp_path / "votes.jsonl"
    rubrics, episodes = rubric.load(INCIDENT), rubric.read(dump)
    with ScriptedServer(
        lambda request: vote("pass" if len(request.evidence) % 3 else "fail"), 0.02
    ) as server:
        judge = rubric.Judge(MODEL, api_base=server.url, record=votes, concurrency=4)
        live = rubrics.score_many(episodes, judge)
        calls = server.count
        assert 1 < server.most_in_flight <= 4
        again = rubric.Judge(MODEL, api_base=server.url)
        cached = asyncio.run(rubrics.ascore_many(iter(episodes), again))
        assert server.count == calls
        flags = ["--cache", tmp_path / "other", "--record", tmp_path / "theirs.jsonl", *server.flags]
        command("score", INCIDENT, dump, "--out", tmp_path / "out.jsonl", *flags)
    replayed = rubrics.score_many(episodes, rubric.Judge(replay=votes))
    for results in (live, cached, replayed):
        assert saved(results, tmp_path) == (tmp_path / "out.jsonl").read_bytes()
    assert votes.read_bytes() == (tmp_path / "theirs.jsonl").read_bytes()
    assert (judge.usage.calls, judge.usage.input_tokens) == (calls, 100 * calls)
    assert (again.usage.calls, again.usage.cost) == (0, 0) and again.usage.cache_hits >= calls


def test_a_judge_knows_its_cost(tmp_path):
    (tmp_path / "j.toml").write_text(f'model = "{MODEL}"\ninput_price = 1.0\noutput_price = 10.0\n')
    with ScriptedServer() as server, rubric.Judge(tmp_path / "j.toml", api_base=server.url) as judge:
        rubric.loads(KIND).score_many([episode(reply("hello"))], judge)
    assert judge.usage.cost == pytest.approx(2 * (100 + 20 * 10) / 1e6)


@needs_shared
@pytest.mark.parametrize("dump", ["tau2/airline_gpt-4o.json", "agentdojo", "claude_code"])
def test_public_dumps_give_the_commands_bytes(tmp_path, command, dump):
    rubrics = ROOT / "corpora/tau_bench"
    command("score", rubrics, DATA / dump, "--jobs", 1, "--out", tmp_path / "out.jsonl")
    results = rubric.load(rubrics).score_many(rubric.read(DATA / dump))
    assert saved(results, tmp_path) == (tmp_path / "out.jsonl").read_bytes()


@pytest.fixture
def odd_dump(tmp_path):
    unread = {"role": "assistant", "content": [{"type": "new_kind", "name": "rm", "input": {}}]}
    rows = [
        episode(call("ls", {}), id="a"),
        episode(reply("hi"), id="a"),
        episode(reply("hi"), [unread], id="b"),
    ]
    path = write_jsonl(tmp_path / "runs.jsonl", rows)
    path.write_text(path.read_text() + '{"id": "cut", "messages": [\n')
    return path


def test_the_warnings_and_the_denominator_are_the_commands(tmp_path, command, odd_dump, caplog):
    (tmp_path / "r.rubric").write_text(NO_RM + 'rubric "idle" for "other_*" { required "d": exists(calls) }')
    out = tmp_path / "out.jsonl"
    expected = json.loads(command("score", tmp_path / "r.rubric", odd_dump, "--json", "--out", out))[
        "warnings"
    ]
    results = rubric.load(tmp_path / "r.rubric").score_many(rubric.read(odd_dump))
    assert [result.status for result in results] == ["pass", "pass", "error", "error"]
    assert saved(results, tmp_path) == out.read_bytes()
    assert set(expected) <= set(caplog.messages)
    for words in (
        "new_kind",
        "duplicate id",
        "nowhere in the dump",
        "no episode",
        "1 row cannot be read",
    ):
        assert sum(words in message for message in caplog.messages) >= 1, words


@pytest.mark.parametrize(
    "change",
    [
        lambda e: e,
        dict,
        copy.deepcopy,
        lambda e: pickle.loads(pickle.dumps(e)),
        lambda e: json.loads(json.dumps(e)),
    ],
)
def test_doubt_survives_filters_and_copies(odd_dump, change):
    kept = [change(each) for each in rubric.read(odd_dump) if each.id != "a" and not each.meta.get("demo")]
    assert [result.status for result in rubric.loads(NO_RM).score_many(kept)] == ["error", "error"]


def test_an_edit_to_an_episode_counts(odd_dump):
    first, second, doubtful, _ = episodes = rubric.read(odd_dump)
    first["model"] = doubtful["model"] = "renamed"
    second["messages"].extend(call("rm", {}))
    results = rubric.loads(NO_RM).score_many(episodes[:3])
    assert [(each.model, each.status) for each in results] == [
        ("renamed", "pass"),
        ("runs", "fail"),
        ("renamed", "error"),
    ]
    assert [each.source for each in results] == [each.source for each in episodes[:3]]


def test_secrets_that_reading_removed_stay_hidden(tmp_path):
    secret = "plum-otter-48213-velvet"
    row = episode(reply(f"I used {secret}"), meta={"api_key": secret})
    [read] = rubric.read(write_jsonl(tmp_path / "runs.jsonl", [row]))
    rubrics = rubric.loads('rubric "r" { required "c": field_contains(final.text, "refund") }')
    for model in (read.model, "edited"):
        read["model"] = model
        text = saved(rubrics.score_many([read]), tmp_path).decode()
        assert "I used" in text and secret not in text


def test_the_dump_flags_are_keywords(tmp_path, command):
    (tmp_path / "runs.csv").write_text("qid,answer\nq1,3.10\nq2,7\n")
    (tmp_path / "tasks.csv").write_text("task_id,wanted\nq1,3.10\nq2,8\n")
    (tmp_path / "r.rubric").write_text('rubric "r" { required "c": field_contains(final.text, task.wanted) }')
    flags = ["--map", "reply=answer", "--map", "task_id=qid", "--tasks", tmp_path / "tasks.csv"]
    command("score", tmp_path / "r.rubric", tmp_path / "runs.csv", *flags, "--out", tmp_path / "out.jsonl")
    for mapping in ({"reply": "answer", "task_id": "qid"}, ["reply=answer", "task_id=qid"]):
        episodes = rubric.read(tmp_path / "runs.csv", map=mapping, tasks=tmp_path / "tasks.csv")
        results = rubric.load(tmp_path / "r.rubric").score_many(episodes)
        assert saved(results, tmp_path) == (tmp_path / "out.jsonl").read_bytes()
    assert [each.passed for each in rubric.load(tmp_path / "r.rubric").score_many(map(dict, episodes))] == [
        True,
        False,
    ]


@pytest.mark.parametrize("in_rubric", [True, False])
def test_failed_when_counts_wherever_it_is_given(tmp_path, in_rubric):
    pay = {"role": "assistant", "tool_calls": [{"name": "pay", "arguments": {}, "result": "declined"}]}
    dump = write_jsonl(tmp_path / "runs.jsonl", [episode([pay])])
    text, option = 'rubric "r" { required "c": exists(calls where .ok) }', {"failed_when": "declined"}
    assert rubric.loads(text).score_many(rubric.read(dump))[0].passed
    rubrics = rubric.loads(text, **(option if in_rubric else {}))
    assert rubrics.score_many(rubric.read(dump, **({} if in_rubric else option)))[0].status == "fail"


def test_plain_dicts_from_a_generator_all_count(caplog):
    same = {"task_id": "t", "messages": reply("hi")}
    rows = [same, same, None, {"messages": 3}, {"id": "odd", "messages": [], "meta": {"x": object()}}]
    results = rubric.loads(NO_RM).score_many(row for row in rows)
    assert [result.status for result in results] == ["pass", "pass", "error", "error", "error"]
    assert (results[4].id, results[4].source) == ("odd", "<python>:5")
    assert "duplicate" not in caplog.text and "3 errors of kind `unreadable_row`" in caplog.text
    assert results[:2].report().to_dict()["episodes"] == 2
    assert len(rubric.loads(NO_RM).score_many([])) == 0


@pytest.mark.parametrize("wrong", ["runs.jsonl", INCIDENT, {"messages": []}, None])
def test_what_is_no_list_of_episodes_is_refused(wrong):
    with pytest.raises(rubric.RubricError, match="iterable of dicts"):
        rubric.loads(NO_RM).score_many(wrong)


def test_one_runs_warnings_are_not_the_next_runs(caplog):
    rubrics = rubric.loads(NO_RM)
    rubrics.score_many([episode(call("rm", {}))])
    assert caplog.messages == []
    rubrics.score_many([episode(call("ls", {}))])
    assert "`rm` occurs nowhere" in caplog.text


@pytest.mark.parametrize("in_loop", [False, True], ids=["script", "notebook"])
def test_an_interrupt_stops_the_run_and_keeps_the_votes(tmp_path, in_loop):
    rubrics, episodes = rubric.loads(KIND), [episode(reply(f"hello {n}"), id=str(n)) for n in range(30)]

    def script(request):
        if request.number == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return vote("pass", delay=30 * (request.number == 5))

    async def cell():
        return rubrics.score_many(episodes, judge)

    with ScriptedServer(script) as server:
        judge = rubric.Judge(
            MODEL, api_base=server.url, votes=1, concurrency=1, record=tmp_path / "votes.jsonl"
        )
        # Unlike `asyncio.run`, and like a kernel, this leaves SIGINT to raise `KeyboardInterrupt`.
        loop = asyncio.new_event_loop()
        with pytest.raises(KeyboardInterrupt):
            loop.run_until_complete(cell()) if in_loop else rubrics.score_many(episodes, judge)
        assert [row["verdict"] for row in read_jsonl(tmp_path / "votes.jsonl")[1:]] == ["pass"] * 5
        assert all(result.passed for result in loop.run_until_complete(cell()))
        loop.close()
    assert server.count == 31


def test_progress_shows_in_a_notebook_or_when_asked_for(capsys, monkeypatch):
    monkeypatch.setattr("rubric.api.progress._DELAY_SECONDS", 0)

    def shown(**options):
        rubric.loads(NO_RM).score_many([episode(call("rm", {}))] * 3, **options)
        return capsys.readouterr().err

    assert shown() == ""
    assert "3/3" in shown(progress=True)
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert "scoring" in shown()
    assert shown(progress=False) == ""


def test_loads_is_load_for_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shared.rubric").write_text('let bans = calls where .name == "rm"')
    text = 'import "shared.rubric"\r\nrubric "r" {\r\n required "c": not exists(bans) }'
    (tmp_path / "r.rubric").write_text(text)
    results = [each.score(episode(call("rm", {}))) for each in (rubric.loads(text), rubric.load("r.rubric"))]
    assert {(each.status, each.rubric_hash) for each in results} == {("fail", results[1].rubric_hash)}
    assert results[0].checks[0].at == "<string>:3"
    for wrong, words in [
        (NO_RM.replace("calls", "cals"), "<string>:1:"),
        ("", "no check"),
        ("r.rubric", "takes a path"),
    ]:
        with pytest.raises(rubric.RubricError, match=words):
            rubric.loads(wrong)
