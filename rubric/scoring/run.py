"""The main process of a run: it merges batches, asks the live judge, and writes results in input order."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Protocol

from rubric.judging.session import JudgeSession
from rubric.model.judgement import JudgeProtocol
from rubric.scoring.grading import Grading, PartlyGraded
from rubric.scoring.idle_checks import IdleCheckFinder
from rubric.scoring.job import Batch, Job
from rubric.scoring.tally import RunTally
from rubric.transcripts.dump_summary import DumpSummary
from rubric.transcripts.duplicates import DuplicateIdDetector
from rubric.transcripts.read_warnings import ReadWarnings

if TYPE_CHECKING:
    from rubric.judging.estimate import Estimator

# While one episode waits for a retry, this many later results may queue behind it.
_MAX_QUEUED = 10_000


class RunJudge(JudgeProtocol, Protocol):
    """A judge that also says whether it replays votes, and how many calls it makes at once."""

    @property
    def replaying(self) -> bool: ...

    @property
    def concurrency(self) -> int: ...


class Run:
    """`read` and `written` count episodes. `on_progress` is called as they and `bytes_read` grow."""

    def __init__(
        self, job: Job, read_warnings: ReadWarnings, on_progress: Callable[["Run"], None] = lambda _: None
    ) -> None:
        self.job = job
        self.read_warnings = read_warnings
        self.tally = RunTally()
        self.dump_summary = DumpSummary()
        self.read = self.written = self.bytes_read = 0
        self._on_progress = on_progress
        self._idle_checks = IdleCheckFinder()
        self._duplicates = DuplicateIdDetector(read_warnings)

    def score(self, batches: Iterable[Batch], judge: RunJudge, write: Callable[[bytes], object]) -> None:
        """Pass each result to `write`, as its line of JSON."""
        if self.job.grader.needs_judge and not judge.replaying:
            from rubric.support.concurrency import run_blocking

            run_blocking(self.ascore(batches, judge, write))
            return
        for batch in batches:
            self._merge(batch)
            for line in batch.results:
                assert isinstance(line, bytes)
                write(line)
            self.written = self.read
            self._on_progress(self)

    def estimate(self, batches: Iterable[Batch], judge: JudgeSession) -> "Estimator":
        """Estimate the judge's cost. Only a check's first question is certain: its answer may settle it."""
        estimator = judge.estimator()
        for batch in batches:
            self._merge(batch)
            for waiting in (item for item in batch.results if not isinstance(item, bytes)):
                grading = self.job.grader.resume(waiting)
                grading.recall(judge)
                for question, certain in grading.open_questions():
                    estimator.add(question, certain)
        return estimator

    def warnings(self, grades_all: bool = True) -> list[str]:
        """The readers' warnings and, if every episode and check was graded, the warnings about checks."""
        of_checks = self.idle_check_warnings() + self.dead_path_warnings() if grades_all else []
        return self.read_warnings.lines() + of_checks

    def dead_path_warnings(self) -> list[str]:
        """Warnings about the names that the checks use and that no episode of the run had."""
        return self.job.dead_paths.warnings(self.dump_summary, {key.at for key in self.tally.checks})

    def idle_check_warnings(self) -> list[str]:
        """Warnings about a run with no call, and about rubrics that applied to no episode."""
        return self._idle_checks.warnings(self.job.rulebook, self.tally)

    def _merge(self, batch: Batch) -> None:
        self.tally.merge(batch.tally, self.read)
        if batch.dump_summary:
            self.dump_summary.merge(batch.dump_summary)
        for episode_id, source in batch.ids_and_sources:
            self._duplicates.add(episode_id, source, batch.read_warnings)
        self.read_warnings.merge(batch.read_warnings)
        self._idle_checks.merge(batch.idle_checks)
        self.read += len(batch.results)
        self.bytes_read += batch.bytes_read

    async def ascore(
        self, batches: Iterable[Batch], judge: RunJudge, write: Callable[[bytes], object]
    ) -> None:
        """The same as `score`, from async code."""
        import asyncio

        slots = asyncio.Semaphore(2 * judge.concurrency)
        queue: deque[bytes | asyncio.Task[bytes]] = deque()

        async def grade_with_judge(waiting: Grading | PartlyGraded, position: int) -> bytes:
            try:
                grading = self.job.grader.resume(waiting)
                await grading.consult(judge)
            finally:
                slots.release()
            return self.job.finish(grading, self.tally, position)

        async def write_ready(max_queued: int) -> None:
            while queue and (len(queue) > max_queued or isinstance(queue[0], bytes) or queue[0].done()):
                head = queue[0]
                write(head if isinstance(head, bytes) else await head)
                queue.popleft()
                self.written += 1
                self._on_progress(self)

        try:
            for batch in batches:
                self._merge(batch)
                self._on_progress(self)
                for position, item in enumerate(batch.results, self.read - len(batch.results)):
                    if isinstance(item, bytes):
                        queue.append(item)
                    else:
                        await slots.acquire()
                        queue.append(asyncio.create_task(grade_with_judge(item, position)))
                    await asyncio.sleep(0)
                    await write_ready(_MAX_QUEUED)
            await write_ready(0)
        finally:
            tasks = [task for task in queue if not isinstance(task, bytes)]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
