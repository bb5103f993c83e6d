"""Dumps as people save them, and as shards."""

import gzip
import io
import json
import os
import pickle
import threading

import pytest
import zstandard

from rubric.inputs import limits
from rubric.model.episode import Episode
from rubric.support.errors import RubricError
from rubric.transcripts import shards
from rubric.transcripts.dumps import read_dumps
from rubric.transcripts.duplicates import DuplicateIdDetector
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from tests.helpers import write_jsonl
from tests.transcripts.helpers import as_graded, called, column, read, said, save
from tests.transcripts.samples import CHAT, SPANS

ROWS = [{"task_id": f"t{n}", "messages": [*CHAT, said("assistant", f"{n}\u2028é😀")]} for n in range(30)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "bom": LINES.encode("utf-8-sig"),
    "concatenated files with a bom": b"".join(line.encode("utf-8-sig") + b"\n" for line in LINES.split("\n")),
    **{encoding: LINES.encode(encoding) for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "blank lines": ("\n" + LINES.replace("\n", "\n\n  \n")).encode(),
    "comments and a fence": f"```json\n# a run\n// of May\n{LINES}```".encode(),
    "no line breaks": LINES.replace("\n", "").encode(),
    "trailing commas": LINES.replace("\n", ",\n").encode(),
    "pretty": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "array": json.dumps(ROWS).encode(),
    "pretty array": json.dumps(ROWS, indent="\t").encode(),
    "two arrays": (json.dumps(ROWS[:9]) + json.dumps(ROWS[9:])).encode(),
    "gzip": gzip.compress(LINES.encode()[:999]) + gzip.compress(LINES.encode()[999:]),
    "gzip of utf-16": gzip.compress(LINES.encode("utf-16")),
    "zstd": zstandard.compress(LINES.encode()[:999]) + zstandard.compress(LINES.encode()[999:]),
}


def _read_bytes(tmp_path, data, name="d.jsonl"):
    (tmp_path / name).write_bytes(data)
    return read(tmp_path / name)[0]


@pytest.mark.parametrize("shard_bytes", [shards.SHARD_BYTES, 2000])
@pytest.mark.parametrize("name", SAVED)
def test_however_it_is_saved_it_is_the_same_dump(name, shard_bytes, tmp_path, monkeypatch):
    clean = list(map(as_graded, _read_bytes(tmp_path, LINES.encode())))
    monkeypatch.setattr(shards, "SHARD_BYTES", shard_bytes)
    assert len(clean) == 30 and list(map(as_graded, _read_bytes(tmp_path, SAVED[name]))) == clean


def test_shards_read_apart_equal_one_read(tmp_path, monkeypatch):
    lines = LINES.split("\n")
    lines[3], lines[10], lines[11], lines[20] = lines[3][:100], "garbage", "", json.dumps(ROWS[20], indent=1)
    whole = _read_bytes(tmp_path, "\n".join(lines).encode("utf-8-sig")[:-50])
    monkeypatch.setattr(shards, "SHARD_BYTES", 2000)
    plan = pickle.loads(
        pickle.dumps(list(shards.plan_shards([str(tmp_path / "d.jsonl")], ReadOptions(), ReadWarnings())))
    )
    apart = [episode for shard in plan for episode in shards.read_shard(shard, ReadOptions(), ReadWarnings())]
    assert len(plan) > 5 and all(shard.portable for shard in plan)
    assert [(each.source, as_graded(each)) for each in apart] == [
        (each.source, as_graded(each)) for each in whole
    ]
    assert [each.task_id for each in whole if not isinstance(each, Episode)] == ["t3", "d.jsonl:11", "t29"]


def test_a_trace_is_never_cut_into_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 100)
    [episode], _ = read(write_jsonl(tmp_path / "spans.jsonl", SPANS))
    assert column(episode, "calls", "name") == ["find", "refund"]


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_truncated_compressed_file_keeps_its_whole_rows(pack, tmp_path):
    data = pack(LINES.encode()) + pack(LINES.encode())[:30]
    *whole, cut = _read_bytes(tmp_path, data, "d.jsonl.gz")
    assert [episode.record["model"] for episode in whole] == ["d"] * 30 and "cut short" in cut.reason


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"[]", "is empty"),
        (b'{"simulations": [{"id"', "cut short"),
        (b'{"question": "q", "answer": "a"}', "its rows have `question`, `answer`"),
        (b'{"format": 1, "status": "error", "error": "x", "checks": []}', "contains results"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
)
def test_what_is_no_dump_is_refused_before_anything_is_read(data, message, tmp_path):
    (tmp_path / "bad.json").write_bytes(data)
    dumps = [str(write_jsonl(tmp_path / "good.jsonl", ROWS)), str(tmp_path / "bad.json")]
    with pytest.raises(RubricError, match=message):
        next(read_dumps(dumps, ReadOptions(), ReadWarnings()))


