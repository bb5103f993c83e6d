"""Small files are graded in bundles, which must not show in what a run reports."""

import gzip
import json

import pytest

from rubric.cluster import grading
from rubric.judging.options import JudgeOptions
from rubric.scoring.job import open_job
from rubric.scoring.local_runner import grade_in_pool
from rubric.scoring.run import Run
from rubric.support.errors import RubricError
from rubric.transcripts import shards
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from tests.helpers import write_jsonl
from tests.transcripts.helpers import said


def _run(name, *parts):
    return {"id": name, "messages": [said("assistant", ["yes", *parts])]}


def _plan(*dumps):
    return list(shards.plan_shards(list(map(str, dumps)), ReadOptions(), ReadWarnings()))


def test_small_files_share_a_shard_unless_a_worker_must_not_read_them(tmp_path):
    for number in range(600):
        write_jsonl(tmp_path / f"{number:03}.json", [_run(number)])
    (tmp_path / "010.json").write_bytes(gzip.compress(json.dumps(_run(10)).encode()))
    plan = _plan(tmp_path)
    assert [(len(each.parts), each.portable) for each in plan[:2]] == [(10, True), (0, False)]
    assert len(plan) == 5
    assert sum(each.size for each in plan) == sum(path.stat().st_size for path in tmp_path.iterdir())


def test_a_url_is_never_in_a_bundle(tmp_path):
    pytest.importorskip("fsspec")
    path = write_jsonl(tmp_path / "a.json", [_run("a")])
    assert [len(each.parts) for each in _plan(path, path, f"file://{path}", path)] == [2, 0, 0]


def test_results_and_the_order_of_warnings_are_those_of_single_files(tmp_path, monkeypatch):
    (tmp_path / "r.rubric").write_text('rubric "r" { required "a": field_contains(replies.text, "yes") }')
    (folder := tmp_path / "runs").mkdir()
    for number in range(30):
        rows = [_run(number % 11), _run(f"own-{number}", {"type": f"kind-{number // 2}"})]
        write_jsonl(folder / f"{number:02}.jsonl", rows if number % 7 else [])

    def score(jobs):
        job, lines = open_job(tmp_path / "r.rubric", ReadOptions(), JudgeOptions()), []
        run = Run(job, ReadWarnings())
        run.score(grade_in_pool(job, _plan(folder), jobs), None, lines.append)
        return lines, run.warnings()

    bundled = score(1)
    assert len(_plan(folder)) == 1 and score(2) == bundled
    monkeypatch.setattr(shards, "_BUNDLE_BYTES", 0)
    assert len(_plan(folder)) == 30 and score(1) == bundled
    assert sum("duplicate id" in line for line in bundled[1]) == 6


def test_a_ray_worker_names_the_file_of_a_bundle_that_differs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grading.remote_calls, "worker_name", lambda: "the worker")
    monkeypatch.setattr(grading, "_initial_folder", lambda: tmp_path)
    [bundle] = _plan(*(write_jsonl(tmp_path / f"{name}.json", [_run(name)]) for name in "abc"))
    digests = grading._digests(bundle)
    grading._locate_shard(bundle, digests, str(tmp_path))
    write_jsonl(tmp_path / "b.json", [_run("x")])
    with pytest.raises(RubricError, match=r"sees other content in `.*/b\.json`"):
        grading._locate_shard(bundle, digests, str(tmp_path))
