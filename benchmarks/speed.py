"""Time `rubric score` beside a hand-written script and two other graders.

python benchmarks/speed.py [peers stages python scale events startup] [--bench FOLDER] [--episodes N]

FOLDER holds workload.py, which writes tau-bench episodes, and baselines.py, which grades them in the other
ways. `peers` needs the `bench` extra.
"""

import argparse
import filecmp
import gc
import json
import math
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from measuring import ROOT, RUBRIC, measure, side_by_side

sys.path.insert(0, str(ROOT))

TAU = ROOT / "corpora/tau_bench/tau_bench.rubric"
INCIDENT = ROOT / "corpora/incident"
ROUNDS = 5
# Each is false, or true only at the last event, so that all events are looked at and failures are worded.
EXPRESSIONS = {
    "any_field_equals": 'any_field_equals(effects.sent, "absent")',
    "field_contains": 'field_contains(effects.sent.text, "absent")',
    "field_semantic_match": 'field_semantic_match(effects.sent.text, "is polite")',
    "within_window": "within_window(effects.sent, min=1000d)",
    "within_window, after=": "within_window(effects.sent, min=2, max=3, after=effects.seen)",
    "in_order": "in_order(effects.seen, effects.sent, effects.seen where .step == 1)",
    "where, in a loop": "all(exists(effects.seen where .step == s.step - 1) for s in effects.sent)",
}


def workload(options, episodes, folder):
    dump = folder / f"{episodes}.jsonl"
    measure(sys.executable, options.bench / "workload.py", str(episodes), dump)
    return dump


def score(dump, out, *flags):
    return [*RUBRIC, "score", TAU, dump, *(["--out", out] if out else []), "--json", *flags]


def peers(options, folder):
    dump = workload(options, options.episodes, folder)

    def baseline(name):
        return [sys.executable, options.bench / "baselines.py", name, dump]

    quick = {
        "decoding alone": baseline("floor"),
        "plain script": baseline("script"),
        "rubric": score(dump, folder / "default.jsonl"),
        "rubric --jobs 1": score(dump, folder / "one.jsonl", "--jobs", "1"),
        "rubric, no --out": score(dump, None),
    }
    slow = {"pydantic-evals": baseline("pydantic-evals"), "Inspect AI": baseline("inspect")}
    runs = side_by_side(quick, ROUNDS) | side_by_side({} if options.quick else slow, 1)
    passes = {
        name: json.loads(run.stdout)["passed"] if name.startswith("rubric") else int(run.stdout.split()[-1])
        for name, run in runs.items()
        if name != "decoding alone"
    }
    print(f"{'':18}{'seconds':>8}{'/ script':>10}{'/ rubric':>10}{'MB':>7}{'passes':>8}")
    for name, run in runs.items():
        ratios = (run.seconds / runs[other].seconds for other in ("plain script", "rubric"))
        cells = f"{run.seconds:8.2f}{next(ratios):10.2f}{next(ratios):10.2f}{run.megabytes:7.0f}"
        print(f"{name:18}{cells}{passes.get(name, ''):>8}")
    if len(set(passes.values())) != 1:
        sys.exit("the graders disagree on the pass count")
    if not filecmp.cmp(folder / "default.jsonl", folder / "one.jsonl", shallow=False):
        sys.exit("the results depend on --jobs")


def stages(options, folder):
    """CPU time in one process, up to and including each stage."""
    from rubric.judging.options import JudgeOptions
    from rubric.scoring.job import open_job
    from rubric.support.jsontext import loads
    from rubric.transcripts.options import ReadOptions
    from rubric.transcripts.read_warnings import ReadWarnings
    from rubric.transcripts.shards import plan_shards

    count = options.episodes // 8
    dump, reading = workload(options, count, folder), ReadOptions()
    shards = list(plan_shards([str(dump)], reading, ReadWarnings()))
    writing, counting = (
        open_job(TAU, reading, JudgeOptions(), writes_results=each) for each in (True, False)
    )

    def lines():
        with dump.open("rb") as stream:
            yield from stream

    def episodes():
        return (episode for shard in shards for episode in counting.episodes(shard, ReadWarnings()))

    work = {
        "decoding": lambda: map(loads, lines()),
        "building episodes": episodes,
        "evaluating": lambda: map(counting.grader.start, episodes()),
        "counting results": lambda: (batch for shard in shards for batch in counting.batches(shard)),
        "explaining, encoding": lambda: (batch for shard in shards for batch in writing.batches(shard)),
    }
    gc.set_threshold(50_000)
    best = dict.fromkeys(work, math.inf)
    for _ in range(ROUNDS):
        for name, items in work.items():
            start = time.process_time()
            deque(items(), maxlen=0)
            best[name] = min(best[name], time.process_time() - start)
    for name, seconds in best.items():
        print(f"{name:22}{seconds / count * 1e6:6.0f} µs an episode")


