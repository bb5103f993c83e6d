import json
from pathlib import Path

from tests.authoring.audit.helpers import command

MAPS = 'map = { task_id = "qid", reply = "answer", ignore = ["draft", "notes"] }\n'
BASIC = 'rubrics = "rubrics"\ntasks = "tasks.csv"\n' + MAPS
JUDGED = 'rubrics = "judged.rubric"\n' + MAPS


def configure(text):
    Path("rubric.toml").write_text(text, encoding="utf-8")


def statuses(*arguments):
    done = command("score", *arguments, "--out", "-")
    return [json.loads(line)["status"] for line in done.stdout.splitlines()]
