import pytest

from tests.grading import episode, reply
from tests.helpers import cli, write_jsonl


@pytest.mark.parametrize(
    "body",
    [
        'required "c" weight (task.pionts): true',
        'required "c" bucket f"{task.pionts}": true',
        'scored "c": true pass if score >= task.pionts',
        'required "c": all(a.pionts == b for a, b in zip([task], [1]))',
    ],
)
def test_a_misspelt_fact_draws_a_suggestion(tmp_path, body):
    (tmp_path / "r.rubric").write_text(f'rubric "r" {{ {body} }}')
    write_jsonl(tmp_path / "d.jsonl", [episode(reply("hi"), task={"points": 1})])
    assert "did you mean `points`" in cli("score", tmp_path / "r.rubric", tmp_path / "d.jsonl").stderr
