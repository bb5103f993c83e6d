"""Time and peak memory of `rubric score --out` for each reader, at a usual size and at ten times that.

usage: python benchmarks/readers.py [--jobs 1] [--list] [NAME ...]

A name is a case such as `folder/flat`, or either half of one, such as `codex` or `sub-agents`. The dumps are
made up by tests/transcripts/growing/, in a temporary folder. Needs Linux or macOS, and the `parquet` extra.

`ratio` compares the two times once that of the smallest dump, which is start-up, is taken from both. It is 10
for a linear reader. Where each model call repeats the conversation, it is scaled to ten times the bytes.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import ROOT, RUBRIC, measure

sys.path.insert(0, str(ROOT))
from tests.transcripts.growing.cases import CASES

CHECKS = 'rubric "reads all" {{\n  required "calls": count(calls) == {calls}\n{more}}}\n'
TASK_CHECK = '  required "facts": has(task.order)\n'


def write(name, folder, size):
    """Return the dump and its bytes."""
    folder.mkdir()
    dump = CASES[name].write(folder, size)
    return dump, sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def scored(name, size, jobs):
    """Return the measurement and the dump's bytes. Exits unless every episode and every call was read."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # In a process of its own, because the one that is measured starts with the peak memory of this one.
        with ProcessPoolExecutor(1) as pool:
            dump, dump_bytes = pool.submit(write, name, folder / "dump", size).result()
        checks, results = folder / "all.rubric", folder / "results.jsonl"
        checks.write_text(
            CHECKS.format(calls=dump.calls, more=TASK_CHECK if dump.tasks else ""), encoding="utf-8"
        )
        flags = [f"--tasks={dump.tasks}"] * bool(dump.tasks) + ["--join-sessions"] * dump.join_sessions
        run = measure(*RUBRIC, "score", checks, dump.path, "--out", results, f"--jobs={jobs}", *flags)
        with results.open("rb") as lines:
            passed = [json.loads(line)["status"] == "pass" for line in lines]
    if passed != [True] * dump.episodes:
        sys.exit(
            f"{name}: {sum(passed)} of {len(passed)} episodes were read whole, of {dump.episodes} written"
        )
    return run, dump_bytes


def report(name, jobs):
    case = CASES[name]
    (start_up, _), (usual, usual_bytes), (large, large_bytes) = (
        scored(name, size, jobs) for size in (1, case.usual_size, 10 * case.usual_size)
    )
    ratio = (large.seconds - start_up.seconds) / max(usual.seconds - start_up.seconds, 0.001)
    if case.repeats:
        ratio *= 10 * usual_bytes / large_bytes
    return (
        f"{name:<36} {case.usual_size:6,} {usual.seconds:7.2f} {large.seconds:7.2f} {ratio:6.1f}"
        f" {large_bytes / 2**20:9.1f} {usual.megabytes:8.0f} {large.megabytes:8.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="print the names of the cases")
    arguments = parser.parse_args()
    spellings = {name: {name, *name.split("/")} for name in CASES}
    if unknown := set(arguments.names).difference(*spellings.values()):
        parser.error(f"no case is named {min(unknown)}; see --list")
    names = [name for name in CASES if not arguments.names or spellings[name].intersection(arguments.names)]
    if arguments.list:
        print(*names, sep="\n")
        return
    print(f"{'':<43} {'seconds':>15} {'':>6} {'MB on disk':>9} {'peak MB':>16}")
    print(f"{'case':<36} {'size':>6} {'usual':>7} {'x10':>7} {'ratio':>6} {'x10':>9} {'usual':>8} {'x10':>8}")
    for name in names:
        print(report(name, arguments.jobs), flush=True)


if __name__ == "__main__":
    main()
