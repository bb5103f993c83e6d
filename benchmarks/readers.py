"""Time and peak memory of `rubric score --out` for each reader, at a usual size and at ten times that.

usage: python benchmarks/readers.py [--jobs 1] [--list] [NAME ...]

A name is a case such as `folder/flat`, or either half of one, such as `codex` or `sub-agents`. The dumps are
made up by tests/transcripts/growing/, in a temporary folder. Needs Linux or macOS, and the `parquet` extra.

Each case runs in a process of its own, which first scores the smallest dump, so the times leave out start-up.
`ratio` is at most about 10 for a linear reader. Where each model call repeats the conversation, it is scaled
to ten times the bytes. The peak is that of the largest process.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

from measuring import ROOT

sys.path.insert(0, str(ROOT))
from tests.transcripts.growing.cases import CASES

MB = 2**20


class Scored(NamedTuple):
    seconds: float
    peak_bytes: int


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def write(name, folders):
    """Write the smallest dump, the usual one and the large one. Return them, and their bytes."""
    case = CASES[name]
    dumps = list(map(case.write, folders, (1, case.usual_size, 10 * case.usual_size)))
    return dumps, [sum(path.stat().st_size for path in each.rglob("*") if path.is_file()) for each in folders]


def score(dump, folder, jobs):
    """Exits unless every episode and every call was read."""
    from rubric.commands import app

    checks, results, log = folder / "all.rubric", folder / "results.jsonl", folder / "log.txt"
    condition = f"count(calls) == {dump.calls}" + " and has(task.order)" * bool(dump.tasks)
    checks.write_text(f'rubric "reading" {{ required "is whole": {condition} }}', encoding="utf-8")
    results.write_bytes(b"")
    flags = [f"--tasks={dump.tasks}"] * bool(dump.tasks) + ["--join-sessions"] * dump.join_sessions
    sys.argv = [
        "rubric",
        "score",
        *map(os.fspath, (checks, dump.path)),
        f"--out={results}",
        f"--jobs={jobs}",
        *flags,
    ]
    start = time.perf_counter()
    with (
        log.open("w", encoding="utf-8") as out,
        redirect_stdout(out),
        redirect_stderr(out),
        suppress(SystemExit),
    ):
        app.main()
    seconds = time.perf_counter() - start
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    with results.open("rb") as lines:
        passed = [json.loads(line)["status"] == "pass" for line in lines]
    if passed != [True] * dump.episodes:
        printed = log.read_text(encoding="utf-8")
        sys.exit(f"{sum(passed)} of {len(passed)} results pass, and {dump.episodes} should:\n{printed}")
    return Scored(seconds, peak * (1 if sys.platform == "darwin" else 1024))


def score_each(dumps, folder, jobs):
    return [score(dump, folder, jobs) for dump in dumps]


def report(name, jobs):
    with tempfile.TemporaryDirectory() as temporary:
        folders = [Path(tempfile.mkdtemp(dir=temporary)) for _ in range(3)]
        # A child starts with the peak memory of its parent, so this process does neither.
        dumps, (_, usual_bytes, large_bytes) = in_new_process(write, name, folders)
        _, usual, large = in_new_process(score_each, dumps, Path(temporary), jobs)
    case, ratio = CASES[name], large.seconds / usual.seconds
    if case.repeats:
        ratio *= 10 * usual_bytes / large_bytes
    return (
        f"{name:<36} {case.usual_size:6,} {usual.seconds:7.3f} {large.seconds:7.3f} {ratio:6.1f}"
        f" {large_bytes / MB:10.1f} {usual.peak_bytes / MB:7.0f} {large.peak_bytes / MB:7.0f}"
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
    print(f"{'':<43} {'seconds':>15} {'':>6} {'MB on disk':>10} {'peak MB':>15}")
    print(
        f"{'case':<36} {'size':>6} {'usual':>7} {'x10':>7} {'ratio':>6} {'x10':>10} {'usual':>7} {'x10':>7}"
    )
    for name in names:
        print(report(name, arguments.jobs), flush=True)


if __name__ == "__main__":
    main()
