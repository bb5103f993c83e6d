import asyncio
import copy
import datetime
import json

import pytest

import rubric
from tests.grading import call, episode, reply
from tests.helpers import ROOT, cli, read_jsonl, write_jsonl
from tests.scripted_server import MODEL, Reply, ScriptedServer, vote

INCIDENT = ROOT / "corpora/incident"
PLUGIN = '''
import rubric

@rubric.condition
def longer_than(text, size, *, slack=0):
    """More than `size` characters."""
    return {"unsure": None, "odd": "yes"}.get(text, len(text) + slack > size)

@rubric.condition
def empties(things):
    things.clear()
    return True
'''


def load(folder, body, **options):
    (folder / "r.rubric").write_text(f'rubric "r" {{ {body} }}')
    return rubric.load(folder / "r.rubric", **options)


def test_the_public_names():
    assert rubric.__all__ == [
        "CheckResult",
        "Judge",
        "JudgeQuestion",
        "Project",
        "Result",
        "Results",
        "Rubric",
        "RubricError",
        "compare",
        "condition",
        "diff",
        "load",
        "loads",
        "read",
        "read_results",
        "reader",
    ]
    assert all(getattr(rubric, name).__name__ == name for name in rubric.__all__)


def test_python_gives_the_command_lines_results():
    done = cli("score", INCIDENT, INCIDENT / "runs.jsonl", "--replay", INCIDENT / "votes.jsonl", "--out", "-")
    expected = [json.loads(line) | {"source": "<python>"} for line in done.stdout.splitlines()]
    rubrics, judge = rubric.load(str(INCIDENT)), rubric.Judge(replay=INCIDENT / "votes.jsonl")
    runs = read_jsonl(INCIDENT / "runs.jsonl")
    untouched = copy.deepcopy(runs)

    async def together():
        return await asyncio.gather(*(rubrics.ascore(run, judge=judge) for run in runs))

    assert [rubrics.score(run, judge=judge).to_dict() for run in runs] == expected
    assert [result.to_dict() for result in asyncio.run(together())] == expected
    assert runs == untouched


def test_a_live_judge_records_and_works_inside_a_running_loop(tmp_path):
    rubrics = load(tmp_path, 'required "c": field_semantic_match(replies.text, "is kind")')
    with ScriptedServer(lambda _: vote("pass")) as server:

        async def notebook_cell():
            with rubric.Judge(MODEL, api_base=server.url, record=tmp_path / "votes.jsonl") as judge:
                return rubrics.score(episode(reply("hello")), judge=judge)

        live = asyncio.run(notebook_cell())
    assert (live.passed, server.count) == (True, 2)
    assert rubrics.score(episode(reply("hello")), judge=rubric.Judge(replay=tmp_path / "votes.jsonl")) == live


def test_a_judge_that_stopped_tries_again_on_a_later_call(tmp_path):
    rubrics = load(tmp_path, 'required "c": not field_semantic_match(replies.text, "is rude")')
    replies = [Reply(status=401)]
    with ScriptedServer(lambda _: replies[-1]) as server, rubric.Judge(MODEL, api_base=server.url) as judge:
        assert rubrics.score(episode(reply("hello")), judge).status == "error"
        replies.append(vote("fail"))
        assert rubrics.score(episode(reply("hello")), judge).status == "pass"


def test_python_data_is_read_as_its_json(tmp_path):
    rubrics = load(
        tmp_path, 'required "c": task.pair == [1, 2] and task.by_id["7"] and task.day == "2026-01-02"'
    )
    assert rubrics.score(
        episode(reply("x"), task={"pair": (1, 2), "by_id": {7: True}, "day": datetime.date(2026, 1, 2)})
    ).passed
    assert rubrics.score({"messages": 3}).code == "unreadable_row"
    for wrong in ([], episode(task={"x": object()})):
        with pytest.raises(rubric.RubricError):
            rubrics.score(wrong)


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    return tmp_path / "mine.py"


@pytest.mark.parametrize(
    ("expression", "text", "statuses"),
    [
        ("longer_than(final.text, 3)", "four", ["pass", "fail"]),
        ("longer_than(final.text, 3, slack=-1)", "four", ["fail", "pass"]),
        ("longer_than(final.text, 3)", "unsure", ["fail", "fail"]),
        ("longer_than(final.text, 3)", "odd", ["error", "error"]),
        ('longer_than(final.text, "3")', "raises", ["error", "error"]),
        ("empties(calls)", "an unreadable call", ["error", "error"]),
        ("empties(task.xs) and count(task.xs) == 1", "x", ["pass", "fail"]),
    ],
)
def test_a_plugins_condition_fails_closed(tmp_path, plugin, expression, text, statuses):
    rubrics = load(tmp_path, f'required "a": {expression} required "b": not ({expression})', plugins=[plugin])
    result = rubrics.score(episode(call("t", "{broken"), reply(text), task={"xs": [1]}))
    assert [check.status for check in result.checks] == statuses


def test_one_plugin_needs_no_list(tmp_path, plugin):
    rubrics = load(tmp_path, 'required "a": longer_than(final.text, 1)', plugins=str(plugin))
    assert rubrics.score(episode(reply("long"))).status == "pass"


def test_a_number_is_no_judge(tmp_path):
    rubrics = load(tmp_path, 'required "a": field_semantic_match(final.text, "greets")')
    with pytest.raises(rubric.RubricError, match="`judge` cannot be `int`"):
        rubrics.score(episode(reply("hi")), judge=3)


@pytest.mark.parametrize("command", ["score", "audit"])
def test_a_plugin_file_is_run_once(tmp_path, plugin, command):
    plugin.write_text(PLUGIN + "print('plugin loaded')")
    (tmp_path / "r.rubric").write_text('rubric "r" { required "c": longer_than(final.text, 3) }')
    write_jsonl(tmp_path / "runs.jsonl", [episode(reply("four"))])
    done = cli(command, "r.rubric", "runs.jsonl", "--plugin", plugin, cwd=tmp_path)
    assert done.stdout.count("plugin loaded") == 1


def test_a_plugin_runs_only_when_named(tmp_path, plugin):
    (tmp_path / "r.rubric").write_text('rubric "r" { required "c": longer_than(final.text, 3) }')
    write_jsonl(tmp_path / "runs.jsonl", [episode(reply("four"))])

    def score(*flags):
        return cli("score", "r.rubric", "runs.jsonl", "--out", "-", *flags, cwd=tmp_path)

    assert "unknown function `longer_than`" in score().stderr
    first = json.loads(score("--plugin", plugin, "--jobs", "2").stdout)
    plugin.write_text(PLUGIN.replace("> size", "< size"))
    second = json.loads(score("--plugin", plugin).stdout)
    assert (first["status"], second["status"]) == ("pass", "fail")
    assert first["rubric_hash"] != second["rubric_hash"]
    plugin.write_text("1 / 0")
    assert "failed to load: ZeroDivisionError" in score("--plugin", plugin).stderr
