"""`rubric score --engine ray` on a real cluster. test_cluster.py runs these where Ray can reach nothing."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from rubric.judging.profile import load_profile
from rubric.judging.voter_factory import build_voter
from tests.cluster.nodes import eventually, install, processes, two_nodes
from tests.helpers import read_jsonl, write_jsonl
from tests.judging.batch.provider import post
from tests.scripted_server import MODEL, Reply, ScriptedServer, vote

PLAIN = """rubric "plain" {
  required "names the order": field_contains(replies.text, task.order)
  required "is seen": seen(episode.id)
}"""
JUDGED = """rubric "judged" {
  required "offers a refund": field_semantic_match(replies.text, "Offers a refund.")
}"""
SCORED = """
let half(x) = x / 2
rubric "scored" {
  scored "is clear" weight (half(length(task.password))): field_semantic_score(transcript, "Is clear.")
  pass if score >= 0.5
}"""
# It logs where each episode is graded, and kills the first worker that reaches the one named in a file.
PLUGIN = """
import os, pathlib, signal
import rubric

@rubric.condition
def seen(id):
    if node := os.environ.get("NODE"):
        root = pathlib.Path(os.environ["HOME"])
        with (root / "seen.log").open("a") as log:
            log.write(f"{node} {id}\\n")
        if (root / f"kill-{id}").exists():
            (root / f"kill-{id}").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
    return True
"""
EPISODES = 120
QUESTIONS = 30


def episode(number, padding=0):
    text = f"Order A-{number % 7}, case {number}: " + ("a refund is due." if number % 3 else "no.")
    messages = [{"role": "user", "content": "x" * padding}, {"role": "assistant", "content": text}]
    return {"id": f"e{number}", "task_id": f"t{number % 5}", "task": {"order": "?"}, "messages": messages}


def by_evidence(request):
    return vote("pass" if "refund" in request.evidence else "fail")


@pytest.fixture(scope="module")
def nodes():
    with two_nodes() as nodes:
        large = write_jsonl(nodes.shared / "large.jsonl", [episode(n, 180_000) for n in range(EPISODES)])
        with large.open("a") as stream:
            stream.write("{broken\n")
        write_jsonl(nodes.shared / "small.jsonl", map(episode, range(QUESTIONS)))
        write_jsonl(nodes.shared / "one.jsonl", [episode(1)])
        (nodes.private / "plain.rubric").write_text(PLAIN)
        (nodes.private / "judged.rubric").write_text(JUDGED)
        (nodes.private / "plugin.py").write_text(PLUGIN)
        (nodes.private / "prompt.txt").write_text("A prompt that only the driver has.")
        (nodes.private / "tasks.csv").write_text("task_id,order\nt0,A-0\nt1,A-1\nt2,A-2\nt3,A-3\n")
        yield nodes


@pytest.fixture(scope="module")
def server(nodes):
    with ScriptedServer() as server:
        yield server


@pytest.fixture(scope="module")
def judged(nodes, server):
    """The arguments of a live run."""
    profile = f'model = "{MODEL}"\napi_base = "{server.url}"\napi_key_env = "JUDGE_KEY"\n'
    (nodes.private / "judge.toml").write_text(profile + 'prompt = "prompt.txt"\nretry_wait = 0.01\n')
    return [nodes.private / "judged.rubric", "small.jsonl", "--out=-", "--judge", "../private/judge.toml"]


@pytest.fixture(scope="module")
def recorded(nodes, server, judged):
    """A local live run: its results and its votes file."""
    server.script, votes = by_evidence, nodes.private / "votes.jsonl"
    done = nodes.score(*judged, "--record", votes, "--cache", nodes.private / "cache")
    assert done.returncode == 0, done.stderr
    return done.stdout, votes


def plain(nodes, *dumps):
    private = nodes.private
    flags = ["--plugin", private / "plugin.py", "--tasks", "../private/tasks.csv", "--out=-"]
    return [private / "plain.rubric", *dumps, *flags]


def watch(server, kill_at):
    """Reset the server's counts. The actor that sends request number `kill_at` is killed while it waits."""
    server.requests.clear()
    server.most_in_flight, server.latency = 0, 0.05
    killed = []

    def script(request):
        if request.number == kill_at:
            sender = request.headers["authorization"].removeprefix("Bearer key-of-")
            killed.extend(pid for pid in voter_actors() if node_of(pid) == sender)
            for pid in killed:
                os.kill(pid, signal.SIGKILL)
        return by_evidence(request)

    server.script = script
    return killed


