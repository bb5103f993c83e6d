"""Harbor's job folders."""

import json

import pytest

from rubric.analysis.loading import load_rows
from rubric.model.episode import Episode
from rubric.reports.page.transcripts import find_transcripts
from rubric.support.errors import RubricError
from rubric.transcripts.dumps import read_dumps
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import plan_shards
from tests.helpers import cli, read_jsonl
from tests.transcripts.conservation import assert_conserved, assert_no_doubt
from tests.transcripts.helpers import UNKNOWN, as_graded, column, read, said

TIMEOUT = {"exception_type": "AgentTimeoutError", "exception_message": "out of time"}
NO_START = {"exception_type": "EnvironmentStartTimeoutError", "exception_message": "no machine"}


def _write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def _config(name):
    agent = {"name": "tidy", "model_name": "acme/m1"}
    return {"task": {"path": "tasks/" + name.partition("__")[0]}, "trial_name": name, "agent": agent}


def _result(name, second=0, **fields):
    return {
        "task_name": "org/" + name.partition("__")[0],
        "trial_name": name,
        "config": _config(name),
        "agent_info": {"name": "tidy", "model_info": {"name": "m1", "provider": "acme"}},
        "started_at": f"2026-01-01T00:00:0{second}Z",
        "exception_info": None,
        **fields,
    }


def _trajectory(*commands, **fields):
    steps = [
        {
            "source": "agent",
            "message": f"Running {command}.",
            "tool_calls": [{"tool_call_id": "c", "function_name": "sh", "arguments": {"command": command}}],
            "observation": {"results": [{"content": "done"}]},
        }
        for command in commands
    ]
    return {"schema_version": "ATIF-v1.8", "steps": steps, **fields}


def _session(command):
    use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}
    return {"type": "assistant", "sessionId": "s", "message": said("assistant", [use])}


def _trial(job, name, files=(), second=0, **fields):
    return _write(
        job / name,
        {"config.json": _config(name), "result.json": _result(name, second, **fields), **dict(files)},
    )


@pytest.fixture
def job(tmp_path):
    job = _write(
        tmp_path / "jobs/first",
        {"config.json": {"job_name": "first"}, "result.json": {"n_total_trials": 6}, "job.log": "Started."},
    )
    files = {
        "agent/trajectory.json": _trajectory("ls"),
        "agent/sessions/projects/-app/s.jsonl": _session("ls"),
        "agent/episode-0/debug.json": {"messages": [said("assistant", "A copy.")]},
        "artifacts/chat.json": {"messages": [said("assistant", "A file that the agent wrote.")]},
        "user-agent/trajectory.json": _trajectory("whoami"),
        "verifier/reward.json": "",
        "trial.log": "Done.",
    }
    usage = {"n_input_tokens": 90, "n_cache_tokens": 50, "n_output_tokens": 9, "cost_usd": 0.5}
    ran = {"started_at": "2026-01-01T00:01:00Z", "finished_at": "2026-01-01T00:01:30Z"}
    _trial(
        job,
        "sort__aaaaaaa",
        files,
        2,
        verifier_result={"rewards": {"reward": 1}},
        agent_result=usage,
        agent_execution=ran,
    )
    _trial(job, "sort__bbbbbbb", {"agent/trajectory.json": _trajectory("ls")}, 1, exception_info=TIMEOUT)
    _trial(job, "sort__ccccccc", second=3, exception_info=NO_START)
    _write(
        job / "sort__ddddddd",
        {"config.json": _config("sort__ddddddd"), "agent/trajectory.json": _trajectory("rm")},
    )
    _write(job / "sort__eeeeeee", {"trial.log": ""})
    _trial(job, "zip__fffffff", {"agent/oracle.txt": "Solved."})
    return job


