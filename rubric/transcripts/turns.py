"""Marks the messages that a source wrote apart, though the model sent them as one response."""

from collections.abc import Hashable, Iterable

from rubric.model.message import Message


def join_responses(messages: Iterable[tuple[Hashable, Message]]) -> list[Message]:
    """Give the agent's messages that have the same response key one turn. The key None joins nothing.

    What the agent sent between two of them, such as a sub-agent's calls, falls in that turn too.
    """
    keyed = list(messages)
    last = {
        key: at for at, (key, each) in enumerate(keyed) if key is not None and each["role"] == "assistant"
    }
    joined: list[Message] = []
    end = -1
    for at, (key, message) in enumerate(keyed):
        by_agent = message["role"] == "assistant"
        joined.append({**message, "same_turn": True} if by_agent and at <= end else message)
        if by_agent:
            end = max(end, last.get(key, -1))
    return joined


def adjacent_keys(messages: Iterable[Message]) -> list[tuple[Hashable, Message]]:
    """Pair messages with response keys, for a source in which another role always parts two responses."""
    keyed: list[tuple[Hashable, Message]] = []
    key = object()
    for message in messages:
        if message["role"] != "assistant":
            key = object()
        keyed.append((key, message))
    return keyed
