"""Which files of a folder are read, and files whose rows are read as one stream."""

import gzip
import json
import pickle

import pytest

from rubric.inputs.values import InputRow
from rubric.model.episode import Episode
from rubric.transcripts.dumps import FolderRereader, read_dumps, read_folder_file
from rubric.transcripts.formats import registry
from rubric.transcripts.formats.base import Format, damaged_row_placeholder
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import plan_shards, read_shard
from tests.helpers import cli, read_jsonl
from tests.transcripts.helpers import UNKNOWN, as_graded, read, replies, said

RUN = {"messages": [said("assistant", "yes")]}


def _write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            rows = content if isinstance(content, list) else [content]
            content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        (folder / name).write_bytes(content)


@pytest.mark.parametrize("blank", [b"", b" \r\n\n", b"\xef\xbb\xbf", gzip.compress(b"\n", mtime=0)])
@pytest.mark.parametrize("name", ["b.json", "b.jsonl.gz", "b.traj", "b.csv", "b.eval"])
@pytest.mark.parametrize("options", [{}, {"format": "native"}, {"format": "claude-code"}])
def test_a_blank_file_is_a_run_that_died(name, blank, options, tmp_path):
    entry = {"type": "assistant", "sessionId": "s", "message": RUN["messages"][0]}
    _write(tmp_path, {"a.json": RUN | entry, f"sub/{name}": blank})
    (whole, dead), _ = read(tmp_path, **options)
    assert isinstance(whole, Episode)
    assert (dead.id, dead.reason) == (f"sub/{name.removesuffix('.gz')}:1", "the file is empty")


def test_a_file_that_could_be_a_run_is_read_or_named_in_a_warning(tmp_path):
    skipped = ["chat.md", "run.yaml", "source_run.log", "notice_1.txt", "page.html", "output"]
    silent = ["README.md", "LICENSE", "plot.png", "~$runs.xlsx"]
    _write(tmp_path, {"a.traj": RUN, "source.json": RUN, **dict.fromkeys(skipped + silent, b"text")})
    episodes, warnings = read(tmp_path)
    assert [episode.record["id"] for episode in episodes] == ["a.traj:1", "source.json:1"]
    assert len(warnings.splitlines()) == len(skipped) and "times" not in warnings


def _gather(rows, context):
    runs, run = {}, None
    for row in rows:
        run = row.value.get("run", run)
        message = damaged_row_placeholder(row) if row.problem else said("assistant", row.value["note"])
        runs.setdefault(run, InputRow(row.line, {"id": run, "messages": []})).value["messages"].append(
            message
        )
    return iter(runs.values())


def _key(location, options):
    folder, _, name = location.rpartition("/")
    return "all" if options.join_sessions else folder if name.startswith("note-") else None


@pytest.fixture
def parsed(monkeypatch):
    """Adds a format with one note a row, and returns a list of the notes that were recognised."""
    seen = []

    def recognises(row):
        seen.append(row.get("note"))
        return "note" in row

    notes = Format(
        "notes",
        recognises,
        lambda run, _: run,
        gather=_gather,
        joins_files=_key,
    )
    monkeypatch.setattr(registry, "FORMATS", (notes, *registry.FORMATS))
    return seen


def _note(run, text):
    return {"run": run, "note": text}


@pytest.mark.usefixtures("parsed")
def test_files_named_as_parts_are_one_episode_in_each_folder(tmp_path):
    parts = {f"{run}/note-{n}.json": _note(run, f"{run}{n}") for run in "ab" for n in (2, 1, 3)}
    _write(tmp_path, {**parts, "a/other.json": RUN, "b/note-4.json": RUN})
    episodes, _ = read(tmp_path)
    assert [(each.source.removeprefix(f"{tmp_path}/"), replies(each)) for each in episodes] == [
        ("a/note-1.json:1", ["a1", "a2", "a3"]),
        ("a/other.json:1", ["yes"]),
        ("b/note-4.json:1", ["yes"]),
        ("b/note-1.json:1", ["b1", "b2", "b3"]),
    ]
    named = [str(tmp_path / f"a/note-{n}.json") for n in (3, 1, 2)]
    assert list(map(replies, read_dumps(named, ReadOptions(), ReadWarnings()))) == [["a1", "a2", "a3"]]