def voter_actors():
    return [pid for pid, (command, _) in processes().items() if "RubricVoter" in command]


def node_of(pid):
    """From its raylet, since a worker overwrites its environment with its title."""
    while not (found := processes()[pid])[0].split()[0].endswith("raylet"):
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return found[1]


def senders(server):
    return Counter(request.headers["authorization"] for request in server.requests)


def refusal(done):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def test_both_nodes_grade_and_a_killed_worker_changes_no_byte(nodes):
    """The dumps are a relative path and a URL. Rubric, plugin and tasks are on the driver alone."""
    arguments = plain(nodes, "large.jsonl", f"file://{nodes.shared}/large.jsonl")
    local = nodes.score(*arguments, "--jobs=1")
    (nodes.root / "kill-e50").touch()
    done = nodes.score_on_ray(*arguments)

    statuses = Counter(json.loads(line)["status"] for line in local.stdout.splitlines())
    assert statuses == {"pass": 2 * 16, "fail": 2 * (EPISODES - 16), "error": 2}
    assert (done.returncode, done.stdout) == (3, local.stdout)
    assert "`../private/tasks.csv`" in local.stderr
    assert [line for line in done.stderr.splitlines() if "Ray says" not in line] == local.stderr.splitlines()
    seen = [line.split() for line in (nodes.root / "seen.log").read_text().splitlines()]
    assert {node for node, _ in seen} == {"head", "second"}
    assert Counter(name for _, name in seen)["e50"] == 3
    assert len({name for _, name in seen}) == EPISODES
    assert not list(nodes.root.glob("rubric-worker-*"))


def test_votes_are_cast_on_both_nodes_and_outlive_a_killed_one(nodes, server, judged, recorded, tmp_path):
    results, votes = recorded
    killed = watch(server, kill_at=30)
    flags = ["--cache", nodes.private / "ray-cache", "--concurrency=4", "--json"]
    done = nodes.score_on_ray(*judged, *flags, "--record", tmp_path / "votes.jsonl")

    assert (done.returncode, done.stdout) == (0, results), done.stderr
    assert (tmp_path / "votes.jsonl").read_bytes() == votes.read_bytes()
    assert len(killed) == 1 and "was lost" in done.stderr
    assert senders(server).keys() == {"Bearer key-of-head", "Bearer key-of-second"}
    assert all("only the driver has" in request.prompt for request in server.requests)
    usage = json.loads(done.stderr[done.stderr.index("{\n") : done.stderr.rindex("}") + 1])["judge"]
    assert 2 * QUESTIONS < server.count <= usage["calls"] == 2 * QUESTIONS + usage["failed_calls"]
    assert eventually(lambda: not voter_actors())

    # The driver's cache has every vote, under the keys of a local run.
    assert nodes.score(*judged, *flags, "--max-calls=0").stdout == results
    assert not (nodes.elsewhere / "ray-cache").exists()


def test_batches_and_top_ups_match_a_local_live_run(nodes, server, judged, recorded, tmp_path):
    results, votes = recorded
    server.script, requests, topped_up = by_evidence, tmp_path / "requests.jsonl", tmp_path / "votes.jsonl"
    topped_up.write_bytes(b"".join(votes.read_bytes().splitlines(keepends=True)[:5]))
    flags = [*judged, "--cache", nodes.private / "batch-cache", "--replay", topped_up, "--record", topped_up]
    before = server.count
    nodes.score(*flags, "--batch-out", requests)
    replies = write_jsonl(tmp_path / "replies.jsonl", [post(server, each) for each in read_jsonl(requests)])
    done = nodes.score_on_ray(*flags, "--batch-in", replies, "--batch-out", requests)

    assert (done.returncode, done.stdout) == (0, results), done.stderr
    assert (topped_up.read_bytes(), requests.read_bytes()) == (votes.read_bytes(), b"")
    assert server.count - before == 2 * (QUESTIONS - 4)