def test_bad_names_are_refused(tmp_path):
    with pytest.raises(RubricError, match="no such file"):
        read(tmp_path / "absent.jsonl")
    with pytest.raises(RubricError, match="contains no dump"):
        read(tmp_path)
    with pytest.raises(RubricError, match="did you mean `tau-bench`"):
        read(tmp_path, format="taubench")


def test_a_log_in_a_folder_is_read_whatever_its_extension(tmp_path):
    for name in ("a.log", "b", "c.jsonl", "c.jsonl.bak", "c.jsonl~"):
        save(tmp_path / name, ROWS[0])
    (tmp_path / "build.log").write_text("[1/3] compiling\nrole,content\n")
    (tmp_path / "weights.bin").write_bytes(bytes(range(256)) * 50)
    episodes, warnings = read(tmp_path)
    assert [episode.source for episode in episodes] == [
        f"{tmp_path}/{n}:1" for n in ("a.log", "b", "c.jsonl")
    ]
    assert (warnings.count("in no known format"), warnings.count("like a backup")) == (2, 2)


def test_a_folder(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    for name, value in {
        "a.json": ROWS[0],
        "b/c.json": ROWS[1],
        "config.json": {"seed": 1},
        ".hidden.json": ROWS[2],
    }.items():
        save(tmp_path / name, value)
    (tmp_path / "cut.json").write_text('{"suite_name": "s", "mess')
    for name in ("README.md", "LICENSE.txt", "run.log"):
        (tmp_path / name).write_text("Notes")
    episodes, warnings = read(tmp_path)
    assert [episode.source for episode in episodes] == [
        f"{tmp_path}/{name}:1" for name in ("a.json", "b/c.json", "cut.json")
    ]
    assert "cut short" in episodes[2].reason and "config.json" in warnings and "`.log`" in warnings
    assert len(warnings.splitlines()) == 2


def test_standard_input_and_pipes_are_read_once(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert [episode.source for episode in read("-")[0]][:2] == ["-:1", "-:2"]
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[LINES.encode()], daemon=True).start()
    assert len(read(pipe)[0]) == 30


def test_fsspec_urls(monkeypatch):
    pytest.importorskip("fsspec").filesystem("memory").pipe("/runs/d.jsonl", LINES.encode())
    monkeypatch.setattr(shards, "SHARD_BYTES", 2000)
    assert [episode.source for episode in read("memory://runs")[0]] == [
        f"memory://runs/d.jsonl:{n}" for n in range(1, 31)
    ]


def test_duplicate_ids_are_reported():
    duplicates = DuplicateIdDetector(read_warnings := ReadWarnings())
    for number in [*range(20_000), 7]:
        duplicates.add(f"ep-{number}", "d.jsonl:9")
    assert read_warnings.lines() == ["duplicate id `ep-7` at d.jsonl:9; every copy is kept"]


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 100_000])
@pytest.mark.parametrize(
    "place", ['"state": %s', '"effects": {"a": %s}', '"messages": [{"role": "user", "content": %s}]']
)
def test_a_row_nested_too_deeply_affects_only_that_row(place, depth, tmp_path):
    deep = '{"error": "x", ' + place % ("[" * depth + "]" * depth) + "}\n"
    refused, *rest = _read_bytes(tmp_path, (deep + LINES).encode())
    assert refused.reason == "nested more than 200 levels deep" and len(rest) == 30


def test_a_row_too_large_affects_only_that_row(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", 5 * limits.MB)
    large, larger = (
        json.dumps({"messages": [said("assistant", "x" * size)]}) + "\n" for size in (4_500_000, 9_000_000)
    )
    kept, refused, *rest = _read_bytes(tmp_path, (large + larger + LINES).encode())
    assert not kept.empty and refused.reason == "larger than the limit of 5 MB for a row" and len(rest) == 30


def test_a_file_that_grows_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DECOMPRESSED_ALLOWANCE", limits.MB)
    with pytest.raises(RubricError, match="decompresses to over 1 MB"):
        _read_bytes(tmp_path, zstandard.compress(LINES.encode() + b"\n" * 20 * limits.MB))


def test_there_is_no_cap_on_events(tmp_path):
    row = {"messages": [called("f")] * 20_000, "effects": {"a": list(range(20_000))}}
    [episode], _ = read(save(tmp_path / "d.json", row))
    assert len(episode.conversation["calls"]) == len(episode.effects["a"]) == 20_000
