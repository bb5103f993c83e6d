"""The shapes in which people keep tasks."""

import pytest

from rubric.support.cell import Cell, value_of
from rubric.support.errors import RubricError
from rubric.transcripts.tasks import read_tasks


def _tasks(tmp_path, text, name="tasks.yaml"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_tasks(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.yaml", "- {task_id: 1.10, city: Oslo}\n- {Task ID: b, city: Rome}"),
        ("t.yml", "1.10: {city: Oslo}\nb:\n  city: Rome"),
        ("t.yaml", "version: 2\ntasks:\n  1.10: {city: Oslo}\n  b: {city: Rome}"),
        ("t.yaml", "suite:\n  1.10: {city: Oslo}\n  b: {city: Rome}"),
        ("t.yaml", "base: &b {city: Oslo}\ncases:\n- {<<: *b, id: 1.10}\n- {city: Rome, <<: *b, id: b}"),
        ("t.yaml", "---\ntask_id: 1.10\ncity: Oslo\n---\ntask_id: b\ncity: Rome\n---\n"),
        ("t.json", '{"1.10": {"city": "Oslo"}, "b": {"city": "Rome"}}'),
        ("t.json", '{"v": 1, "tasks": [{"id": "1.10", "city": "Oslo"}, {"id": "b", "city": "Rome"}]}'),
        ("t.jsonl", '{"id": "1.10", "city": "Oslo"}\n{"id": "b", "city": "Rome"}'),
        ("t.csv", "ID,city\n1.10,Oslo\nb,Rome"),
        ("t.csv", "id,task_id,city\n1,1.10,Oslo\n2,b,Rome"),
    ],
)
def test_shapes(name, text, tmp_path):
    tasks = _tasks(tmp_path, text, name)
    assert {task_id: facts["city"] for task_id, facts in tasks.items()} == {"1.10": "Oslo", "b": "Rome"}


def test_id_does_not_stand_in_for_one_missing_task_id(tmp_path):
    with pytest.raises(RubricError, match=r"t\.jsonl:1: the row has no `task_id`"):
        _tasks(tmp_path, '{"id": 1}\n{"id": 2, "task_id": "b"}', "t.jsonl")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("NO", False),
        ("true", True),
        ("3.10", 3.1),
        ("1e-3", 0.001),
        ("1_000", 1000),
        ("0x1F", 31),
        ("+1.5", 1.5),
    ],
)
def test_a_bare_scalar_is_a_cell(text, value, tmp_path):
    [fact] = _tasks(tmp_path, f"t: {{facts: [{text}]}}")["t"]["facts"]
    assert (type(fact), str(fact), repr(value_of(fact))) == (Cell, text, repr(value))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(text, text) for text in ("007", "1:30", "2025-03-14", "2025-03-14 09:00:00", "n")],
        *[('"42"', "42"), ("'no'", "no"), ("!!str 42", "42"), ("'[1]'", "[1]"), ("|-\n    42", "42")],
        *[("~", None), ("", None), (".nan", None), ("{on: a, 1: b}", {"on": "a", "1": "b"})],
    ],
)
def test_other_values(text, value, tmp_path):
    fact = _tasks(tmp_path, f"- id: t\n  fact: {text}")["t"]["fact"]
    assert (type(fact), fact) == (type(value), value)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: {n: 1}\nb: {n: 2}\na: {n: 3}", "tasks.yaml:3: the key `a` is given twice"),
        ("- {id: a, n: 1}\n- {id: a, n: 2}", "tasks.yaml:2: task `a` has different facts on line 1"),
        ("a:\n  n: [1\nb: 2", "tasks.yaml:3: not valid YAML"),
        ("a: {n: !include other.yaml}", "the tag `!include` is not supported"),
        ("a: {n: {{name}}}", "a key is a list or a map"),
        ("a: &a {n: *a}", "levels deep"),
        pytest.param("[" * 100_000, "levels deep|nesting depth", id="deep"),
        pytest.param(BOMB, "aliases expand to more than", id="aliases"),
        ("# none yet\n", "contains no tasks"),
        ("- just text", "not a JSON object"),
    ],
)
def test_yaml_that_is_refused(text, message, tmp_path):
    with pytest.raises(RubricError, match=message):
        _tasks(tmp_path, text)
