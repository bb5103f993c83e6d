"""`rubric calibrate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rubric.commands import judge_flags as flags
from rubric.judging.options import JudgeOptions


@flags.with_judge_flags(without=("labels",))
def run(
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS",
            help="Cases with `text`, `criterion` and `label`, a filled-in label sheet, or a votes file.",
        ),
    ],
    *,
    judging: JudgeOptions,
    fit: Annotated[
        Path | None,
        typer.Option(
            "--fit",
            metavar="PROFILE.toml",
            help="Fit the embedded judge to the labels, and write a profile for `--judge`.",
        ),
    ] = None,
    dry_run: flags.DryRunFlag = False,
    no_probes: Annotated[
        bool, typer.Option("--no-probes", help="Skip the probes: built-in texts that try to trick the judge.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure a judge against labels, or fit the embedded judge."""
    from rubric.support.errors import RubricError
    from rubric.support.files import refuse_to_overwrite_any

    refuse_to_overwrite_any([*judging.written_files, fit], [labels, *judging.read_files])
    if fit is None:
        _measure(labels, judging, dry_run, no_probes, as_json)
    elif no_probes:
        raise RubricError(
            "`--no-probes` cannot be used with `--fit`", "fitting always checks that no probe passes"
        )
    else:
        _fit(labels, fit, judging, dry_run, as_json)


def _fit(labels: Path, target: Path, judging: JudgeOptions, dry_run: bool, as_json: bool) -> None:
    from rubric.analysis.fitting.fit import Fit
    from rubric.commands.console import print_stderr, print_stdout
    from rubric.commands.progress import counting_bar
    from rubric.reports.fitting import render_fit
    from rubric.support import jsontext
    from rubric.support.errors import RubricError

    fit = Fit(labels, target, judging, print_stderr)
    report = fit.plan()
    if fit.has_enough_labels and not dry_run:
        with counting_bar("reading", "questions") as on_progress:
            report = fit.run(on_progress)
    if fit.has_enough_labels:
        print_stdout(jsontext.pretty(report) if as_json else render_fit(report))
        return
    if as_json:
        print_stdout(jsontext.pretty(report))
    else:
        print_stderr(render_fit(report))
    raise RubricError(
        f"no criterion in `{labels}` can be fitted, so `{target}` was not written",
        "label more `pass` and `fail` cases; to pool criteria that differ only in task facts, "
        "add a `template` column",
    )


def _measure(labels: Path, judging: JudgeOptions, dry_run: bool, no_probes: bool, as_json: bool) -> None:
    from rubric.analysis.calibration.cases import read_probes
    from rubric.analysis.calibration.judge_accuracy import judge_cases, measure_accuracy
    from rubric.analysis.calibration.label_sources import read_label_source
    from rubric.commands.console import print_stderr, print_stdout
    from rubric.commands.progress import counting_bar
    from rubric.judging.profile import load_profile
    from rubric.judging.session import open_judge
    from rubric.reports.judge_accuracy import render_calibration
    from rubric.support import jsontext

    cases = read_label_source(labels, print_stderr).cases
    kinds = [] if no_probes else sorted({bool(case.levels) for case in cases})
    probes = [probe for with_levels in kinds for probe in read_probes(with_levels)]
    if (
        not no_probes
        and not judging.only_replays
        and (profile := load_profile(judging.judge, judging.api_base)).fitted
    ):
        from rubric.analysis.fitting.probes import probes_of_profile

        probes = list(dict.fromkeys(probes + probes_of_profile(profile, cases)))
    with open_judge(replace(judging, is_measured=True), print_stderr) as session:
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
