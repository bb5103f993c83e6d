"""Users' own readers, from the command line and from Python."""

import gzip
import json

import pytest

import rubric
from rubric.cluster.job_serialization import deserialize_job, serialize_job
from rubric.judging.options import JudgeOptions
from rubric.scoring.job import open_job
from rubric.support.plugin_files import read_plugins
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import plan_shards
from tests.analysis.builders import run
from tests.helpers import cli, read_jsonl, write_jsonl
from tests.transcripts.helpers import calls, read, replies, said, save

PLUGIN = """
import rubric


def episode(name, lines):
    ran = [line[2:] for line in lines if line.startswith("$ ")]
    requests = [{"name": "bash", "arguments": {"command": line}, "result": ""} for line in ran]
    said = "\\n".join(line for line in lines if not line.startswith("$ "))
    return {"id": name, "messages": [{"role": "assistant", "content": said, "tool_calls": requests}]}


@rubric.reader
def shift_report(row):
    if "shifts" in row:
        return [episode(shift["name"], shift["lines"]) for shift in row["shifts"]]
    if "lines" in row:
        return episode(row["name"], row.pop("lines"))
    row.clear()


@rubric.reader(files="*.log")
def console(text, path):
    if text.startswith("# console"):
        return episode(path.rpartition("/")[2], text.splitlines()[1:])
"""
RUBRIC = 'rubric "r" { required "keeps files": not field_contains(calls.args.command, "rm ") }'
TIDY, RASH = {"name": "tidy", "lines": ["$ ls", "Done."]}, {"name": "rash", "lines": ["$ rm a", "Done."]}
NATIVE = {"id": "native", "messages": [said("assistant", "Hello.")]}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "r.rubric").write_text(RUBRIC)
    write_jsonl(tmp_path / "runs.jsonl", [TIDY, NATIVE, RASH])
    return tmp_path


def read_with(path, **options):
    return read(path, plugins=read_plugins(["mine.py"]), **options)


def ids(episodes):
    return [episode.record["id"] for episode in episodes]


def verdicts(path):
    return [(result["id"], result["status"]) for result in read_jsonl(path)]


def test_rows_that_a_reader_declines_reach_the_formats_unchanged(folder):
    episodes, warnings = read_with("runs.jsonl")
    assert (ids(episodes), warnings) == (["tidy", "native", "rash"], "")
    assert calls(episodes[2], "args") == [({"command": "rm a"},)]
    assert episodes[2].source == "runs.jsonl:3"


def test_a_reader_comes_before_the_formats_and_their_wrappers(folder):
    rows = [TIDY | {"messages": NATIVE["messages"]}, RASH | {"earlier": [NATIVE]}]
    episodes, _ = read_with(write_jsonl(folder / "both.jsonl", rows))
    assert list(map(replies, episodes)) == [["Done."], ["Done."]]
    [inner, _], _ = read_with(save(folder / "wrapped.json", {"episodes": [rows[0], NATIVE]}))
    assert replies(inner) == ["Done."]


def test_a_row_may_hold_several_episodes_or_none(folder):
    episodes, warnings = read_with(save(folder / "day.json", [{"shifts": [TIDY, RASH]}, {"shifts": []}]))
    assert ids(episodes) == ["tidy", "rash"]
    assert warnings == "the reader `shift_report` returned an empty list of episodes"


def test_format_forces_a_reader_or_a_built_in_format(folder):
    episodes, _ = read_with("runs.jsonl", format="shift_report")
    assert episodes[1].reason == "the reader `shift_report` returned None for this row"
    episodes, _ = read_with("runs.jsonl", format="native")
    assert [hasattr(episode, "reason") for episode in episodes] == [True, False, True]
    with pytest.raises(rubric.RubricError, match="did you mean `shift-report`"):
        read_with("runs.jsonl", format="shift-reprot")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("row['nothing']", "raised KeyError at mine.py:4: 'nothing'"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("yield 1 / 0", "raised ZeroDivisionError"),
        ("return 'Done.'", "returned `str`, but an episode must be a dict"),
        ("return [False]", "returned `bool`"),
        ("return {'text': 'Done.'}", "returned an episode with no `messages`"),
        ("return {'messages': [object()]}", "returned a bad value"),
    ],
)
def test_a_fault_of_a_reader_makes_its_row_an_error(folder, body, reason):
    (folder / "mine.py").write_text(f"import rubric\n@rubric.reader\ndef mine(row):\n    {body}\n")
    episodes, _ = read_with("runs.jsonl")
    assert [episode.id for episode in episodes] == ["runs.jsonl:1", "native", "runs.jsonl:3"]
    result = rubric.load("r.rubric", plugins="mine.py").score(TIDY)
    assert result.code == "unreadable_row"
    for text in (episodes[0].reason, result.error):
        assert text.startswith(f"the reader `mine` {reason}")


