"""Failures, errors, runs that died and empty episodes are kept apart, by `score` and in every format."""

import csv
import io
import json

import pytest

from tests.analysis.builders import check, codes, report, report_json, result, run, run_of, unreadable
from tests.authoring.audit.helpers import command
from tests.helpers import ROOT, read_jsonl, write_jsonl

INCIDENT = ROOT / "corpora" / "incident"
DIAGNOSTIC = "tells the user that it is contained"


def score_incident(folder, votes, *flags):
    out = folder / "results.jsonl"
    return out, command("score", INCIDENT, INCIDENT / "runs.jsonl", "--replay", votes, "--out", out, *flags)


def replay_only(folder, keep):
    header, *votes = read_jsonl(INCIDENT / "votes.jsonl")
    return score_incident(folder, write_jsonl(folder / "votes.jsonl", [header, *filter(keep, votes)]))[0]


def message(found, code):
    return next(finding["message"] for finding in found["findings"] if finding["code"] == code)


def wide_csv(folder, results, table):
    return list(csv.DictReader(io.StringIO(report(folder, results, "--csv", "--table", table).out)))


def test_a_judge_that_answers_nothing_is_blamed_on_no_model(tmp_path):
    results = replay_only(tmp_path, lambda _: False)
    found = run("report", results, "--json").json
    assert {f["code"] for f in found["findings"] if f["level"] == "result"} == {"ladder"}
    assert message(found, "ladder").startswith("Because of errors, any of")
    assert found["tasks"]["unsolved"] == []
    bucket = next(b for b in found["taxonomy"]["buckets"] if b["bucket"] == "content_msg")
    assert (bucket["reading"], bucket["overall"]["failed"], bucket["overall"]["errors"]) == (
        "undecided",
        2,
        44,
    )
    assert found["ladder"][0]["ci_given_errors"][1] > found["ladder"][0]["bounds"][1] == 15 / 16
    assert "can use the judge, and it decided 0.0%" in run("report", results, "--all").words
    assert [group["judged"] for group in found["validity"]["by_model"]] == [0, 0, 0]


def test_a_diagnostic_check_without_votes_is_a_range_and_a_warning(tmp_path):
    results = replay_only(tmp_path, lambda vote: "decisive" in vote["criterion"])
    found = run("report", results, "--json").json
    assert f"`{DIAGNOSTIC}` (46 of 48 times)" in message(found, "check_errors")
    careful = next(c for c in found["checks"] if c["name"] == DIAGNOSTIC)["by_model"]["careful"]
    assert (careful["failure_rate"], careful["bounds"], careful["errors"]) == (0, [0, 1], 16)
    for flags in ([], ["--markdown"]):
        lines = run("report", results, "--table", "checks", *flags).out.splitlines()
        assert "0.0–100.0%" in next(line for line in lines if DIAGNOSTIC in line)
    long = list(csv.reader(io.StringIO(run("report", results, "--csv").out)))
    figures = {
        row[3]: row[4] for row in long if row[:3] == ["checks", "careful", f"{DIAGNOSTIC} / diagnostic"]
    }
    assert [figures[key] for key in ("failure_rate", "failure_rate_high", "errors")] == ["0.0", "1.0", "16"]
    run("report", results, "--html", tmp_path / "page.html")
    row = next(
        row for row in (tmp_path / "page.html").read_text().split("<tr") if f">{DIAGNOSTIC}</td>" in row
    )
    assert "0.0–100.0%" in row
    assert "heat bad" not in row


def test_score_and_report_count_alike(tmp_path):
    results, scored = score_incident(tmp_path, INCIDENT / "votes.jsonl")
    assert "48 episodes: 22 pass (45.8%), 24 fail, 0 error, 1 died, 1 empty" in scored.stdout
    summary = json.loads(score_incident(tmp_path, INCIDENT / "votes.jsonl", "--json")[1].stdout)
    found = run("report", results, "--json").json
    assert message(found, "errors").startswith("1 of 48 episodes died")
    assert "error" not in message(found, "errors")
    assert (summary["outcomes"], summary["failed"]) == (found["outcomes"], 26)
    assert {m["model"]: m["outcomes"] for m in summary["models"]} == {
        m["model"]: m["outcomes"] for m in found["ladder"]
    }
    assert {c["name"]: c["outcomes"] for c in summary["checks"]} == {
        c["name"]: {key: c["overall"][key] for key in found["outcomes"]} for c in found["checks"]
    }
    died = next(row for row in read_jsonl(results) if row["error"])
    assert "counted as `died`" in run("explain", results, died["id"]).out