def python(options, folder):
    """Whole processes, each of which reads the dump for itself."""
    dump = workload(options, options.episodes // 2, folder)
    script = [sys.executable, Path(__file__).with_name("python_api.py")]
    commands = {
        "score --jobs 1 --out": score(dump, folder / "out.jsonl", "--jobs", "1"),
        "score --jobs 1": score(dump, None, "--jobs", "1"),
        **{name: [*script, name, TAU, dump] for name in ("read", "dicts", "reward")},
    }
    runs = side_by_side(commands, ROUNDS)
    print(f"{'':22}{'seconds':>8}{'/ --out':>9}{'/ no --out':>11}{'MB':>7}{'passes':>8}")
    for name, run in runs.items():
        with_out, without = (run.seconds / runs[other].seconds for other in list(commands)[:2])
        cells = f"{run.seconds:8.2f}{with_out:9.2f}{without:11.2f}{run.megabytes:7.0f}"
        print(f"{name:22}{cells}{json.loads(run.stdout)['passed']:8}")


def scale(options, folder):
    for episodes in (options.episodes, options.episodes * 10):
        dump = workload(options, episodes, folder)
        [run] = side_by_side({"": score(dump, folder / "out.jsonl")}, 3).values()
        print(f"{episodes:9,} episodes {run.seconds:7.2f} s {run.megabytes:5.0f} MB")
        dump.unlink()


def events(_, folder):
    """In process, since starting one would hide the difference. The judged question is missing in replay."""
    import rubric

    judge = rubric.Judge(replay=INCIDENT / "votes.jsonl")

    def seconds(rubrics, count):
        sent = [{"step": 2 * n + 2, "time": 10 * n + 5, "text": f"update {n}"} for n in range(count // 2)]
        seen = [{"step": 2 * n + 1, "time": 10 * n} for n in range(count // 2)]
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            rubrics.score({"effects": {"sent": sent, "seen": seen}}, judge)
            times.append(time.perf_counter() - start)
        return sorted(times)[ROUNDS // 2]

    print(f"{'ms for events:':24}{'10,000':>8}{'100,000':>9}{'ratio':>7}")
    for name, expression in EXPRESSIONS.items():
        (folder / "one.rubric").write_text(f'rubric "r" {{ required "c": {expression} }}')
        small, large = (seconds(rubric.load(folder / "one.rubric"), count) for count in (10_000, 100_000))
        print(f"{name:24}{small * 1000:8.0f}{large * 1000:9.0f}{large / small:7.1f}")


def startup(_, __):
    replay = ["score", INCIDENT, INCIDENT / "runs.jsonl", "--replay", INCIDENT / "votes.jsonl"]
    commands = {"rubric --help": [*RUBRIC, "--help"], "replay of corpora/incident": [*RUBRIC, *replay]}
    for name, run in side_by_side(commands, 3 * ROUNDS).items():
        print(f"{name:28}{run.seconds:5.2f} s")


def main():
    parts = {part.__name__: part for part in (peers, stages, python, scale, events, startup)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--bench", type=Path, default=ROOT.parent / "shared/bench")
    parser.add_argument("--episodes", type=int, default=16_200)
    parser.add_argument("--quick", action="store_true", help="leave out the two slow graders")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()}; the parts are {', '.join(parts)}")
    for name in options.parts or parts:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
