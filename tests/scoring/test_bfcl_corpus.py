"""The BFCL rubric on the real answer key, with calls that are built from it."""

import pytest

import rubric
from tests.grading import call, episode
from tests.helpers import DATA, ROOT, needs_shared, read_jsonl

pytestmark = needs_shared
# Its key lists an argument as if it were a call.
BROKEN_KEY = "parallel_multiple_function_179"


def first_accepted(value):
    """The value with the first alternative of each key, and without the optional keys."""
    if isinstance(value, dict):
        return {key: first_accepted(accepted[0]) for key, accepted in value.items() if "" not in accepted}
    return list(map(first_accepted, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(("more_args", "status"), [({}, "pass"), ({"unlisted": 1}, "fail")])
def test_every_task_passes_on_its_own_answer_and_on_no_more(more_args, status):
    checks, others = rubric.load(ROOT / "corpora/bfcl"), {}
    for task in read_jsonl(DATA / "bfcl/answers.jsonl"):
        calls = [
            call(tool.replace(".", "_"), first_accepted(args) | more_args)
            for answer in reversed(task["ground_truth"])
            for tool, args in answer.items()
            if isinstance(args, dict)
        ]
        if (result := checks.score(episode(*calls, task=task))).status != status:
            others[task["id"]] = result.status
    assert others == {BROKEN_KEY: "error"}
