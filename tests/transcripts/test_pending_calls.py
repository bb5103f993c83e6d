import random

import pytest

from rubric.transcripts import pending_calls
from rubric.transcripts.pending_calls import PendingCalls


def take_by_searching(waiting, call_id, name):
    if call_id is not None and (same_id := [each for each in waiting if each[0] == call_id]):
        found = [each for each in same_id if each[1]["name"] == name] or same_id
    else:
        possible = [each for each in waiting if call_id is None or each[0] is None]
        found = [each for each in possible if not name or each[1]["name"] == name]
    if not found:
        return None
    waiting.remove(found[0])
    return found[0][1]


def test_a_result_takes_the_call_that_a_search_finds():
    rng = random.Random(17)
    for _ in range(1000):
        pending, waiting = PendingCalls(), []
        ids = rng.sample([None, None, "a", "b", "", 1], rng.randint(1, 4))
        for step in range(1, 25):
            call_id = rng.choice(ids)
            if rng.random() < 0.5:
                call = {"name": rng.choice("fgh"), "step": step}
                pending.add(call_id, call)
                waiting.append((call_id, call))
            else:
                name = rng.choice(["f", "g", "h", "other", "", None, ["f"]])
                assert pending.take(call_id, name) is take_by_searching(waiting, call_id, name)
            assert list(pending.by_step.values()) == waiting


@pytest.mark.parametrize(("call_id", "result_id"), [("", ""), ("c", "c"), ("c{}", ""), ("", "c{}")])
@pytest.mark.parametrize("tools", [2, 1000])
def test_each_call_is_looked_at_a_few_times(monkeypatch, call_id, result_id, tools):
    popped, heappop = [], pending_calls.heappop
    monkeypatch.setattr(pending_calls, "heappop", lambda queue: popped.append(1) or heappop(queue))
    pending, names = PendingCalls(), [f"tool_{step * tools // 1000}" for step in range(1000)]
    for step, name in enumerate(names):
        pending.add(call_id.format(step) or None, {"name": name, "step": step})
    for step, name in reversed(list(enumerate(names))):
        assert pending.take(result_id.format(step) or None, name)["name"] == name
    assert len(popped) == 1000
