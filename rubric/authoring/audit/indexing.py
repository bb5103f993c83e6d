"""Fills an `AuditIndex`: from dumps while they are graded, and from tasks that no episode ran."""

from collections.abc import Callable, Generator, Iterable, Iterator

from rubric.authoring.audit.audit_index import AuditIndex
from rubric.model.episode import Episode, UnreadableRow
from rubric.scoring import local_runner
from rubric.scoring.job import Batch, Job
from rubric.scoring.run import Run, RunJudge
from rubric.scoring.run_summary_text import fault_lines
from rubric.support.errors import RubricError
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import Shard
from rubric.transcripts.tasks import read_tasks


class IndexingJob(Job):
    """A job that adds each episode and each result to `index`."""

    def __init__(self, job: Job) -> None:
        if job.grader.partial:
            raise RubricError(
                "an audit cannot be limited to some of the checks", "give `--only` a task id or an episode id"
            )
        super().__init__(job.program, job.reading, job.replay, job.only)
        self.rulebook = job.rulebook
        self.index = AuditIndex(job.rulebook)
        self.dead_paths = self.index.dead_paths
        self._has_workers = False

    def episodes(self, shard: Shard, read_warnings: ReadWarnings) -> Iterator[Episode | UnreadableRow]:
        episodes = super().episodes(shard, read_warnings)
        return episodes if self._has_workers and shard.portable else self._indexed(episodes)

    def batches(self, shard: Shard, limit: int | None = None) -> Iterator[Batch]:
        """In small batches, so that a whole shard's results are not held beside the index."""
        if limit is not None:
            return super().batches(shard, limit)
        read_warnings = ReadWarnings()
        return self.batches_of(self.episodes(shard, read_warnings), read_warnings, size=shard.size)

    def batches_from_workers(
        self, engine: local_runner.Engine, shards: Iterable[Shard]
    ) -> Generator[Batch, None, None]:
        """Workers cannot reach the index, so each shard that they grade is read again in this process."""
        return engine(self, self._read_again(shards))

    def score(
        self, run: Run, batches: Iterable[Batch], judge: RunJudge, write: Callable[[bytes], object] | None
    ) -> None:
        """Finishes grading the batches. `write`, if given, gets each result's line."""

        def add_result(line: bytes) -> None:
            self.index.add_result(line)
            if write:
                write(line)

        run.score(batches, judge, add_result)
        if not self.index.episodes:
            first_fault = next(iter(fault_lines(run.tally.summary())), None)
            raise RubricError("there is no readable episode to audit", first_fault)

    def add_tasks_not_run(self, has_dumps: bool) -> None:
        """Adds the rest of the tasks file. With no tasks file and no dump, each rubric's globs are used."""
        if self.only:
            return
        if self.reading.tasks:
            for task_id, facts in read_tasks(self.reading.tasks).items():
                self.index.add_task_without_episode(task_id, facts)
        elif not has_dumps:
            for rubric in self.program.rubrics:
                for glob in rubric.globs or ["*"]:
                    self.index.add_task_without_episode(glob, None)

    def _read_again(self, shards: Iterable[Shard]) -> Iterator[Shard]:
        self._has_workers = True
        for shard in shards:
            yield shard
            for _ in self._indexed(super().episodes(shard, ReadWarnings())) if shard.portable else ():
                pass

    def _indexed(self, episodes: Iterable[Episode | UnreadableRow]) -> Iterator[Episode | UnreadableRow]:
        for episode in episodes:
            if isinstance(episode, Episode):
                self.index.add_episode(episode)
            yield episode
