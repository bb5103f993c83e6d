"""A run of an agent in no format: turns, each with some calls."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

ASK, DONE = "Where are my orders?", "All of them have shipped."
START = 1_700_000_000


class Call(NamedTuple):
    id: str
    order: str

    @property
    def args(self):
        return {"command": f"find {self.order}"}

    @property
    def result(self):
        return f"Order {self.order} left the warehouse on Monday, and is with the carrier."


class Turn(NamedTuple):
    number: int
    text: str
    calls: list[Call]


def in_turns(count, prefix="c"):
    return [
        Turn(n, f"Next is order {prefix}{n}.", [Call(f"{prefix}{n}", f"{prefix}-{n}")]) for n in range(count)
    ]


def in_parallel(count):
    return [Turn(0, "I will look them all up.", [Call(f"c{n}", f"A-{n}") for n in range(count)])]


def in_a_loop(count):
    """The agent makes the same call on every turn."""
    return [Turn(n, "I will try again.", [Call(f"c{n}", "A-1")]) for n in range(count)]


def with_one_id(count):
    """Some servers number the calls of each response anew."""
    return [turn._replace(calls=[turn.calls[0]._replace(id="call_0")]) for turn in in_turns(count)]


def date(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def said(role, text, **extra):
    return {"role": role, "content": text, **extra}


def openai_call(call):
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": "bash", "arguments": json.dumps(call.args)},
    }


def exchange(turn, call=openai_call, id_key="tool_call_id"):
    """The agent's message and the results of its calls."""
    request = said("assistant", turn.text, tool_calls=list(map(call, turn.calls)))
    return [request, *(said("tool", each.result, **{id_key: each.id}) for each in turn.calls)]


def chat(turns, *ways):
    middle = (message for turn in turns for message in exchange(turn, *ways))
    return [said("user", ASK), *middle, said("assistant", DONE)]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)
    return path
