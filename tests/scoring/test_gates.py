"""`score`'s gates on the mean score and on one check, and its summary of partial credit."""

import json

import pytest

from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import command
from tests.grading import episode, reply
from tests.helpers import write_jsonl

RUBRIC = """rubric "r" {
  scored "a=b" weight 3: episode.state.share
  scored "rude" weight -6: episode.state.rude
  diagnostic "talks": exists(replies)
  if has(task.never) { scored "rare": exists(calls) }
  pass if score >= 0.5
}"""
STATES = [(1 / 3, False), (1 / 3, False), (1, False), (1 / 3, False), (1, True)]


@pytest.fixture
def score(tmp_path):
    (tmp_path / "r.rubric").write_text(RUBRIC)
    runs = [
        episode(reply("Hi."), id=f"e{n}", state={"share": share, "rude": rude})
        for n, (share, rude) in enumerate(STATES)
    ]
    dump = write_jsonl(tmp_path / "runs.jsonl", runs)
    return lambda *flags: command("score", tmp_path / "r.rubric", dump, *flags)


def test_the_summary_has_raw_scores_credit_and_thresholds(score):
    summary = json.loads(score("--json").stdout)
    assert (summary["mean_score"], summary["mean_raw_score"]) == pytest.approx((0.4, 0.2))
    assert [row["mean_credit"] for row in summary["checks"]] == [pytest.approx(0.6), None, None]
    assert [(row["name"], row["passed"], row["failed"]) for row in summary["thresholds"]] == [
        ("pass if score >= 0.5", 1, 4)
    ]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--fail-under-score", "0.4"], 0, ""),
        (["--fail-under-score", "0.41"], 1, "the mean score, 0.4, is under 0.41"),
        (["--fail-under-check", "a=b=0.6", "--fail-under-check", "r: rude=0.8"], 0, ""),
        (["--fail-under-check", "a=b=0.61"], 1, "the mean credit of `a=b`, 0.6,"),
        (["--fail-under-check", "talks=1", "--fail-under-check", "rude=0.9"], 1, "avoiding `rude`, 0.8,"),
        (["--fail-under-check", "rare=0"], 1, "applied to no episode"),
    ],
)
def test_gates(score, flags, code, message):
    done = score(*flags)
    assert (done.exit_code, message in done.stderr) == (code, True), done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fail-under-check", "rudee=0.5"], "did you mean `rude`"),
        (["--fail-under-check", "rude"], "NAME=RATE"),
        (["--fail-under-check", "rude=80"], "from 0 to 1"),
        (["--fail-under-score", "nan"], "from 0 to 1"),
        (["--fail-under-score", "0.1", "--only", "rude"], "leaves checks out"),
        (["--fail-under-check", "talks=1", "--only", "rude"], "leaves out the gated check"),
    ],
)
def test_a_gate_that_cannot_be_answered_is_refused(score, flags, message):
    with pytest.raises(RubricError, match=message):
        score(*flags)


def test_a_broken_threshold_is_a_fault(score, tmp_path):
    (tmp_path / "r.rubric").write_text('rubric "r" { scored "a": exists(replies) pass if score >= task.bar }')
    done = score("--json")
    faults = [(fault["code"], fault["count"]) for fault in json.loads(done.stdout)["faults"]]
    assert (done.exit_code, faults) == (3, [("missing_fact", 5)])
