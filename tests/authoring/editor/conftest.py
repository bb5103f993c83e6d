import pytest

EPISODE = {
    "task": {"order": "A-1", "odd-key": 1, "customer": {"email": "a@example.com", "cards": [{"last4": "1"}]}},
    "meta": {"effort": "high"},
    "messages": [
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "1", "function": {"name": "refund", "arguments": '{"order_id": "A-1"}'}},
                {"id": "2", "function": {"name": "web.search", "arguments": '{"query": "x"}'}},
            ],
        }
    ],
    "effects": {"sent": [{"channel": "#a"}], "files-made": [{"path": "a.txt"}]},
}


@pytest.fixture(scope="session")
def episode():
    return EPISODE
