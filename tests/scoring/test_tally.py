import pickle

from rubric.scoring.run_summary_text import fault_lines, summary_tables, total_line
from rubric.scoring.tally import RunTally
from rubric.transcripts.dumps import episode_from_dict
from tests.grading import call, episode, grader_for, reply
from tests.helpers import ROOT, cli, write_jsonl

RUBRIC = """rubric "r" {
  required "calls": exists(calls)
  scored "talks" weight -0.5: exists(replies)
}"""
ROWS = [
    episode(reply("No."), model="a"),
    episode(call("find"), model="b"),
    episode(call("find"), reply("Done."), model="a"),
    {"id": "broken", "model": "a"},
]


def summary_from_one_worker_per_row():
    grader, total = grader_for(RUBRIC), RunTally()
    for position, row in enumerate(ROWS):
        tally = RunTally()
        tally.add(grader.start(episode_from_dict(row)).result(), 0)
        total.merge(pickle.loads(pickle.dumps(tally)), position)
    return total.summary()


def test_the_counts_of_workers_add_up():
    summary = summary_from_one_worker_per_row()
    assert [(row["model"], row["episodes"], row["mean_score"]) for row in summary["models"]] == [
        ("b", 1, 1.0),
        ("a", 3, 0.5 / 3),
    ]
    assert [(row["at"], row["role"], row["applied"], row["passed"]) for row in summary["checks"]] == [
        ("test.rubric:2", "required", 3, 2),
        ("test.rubric:3", "penalty", 3, 2),
    ]


def test_the_summary_as_text():
    summary = summary_from_one_worker_per_row()
    assert total_line(summary) == "4 episodes: 2 pass (50.0%), 1 fail, 1 error"
    assert summary_tables(summary).splitlines()[2].split() == [
        "a",
        "3",
        "1",
        "1",
        "1",
        "33.3–66.7%",
        "0.167",
        "0.000",
    ]
    [fault] = fault_lines(summary)
    assert fault.startswith(
        "1 error of kind `unreadable_row`, such as episode `broken` (read from <python>): the row"
    )


def test_a_warning_names_the_episode_that_explain_opens_and_the_missing_flag(tmp_path):
    (tmp_path / "a.csv").write_text("qid,text\nq1,yes\nq2,no\n")
    (tmp_path / "tasks.csv").write_text("task_id,word\nq1,yes\nq2,yes\n")
    (tmp_path / "r.rubric").write_text('rubric "r" { required "c": field_contains(replies.text, task.word) }')
    score = ("score", "r.rubric", "a.csv", "--map", "reply=text", "--out", "out.jsonl")
    warnings = cli(*score, cwd=tmp_path).stderr
    assert "such as episode `a.csv:1` (read from a.csv:2), r.rubric:1: `task.word` is missing" in warnings
    assert "= help: task facts that are not in the dump must be in a `--tasks` file" in warnings
    assert "`--map task_id=COLUMN`" in cli(*score, "--tasks", "tasks.csv", cwd=tmp_path).stderr
    assert "warning" not in cli(*score, "--tasks", "tasks.csv", "--map", "task_id=qid", cwd=tmp_path).stderr


def test_the_warning_for_a_missing_vote_says_how_to_top_up(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [episode(reply("No."))])
    (tmp_path / "r.rubric").write_text(
        'rubric "r" { required "c": field_semantic_match(replies.text, "Is kind.") }'
    )
    votes = ROOT / "corpora/health/votes.jsonl"
    warning = cli("score", "r.rubric", "a.jsonl", "--replay", votes, cwd=tmp_path).stderr
    assert "does not have this question\n  = help: to top up" in warning and "closest" not in warning
