"""Random runs, limits, faults and kills against one votes file."""

import json
import os
import random
import signal
import time
from collections import Counter

import pytest

from tests.judging.project import RUBRIC, clean
from tests.judging.storage import killable
from tests.scripted_server import Reply, vote

pytestmark = pytest.mark.slow

FAULTS = [Reply(status=500), Reply(status=400), Reply("No verdict."), vote("pass", quote="never said")]


def held(path):
    """The valid votes of a file, and the questions that it settles, read without the product's code."""
    votes, settled = Counter(), set()
    for row in map(json.loads, path.read_bytes().splitlines()[1:] if path.exists() else []):
        for each in row["votes"] + row.get("superseded", []):
            if each["verdict"] != "error":
                votes[row["question"], each["verdict"], each["reason"]] += 1
        if row["verdict"] != "error":
            settled.add(row["question"])
    return votes, settled


def random_flags(project, chance):
    project.rubric.write_text(RUBRIC.replace("Is rude.", chance.choice(["Is rude.", "Is very rude."])))
    if chance.random() < 0.4:
        project.forget()
    trouble, fault_rate = chance.random(), chance.choice([0, 0.3, 0.7])
    first = project.server.count

    def script(request):
        dice = random.Random(f"{trouble} {request.number - first}")
        if trouble < 0.15 and dice.random() < 0.5:
            return Reply(status=401)
        if dice.random() < fault_rate:
            return dice.choice(FAULTS)
        return vote(dice.choice(["pass", "fail"]), f"reply {request.number}")

    project.server.script = script
    choices = [
        ("--limit", chance.randint(1, 4)),
        ("--max-calls", chance.randint(0, 12)),
        ("--only", "refunds"),
        ("--votes", chance.choice([1, 5])),
        ("--replay", project.votes),
    ]
    flags = [part for choice in choices if chance.random() < 0.3 for part in choice]
    if "--limit" in flags or "--only" in flags:
        flags.append("--prune")
    return ["--record", project.votes, *flags]


def run_until_killed(project, flags, chance):
    """Run in another process, which gets a signal during a request or while it writes the votes file."""
    number = chance.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
    script, last = project.server.script, project.server.count + chance.randint(0, 6)
    moment = chance.choice(["request", "write"])
    process = killable.process(project.arguments(*flags), number if moment == "write" else None)

    def killing(request):
        if moment == "request" and request.number == last:
            os.kill(process.pid, number)
        return script(request)

    project.server.script = killing
    process.start()
    process.join(120)
    assert process.exitcode in (0, 3, -number, 128 + number)
    return None if process.exitcode in (0, 3) else f"{number.name} in a {moment}"


def assert_holds_the_run(project, flags, done):
    """Returns whether the replay could be compared with the run."""
    votes, _ = held(project.votes)
    assert all(
        (judgement["question"], each["verdict"], each["reason"]) in votes
        for check in project.checks()
        for judgement in check["judgements"]
        for each in judgement["votes"]
        if each["verdict"] != "error"
    )
    if "a replay will differ" in done.stderr:
        return False
    results = project.out.read_bytes()
    kept = [flag for flag in flags[2:] if flag not in ("--prune", "--replay", project.votes)]
    count = [] if "--votes" in flags or "--replay" in flags else ["--votes", 3]
    project.score("--replay", project.votes, *kept, *count)
    assert project.out.read_bytes() == results, flags
    return True


def test_no_run_limit_fault_or_kill_loses_a_vote_or_a_verdict(project):
    project.prepare(4, retries=0)
    seen = Counter()
    for seed in range(90):
        chance = random.Random(seed)
        if seed % 30 == 0:
            project.votes.unlink(missing_ok=True)
        votes, settled = held(project.votes)
        flags = random_flags(project, chance)
        if seed % 3 == 1:
            project.forget()
            seen[run_until_killed(project, flags, chance)] += 1
        else:
            seen["replays"] += assert_holds_the_run(project, flags, project.score(*flags))
            seen.update(each.get("code") for check in project.checks() for each in votes_of(check))
        seen.update(flags)
        votes_after, settled_after = held(project.votes)
        assert votes <= votes_after and settled <= settled_after, (seed, flags)
    kills = {
        f"SIG{name} in a {moment}" for name in ("KILL", "TERM", "INT") for moment in ("request", "write")
    }
    limits = {"--limit", "--only", "--prune", "--votes", "--replay", "cap_reached"}
    faults = {"judge_bad_key", "judge_unavailable", "judge_bad_request", "bad_quote"}
    assert kills | limits | faults <= seen.keys() and seen["replays"] >= 15, seen


def votes_of(check):
    return [each for judgement in check["judgements"] for each in judgement["votes"]]


@pytest.mark.parametrize("second_signal", [None, signal.SIGTERM])
def test_a_run_that_is_asked_to_end_records_the_votes_that_it_has(project, second_signal):
    arguments = project.arguments("--record", project.votes, "--concurrency", 1)
    process = killable.process(arguments, second_signal)

    def script(request):
        if request.number < 5:
            return clean(request)
        os.kill(process.pid, signal.SIGTERM)
        return Reply(status=500, delay=1)

    project.server.script = script
    process.start()
    process.join(120)
    assert (process.exitcode, held(project.votes)[0].total()) == (128 + signal.SIGTERM, 5)


def test_processes_that_are_killed_at_any_moment_lose_nothing(project):
    """They run in pairs, from a full cache, so that they reach the file quickly and at the same time."""
    chance = random.Random(0)
    project.prepare(40)
    project.server.script = clean
    project.score()
    project.score("--record", project.votes, "--limit", 1)
    started = time.monotonic()
    project.start("--record", project.folder / "timed.jsonl").communicate()
    duration = time.monotonic() - started
    for limit in range(10, 41, 15):
        votes, _ = held(project.votes)
        killed, spared = (
            project.start(
                "--record", project.votes, "--limit", limit, "--only", name, out=project.folder / name
            )
            for name in chance.sample(["refunds", "is not rude"], 2)
        )
        time.sleep(duration * chance.uniform(0.7, 1.3))
        killed.send_signal(chance.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        for process in (killed, spared):
            process.communicate(timeout=120)
        votes_after, settled = held(project.votes)
        assert spared.returncode == 0
        assert votes <= votes_after
        assert len(settled) >= limit * (2 if killed.returncode == 0 else 1)
