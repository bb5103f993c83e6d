import asyncio
import json
import signal
import subprocess
import sys
import time

import pytest

from rubric.commands.signals import exiting_on_termination
from tests.grading import episode, reply
from tests.helpers import ROOT
from tests.scripted_server import ScriptedServer, vote


def test_an_event_loop_is_stopped_between_its_callbacks():
    steps = []

    async def work():
        signal.raise_signal(signal.SIGTERM)
        steps.append("went on to its next await")
        try:
            await asyncio.sleep(60)
        finally:
            steps.append("cleaned up")

    with pytest.raises(SystemExit) as stopped, exiting_on_termination():
        asyncio.run(work())
    assert (stopped.value.code, steps) == (143, ["went on to its next await", "cleaned up"])


@pytest.mark.slow
def test_a_live_run_that_waits_for_its_input_ends_and_records_its_votes(tmp_path):
    (tmp_path / "r.rubric").write_text(
        'rubric "r" { required "a": field_semantic_match(final.text, "is kind") }'
    )
    with ScriptedServer(lambda _: vote("pass")) as server:
        flags = [*server.flags, "--votes", "1", "--concurrency", "1", "--record", "votes.jsonl"]
        command = [sys.executable, ROOT / "cli.py", "score", "r.rubric", "-", *map(str, flags)]
        with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, text=True) as process:
            # More than one read takes, so that grading starts while the pipe is open.
            rows = (episode(reply("Hello."), id=str(n), meta={"padding": "x" * 2**17}) for n in range(8))
            process.stdin.writelines(json.dumps(row) + "\n" for row in rows)
            process.stdin.flush()
            while not server.count and process.poll() is None:
                time.sleep(0.05)
            time.sleep(1)
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
    assert '"verdict":"pass"' in (tmp_path / "votes.jsonl").read_text()
