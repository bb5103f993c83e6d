import json
from pathlib import Path

from typer.testing import CliRunner

from rubric.commands.app import build_app

MAPS = 'map = { task_id = "qid", reply = "answer", ignore = ["draft", "notes"] }\n'
BASIC = 'rubrics = "rubrics"\ntasks = "tasks.csv"\n' + MAPS
JUDGED = 'rubrics = "judged.rubric"\n' + MAPS


def configure(text):
    Path("rubric.toml").write_text(text, encoding="utf-8")


def run(*words):
    return CliRunner().invoke(build_app(words[:1]), list(map(str, words)), catch_exceptions=False)


def statuses(*arguments):
    done = run("score", *arguments, "--out", "-")
    return [json.loads(line)["status"] for line in done.stdout.splitlines()]
