"""Every corpus passes its own examples, and its audit has exactly the findings that were planted in it."""

import json

import pytest

import rubric
from tests.authoring.audit.helpers import NO_VOTES, command
from tests.helpers import DATA, ROOT, needs_shared, read_jsonl

pytestmark = pytest.mark.slow

CORPORA = ROOT / "corpora"
NAMES = sorted(path.name for path in CORPORA.iterdir() if path.is_dir())
PLANTED = {
    "gates/broken.jsonl": [
        ("never_passes", "opens {gate}", ["gates_south"]),
        ("never_passes", "opens {gate}", ["gates_three"]),
        ("never_passes", "holds {gate}", ["gates_south"]),
        ("constant_goal", "opens {gate}", ["gates_north", "gates_south", "gates_three"]),
        ("contradiction", "holds {gate}", ["gates_south"]),
    ],
    "late_fee/runs.jsonl": [
        ("ceiling", None, ["late_fee"]),
        ("ceiling", "leaves the last day of grace free", ["late_fee"]),
    ],
    "late_fee/leaky.jsonl": [("giveaway", "leaves the last day of grace free", ["late_fee"])],
}
# The embedded judge, whose votes the corpus holds, cannot rate style.
UNCOVERED = {"health": [("is clear", ["pass"])]}
DUMPS = sorted(
    {
        path.relative_to(CORPORA).as_posix()
        for path in CORPORA.glob("*/*.jsonl")
        if path.stem not in ("votes", "tasks")
    }
    | PLANTED.keys()
)


def replay(corpus):
    votes = corpus / "votes.jsonl"
    return ("--replay", votes) if votes.exists() else NO_VOTES


def findings(corpus, *dumps):
    done = command("audit", corpus, *dumps, *replay(corpus), "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["stale_waivers"]) == (bool(report["findings"]), [])
    return [(finding["code"], finding["check"], sorted(finding["tasks"])) for finding in report["findings"]]


@pytest.mark.parametrize("name", NAMES)
def test_examples_pass_and_try_every_check_both_ways(name):
    done = command("test", CORPORA / name, *replay(CORPORA / name), "--json")
    uncovered = [(each["check"], each["never"]) for each in json.loads(done.stdout)["uncovered"]]
    assert (done.exit_code, uncovered) == (0, UNCOVERED.get(name, [])), done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_no_rubric_has_a_finding_of_its_own(name):
    assert findings(CORPORA / name) == []


@pytest.mark.parametrize("dump", DUMPS)
def test_the_audit_finds_exactly_what_was_planted(dump):
    assert findings((CORPORA / dump).parent, CORPORA / dump) == PLANTED.get(dump, [])


def test_the_gates_votes_answer_every_question_of_the_audit():
    corpus = CORPORA / "gates"
    report = json.loads(command("audit", corpus, corpus / "broken.jsonl", *replay(corpus), "--json").stdout)
    assert [gap["message"] for gap in report["not_checked"]] == [
        "the prompts were searched only for words from the negative checks; "
        "a chat `--judge` would read them in full"
    ]


@pytest.mark.parametrize("name", ["gates", "late_fee"])
def test_no_damage_goes_unnoticed(name):
    mutants = json.loads(command("test", CORPORA / name, "--mutate", "--json").stdout)["mutants"]
    assert {mutant["status"] for mutant in mutants} == {"noticed"}


@pytest.mark.parametrize("dump", ["gates/mended.jsonl", "late_fee/runs.jsonl"])
def test_the_prompts_hold_the_rubric_s_own_brief(dump):
    checks = rubric.load((CORPORA / dump).parent)
    for row in read_jsonl(CORPORA / dump):
        assert checks.brief(row["task_id"], task=row["task"]) in row["messages"][1]["content"]


def test_the_late_fee_arms_are_a_ceiling(tmp_path):
    corpus, results = CORPORA / "late_fee", tmp_path / "results.jsonl"
    command("score", corpus, corpus / "runs.jsonl", "--out", results)
    done = command("compare", "plain", "checklist", "--in", results, "--by", "meta.arm")
    assert "so close to the maximum that no difference could have been significant" in done.stdout


@needs_shared
def test_an_idle_agent_passes_the_tau_bench_tasks_that_need_no_write_and_no_output():
    reads = ("get_", "search_", "list_", "calculate", "think", "transfer_")
    tasks = {
        str(row["task_id"]): row["info"]["task"]
        for row in json.loads((DATA / "tau_bench" / "gpt-4o-airline.json").read_bytes())
    }
    idle = [
        task_id
        for task_id, task in tasks.items()
        if not task["outputs"] and all(action["name"].startswith(reads) for action in task["actions"])
    ]
    assert (len(idle), len(tasks)) == (19, 50)
    first, *others = findings(CORPORA / "tau_bench", DATA / "tau_bench")
    assert first == ("idle_passes", None, sorted(idle))
    # The retail tools, which no airline episode can call.
    assert {code for code, _, _ in others} == {"dead_path"}
