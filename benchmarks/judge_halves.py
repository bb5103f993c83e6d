"""Split sets of labelled cases into the half that the embedded judge was tuned on, and the half held out.

python benchmarks/judge_halves.py OUT CASES.jsonl ...

It writes OUT/NAME.tune.jsonl and OUT/NAME.held.jsonl, for `rubric calibrate`. Cases alternate; those with a
`group` go by group, and a set of a few criteria alternates within each. judge_cases.jsonl is model-written
and model-labelled, without sight of the judge's rules.
"""

import json
import sys
from collections import Counter
from pathlib import Path

FEW_CRITERIA = 5


def halves(lines):
    cases = [json.loads(line) for line in lines]
    by_criterion = len({case["criterion"] for case in cases}) <= FEW_CRITERIA
    seen, split = Counter(), ([], [])
    for line, case in zip(lines, cases, strict=True):
        key = case["criterion"] if by_criterion else None
        split[case.get("group", seen[key]) % 2].append(line)
        seen[key] += 1
    return split


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    out, *files = map(Path, sys.argv[1:])
    out.mkdir(exist_ok=True)
    for file in files:
        for name, lines in zip(("tune", "held"), halves(file.read_bytes().splitlines(True)), strict=True):
            (out / f"{file.stem}.{name}.jsonl").write_bytes(b"".join(lines))
