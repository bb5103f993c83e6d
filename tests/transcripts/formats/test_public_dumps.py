"""Public dumps, against counts that are made here without the readers."""

import json
import zipfile

import pytest

from rubric.support.errors import RubricError
from rubric.support.jsontext import dumps
from rubric.transcripts.builder import native_row
from tests.helpers import DATA, needs_shared, read_jsonl
from tests.transcripts.helpers import as_graded, read

pytestmark = needs_shared


def _load(path):
    return json.loads(path.read_bytes())


def _has_text(content):
    parts = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    return any(part["type"] == "text" and part.get("text", part.get("content")).strip() for part in parts)


def _chats(conversations):
    agent = [
        message for messages in conversations for message in messages or [] if message["role"] == "assistant"
    ]
    calls = sum(len(message.get("tool_calls") or []) for message in agent)
    return len(conversations), calls, sum(_has_text(message["content"]) for message in agent)


def _inspect(path):
    if path.suffix == ".json":
        return _chats([sample["messages"] for sample in _load(path)["samples"]])
    with zipfile.ZipFile(path) as log:
        return _chats(
            [json.loads(log.read(name))["messages"] for name in log.namelist() if name.startswith("samples/")]
        )


def _atif(path):
    steps = [step for step in _load(path)["steps"] if step["source"] == "agent"]
    return _chats([[{**step, "role": "assistant", "content": step["message"]} for step in steps]])


def _claude_code(path):
    entries = [entry for entry in read_jsonl(path) if entry["type"] == "assistant"]
    replies = sum(_has_text(entry["message"]["content"]) for entry in entries if not entry["isSidechain"])
    return 1, path.read_text(encoding="utf-8").count('"type":"tool_use"'), replies


# Episodes, calls and replies, read off a listing of each file's spans.
TRACES = {
    "helm": (1, 1, 1),
    "tempo_export_with_batches": (1, 1, 1),
    "GOOGLE_trace": (1, 3, 0),
    "LANGCHAIN_trace": (1, 2, 2),
    "OPENAI_trace": (1, 2, 1),
    "adk_live_spans": (1, 1, 1),
    "autogen_live_spans": (2, 1, 0),
    "claude_live_spans": (1, 6, 3),
    "openai_agents_genai_live_spans": (1, 5, 1),
    "openai_agents_openinference_live_spans": (1, 4, 1),
    "openinference_live_spans": (1, 2, 3),
    "otel_genai_convention_spans": (1, 2, 2),
    "pydantic_ai_live_spans": (1, 1, 1),
    "smolagents_live_spans": (1, 2, 2),
}
COUNTERS = {
    "tau_bench/*.json": lambda path: _chats([row["traj"] for row in _load(path)]),
    "tau2*/*.json": lambda path: _chats([run["messages"] for run in _load(path)["simulations"]]),
    "agentdojo/*/shopping": lambda path: _chats([_load(file)["messages"] for file in path.rglob("*.json")]),
    "inspect/*.eval": _inspect,
    "inspect/*[!s].json": _inspect,
    "inspect/log_formats.json": _inspect,
    "atif/*/*.json": _atif,
    "claude_code/*.jsonl": _claude_code,
    "providers/*.json": lambda path: (1, 1, 0),
    "otel/*/*.json": lambda path: TRACES[path.stem],
}
PUBLIC_DUMPS = {path: count for pattern, count in COUNTERS.items() for path in sorted(DATA.glob(pattern))}


@pytest.mark.slow
@pytest.mark.parametrize("path", PUBLIC_DUMPS, ids=lambda path: str(path.relative_to(DATA)))
def test_counts_and_conversion(path, tmp_path):
    episodes, _ = read(path)
    events = [
        sum(event.doubt is None for episode in episodes for event in episode.conversation[stream])
        for stream in ("calls", "replies")
    ]
    assert (len(episodes), *events) == PUBLIC_DUMPS[path](path)
    assert len({episode.record["id"] for episode in episodes}) == len(episodes)

    (tmp_path / "native.jsonl").write_bytes(b"\n".join(dumps(native_row(episode)) for episode in episodes))
    assert list(map(as_graded, read(tmp_path / "native.jsonl")[0])) == list(map(as_graded, episodes))


def test_a_log_without_samples_says_so():
    with pytest.raises(RubricError, match="contains no episodes"):
        read(next(DATA.glob("inspect/*no-samples.json")))


@pytest.mark.parametrize(
    ("name", "with_facts", "warning"),
    [
        ("airline_adaptive-agent_no-tasks", 0, "does not list"),
        ("airline_toolorchestra", 1, "do not match"),
        ("telecom_gpt-4.1", 40, ""),
    ],
)
def test_odd_tau2_runs(name, with_facts, warning):
    path = DATA / f"tau2_odd/{name}.json"
    episodes, warnings = read(path)
    assert sum(bool(episode.record["task"]) for episode in episodes) == with_facts and warning in warnings
    lines = path.read_text(encoding="utf-8").split("\n")
    assert all(each.record["id"] in lines[int(each.source.rpartition(":")[2])] for each in episodes)


def test_published_verdicts_are_kept():
    assert sum(episode.record["meta"]["reward"] for episode in read(DATA / "tau_bench")[0]) == 84
    solved = sum(_load(file)["utility"] for file in (DATA / "agentdojo").rglob("*.json"))
    assert sum(episode.record["meta"]["reward"] for episode in read(DATA / "agentdojo")[0]) == solved
