"""The IFEval rubric against the benchmark's own strict verdicts."""

import pytest

import rubric
from tests.grading import episode, reply
from tests.helpers import DATA, ROOT, needs_shared, read_jsonl


@pytest.fixture(scope="module")
def ifeval():
    return rubric.load(ROOT / "corpora/ifeval")


@needs_shared
def test_agreement_with_the_published_verdicts(ifeval):
    verdicts = []
    for row in read_jsonl(DATA / "ifeval/runs.jsonl"):
        instructions, published = row["task"]["instruction_id_list"], row.pop("meta")["reward"]
        result = ifeval.score(row)
        assert [check.name for check in result.checks] == instructions
        if "language:response_language" in instructions:
            assert not result.passed
        else:
            verdicts.append((result.status, "pass" if published else "fail"))
    assert len(verdicts) == 510
    assert sum(ours == theirs for ours, theirs in verdicts) >= 506
    assert verdicts.count(("pass", "fail")) <= 1


@pytest.mark.parametrize(
    ("instructions", "kwargs"),
    [
        (["new:instruction"], [{}]),
        (["punctuation:no_comma"], []),
        (["keywords:forbidden_words"], [{}]),
        ([], []),
    ],
)
def test_a_task_that_cannot_be_graded_is_an_error(ifeval, instructions, kwargs):
    task = {"instruction_id_list": instructions, "kwargs": kwargs}
    assert ifeval.score(episode(reply("Hello."), task=task)).status == "error"
