"""Time the reading of one episode with 2,000 and with 20,000 calls, for each way to join results to them.

python benchmarks/joins.py

A ratio near 10 is linear. Times are CPU time, the best of three runs, with the garbage collector paused.
"""

import sys
import time
import timeit
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from rubric.transcripts.dumps import episode_from_dict

SIZES = (2_000, 20_000)
# The id of call number `n`, and that of its result.
IDS = {
    "own ids": lambda n: (f"c{n}", f"c{n}"),
    "no ids": lambda n: (None, None),
    "one shared id": lambda n: ("c", "c"),
    "ids on calls only": lambda n: (f"c{n}", None),
    "ids on results only": lambda n: (None, f"c{n}"),
}
ORDERS = {
    "alternating": lambda calls, results: [
        each for pair in zip(calls, results, strict=True) for each in pair
    ],
    "calls first": lambda calls, results: calls + results,
    "reversed": lambda calls, results: calls + results[::-1],
}


def make_row(size, ids, order, tools, normalised):
    calls, results = [], []
    for n in range(size):
        call_id, result_id = ids(n)
        name = f"tool_{n * tools // size}"
        call = {"id": call_id, "function": {"name": name, "arguments": "{}"}}
        calls.append({"role": "assistant", "content": None, "tool_calls": [call]})
        results.append({"role": "tool", "tool_call_id": result_id, "name": name, "content": name})
    prompt = {"role": "human" if normalised else "user", "content": "Go."}
    return {"messages": [prompt, *order(calls, results)]}


def seconds(row):
    calls = episode_from_dict(row).conversation["calls"]
    assert all(call.fields["result"] == call.fields["name"] for call in calls)
    return min(timeit.repeat(lambda: episode_from_dict(row), timer=time.process_time, repeat=3, number=1))


def report(label, ids, order, has_many_tools, normalised=False):
    small, large = (
        seconds(make_row(size, IDS[ids], ORDERS[order], size if has_many_tools else 2, normalised))
        for size in SIZES
    )
    print(f"{label:52}{small * 1000:9.1f} ms{large * 1000:9.1f} ms{large / small:8.1f}", flush=True)


def main():
    print(f"{'calls':52}{SIZES[0]:12,}{SIZES[1]:12,}{'ratio':>8}")
    for ids in IDS:
        for order in ORDERS:
            report(f"{ids}, {order}", ids, order, has_many_tools=False)
        report(f"{ids}, reversed, a tool for each call", ids, "reversed", has_many_tools=True)
    report("no ids, reversed, through the normaliser", "no ids", "reversed", True, normalised=True)


if __name__ == "__main__":
    main()
