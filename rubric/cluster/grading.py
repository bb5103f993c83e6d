"""Grades shards as Ray tasks. Grading has no side effects, so Ray may retry a task whose worker was lost."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256
from pathlib import Path

from rubric.cluster import job_serialization, remote_calls
from rubric.cluster.credentials import location_has_credential
from rubric.inputs.locations import open_bytes, size_of
from rubric.inputs.streams import chunks_of
from rubric.scoring.job import Batch, Job
from rubric.scoring.local_runner import Batches, grade_in_order
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.transcripts.shards import Shard

_RETRIES = 3
_SHARE_DUMP_HELP = "put the dump at the same path on every machine, or name it by a URL such as `s3://…`"


def grade_on_workers(
    job: Job, shards: Iterable[Shard], jobs: int | None, notify: Callable[[str], None]
) -> Batches:
    import ray

    task = ray.remote(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")(
        remote_calls.make_dispatcher()
    )
    cpus, folder = int(ray.cluster_resources().get("CPU", 0)), str(Path.cwd())
    if not cpus:
        notify("note: the cluster has no CPU yet, so grading waits for a worker to join")

    # Deferred until the first shard, so that a bad `--tasks` file is reported by the code that makes shards.
    @cache
    def job_reference() -> object:
        return ray.put(job_serialization.serialize_job(job))

    def submit(shard: Shard) -> Callable[[], list[Batch]]:
        call = remote_calls.serialize_call(_grade, shard, _digests(shard), folder)
        # Inside a list, the job is fetched only by a worker that does not have it yet.
        return partial(_collect, task.remote(call, [job_reference()]), shard)

    ahead = jobs - 1 if jobs else 2 * max(cpus, 1)
    yield from grade_in_order(job, map(_local_if_secret, shards), submit, ahead)


def _local_if_secret(shard: Shard) -> Shard:
    return replace(shard, portable=False) if location_has_credential(shard.location) else shard


def _collect(reference: object, shard: Shard) -> list[Batch]:
    import ray

    try:
        with remote_calls.translate_worker_errors():
            batches: list[Batch] = ray.get(reference)
    except ray.exceptions.RayError as error:
        raise RubricError(
            f"the cluster could not grade `{shard.location}` from line {shard.line}: {one_line(str(error))}",
            "if memory ran out, try a lower `--jobs`; Ray's logs on the workers say more",
        ) from None
    return batches


def _digests(shard: Shard) -> list[bytes]:
    return list(map(_digest, shard.parts or [shard]))


def _digest(shard: Shard) -> bytes:
    digest = sha256()
    with open_bytes(shard.location) as stream:
        stream.seek(shard.start)
        # A shard without a format is read to the file's end, so a longer file has to differ.
        for chunk in chunks_of(stream, shard.size if shard.format else shard.size + 1):
            digest.update(chunk)
    for location in shard.other_locations:
        with open_bytes(location) as stream:
            for chunk in chunks_of(stream):
                digest.update(chunk)
    return digest.digest()


# The rest runs on workers.


def _grade(
    shard: Shard, digests: list[bytes], driver_folder: str, job_reference: list[object]
) -> list[Batch]:
    _locate_shard(shard, digests, driver_folder)
    with remote_calls.errors_naming_worker():
        job = _load_job(*job_reference)
    return list(job.batches(shard))


@cache
def _load_job(reference: object) -> Job:
    import ray

    return job_serialization.deserialize_job(ray.get(reference))


@cache
def _initial_folder() -> Path:
    return Path.cwd()


def _locate_shard(shard: Shard, digests: list[bytes], driver_folder: str) -> None:
    """Change to a folder where the paths have the driver's bytes. Results cite them, so they are kept."""
    problems = []
    for folder in (driver_folder, _initial_folder()):
        with suppress(OSError):
            os.chdir(folder)
        if not (problem := next(filter(None, map(_mismatch, shard.parts or [shard], digests)), None)):
            return
        problems.append(problem)
    raise RubricError(f"{remote_calls.worker_name()} {problems[0]}", _SHARE_DUMP_HELP)


def _mismatch(shard: Shard, digest: bytes) -> str | None:
    """Return how what this worker sees of a shard differs from what the driver saw, if it does."""
    try:
        if size_of(shard.location) is not None and _digest(shard) == digest:
            return None
    except RubricError as error:
        return error.message
    others = " or the files read with it" * bool(shard.other_locations)
    return f"sees other content in `{shard.location}`{others} than this machine does"
