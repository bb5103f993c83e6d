"""What is shown of episodes with weights from data, numeric checks and `pass if`."""

import json

import pytest

import rubric
from rubric.integrations.testing import assert_passes
from rubric.results.junit import summary
from tests.authoring.audit.helpers import command
from tests.grading import episode, reply
from tests.helpers import read_jsonl, write_jsonl

RUBRIC = """rubric "r" {
  for c in task.criteria {
    scored f"says {c.word}" weight (c.points) bucket f"{c.axis}": field_contains(final.text, c.word)
  }
  scored "is clear" weight 2 goal "Be clear.": episode.state.clear
  hidden scored "secret" weight 2: episode.state.secret
  pass if score >= 0.7
}"""
CRITERIA = [
    {"word": "rest", "points": 5, "axis": "advice"},
    {"word": "water", "points": 1, "axis": "detail"},
    {"word": "whisky", "points": -9, "axis": "advice"},
]


def run_of(model, task, text, clear, secret):
    state = {"clear": clear, "secret": secret}
    keys = {"id": f"{model}-{task}", "task_id": task, "model": model}
    return episode(reply(text), **keys, task={"criteria": CRITERIA}, state=state)


RUNS = [
    run_of("a", "t1", "rest", 1, True),  # 0.9
    run_of("a", "t2", "rest", 0.5, False),  # 0.6, and 0.75 on the visible checks
    run_of("b", "t1", "water", 0.5, True),  # 0.4
    run_of("b", "t2", "whisky", 0, False),  # -0.9
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("credit")
    (folder / "r.rubric").write_text(RUBRIC)
    dump = write_jsonl(folder / "runs.jsonl", RUNS)
    command("score", folder / "r.rubric", dump, "--out", folder / "out.jsonl", "--junit", folder / "out.xml")
    return folder


@pytest.fixture(scope="module")
def report(folder):
    return json.loads(command("report", folder / "out.jsonl", "--json").stdout)


def test_a_missed_threshold_shows_what_lost_credit(folder):
    result = rubric.Result(**read_jsonl(folder / "out.jsonl")[1])
    assert summary(result) == (
        'r: the score, 0.6, is under 0.7; lost 2 of 2 on "secret", 1 of 1 on "says water", '
        '1 of 2 on "is clear"'
    )
    with pytest.raises(AssertionError, match=r"(?s)fail: `pass if score >= 0\.7`.*lost: +2 of 2 on"):
        assert_passes(folder / "r.rubric", RUNS[1])
    assert "value:    0.5, so 1 of 2 was earned" in result.explain()
    assert 'lost:     9 to the penalty "says whisky"' in (folder / "out.xml").read_text()


@pytest.mark.parametrize("details", [False, True])
def test_feedback_does_not_depend_on_a_hidden_check(folder, details):
    checks = rubric.load(folder / "r.rubric")
    passed, failed = (checks.score(run_of("a", "t", "rest", 0.5, secret)) for secret in (True, False))
    assert (passed.status, failed.status) == ("pass", "fail")
    assert passed.feedback(details) == failed.feedback(details)
    assert "Partly met:\n- is clear" in failed.feedback(details)


def test_a_brief_warns_of_scored_checks_that_decide(folder):
    done = command("brief", folder / "r.rubric", folder / "runs.jsonl", "--task", "t1")
    assert done.stdout == "Be clear.\n"
    assert done.stderr == "warning: r.rubric:3: the scored check `says {c.word}` has no goal\n"


def test_the_ladder_has_raw_scores_and_missed_thresholds(report):
    rows = [(r["mean_score"], r["mean_raw_score"], r["below_threshold"]) for r in report["ladder"]]
    assert rows == [(0.75, 0.75, 1), (0.2, -0.25, 2)]
    assert "below_threshold" in [finding["code"] for finding in report["findings"]]
    assert {task["task_id"]: task["fails_most"] for task in report["tasks"]["table"]}["t2"] == "says water"


def test_a_check_is_one_row_in_all_its_buckets_and_another_as_a_penalty(report):
    rows = {
        (c["name"], c["penalty"]): (c["bucket"], c["overall"]["checks"], c["mean_credit_by_model"])
        for c in report["checks"]
    }
    assert len(report["checks"]) == 4
    assert rows["says {c.word}", False] == (None, 8, {})
    assert rows["says {c.word}", True] == ("advice", 4, {})
    assert rows["is clear", False] == (None, 4, {"a": 0.75, "b": 0.25})
    buckets = {bucket["bucket"]: bucket["overall"]["failed"] for bucket in report["taxonomy"]["buckets"]}
    assert (buckets["advice"], buckets["detail"]) == (3, 3)
    assert sum(kind["checks"] for kind in report["validity"]["kinds"]) == 3


def test_visible_checks_pass_by_their_own_score(report):
    first = report["visibility"][0]
    assert (first["visible_pass_rate"], first["hidden_pass_rate"]) == (1, 0.5)
    assert [(each["id"], each["failed"]) for each in first["hidden_only"]] == [("a-t2", ["secret"])]


@pytest.mark.parametrize(
    ("flags", "change"), [(["--check", "is clear"], -0.5), (["--metric", "raw_score"], -1)]
)
def test_compare_measures_credit_and_raw_scores(folder, flags, change):
    done = command("compare", "a", "b", "--in", folder / "out.jsonl", *flags, "--json")
    assert json.loads(done.stdout)["difference"] == pytest.approx(change)
