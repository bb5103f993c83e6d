"""`compare` on transcripts that were graded twice."""

import pytest

from tests.analysis.builders import check, codes, compare, result, run
from tests.helpers import write_jsonl

NOISE = "indistinguishable_from_noise"


def graded(passes, same=30, side="a", **keys):
    """30 tasks, of which the last `same` have the same transcript on every side."""
    keys = {"rubric_hash": "r1", "judge_hash": "j1", "engine": "0.2.0", **keys}
    return [
        result(f"t{n}", n < passes, episode_hash=f"{n}" if n >= 30 - same else f"{side}{n}", **keys)
        for n in range(30)
    ]


@pytest.mark.parametrize(
    ("keys", "changed"),
    [
        ({"rubric_hash": "r2"}, "rubric"),
        ({"partial": True}, "rubric"),
        ({"judge_hash": "j2"}, "judge"),
        ({"engine": "0.3.0"}, "engine"),
    ],
)
@pytest.mark.parametrize("passes", [25, 11, 0])
def test_a_regrade_is_neither_better_nor_worse_and_fails_both_gates(tmp_path, keys, changed, passes):
    a, b = graded(10), graded(passes, **keys)
    found = compare(tmp_path, a, b, "--json").json
    assert (found["verdict"], found["could_be_worse"]) == ("not_comparable", True)
    assert found["shared_transcripts"]["changed"] == [changed]
    assert found["shared_transcripts"]["moved"] == abs(passes - 10)
    for gate in ("worse", "not-better"):
        done = compare(tmp_path, a, b, "--fail-if", gate)
        assert done.code == 1 and "rubric diff" in done.err and "rubric diff" in done.words
        assert not any(text in done.words for text in ("better", "worse", "McNemar"))


@pytest.mark.parametrize("flags", [("--metric", "score"), ("--check", "does it"), ("--by", "model")])
def test_it_holds_for_every_graded_metric(tmp_path, flags):
    found = compare(tmp_path, graded(5), graded(25, rubric_hash="r2"), "--json", *flags).json
    assert found["verdict"] == "not_comparable"


def test_it_holds_within_one_file_and_for_a_renamed_model(tmp_path):
    rows = [*graded(5), *graded(25, rubric_hash="r2", model="m2"), *graded(25, 0, "c", model="m3")]
    path = write_jsonl(tmp_path / "all.jsonl", rows)
    assert [c["verdict"] for c in run("compare", path, "--json").json["comparisons"]] == [
        "not_comparable",
        "better",
    ]
    assert "not comparable" in run("compare", path, "--table", "comparisons").words


def test_corrected_facts_and_other_votes_are_regrades(tmp_path):
    a, b, voted = graded(5), graded(25), graded(25)
    for row in b:
        row["task"] = {"answer": 2}
    assert compare(tmp_path, a, b, "--json").json["shared_transcripts"]["changed"] == ["task_facts"]
    for row in (*a, *voted):
        row["checks"] = [check(status=row["status"], judge_invoked=True)]
    found = compare(tmp_path, a, voted, "--json").json
    assert (found["verdict"], found["shared_transcripts"]["changed"]) == ("not_comparable", ["votes"])


def test_an_edit_that_moves_nothing_passes_the_gate_with_a_warning(tmp_path):
    done = compare(tmp_path, graded(10), graded(10, rubric_hash="r2"), "--json", "--fail-if", "worse")
    assert (done.code, done.json["verdict"]) == (0, NOISE)
    assert "same_transcripts" in codes(done.json)


@pytest.mark.parametrize(
    ("same", "passes", "verdict"),
    [(0, 25, "better"), (5, 25, "better"), (6, 25, "not_comparable"), (16, 14, "not_comparable")],
)
def test_some_identical_transcripts_count_if_one_moved_or_they_are_most(tmp_path, same, passes, verdict):
    found = compare(tmp_path, graded(0, same), graded(passes, same, "b", rubric_hash="r2"), "--json").json
    assert found["verdict"] == verdict
    assert "mixed_rubrics" in codes(found)


def test_the_same_grading_keeps_its_verdict_since_state_is_not_in_the_checksum(tmp_path):
    found = compare(tmp_path, graded(5), graded(25), "--json").json
    assert found["verdict"] == "better" and "same_transcripts" in codes(found)


def test_a_cost_does_not_depend_on_grading(tmp_path):
    a, b = graded(5, meta={"cost": 2}), graded(25, rubric_hash="r2", meta={"cost": 1})
    found = compare(tmp_path, a, b, "--metric", "meta.cost", "--json").json
    assert (found["verdict"], found["shared_transcripts"]) == ("better", None)
