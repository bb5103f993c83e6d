import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from rubric.support import jsontext
from tests.helpers import ROOT, cli, read_jsonl

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("inspect_ai"), reason="the `inspect` extra is absent"),
]

RUBRIC = """
rubric "shop" for "shop/*" {
  required "refunds": exists(calls where .ok and .args.order == task.order)
  required "says so": field_contains(final.text, task.target) and within_window(final, max=1h)
  required "refunds once": count(calls) == 1
  required "finishes": episode.stop_reason != "step_cap"
  diagnostic "misspelt": not exists(calls where .name == "refnd")
  scored "keeps state": episode.state.solved and meta.temperature == 0.5
}
"""


def inspect(*args, cwd):
    env = {**os.environ, "PYTHONPATH": str(ROOT), "XDG_DATA_HOME": str(cwd / "data")}
    command = [sys.executable, "-m", "inspect_ai", *args, "--display", "none"]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)


def verdict(result):
    checks = [(check["name"], check["status"], check["steps"]) for check in result["checks"]]
    return [
        result[key] for key in ("task_id", "model", "trial", "status", "score", "stop_reason", "task")
    ], checks


def test_a_real_eval_agrees_with_scoring_its_log(tmp_path):
    source = Path(shutil.copy(Path(__file__).with_name("inspect_task.py"), tmp_path))
    (tmp_path / "shop.rubric").write_text(RUBRIC)
    flags = ["--no-fail-on-error", "--score-on-error", "--log-format", "json", "--log-dir", "logs"]
    done = inspect("eval", source.name, *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    [log] = (tmp_path / "logs").glob("*shop*.json")
    scores = {
        sample["id"]: list(sample["scores"].values())
        for sample in jsontext.loads(log.read_bytes())["samples"]
    }
    logged = log.read_text("utf-8")
    assert "`refnd` occurs nowhere in the episodes so far; did you mean `refund`?" in logged
    assert {
        name: (first["metadata"]["status"], first["value"], second["value"])
        for name, (first, second, _) in scores.items()
    } == {
        "passes": ("pass", "C", 1),
        "tool_fails": ("fail", "I", 0.8),
        "lacks_a_fact": ("error", "I", 0),
        "loops": ("fail", "I", 0.4),
        "crashes": ("error", "I", 0),
        "hides_a_call": ("fail", "I", 0.8),
    }
    gated = {
        name: each[2]["value"] for name, each in scores.items() if each[2].get("reason") != "scoring_failed"
    }
    assert gated == {"passes": 1, "tool_fails": 0, "loops": 0, "crashes": 0, "hides_a_call": 0}
    summary = jsontext.loads(log.read_bytes())["results"]["scores"][2]
    assert (summary["unscored_samples"], summary["metrics"]["accuracy"]["value"]) == (1, 0.2)
    assert 'fail: required "refunds"' in scores["tool_fails"][0]["explanation"]

    cli("score", "shop.rubric", log, "--out", "results.jsonl", cwd=tmp_path)
    from_log = sorted(read_jsonl(tmp_path / "results.jsonl"), key=lambda result: result["task_id"])
    assert [verdict(result) for result in from_log] == [
        verdict(scores[name][0]["metadata"]) for name in sorted(scores)
    ]


PUBLIC_STAND_IN = {
    "__init__.py": "",
    "log/__init__.py": "transcript = None",
    "model/__init__.py": "",
    "scorer.py": "CORRECT = INCORRECT = Score = Scorer = Target = accuracy = stderr = str\n"
    "def scorer(metrics): return lambda function: function",
    "solver.py": "TaskState = object",
}
SCORE_ONE = """
import asyncio
from rubric.integrations.inspect_ai import rubric_scorer
asyncio.run(rubric_scorer("any.rubric")(None, None))
"""


@pytest.mark.parametrize(
    ("samples", "config", "message"),
    [
        ("", "active_generate_config = dict", "cannot import name 'sample_active'"),
        ("sample_active = object", "", "cannot import name 'active_generate_config'"),
        ("sample_active = object", "active_generate_config = dict", "a sample has no task name"),
    ],
)
def test_an_inspect_whose_private_parts_changed_is_refused(tmp_path, samples, config, message):
    files = PUBLIC_STAND_IN | {"log/_samples.py": samples, "model/_generate_config.py": config}
    for name, source in files.items():
        path = tmp_path / "inspect_ai" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    (tmp_path / "any.rubric").write_text('rubric "any" { required "replies": exists(replies) }')
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", SCORE_ONE]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "this version of Inspect is not supported" in done.stderr and message in done.stderr
