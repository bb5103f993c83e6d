import json

from rubric.judging.counting import leading_verdict
from rubric.judging.storage.votes_file import Header, VotesRecord, write_votes
from rubric.model.judgement import StoredPassage
from rubric.model.vote import Vote

VOTES = {
    "p": Vote("pass", "it is"),
    "f": Vote("fail", "it is not"),
    "e": Vote("error", "timed out", code="timeout"),
}


def votes_file(path, **questions):
    records = []
    for name, letters in questions.items():
        votes = tuple(VOTES[letter] for letter in letters)
        evidence = (StoredPassage("text \x1b[2J"),)
        verdict = leading_verdict(votes)[0] if leading_verdict(votes)[1] > 1 else "error"
        records.append(
            VotesRecord(
                criterion=name, question=name, verdict=verdict, asked=3, votes=votes, evidence=evidence
            )
        )
    write_votes(path, Header(judge=path.stem, fingerprint="0", votes=3), records)
    return path


def test_split_and_failed_votes_are_listed(run, tmp_path):
    path = votes_file(tmp_path / "one.jsonl", a="pp", b="pfp", c="pep", d="pfe")
    report = json.loads(run("votes", path, "--json").stdout)
    assert [entry["question"] for entry in report["split"]] == ["b", "d"]
    assert [entry["question"] for entry in report["failed"]] == ["c", "d"]
    shown = run("votes", path, "--limit", 1).stdout
    assert "2 questions with split votes (showing the first 1" in shown
    assert "error: timed out" in shown
    assert "\x1b" not in shown


def test_two_files_are_compared_on_the_questions_in_both(run, tmp_path):
    first = votes_file(tmp_path / "one.jsonl", a="pp", b="pp", c="pp", d="ff", e="ff", f="pp", g="pp")
    second = votes_file(
        tmp_path / "two.jsonl", a="pp", b="ff", c="ff", d="pp", e="ff", f="ee", h="ff", i="ff"
    )
    report = json.loads(run("votes", first, second, "--json").stdout)
    wanted = {
        "n": 6,
        "pass_to_fail": 2,
        "fail_to_pass": 1,
        "other_changes": 1,
        "errors": 1,
        "only_in_first": 1,
    }
    assert {key: report[key] for key in wanted} == wanted
    assert (report["only_in_second"], report["agreement"], report["kappa"]) == (2, 2 / 6, -2 / 22)
    assert "b: pass to fail" in run("votes", first, second).stdout


def test_files_that_share_nothing(run, tmp_path):
    done = run(
        "votes", votes_file(tmp_path / "one.jsonl", a="pp"), votes_file(tmp_path / "two.jsonl", b="pp")
    )
    assert done.exit_code == 0
    assert "share no question" in done.stderr