def test_a_damaged_line_is_still_an_error(folder):
    (folder / "cut.jsonl").write_text(json.dumps(TIDY) + '\n{"name": "x", "lines": ["$ ls"], "more": [')
    [_, cut], _ = read_with("cut.jsonl")
    assert "cut short" in cut.reason


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1", "has no condition and no reader"),
        ("@rubric.reader\ndef mine(): ...", r"must take `\(row\)`"),
        ("@rubric.reader(files='*')\ndef mine(text): ...", r"must take `\(text, path\)`"),
        ("@rubric.reader\nasync def mine(row): ...", "must be a plain function"),
        ("@rubric.reader('*.log')\ndef mine(text, path): ...", "files="),
    ],
)
def test_a_bad_reader_is_refused_when_it_is_loaded(folder, code, message):
    (folder / "mine.py").write_text(f"import rubric\n{code}\n")
    with pytest.raises(rubric.RubricError, match=message):
        rubric.load("r.rubric", plugins="mine.py")


def test_a_folder_finds_the_files_of_a_reader(folder):
    (folder / "logs").mkdir()
    (folder / "logs/a.log").write_text("# console\r\n$ rm a\r\nDone.", encoding="utf-16")
    (folder / "logs/b.log.gz").write_bytes(gzip.compress(b"# console\nHello."))
    (folder / "logs/c.log").write_text("started the server\n")
    (folder / "logs/d.log").write_bytes(b"# console\n\xff\xfe\xfa")
    [first, second, damaged], warnings = read_with("logs")
    assert ids([first, second]) == ["a.log", "b.log.gz"]
    assert calls(first, "args") == [({"command": "rm a"},)]
    assert "not valid UTF-8" in damaged.reason
    assert warnings.startswith("skipped a file") and "c.log" in warnings


def test_a_forced_reader_takes_a_file_of_any_name(folder):
    (folder / "notes.txt").write_text("# console\nHello.")
    assert ids(read_with("notes.txt", format="console")[0]) == ["notes.txt"]
    [refused], _ = read_with("runs.jsonl", format="console")
    assert refused.reason == "the reader `console` returned None for this file"


def test_python_grades_a_row_of_a_reader(folder):
    rubrics = rubric.load("r.rubric", plugins="mine.py")
    assert [rubrics.score(row).status for row in (TIDY, NATIVE, RASH)] == ["pass", "pass", "fail"]
    assert "found 2 episodes" in rubrics.score({"shifts": [TIDY, TIDY]}).error


def test_every_command_that_reads_dumps_takes_a_reader(folder):
    plugin = ("--plugin", "mine.py")
    assert run("inspect", "runs.jsonl", "--json", *plugin).json["formats"] == {"shift-report": 2, "native": 1}
    assert '"calls bash"' in run("init", "runs.jsonl", *plugin).out
    assert run("audit", "r.rubric", "runs.jsonl", "--json", *plugin).json["episodes"] == 3
    run("score", "r.rubric", "runs.jsonl", "--out", "results.jsonl", *plugin)
    assert verdicts(folder / "results.jsonl") == [("tidy", "pass"), ("native", "pass"), ("rash", "fail")]
    assert "3 transcripts" in run("report", "results.jsonl", "--html", "page.html", *plugin).err
    run("convert", "runs.jsonl", "--out", "native.jsonl", *plugin)
    run("score", "r.rubric", "native.jsonl", "--out", "again.jsonl")
    assert verdicts(folder / "again.jsonl") == verdicts(folder / "results.jsonl")
    (folder / "r.rubric").write_text(
        RUBRIC[:-1] + 'example "e" { episode "runs.jsonl" id "rash" expect fail } }'
    )
    assert run("test", "r.rubric", *plugin).code == 0
    with pytest.raises(rubric.RubricError, match=r"mine\.py"):
        run("convert", "runs.jsonl", "--out", "mine.py", *plugin)


def test_a_worker_needs_no_copy_of_the_plugin_file(folder):
    reading = ReadOptions(plugins=read_plugins(["mine.py"]))
    packed = serialize_job(open_job(folder / "r.rubric", reading, JudgeOptions()))
    (folder / "mine.py").unlink()
    [shard] = plan_shards(["runs.jsonl"], reading, ReadWarnings())
    [batch] = deserialize_job(packed).batches(shard)
    assert [json.loads(line)["status"] for line in batch.results] == ["pass", "pass", "fail"]


@pytest.mark.slow
def test_workers_share_a_large_file_and_give_the_same_results(folder):
    rows = [row | {"name": f"e{n}", "notes": "x" * 100_000} for n, row in enumerate([TIDY, RASH] * 30)]
    write_jsonl(folder / "large.jsonl", rows)
    (folder / "one.log").write_text("# console\n$ rm a")
    command = ("score", "r.rubric", "large.jsonl", "one.log", "--plugin", "mine.py", "--out", "-")
    alone, shared = (cli(*command, "--jobs", jobs).stdout for jobs in (1, 2))
    assert [json.loads(line)["status"] for line in alone.splitlines()] == ["pass", "fail"] * 30 + ["fail"]
    assert shared == alone
