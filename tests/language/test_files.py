import pytest

import rubric
from tests.grading import episode, reply

RUN = episode(reply("Café ready"))
TEXT = 'rubric "r" {\n# why\nrequired "c": field_contains(replies, "café") and """a\nb""" == "a\\nb"\n}\n'


def write(folder, **files):
    for name, text in files.items():
        path = folder / f"{name.replace('__', '/')}.rubric"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")


def test_an_import_shares_definitions_and_rubrics_once(tmp_path):
    write(
        tmp_path,
        lib__base='let said = replies.text rubric "base" { required "speaks": exists(said) }',
        lib__words='import "base.rubric" let word = "ready"',
        main='import "lib/words.rubric" import "lib/base.rubric"\n'
        'rubric "m" { required "c": field_contains(said, word) }',
    )
    for path in (tmp_path, tmp_path / "main.rubric"):
        result = rubric.load(path).score(RUN)
        assert [(check.at, check.status) for check in result.checks] == [
            ("lib/base.rubric:1", "pass"),
            ("main.rubric:2", "pass"),
        ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a": 'import "b.rubric"', "b": 'import "a.rubric"'}, "cycle: a.rubric -> b.rubric -> a.rubric"),
        ({"a": 'import "a.rubric"'}, "cycle: a.rubric -> a.rubric"),
        ({"a": 'import "gone.rubric" let x = y'}, "no such file"),
        ({"a": 'import "plugin.py"'}, "only a `.rubric` file"),
        ({"a": 'let x = 1 import "b.rubric"', "b": "let x = 2"}, "defines `x` a second time"),
        ({"a": "let x = 1", "b": "let y = x"}, "unknown name `x`"),
        (
            {"a": 'rubric "r" { required "c": true }', "b": 'rubric "r" { required "c": true }'},
            "duplicate check name",
        ),
        ({"a": "# nothing"}, "contains no check"),
        ({}, "contains no `.rubric` file"),
    ],
)
def test_mistakes_across_files(tmp_path, files, message):
    write(tmp_path, **files)
    with pytest.raises(rubric.RubricError, match=message) as raised:
        rubric.load(tmp_path)
    assert str(raised.value).count("-->") <= 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_rubric_as_other_editors_save_it(tmp_path, encoding, newline):
    path = tmp_path / "a.rubric"
    path.write_text(TEXT, encoding="utf-8")
    clean = rubric.load(path).score(RUN)
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert clean.passed
    assert rubric.load(path).score(RUN) == clean


def test_the_hash_follows_meaning_and_not_layout(tmp_path):
    def hash_of(text):
        write(tmp_path, a=text)
        return rubric.load(tmp_path).score(RUN).rubric_hash

    assert hash_of(TEXT) == hash_of(
        TEXT.replace("# why", 'waive ceiling because "x"').replace('"c":', '"c" goal "g":\n')
    )
    assert (
        len(
            {
                hash_of(text)
                for text in (TEXT, TEXT.replace("café", "tea"), TEXT.replace("required", "scored"))
            }
        )
        == 3
    )


@pytest.mark.parametrize(
    ("path", "message"),
    [('rubric "r" { required "c": true }\n' * 20, "takes a path"), ("x" * 300, "too long")],
)
def test_an_invalid_path_gets_a_clear_error(path, message):
    with pytest.raises(rubric.RubricError, match=message):
        rubric.load(path)
