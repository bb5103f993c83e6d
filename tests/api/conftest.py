import pytest
from typer.testing import CliRunner

import rubric
from rubric.commands.app import build_app
from tests.helpers import ROOT

INCIDENT = ROOT / "corpora/incident"


@pytest.fixture
def command():
    """Runs the command in this process, which is quicker than `cli`, and returns its standard output."""

    def run(*words):
        done = CliRunner().invoke(
            build_app(words[:1]), list(map(str, words)), env={"COLUMNS": "140"}, catch_exceptions=False
        )
        assert done.exit_code in (0, 3), done.output
        return done.stdout

    return run


@pytest.fixture(scope="session")
def incident():
    judge = rubric.Judge(replay=INCIDENT / "votes.jsonl")
    return rubric.load(INCIDENT).score_many(rubric.read(INCIDENT / "runs.jsonl"), judge)
