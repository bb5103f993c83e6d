"""Questions with levels in `label`, `score --labels`, `calibrate` and `votes`."""

import csv
import json
from pathlib import Path

import pytest

from rubric.judging.storage.labels import read_level_label
from rubric.support.errors import RubricError
from tests.analysis.calibration.test_label import rows_of
from tests.helpers import read_jsonl, write_jsonl
from tests.scripted_server import Reply, ScriptedServer, vote

RUBRIC = """rubric "r" {
  required "clear": field_semantic_score(replies.text, "Is clear.") >= 0.5
  required "polite": field_semantic_match(replies.text, "Is polite.")
}"""
LEVELS = ["no", "partly", "yes"]


def judge(request, shift=0):
    """Gives the level that the text names, and the lowest to any other text."""
    if '"level": N' not in request.prompt:
        return vote("pass" if "Text" in request.evidence else "fail")
    level = next((n for n in (2, 3) if f"Text {n}" in request.evidence), 1)
    return Reply(json.dumps({"reason": "r", "level": min(3, level + shift)}))


@pytest.fixture
def server():
    with ScriptedServer(judge) as running:
        yield running


@pytest.fixture
def score(run, server):
    Path("r.rubric").write_text(RUBRIC)
    rows = [{"messages": [{"role": "assistant", "content": f"Text {n}"}]} for n in (1, 2, 3)]
    write_jsonl(Path("runs.jsonl"), rows)

    def score(*flags):
        run("score", "r.rubric", "runs.jsonl", "--out", "results.jsonl", *server.flags, *flags)
        return [result["checks"][0] for result in read_jsonl(Path("results.jsonl"))]

    return score


def fill(run, labels, without=None):
    rows = rows_of(run("label", "results.jsonl").stdout)
    with Path("sheet.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, [name for name in rows[0] if name != without], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row | {"label": labels[row["text"]] if row["levels"] else "yes"} for row in rows)


def test_labels_override_levels_and_are_compared_with_them(run, score):
    assert [check["status"] for check in score()] == ["fail", "pass", "pass"]
    fill(run, {"Text 1": "Partly", "Text 2": "1", "Text 3": "yes"})
    before = json.loads(run("label", "results.jsonl", "--labels", "sheet.csv", "--json").stdout)
    assert [check["check"] for check in before["checks"]] == ["polite"]
    [row], [warning] = before["levels"], before["warnings"]
    assert [row["agreement"][key] for key in ("n", "same", "too_high", "too_low")] == [3, 1, 1, 1]
    assert "1 check with levels" in warning

    checks = score("--labels", "sheet.csv")
    assert [check["status"] for check in checks] == ["pass", "fail", "pass"]
    assert [(j["level"], j["judge_level"]) for c in checks for j in c["judgements"]] == [
        (2, 1),
        (1, 2),
        (3, 3),
    ]
    assert json.loads(run("label", "results.jsonl", "--labels", "sheet.csv", "--json").stdout) == before
    assert "same level" in run("label", "results.jsonl", "--labels", "sheet.csv").stdout
    with pytest.raises(RubricError, match="may contain labels"):
        run("label", "results.jsonl", "--out", "sheet.csv")


def test_a_verdict_is_never_taken_for_a_level(run, score):
    score()
    fill(run, dict.fromkeys(["Text 1", "Text 2", "Text 3"], "pass"))
    with pytest.raises(RubricError, match="`pass` is not a level"):
        score("--labels", "sheet.csv")
    fill(run, dict.fromkeys(["Text 1", "Text 2", "Text 3"], "1"), without="levels")
    with pytest.raises(RubricError, match="not for its 3 levels"):
        run("label", "results.jsonl", "--labels", "sheet.csv")
    assert {(check["status"], check["code"]) for check in score("--labels", "sheet.csv")} == {
        ("error", "bad_label")
    }


def test_a_name_counts_before_a_number():
    assert [read_level_label(label, ["0", "1", "2"], "here") for label in (0, "1", 2.0, "")] == [
        1,
        2,
        3,
        None,
    ]


def test_calibration_measures_levels_apart_from_verdicts(run, server):
    cases = [
        {"text": text, "criterion": "Is clear.", "levels": LEVELS, "label": label}
        for text, label in [("Text 1", "partly"), ("Text 2", 2), ("Text 3", "no"), (" ", "no")]
    ]
    write_jsonl(Path("cases.jsonl"), [*cases, {"text": "Text", "criterion": "Is polite.", "label": True}])
    report = json.loads(run("calibrate", "cases.jsonl", *server.flags, "--json", "--no-probes").stdout)
    assert (report["n"], report["accuracy"]) == (1, 1)
    agreement = report["levels"]["agreement"]
    assert [agreement[key] for key in ("n", "same", "too_high", "too_low", "no_level")] == [4, 1, 1, 1, 1]
    assert (agreement["judge_mean"], agreement["label_mean"], agreement["mean_absolute_error"]) == (
        0.375,
        0.25,
        0.375,
    )
    assert [case["text"] for case in report["levels"]["disagreements"]] == ["Text 3", " ", "Text 1"]

    write_jsonl(Path("cases.jsonl"), cases)
    server.script = lambda request: judge(request, shift=1)
    text = run("calibrate", "cases.jsonl", *server.flags, "--votes", "1").stdout
    assert "labelled level 1 of 3 (no), judged level 3 of 3 (yes)" in text
    assert "kappa" not in text and "probes: 0 of" not in text and "of 30 passed" in text


def test_votes_files_are_compared_by_level(run, score, server):
    score("--record", "first.jsonl")
    server.script = lambda request: judge(request, shift=1)
    score("--record", "second.jsonl", "--cache", "other")
    assert "3 pass, 0 fail, 0 no evidence, 0 error, 3 with a level" in run("votes", "first.jsonl").stdout
    report = json.loads(run("votes", "first.jsonl", "second.jsonl", "--json").stdout)
    assert [report[key] for key in ("n", "agreement", "level_raised", "other_changes")] == [6, 4 / 6, 2, 0]
    assert "level 1 of 3 (no) to level 2 of 3 (partly)" in run("votes", "first.jsonl", "second.jsonl").stdout
