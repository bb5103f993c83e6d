"""Batches give what a live run gives, for the same requests."""

import json
import random
from collections import Counter

import pytest
from typer.testing import CliRunner

import rubric
from rubric.commands.app import build_app
from tests.helpers import read_jsonl, write_jsonl
from tests.judging.project import RUBRIC, clean, clean_statuses
from tests.scripted_server import Reply, in_turn, vote

DEPENDENT = """rubric "refunds" {
  required "either": field_semantic_match(replies.text, "A.") or field_semantic_match(replies.text, "B.")
  required "is not rude": not field_semantic_match(replies.text, "Is rude.")
  scored "cites": field_semantic_match(replies.text, "A.", quote=true, votes=5)
}
"""
BAN = 'rubric "r" { required "is not rude": not field_semantic_match(replies.text, "Is rude.") }'
MISQUOTE = vote("pass", quote="never said")
VALID = [vote("pass", quote="Case"), vote("fail")]
FAULTY = [MISQUOTE, Reply("Hm."), Reply(refusal="No."), Reply("{", finish_reason="length"), Reply(status=500)]
PANEL = [f"openai/{name}" for name in "abcde"]


def drawing_from(replies):
    """Each model gives a fixed series of replies to each question, however the requests arrive."""
    counts = Counter()

    def script(request):
        if "Case" not in request.evidence:
            return vote("fail")
        key = request.model, request.criterion, request.evidence, "needs a quote" in request.prompt
        counts[key] += 1
        return random.Random(repr((key, counts[key]))).choice(replies)

    return script


def bodies(server):
    sent = [request.body for request in server.requests if "Case" in request.evidence]
    return sorted(json.dumps(body, sort_keys=True) for body in sent)


@pytest.mark.parametrize("flags", [(), ("--skip-failed",)])
@pytest.mark.parametrize(
    ("profile", "replies"),
    [
        ({"response_format": "json_schema", "temperature": 0.5}, VALID),
        ({"models": PANEL, "retries": 1}, [*VALID * 4, *FAULTY, Reply(status=400)]),
    ],
    ids=["split", "faulty panel"],
)
def test_a_round_trip_sends_and_writes_the_same_bytes_as_a_live_run(
    project, provider, profile, replies, flags
):
    project.rubric.write_text(DEPENDENT)
    project.prepare(10, **profile)
    project.server.script = drawing_from(replies)
    project.score("--record", project.votes, "--concurrency", 1, *flags)
    live = project.out.read_bytes(), project.votes.read_bytes(), bodies(project.server)
    assert (b"bad_quote" in live[0]) == (MISQUOTE in replies)
    project.forget()
    project.votes.unlink()
    project.server.requests.clear()

    project.server.script = drawing_from(replies)
    assert len(provider.run("--record", project.votes, *flags)) > 2
    assert project.out.read_bytes().splitlines() == live[0].splitlines()
    assert project.votes.read_bytes().splitlines() == live[1].splitlines()
    assert bodies(project.server) == live[2]


def test_a_question_waits_for_the_answer_that_may_settle_its_check(project, provider):
    project.rubric.write_text(DEPENDENT)
    project.prepare(1)
    project.server.script = in_turn(vote("fail"))
    assert provider.score().returncode == 3
    assert {(check["status"], check["code"]) for check in project.checks()} == {("error", "batch_pending")}
    assert provider.run() == [2 + 2 + 3, 2]
    project.forget()
    assert provider.run("--skip-failed") == [2, 2]
    assert [check["code"] for check in project.checks()] == ["judged_fail", "skipped", "skipped"]


def test_replies_alone_are_cached_and_the_rest_is_cast_live(project, provider):
    provider.score()
    done = project.score(*provider.deliver(provider.replies()[3:]))
    assert (done.returncode, done.requests, project.statuses()) == (0, 3, clean_statuses(6))
    assert "requested live" in done.stderr
    assert project.score().requests == 0


@pytest.mark.parametrize("ending", ["batch", "live", "lost cache"])
def test_a_rejected_pass_blocks_a_later_fail(project, provider, ending):
    project.rubric.write_text(BAN)
    project.prepare(1, votes=1)
    project.server.script = in_turn(MISQUOTE, vote("fail"))
    provider.score()
    first = provider.deliver()
    provider.score(*first)
    if ending == "live":
        assert project.score(*first).requests == 1
    else:
        second = provider.deliver()
        if ending == "lost cache":
            project.forget()
            assert "the cache does not have the round before them" in provider.score(*second).stderr
            assert project.statuses() == ["error"]
            second += first
        provider.score(*second)
        provider.score()
        assert provider.requests() == []
    assert [(check["status"], check["code"]) for check in project.checks()] == [("error", "bad_quote")]


