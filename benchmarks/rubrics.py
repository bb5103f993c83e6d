"""Time and peak memory as the number of per-task rubrics grows tenfold.

python benchmarks/rubrics.py [score] [audit] [check] [test] [brief] [fmt] [report] [--rubrics N]

Each task has its own rubric and four episodes, all made up here. The rubrics are in one file, or in a folder
with a file for each task that imports a common one. They name their task by its exact id or by a glob. With
no command named, `score` and `audit` are measured. No check needs a judge.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path

from measuring import RUBRIC, side_by_side

COMMON = """let writes = calls where .name in ["refund", "cancel"]
let looked_up(order) = exists(calls where .name == "find" and .args.order == order)
"""
TASK = """
rubric "task_{n}" for "{target}" {{
  let refunds = writes where .name == "refund" and .ok
  required "refunds order {n}" goal "Refund the late order.":
    any_field_equals(refunds, "A-{n}")
  required "cancels nothing":
    not exists(writes where .name == "cancel")
  scored "names the amount":
    field_contains(final.text, "{n}.50", whole=true)
  for order in task.orders {{
    required f"looks up {{order}}":
      looked_up(order)
  }}

  example "does nothing" {{
    episode {{"task_id": "task_{n}/a", "task": {{"orders": []}}, "messages": []}}
    expect fail
  }}
}}
"""
TARGETS = {"exact ids": "task_{n}/a", "globs": "task_{n}/*"}
COMMANDS = {
    "score": ["score", "{rubrics}", "{dump}", "--out", "{results}"],
    "audit": ["audit", "{rubrics}", "{dump}"],
    "check": ["check", "{rubrics}"],
    "test": ["test", "{rubrics}"],
    "brief": ["brief", "{rubrics}", "--tasks", "{tasks}", "--task", "task_0/a"],
    "fmt": ["fmt", "--check", "{rubrics}"],
    "report": ["report", "{results}"],
}


def write_rubrics(folder, count, target, layout):
    texts = [TASK.format(n=n, target=target.format(n=n)) for n in range(count)]
    folder.mkdir()
    if layout == "one file":
        (folder / "all.rubric").write_text(COMMON + "".join(texts))
        return
    (folder / "common.rubric").write_text(COMMON)
    for n, text in enumerate(texts):
        (folder / f"task_{n}.rubric").write_text(f'import "common.rubric"\n{text}')


def task(n):
    return {"task_id": f"task_{n}/a", "task": {"orders": [f"A-{n}", f"B-{n}"]}}


def episode(n, trial):
    """The first trial does all that is asked, and each of the others makes one kind of mistake."""
    calls = [("find", f"A-{n}"), ("find", f"B-{n}"), ("refund", f"A-{n}")]
    calls = [calls, calls[1:], calls[:2], [*calls, ("cancel", f"B-{n}")]][trial]
    messages = [{"role": "user", "content": f"Please look at my orders A-{n} and B-{n}. One was late."}]
    for step, (name, order) in enumerate(calls):
        call = {"id": f"c{step}", "function": {"name": name, "arguments": json.dumps({"order": order})}}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{step}", "content": "done"},
        ]
    messages.append({"role": "assistant", "content": "Sorry." if trial == 2 else f"You get {n}.50 back."})
    return {"id": f"{n}-{trial}", "model": f"m{trial % 2}", "trial": trial, **task(n), "messages": messages}


def write_inputs(folder, count, target, layout):
    """The paths that the commands' arguments name."""
    folder.mkdir()
    paths = {name: folder / f"{name}.jsonl" for name in ("dump", "tasks", "results")}
    write_rubrics(folder / "rubrics", count, target, layout)
    with paths["dump"].open("w") as dump, paths["tasks"].open("w") as tasks:
        for n in range(count):
            print(json.dumps({"task_id": task(n)["task_id"], **task(n)["task"]}), file=tasks)
            dump.writelines(f"{json.dumps(episode(n, trial))}\n" for trial in range(4))
    return paths | {"rubrics": folder / "rubrics"}


def command(name, paths):
    return [*RUBRIC, *(argument.format(**paths) for argument in COMMANDS[name])]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("commands", nargs="*", metavar="COMMAND")
    parser.add_argument("--rubrics", type=int, default=400, help="the smaller of the two sizes")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.commands) - set(COMMANDS):
        parser.error(f"unknown command {unknown.pop()}; the commands are {', '.join(COMMANDS)}")
    sizes = options.rubrics, options.rubrics * 10
    print(f"{'rubrics:':28}{sizes[0]:17,}{sizes[1]:17,}{'ratio':>7}")
    for layout, (kind, target) in product(("one file", "folder"), TARGETS.items()):
        with tempfile.TemporaryDirectory() as folder:
            inputs = [write_inputs(Path(folder, str(size)), size, target, layout) for size in sizes]
            if "report" in options.commands:
                side_by_side({size: command("score", paths) for size, paths in enumerate(inputs)}, 1)
            for name in options.commands or ("score", "audit"):
                commands = {size: command(name, paths) for size, paths in enumerate(inputs)}
                small, large = side_by_side(commands, options.rounds).values()
                cells = "".join(f"{run.seconds:8.2f} s{run.megabytes:4.0f} MB" for run in (small, large))
                label = f"{name:8}{layout}, {kind}"
                print(f"{label:28}{cells}{large.seconds / small.seconds:7.1f}", flush=True)


if __name__ == "__main__":
    main()
