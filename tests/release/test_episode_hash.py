"""`episode_hash` covers the reason why a value could not be read, so those messages cannot be reworded."""

import pytest

import rubric

SAID = {"role": "assistant", "content": "Done."}
BROKEN_CALL = {"id": "1", "function": {"name": "save", "arguments": "{"}}
# The hashes are those of the first release that read each case this way.
CASES = {
    "broken arguments": ({"messages": [{"role": "assistant", "tool_calls": [BROKEN_CALL]}]}, "2b030eb3"),
    "a result with no call": (
        {"messages": [{"role": "tool", "tool_call_id": "1", "content": "ok"}]},
        "4df7e6e4",
    ),
    "an unknown part": ({"messages": [{"role": "assistant", "content": [{"type": "hologram"}]}]}, "0e654fd7"),
    "a bad time": ({"effects": {"sent": [{"time": "soon"}]}}, "74cf5ef3"),
    "a bad step": ({"effects": {"sent": [{"step": "next"}]}}, "2eb35431"),
    "a possible call": ({"messages": [SAID], "tool_calls_made": [{"name": "delete"}]}, "bed39477"),
}


@pytest.mark.parametrize(("episode", "released"), CASES.values(), ids=CASES)
def test_unreadable_content_keeps_its_hash(episode, released):
    rubrics = rubric.loads('rubric "r" { required "c": exists(calls) }')
    assert rubrics.score(episode).episode_hash == released
