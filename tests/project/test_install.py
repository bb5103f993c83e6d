"""Installed outside the checkout, the command finds its grammar and its prompts."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT
from tests.project.manual import PACKAGED, copy_from_project
from tests.scripted_server import ScriptedServer, vote

pytestmark = pytest.mark.slow

pytest.importorskip("hatchling", reason="building the wheel needs the `test` extra")
# The dependencies and the build backend come from this environment, so that no index is needed.
PIP_FLAGS = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", *PIP_FLAGS, "--wheel-dir", folder, ROOT)
    [built] = folder.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(built).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"rubric"}
    return built


def git_url(folder):
    folder.mkdir()
    copy_from_project(PACKAGED, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run("git", *identity, *words, cwd=folder)
    return f"rubric-engine[pandas] @ git+file://localhost{folder}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_scores_with_a_live_judge(source, tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", *PIP_FLAGS, "--target", site, source(tmp_path / "source"))
    shutil.copytree(ROOT / "corpora/incident", tmp_path / "incident")
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    homes = run(
        sys.executable, "-c", "from rubric.support.resources import *; print(GRAMMAR, JUDGES)", **elsewhere
    )
    assert homes.split() == [str(site / "rubric/grammar"), str(site / "rubric/judges")]
    with ScriptedServer(lambda _: vote("pass")) as server:
        summary = run(
            site / "bin/rubric", "score", "incident", "incident/runs.jsonl", *server.flags, **elsewhere
        )
    assert "48 episodes: 22 pass" in summary
    assert server.count > 0
