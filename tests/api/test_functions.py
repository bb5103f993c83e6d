"""Plain functions as plugins and as a judge."""

import asyncio
import pickle
import subprocess
import sys
import threading
from types import ModuleType

import numpy
import pytest

import rubric
from tests.grading import episode, reply, user
from tests.helpers import ROOT, read_jsonl, write_jsonl

BOTH_WAYS = """rubric "r" {
  required "is": field_semantic_match(final.text, "is kind")
  required "is not": not field_semantic_match(final.text, "is kind")
}"""
KIND = 'rubric "r" { required "c": field_semantic_match(final.text, "is kind") }'
HELLO = episode(reply("hello"))


def statuses(result):
    return [check.status for check in result.checks]


def cell(source, namespace=None):
    """Run code as a notebook does: with no file behind it."""
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(compile(source, "<cell>", "exec"), namespace)
    return namespace


def test_functions_are_plugins():
    def short(text, *, most=5):
        return len(text) <= most

    @rubric.condition
    def words(text) -> int:
        return len(text.split())

    text = 'rubric "r" { required "a": short(final.text) required "b": words(final.text) == 2 }'
    assert statuses(rubric.loads(text, [short, words]).score(HELLO)) == ["pass", "fail"]
    named = {"short": lambda text: 1 / 0, "words": lambda text: 2}
    assert statuses(rubric.loads(text, named).score(HELLO)) == ["error", "pass"]
    with pytest.raises(rubric.RubricError, match="name functions in a dict"):
        rubric.loads(text, lambda text: True)


def test_a_function_given_to_read_is_a_reader(tmp_path):
    def ticket(row):
        return {"id": row["no"], "messages": reply(row["resolution"])}

    dump = write_jsonl(tmp_path / "tickets.jsonl", [{"no": "7", "resolution": "done"}, {"no": "8"}])
    good, bad = rubric.read(dump, plugins=ticket)
    assert good["messages"] == reply("done") and "raised KeyError" in bad["unreadable"]


NOTEBOOK = """
import functools, re
WORDS, PATTERN = {"hello", "hi"}, re.compile("x")
class Settings:
    def __init__(self): self.most = 9
    def allows(self, text): return len(text) < self.most
settings = Settings()
@functools.cache
def known(text): return any(text == word for word in WORDS) and not PATTERN.search(text)
def greets(text, strict=True): return (known(text) or not strict) and settings.allows(text)
def judge(question): return greets(question.text)
"""
EDITS = [
    ("return greets", "return not greets"),
    ('"hello"', '"howdy"'),
    ('"x"', '"h"'),
    ("most = 9", "most = 2"),
    ("< self", "> self"),
    ("text == word", "text == word + '!'"),
]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_a_function_or_what_it_names_gets_no_stale_vote(tmp_path, edit):
    rubrics, before = rubric.loads(KIND), cell(NOTEBOOK)
    kept = rubric.Judge(before["judge"], cache=tmp_path)
    assert rubrics.score(HELLO, kept).passed
    same = rubric.Judge(cell("text = 'not what the judge reads'\n" + NOTEBOOK)["judge"], cache=tmp_path)
    assert rubrics.score(HELLO, same).passed and (same.usage.calls, same.usage.cache_hits) == (0, 1)
    edited = cell(NOTEBOOK.replace(*edit), before)
    assert not rubrics.score(HELLO, rubric.Judge(edited["judge"], cache=tmp_path)).passed
    if edit != EDITS[0]:
        assert not rubrics.score(HELLO, kept).passed


def test_an_edit_to_a_module_that_the_function_calls_gets_no_stale_vote(tmp_path):
    helpers = ModuleType("my_helpers")
    judge = cell("def judge(question): return helpers.decide()", {"helpers": helpers})["judge"]
    for verdict in (True, False):
        cell(f"def decide(): return {verdict}", vars(helpers))
        assert rubric.loads(KIND).score(HELLO, rubric.Judge(judge, cache=tmp_path)).passed is verdict


def test_the_rubric_hash_follows_a_plugins_code():
    def hash_of(source):
        text = 'rubric "r" { required "c": greets(final.text) }'
        return rubric.loads(text, cell(source)["greets"]).score(HELLO).rubric_hash

    assert hash_of(NOTEBOOK) == hash_of("\n" + NOTEBOOK) != hash_of(NOTEBOOK.replace("=True", "=False"))


