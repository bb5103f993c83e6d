"""litellm against llama.cpp. The model's verdicts do not matter here, only that they arrive."""

import os
import shutil
import socket
import subprocess
import time
from urllib.request import urlopen

import pytest

from rubric.judging.options import JudgeOptions
from rubric.judging.session import open_judge
from tests.judging.helpers import ask, ask_all, question, questions, replay

MODEL_FILE = os.environ.get("RUBRIC_TEST_GGUF")

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(
        not (MODEL_FILE and shutil.which("llama-server")),
        reason="needs `llama-server` on PATH and a chat model's file in RUBRIC_TEST_GGUF",
    ),
]


@pytest.fixture(scope="module")
def address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", MODEL_FILE, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--ctx-size", "2048", "--parallel", "1", "--threads", "1", "--api-key", "right-key"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}/health", process)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def wait_until_healthy(url, process):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return urlopen(url, timeout=5).close()
        except OSError:
            time.sleep(0.2)
    return pytest.fail("llama-server did not start")


@pytest.fixture(autouse=True)
def api_key(no_real_provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "right-key")


def test_votes_arrive_are_cached_and_replay(address, tmp_path):
    options = JudgeOptions(judge="server", api_base=address, record=tmp_path / "votes.jsonl")
    with open_judge(options, print) as judge:
        judgements = ask_all(judge, questions(4))
        judge.save()
        assert judge.stopped is None
        assert judge.usage().input_tokens > 1000
    votes = [vote for judgement in judgements for vote in judgement.record.votes]
    assert {vote.code for vote in votes} <= {None, "bad_quote", "judge_unreadable"}
    assert any(vote.verdict in ("pass", "fail") for vote in votes)
    assert ask_all(replay(tmp_path / "votes.jsonl"), questions(4)) == judgements
    with open_judge(options, print) as judge:
        ask_all(judge, questions(4))
        assert judge.usage().cache_hits > 0


def test_levels_arrive_and_replay(address, tmp_path):
    asked = [each._replace(levels=("no", "partly", "yes")) for each in questions(4)]
    options = JudgeOptions(judge="server", api_base=address, record=tmp_path / "votes.jsonl")
    with open_judge(options, print) as judge:
        judgements = ask_all(judge, asked)
        judge.save()
    votes = [vote for judgement in judgements for vote in judgement.record.votes]
    assert {vote.code for vote in votes} <= {None, "bad_quote", "judge_unreadable"}
    assert any(vote.level for vote in votes)
    assert ask_all(replay(tmp_path / "votes.jsonl"), asked) == judgements


def test_too_much_evidence_is_an_error_that_says_so(address):
    with open_judge(JudgeOptions(judge="server", api_base=address), print) as judge:
        assert ask(judge, question("A refund was sent. " * 2000)).code == "evidence_too_long"


def test_a_wrong_key_stops_the_run(address, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "wrong-key")
    with open_judge(JudgeOptions(judge="server", api_base=address), print) as judge:
        assert ask(judge).code == "judge_bad_key"
