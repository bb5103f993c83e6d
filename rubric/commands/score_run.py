"""Running `rubric score`: opens the engine, the judge and the outputs, and prints the summary."""

import gc
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rubric.commands.console import print_stderr, print_stdout, print_warnings
from rubric.commands.dump_flags import reading_inputs
from rubric.commands.progress import progress_bar
from rubric.judging.counting import BATCH_PENDING
from rubric.judging.options import JudgeOptions
from rubric.judging.replay import ReplayJudge
from rubric.judging.session import JudgeSession, open_judge
from rubric.judging.storage.recorder import Coverage
from rubric.judging.usage import Usage
from rubric.scoring import local_runner
from rubric.scoring.gates import CheckGate, Gates
from rubric.scoring.job import Job, open_job
from rubric.scoring.run import Run
from rubric.scoring.run_summary_text import fault_lines, summary_tables, total_line
from rubric.support import jsontext
from rubric.support.errors import RubricError
from rubric.support.files import refuse_to_overwrite_any, replacing
from rubric.support.garbage_collection import gc_paused
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import plan_shards

if TYPE_CHECKING:
    from rubric.analysis.calibration.override_use import OverrideUse

STDOUT = Path("-")
Listener = Callable[[bytes], object]


@dataclass(frozen=True)
class ScoreOptions:
    """The arguments and flags of `rubric score`, which `rubric audit` takes too."""

    rubrics: Path
    dumps: list[str]
    reading: ReadOptions = field(default_factory=ReadOptions)
    judging: JudgeOptions = field(default_factory=JudgeOptions)
    out: Path | None = None
    junit: Path | None = None
    jobs: int | None = None
    engine: str = "local"
    address: str | None = None
    limit: int | None = None
    only: tuple[str, ...] = ()
    skip_failed: bool = False
    fail_under: float | None = None
    fail_under_score: float | None = None
    fail_under_checks: tuple[str, ...] = ()
    as_json: bool = False

    def __post_init__(self) -> None:
        self.gates()
        if self.engine not in ("local", "ray"):
            raise RubricError(f"unknown engine `{self.engine}`", "the engines are `local` and `ray`")
        if self.address is not None and self.engine != "ray":
            raise RubricError("`--address` works only with Ray", "add `--engine ray`")

    def gates(self) -> Gates:
        """Raises `RubricError` if a gate's flag has a bad value."""
        checks = tuple(map(CheckGate.parse, self.fail_under_checks))
        return Gates(self.fail_under, self.fail_under_score, checks)

    @property
    def grades_all(self) -> bool:
        return self.limit is None and not self.only

    @property
    def only_writes_requests(self) -> bool:
        """Whether `--batch-out` is all that the run was asked for."""
        wants_results = self.out or self.junit or self.gates() or self.judging.batch_in
        return self.judging.batch_out is not None and not wants_results

    def open_job(self, writes_results: bool = True) -> Job:
        with gc_paused():
            job = open_job(
                self.rubrics, self.reading, self.judging, self.only, self.skip_failed, writes_results
            )
            # The modules and the rubrics stay to the end, so the collector need never scan them.
            gc.freeze()
        for warning in job.program.mistakes:
            print_stderr(f"{warning}\n")
        self.gates().check_usage(job.grader)
        inputs = [*map(Path, self.dumps), *(file.source.path for file in job.program.files)]
        inputs += [*reading_inputs(self.reading), *self.judging.read_files]
        refuse_to_overwrite_any(
            [None if self.out == STDOUT else self.out, self.junit, *self.judging.written_files], inputs
        )
        return job


def score(options: ScoreOptions, listener: Listener | None = None, tables: bool = True) -> int:
    """Score the dumps and return the exit code. `listener` is called with each result's line."""
    has_reader = any((options.out, options.junit, listener, options.judging.labels))
    job, read_warnings = options.open_job(writes_results=has_reader), ReadWarnings()
    with ExitStack() as stack:
        engine, judge = open_engine(options, job, stack)
        writers = _open_writers(options, stack) + ([listener] if listener else [])
        overrides = _watch_overrides(judge)
        writers += [overrides.add_line] if overrides else []
        run = Run(job, read_warnings, stack.enter_context(progress_bar(options.dumps)))
        batches = stack.enter_context(
            closing(engine(job, plan_shards(options.dumps, options.reading, read_warnings)))
        )
        run.score(batches, judge, writers[0] if len(writers) == 1 else partial(_write_to_all, writers))
        if not run.read:
            hint = (
                "`--only` takes a glob that matches a check's name, a task id or an episode id"
                if options.only
                else None
            )
            raise RubricError("there are no episodes to score", hint)
        judge.save(coverage(options, run))
    warnings = _warnings(options, run, overrides)
    if options.only_writes_requests and BATCH_PENDING in run.tally.faults:
        _summarise_requests(options, run, judge.usage(), warnings)
        return 0
    _summarise(options, run, judge, tables, warnings)
    return _exit_code(options, run)


