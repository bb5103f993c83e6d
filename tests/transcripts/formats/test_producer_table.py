"""Runs each command in the table of producers in docs/formats.md, on a real file where there is one."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rubric.commands.app import build_app
from rubric.transcripts.formats.registry import FORMATS
from tests.helpers import DATA, ROOT, needs_shared
from tests.transcripts.growing import coding_agents, containers
from tests.transcripts.growing.runs import in_turns, write_rows
from tests.transcripts.messages import test_ai_sdk
from tests.transcripts.samples import CHAT, DUMPS

PAGE = (ROOT / "docs/formats.md").read_text(encoding="utf-8")
ROW = re.compile(r"^\| \[(.+?)\]\(.+ \| `rubric (inspect .+)` \|$", re.MULTILINE)
COMMANDS = dict(ROW.findall(PAGE))


def _rows(rows):
    return lambda path: write_rows(path, rows)


def _harbor_job(job):
    coding_agents.harbor_trial(job, 0, in_turns(1))
    write_rows(job / "result.json", [{"n_total_trials": 1}])


def _bfcl_results(folder):
    shutil.copy(DATA / "bfcl/answers.jsonl", "answers.jsonl")
    row = {"id": "simple_0", "result": [{"calculate_triangle_area": '{"base": 10, "height": 5}'}]}
    write_rows(folder / "BFCL_v3_simple_result.json", [row])


def _codex_sessions(folder):
    for rollout in DATA.glob("producers/codex/rollout-*"):
        _copy(rollout, folder / "2025/09/25" / rollout.name)


def _answers(path):
    containers.write_csv(path, [{"question": "Where is it?", "answer": "It has shipped."}])


_PYDANTIC_AI = [
    {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Where is it?"}]},
    {"kind": "response", "parts": [{"part_kind": "text", "content": "It has shipped."}]},
]
# For each producer, its format and either a specimen in the public data or a function that writes one.
SPECIMENS = {
    "Claude Code": ("claude-code", "claude_code"),
    "Codex CLI": ("codex", _codex_sessions),
    "Gemini CLI": ("gemini-cli", "producers/gemini-cli"),
    "OpenHands evaluation": ("openhands", "producers/openhands/output.jsonl"),
    "OpenHands conversation": ("openhands-events", "producers/openhands/events.jsonl"),
    "SWE-agent": ("swe-agent", "producers/swe-agent"),
    "mini-swe-agent": ("mini-swe-agent", "producers/mini-swe-agent/github_issue.traj.json"),
    "Harbor": ("harbor", _harbor_job),
    "ATIF, from Terminus and other agents": ("atif", "atif/harbor/openhands_hello-world.trajectory.json"),
    "Inspect AI": ("inspect", "inspect/log_formats.eval"),
    "tau-bench": ("tau-bench", "tau_bench/gpt-4o-airline.json"),
    "tau2-bench": ("tau2", "tau2/airline_gpt-4.1.json"),
    "AgentDojo": ("agentdojo", "agentdojo/gpt-4o-2024-08-06"),
    "verifiers": ("verifiers", "producers/verifiers/mcp_env_results.jsonl"),
    "BFCL": ("bfcl", _bfcl_results),
    "Google ADK": ("adk", "producers/adk/text_search_floral_dress.session.json"),
    "OpenTelemetry": ("otel", "otel/strands/otel_genai_convention_spans.json"),
    "Jaeger": ("otel", "otel/agentevals/helm.json"),
    "Grafana Tempo": ("otel", "otel/agentevals/tempo_export_with_batches.json"),
    "OpenInference (Arize Phoenix)": ("otel", "otel/strands/openai_agents_openinference_live_spans.json"),
    "OpenLLMetry (Traceloop)": ("otel", "otel/strands/openai_agents_genai_live_spans.json"),
    "Langfuse": ("langfuse", "producers/langfuse/langgraph-python-2025-08-22.trace.json"),
    "LangSmith": ("langsmith", "producers/langsmith/trace_genres_revenue.jsonl"),
    "MLflow": ("mlflow", "producers/mlflow/tr-006eee07eed4484592661b1bdba32a75.json"),
    "OpenAI Chat Completions": ("messages", "providers/chat-completions.json"),
    "OpenAI Responses": ("messages", "providers/responses.json"),
    "Anthropic Messages": ("messages", "providers/anthropic.json"),
    "Gemini API": ("messages", "providers/google.json"),
    "Amazon Bedrock Converse": ("messages", "providers/bedrock.json"),
    # A bare list of any framework's messages is also a native row.
    "LangChain": ("native", _rows(DUMPS["langchain dumpd"][1])),
    "Pydantic AI": ("native", _rows([_PYDANTIC_AI])),
    "Vercel AI SDK": ("messages", _rows([test_ai_sdk.ROWS["5, result"]])),
    "Your own chat log": ("message-log", _rows(CHAT)),
    "Your own table": ("table", _answers),
    "Your own harness": ("native", "ifeval/runs.jsonl"),
}


def _copy(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, path)


def test_the_table_has_every_format():
    assert set(COMMANDS) == set(SPECIMENS) and len(COMMANDS) == PAGE.count("| `rubric ")
    assert {name for name, _ in SPECIMENS.values()} == {each.name for each in FORMATS}


def test_the_page_lists_every_name_for_the_format_flag():
    listed = PAGE.partition("`--format` accepts")[2]
    assert sorted(re.findall(r"`([\w-]+)`", listed)) == sorted(each.name for each in FORMATS)


@needs_shared
@pytest.mark.parametrize("producer", COMMANDS)
def test_the_command_reads_the_producers_files(producer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = shlex.split(COMMANDS[producer].replace("~", "home"))
    name, specimen = SPECIMENS[producer]
    if callable(specimen):
        specimen(Path(arguments[1]))
    else:
        _copy(DATA / specimen, Path(arguments[1]))
    done = CliRunner().invoke(build_app(("inspect", "init")), [*arguments, "--json"], catch_exceptions=False)
    summary = json.loads(done.stdout)
    assert list(summary["formats"]) == [name]
    assert summary["episodes"] > summary["empty"] and summary["unreadable"] == 0
    assert "--tasks" not in arguments or any(each["path"].startswith("task.") for each in summary["fields"])