def test_by_default_no_vote_outlives_what_a_hash_cannot_see(tmp_path):
    def judge(question):
        return (tmp_path / "answer").exists()

    rubrics = rubric.loads(KIND)
    assert not rubrics.score(HELLO, judge).passed and not rubrics.score(HELLO, rubric.Judge(judge)).passed
    (tmp_path / "answer").touch()
    assert rubrics.score(HELLO, judge).passed and rubrics.score(HELLO, rubric.Judge(judge)).passed


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        *((each, ["pass", "fail"]) for each in (True, numpy.True_, (True, "why"))),
        *((each, ["fail", "pass"]) for each in (False, (False, "why"))),
        *(
            (each, ["error"] * 2)
            for each in ("fail", "pass", None, 1, 0.9, (), [True], (True, 3), ("fail", "why"))
        ),
        *(
            (each, ["error"] * 2)
            for each in (ValueError("bad"), StopIteration(), SystemExit(), (True, "", "made up"))
        ),
    ],
    ids=repr,
)
def test_only_a_clear_verdict_counts(returned, expected, is_async):
    def judge(question):
        if isinstance(returned, BaseException):
            raise returned
        return returned

    async def async_judge(question):
        await asyncio.sleep(0)
        return judge(question)

    assert statuses(rubric.loads(BOTH_WAYS).score(HELLO, async_judge if is_async else judge)) == expected


def test_a_function_sees_the_question_and_gives_its_reason():
    rubrics = rubric.loads(
        'rubric "r" { required "c": field_semantic_match(effects.sent.text, f"has {task.id}", context=user) }'
    )
    row = episode(
        user("Go."),
        task={"id": "A-1"},
        effects={"sent": [{"text": "one", "to": "ops"}, {"text": "two"}]},
    )

    def judge(q):
        return False, repr((q.criterion, q.text, q.evidence[0].fields, q.context[0].text, q.levels))

    assert rubrics.score(row, judge).checks[0].judgements[0].votes[0].reason == repr(
        ("has A-1", "one\n\ntwo", {"to": "ops"}, "Go.", ())
    )


def test_quotes_and_levels():
    rubrics = rubric.loads(KIND.replace('kind"', 'kind", quote=true'))
    assert rubrics.score(HELLO, lambda _: True).checks[0].code == "bad_quote"
    assert rubrics.score(HELLO, lambda question: (True, "it greets", question.text)).passed
    rubrics = rubric.loads('rubric "r" { required "c": field_semantic_score(final.text, "is kind") == 0.5 }')
    answers = ["partly", "Yes", "maybe", 1, True]
    assert [rubrics.score(HELLO, lambda _, each=each: each).status for each in answers] == [
        "pass",
        "fail",
        *["error"] * 3,
    ]


def test_votes_record_and_replay(tmp_path, caplog):
    answers, votes = iter([True, False, True]), tmp_path / "votes.jsonl"
    judge = rubric.Judge(lambda _: next(answers), votes=3, record=votes, concurrency=1)
    live = rubric.loads(KIND).score_many([HELLO], judge)
    assert [vote.verdict for vote in live[0].checks[0].judgements[0].votes] == ["pass", "fail", "pass"]
    assert (judge.usage.calls, judge.usage.cost) == (3, None)
    assert rubric.loads(KIND).score_many([HELLO], rubric.Judge(replay=votes)) == live
    assert read_jsonl(votes)[0]["settings"]["kind"] == "function"
    with pytest.raises(rubric.RubricError, match="another judge"):
        rubric.Judge(lambda _: False, record=votes, replay=votes)
    edited = rubric.loads(KIND).score_many([HELLO], rubric.Judge(lambda _: False, record=votes))
    assert rubric.loads(KIND).score_many([HELLO], rubric.Judge(replay=votes)) == edited != live


def test_a_blocking_function_is_called_concurrently():
    barrier = threading.Barrier(12, timeout=20)
    judge = rubric.Judge(lambda _: barrier.wait() >= 0, concurrency=12)
    results = rubric.loads(KIND).score_many([episode(reply(f"hello {n}")) for n in range(12)], judge)
    assert all(result.passed for result in results)


def test_a_judge_that_cannot_work_is_refused():
    with pytest.raises(rubric.RubricError, match="must take one argument"):
        rubric.Judge(lambda criterion, text: True)
    with pytest.raises(rubric.RubricError, match="`max_cost` cannot be used"):
        rubric.Judge(lambda _: True, max_cost=1)
    with pytest.raises(rubric.RubricError, match="`max_calls` cannot be sent"):
        pickle.dumps(rubric.Judge(lambda _: True, max_calls=0))


def test_a_rubric_and_a_judge_work_in_a_new_process():
    names = cell(NOTEBOOK.replace("@functools.cache", ""))
    rubrics = rubric.loads(
        KIND + 'rubric "s" { required "d": greets(final.text) }', names["greets"], skip_failed=True
    )
    judge, rows = rubric.Judge(names["judge"]), [HELLO, episode(reply("go away"))]
    here = rubrics.score_many(rows, judge)
    assert [result.passed for result in here] == [True, False] and rubrics.score(HELLO, names["judge"]).passed
    worker = (
        "import pickle, sys; rubrics, rows, judge = pickle.load(sys.stdin.buffer); "
        "pickle.dump(rubrics.score_many(rows, judge), sys.stdout.buffer)"
    )
    sent = pickle.dumps((rubrics, rows, judge))
    done = subprocess.run(
        [sys.executable, "-c", worker], input=sent, stdout=subprocess.PIPE, cwd=ROOT, check=True
    )
    assert pickle.loads(done.stdout) == here