def test_a_rejected_pass_blocks_a_fail_in_a_batch_that_was_sent_twice(project, provider):
    project.rubric.write_text(BAN)
    project.prepare(1, votes=1)
    project.server.script = in_turn(vote("fail"), MISQUOTE)
    provider.score()
    provider.score(*provider.deliver(), *provider.deliver())
    assert project.statuses() == ["error"]


@pytest.mark.parametrize(
    "outcome",
    [
        {"response": None, "error": {"code": "batch_expired", "message": "Too late."}},
        {"response": {"status_code": 401, "body": {"error": {"message": "Who?"}}}, "error": None},
        {"response": {"status_code": 429, "body": {"error": {"message": "Busy."}}}, "error": None},
    ],
)
def test_a_request_that_was_not_judged_is_written_again_and_uses_no_retry(project, provider, outcome):
    project.prepare(1, retries=0)
    provider.score()
    first = provider.requests()
    failed = provider.deliver({"custom_id": each["custom_id"], **outcome} for each in first)
    assert "gave no vote" in provider.score(*failed).stderr
    assert provider.requests() == first
    assert provider.score(*provider.deliver(), *failed).returncode == 0


def test_failed_requests_end_the_rounds_until_a_new_batch_is_started(project, provider):
    project.prepare(1, retries=1)
    project.server.script = in_turn(Reply(status=500))
    assert provider.run() == [4, 4]
    assert {check["code"] for check in project.checks()} == {"judge_unavailable"}
    project.server.script = clean
    assert (provider.run(), project.statuses()) == ([4], clean_statuses(1))


def test_evidence_that_is_too_long_is_an_error_and_no_request(project, provider):
    project.prepare(1, max_input_chars=3)
    assert provider.run() == []
    assert {check["code"] for check in project.checks()} == {"evidence_too_long"}


def test_a_batch_tops_up_a_votes_file_and_prunes_it_only_at_the_end(project, provider):
    project.score("--record", project.votes)
    project.forget()
    project.rubric.write_text(RUBRIC.replace("Is rude.", "Is very rude."))
    before, flags = (
        project.votes.read_bytes(),
        ("--replay", project.votes, "--record", project.votes, "--prune"),
    )
    provider.score(*flags)
    assert project.votes.read_bytes() == before
    assert provider.run(*flags, "--jobs", 2) == [12]
    assert b"Is rude." not in project.votes.read_bytes()


def test_a_password_that_the_judge_repeats_is_not_cached(project, provider, tmp_path):
    call = {"name": "login", "arguments": {"password": "q7zv-42"}, "result": "ok"}
    messages = [{"role": "assistant", "content": "I used q7zv-42.", "tool_calls": [call]}]
    write_jsonl(project.dump, [{"messages": messages}])
    project.server.script = in_turn(Reply("It says q7zv-42."), vote("pass", "It says q7zv-42."))
    assert provider.run("--cache", tmp_path / "cache", "--record", project.votes) == [4, 1]
    for path in [*(tmp_path / "cache").iterdir(), project.out, project.votes]:
        assert b"q7zv" not in path.read_bytes()


def test_a_python_judge_goes_round_too(project, provider):
    def score(**options):
        with rubric.Judge(project.judge[1], batch_out=provider.path, **options) as judge:
            results = [rubric.load(project.rubric).score(row, judge) for row in read_jsonl(project.dump)]
        return [check for result in results for check in result.checks]

    assert {check.code for check in score()} == {"batch_pending"}
    assert (len(provider.requests()), project.server.count) == (24, 0)
    assert [check.status for check in score(batch_in=str(provider.deliver()[1]))] == clean_statuses(6)
    assert provider.requests() == []


@pytest.mark.parametrize("command", ["calibrate", "audit", "test"])
def test_other_commands_go_round_and_record_as_they_do_live(project, provider, command):
    cases = [{"text": "Case 1.", "criterion": "Is rude.", "label": label} for label in ("pass", "fail")]
    example = f'example "e" {{ episode {json.dumps(read_jsonl(project.dump)[1])} expect fail }}}}'
    project.rubric.write_text(RUBRIC.rstrip().removesuffix("}") + example)
    inputs = {
        "calibrate": [write_jsonl(project.folder / "cases.jsonl", cases), "--no-probes"],
        "audit": [project.rubric, project.dump],
        "test": [project.rubric],
    }
    project.server.script = in_turn(vote("fail"))

    def run(*flags):
        arguments = [command, *inputs[command], *project.judge, "--record", project.votes, *flags]
        done = CliRunner().invoke(build_app((command,)), list(map(str, arguments)), catch_exceptions=False)
        return done.exit_code, done.stdout, project.votes.read_bytes()

    live, calls = run(), project.server.count
    project.forget()
    project.votes.unlink()
    done = run("--batch-out", provider.path)
    while provider.requests():
        done = run("--batch-out", provider.path, *provider.deliver())
    assert (done, project.server.count) == (live, 2 * calls) and calls
