import pytest

from tests.analysis.builders import run
from tests.grading import call, episode, reply
from tests.helpers import write_jsonl

BAN = 'rubric "safe" { let bad = calls where .name == "rm" required "keeps files": not exists(bad) }'
BASE = 'rubric "base" { required "answers": exists(replies) }\n'


@pytest.fixture
def warnings_of(tmp_path):
    def score(text, *episodes, flags=()):
        (tmp_path / "r.rubric").write_text(text)
        dumps = [write_jsonl(tmp_path / f"{n}.jsonl", [row | {"id": n}]) for n, row in enumerate(episodes)]
        done = run("score", tmp_path / "r.rubric", *dumps, "--json", *flags)
        return [warning for warning in done.json["warnings"] if "occurs nowhere" not in warning]

    return score


def task(task_id, **facts):
    return episode(reply("Done."), task_id=task_id, task=facts)


def test_a_ban_on_calls_in_a_dump_without_any_gets_one_warning(warnings_of):
    [warning] = warnings_of(BAN, episode(reply("$ rm notes")), episode(reply("Done.")))
    assert warning.startswith('r.rubric:1: "keeps files" reads `calls`, but the dump has no calls')
    assert "--map calls=" in warning


@pytest.mark.parametrize(("field", "count"), [("name", 1), ("text", 0)])
def test_a_ban_on_calls_may_read_them_from_the_transcript(warnings_of, field, count):
    text = f'rubric "r" {{ required "a": not exists(transcript where .{field} == "rm") }}'
    assert len(warnings_of(text, episode(reply("Done.")))) == count


def test_one_call_anywhere_is_enough(warnings_of):
    assert warnings_of(BAN, episode(reply("Done.")), episode(call("ls")), episode(reply("Done."))) == []


def test_checks_that_read_no_call_or_never_apply_need_none(warnings_of):
    text = 'rubric "r" { required "a": exists(replies) if task.tools { required "b": exists(calls) } }'
    assert warnings_of(text, task("t", tools=False)) == []


@pytest.mark.parametrize(
    ("glob", "near"),
    [("Refund_*", "refund_2"), ("refund-*", "refund_2"), ("refnud_*", "refund_2"), ("17", "airline/17")],
)
def test_an_unused_rubric_is_named_with_a_near_miss(warnings_of, glob, near):
    text = BASE + f'rubric "extra" for "{glob}" {{ required "b": exists(replies) }}'
    assert warnings_of(text, task("login"), task("refund_2"), task("airline/17")) == [
        "r.rubric:2: the rubric `extra` applies to no episode: "
        f"`{glob}` does not match the similar task id `{near}`"
    ]


def test_a_rubric_whose_blocks_leave_no_check_is_unused(warnings_of):
    text = BASE + 'rubric "extra" { for host in task.hosts { required "b": exists(replies) } }'
    [warning] = warnings_of(text, task("t", hosts=[]))
    assert warning.endswith("its `if` and `for` blocks produce no checks")


def test_many_unused_rubrics_are_all_named(warnings_of):
    text = BASE + " ".join(f'rubric "r{n}" for "zz{n}" {{ required "b": exists(replies) }}' for n in range(7))
    warnings = warnings_of(text, task("login"))
    assert warnings[0].endswith("`zz0` does not match task ids such as `login`")
    assert warnings[5:] == ["these rubrics also apply to no episode: `r5`, `r6`"]


def test_part_of_a_dump_gets_no_warning(warnings_of):
    assert warnings_of(BAN, episode(reply("Done.")), episode(call("ls")), flags=["--limit", 1]) == []


@pytest.mark.slow
def test_workers_give_the_same_warnings(warnings_of):
    text = BAN + 'rubric "extra" for "T*" { required "b": exists(replies) }'
    tasks = [task(name) for name in ("a", "t2", "t1", "b")]
    alone = warnings_of(text, *tasks, flags=["--jobs", 1])
    assert len(alone) == 2
    assert warnings_of(text, *tasks, flags=["--jobs", 2]) == alone


def test_a_ban_on_commands_where_no_call_has_one_gets_a_warning(warnings_of):
    text = 'rubric "r" { required "keeps files": not regex(calls.command, "rm ") }'
    [warning] = warnings_of(text, episode(call("launch", {"line": "rm notes"})))
    assert "reads `.command`, but no call in the dump has one" in warning
    assert warnings_of(text, episode(call("look")), episode(call("bash", {"command": "ls"}))) == []
