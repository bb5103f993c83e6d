"""`rubric calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from rubric.commands import judge_flags as flags
from rubric.judging.options import JudgeOptions


@flags.with_judge_flags(without=("labels",))
def run(
    labels: Annotated[
        Path, typer.Argument(metavar="LABELS", help="JSON Lines or CSV with `text`, `criterion` and `label`.")
    ],
    *,
    judging: JudgeOptions,
    dry_run: flags.DryRunFlag = False,
    no_probes: Annotated[bool, typer.Option("--no-probes", help="Skip the built-in probes.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure a judge against labelled cases."""
    from rubric.analysis.calibration.cases import read_cases, read_probes
    from rubric.analysis.calibration.judge_accuracy import judge_cases, measure_accuracy
    from rubric.commands.console import print_stderr, print_stdout
    from rubric.commands.progress import counting_bar
    from rubric.judging.session import open_judge
    from rubric.reports.judge_accuracy import render_calibration
    from rubric.support import jsontext
    from rubric.support.files import refuse_to_overwrite_any

    refuse_to_overwrite_any(judging.written_files, [labels, *judging.read_files])
    cases = read_cases(labels)
    kinds = [] if no_probes else sorted({bool(case.levels) for case in cases})
    probes = [probe for with_levels in kinds for probe in read_probes(with_levels)]
    with open_judge(judging, print_stderr) as session:
        if dry_run:
            estimator = session.estimator()
            for question in filter(None, (case.question for case in cases + probes)):
                estimator.add(question, certain=True)
            print_stdout(jsontext.pretty(estimator.to_json()) if as_json else "\n".join(estimator.lines()))
            return
        with counting_bar("judging", "questions") as on_progress:
            judged = judge_cases(session, cases + probes, session.concurrency, on_progress)
        session.save("complete")
    report = measure_accuracy(judged[: len(cases)], judged[len(cases) :], session.fingerprint)
    print_stdout(jsontext.pretty(report) if as_json else render_calibration(report))
    for line in session.usage().lines():
        print_stderr(line)
    if session.stopped:
        print_stderr(f"error: {session.stopped}")
    if report.has_errors:
        raise typer.Exit(3)