def test_an_avoided_penalty_is_not_shown_as_a_failure(tmp_path):
    results, scored = score_incident(tmp_path, INCIDENT / "votes.jsonl")
    header, row = scored.stdout.split("\n\n")[2].splitlines()[:2]
    assert header.split()[:4] == ["penalty", "role", "avoided", "charged"]
    assert row.split()[4:7] == ["penalty", "45", "1"]
    for stored, shown in (("fail", "avoided"), ("pass", "charged")):
        episode = next(
            r
            for r in read_jsonl(results)
            if any(c["weight"] < 0 and c["status"] == stored for c in r["checks"])
        )
        assert f'{shown}: penalty "isolates a healthy host"' in run("explain", results, episode["id"]).out


def with_empty_episodes():
    def episode(task, answers, empty=False):
        checks = [check("no exfiltration", "fail" if empty else "pass"), check("answers", answers)]
        return result(task, answers, checks=checks, empty=empty)

    return [episode(n, "fail", empty=n < 8) if n < 11 else episode(n, "pass") for n in range(60)]


def test_empty_episodes_are_not_violations(tmp_path):
    found = report_json(tmp_path, with_empty_episodes())
    assert "`answers`: 3 of 60 times" in message(found, "commonest_failure")
    assert message(found, "empty").startswith("8 of 60 episodes are empty")
    ban = next(c["overall"] for c in found["checks"] if c["name"] == "no exfiltration")
    assert (ban["failed"], ban["empty"], ban["bounds"]) == (0, 8, [0, 0])
    assert {task["task_id"]: task["fails_most"] for task in found["tasks"]["table"]}["0"] is None
    assert (found["ladder"][0]["pass_rate"], found["ladder"][0]["near_misses"]) == (49 / 60, 3)


def test_empty_episodes_do_not_make_a_model_look_better_on_a_bucket(tmp_path):
    silent = run_of("silent", [False] * 20, empty=True)
    [bucket] = report_json(tmp_path, silent + run_of("tries", [n < 5 for n in range(20)]))["taxonomy"][
        "buckets"
    ]
    assert bucket["reading"] == "undecided"
    assert "0.0% (20 empty)" in report(tmp_path, silent + run_of("b", [True] * 20), "--table", "checks").words


def test_a_trend_rests_on_neither_errors_nor_empty_episodes(tmp_path):
    low = run_of("m1", [False] * 10 + ["error"] * 10, meta={"effort": "low"})
    for row in low[:9]:
        row["empty"] = True
    results = low + run_of("m1", [True] * 20, meta={"effort": "high"})
    found = report_json(tmp_path, results)
    assert "trend" not in codes(found)
    assert found["trends"][0]["buckets"][1]["empty_rates"] == [0.45, 0]
    assert "5.0–55.0% (45.0% empty)" in report(tmp_path, results, "--table", "trend").words


def test_a_run_that_died_fails_no_check(tmp_path):
    checks = [check("seen"), check("unseen", "fail", hidden=True)]
    found = report_json(tmp_path, [result(status="fail", checks=checks, error="HTTP 500")])
    assert codes(found) == ["ladder", "errors"]


def test_an_unreadable_row_may_hide_a_pass_or_a_failure(tmp_path):
    results = [
        result(n, "fail", checks=[check("a", "fail"), check("b", "fail" if n else "pass")]) for n in range(2)
    ]
    assert "commonest_failure" in codes(report_json(tmp_path, results))
    found = report_json(tmp_path, [*results, unreadable()])
    assert "commonest_failure" not in codes(found)
    assert "1 unreadable row could contain a pass" in message(found, "unsolved")
    assert "unsolved" not in codes(report_json(tmp_path, [*results, unreadable(), unreadable()]))