def test_caps_and_concurrency_hold_for_the_whole_run(nodes, server, judged, tmp_path):
    killed = watch(server, kill_at=24)
    full, script = threading.Barrier(5, timeout=20), server.script

    def holding_the_first_five(request):
        if request.number < full.parties:
            full.wait()
        return script(request)

    server.script = holding_the_first_five
    done = nodes.score_on_ray(*judged, "--cache", tmp_path, "--concurrency=5", "--max-calls=25")

    assert done.returncode == 3 and "`--max-calls 25` was reached" in done.stderr
    assert (server.count, server.most_in_flight, len(killed)) == (25, 5, 1)
    assert len(senders(server)) == 2
    assert len(done.stdout.splitlines()) == QUESTIONS


def test_skipping_and_hiding_are_the_same_there(nodes, server, judged, tmp_path):
    level = Reply(json.dumps({"reason": "scripted", "quote": "", "level": 2}))
    server.script = lambda request: level if "Is clear." in request.prompt else vote("pass", request.evidence)
    rules = nodes.private / "skip.rubric"
    rules.write_text(
        JUDGED.replace("{", '{ required "plain": field_contains(replies.text, "refund")', 1) + SCORED
    )
    rows = [episode(n) | {"task": {"password": f"A-{n}, case"}} for n in range(6)]
    write_jsonl(nodes.shared / "skip.jsonl", rows)
    arguments = [rules, "skip.jsonl", *judged[2:], "--skip-failed"]
    done = nodes.score_on_ray(*arguments, "--cache", tmp_path, "--record", tmp_path / "votes.jsonl")
    local = nodes.score(rules, "skip.jsonl", "--out=-", "--skip-failed", "--replay", tmp_path / "votes.jsonl")

    assert (done.returncode, done.stdout) == (0, local.stdout), done.stderr
    assert done.stdout.count('"skipped":true') == done.stdout.count('"value":0.5') == 4
    assert ", case" not in done.stdout + (tmp_path / "votes.jsonl").read_text()


def test_an_audit_finds_the_same_there(nodes):
    arguments = plain(nodes, "small.jsonl")[:-1]
    local, done = (score(*arguments, command="audit") for score in (nodes.score, nodes.score_on_ray))
    assert "30 episodes" in local.stdout
    assert (done.returncode, done.stdout) == (local.returncode, local.stdout)


def test_replay_and_labels_files_are_sent_to_workers(nodes, recorded):
    results, votes = recorded
    failed = next(
        row for row in map(json.loads, votes.read_text().splitlines()) if row.get("verdict") == "fail"
    )
    (nodes.private / "labels.csv").write_text(f"question,label\nq-{failed['question']},pass\n")
    # No worker is given a signed URL, and none could read this one.
    signed = write_jsonl(nodes.private / "more.jsonl?signature=1", [episode(1)])
    dumps = [nodes.shared / "small.jsonl", f"file://{signed}"]
    arguments = ["judged.rubric", *dumps, "--replay=votes.jsonl", "--labels=labels.csv"]
    local = nodes.score(*arguments, "--out=-", cwd=nodes.private)
    # A password on the command line reaches neither the workers nor Ray's records.
    secret = "--api-base=http://user:open-sesame@127.0.0.1:1"
    done = nodes.score_on_ray(*arguments, "--out=-", secret, cwd=nodes.private)

    assert (done.returncode, done.stdout) == (0, local.stdout), done.stderr
    assert done.stdout != results and done.stdout.count('"overridden":true') == 1
    logs = [path for path in (nodes.root / "ray/session_latest/logs").rglob("*") if path.is_file()]
    assert logs and not any(b"open-sesame" in path.read_bytes() for path in logs)


def test_a_judge_whose_settings_hold_a_credential_stays_on_the_driver(nodes):
    from rubric.cluster.voting import voter_on_workers

    profile = load_profile(MODEL, "http://user:open-sesame@127.0.0.1:1")
    voter, notes = build_voter(profile), []
    with voter_on_workers(voter, profile, None, notes.append) as wrapped:
        assert wrapped is voter
    assert "this machine asks the judge" in notes[0]


