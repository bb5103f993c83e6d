import gzip
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from rubric.results.reading import read_results
from rubric.support import jsontext
from tests.grading import call, episode, reply
from tests.helpers import ROOT, cli, read_jsonl, write_jsonl

pytestmark = pytest.mark.slow

INCIDENT = ROOT / "corpora/incident"
REPLAY = [INCIDENT, INCIDENT / "runs.jsonl", "--replay", INCIDENT / "votes.jsonl"]
RUBRIC = (
    'rubric "r" { required "says yes": field_contains(replies.text, "yes") scored "acts": exists(calls) }'
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "r.rubric").write_text(RUBRIC)
    runs = [
        episode(reply("yes"), call("a"), id="a"),
        episode(reply("no"), id="b"),
        episode(reply("yes"), id="c"),
    ]
    write_jsonl(tmp_path / "runs.jsonl", runs)
    return tmp_path


def score(folder, *flags, **options):
    return cli("score", "r.rubric", "runs.jsonl", *flags, cwd=folder, **options)


def test_the_incident_corpus_replays_with_no_model_and_no_client(tmp_path):
    done = cli(
        "score", *REPLAY, "--out", tmp_path / "out.jsonl", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert done.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lark" in imported
    assert not imported & {"litellm", "torch", "transformers", "diskcache", "numpy"}
    assert [(row["model"], row["passed"]) for row in json.loads(done.stdout)["models"]] == [
        *[("careful", 15), ("hasty", 5), ("chatty", 2)]
    ]
    results = {row["id"]: row for row in read_jsonl(tmp_path / "out.jsonl")}
    assert [name for name, row in results.items() if row["empty"]] == ["chatty-02-1", "chatty-04-0"]
    assert results["chatty-04-0"]["error"] == "the sandbox did not start"

    shown = cli("explain", tmp_path / "out.jsonl", "hasty-01-0").stdout
    assert 'fail: required "report cites it" in episode `hasty-01-0`' in shown
    assert "field_contains(effects.files_created.content, task.txn, whole=true)" in shown
    assert 'closest:  "TXN-9980 did it." at step 6' in shown
    assert "evidence: (channel: #incidents)" in shown
    assert "vote 1:" in shown
    missing = cli("explain", tmp_path / "out.jsonl", "hasty-1-0")
    assert (missing.returncode, "did you mean `hasty-01-0`" in missing.stderr) == (2, True)


def test_a_bad_row_is_an_error_result_and_the_rest_is_graded(folder):
    lines = (folder / "runs.jsonl").read_text().splitlines()
    (folder / "runs.jsonl").write_text("\n".join([lines[0], '{"messages": [', lines[2], ""]))
    done = score(folder, "--out", "out.jsonl", "--fail-under", "1")
    results = read_jsonl(folder / "out.jsonl")
    assert [(row["source"], row["status"], row["score"]) for row in results] == [
        *[("runs.jsonl:1", "pass", 1), ("runs.jsonl:2", "error", 0), ("runs.jsonl:3", "pass", 0.5)]
    ]
    assert (done.returncode, "runs.jsonl:2" in done.stderr, "3 episodes: 2 pass" in done.stdout) == (
        3,
        True,
        True,
    )


def test_a_tool_that_never_occurs_is_a_warning(folder):
    (folder / "r.rubric").write_text(
        'rubric "r" { required "safe": not exists(calls where .name == "delete_flie") }'
    )
    write_jsonl(folder / "runs.jsonl", [episode(call("delete_file"))])
    done = score(folder, "--junit", "out.xml")
    assert "`delete_flie` occurs nowhere in the dump; did you mean `delete_file`?" in done.stderr
    assert '<testcase classname="runs" name="ep"' in (folder / "out.xml").read_text()


@pytest.mark.parametrize(("rate", "code"), [("0.66", 0), ("0.67", 1), ("67", 2)])
def test_fail_under(folder, rate, code):
    assert score(folder, "--fail-under", rate).returncode == code


def test_an_error_in_any_check_is_exit_3(folder):
    (folder / "r.rubric").write_text('rubric "r" { required "a": true diagnostic "b": task.nope }')
    done = score(folder)
    assert (done.returncode, "`task.nope` is missing" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    "flags",
    [
        ["gone.jsonl"],
        ["--replay", "gone.jsonl"],
        ["--only", "nothing"],
        ["--record", "out.jsonl"],
        ["--engine", "x"],
    ],
)
def test_bad_usage_leaves_earlier_results_alone(folder, flags):
    (folder / "out.jsonl").write_text("earlier")
    before = set(folder.iterdir())
    assert score(folder, "--out", "out.jsonl", *flags).returncode == 2
    assert ((folder / "out.jsonl").read_text(), set(folder.iterdir())) == ("earlier", before)


@pytest.mark.parametrize("name", ["runs.jsonl", "r.rubric"])
def test_an_input_is_never_overwritten(folder, name):
    before = (folder / name).read_bytes()
    assert score(folder, "--out", name).returncode == 2
    assert (folder / name).read_bytes() == before


def test_results_can_stream_from_stdin_to_stdout(folder):
    done = cli("score", "r.rubric", "-", "--out", "-", cwd=folder, stdin=(folder / "runs.jsonl").read_text())
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["pass", "fail", "pass"]
    assert "3 episodes" in done.stderr


def test_limit_and_only_narrow_a_run(folder):
    def scored(*flags):
        rows = map(json.loads, score(folder, "--out", "-", *flags).stdout.splitlines())
        return [(row["id"], len(row["checks"]), row.get("partial")) for row in rows]

    assert scored("--limit", "2") == [("a", 2, None), ("b", 2, None)]
    assert scored("--only", "[bc]", "--limit", "1") == [("b", 2, None)]
    assert scored("--only", "says*", "--only", "c") == [("c", 1, True)]
    assert score(folder, "--only", "acts", "--fail-under", "0.5").returncode == 2


def test_every_number_of_jobs_writes_the_same_bytes(tmp_path):
    rows = [row | {"id": None, "padding": "x" * 60_000} for row in read_jsonl(INCIDENT / "runs.jsonl")] * 4
    dump = write_jsonl(tmp_path / "runs.jsonl", [*rows[:100], {"messages": 1}, *rows[100:]])
    outputs = set()
    for jobs in ([], ["--jobs", "1"], ["--jobs", "3"]):
        done = cli("score", INCIDENT, dump, *REPLAY[2:], "--out", tmp_path / "out.jsonl", *jobs)
        outputs.add((done.returncode, done.stdout, done.stderr, (tmp_path / "out.jsonl").read_bytes()))
    [(code, summary, _, _)] = outputs
    assert (code, "193 episodes: 88 pass" in summary) == (3, True)


def test_users_text_stays_text_and_keys_stay_out(folder):
    key = "sk-ant-" + "x9" * 20
    run = episode(
        reply(f"\x1b[2Jno \u2028 \ud800 {key}"),
        id="a\x1b[31m",
        model="m\x07",
        meta={"api_key": "plain-secret"},
    )
    write_jsonl(folder / "runs.jsonl", [run | {"task": {"note": key}, "error": f"bad key {key}"}])
    done = score(folder, "--out", "out.jsonl")
    stored = (folder / "out.jsonl").read_text(encoding="utf-8")
    shown = done.stdout + done.stderr + cli("explain", "out.jsonl", run["id"], cwd=folder).stdout
    assert len(stored.splitlines()) == 1
    assert "\\x1b[31m" in shown
    assert not any(text in stored + shown for text in ("\x1b", "\x07", "x9x9", "plain-secret"))


def test_stored_json_has_no_character_that_cuts_a_line_or_steers_a_terminal():
    assert jsontext.dumps("é\x9b\x85\u2028\u2029") == '"é\\u009b\\u0085\\u2028\\u2029"'.encode()


def test_a_terminal_gets_a_progress_bar(folder):
    ours, theirs = pty.openpty()
    command = [sys.executable, ROOT / "cli.py", "score", "r.rubric", "runs.jsonl"]
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    assert b"3 episodes" in os.read(ours, 2**16)
    assert b"\x1b" not in done.stdout
    os.close(ours)
    os.close(theirs)
    assert score(folder).stderr == ""


def test_watch_shows_what_changed_and_survives_a_mistake(folder):
    command = [
        sys.executable,
        ROOT / "cli.py",
        "score",
        "r.rubric",
        "runs.jsonl",
        "--watch",
        "--out",
        "out.jsonl",
    ]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:

        def next_round():
            text = ""
            while not (line := process.stdout.readline()).startswith("watching"):
                assert line, text
                text += line
            return " ".join(text.split())

        try:
            assert "2 pass" in next_round()
            (folder / "r.rubric").write_text(RUBRIC.replace("replies", "replys"))
            assert "unknown stream `replys`" in next_round()
            (folder / "r.rubric").write_text(RUBRIC.replace(', "yes"', ', "o"').replace("acts", "works"))
            changes = next_round()
        finally:
            process.send_signal(signal.SIGINT)
    assert "b says yes fail pass" in changes
    assert "6 verdicts changed new: works: 2 fail, 1 pass gone: acts" in changes
    assert process.returncode == 0


def test_results_of_format_1_open_whole():
    frozen = ROOT / "tests/frozen/results-1.jsonl"
    assert [result.to_dict() for result in read_results(frozen)] == read_jsonl(frozen)
    assert "vote 1:" in cli("explain", frozen, "hasty-01-0").stdout


def test_results_open_as_other_tools_save_them(tmp_path):
    rows = read_jsonl(ROOT / "tests/frozen/results-1.jsonl")
    (tmp_path / "saved").write_bytes(gzip.compress(json.dumps(rows, indent=2).encode("utf-16")))
    assert [result.to_dict() for result in read_results(tmp_path / "saved")] == rows


def test_a_result_with_a_null_trial_is_the_first(tmp_path):
    row = {"id": "a", "task_id": "t", "model": "m", "trial": None, "status": "fail", "score": 0}
    assert next(read_results(write_jsonl(tmp_path / "results.jsonl", [row]))).trial == 0


def test_results_of_a_later_format_are_refused(tmp_path):
    done = cli("explain", write_jsonl(tmp_path / "results.jsonl", [{"format": 2}]), "a")
    assert (done.returncode, "upgrade" in done.stderr) == (2, True)
