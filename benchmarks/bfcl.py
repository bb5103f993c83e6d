"""Compare the BFCL rubric's verdicts with the published ones.

python benchmarks/bfcl.py BFCL-Result/2024-08-11 ANSWERS.jsonl [MODEL ...] [--misses]

The folder holds `result/MODEL/` and `score/MODEL/`. Without a MODEL, all are graded. An `error` agrees with
nothing. `--misses` lists the episodes that do not agree.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import ROOT, RUBRIC

CATEGORIES = ("simple", "multiple_function", "parallel_function", "parallel_multiple_function")
COLUMNS = ("agree", "wrong passes", "wrong fails", "errors that BFCL failed", "errors that BFCL passed")


def published_failures(scores):
    """BFCL's reason by task id. After its totals, a score file lists the failures by row number from 1."""
    return {
        f"{category}_{row['id'] - 1}": row.get("error_type")
        for category in CATEGORIES
        for row in map(json.loads, (scores / f"{category}_score.json").read_bytes().splitlines()[1:])
    }


def rows(results):
    """The four categories as one dump. Earlier files number their rows, so each is given its task's id."""
    for category in CATEGORIES:
        lines = (results / f"gorilla_openfunctions_v1_test_{category}_result.json").read_bytes().splitlines()
        for number, line in enumerate(lines):
            yield {"id": f"{category}_{number}", "result": json.loads(line)["result"]}


def graded(results, answers):
    with tempfile.TemporaryDirectory() as scratch:
        # The folder's name is the model's.
        dump = Path(scratch, results.name, "all_result.json")
        dump.parent.mkdir()
        dump.write_text("".join(json.dumps(row) + "\n" for row in rows(results)))
        command = [*RUBRIC, "score", ROOT / "corpora/bfcl", dump, "--tasks", answers, "--out", "-"]
        done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr.decode())
    return [json.loads(line) for line in done.stdout.splitlines()]


def outcome(status, passed):
    if status == "error":
        return f"errors that BFCL {'passed' if passed else 'failed'}"
    if (status == "pass") == passed:
        return "agree"
    return "wrong fails" if passed else "wrong passes"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("answers", type=Path)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--misses", action="store_true")
    args = parser.parse_args()
    print(f"| model | episodes | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 2) + "|")
    for model in args.models or sorted(path.name for path in (args.folder / "result").iterdir()):
        failures, counts = published_failures(args.folder / "score" / model), Counter()
        for result in graded(args.folder / "result" / model, args.answers):
            task = result["task_id"]
            counts[kind := outcome(result["status"], task not in failures)] += 1
            if args.misses and kind != "agree":
                reasons = [failures.get(task), *(check.get("reason") for check in result["checks"])]
                print(f"{task}: {kind}: {'; '.join(filter(None, reasons))}", file=sys.stderr)
        print(
            f"| {model} | {counts.total()} | {' | '.join(str(counts[each]) for each in COLUMNS)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
