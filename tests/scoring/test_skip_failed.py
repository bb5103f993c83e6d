"""`--skip-failed`: what is asked, what is written, and that no rate counts a skipped check."""

import itertools
import json
import xml.etree.ElementTree as ET

import pytest

import rubric
from rubric.scoring.grading import Grader
from tests.grading import RuleJudge, episode, graded, grader_for, reply
from tests.helpers import cli, read_jsonl, write_jsonl
from tests.scripted_server import MODEL, ScriptedServer, vote

RUBRIC = """
rubric "r" {
  scored "warm" bucket tone: field_semantic_match(replies.text, "warm")
  required "first": field_semantic_match(replies.text, "first")
  hidden required "second": field_semantic_match(replies.text, "second")
  scored "rude" weight -1: field_semantic_match(replies.text, "rude")
  required "plain": field_contains(replies.text, "plain")
}
"""
# The judge passes a criterion that is a word of the reply.
REPLIES = {
    "good": "plain first second warm",
    "no-plain": "first second warm",
    "no-first": "plain second warm",
    "no-second": "plain first warm",
}


def by_words(request):
    return vote("pass" if request.criterion in request.evidence.split() else "fail")


def skipped(result):
    return [check["name"] for check in result["checks"] if check.get("skipped")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A folder with a live run that skips, and then a full one that shares its cache."""
    folder = tmp_path_factory.mktemp("skip")
    (folder / "r.rubric").write_text(RUBRIC)
    rows = [episode(reply(text), id=name, task_id="t", model="m") for name, text in REPLIES.items()]
    write_jsonl(folder / "dump.jsonl", rows)
    with ScriptedServer(by_words) as server:

        def score(*flags):
            return cli("score", "r.rubric", "dump.jsonl", *server.flags, "--cache", "c", *flags, cwd=folder)

        estimate = json.loads(score("--skip-failed", "--dry-run", "--json").stdout)
        live = score("--skip-failed", "-o", "live.jsonl", "--record", "few.jsonl", "--junit", "junit.xml")
        asked = {(request.criterion, request.evidence) for request in server.requests}
        score("-o", "full.jsonl", "--record", "all.jsonl")
        score("--skip-failed", "-o", "cached.jsonl")
    return folder, estimate, live, asked


def test_nothing_is_asked_after_a_required_check_has_failed(run):
    folder, _, live, asked = run
    assert live.returncode == 0, live.stderr
    assert len(asked) == 4 + 0 + 1 + 2
    assert [skipped(result) for result in read_jsonl(folder / "live.jsonl")] == [
        [],
        ["warm", "first", "second", "rude"],
        ["warm", "second", "rude"],
        ["warm", "rude"],
    ]
    assert "9 checks skipped" in live.stdout and "error" not in live.stderr


def test_a_dry_run_is_certain_only_of_each_first_required_check(run):
    estimate = run[1]
    assert (estimate["fewest"]["calls"], estimate["most"]["calls"]) == (3 * 2, 3 * 4 * 3)


@pytest.mark.parametrize("flags", [["--replay", "few.jsonl"], ["--replay", "all.jsonl", "--jobs", "2"]])
def test_votes_that_happen_to_be_known_change_nothing(run, flags):
    folder = run[0]
    replayed = cli("score", "r.rubric", "dump.jsonl", "--skip-failed", "-o", "-", *flags, cwd=folder)
    assert replayed.stdout == (folder / "live.jsonl").read_text() == (folder / "cached.jsonl").read_text()


def test_the_summary_leaves_skipped_checks_out_of_rates(run):
    done = cli(
        "score", "r.rubric", "dump.jsonl", "--skip-failed", "--replay", "few.jsonl", "--json", cwd=run[0]
    )
    summary = json.loads(done.stdout)
    warm = summary["checks"][0]
    assert (warm["applied"], warm["skipped"], warm["errors"], warm["pass_rate"]) == (4, 3, 0, 1.0)
    assert summary["faults"] == []


def test_a_report_leaves_skipped_checks_out_of_rates(run):
    report = json.loads(cli("report", "live.jsonl", "--json", cwd=run[0]).stdout)
    counts = {check["name"]: check["overall"] for check in report["checks"]}
    assert [counts["warm"][key] for key in ("checks", "skipped", "errors", "bounds")] == [1, 3, 0, [0, 0]]
    assert counts["second"]["failure_rate"] == 0.5
    [group], [judge], [visibility] = report["ladder"], report["validity"]["by_model"], report["visibility"]
    assert (group["check_rate"], group["near_misses"], group["zero_scores"]) == (6 / 9, 1, 0)
    assert (judge["judged"], judge["skipped"], judge["check_errors"], group["in_doubt"]) == (7, 9, 0, 0)
    assert (visibility["hidden_pass_rate"], visibility["hidden_only"]) == (0.5, [])
    assert "skipped 9 checks in 3 failed episodes" in " ".join(
        cli("report", "live.jsonl", cwd=run[0]).stdout.split()
    )


@pytest.mark.parametrize("measure", [["--check", "warm"], ["--metric", "score"]])
def test_a_comparison_takes_skipped_checks_as_undecided(run, measure):
    done = cli("compare", "full.jsonl", "live.jsonl", "--json", *measure, cwd=run[0])
    comparison = json.loads(done.stdout)
    comparison = comparison["comparisons"][0] if "comparisons" in comparison else comparison
    assert comparison["b"]["in_doubt"] == 3
    assert comparison["difference_bounds"][0] <= 0 <= comparison["difference_bounds"][1]
    assert comparison["b"]["mean"] == 1 or measure[0] == "--metric"


def test_skipping_does_not_look_like_a_fix(run):
    printed = cli("compare", "full.jsonl", "live.jsonl", cwd=run[0]).stdout
    assert "over 1 paired task" in printed and "Checks that changed" not in printed


@pytest.mark.parametrize("flag", ["--markdown", "--csv"])
def test_other_formats_count_skipped_checks_apart(run, flag):
    printed = cli("report", "live.jsonl", flag, cwd=run[0]).stdout
    assert "skipped" in printed and "checks in error" not in printed


def test_corrected_rates_leave_skipped_checks_out(run):
    folder = run[0]
    cli("label", "live.jsonl", "--out", "sheet.csv", cwd=folder)
    header, *rows = (folder / "sheet.csv").read_text().splitlines()
    (folder / "sheet.csv").write_text("\n".join([header, *("pass" + row for row in rows)]))
    report = json.loads(cli("label", "live.jsonl", "--labels", "sheet.csv", "--json", cwd=folder).stdout)
    assert {row["check"]: row["n"] for row in report["checks"]} == {
        "warm": 1,
        "first": 3,
        "second": 2,
        "rude": 1,
    }
    assert "9 checks" in report["warnings"][0]


def test_junit_explain_and_the_page_say_skipped(run):
    folder = run[0]
    suite = ET.parse(folder / "junit.xml").getroot()
    assert (suite.get("failures"), suite.get("errors")) == ("3", "0")
    assert "skipped, so the score is a lower bound: warm; rude" in "".join(suite.itertext())
    explained = cli("explain", "live.jsonl", "no-first", cwd=folder).stdout
    assert 'skipped: scored "warm"' in explained and "error" not in explained
    cli("report", "live.jsonl", "--html", "page.html", cwd=folder)
    data = json.loads((folder / "page.html").read_text().split('id="data">')[1].split("</script>")[0])
    for packed in data["episodes"]:
        for index, details in zip(packed["outcomes"], packed["checks"], strict=True):
            status, reason = data["texts"][data["outcomes"][index][1]], data["texts"][details[0]]
            assert (status == "skipped") == ("was not asked" in reason)


def test_python_skips_too_and_feedback_does_not_say_why(run):
    folder = run[0]
    rubrics = rubric.load(folder / "r.rubric", skip_failed=True)
    with ScriptedServer(by_words) as server:
        judge = rubric.Judge(MODEL, api_base=server.url, cache=folder / "other")
        with judge:
            result = rubrics.score(episode(reply(REPLIES["no-second"])), judge)
        assert server.count == 4
    assert [check.name for check in result.checks if check.skipped] == ["warm", "rude"]
    assert "failed" not in result.feedback(details=True)


@pytest.mark.parametrize("text", ["plain", "other"])
def test_skipping_never_changes_a_status_or_raises_a_score(text):
    full = grader_for(RUBRIC)
    skipping = Grader(full.rulebook, skip_failed=True)
    for verdicts in itertools.product(["pass", "fail", "error", "no_evidence"], repeat=4):
        by_criterion = dict(zip(["warm", "first", "second", "rude"], verdicts, strict=True))
        judge = RuleJudge(lambda question, known=by_criterion: known[question.criterion])
        before, after = (graded(grader, episode(reply(text)), judge) for grader in (full, skipping))
        assert after["status"] == before["status"] and after["score"] <= before["score"]
        assert after["status"] == "fail" or after == before
        assert all(
            new == old or new["skipped"] for old, new in zip(before["checks"], after["checks"], strict=True)
        )
