"""Reading takes a number of steps that is linear in each thing that users grow."""

import gc
import sys
from itertools import pairwise

import pytest

from rubric.transcripts import tasks
from rubric.transcripts.formats import registry
from rubric.transcripts.resuming_search import ResumingSearch
from tests.helpers import write_jsonl
from tests.transcripts.growing import coding_agents
from tests.transcripts.growing.cases import CASES
from tests.transcripts.helpers import read

_SIZE = 2


def _read(dump):
    return read(dump.path, tasks=dump.tasks, join_sessions=dump.join_sessions)


def _steps(dump):
    """Count the lines that run in this project's code. Loops inside built-in functions are not seen."""
    count, earlier = 0, sys.gettrace()

    def on_line(frame, event, argument):
        nonlocal count
        count += event == "line"
        return on_line

    tasks._read_cached.cache_clear()
    gc.disable()  # closing a generator runs lines
    sys.settrace(lambda frame, *_: on_line if frame.f_globals["__name__"].startswith("rubric.") else None)
    try:
        _read(dump)
    finally:
        sys.settrace(earlier)
        gc.enable()
    return count


def test_every_format_has_a_case():
    assert {each.name for each in registry.FORMATS} <= {name.partition("/")[0] for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_each_further_part_takes_as_many_steps(name, tmp_path):
    """Equal steps in size give equal steps in work. If each request repeats the history, they rise evenly."""
    case, dumps = CASES[name], []
    for number in range(1, 5 if case.repeats else 4):
        (folder := tmp_path / str(number)).mkdir()
        dumps.append(case.write(folder, number * _SIZE))
    episodes, warnings = _read(dumps[-1])
    assert [len(each.conversation["calls"]) for each in episodes] == [dumps[-1].calls] * dumps[-1].episodes
    assert not warnings
    steps = list(map(_steps, dumps))
    while len(steps) > 1:
        steps = [later - earlier for earlier, later in pairwise(steps)]
    # One line for each pair of parts would add this many.
    assert steps[0] < _SIZE**2


def test_what_one_pass_learned_of_a_folder_is_not_kept_for_the_next(tmp_path):
    coding_agents.codex_session(tmp_path, "main", 1)
    assert len(read(tmp_path)[0]) == 1
    write_jsonl(tmp_path / "rollout-main.jsonl", coding_agents.codex("main", []))
    assert [each.record["id"] for each in read(tmp_path)[0]] == ["main-c0", "main"]


def test_a_search_for_items_in_order_passes_each_once():
    compared = []

    class Item(int):
        def __eq__(self, other):
            compared.append(self)
            return int(self) == other

        __hash__ = int.__hash__

    search = ResumingSearch(list(map(Item, range(100))))
    assert all(number in search for number in range(100))
    assert len(compared) < 200
    assert 3 in search and 100 not in search
