"""With a rubric for each task, the work for one task does not grow with the number of the others."""

import cProfile
import json

import pytest
from typer.testing import CliRunner

from rubric.commands.app import build_app
from rubric.evaluation.rulebook import load_rulebook
from rubric.scoring import dead_paths
from rubric.transcripts.dumps import episode_from_dict

# Each task has a tool, a field and a dead path of its own, a finding that is waived and one that is not.
RUBRIC = """
rubric "task" for "t{n}/*" {{
  let own = calls where .name == "tool_{n}"
  required "calls": any_field_equals(calls.name, "TOOL_{n}") and exists(own)
  hidden required "pays": episode.state.order_{n}.paid == "sum-{n}"
  for item in task.items {{ scored f"keeps {{item}}": not exists(own where .args.gone == item) }}
  pass if score >= 0.5
  waive giveaway for "t{n}/*" because "it is known"
  example "e{n}" {{ episode "dump.jsonl" id "e{n}" expect pass }}
}}
"""


def row(n):
    call = {"id": "c", "function": {"name": f"tool_{n}", "arguments": "{}"}}
    return {
        "id": f"e{n}",
        "task_id": f"t{n}/a",
        "task": {"items": ["x"]},
        "state": {f"order_{n}": {"paid": f"sum-{n}"}},
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": f"It comes to sum-{n}."},
            {"role": "assistant", "content": "Yes.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "done"},
        ],
    }


def write(folder, count):
    (folder / "all.rubric").write_text("".join(RUBRIC.format(n=n) for n in range(count)))
    (folder / "dump.jsonl").write_text("".join(f"{json.dumps(row(n))}\n" for n in range(count)))
    return folder / "all.rubric", folder / "dump.jsonl"


def calls_made(command, folder, count):
    """By function, for those that are written in Python."""
    rubrics, dump = write(folder, count)
    arguments = [command, str(rubrics)] + [str(dump)] * (command != "test")
    with cProfile.Profile(builtins=False) as profile:
        result = CliRunner().invoke(build_app((command,)), arguments, catch_exceptions=False)
    assert result.exit_code == (command == "audit"), result.output
    return {entry.code: entry.callcount for entry in profile.getstats()}


@pytest.mark.parametrize("command", ["score", "audit", "test"])
def test_no_function_is_called_for_each_pair_of_tasks(command, tmp_path):
    calls_made(command, tmp_path, 2)
    small, large = (calls_made(command, tmp_path, count) for count in (5, 25))
    assert not {code: n for code, n in large.items() if n > 10 * small.get(code, 0) + 60}


def test_a_frame_holds_nothing_of_other_rubrics(tmp_path):
    rulebook = load_rulebook(write(tmp_path, 10)[0])
    checks = rulebook.apply(episode_from_dict(row(3)))
    assert [each.check.evaluate(each.frame) for each in checks] == [True] * 3
    assert [(len(each.frame.lets), len(each.frame.variables)) for each in checks] == [(1, 1), (1, 1), (1, 2)]


def test_dead_paths_are_still_reported_past_the_limit_on_suggestions(tmp_path, monkeypatch):
    monkeypatch.setattr(dead_paths, "_MAX_COMPARISONS", 1)
    rubrics, dump = write(tmp_path, 1)
    rubrics.write_text('rubric "r" { required "a": has(task.itemz)\nrequired "b": has(task.itemx) }')
    output = CliRunner().invoke(build_app(("score",)), ["score", str(rubrics), str(dump)]).output
    assert "`itemz` of `task` occurs nowhere in the dump; did you mean `items`?" in output
    assert "`itemx` of `task` occurs nowhere in the dump\n" in output