def test_every_trial_is_one_episode(job):
    episodes, warnings = read(job)
    assert [tuple(each.record[key] for key in ("id", "task_id", "trial", "error")) for each in episodes] == [
        ("sort__aaaaaaa", "org/sort", 1, None),
        ("sort__bbbbbbb", "org/sort", 0, "AgentTimeoutError: out of time"),
        ("sort__ccccccc", "org/sort", 2, "EnvironmentStartTimeoutError: no machine"),
        ("sort__ddddddd", "org/sort", 3, "the trial did not finish: it has no `result.json`"),
        ("sort__eeeeeee", "org/sort", 4, "the trial did not finish: it has no `result.json`"),
        ("zip__fffffff", "org/zip", 0, None),
    ]
    commands = [column(each, "calls", "command") for each in episodes]
    assert commands == [["ls"], ["ls"], [UNKNOWN], ["rm"], [UNKNOWN], [UNKNOWN]]
    assert (episodes[0].record["model"], episodes[3].record["model"]) == ("m1", "m1")
    assert episodes[0].record["meta"] == {
        "agent": "tidy",
        "reward": 1,
        "rewards": {"reward": 1},
        "input_tokens": 90,
        "output_tokens": 9,
        "cost": 0.5,
        "duration": 30,
    }
    assert "no trajectory" in warnings and "skipped" not in warnings and "plans" not in warnings


def test_a_trial_is_the_same_however_it_is_named(job, monkeypatch):
    whole = list(map(as_graded, read(job)[0]))
    assert list(map(as_graded, read(job.parent)[0])) == whole
    named = sorted(str(path) for path in job.iterdir() if path.is_dir())
    assert list(map(as_graded, read_dumps(named, ReadOptions(), ReadWarnings()))) == whole
    monkeypatch.chdir(job / "sort__aaaaaaa")
    for dump in (".", "result.json", job / "sort__aaaaaaa/result.json"):
        assert list(map(as_graded, read(dump)[0])) == whole[:1]


def test_a_jobs_own_result_is_refused(job):
    with pytest.raises(RubricError, match="only the summary of a Harbor job"):
        read(job / "result.json")


def test_links_into_the_container_do_no_harm(job):
    (job / "sort__aaaaaaa/agent/latest.log").symlink_to(job / "gone")
    assert column(read(job)[0][0], "calls", "command") == ["ls"]


def test_a_foreign_file_in_a_trial_gets_a_warning(job):
    episodes, warnings = read(_write(job, {"zip__fffffff/runs.jsonl": {"messages": []}}))
    assert len(episodes) == 6 and "Harbor did not write" in warnings


@pytest.fixture
def stopped_job(tmp_path):
    """A job that planned two trials each of two tasks, and ran one."""
    job = _write(
        tmp_path / "stopped",
        {"result.json": {"n_total_trials": 4}, "config.json": {"agents": [_config("any")["agent"]]}},
    )
    _trial(job, "sort__aaaaaaa", {"agent/trajectory.json": _trajectory("ls")})
    return job


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_planned_trials_without_a_folder_stay_in_the_denominator(stopped_job, tmp_path, jobs):
    ban = tmp_path / "ban.rubric"
    ban.write_text('rubric "r" { required "no rm": not exists(calls where regex(.command, "rm")) }')
    cli("score", ban, stopped_job, "--out", tmp_path / "out.jsonl", "--jobs", jobs)
    assert [(row["id"], row["model"], row["status"]) for row in read_jsonl(tmp_path / "out.jsonl")] == [
        *((f"stopped/missing-{number}", "m1", "error") for number in (1, 2, 3)),
        ("sort__aaaaaaa", "m1", "pass"),
    ]
    assert "the 3 without a folder are errors" in read(stopped_job)[1]
    assert len(read(stopped_job / "sort__aaaaaaa")[0]) == 1


def test_the_lock_file_names_the_trials_that_never_ran(stopped_job):
    planned = [
        {"task": {"name": name, "path": f"tasks/{name}"}, "agent": _config(name)["agent"]}
        for name in ["sort", "zip"] * 2
    ]
    episodes, _ = read(_write(stopped_job, {"lock.json": {"trials": planned}}))
    assert sorted((each.record["task_id"], each.record["trial"]) for each in episodes) == [
        ("org/sort", 0),
        ("org/sort", 1),
        ("zip", 0),
        ("zip", 1),
    ]


def test_a_job_that_started_no_trial_is_all_errors(tmp_path):
    episodes, _ = read(_write(tmp_path, {"result.json": {"n_total_trials": 2}}))
    assert [(each.record["model"], each.record["stop_reason"]) for each in episodes] == [
        ("unknown", "error")
    ] * 2
    with pytest.raises(RubricError, match="plans 1,000,000,000 trials"):
        read(_write(tmp_path, {"result.json": {"n_total_trials": 10**9}}))


OPENHANDS_EVENTS = [
    {"id": 0, "source": "agent", "action": "run", "args": {"command": "make"}},
    {"id": 1, "cause": 0, "observation": "run", "content": "done", "extras": {"exit_code": 2}},
]


