from pathlib import Path

import pytest

from rubric.language.formatter import formatting
from rubric.language.formatter.formatting import format_bytes, format_file
from rubric.support.errors import RubricError
from tests.helpers import cli

HERE = Path(__file__).parent
MESSY, TIDY = 'rubric "a"{required "b":own(x)}', 'rubric "a" {\n  required "b":\n    own(x)\n}\n'


def formatted(text):
    return format_bytes(text.encode(), "test.rubric").decode()


def test_the_layout():
    assert formatted((HERE / "messy.txt").read_text()) == (HERE / "tidy.txt").read_text()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("\n \n", ""),
        ("\n#!only  ", "#!only\n"),
        ("let a=[1 # one\n,2]", "let a = [\n  1, # one\n  2,\n]\n"),
        ("let a = # why\n1", "let a = # why\n  1\n"),
        ("let a = f(1,\n\n2) # end", "let a = f(1, 2) # end\n"),
        ("let a = [ # none\n]", "let a = [ # none\n]\n"),
        ("let a = b where . in c", "let a = b where . in c\n"),
        ("let a = ((1))", "let a = ((1))\n"),
    ],
)
def test_small_cases(before, after):
    assert formatted(before) == after


@pytest.mark.parametrize(("letter", "fitting"), [("x", 88), ("語", 44)])
def test_a_line_wraps_after_100_columns(letter, fitting):
    assert formatted(f'let a = ["{letter * fitting}"]').count("\n") == 1
    assert formatted(f'let a = ["{letter * fitting}x"]').count("\n") == 3


def test_the_deepest_nesting_that_parses_is_formatted():
    assert formatted("let a = " + "[" * 95 + "1" + "]" * 95).count("[") == 95


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_windows_files_keep_their_line_ends(encoding):
    tidy = TIDY.replace("\n", "\r\n")
    assert format_bytes(tidy.encode(encoding), "a") == tidy.encode(encoding)
    assert format_bytes((MESSY + "\r\n").encode(encoding), "a") == tidy.encode()


@pytest.mark.parametrize("damage", [("# kept", ""), ("1", "2"), ("]", ""), (" # kept", "\n# kept")])
def test_a_layout_that_changes_the_text_is_never_written(tmp_path, monkeypatch, damage):
    render = formatting.render
    monkeypatch.setattr(formatting, "render", lambda parts: render(parts).replace(*damage))
    file = tmp_path / "a.rubric"
    file.write_text("let a=[1] # kept")
    with pytest.raises(RubricError, match="left unchanged"):
        format_file(file, write=True)
    assert file.read_text() == "let a=[1] # kept"


def test_the_command_formats_what_it_can(tmp_path):
    texts = {"a.rubric": MESSY, "more/b.rubric": TIDY, "more/c.rubric": "let a = 'b'", "more/d.rubric": MESSY}
    (tmp_path / "more").mkdir()
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    checked = cli("fmt", "--check", "a.rubric", "more/b.rubric", cwd=tmp_path)
    assert (checked.returncode, checked.stdout) == (1, "would format a.rubric\n")
    assert (tmp_path / "a.rubric").read_text() == MESSY

    done = cli("fmt", "a.rubric", "absent.rubric", "more", cwd=tmp_path)
    assert done.returncode == 2
    assert "c.rubric:1:9" in done.stderr
    assert "cannot read `absent.rubric`" in done.stderr
    assert [(tmp_path / name).read_text() for name in texts] == [TIDY, TIDY, "let a = 'b'", TIDY]


def test_standard_input():
    assert cli("fmt", "-", stdin=MESSY).stdout == TIDY
    assert cli("fmt", "--check", "-", stdin=TIDY).returncode == 0
    broken = cli("fmt", "-", stdin="let a =")
    assert (broken.returncode, broken.stdout) == (2, "")
