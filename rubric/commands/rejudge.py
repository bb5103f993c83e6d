"""`rubric rejudge`."""

from pathlib import Path
from typing import Annotated

import typer

from rubric.commands import judge_flags as flags
from rubric.commands.dump_flags import Dumps, with_dump_flags
from rubric.commands.rubric_flags import Rubrics
from rubric.judging.options import JudgeOptions
from rubric.transcripts.options import ReadOptions

Sheet = Annotated[
    Path, typer.Option("--labels", metavar="FILE", help="A filled-in label sheet from `rubric label`.")
]
Before = Annotated[
    Path | None,
    typer.Option(
        "--before",
        metavar="RESULTS",
        help="The results to compare with. Default: this judge's verdicts on the old wording.",
    ),
]


@flags.with_judge_flags(without=("labels", "prune"))
@with_dump_flags()
def run(
    rubrics: Rubrics,
    dumps: Dumps,
    sheet: Sheet,
    before: Before = None,
    *,
    reading: ReadOptions,
    judging: JudgeOptions,
    dry_run: flags.DryRunFlag = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Test a reworded criterion or another judge against your labels."""
    from rubric.analysis.calibration.judge_accuracy import ask_all
    from rubric.analysis.calibration.rejudge_plan import distinct_questions, plan_questions
    from rubric.analysis.calibration.rejudging import compare_with_labels, left_out_warnings
    from rubric.analysis.calibration.run_checks import read_checks
    from rubric.commands.console import print_stderr, print_stdout, print_warnings
    from rubric.commands.progress import counting_bar
    from rubric.commands.score_run import ScoreOptions
    from rubric.judging.session import open_judge
    from rubric.judging.storage.labels import read_filled_labels
    from rubric.reports.rejudging import render_rejudging
    from rubric.support import jsontext
    from rubric.support.files import refuse_to_overwrite_any
    from rubric.transcripts.read_warnings import ReadWarnings
    from rubric.transcripts.shards import plan_shards

    refuse_to_overwrite_any(judging.written_files, [sheet, before])
    job, read_warnings = ScoreOptions(rubrics, dumps, reading, judging).open_job(), ReadWarnings()
    shards = plan_shards(dumps, reading, read_warnings)
    episodes = (episode for shard in shards for episode in job.episodes(shard, read_warnings))
    with open_judge(judging, print_stderr) as session:
        plan, left_out = plan_questions(
            job.grader, episodes, read_filled_labels(sheet), read_checks(before) if before else None
        )
        print_warnings(read_warnings.lines())
        if dry_run:
            estimator = session.estimator()
            for question in distinct_questions(plan):
                estimator.add(question, certain=True)
            print_stdout(jsontext.pretty(estimator.to_json()) if as_json else "\n".join(estimator.lines()))
            print_warnings(left_out_warnings(left_out))
            return
        with counting_bar("judging", "questions") as on_progress:
            answers = ask_all(session, distinct_questions(plan), session.concurrency, on_progress)
        session.save("partial")
    report = compare_with_labels(plan, answers, left_out, session.fingerprint)
    print_stdout(jsontext.pretty(report) if as_json else render_rejudging(report))
    print_warnings(report.warnings)
    for line in [*(f"note: {note}" for note in report.notes), *session.usage().lines()]:
        print_stderr(line)
    if session.stopped:
        print_stderr(f"error: {session.stopped}")
    if report.has_errors:
        raise typer.Exit(3)
