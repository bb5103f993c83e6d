"""Grade tau-bench episodes from Python. `speed.py python` times this.

python benchmarks/python_api.py {read,dicts,reward} RUBRIC DUMP.jsonl

`read` is `score_many(rubric.read(DUMP))`, and `dicts` gives `score_many` the decoded lines. `reward` calls
the TRL reward function on groups of 64.
"""

import json
import sys
import tempfile
from itertools import islice
from pathlib import Path

import msgspec

sys.path.insert(0, str(Path(__file__).parent.parent))

import rubric

GROUP_SIZE = 64


def count_passes(results):
    with tempfile.TemporaryDirectory() as folder:
        results.save(saved := Path(folder, "results.jsonl"))
        with saved.open("rb") as lines:
            return sum(b'"status":"pass","score"' in line for line in lines)


def read(path, dump):
    return count_passes(rubric.load(path).score_many(rubric.read(dump)))


def dicts(path, dump):
    with dump.open("rb") as lines:
        return count_passes(rubric.load(path).score_many(map(msgspec.json.decode, lines)))


def reward(path, dump):
    from rubric.integrations.trl import rubric_reward

    # A trainer's episode has no stop reason, so that comes as a column.
    text = path.read_text().replace("episode.stop_reason", "task.stop_reason")
    function, passed = rubric_reward(rubric.loads(text), value="gated"), 0
    with dump.open("rb") as lines:
        while rows := list(map(msgspec.json.decode, islice(lines, GROUP_SIZE))):
            tasks = [row["info"]["task"] for row in rows]
            rewards = function(
                [row["traj"][:2] for row in rows],
                [row["traj"][2:] for row in rows],
                task_id=[row["task_id"] for row in rows],
                actions=[
                    [{"name": a["name"], "args": a["kwargs"]} for a in task["actions"]] for task in tasks
                ],
                outputs=[task["outputs"] for task in tasks],
                stop_reason=["finished" if row["info"]["reward_info"] else "step_cap" for row in rows],
            )
            passed += rewards.count(1)
    return passed


if __name__ == "__main__":
    ways = {way.__name__: way for way in (read, dicts, reward)}
    if len(sys.argv) != 4 or sys.argv[1] not in ways:
        sys.exit(__doc__)
    print(json.dumps({"passed": ways[sys.argv[1]](*map(Path, sys.argv[2:]))}))