@pytest.mark.usefixtures("parsed")
@pytest.mark.parametrize("damage", [b"", b'{"run": "a", "no', gzip.compress(b"{}", mtime=0)[:12]])
def test_a_damaged_part_is_doubt_in_its_episode(damage, tmp_path):
    _write(tmp_path, {"note-1.json": _note("a", "one"), "note-2.json": damage})
    [episode], _ = read(tmp_path)
    assert replies(episode) == ["one", UNKNOWN]


SESSIONS = {
    "1.jsonl": [_note("a", "a1")],
    "2.jsonl": [_note("a", "a2"), _note("b", "b1")],
    "3.json": RUN,
    "4.json": b"",
    "5.jsonl": [_note("c", "c1"), _note("b", "b2")],
}
JOIN = ReadOptions(join_sessions=True)


@pytest.mark.usefixtures("parsed")
def test_joined_sessions_name_the_file_and_line_where_they_start(tmp_path):
    _write(tmp_path, SESSIONS)
    assert len(read(tmp_path)[0]) == 7
    native, dead, *joined = read_dumps([str(tmp_path)], JOIN, ReadWarnings())
    assert (replies(native), dead.reason) == (["yes"], "the file is empty")
    assert [(each.source.removeprefix(f"{tmp_path}/"), replies(each)) for each in joined] == [
        ("1.jsonl:1", ["a1", "a2"]),
        ("2.jsonl:2", ["b1", "b2"]),
        ("5.jsonl:1", ["c1"]),
    ]
    plan = pickle.loads(pickle.dumps(list(plan_shards([str(tmp_path)], JOIN, ReadWarnings()))))
    apart = [episode for shard in plan for episode in read_shard(shard, JOIN, ReadWarnings())]
    assert list(map(as_graded, apart)) == list(map(as_graded, [native, dead, *joined]))


def test_a_joined_episode_is_found_again_by_its_source(parsed, tmp_path):
    _write(tmp_path, SESSIONS)
    [again] = read_folder_file(str(tmp_path / "2.jsonl"), "", JOIN, ReadWarnings())
    assert replies(again) == ["b1", "b2"]
    once, rereader = len(parsed), FolderRereader(JOIN, ReadWarnings())
    assert [len(list(rereader.episodes(str(tmp_path / name), ""))) for name in SESSIONS] == [1] * 5
    assert len(parsed) == 2 * once


def test_planning_parses_only_the_first_file(parsed, tmp_path):
    _write(tmp_path, {f"{n:03}.json": _note("a", str(n)) for n in range(200)})
    assert len(list(plan_shards([str(tmp_path)], JOIN, ReadWarnings()))) == 1
    assert set(parsed) == {"0"}


def test_logs_of_single_requests_are_no_episodes_unless_they_are_named(tmp_path):
    _write(tmp_path, {"output.jsonl": RUN, "llm_completions/task/1.json": RUN})
    episodes, warnings = read(tmp_path)
    assert len(episodes) == 1 and "`llm_completions/`" in warnings
    assert len(read(tmp_path / "llm_completions")[0]) == 1


def test_a_broken_link_is_an_unreadable_row(tmp_path):
    _write(tmp_path, {"a.json": RUN})
    (tmp_path / "b.json").symlink_to(tmp_path / "gone")
    (_, broken), _ = read(tmp_path)
    assert "no such file" in broken.reason


@pytest.mark.slow
def test_joined_files_give_the_same_results_with_any_number_of_jobs(tmp_path):
    for run in "abc":
        for number in range(3):
            message = {"role": "assistant", "content": [{"type": "text", "text": f"Part {number}."}]}
            event = {
                "id": f"{run}{number}",
                "kind": "MessageEvent",
                "source": "agent",
                "llm_message": message,
            }
            _write(tmp_path, {f"runs/{run}/events/event-0000{number}-{run}.json": event})
    (tmp_path / "r.rubric").write_text('rubric "r" { required "whole": count(replies) == 3 }')
    for jobs in "12":
        cli("score", tmp_path / "r.rubric", tmp_path / "runs", "--jobs", jobs, "--out", tmp_path / jobs)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    assert [result["status"] for result in read_jsonl(tmp_path / "1")] == ["pass"] * 3
