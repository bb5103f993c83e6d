"""`rubric explain`: what it shows of one episode, and which episodes it shows."""

import json
import re

import pytest

import rubric
from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import command
from tests.grading import episode, reply
from tests.helpers import read_jsonl, write_jsonl

RUBRIC = """rubric "r" {
  required "is done": episode.state.done
  for word in ["hi", "bye"] { scored f"says {word}": field_contains(replies.text, word) }
  scored "is rude" weight -1: field_contains(replies.text, "fool")
  diagnostic "is short?": episode.state.length < 3
  pass if score >= 0
}"""


def run(name, model="a", text="hi, bye", done=True, length=1):
    return episode(reply(text), id=name, model=model, state={"done": done, "length": length})


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    (folder / "r.rubric").write_text(RUBRIC)
    runs = [
        run("e1"),
        run("e10", text="hi, fool"),
        run("e10", "b", done=False),
        run("unknown-length", "c", length="long"),
        episode(id="silent", model="b"),
        *(run(f"many-{n}", "b", text="hi", done=False) for n in range(12)),
    ]
    dump = write_jsonl(folder / "runs.jsonl", runs)
    command("score", folder / "r.rubric", dump, "--out", folder / "results.jsonl")
    return folder / "results.jsonl"


@pytest.fixture
def explain(results):
    return lambda *words: command("explain", results, *words)


def shown(done):
    return re.findall(r"^\w+: episode `(.*)`, score", done.stdout, re.MULTILINE)


def test_what_went_wrong_is_in_full_and_each_pass_is_a_line(explain, results):
    text = explain("e10", "--model", "a").stdout
    assert re.findall(r"^(.*) in episode", text, re.MULTILINE) == [
        'fail: scored "says bye"',
        'charged: penalty "is rude"',
    ]
    assert 'pass: required "is done" at r.rubric:2\npass: scored "says hi" at r.rubric:3\n' in text
    assert 'error: diagnostic "is short?" in episode' in explain("unknown").stdout
    assert 'avoided: penalty "is rude" at' in explain("e1").stdout
    in_full = explain("e10", "--model", "a", "--all").stdout
    assert in_full.count("in episode `e10`") == 6
    result = rubric.Result(**read_jsonl(results)[1])
    assert (result.explain(), result.explain(all=True)) == (text.strip(), in_full.strip())


def test_an_id_may_be_a_unique_start(explain, results):
    assert shown(explain("e1")) == ["e1"]
    assert shown(explain("sil")) == ["silent"]
    assert shown(explain("e", "--model", "b")) == ["e10"]
    repeated = explain("e10")
    assert (shown(repeated), "2 results have this id" in repeated.stderr) == (["e10", "e10"], True)
    as_json = explain("sil", "--json")
    assert (json.loads(as_json.stdout), "`silent`" in as_json.stderr) == (read_jsonl(results)[4], True)


def test_a_task_id_shows_the_tasks_episodes(results, tmp_path):
    rows = [row | {"task_id": "air/3"} for row in read_jsonl(results)[:2]] + read_jsonl(results)[3:]
    assert shown(command("explain", write_jsonl(tmp_path / "tasks.jsonl", rows), "air/3")) == ["e1", "e10"]


def test_without_an_id_the_first_failures_are_shown_and_all_are_counted(explain):
    done = explain()
    assert shown(done) == ["e10", "silent", *(f"many-{n}" for n in range(8))]
    assert "checks not shown: 4 pass, 1 avoided" in done.stdout
    assert "in episode `silent`" not in done.stdout
    assert "14 of 17 episodes did not pass (13 fail, 1 empty); showing the first 10" in done.stdout
    assert '14 of them did not pass "is done"' in done.stdout and "`--limit N`" in done.stdout
    for flags, count in ((["--limit", 2], 2), (["--limit", 0], 14), (["--all"], 14)):
        assert len(shown(explain(*flags))) == count


def test_it_says_so_when_nothing_failed(explain):
    assert explain("--model", "a").stdout == "nothing to explain: 2 of 2 episodes passed\n"
    assert "passed wherever it applied" in explain("--model", "a", "--check", "says hi").stdout
    assert "1 episode passed with a check in error" in explain("--model", "c").stdout


@pytest.mark.parametrize("name", ["says {word}", "says bye", "says *", "r: says {word}"])
def test_a_check_is_shown_even_in_an_episode_that_passed(explain, name):
    done = explain("--check", name, "--model", "a")
    assert (shown(done), 'fail: scored "says bye"' in done.stdout) == (["e10"], True)
    assert "is rude" not in done.stdout and "did not pass in 1 of the 2 episodes" in done.stdout


def test_a_penalty_did_not_pass_where_it_was_charged(explain):
    assert shown(explain("--check", "is rude")) == ["e10", "silent"]
    assert 'avoided: penalty "is rude" in episode' in explain("e1", "--check", "is rude").stdout


def test_json_without_an_id_is_a_results_file_that_is_cut_only_on_request(explain, results):
    done = explain("--json")
    failed = [row for row in read_jsonl(results) if row["status"] != "pass"]
    assert list(map(json.loads, done.stdout.splitlines())) == failed
    cut = explain("--json", "--limit", 1)
    assert (json.loads(cut.stdout), "showing the first 1" in cut.stderr) == (failed[0], True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["many"], "(?s)12 episode ids start with `many`.*`many-4` and 7 more"),
        (["silnt"], "did you mean `silent`"),
        ([""], "there is no episode"),
        (["e1", "--model", "b", "--check", "is dne"], "did you mean `is done`"),
        (["--check", "is dne"], "did you mean `is done`"),
        (["--check", "is done", "--check", "other"], "no check matches `other`"),
        (["--model", "d"], "expected one of `a`, `b`, `c`"),
        (["silent", "--model", "a"], "for the model `a`"),
    ],
)
def test_a_name_that_selects_nothing_is_an_error(explain, words, message):
    with pytest.raises(RubricError, match=message):
        explain(*words)


def test_an_empty_file_is_not_reported_as_free_of_failures(tmp_path):
    with pytest.raises(RubricError, match="contains no results"):
        command("explain", write_jsonl(tmp_path / "results.jsonl", []))
