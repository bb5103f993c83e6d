"""Writes stored/ and expected/ for a new release. It needs the `test` extra and the embedded judge's model.

Copy the last release's conftest.py, release.toml and inputs/ to tests/frozen/release-VERSION, add what is new
to them and to `CALLABLES`, and run `python -m tests.release.capture` on the code that is to be released.
"""

import csv
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import rubric
from tests.helpers import read_jsonl
from tests.release import snapshots
from tests.release.releases import FROZEN, Release, passed_tests
from tests.scripted_server import ScriptedServer, vote

CALLABLES = [
    "rubric:load",
    "rubric:loads",
    "rubric:read",
    "rubric:read_results",
    "rubric:compare",
    "rubric:diff",
    "rubric:condition",
    "rubric:reader",
    "rubric:Project",
    "rubric:Project.load",
    "rubric:Project.read",
    "rubric:Project.judge",
    "rubric:Results",
    "rubric:Results.save",
    "rubric:Results.to_pandas",
    "rubric:Results.report",
    "rubric:Judge",
    "rubric:Judge.close",
    "rubric:Rubric.score",
    "rubric:Rubric.ascore",
    "rubric:Rubric.score_many",
    "rubric:Rubric.ascore_many",
    "rubric:Rubric.brief",
    "rubric:RubricError",
    "rubric:Result.explain",
    "rubric:Result.feedback",
    "rubric:Result.to_dict",
    "rubric.integrations.testing:assert_passes",
    "rubric.integrations.trl:rubric_reward",
    "rubric.integrations.inspect_ai:rubric_scorer",
]


def store_embedded_votes(release):
    cache = release.stored / "embedded-cache"
    with rubric.Judge("local", cache=cache, record=release.stored / "votes.jsonl") as judge:
        for case in release.manifest["rubrics"].values():
            release.score(judge=judge, **case)
        release.score("support/after.rubric", "support/after.jsonl", judge)
        release.ask_questions(judge)
    run(release, f"test corpora --cache {cache} --record stored/votes.jsonl")
    run(release, "calibrate support/cases.jsonl --no-probes --record stored/calibration-votes.jsonl")


def store_chat_votes(release):
    """Serves a real chat model's recorded votes, failed ones included, for the release to cache."""
    records = read_jsonl(FROZEN / "votes-1.jsonl")[1:]

    def answer(request):
        recorded = {"verdict": "error"}
        if "An earlier reply could not be used" not in request.prompt:
            record = next(each for each in records if each["evidence"][0]["text"] in request.evidence)
            recorded = record["votes"].pop(0)
        if recorded["verdict"] == "error":
            return vote("pass", quote="words that are not in the evidence")
        return vote(**recorded)

    with ScriptedServer(answer) as server:
        profile = (release.work / "questions/chat.toml").read_text(encoding="utf-8")
        profile = re.sub(r"http://[^\"]+", server.url, profile[profile.index("model =") :])
        (release.stored / "chat.toml").write_text(profile.replace("prompt.txt", "../questions/prompt.txt"))
        run(
            release,
            "score questions/questions.rubric questions/runs.jsonl --judge stored/chat.toml --concurrency 1"
            " --cache stored/chat-cache --record stored/chat-votes.jsonl",
            {"RUBRIC_TEST_UNSET_KEY": "none"},
        )


def store_results(release):
    run(release, "convert language/runs.jsonl --out stored/episodes.jsonl")
    for name in ("before", "after"):
        inputs = f"support/{name}.rubric support/{name}.jsonl"
        run(release, f"score {inputs} --replay stored/votes.jsonl --out stored/{name}.jsonl")


def store_sheet(release):
    """Labels every row `fail`, so that the labels differ from the judge's verdicts."""
    run(release, "label stored/before.jsonl --out stored/sheet.csv")
    path = release.stored / "sheet.csv"
    with path.open(encoding="utf-8-sig", newline="") as sheet:
        rows = [row | {"label": "fail"} for row in csv.DictReader(sheet)]
    with path.open("w", encoding="utf-8-sig", newline="") as sheet:
        writer = csv.DictWriter(sheet, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def run(release, command, env=None):
    done = release.cli(command, env)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)


def describe(release):
    results = {name: release.replay(name) for name in release.manifest["rubrics"]}
    outputs = {name: release.cli(command) for name, command in release.manifest["commands"].items()}
    pytest_help = release.pytest("--help").stdout
    examples = release.pytest(release.manifest["examples"]["arguments"])
    if examples.returncode:
        sys.exit(examples.stdout + examples.stderr)
    return {
        "commands": snapshots.commands(),
        "python": {
            "names": rubric.__all__,
            "signatures": {name: snapshots.signature(name) for name in CALLABLES},
            "models": {
                name: snapshots.model_fields(getattr(rubric, name)) for name in ("Result", "CheckResult")
            },
            "pytest_options": sorted(set(re.findall(r"^  (--rubric-[\w-]+)", pytest_help, re.MULTILINE))),
            "pytest_settings": dict(re.findall(r"^  (rubric_\w+) \((\w+)\)", pytest_help, re.MULTILINE)),
        },
        "outputs": {
            name: {"exit": done.returncode, "keys": snapshots.key_types(json.loads(done.stdout))}
            for name, done in outputs.items()
        },
        "result_keys": snapshots.key_types([each.to_dict() for found in results.values() for each in found]),
        "verdicts": {name: list(map(snapshots.verdict, found)) for name, found in results.items()},
        "examples": passed_tests(examples),
    }


def render(value, indent=""):
    """JSON in which a short value stays on one line."""
    text = json.dumps(value)
    if len(text) <= 160 or not isinstance(value, dict | list):
        return text
    inner = indent + " "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {render(item, inner)}" for key, item in value.items()]
    else:
        lines = [inner + render(item, inner) for item in value]
    return text[0] + "\n" + ",\n".join(lines) + "\n" + indent + text[-1]


def main():
    folder = FROZEN / f"release-{rubric.__version__}"
    if (folder / "expected").exists():
        sys.exit(f"{folder.name} is captured already")
    (folder / "stored").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        release = Release(folder, Path(work))
        for store in (store_embedded_votes, store_chat_votes, store_results, store_sheet):
            store(release)
        described = describe(release)
        shutil.copytree(release.stored, folder / "stored", dirs_exist_ok=True)
    (folder / "expected").mkdir()
    for name, value in described.items():
        (folder / "expected" / f"{name}.json").write_text(render(value) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
