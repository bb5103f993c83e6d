"""Runs a command in this process, on a rubric and a dump made for the test."""

import json
import os

import pytest
from typer.testing import CliRunner

from rubric.commands.app import build_app
from tests.grading import episode, reply, user
from tests.helpers import ROOT, write_jsonl

# Votes of the embedded judge on other questions, so that no test loads a model by accident.
NO_VOTES = ("--replay", ROOT / "corpora" / "gates" / "votes.jsonl")
JUDGE_ERRS = pytest.mark.xfail(strict=True, reason="the embedded judge misreads this sentence")
RECORDED_VOTES = ROOT / "tests" / "authoring" / "audit" / "votes.jsonl"


def command(name, *args):
    """A `RubricError` is raised, as it is to `main`."""
    return CliRunner().invoke(build_app((name,)), [name, *map(str, args)], catch_exceptions=False)


def write_rubric(folder, text):
    path = folder / "test.rubric"
    path.write_text(text if text.lstrip().startswith("rubric") else f'rubric "r" {{\n{text}\n}}', "utf-8")
    return path


def audit(folder, text, episodes=(), *flags, judge=NO_VOTES):
    rows = [row | {"id": f"ep-{number}"} for number, row in enumerate(episodes)]
    dumps = [write_jsonl(folder / "runs.jsonl", rows)] if rows else []
    done = command("audit", write_rubric(folder, text), *dumps, *flags, *judge, "--json")
    return json.loads(done.stdout) | {"exit": done.exit_code}


def audit_with_recorded_votes(folder, text, episodes):
    """Replays the embedded judge's real votes, and fails if one of the audit's questions has none.

    To record them again, delete votes.jsonl and run these tests with `RECORD_AUDIT_VOTES=1`.
    """
    if os.environ.get("RECORD_AUDIT_VOTES"):
        new = folder / "new_votes.jsonl"
        audit(
            folder,
            text,
            episodes,
            judge=("--judge", "local", "--record", new),
        )
        header, *votes = new.read_text("utf-8").splitlines(keepends=True)
        if RECORDED_VOTES.exists():
            votes += RECORDED_VOTES.read_text("utf-8").splitlines(keepends=True)[1:]
        RECORDED_VOTES.write_text("".join([header, *sorted(set(votes))]), "utf-8")
    report = audit(folder, text, episodes, judge=("--replay", RECORDED_VOTES))
    assert [gap for gap in report["not_checked"] if "vote missing" in gap["message"]] == []
    return report


def found(report, code, key="findings"):
    return [finding for finding in report[key] if finding["code"] == code]


def told(prompt, task_id="t", task=None, *turns, system=None, **keys):
    opening = [{"role": "system", "content": system}] if system else []
    return episode(
        opening, user(prompt), *turns, reply("Finished."), task_id=task_id, task=task or {}, **keys
    )
