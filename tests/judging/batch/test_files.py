"""What `--batch-out` writes, and what `--batch-in` accepts."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from rubric.judging.batch import requests as request_files
from rubric.judging.storage.cache import VoteCache
from rubric.support.errors import RubricError
from tests.helpers import read_jsonl
from tests.judging.project import RUBRIC, clean_statuses
from tests.scripted_server import vote

FROZEN = Path(__file__).parent / "frozen"


def batch_summary(done):
    return json.loads(done.stdout)["judge"]["batch"]


def test_requests_need_no_key_and_hold_no_credential_or_address(project, provider, monkeypatch):
    project.judge = ["--judge", "openai", "--api-base", project.server.url.replace("//", "//me:open-sesame@")]
    provider.score()
    without_key = provider.path.read_text()
    monkeypatch.setenv("OPENAI_API_KEY", "my-own-key")
    project.judge = ["--judge", "openai"]
    provider.score()
    assert provider.path.read_text() == without_key
    assert not re.search("open-sesame|my-own-key|127.0.0.1|api_", without_key)
    requests = provider.requests()
    assert len({request["custom_id"] for request in requests}) == 24
    for request in requests:
        assert re.fullmatch(r"[\w-]{1,64}", request.pop("custom_id"))
        assert request.pop("body").keys() == {"model", "messages", "response_format", "max_completion_tokens"}
        assert request == {"method": "POST", "url": "/v1/chat/completions"}


def test_headers_stay_out_of_the_file_and_a_credential_in_the_body_is_refused(project, provider):
    profile = project.judge[1]
    profile.write_text('model = "openai/m"\n[params]\nseed = 7\nextra_headers = {x-team = "open-sesame"}\n')
    provider.score()
    assert provider.requests()[0]["body"]["seed"] == 7 and "sesame" not in provider.path.read_text()
    profile.write_text('model = "openai/m"\n[params]\nextra_body = {auth = {password = "open-sesame"}}\n')
    with pytest.raises(RubricError, match="credential"):
        provider.score()


def test_writing_requests_alone_exits_with_0_and_shows_no_rates(project, provider):
    project.arguments = lambda *flags: ["score", project.rubric, project.dump, *project.judge, *flags]
    done = provider.score()
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"batch: wrote 24 requests for `openai/scripted` to `{provider.path}`\n"
    assert provider.score("--fail-under", 0).returncode == 3


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 5), ("MAX_BYTES", 20_000)])
def test_a_large_batch_is_split_and_its_parts_are_removed_later(provider, monkeypatch, limit, value):
    monkeypatch.setattr(request_files, limit, value)
    listed = batch_summary(provider.score("--json"))["files"]
    assert [file["path"] for file in listed] == list(map(str, provider.files())) and len(listed) > 1
    for path in provider.files():
        assert (len(read_jsonl(path)) if limit == "MAX_REQUESTS" else path.stat().st_size) <= value
    assert provider.run() == [24]
    assert provider.files() == [provider.path]


def test_each_model_of_a_panel_has_its_own_file(project, provider):
    project.prepare(2, models=["openai/a", "openai/b", "openai/c"])
    provider.score()
    models = [[request["body"]["model"] for request in read_jsonl(path)] for path in provider.files()]
    assert models == [["a"] * 4, ["b"] * 4]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "a batch needs a chat model"),
        (["--judge", "anthropic"], "does not take requests in OpenAI's format"),
        (["--judge", "panel"], "does not take requests in OpenAI's format"),
        (["--replay", "votes.jsonl"], "`--replay` alone never asks the judge"),
    ],
)
def test_a_judge_that_cannot_take_a_batch_is_refused(project, provider, flags, message):
    project.judge = flags
    with pytest.raises(RubricError, match=message):
        provider.score()
    assert not provider.path.exists()


def test_paid_replies_are_never_overwritten(project, provider):
    provider.score()
    replies = provider.deliver()[1]
    before = replies.read_bytes()
    shutil.copy(replies, project.folder / "next.part2.jsonl")
    for flags, message in [
        (["--batch-in", replies, "--batch-out", replies], "named twice"),
        (["--batch-in", replies, "--junit", replies], "named twice"),
        (["--batch-out", replies], "will not overwrite it"),
        (["--batch-out", project.folder / "next.jsonl"], "will not overwrite it"),
    ]:
        with pytest.raises(RubricError, match=message):
            project.score(*flags)
    assert replies.read_bytes() == before


def test_a_file_for_another_run_is_refused_before_anything_is_sent(project, provider):
    provider.score()
    replies = provider.deliver()[1]
    (project.folder / "prompt.txt").write_text("Another prompt.")
    for profile, content, message in [
        ({"model": "openai/other"}, replies.read_text(), "another judge"),
        ({"temperature": 1}, replies.read_text(), "other settings"),
        ({"prompt": "prompt.txt"}, replies.read_text(), "another prompt"),
        ({}, replies.read_text().replace("rb1-", "mine-"), "`--batch-out` did not write"),
        ({}, replies.read_text().replace("rb1-", "rb2-"), "upgrade"),
        ({}, provider.path.read_text(), "a request, not its reply"),
        ({}, project.dump.read_text(), "not a reply in OpenAI's batch format"),
        ({}, replies.read_text()[:99], "damaged JSON"),
    ]:
        project.prepare(6, **profile)
        (project.folder / "wrong.jsonl").write_text(content)
        with pytest.raises(RubricError, match=message):
            project.score("--batch-in", project.folder / "wrong.jsonl")
    assert project.server.count == 24


@pytest.mark.parametrize("edit", [("Is rude.", "Is very rude."), ('rude.")', 'rude.", quote=true)')])
def test_a_reply_never_answers_another_question(project, provider, edit):
    provider.score()
    project.rubric.write_text(RUBRIC.replace(*edit))
    done = provider.score(*provider.deliver())
    assert "12 requests on questions that this run did not ask" in done.stderr
    assert (project.statuses()[1::2], len(provider.requests())) == (["error"] * 6, 12)


def test_damaged_lines_are_named_and_asked_again(project, provider):
    provider.score()
    lines = [json.dumps(line) for line in provider.replies()]
    lines[2], lines[9], lines[-1] = lines[2][:150], "<html>", lines[-1][:-3]
    path = project.folder / "replies.jsonl.gz"
    path.write_bytes(gzip.compress("\r\n".join(lines).encode("utf-8-sig")))
    assert "such as line 3, which is damaged JSON" in provider.score("--batch-in", path).stderr
    assert (provider.run(), project.statuses()) == ([3], clean_statuses(6))


def test_a_reply_counts_once_and_the_order_of_duplicates_does_not_matter(project, provider):
    provider.score()
    project.server.script = lambda request: vote(["pass", "fail"][request.number // 24])
    one, other = provider.deliver(), provider.deliver()
    first, again = (batch_summary(provider.score(*one, *one, "--json")) for _ in range(2))
    assert [(each["replies"], each["repeated"]) for each in (first, again)] == [(24, 0), (0, 24)]
    outputs = set()
    for flags in (one + other, other + one):
        project.forget()
        assert "answered more than once" in provider.score(*flags).stderr
        outputs.add(project.out.read_bytes())
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("response", "error", "code"),
    [
        (
            {"status_code": 400, "body": None},
            {"error": {"message": "maximum context length"}},
            "evidence_too_long",
        ),
        ({"status_code": 400, "body": None}, "no such role", "judge_bad_request"),
        (None, {"code": "request_timeout", "message": "Slow."}, "judge_unavailable"),
        ({"status_code": "200", "body": [1]}, None, "judge_unavailable"),
        ({}, None, "judge_unavailable"),
    ],
)
def test_other_shapes_of_failure_are_no_vote(project, provider, response, error, code):
    project.prepare(1, retries=0)
    provider.score()
    ids = [request["custom_id"] for request in provider.requests()]
    provider.score(
        *provider.deliver({"custom_id": each, "response": response, "error": error} for each in ids)
    )
    assert {check["code"] for check in project.checks()} == {code}


def test_costs_are_at_batch_prices_or_unknown(project, provider):
    project.judge = ["--judge", "openai", "--api-base", project.server.url]
    estimates = [
        json.loads(run("--dry-run", "--json").stdout)["most"]["cost"]
        for run in (project.score, provider.score)
    ]
    assert estimates[1] == pytest.approx(estimates[0] / 2) and not provider.path.exists()
    provider.score()
    judge = json.loads(provider.score(*provider.deliver(), "--json").stdout)["judge"]
    assert (judge["calls"], judge["cost"], judge["batch"]["input_tokens"]) == (0, 0, 2400)
    assert judge["batch"]["cost"] == pytest.approx((2400 * 2 + 480 * 12) / 2e6)
    project.prepare(6, input_price=1, output_price=1)
    provider.score()
    assert "cost unknown at batch prices" in provider.score(*provider.deliver()).stdout


def test_caps_hold_for_each_round(project, provider):
    assert "left 14 requests for a later round" in provider.score("--max-calls", 10).stdout
    assert provider.run("--max-calls", 10) == [10, 10, 4]
    project.prepare(6, input_price=0, output_price=1000, max_tokens=1000)
    project.forget()
    assert provider.run("--max-cost", 9.5) == [9, 9, 6]


def test_replies_and_attempts_of_format_1_are_still_read(project, provider):
    """The cache holds a rejected pass. The reply is the fail that followed it."""
    project.rubric.write_text(
        'rubric "r" { required "c": not field_semantic_match(replies.text, "Is rude.") }'
    )
    project.prepare(1, votes=1, prompt=str(FROZEN / "prompt.txt"))
    project.judge = project.judge[:2]
    cache = VoteCache(project.folder / "cache", print)
    for row in read_jsonl(FROZEN / "attempts-1.jsonl"):
        cache.open().set(row["key"], json.dumps(row["value"]))
    cache.close()
    provider.score("--batch-in", FROZEN / "replies-1.jsonl", "--cache", project.folder / "cache")
    assert [check["code"] for check in project.checks()] == ["bad_quote"]
