import json
from xml.etree import ElementTree

import pytest

from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import NO_VOTES, command, write_rubric
from tests.grading import episode, reply, user
from tests.helpers import cli, write_jsonl
from tests.scripted_server import ScriptedServer, vote

GREETS = 'required "greets": field_contains(replies.text, "hello")'


def example(row, expectations, name="e"):
    return f'\nexample "{name}" {{ episode {json.dumps(row)} {expectations} }}\n'


def says(text, **keys):
    return {"messages": reply(text), **keys}


def run(folder, text, *flags):
    done = command("test", write_rubric(folder, text), *flags, "--json")
    return json.loads(done.stdout) | {"exit": done.exit_code}


def test_met_expectations_pass_and_cover_the_check(tmp_path):
    examples = example(says("Hello"), "expect pass") + example(says("Bye"), 'expect "greets" fail', "f")
    report = run(tmp_path, GREETS + examples)
    assert (report["exit"], report["uncovered"]) == (0, [])
    assert [each["status"] for each in report["examples"]] == ["pass", "pass"]


def test_an_unmet_expectation_points_at_its_line_and_explains_the_check(tmp_path):
    done = command("test", write_rubric(tmp_path, GREETS + example(says("Hallo"), "\nexpect pass")))
    assert done.exit_code == 1
    assert "example `e`: expected `pass` for the episode, found `fail`" in done.stdout
    assert "test.rubric:4:1" in done.stdout
    assert '"Hallo" at step 1' in done.stdout


def test_checks_never_seen_to_pass_or_to_fail_are_listed(tmp_path):
    rubric = GREETS + ' scored "acts": exists(calls) if has(task.x) { scored "rare": exists(calls) }'
    examples = example(says("Hello"), "expect pass") + example(
        {"messages": user("Hi")}, "expect fail", "empty"
    )
    report = run(tmp_path, rubric + examples)
    gaps = {gap["check"]: gap["never"] for gap in report["uncovered"]}
    assert (gaps, report["exit"]) == ({"greets": ["fail"], "acts": ["pass"], "rare": ["pass", "fail"]}, 0)


def test_no_example_is_no_pass(tmp_path):
    assert run(tmp_path, GREETS)["exit"] == 1


LOOP = 'for host in task.hosts { required f"names {host}": field_contains(replies.text, host) }'


@pytest.mark.parametrize(
    ("expectation", "problem"),
    [
        ('"names a1" pass', None),
        ('"names b2" fail', None),
        ('"names {host}" fail', None),
        ('"names {host}" pass', "expected `pass` for `names {host}`, found `fail`"),
        ('"names c3" fail', "no check `names c3` applies"),
        ('"names c3" pass', "no check `names c3` applies"),
    ],
)
def test_checks_in_a_loop_by_either_name(tmp_path, expectation, problem):
    row = says("a1", task={"hosts": ["a1", "b2"]})
    [outcome] = run(tmp_path, LOOP + example(row, f"expect {expectation}"))["examples"]
    assert [problem in failure for failure in outcome["failures"]] == [True] * bool(problem)


def test_without_a_task_id_only_its_own_rubric_grades_an_example(tmp_path):
    other = 'rubric "all" { required "acts": exists(calls) }'
    examples = example(says("Hello"), "expect pass") + example(
        says("Hello", task_id="x1"), "expect fail", "f"
    )
    assert run(tmp_path, f'rubric "own" for "x[0-9]" {{ {GREETS} {examples} }} {other}')["exit"] == 0


@pytest.mark.parametrize("status", ["pass", "fail", "error"])
def test_a_task_id_that_its_rubric_does_not_match_is_a_failure(tmp_path, status):
    written = example(says("Hello", task_id="y"), f"expect {status}")
    [outcome] = run(tmp_path, f'rubric "own" for "x*" {{ {GREETS} {written} }}')["examples"]
    assert "no check of rubric `own` applies to task `y`" in outcome["failures"][0]


def test_another_file_in_the_folder_does_not_affect_the_outcome(tmp_path):
    write_rubric(tmp_path, GREETS + example(says("Hello", task_id="x"), "expect pass"))
    (tmp_path / "other.rubric").write_text('rubric "other" { required "acts": exists(calls) }')
    assert command("test", tmp_path).exit_code == 0


def test_a_dump_beside_the_rubric_must_meet_the_expectation_in_every_episode(tmp_path):
    write_jsonl(tmp_path / "runs.jsonl", [episode(reply("Hello"), id="a"), episode(reply("Bye"), id="b")])
    examples = """example "one" { episode "runs.jsonl" id "a" expect pass }
        example "all" { episode "runs.jsonl" expect pass }"""
    one, every = run(tmp_path, GREETS + examples)["examples"]
    assert one["failures"] == []
    assert ["episode `b`" in failure for failure in every["failures"]] == [True]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ('"absent.jsonl"', "absent.jsonl"),
        ('"runs.jsonl" id "ep-2"', "did you mean `ep-1`"),
        ('{"mesages": []}', "this episode cannot be read"),
    ],
)
def test_an_episode_that_cannot_be_loaded_is_a_mistake_in_the_rubric(tmp_path, written, message):
    write_jsonl(tmp_path / "runs.jsonl", [episode(reply("Hello"), id="ep-1")])
    with pytest.raises(RubricError) as raised:
        run(tmp_path, f'{GREETS} example "e" {{ episode {written} expect error }}')
    assert message in str(raised.value)
    assert "test.rubric:2:" in str(raised.value)


def test_facts_are_joined_from_a_tasks_file(tmp_path):
    (tmp_path / "tasks.csv").write_text("task_id,word\nt,hello\n")
    rubric = 'required "c": field_contains(replies.text, task.word)'
    rubric += example(says("Hello", task_id="t"), "expect pass")
    assert run(tmp_path, rubric)["exit"] == 1
    assert run(tmp_path, rubric, "--tasks", tmp_path / "tasks.csv")["exit"] == 0


def test_votes_are_recorded_and_replayed_and_a_missing_one_meets_no_expectation(tmp_path):
    rubric = 'required "c": field_semantic_match(final.text, "Is sorry.")'
    rubric += example(says("I apologise."), "expect pass") + example(says("Tough."), "expect fail", "f")
    with ScriptedServer(
        lambda request: vote("pass" if "apologise" in request.evidence else "fail")
    ) as server:
        assert run(tmp_path, rubric, *server.flags, "--record", tmp_path / "votes.jsonl")["exit"] == 0
    assert run(tmp_path, rubric, "--replay", tmp_path / "votes.jsonl")["exit"] == 0
    assert [each["status"] for each in run(tmp_path, rubric, *NO_VOTES)["examples"]] == ["fail", "fail"]


def test_junit_and_the_exit_code_of_the_real_command(tmp_path):
    examples = example(says("Hello"), "expect pass") + example(says("Bye"), "expect pass", "wrong")
    done = cli("test", write_rubric(tmp_path, GREETS + examples), "--junit", tmp_path / "out.xml")
    cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    assert {case.get("name"): [part.tag for part in case] for case in cases} == {
        "e": [],
        "wrong": ["failure"],
    }
    assert done.returncode == 1


def test_an_output_never_replaces_an_example_s_dump(tmp_path):
    dump = write_jsonl(tmp_path / "runs.jsonl", [episode(reply("Hello"))])
    with pytest.raises(RubricError, match="would lose data"):
        run(tmp_path, GREETS + ' example "e" { episode "runs.jsonl" expect pass }', "--junit", dump)
