"""By default a report shows the tables that its data supports, and names the rest."""

import csv
import io
import re

import pytest

import rubric
from rubric.support.display import width
from tests.analysis.builders import check, report, report_json, result, run, run_of
from tests.helpers import ROOT, write_jsonl


def graded(models, tasks=20):
    """Each model fails the bucket `skill` on more tasks than the one before it."""
    return [
        result(
            f"t{task}",
            status := "fail" if task < tasks * rank / (models - 1) else "pass",
            f"m{rank}",
            checks=[check("is able", status, bucket="skill"), check("is tidy", bucket="style")],
        )
        for rank in range(models)
        for task in range(tasks)
    ]


def named_in_footer(output):
    return set(re.findall(r"`(\w+)`", output.out.rpartition("\n\n")[2]))


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    corpus, path = ROOT / "corpora" / "incident", tmp_path_factory.mktemp("incident") / "results.jsonl"
    run("score", corpus, corpus / "runs.jsonl", "--replay", corpus / "votes.jsonl", "--out", path)
    return path


def test_the_example_is_short_and_narrow_even_on_a_wide_terminal(incident, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    lines = run("report", incident).out.splitlines()
    assert len(lines) <= 50
    assert max(map(width, lines)) <= 110


@pytest.mark.parametrize("flags", [[], ["--markdown"]])
def test_every_table_is_shown_or_named_and_no_finding_is_dropped(incident, flags):
    in_csv = {row["table"] for row in csv.DictReader(io.StringIO(run("report", incident, "--csv").out))}
    short, full = run("report", incident, *flags), run("report", incident, "--all", *flags)
    assert named_in_footer(short) == in_csv - {"findings", "ladder", "checks"}
    assert "`gaps` (fewer than 4 trials per task)" in short.words
    assert "not shown" not in full.words
    assert re.split("── |## ", short.out)[0] == re.split("── |## ", full.out)[0]
    for name in named_in_footer(short):
        assert run("report", incident, "--table", name, *flags).out.strip()


def test_a_table_with_too_little_data_says_so_when_it_is_asked_for(tmp_path):
    results = graded(2, tasks=5)
    assert "`head_to_head` (fewer than 6 tasks)" in report(tmp_path, results).words
    assert "too little data to rely on" in report(tmp_path, results, "--table", "head_to_head").words


@pytest.mark.parametrize(("models", "correlated"), [(2, False), (4, False), (5, True)])
def test_a_correlation_needs_five_models(tmp_path, models, correlated):
    results = graded(models)
    words = report(tmp_path, results).words
    assert ("rho" in words, "separate the models" in words) == (correlated, correlated)
    assert ("differ significantly in how often they fail the bucket `skill`" in words) != correlated
    assert report_json(tmp_path, results)["taxonomy"]["buckets"][0]["reading"] == "separates_models"
    rows = csv.DictReader(io.StringIO(report(tmp_path, results, "--csv", "--table", "buckets").out))
    assert next(rows)["reading"] == "separates models"


def test_head_to_head_is_shown_only_if_the_tiers_leave_out_a_difference(tmp_path):
    clear = run_of("a", [True] * 12) + run_of("c", [False] * 12)
    assert "head_to_head" in named_in_footer(report(tmp_path, clear))
    one_tier = report(tmp_path, clear + run_of("b", [True] * 8 + [False] * 4)[4:]).words
    assert all(text in one_tier for text in ("Head to head", "There is one tier"))


def test_a_table_that_a_flag_asks_for_is_shown(tmp_path):
    results = [result("t1", False, trial=n, meta={"size": n}) | {"task": {"tag": "x"}} for n in range(2)]
    results.append(result("t2") | {"task": {"tag": "y"}})
    withdrawn = write_jsonl(tmp_path / "withdrawn.jsonl", [{"task": "t2", "reason": "broken"}])
    output = report(tmp_path, results, "--slice", "tag", "--trend", "size", "--retractions", withdrawn)
    assert all(text in output.out for text in ("Slices", "Over `size`", "Retractions", "~~t2~~"))


def test_python_has_the_same_default(incident):
    results = rubric.read_results(incident)
    for render in (str, lambda view: view._repr_html_(), lambda view: view.to_markdown()):
        assert "Head to head" not in render(results.report())
        assert "Head to head" in render(results.report(all=True))
    assert "all=True" in results.report()._repr_html_()
