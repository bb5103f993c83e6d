"""Nothing is explained unless results are written, and no check is evaluated twice for a live judge."""

import json
import math
import pickle

import pytest

from rubric.evaluation.explain import Explainer
from rubric.evaluation.rulebook import Rulebook
from rubric.integrations.trl import rubric_reward
from rubric.results.writing import encode_result
from rubric.scoring.grading import Grader
from rubric.support import jsontext
from rubric.transcripts.dumps import episode_from_dict
from tests.analysis.builders import run
from tests.grading import RuleJudge, call, checked, episode, reply, user
from tests.helpers import ROOT, cli, write_jsonl
from tests.scripted_server import Reply, ScriptedServer, vote

RUBRIC = """rubric "r" {
  required "looks": exists(calls where .name == "find")
  required "polite": field_semantic_match(final.text, task.polite)
  for word in ["done", "sorry"] { scored f"says {word}": field_contains(replies.text, word) }
  scored "share": count(calls) / 4
  scored "rude" weight -1: field_semantic_match(final.text, "fail if rude")
  diagnostic "fact": task.absent == 1
  pass if score >= 0.3
}"""
COUNTED = """
import rubric

@rubric.condition
def counted(text: str) -> bool:
    with open("calls.txt", "a") as log:
        log.write(text + "\\n")
    return True
"""


@pytest.mark.parametrize("skip_failed", [False, True])
@pytest.mark.parametrize("polite", ["pass", "fail", "error"])
@pytest.mark.parametrize("tool", ["find", "guess"])
def test_a_grading_that_changes_process_gives_the_same_result(skip_failed, polite, tool):
    def result(send):
        worker, main = (Grader(Rulebook(checked(RUBRIC)), skip_failed=skip_failed) for _ in range(2))
        grading = worker.start(
            episode_from_dict(episode(call(tool), reply("Done."), task={"polite": polite}))
        )
        if send and grading.waiting:
            grading = main.resume(pickle.loads(pickle.dumps(grading)))
        grading.recall(RuleJudge())
        return encode_result(grading.result())

    assert result(send=True) == result(send=False)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_live_judge_does_not_make_other_checks_run_twice(tmp_path, jobs):
    body = 'required "a": counted(final.text) required "b": field_semantic_match(final.text, "is polite")'
    (tmp_path / "r.rubric").write_text(f'rubric "r" {{ {body} }}')
    (tmp_path / "plugin.py").write_text(COUNTED)
    write_jsonl(tmp_path / "runs.jsonl", [episode(reply(text), id=text) for text in "xyz"])
    with ScriptedServer(lambda _: vote("pass")) as server:
        flags = ["--plugin", "plugin.py", "--jobs", jobs, "--out", "out.jsonl", "--json", *server.flags]
        done = cli("score", "r.rubric", "runs.jsonl", *flags, cwd=tmp_path)
    assert json.loads(done.stdout)["passed"] == 3
    assert sorted((tmp_path / "calls.txt").read_text().split()) == ["x", "y", "z"]


@pytest.mark.parametrize("name", ["incident", "health"])
def test_the_summary_is_the_same_with_nothing_explained(tmp_path, monkeypatch, name):
    corpus = ROOT / "corpora" / name
    command = ["score", corpus, corpus / "runs.jsonl", "--replay", corpus / "votes.jsonl", "--json"]
    written = run(*command, "--out", tmp_path / "out.jsonl").json
    monkeypatch.delattr(Explainer, "why_partial")
    assert written["failed"] and run(*command).json == written


def test_a_reward_explains_no_failure(tmp_path, monkeypatch):
    (tmp_path / "r.rubric").write_text('rubric "r" { required "a": field_contains(replies.text, "Paris") }')
    monkeypatch.delattr(Explainer, "why_partial")
    assert rubric_reward(tmp_path / "r.rubric")(["?", "?"], ["Paris", "Lyon"]) == [1, 0]


def test_an_error_is_explained_without_its_secret_where_no_result_is_written(tmp_path):
    secret = "c0rrect-h0rse-battery"
    check = 'diagnostic "d": field_semantic_match(final.text, "is polite")'
    (tmp_path / "r.rubric").write_text(f'rubric "r" {{ required "a": exists(replies) {check} }}')
    dump = write_jsonl(
        tmp_path / "runs.jsonl", [episode(user(f"PASSWORD={secret}"), reply(f"Used {secret}."))]
    )
    with ScriptedServer(lambda _: Reply("no verdict")) as server:
        done = cli("score", tmp_path / "r.rubric", dump, *server.flags, "--votes", 1)
    assert "Used [redacted]" in done.stderr and secret not in done.stdout + done.stderr


def test_the_fast_copy_of_plain_data_changes_no_other_value():
    assert jsontext.plain({1: (2, 3), "a": {None: True}}) == {"1": [2, 3], "a": {"null": True}}
    assert math.isnan(jsontext.plain({"a": [math.nan]})["a"][0])
    data = {"a": [1, 2.0, 10**30, "\ud800"]}
    assert repr(jsontext.plain(data)) == repr(data) and jsontext.plain(data)["a"] is not data["a"]
