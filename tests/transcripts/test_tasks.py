import pytest

from rubric.support.cell import value_of
from rubric.support.errors import RubricError
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import plan_shards, read_shard
from rubric.transcripts.tasks import read_tasks
from tests.helpers import write_jsonl
from tests.transcripts.helpers import read


def _tasks(tmp_path, text, name="tasks.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize(
    ("cell", "fact"),
    [
        *[("42", 42), ("-1.5", -1.5), ("TRUE", True), ('"[""a"", 1]"', ["a", 1]), ('"{""a"": 1}"', {"a": 1})],
        *[(text, text) for text in ("007", "12e3", "1_000", "+1", "[draft]", "n/a", "null")],
    ],
)
def test_cells(cell, fact, tmp_path):
    tasks = read_tasks(_tasks(tmp_path, f"task_id,fact,blank\n007,{cell}, \n"))
    assert tasks == {"007": {"fact": fact}} and type(value_of(tasks["007"]["fact"])) is type(fact)


def test_spreadsheet_conventions(tmp_path):
    path = _tasks(tmp_path, "Task ID;Order No;rate;a;b\n1.0;1.250;1250,5;#N/A;NaN\n```\n")
    [episode], warnings = read(
        write_jsonl(tmp_path / "d.jsonl", [{"task_id": 1, "messages": []}]), tasks=path
    )
    assert episode.record["task"] == {"Order No": 1.25, "order_no": 1.25, "rate": "1250,5"}
    assert warnings.splitlines() == [
        f"{path}:2: `1.250` under `Order No` is read with a decimal point;"
        " write thousands without a separator",
        f"{path}:2: `1250,5` under `rate` is read as text; if it is a number, write it as in 1250.5",
    ]


def test_numbers_in_other_spellings(tmp_path):
    path, read_warnings = (
        _tasks(tmp_path, "task_id,a,b,c,d\nt,\u22124.5,１２,(4.25),77.0\nu,,,,\n"),
        ReadWarnings(),
    )
    assert read_tasks(path, read_warnings)["t"] == {"a": -4.5, "b": 12, "c": "(4.25)", "d": 77}
    bracketed, widened = read_warnings.lines()
    assert "`(4.25)` under `c` is read as text" in bracketed and "under `d` all end in `.0`" in widened


def test_json_keeps_its_types(tmp_path):
    path = _tasks(
        tmp_path,
        '{"task_id": 1, "n": "42", "gap": NaN}\n{"task_id": "1", "n": "42", "gap": null}',
        "tasks.jsonl",
    )
    assert read_tasks(path) == {"1": {"n": "42", "gap": None}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task_id,n\na,1\na,2\n", r"tasks.csv:3: task `a` has different facts on line 2"),
        ("task_id,n\na,1\na,true\n", "has different facts"),
        ("task_id,n\n,1\n", "`task_id` is blank"),
        ("task_id,n\n", "contains no tasks"),
    ],
)
def test_errors(text, message, tmp_path):
    with pytest.raises(RubricError, match=message):
        read_tasks(_tasks(tmp_path, text))


def test_joining(tmp_path):
    dump = write_jsonl(tmp_path / "d.jsonl", [{"task_id": 1, "task": {"a": 1, "b": 1}, "messages": []}])
    [episode], warnings = read(dump, tasks=_tasks(tmp_path, "task_id,b,c\n1,2,3\n"))
    assert episode.record["task"] == {"a": 1, "b": 2, "c": 3}
    assert warnings == f"`task.b` in `{tmp_path}/tasks.csv` overrides the dump's own value"
    assert (
        "no episode has a `task_id` that is in" in read(dump, tasks=_tasks(tmp_path, "task_id,c\n01,3\n"))[1]
    )


def test_a_match_in_any_worker_counts(tmp_path):
    dumps = [str(write_jsonl(tmp_path / f"{n}.jsonl", [{"task_id": n, "messages": []}])) for n in range(3)]
    options, read_warnings = ReadOptions(tasks=_tasks(tmp_path, "task_id,c\n1,3\n")), ReadWarnings()
    for shard in plan_shards(dumps, options, read_warnings):
        list(read_shard(shard, options, own := ReadWarnings()))
        read_warnings.merge(own)
    assert read_warnings.lines() == [f"an episode's `task_id` is not in `{options.tasks}` (2 times)"]
