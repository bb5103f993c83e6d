import pytest

from rubric.inputs.records import read_records
from rubric.inputs.text import read_text
from rubric.support.errors import RubricError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le"])
def test_text(encoding, tmp_path):
    (tmp_path / "f").write_bytes("a\r\né\rc\u2028\n".encode(encoding))
    assert read_text(tmp_path / "f") == "a\né\nc\u2028\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\n\xe9", "not valid UTF-8: byte 0xe9 on line 2"),
        (b"ab\0", "null bytes"),
        (b"x" * 11, "limit of 10 bytes"),
    ],
)
def test_what_is_not_text(data, message, tmp_path):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(RubricError, match=message):
        read_text(tmp_path / "f", limit=10)


def _records(tmp_path, text):
    (tmp_path / "f").write_bytes(text.encode())
    return list(read_records(tmp_path / "f", ["task_id", "text"]))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('task_id,text\n007,"a, b"\n', 2),
        ('task_id, text\n007, "a, b"\n', 2),
        ("Task ID\tTEXT\t\r\n007\ta, b\t\r\n", 2),
        ("sep=;\nLabels; May;\n;;\ntask_id;text\n\n007;a, b\ntask_id;text\n", 6),
        (',task_id,text\n0,007,"a, b"\n', 2),
        ('\n{"taskId": "007", "Text": "a, b"}\n', 2),
        ('[\n  {"task_id": "007",\n   "text": "a, b"}\n]', 2),
        ('{"tasks": [\n\n{"task_id": "007", "text": "a, b"}]}', 3),
    ],
)
def test_records(text, line, tmp_path):
    assert _records(tmp_path, text) == [(line, {"task_id": "007", "text": "a, b"})]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("task,text\n1,a\n", "no column `task_id`\n.*did you mean `task`"),
        ("task_id,text,Text\n1,a,b\n", "two columns named `text`"),
        ("task_id,text\n1,a,b\n", "f:2: 3 cells under 2 headers"),
        ('task_id,text\n1,"a\n2,b\n', "f:2: a quote is not closed"),
        ('{"task_id": 1, "text": "a"}\n{"task_id": 2}', "f:2: the row has no `text`"),
        ('{"task_id": 1, "text": "a"}\n{"task_id"', "f:2: not valid JSON"),
    ],
)
def test_errors(text, message, tmp_path):
    with pytest.raises(RubricError, match=message):
        _records(tmp_path, text)