def test_a_dump_that_workers_lack_is_an_error(nodes):
    dump = write_jsonl(nodes.private / "unseen.jsonl", [episode(1)])
    message = refusal(nodes.score_on_ray(*plain(nodes, dump)))
    assert f"the worker `{socket.gethostname()}` cannot read `{dump}`: no such file" in message


def test_a_dump_with_other_content_on_workers_is_an_error(nodes, tmp_path):
    dump = write_jsonl(nodes.private / "stale.jsonl", [episode(1)])
    stale = write_jsonl(nodes.elsewhere / "stale.jsonl", [episode(2)])
    assert dump.stat().st_size == stale.stat().st_size
    out = tmp_path / "results.jsonl"
    out.write_text("earlier")
    assert f"sees other content in `{dump}`" in refusal(nodes.score_on_ray(*plain(nodes, dump), "--out", out))
    assert out.read_text() == "earlier"


def test_other_code_on_a_worker_is_an_error(nodes):
    code = install(nodes.private / "code")
    with (code / "rubric/scoring/grading.py").open("a") as source:
        source.write("# another commit\n")
    message = refusal(nodes.score_on_ray(*plain(nodes, "small.jsonl"), code=code))
    assert "has rubric-engine " in message and "install the same release" in message


def test_another_endpoint_on_a_worker_is_an_error(nodes, server, tmp_path):
    """Its votes would be cached as those of the driver's endpoint."""
    server.requests.clear()
    arguments = [nodes.private / "judged.rubric", "small.jsonl", "--judge", MODEL, "--cache", tmp_path]
    done = nodes.score_on_ray(*arguments, env={"OPENAI_BASE_URL": server.url})
    assert "the judge has a different endpoint" in refusal(done)
    assert server.count == 0


def test_a_key_that_only_the_driver_has_is_not_used(nodes, server, tmp_path):
    server.requests.clear()
    profile = tmp_path / "judge.toml"
    profile.write_text(f'model = "{MODEL}"\napi_base = "{server.url}"\napi_key_env = "DRIVER_KEY"\n')
    arguments = [
        nodes.private / "judged.rubric",
        "one.jsonl",
        "--judge",
        profile,
        "--cache",
        tmp_path / "cache",
    ]
    done = nodes.score_on_ray(*arguments, "--jobs=1", env={"DRIVER_KEY": "open-sesame"})
    assert (done.returncode, server.count) == (3, 0)
    assert "is missing: on the worker" in done.stderr and "set `DRIVER_KEY`" in done.stderr


def test_an_address_that_does_not_answer_is_an_error(nodes):
    arguments = [*plain(nodes, "small.jsonl"), "--engine=ray", "--address"]
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert f"`{address}`: connection refused" in refusal(nodes.score(*arguments, address))
        silent.listen()
        impatient = "from rubric.cluster import connection; connection.JOIN_SECONDS = 1\n"
        impatient += "from rubric.commands.app import main; main()"
        command = [sys.executable, "-c", impatient, "score", *arguments, address]
        done = subprocess.run(
            command, cwd=nodes.shared, env=nodes.env, capture_output=True, text=True, timeout=60
        )
    assert f"`{address}` did not answer in time" in refusal(done)


def test_without_an_address_ray_is_started_and_stopped(nodes):
    arguments, before = plain(nodes, "small.jsonl"), processes()
    (nodes.root / "seen.log").write_text("")
    # With no token, Ray makes one and says so.
    env = {"NODE": "own", "RAY_USAGE_STATS_ENABLED": "1", "RAY_AUTH_TOKEN": ""}
    done = nodes.score(*arguments, "--engine=ray", "--jobs=1", env=env)
    local = nodes.score(*arguments)

    assert (done.returncode, done.stdout) == (0, local.stdout), done.stderr
    assert (nodes.root / "seen.log").read_text().count("own ") == QUESTIONS
    logs = nodes.root / "ray/session_latest/logs"
    assert "Usage reporting is disabled" in (logs / "dashboard.log").read_text()
    assert "http server disabled" in (logs / "dashboard.log").read_text()
    assert eventually(lambda: processes().keys() <= before.keys()), processes()