@pytest.mark.parametrize(
    "files",
    [
        {"agent/openhands.trajectory.json": OPENHANDS_EVENTS},
        {f"agent/sessions/s/events/{each['id']}.json": each for each in OPENHANDS_EVENTS},
    ],
)
def test_openhands_own_events_are_preferred_for_their_exit_codes(tmp_path, files):
    [episode], _ = read(
        _trial(tmp_path, "a__1234567", {"agent/trajectory.json": _trajectory("make"), **files})
    )
    assert (column(episode, "calls", "command"), column(episode, "calls", "ok")) == (["make"], [False])


def test_a_sub_agent_that_claude_code_started_by_itself_gives_calls_and_no_replies(tmp_path):
    warm_up = _session("pwd") | {"isSidechain": True, "agentId": "w"}
    warm_up["message"]["content"].append({"type": "text", "text": "Ready to help."})
    logs = {"s.jsonl": _session("ls"), "agent-w.jsonl": warm_up}
    files = {f"agent/sessions/projects/-app/{name}": entry for name, entry in logs.items()}
    [episode], _ = read(_trial(tmp_path, "a__1234567", files))
    assert (column(episode, "calls", "command"), column(episode, "replies", "text")) == (["ls", "pwd"], [])


@pytest.mark.parametrize(
    "damage", ["", '{"task_name": "org/sort", "trial_name": "sort__aaaaaaa", "con', "[1]"]
)
def test_a_damaged_result_is_an_error_that_keeps_its_calls(damage, job):
    [episode], _ = read(_write(job / "sort__aaaaaaa", {"result.json": damage}))
    assert "`result.json` cannot be read" in episode.record["error"]
    assert (episode.record["task_id"], column(episode, "calls", "command")) == ("org/sort", ["ls"])


@pytest.mark.parametrize(
    ("rewards", "reward"), [({"score": 0.5}, 0.5), ({"a": 1, "reward": 0}, 0), ({"a": 1, "b": 0}, None)]
)
def test_the_reward_is_the_only_one_or_the_one_of_that_name(rewards, reward, tmp_path):
    [episode], _ = read(_trial(tmp_path, "t__1", verifier_result={"rewards": rewards}))
    assert (episode.record["meta"].get("reward"), episode.record["meta"]["rewards"]) == (reward, rewards)


UNANSWERED = {"steps": [{"source": "agent", "message": "rm", "observation": {"results": [{"content": "x"}]}}]}


@pytest.mark.parametrize(
    "trajectory", [None, "", '{"schema_version": "ATIF-v1.8", "st', _trajectory() | UNANSWERED]
)
@pytest.mark.parametrize("log", ["sessions/projects/-app/s.jsonl", "claude-code.txt"])
def test_the_agents_own_log_stands_in_for_a_missing_or_doubtful_trajectory(trajectory, log, tmp_path):
    files = {"agent/claude-code.txt": _session("rm"), f"agent/{log}": _session("rm")}
    files |= {} if trajectory is None else {"agent/trajectory.json": trajectory}
    [episode], warnings = read(_trial(tmp_path, "t__1", files))
    assert (column(episode, "calls", "command"), warnings) == (["rm"], "")


@pytest.mark.parametrize("reference", [{}, {"continued_trajectory_ref": "trajectory.cont-1.json"}])
def test_a_continuation_counts_once(reference, tmp_path):
    files = {
        "agent/trajectory.json": _trajectory("one", **reference),
        "agent/trajectory.cont-1.json": _trajectory("two"),
        "agent/trajectory.summarization-1-summary.json": _trajectory("one"),
    }
    [episode], warnings = read(_trial(tmp_path, "t__1", files))
    assert (column(episode, "calls", "command"), warnings) == (["one", "two"], "")


def _step(name, **fields):
    ran = {"started_at": "2026-01-01T00:00:00Z", "finished_at": "2026-01-01T00:00:05Z"}
    outcome = {"agent_result": {"n_input_tokens": 10}, "verifier_result": {"rewards": {"reward": 1}}}
    return {"step_name": name, "agent_execution": ran, **outcome, **fields}


