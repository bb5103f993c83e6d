"""A flag outranks rubric.toml, and a run says what it took from the file."""

import json
from pathlib import Path

import pytest

import rubric
from rubric.config.file import read_config
from rubric.config.precedence import settings_to_use
from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import command
from tests.config.helpers import BASIC, JUDGED, configure, statuses
from tests.integrations.test_pytest_plugin import run_pytest

FLAGS = ["--tasks", "tasks.csv", "--map=task_id=qid", "--map=reply=answer", "--map=ignore=draft"]
FLAGS += ["--map=ignore=notes"]


def test_the_file_gives_the_bytes_that_the_flags_give(project):
    typed = command("score", "rubrics", "./answers.csv", *FLAGS, "--out", "-")
    configure(BASIC)
    configured = command("score", "./answers.csv", "--out", "-")
    assert configured.stdout == typed.stdout != ""
    assert "rubric.toml" not in typed.stderr
    assert configured.stderr.startswith(
        "note: using rubric.toml: rubrics = rubrics, tasks = tasks.csv, map = "
    )


def test_paths_start_from_the_files_folder(project, monkeypatch):
    configure(BASIC)
    (project / "runs").mkdir()
    monkeypatch.chdir("runs")
    assert statuses("../answers.csv") == ["pass", "fail"]
    assert "using ../rubric.toml: rubrics = ../rubrics" in command("check").stderr


def test_a_flag_outranks_the_file(project):
    configure(BASIC)
    Path("other.csv").write_text("task_id,gold\nq1,Lyon\nq2,Milan\n")
    Path("other.rubric").write_text('rubric "r" { required "speaks": exists(replies) }')
    assert statuses("answers.csv", "--tasks", "other.csv") == ["fail", "pass"]
    assert statuses("answers.csv", "--tasks", "other.csv", "--map", "reply=draft") == ["pass", "fail"]
    assert statuses("other.rubric", "answers.csv") == ["pass", "pass"]
    assert "tasks" not in command("score", "answers.csv", "--tasks", "other.csv").stderr.splitlines()[0]


def test_every_dump_is_scored_when_the_rubrics_are_left_out(project):
    configure(BASIC)
    Path("more").mkdir()
    Path("more/b.csv").write_text(Path("answers.csv").read_text())
    assert len(statuses("more", "answers.csv")) == len(statuses("rubrics", "more", "answers.csv")) == 4


def test_the_file_can_be_ignored_or_named(project):
    configure("not TOML")
    assert statuses("rubrics", "answers.csv", *FLAGS, "--no-config") == ["pass", "fail"]
    assert command("check", "rubrics").exit_code == 0
    Path("ci.toml").write_text(BASIC)
    assert statuses("answers.csv", "--config", "ci.toml") == ["pass", "fail"]
    with pytest.raises(RubricError, match=r"gone\.toml"):
        command("score", "answers.csv", "--config", "gone.toml")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["score"], "missing RUBRICS"),
        (["check"], "missing RUBRICS"),
        (["score", "answers.csv"], "missing DUMP"),
    ],
)
def test_with_no_file_the_arguments_are_still_required(project, words, message):
    with pytest.raises(RubricError, match=message):
        command(*words)


@pytest.mark.parametrize(
    "words",
    [
        *(["inspect", "answers.csv"], ["convert", "answers.csv"], ["init", "answers.csv"]),
        *(["check"], ["fmt"], ["test"], ["audit"], ["audit", "answers.csv"], ["brief", "--task", "q1"]),
    ],
    ids=" ".join,
)
def test_the_other_commands_use_it(project, words):
    configure(BASIC)
    Path("rubrics/answer.rubric").write_text(
        'rubric "answer" { required "right" goal "Answer.": field_contains(final.text, task.gold)\n'
        'example "e" { episode {"task_id": "q1", "messages": [{"role": "assistant", "content": "Paris"}]}'
        " expect pass } }"
    )
    done = command(*words)
    assert (done.exit_code, done.stderr.startswith("note: using rubric.toml")) == (0, True), done.output