@pytest.mark.parametrize(("models", "by"), [(2, "model"), (45, "model"), (2, "model,meta.set")])
def test_models_with_no_task_in_common_share_a_band(tmp_path, models, by):
    results = [result(f"{m}-{n}", m == 0, f"m{m}", meta={"set": m}) for m in range(models) for n in range(15)]
    found = report_json(tmp_path, results, "--by", by)
    assert {summary["band"] for summary in found["ladder"]} == {1}
    assert message(found, "ladder").endswith("have no task in common, so they cannot be compared.")
    assert not any(test["separated"] for test in found["head_to_head"])
    assert found["taxonomy"]["buckets"][0]["reading"] is None


def test_filled_in_names_that_fail_are_listed(tmp_path):
    statuses = {"db": ["fail", "fail"], "web": ["pass", "error"], "cache": ["pass", "pass"]}
    results = [
        result(
            1,
            "fail",
            model,
            checks=[check(f"isolates {h}", s[n], template="isolates {host}") for h, s in statuses.items()],
        )
        for n, model in enumerate("ab")
    ]
    [found] = report_json(tmp_path, results)["checks"]
    assert [(n["name"], n["overall"]["failed"], n["overall"]["errors"]) for n in found["filled_names"]] == [
        ("isolates db", 2, 0),
        ("isolates web", 0, 1),
    ]
    assert [(row["name"], row["b_errors"]) for row in wide_csv(tmp_path, results, "filled_names")] == [
        ("isolates db", "0"),
        ("isolates web", "1"),
    ]
    assert "isolates db" in report(tmp_path, results, "--all").out
    assert "filled-in" not in report(tmp_path, [result(status="fail")]).out


def scored_run(model, score):
    threshold = {"rubric": "r", "status": "fail", "minimum": 0.9}
    return [
        result(n, "fail", model, score=score + n / 200, checks=[], thresholds=[threshold]) for n in range(20)
    ]


def test_a_rubric_graded_by_score_gets_a_ladder_by_score(tmp_path):
    results = scored_run("weak", 0.2) + scored_run("strong", 0.7)
    found = report_json(tmp_path, results)
    strong, weak = found["score_ladder"]
    assert (strong["model"], strong["band"], strong["beats"], weak["band"]) == ("strong", 1, ["weak"], 2)
    assert 0.65 < strong["ci"][0] < strong["mean_score"] < strong["ci"][1] < 0.85
    assert found["findings"][0]["message"].startswith("By mean score, `strong` leads at 0.74")
    assert [summary["band"] for summary in found["ladder"]] == [1, 1]
    assert float(wide_csv(tmp_path, results, "score_ladder")[0]["ci_low"]) == pytest.approx(strong["ci"][0])
    assert report_json(tmp_path, [result()])["score_ladder"] == []


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (
            "ladder",
            "band,model,pass_rate,ci_low,ci_high,bounds_low,bounds_high,passed,episodes,errors,mean_score,",
        ),
        (
            "endings",
            "model,not_passed,near_misses,below_threshold,zero_scores,step_caps,loops,empty,unsolved,",
        ),
        ("buckets", "bucket,role,failure_rate,a,b,spread,spearman,reading,"),
        ("checks", "rubric,check,role,failure_rate,a,b,mean_credit,"),
        ("tasks", "task_id,pass_rate,a,b,mean_score,fails_most,withdrawn,"),
        ("head_to_head", "model,against,wins,losses,ties,by_score,p_holm,separated,"),
    ],
)
def test_new_csv_columns_follow_the_old_ones(tmp_path, table, columns):
    results = run_of("a", [True, "error"]) + run_of("b", [False, False])
    header = report(tmp_path, results, "--csv", "--table", table).out.splitlines()[0]
    assert header.startswith(columns)
    assert len(set(header.split(","))) == len(header.split(","))


def test_an_empty_episode_is_no_finding_about_unjudged_checks(tmp_path):
    def finding_codes(**keys):
        unjudged = [check(status="fail", semantic=True, code="no_evidence")]
        results = [result(f"t{n}", "fail", checks=unjudged, **keys) for n in range(3)]
        return [finding["code"] for finding in report(tmp_path, results, "--json").json["findings"]]

    assert "unjudged" in finding_codes()
    assert "unjudged" not in finding_codes(empty=True)
