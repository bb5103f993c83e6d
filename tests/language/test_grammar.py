import json
from pathlib import Path

import pytest

from rubric.language import grammar as module
from rubric.language.grammar import TABLE, build_grammar, grammar, table_inputs
from rubric.language.source import Source, Span
from rubric.language.tokens import tokenize

RUBRICS = sorted((Path(__file__).parents[2] / "corpora").rglob("*.rubric"))


def test_the_stored_table_is_of_this_grammar():
    stored = json.loads(TABLE.read_bytes())["built_from"]
    assert stored["grammar"] == table_inputs()["grammar"], "run `python -m rubric.language.grammar`"
    assert (grammar() is build_grammar()) == (stored["lark"] != table_inputs()["lark"])


def test_the_stored_table_parses_as_a_new_one_does():
    assert RUBRICS
    for path in RUBRICS:
        stored, built = (each.parse(path.read_text("utf-8"), "file") for each in (grammar(), build_grammar()))
        assert stored == built
        assert [vars(t.meta) for t in stored.iter_subtrees()] == [vars(t.meta) for t in built.iter_subtrees()]


@pytest.mark.parametrize("changed", ["grammar", "lark"])
def test_a_table_from_other_inputs_is_not_used(changed, monkeypatch):
    inputs = table_inputs() | {changed: "other"}
    monkeypatch.setattr(module, "table_inputs", lambda: inputs)
    assert grammar.__wrapped__() is build_grammar()


def test_tokens_of_a_part_have_their_place_in_the_whole():
    source = Source("r", "one\n two three $ four\nfive")
    tokens = tokenize(Span(source, 5, len(source.text)), [])
    assert [(source.text[t.start_pos : t.end_pos], t.line, t.column) for t in tokens] == [
        *[("two", 2, 2), ("three", 2, 6), ("$", 2, 12), ("four", 2, 14)],
        ("five", 3, 1),
    ]
