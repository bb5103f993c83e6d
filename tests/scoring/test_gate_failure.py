"""A failed gate names the episodes behind it, and prints a command that shows them."""

import asyncio
import pickle
import shlex
from pathlib import Path

import pytest

from rubric.judging.options import JudgeOptions
from rubric.scoring.gates import CheckGate, Gates
from rubric.scoring.job import open_job
from rubric.scoring.run import Run
from rubric.scoring.tally import RunTally
from rubric.transcripts.dumps import episode_from_dict
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from tests.authoring.audit.helpers import command
from tests.grading import episode, grader_for, reply
from tests.helpers import ROOT, read_jsonl, write_jsonl

RUBRIC = """rubric "r" {
  required "done": episode.state.done
  scored "share?" weight 9: episode.state.share
  diagnostic "shares": episode.state.share < 1
  for n in [1, 2] { diagnostic "rude": episode.state.done }
}"""
GATES = ("--fail-under", 1, "--fail-under-score", 0.99, "--fail-under-check", "share?=1")


def run(name, done=True, share=1, model="m"):
    return episode(reply("Hi."), id=name, model=model, state={"done": done, "share": share})


RUNS = [run("a"), run("b", False), run("c", share=0.5), *(run(name, False, 0.7) for name in "defg")]


@pytest.fixture
def grade(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.rubric").write_text(RUBRIC)
    return lambda runs, *flags, name="score": command(
        name, "r.rubric", write_jsonl(Path("runs.jsonl"), runs), *flags
    )


def follow(done):
    """What each printed command prints."""
    commands = [shlex.split(line) for line in done.stderr.splitlines() if line.startswith("      rubric ")]
    return [command(*words[1:]).stdout for words in commands]


@pytest.mark.parametrize("name", ["score", "audit"])
def test_each_gate_names_its_own_episodes(grade, name):
    done = grade(RUNS, *GATES, "--out", "my results.jsonl", name=name)
    assert done.exit_code == 1
    assert done.stderr[done.stderr.index("gate failed") :].splitlines() == [
        "gate failed: the pass rate, 0.2857, is under 1",
        "  = first episodes that did not pass: `b`, `d`, `e`",
        "  = help: to see why, run",
        "      rubric explain 'my results.jsonl'",
        "gate failed: the mean score, 0.71, is under 0.99",
        "  = lowest scores: `c` (0.55), `d` (0.63), `e` (0.63)",
        "  = help: to see why, run",
        *(f"      rubric explain 'my results.jsonl' {name}" for name in "cde"),
        "gate failed: the mean credit of `share?`, 0.7571, is under 1",
        "  = first episodes that did not pass it: `c`, `d`, `e`",
        "  = help: to see why, run",
        "      rubric explain 'my results.jsonl' --check 'share[?]'",
    ]
    for names, text in zip(["bde", "c", "d", "e", "cde"], follow(done), strict=True):
        assert all(f"episode `{name}`, score" in text for name in names) and "`a`" not in text


@pytest.mark.parametrize("flags", [[], ["--out", "-"]])
def test_without_a_results_file_it_says_to_write_one(grade, flags):
    assert "add `--out results.jsonl`, then run" in grade(RUNS, "--fail-under", 1, *flags).stderr


def test_errors_outrank_a_gate_but_do_not_hide_it(grade):
    done = grade([run("a"), {"id": "broken"}], "--fail-under", 1)
    assert (done.exit_code, "did not pass: `broken`" in done.stderr) == (3, True)


@pytest.mark.parametrize("name", ["score", "audit"])
def test_a_gate_on_a_check_does_not_pass_over_an_unreadable_row(grade, name):
    Path("r.rubric").write_text('rubric "r" { required "done": episode.state.done }')
    assert grade([run("a")], "--fail-under-check", "done=1", name=name).exit_code == 0
    assert grade([run("a"), {"id": "broken"}], "--fail-under-check", "done=1", name=name).exit_code == 3


@pytest.mark.parametrize(
    "name", ["-x", "--all", "it's $(a) b", "a\nb\x1b[2J\x00", "x" * 300, "sk-" + "a1B2" * 10]
)
def test_the_command_works_for_any_id(grade, name):
    runs = [run(name, model="other"), run(name, share=0, model="-m*"), run(name + "2")]
    done = grade(runs, "--fail-under-score", 1, "--out=-out.jsonl")
    [text] = follow(done)
    assert text.count(", score ") == 1 and "score 0.10" in text
    assert not {"\x1b", "\x00"} & set(done.stderr) and "a1B2" not in done.stderr


def test_a_value_is_not_rounded_up_to_its_minimum(grade):
    done = grade([run("a", share=0.99999)], "--fail-under-check", "share?=1")
    assert "0.99999, is under 1" in done.stderr


@pytest.mark.parametrize("size", [1, 2, 5, 7])
def test_the_episodes_do_not_depend_on_how_the_work_is_divided(size):
    grader, total = grader_for(RUBRIC), RunTally()
    for start in reversed(range(0, len(RUNS), size)):
        tally = RunTally()
        for position, row in reversed(list(enumerate(RUNS[start : start + size]))):
            tally.add(grader.start(episode_from_dict(row)).result(), position)
        total.merge(pickle.loads(pickle.dumps(tally)), start)
    failures = Gates(1, 0.99, (CheckGate("rude", 1),)).failures(total)
    assert ["".join(each.id for each in failure.episodes) for failure in failures] == ["bde", "cde", "bde"]


def test_the_episodes_do_not_depend_on_when_the_judge_answers():
    incident = ROOT / "corpora/incident"
    replaying = open_job(incident, ReadOptions(), JudgeOptions(replay=incident / "votes.jsonl"))

    class SlowAtFirst:
        replaying, concurrency, fingerprint, delay = False, 100, "judge", 0.2

        def recall(self, question):
            return None

        async def decide(self, question):
            self.delay *= 0.9
            await asyncio.sleep(self.delay)
            return replaying.replay_judge.recall(question)

    def failures(job, judge):
        run = Run(job, ReadWarnings())
        episodes = map(episode_from_dict, read_jsonl(incident / "runs.jsonl"))
        run.score(job.batches_of(episodes, ReadWarnings()), judge, len)
        return list(Gates(1, 1, (CheckGate("names the finding", 1),)).failures(run.tally))

    live = open_job(incident, ReadOptions(), JudgeOptions())
    assert failures(live, SlowAtFirst()) == failures(replaying, replaying.replay_judge)