def coverage(options: ScoreOptions, run: Run) -> Coverage:
    """Whether every question was asked. Any error but an agent's crash may have prevented one."""
    is_whole = options.grades_all and not options.skip_failed
    return "complete" if is_whole and run.tally.faults.keys() <= {"run_error"} else "partial"


def dry_run(options: ScoreOptions) -> None:
    job, read_warnings = options.open_job(writes_results=False), ReadWarnings()
    with ExitStack() as stack:
        engine, judge = open_engine(options, job, stack)
        batches = stack.enter_context(
            closing(engine(job, plan_shards(options.dumps, options.reading, read_warnings)))
        )
        run = Run(job, read_warnings)
        estimator = run.estimate(batches, judge)
        print_warnings(read_warnings.lines())
        if options.as_json:
            print(jsontext.pretty({"episodes": run.read, **estimator.to_json()}))
        else:
            print_stdout("\n".join(estimator.lines()))


def open_engine(
    options: ScoreOptions, job: Job, stack: ExitStack, asks_more: bool = False
) -> tuple[local_runner.Engine, JudgeSession]:
    """Open the engine and the judge. `asks_more` opens a judge even if no check needs one."""
    engine: local_runner.Engine = partial(local_runner.grade_in_pool, jobs=options.jobs)
    wrap_voter = None
    if options.engine == "ray":
        from rubric.cluster.engine import open_cluster

        cluster = stack.enter_context(open_cluster(options.address, options.jobs, print_stderr))
        engine, wrap_voter = cluster.engine, cluster.wrap_voter
    if options.limit is not None:
        engine = partial(local_runner.grade_in_process, limit=options.limit)
    if not (asks_more or job.grader.needs_judge) and options.judging == JudgeOptions():
        return engine, JudgeSession(ReplayJudge())
    return engine, stack.enter_context(
        job.replay_judge or open_judge(options.judging, print_stderr, wrap_voter)
    )


def _open_writers(options: ScoreOptions, stack: ExitStack) -> list[Listener]:
    writers: list[Listener] = []
    if options.out == STDOUT:
        writers.append(sys.stdout.buffer.write)
    elif options.out:
        writers.append(stack.enter_context(replacing(options.out)).write)
    if options.junit:
        from rubric.results.junit import open_junit

        writers.append(stack.enter_context(open_junit(options.junit, options.rubrics.stem)).add_results)
    return writers


def _write_to_all(writers: list[Listener], line: bytes) -> None:
    for write in writers:
        write(line)


def _watch_overrides(judge: JudgeSession) -> "OverrideUse | None":
    if judge.labels is None:
        return None
    from rubric.analysis.calibration.override_use import OverrideUse

    return OverrideUse(judge.labels)


def _warnings(options: ScoreOptions, run: Run, overrides: "OverrideUse | None") -> list[str]:
    warnings = run.warnings(options.grades_all)
    if run.job.grader.partial:
        warnings.append("`--only` left checks out, so statuses and scores cover only part of the rubric")
    if overrides:
        warnings += overrides.warnings(is_selection=not options.grades_all)
    return warnings


def _summarise(
    options: ScoreOptions, run: Run, judge: JudgeSession, tables: bool, warnings: list[str]
) -> None:
    show = print_stderr if options.out == STDOUT else print_stdout
    # Each worker replays on its own, so the total has to be counted from the results.
    usage = run.tally.replayed if judge.replaying else judge.usage()
    summary = run.tally.summary()
    if options.as_json:
        show(jsontext.pretty({**summary, "judge": usage.to_json(), "warnings": warnings}))
    else:
        lines = [summary_tables(summary), ""] if tables else []
        show("\n".join([*lines, total_line(summary), *usage.lines()]))
    print_warnings(warnings + fault_lines(summary))
    if judge.stopped:
        print_stderr(f"error: {judge.stopped}")


def _summarise_requests(options: ScoreOptions, run: Run, usage: Usage, warnings: list[str]) -> None:
    """Leaves the rates out, since they mean nothing before the replies are in."""
    if options.as_json:
        print_stdout(jsontext.pretty({"episodes": run.read, "judge": usage.to_json(), "warnings": warnings}))
    else:
        print_stdout("\n".join(usage.lines()))
    summary = run.tally.summary()
    summary["faults"] = [fault for fault in summary["faults"] if fault["code"] != BATCH_PENDING]
    print_warnings(warnings + fault_lines(summary))


def _exit_code(options: ScoreOptions, run: Run) -> int:
    has_failed = fails_gate(options, run)
    return 3 if run.tally.faults else int(has_failed)


def fails_gate(options: ScoreOptions, run: Run) -> bool:
    """Whether the run fails one of its gates. Prints a message for each gate that it fails."""
    failures = list(options.gates().failures(run.tally))
    # `--out` may name a pipe or a device, which `rubric explain` could not read again.
    results = options.out if options.out and options.out != STDOUT and options.out.is_file() else None
    for failure in failures:
        print_stderr(failure.text(results, names_models=len(run.tally.models) > 1))
    return bool(failures)
