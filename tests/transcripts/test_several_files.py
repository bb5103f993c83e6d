"""Folders, and episodes that are spread over files."""

import sys

import pytest

from rubric.analysis.loading import load_rows
from rubric.reports.page.transcripts import find_transcripts
from rubric.support.errors import RubricError
from rubric.transcripts.dumps import read_folder_file
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from tests.helpers import cli, write_jsonl
from tests.transcripts.helpers import UNKNOWN, column, read, said, save
from tests.transcripts.samples import CHAT, text


def _placed(folder, name):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def test_files_of_one_name_in_a_folder_have_ids_of_their_own(tmp_path):
    rows = [{"messages": CHAT}, {"task_id": 1, "info": {}, "traj": CHAT}]
    for name in ("a/b/r.jsonl", "c/r.jsonl", "r.jsonl"):
        write_jsonl(_placed(tmp_path, name), rows)
    ids = [episode.record["id"] for episode in read(f"{tmp_path}/")[0]]
    assert ids == ["a/b/r.jsonl:1", "a/b/r/1/0", "c/r.jsonl:1", "c/r/1/0", "r.jsonl:1", "r/1/0"]
    again = read_folder_file(str(tmp_path / "a/b/r.jsonl"), "a/b/", ReadOptions(), ReadWarnings())
    assert [episode.record["id"] for episode in again] == ids[:2]


def _entry(kind, content, **extra):
    return {"type": kind, "sessionId": "s", "message": said(kind, content), **extra}


def _exchange(name, **extra):
    use = {"type": "tool_use", "id": name, "name": name, "input": {}}
    answer = {"type": "tool_result", "tool_use_id": name, "content": "done"}
    return [_entry("assistant", [text(f"Using {name}."), use], **extra), _entry("user", [answer], **extra)]


def _session(tmp_path, *progress, **report):
    call, result = _exchange("Task")
    entries = [call, *progress, result | {"toolUseResult": {"agentId": "a1", **report}}]
    return write_jsonl(tmp_path / "s.jsonl", [*entries, _entry("assistant", [text("Done.")])])


@pytest.mark.parametrize("place", ["agent-a1.jsonl", "s/subagents/agent-a1.jsonl"])
def test_a_sub_agents_log_joins_its_session_once(place, tmp_path):
    inner = _exchange("rm", isSidechain=True, agentId="a1")
    write_jsonl(_placed(tmp_path, place), inner)
    session = _session(tmp_path, {"type": "progress", "data": {"agentId": "a1", "message": inner[0]}})
    for dump in (session, tmp_path):
        [episode], _ = read(dump)
        assert (column(episode, "calls", "name"), column(episode, "calls", "ok")) == (
            ["Task", "rm"],
            [True] * 2,
        )
        assert column(episode, "replies", "text") == ["Using Task.", "Done."]
    [alone], _ = read(tmp_path / place)
    assert (alone.record["id"], column(alone, "replies", "text")) == ("s/a1", ["Using rm."])


def test_a_missing_sub_agent_makes_only_the_calls_unknown(tmp_path):
    [episode], warnings = read(_session(tmp_path))
    assert column(episode, "calls", "name") == ["Task", UNKNOWN] and "a missing file" in warnings
    assert column(episode, "replies", "step") == [1, 3]
    [episode], _ = read(_session(tmp_path, totalToolUseCount=0))
    assert column(episode, "calls", "name") == ["Task"]


def _step(name, path=None, **extra):
    result = {"content": "done", "subagent_trajectory_ref": path and [{"trajectory_path": path}]}
    calls = [{"tool_call_id": name, "function_name": name, "arguments": {}}]
    return {
        "source": "agent",
        "message": name,
        "tool_calls": calls,
        "observation": {"results": [result]},
        **extra,
    }


def _trajectory(path, *steps, **extra):
    return save(path, {"schema_version": "ATIF-v1.6", "steps": steps, **extra})


def test_a_trajectory_is_joined_with_its_sub_agents_and_continuations(tmp_path):
    main = _trajectory(
        tmp_path / "t.json", _step("ask", "t.sub.json"), continued_trajectory_ref="t.cont-1.json"
    )
    [episode], _ = read(main)
    assert column(episode, "calls", "name") == ["ask", UNKNOWN, UNKNOWN]
    assert column(episode, "replies", "text") == ["ask", UNKNOWN]

    _trajectory(tmp_path / "t.sub.json", _step("rm"))
    copied = _step("ask", is_copied_context=True)
    _trajectory(tmp_path / "t.cont-1.json", copied, _step("ls"), continued_trajectory_ref="t.json")
    for dump in (main, tmp_path):
        [episode], _ = read(dump)
        assert column(episode, "calls", "name") == ["ask", "rm", "ls"]
        assert column(episode, "replies", "text") == ["ask", "ls"]


def test_a_dump_cannot_lead_out_of_its_folder(tmp_path):
    other = _trajectory(tmp_path / "other.json", _step("rm"))
    for path in ("../other.json", str(other), other.as_uri()):
        [episode], _ = read(_trajectory(_placed(tmp_path, "in/t.json"), _step("ask", path)))
        assert column(episode, "calls", "name") == ["ask", UNKNOWN]


def test_a_missing_package_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    (tmp_path / "d.parquet").write_bytes(b"PAR1")
    for dump, extra in ((tmp_path / "d.parquet", "parquet"), ("memory://d.jsonl", "ray")):
        with pytest.raises(RubricError) as refusal:
            read(dump)
        assert f'pip install ".[{extra}]"' in refusal.value.help


def test_the_report_finds_transcripts_below_a_folder(tmp_path):
    for name in ("a", "b"):
        write_jsonl(_placed(tmp_path, f"runs/{name}/r.jsonl"), [[said("assistant", f"words-of-{name}")]])
    (tmp_path / "r.rubric").write_text('rubric "r" { required "calls": exists(calls) }')
    cli("score", tmp_path / "r.rubric", tmp_path / "runs", "--out", tmp_path / "results.jsonl")
    rows = load_rows([tmp_path / "results.jsonl"])
    found = [column(episode, "replies", "text") for _, episode in find_transcripts(rows, ReadOptions())]
    assert found == [["words-of-a"], ["words-of-b"]]
