"""`rubric label`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

_DEFAULT_SAMPLE_SIZE = 100


def run(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="A results file from `rubric score --out`.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="Write the label sheet to this file instead of stdout."
        ),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(
            "--sample",
            "-n",
            metavar="N",
            min=1,
            help=f"How many judged checks to sample. Default: {_DEFAULT_SAMPLE_SIZE}.",
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option("--seed", metavar="N", help="The random seed of the sample. Default: 0.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            "--labels",
            metavar="FILE",
            help="Read this filled-in label sheet, and print corrected pass rates and disagreements.",
        ),
    ] = None,
    by_model: Annotated[
        bool, typer.Option("--by-model", help="With `--labels`, report each model separately.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With `--labels`, print JSON.")] = False,
) -> None:
    """Sample judged checks to label, or correct pass rates with labels."""
    from rubric.support.errors import RubricError

    if labels is None:
        if by_model or as_json:
            flag = "--by-model" if by_model else "--json"
            raise RubricError(
                f"`{flag}` needs `--labels`",
                "draw a label sheet with `--out`, fill it in, and pass it to `--labels`",
            )
        _write_sheet(results, out, sample or _DEFAULT_SAMPLE_SIZE, seed or 0)
    elif (out, sample, seed) != (None, None, None):
        raise RubricError(
            "`--labels` reads a label sheet, while `--out`, `--sample` and `--seed` draw one",
            "use one or the other",
        )
    else:
        _print_corrected_rates(results, labels, by_model, as_json)


def _write_sheet(results: Path, out: Path | None, size: int, seed: int) -> None:
    from rubric.analysis.calibration import label_sheet
    from rubric.analysis.calibration.run_checks import read_checks
    from rubric.commands.console import print_stderr
    from rubric.support.display import plural
    from rubric.support.errors import RubricError
    from rubric.support.files import refuse_to_overwrite, replacing

    refuse_to_overwrite(out, [results])
    sample, total = label_sheet.sample_checks(read_checks(results), size, seed)
    if not sample:
        raise RubricError(
            f"`{results}` has no judged check",
            "only `field_semantic_match` and `field_semantic_score` ask a judge",
        )
    data, questions = label_sheet.render_sheet(sample)
    if out is None:
        sys.stdout.buffer.write(data)
    else:
        label_sheet.refuse_to_overwrite_labels(out)
        with replacing(out) as stream:
            stream.write(data)
    print_stderr(
        f"drew {len(sample):,} of {plural(total, 'judged check')}: {plural(questions, 'question')} to label"
    )
    print_stderr(
        "in the `label` column, write `pass` where the text meets the criterion and `fail` where it does not"
    )
    if any(check.has_levels for check in sample):
        print_stderr("in a row with `levels`, write the level's name instead, or its number from 1")
    print_stderr(f"then run `rubric label {results} --labels {out or 'FILE'}`")


def _print_corrected_rates(results: Path, labels: Path, by_model: bool, as_json: bool) -> None:
    from rubric.analysis.calibration.correction import correct_pass_rates
    from rubric.analysis.calibration.run_checks import read_checks
    from rubric.commands.console import print_stdout, print_warnings
    from rubric.judging.storage.labels import read_filled_labels
    from rubric.reports.calibration import render_corrections
    from rubric.support import jsontext

    report = correct_pass_rates(read_checks(results), read_filled_labels(labels), by_model)
    print_stdout(jsontext.pretty(report) if as_json else render_corrections(report))
    print_warnings(report.warnings)
