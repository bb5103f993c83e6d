import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubric.inputs import values
from rubric.inputs.values import read_values

ROWS = [{"id": n, "text": 'a "b" \\ {[', "list": [{"x": 1.5e3}, None]} for n in range(3)]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def _rows(text):
    return list(read_values(io.BytesIO(text if isinstance(text, bytes) else text.encode())))


@given(
    st.lists(st.dictionaries(st.text(), JSON, max_size=3), max_size=4),
    st.integers(1, 9),
    st.sampled_from([None, 1]),
    st.booleans(),
)
def test_values_survive_any_window(rows, window, indent, escaped):
    style = {"indent": indent, "ensure_ascii": escaped}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "WINDOW_BYTES", window)
        patch.setattr(values, "LONG_LINE_BYTES", window)
        for text in (json.dumps(rows, **style), "\n".join(json.dumps(row, **style) for row in rows)):
            found = _rows(text)
            assert [(row.value, row.problem) for row in found] == [(row, None) for row in rows]
            assert all("{" in text.split("\n")[row.line - 1] for row in found)


def test_a_line_cut_anywhere_affects_only_that_row():
    first, middle, last = map(json.dumps, ROWS)
    for cut in range(1, len(middle)):
        rows = _rows(f"{first}\n{middle[:cut]}\n{last}\n{middle[:cut]}")
        assert [(row.line, bool(row.problem)) for row in rows] == [
            (1, False),
            (2, True),
            (3, False),
            (4, True),
        ]
        assert rows[2].value == ROWS[2] and rows[1].value.get("id", 1) == 1


@pytest.mark.parametrize("indent", [None, 2])
def test_a_bad_item_of_an_array_affects_only_that_row(indent):
    rows = _rows(json.dumps(ROWS, indent=indent).replace('"id": 1,', '"id": 1, oops'))
    assert [row.value for row in rows] == [ROWS[0], {"id": 1}, ROWS[2]]
    assert [bool(row.problem) for row in rows] == [False, True, False]


def test_an_array_cut_anywhere_says_so():
    text = json.dumps(ROWS, indent=2)
    for cut in range(1, len(text)):
        *whole, last = _rows(text[:cut])
        assert last.problem and [row.value for row in whole] == ROWS[: len(whole)]


def test_what_python_writes_is_read():
    [row] = _rows(json.dumps({"a": float("inf"), "b": 10**40, "c": "\ud800"}))
    assert row.value == {"a": float("inf"), "b": 10**40, "c": "\ud800"}


def test_a_last_line_break_makes_no_difference_to_a_string():
    text = json.dumps(json.dumps(ROWS[0]))
    assert _rows(text) == _rows(text + "\n")


def test_another_encoding_is_named():
    bad, good = _rows('{"id": 1, "a": "café"}\n{"id": 2}'.encode("cp1252"))
    assert (bad.value, good.value) == ({"id": 1}, {"id": 2}) and "not valid UTF-8 (byte 0xe9)" in bad.problem


def test_both_decoders_read_pretty_printed_rows_alike(monkeypatch):
    rng, texts = random.Random(17), []
    for _ in range(600):
        rows = [{**row, "more": rng.choice([2**70, float("inf"), "\ud800", {"é": {}}])} for row in ROWS]
        indent = rng.choice([0, 2, "\t"])
        text = "\n".join(json.dumps(each, indent=indent) for each in rng.choice([rows, [rows]])).encode()
        text = text.replace(b"\n", rng.choice([b"\n", b"\r\n", b"\n\n"]))
        at, damage = rng.randrange(len(text)), rng.choice([b"", b"}", b"\n}", b'"', b"\xff", b"\n"])
        texts.append(text[:at] + damage + text[at + rng.choice([0, 0, 1, 30, 9999]) :])
    fast = list(map(_rows, texts))
    monkeypatch.setattr(values._JsonScanner, "_parse_indented", lambda _: None)
    assert fast == list(map(_rows, texts))
