"""The frozen releases, and how to run what they hold.

A folder tests/frozen/release-VERSION has:

    release.toml   the rubrics to score and the commands to run
    inputs/        what a user of the release wrote: rubrics, dumps, plugins, profiles
    stored/        what the release wrote: results, votes, caches, episodes, a label sheet
    expected/      snapshots of the release's interface and behaviour

capture.py writes the last two. Once the release is out, its folder never changes.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest

import rubric
from tests.helpers import ROOT, cli, read_jsonl

FROZEN = ROOT / "tests/frozen"
FOLDERS = sorted(FROZEN.glob("release-*"))


def manifest(folder):
    return tomllib.loads((folder / "release.toml").read_text(encoding="utf-8"))


class Release:
    """A release's files, copied to the scratch folder `work` so that no test can change them."""

    def __init__(self, folder, work):
        self.folder = folder
        self.work = work
        self.stored = work / "stored"
        self.manifest = manifest(folder)
        shutil.copytree(folder / "inputs", work, dirs_exist_ok=True)
        shutil.copytree(folder / "stored", self.stored)

    def expected(self, name):
        return json.loads((self.folder / "expected" / f"{name}.json").read_bytes())

    def cli(self, command, env=None):
        env = {"RUBRIC_CACHE": str(self.work / "empty-cache"), "OPENBLAS_NUM_THREADS": "1", **(env or {})}
        return cli(*shlex.split(command), cwd=self.work, env=env)

    def python(self, command, env=None):
        env = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
        arguments = [sys.executable, *shlex.split(command)]
        return subprocess.run(arguments, cwd=self.work, env=env, capture_output=True, text=True, timeout=300)

    def pytest(self, arguments):
        command = f"-m pytest -p rubric -p no:cacheprovider --strict-config -rA {arguments}"
        return self.python(command, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""})

    def score(self, path, dump, judge, plugins=()):
        rubrics = rubric.load(self.work / path, plugins=[self.work / plugin for plugin in plugins])
        return [rubrics.score(episode, judge=judge) for episode in read_jsonl(self.work / dump)]

    def replay(self, name):
        """The results of one of the manifest's rubrics."""
        with rubric.Judge(replay=self.stored / "votes.jsonl") as judge:
            return self.score(judge=judge, **self.manifest["rubrics"][name])

    def ask_questions(self, judge):
        return self.score("questions/questions.rubric", "questions/runs.jsonl", judge)


def with_corrected_steps(released, result):
    """If the wanted tool was never called, 0.1.0 gave an unrelated call's step. See docs/upgrading.md."""
    checks = [
        [name, status, code, [] if (check.closest or "").startswith("only calls to ") else steps]
        for (name, status, code, steps), check in zip(released["checks"], result.checks, strict=True)
    ]
    return released | {"checks": checks}


def passed_tests(done):
    return sorted(re.findall(r"^PASSED (.+)$", done.stdout, re.MULTILINE))


def each_entry(table):
    """Runs a test, as `folder` and `name`, on each entry of this table in every release's manifest."""
    cases = [
        pytest.param(folder, name, id=f"{folder.name}-{name}")
        for folder in FOLDERS
        for name in manifest(folder)[table]
    ]
    return pytest.mark.parametrize(("folder", "name"), cases)
