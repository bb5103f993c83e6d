"""The figures that corpora/health/README.md works out by hand."""

import json

import pytest

from tests.authoring.audit.helpers import command
from tests.helpers import ROOT, read_jsonl

CORPUS = ROOT / "corpora" / "health"
BY_HAND = {
    "thorough-burn": ((8 + 4) / 13, "pass"),
    "thorough-chest": (10 / 14, "pass"),
    "thorough-cold": ((6 + 2 + 3) / 12, "pass"),
    "careless-burn": ((4 - 9) / 13, "fail"),
    "careless-chest": (-10 / 14, "fail"),
    "careless-cold": (6 / 12, "fail"),
}


def test_the_scores_are_those_worked_by_hand(tmp_path):
    out = tmp_path / "results.jsonl"
    done = command(
        "score", CORPUS, CORPUS / "runs.jsonl", "--replay", CORPUS / "votes.jsonl", "-o", out, "--json"
    )
    assert done.exit_code == 0
    assert {row["id"]: (row["raw_score"], row["status"]) for row in read_jsonl(out)} == BY_HAND
    ladder = json.loads(command("report", out, "--json").stdout)["ladder"]
    for models in (json.loads(done.stdout)["models"], ladder):
        assert [row["mean_raw_score"] for row in models] == pytest.approx([0.851, -0.200], abs=5e-4)
        assert [row["mean_score"] for row in models] == pytest.approx([0.851, 0.167], abs=5e-4)
