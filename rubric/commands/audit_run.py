"""Runs `rubric audit`: grades the dumps as `score` would, then prints the findings."""

from contextlib import ExitStack, closing
from dataclasses import replace

from rubric.authoring.audit.audit_judge import AuditJudge
from rubric.authoring.audit.finding import AuditContext
from rubric.authoring.audit.indexing import IndexingJob
from rubric.authoring.audit.runner import run_audit
from rubric.commands.console import print_stderr, print_stdout, print_warnings
from rubric.commands.progress import progress_bar
from rubric.commands.score_run import STDOUT, ScoreOptions, coverage, fails_gate, open_engine
from rubric.judging.storage.merging import has_content
from rubric.scoring import local_runner
from rubric.scoring.run import Run, RunJudge
from rubric.scoring.run_summary_text import fault_lines
from rubric.support import jsontext
from rubric.support.errors import RubricError
from rubric.support.files import replacing
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import plan_shards

_NO_CHECKS = {"unreadable_row", "too_many_checks"}


def audit(options: ScoreOptions, min_tries: int) -> int:
    """Returns the exit code."""
    _check_usage(options)
    job = IndexingJob(options.open_job())
    with ExitStack() as stack:
        engine, session = open_engine(options, job, stack, asks_more=True)
        judging = options.judging
        is_new_file = judging.tops_up and judging.replay is not None and not has_content(judging.replay)
        judge = AuditJudge(session, replace(judging, replay=None) if is_new_file else judging)
        # Most findings need no judge, so the default one may be absent, unless the grades are asked for too.
        needs_grades = options.out or options.gates()
        grading_judge = session if needs_grades else judge
        run = _grade(options, job, engine, grading_judge, stack) if options.dumps else None
        job.add_tasks_not_run(has_dumps=bool(options.dumps))
        report = run_audit(AuditContext(job.index, judge, min_tries))
        session.save(coverage(options, run) if run else "partial")
        if options.junit:
            report.write_junit(options.junit, options.rubrics.stem)
    print_stdout(jsontext.pretty(report.to_json()) if options.as_json else report.text())
    if run:
        idle = run.idle_check_warnings() if options.grades_all else []
        print_warnings([*run.read_warnings.lines(), *idle, *fault_lines(run.tally.summary())])
    for line in [] if session.replaying else session.usage().lines():
        print_stderr(line)
    if session.stopped:
        print_stderr(f"error: {session.stopped}")
    if (run is not None and fails_gate(options, run)) or report.findings:
        return 1
    # An episode that has no check records is in no check's rate, so a gate on a check cannot vouch for it.
    has_ungated = run is not None and options.fail_under_checks and run.tally.faults.keys() & _NO_CHECKS
    return 3 if judge.faults or job.index.unjudged or has_ungated else 0


def _check_usage(options: ScoreOptions) -> None:
    if options.out == STDOUT:
        raise RubricError(
            "`audit` prints its findings to stdout, so it cannot use `--out -`", "give `--out` a file name"
        )
    for flag, value in (
        ("--out", options.out),
        ("--fail-under", options.fail_under),
        ("--fail-under-score", options.fail_under_score),
        ("--fail-under-check", options.fail_under_checks or None),
        ("--only", options.only or None),
    ):
        if value is not None and not options.dumps:
            raise RubricError(f"`{flag}` needs a dump to grade")


def _grade(
    options: ScoreOptions, job: IndexingJob, engine: local_runner.Engine, judge: RunJudge, stack: ExitStack
) -> Run:
    read_warnings = ReadWarnings()
    out = stack.enter_context(replacing(options.out)) if options.out else None
    shards = plan_shards(options.dumps, options.reading, read_warnings)
    if options.limit is None and (options.engine == "ray" or (options.jobs or 1) > 1):
        batches = job.batches_from_workers(engine, shards)
    else:
        batches = local_runner.grade_in_process(job, shards, options.limit)
    with progress_bar(options.dumps) as on_progress, closing(batches):
        run = Run(job, read_warnings, on_progress)
        job.score(run, batches, judge, out.write if out else None)
    return run
