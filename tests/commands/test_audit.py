import json
from xml.etree import ElementTree

from tests.helpers import ROOT, cli

GATES = ROOT / "corpora/gates"
BROKEN = [GATES, GATES / "broken.jsonl", "--replay", GATES / "votes.jsonl"]


def test_the_audit_takes_every_flag_of_score():
    def flags(command):
        return {word.strip(",") for word in cli(command, "--help").stdout.split() if word.startswith("--")}

    assert flags("score") <= flags("audit")


def test_a_gate_on_the_score_applies():
    incident = ROOT / "corpora/incident"
    done = cli(
        "audit",
        incident,
        incident / "runs.jsonl",
        "--replay",
        incident / "votes.jsonl",
        "--fail-under-score=1",
    )
    assert (done.returncode, "mean score" in done.stderr) == (1, True)


def test_junit_has_a_failure_for_each_finding(tmp_path):
    findings = json.loads(cli("audit", *BROKEN, "--json", "--junit", tmp_path / "audit.xml").stdout)[
        "findings"
    ]
    failed = ElementTree.parse(tmp_path / "audit.xml").findall(".//testcase[failure]")
    assert (
        sorted(case.get("classname") for case in failed)
        == sorted(finding["code"] for finding in findings)
        != []
    )


def test_only_narrows_to_tasks_and_never_to_checks():
    assert cli("audit", *BROKEN, "--only", "gates_three").stdout.count("in 1 task and") == 1
    done = cli("audit", *BROKEN, "--only", "*")
    assert (done.returncode, "limited to some of the checks" in done.stderr) == (2, True)


def test_skipping_checks_is_refused():
    done = cli("audit", *BROKEN, "--skip-failed")
    assert (done.returncode, "leave out `--skip-failed`" in done.stderr) == (2, True)


def test_a_dry_run_audits_nothing():
    done = cli("audit", *BROKEN, "--dry-run")
    assert (done.returncode, "fewest" in done.stdout, "constant_goal" in done.stdout) == (0, True, False)