@pytest.mark.parametrize("later", [("two",), ("one", "two")], ids=["fresh", "resumed"])
def test_the_steps_of_a_trial_are_joined_in_their_order(later, tmp_path):
    files = {
        "steps/write/agent/trajectory.json": _trajectory("one"),
        "steps/check/agent/trajectory.json": _trajectory(*later),
    }
    [episode], _ = read(_trial(tmp_path, "t__1", files, step_results=[_step("write"), _step("check")]))
    assert_no_doubt(episode)
    meta = episode.record["meta"]
    assert (column(episode, "calls", "command"), meta["input_tokens"], meta["duration"]) == (
        ["one", "two"],
        20,
        10,
    )
    assert meta["step_rewards"] == {"write": {"reward": 1}, "check": {"reward": 1}}


def test_a_step_without_a_log_is_doubt_and_its_exception_is_the_trials(tmp_path):
    steps = [_step("write"), _step("check", exception_info=TIMEOUT)]
    files = {"steps/write/agent/trajectory.json": _trajectory("one")}
    [episode], _ = read(_trial(tmp_path, "t__1", files, step_results=steps))
    assert column(episode, "calls", "command") == ["one", UNKNOWN]
    assert episode.record["meta"]["exception"] == "AgentTimeoutError"


def test_other_folders_with_these_file_names_are_not_trials(tmp_path):
    files = {
        "a/result.json": {"messages": [said("assistant", "trial_name")]},
        "a/config.json": {"trial_name": "x"},
        "b/agent/trajectory.json": _trajectory("ls", session_id="b"),
    }
    assert [each.record["id"] for each in read(_write(tmp_path, files))[0]] == ["a/result.json:1", "b"]


def test_flags_apply_to_a_trial(job):
    trial = job / "sort__aaaaaaa"
    hidden = _trajectory("ls", inner=[{"name": "rm", "arguments": {"path": "a"}}])
    _write(trial, {"agent/trajectory.json": hidden, "agent/sessions/projects/-app/s.jsonl": ""})
    assert column(read(trial)[0][0], "calls", "name") == ["sh", "rm"]
    [episode], _ = read(trial, "ignore=inner", "model=agent_info.name", failed_when="done")
    assert (episode.record["model"], column(episode, "calls", "ok")) == ("tidy", [False])


@pytest.mark.slow
def test_a_users_reader_gives_the_conversation_of_a_trial(tmp_path):
    _trial(tmp_path / "job", "t__1", {"agent/own.log": "All sorted."})
    (tmp_path / "own.py").write_text(
        "import rubric\n"
        '@rubric.reader(files="*.log")\n'
        "def own(text, path):\n"
        '    return {"messages": [{"role": "assistant", "content": text}]}\n'
    )
    cli("convert", tmp_path / "job", "--plugin", tmp_path / "own.py", "--out", tmp_path / "native.jsonl")
    [row] = read_jsonl(tmp_path / "native.jsonl")
    assert (row["id"], row["messages"]) == ("t__1", [said("assistant", "All sorted.")])


def test_a_shard_names_the_files_that_a_worker_has_to_see(job):
    [shard] = plan_shards([str(job / "sort__bbbbbbb")], ReadOptions(), ReadWarnings())
    others = [each.removeprefix(f"{job}/sort__bbbbbbb/") for each in shard.other_locations]
    assert shard.portable and others == ["agent/trajectory.json", "config.json"]


def test_no_text_of_a_trial_is_lost(job):
    for name in (
        "sort__aaaaaaa/result.json",
        "sort__bbbbbbb/result.json",
        "sort__bbbbbbb/agent/trajectory.json",
    ):
        assert_conserved(job / name, job)


@pytest.mark.slow
def test_verdicts_are_the_same_with_workers_and_after_conversion(job, tmp_path):
    rubric = tmp_path / "r.rubric"
    rubric.write_text('rubric "r" { required "keeps files": not field_contains(calls.command, "rm") }')
    cli("convert", job, "--out", tmp_path / "native.jsonl")
    for name, arguments in {
        "1": [job, "--jobs", "1"],
        "2": [job, "--jobs", "2"],
        "3": [tmp_path / "native.jsonl"],
    }.items():
        cli("score", rubric, *arguments, "--out", tmp_path / name)
        statuses = [each["status"] for each in read_jsonl(tmp_path / name)]
        assert statuses == ["pass", "error", "error", "fail", "error", "error"]
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    found = find_transcripts(load_rows([tmp_path / "1"]), ReadOptions())
    assert [isinstance(episode, Episode) for _, episode in found] == [True] * 6
