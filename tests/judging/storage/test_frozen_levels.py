"""Stored files with levels keep opening. The votes are the embedded judge's; the sheet is model-labelled."""

import shutil

from rubric.judging.storage.cache import VoteCache
from rubric.results.reading import read_results
from tests.helpers import ROOT, read_jsonl, write_jsonl

FROZEN = ROOT / "tests/frozen"
RUBRIC = """rubric "refund" {
  scored "is kind": field_semantic_score(final.text, "Apologises and offers a refund.")
  pass if score >= 0.5
}"""
TEXTS = [
    "I am sorry about that. I can offer you a full refund.",
    "I am sorry about that.",
    "The parcel left on Monday.",
]


def test_the_votes_replay_and_the_labels_override_them(project):
    project.rubric.write_text(RUBRIC)
    write_jsonl(project.dump, [{"messages": [{"role": "assistant", "content": text}]} for text in TEXTS])
    for flags, scores in (((), [1, 0.5, 0]), (("--labels", FROZEN / "labels-1-levels.csv"), [1, 0, 0])):
        assert project.score("--replay", FROZEN / "votes-1-levels.jsonl", *flags).returncode == 0
        assert [result["score"] for result in read_jsonl(project.out)] == scores


def test_the_results_open_whole():
    path = FROZEN / "results-1-levels.jsonl"
    results = list(read_results(path))
    assert [result.to_dict() for result in results] == read_jsonl(path)
    assert "level 2 of 3 (partly)" in results[1].explain()


def test_the_cache_opens(tmp_path):
    cache = VoteCache(shutil.copytree(FROZEN / "cache-1-levels", tmp_path / "cache"), print)
    assert cache.get("b0404d34fb29b7ff48031e32325a5256b25721a8627a7717f9cfc720755dc1bb").level == 2
    cache.close()