def test_votes_are_recorded_topped_up_and_replayed(project, provider, monkeypatch):
    configure(JUDGED + 'judge = "openai/scripted"\nreplay = "votes.jsonl"\nrecord = "votes.jsonl"')
    live = command("score", "answers.csv", "--out", "-").stdout
    calls = provider.count
    monkeypatch.setenv("RUBRIC_CACHE", str(project / "empty-cache"))
    assert command("score", "answers.csv", "--out", "-").stdout == live
    configure(JUDGED + 'judge = "openai/scripted"\nreplay = "votes.jsonl"')
    assert command("score", "answers.csv", "--out", "-").stdout == live
    assert provider.count == calls > 0
    assert statuses("answers.csv", "--judge", "openai/other") == ["pass", "pass"]
    assert provider.requests[-1].model == "other"


REPLAY = 'judge = "openai"\nreplay = "v.jsonl"\n'
TOP_UP = REPLAY + 'record = "v.jsonl"'


@pytest.mark.parametrize(
    ("text", "given", "used"),
    [
        (REPLAY, {}, {"replay"}),
        (REPLAY, {"judge": "openai"}, set()),
        (REPLAY, {"api_base": "http://127.0.0.1:1"}, {"judge"}),
        (REPLAY, {"record": Path("./v.jsonl")}, {"judge", "replay"}),
        (REPLAY, {"record": Path("new.jsonl")}, {"judge"}),
        (TOP_UP, {}, {"judge", "replay", "record"}),
        (TOP_UP, {"judge": "openai"}, {"replay", "record"}),
        (TOP_UP, {"judge": "gemini"}, set()),
        (TOP_UP, {"replay": Path("v.jsonl")}, set()),
        (TOP_UP, {"record": Path("new.jsonl")}, {"judge"}),
    ],
)
def test_the_votes_file_never_defeats_a_flag(project, text, given, used):
    configure(text)
    config = read_config(Path("rubric.toml"), pytest.fail)
    assert settings_to_use(config, given, ("judge", "replay", "record")).keys() == used


def test_calibrate_takes_the_judge_and_leaves_the_votes_file(project, provider):
    configure('judge = "openai/scripted"\nrecord = "votes.jsonl"')
    Path("cases.jsonl").write_text(json.dumps({"text": "Thanks!", "criterion": "Is kind.", "label": True}))
    assert command("calibrate", "cases.jsonl", "--no-probes").exit_code == 0
    assert provider.count > 0 and not Path("votes.jsonl").exists()


def test_python_gives_the_commands_bytes(project, provider, monkeypatch):
    configure(JUDGED + 'judge = "openai/scripted"\nreplay = "votes.jsonl"\nrecord = "votes.jsonl"')
    found = rubric.Project("rubrics")
    with found.judge() as judge:
        found.load().score_many(found.read("answers.csv"), judge).save("python.jsonl")
    assert Path("votes.jsonl").is_file()
    assert command("score", "answers.csv", "--out", "-").stdout == Path("python.jsonl").read_text()
    assert found.read("answers.csv", map={"reply": "draft"})[0]["messages"][-1]["content"] == "Lyon"
    with found.judge(lambda question: False) as own:
        assert found.load().score(found.read("answers.csv")[0], own).status == "fail"


def test_python_says_what_is_missing(project):
    (project / ".git").mkdir()
    with pytest.raises(RubricError, match=r"there is no rubric\.toml"):
        rubric.Project()
    configure("")
    with pytest.raises(RubricError, match="does not set `rubrics`"):
        rubric.Project().load()


@pytest.mark.slow
def test_the_pytest_plugin_uses_it(project):
    configure(BASIC)
    Path("rubrics/answer.rubric").write_text(
        'rubric "answer" { required "right": field_contains(final.text, task.gold)\n'
        'example "e" { episode {"task_id": "q1", "messages": [{"role": "assistant", "content": "Paris"}]}'
        " expect pass } }"
    )
    Path("other.csv").write_text("task_id,gold\nq1,Lyon\n")
    printed = run_pytest(project, "rubrics", "--rootdir=.")
    assert "1 passed" in printed and f"note: using {project / 'rubric.toml'}: tasks = " in printed
    assert "1 failed" in run_pytest(project, "rubrics", "--rootdir=.", "--rubric-tasks=other.csv")
