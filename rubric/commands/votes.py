"""`rubric votes`."""

from pathlib import Path
from typing import Annotated

import typer


def run(
    file: Annotated[Path, typer.Argument(metavar="VOTES", help="A votes file, written by `--record`.")],
    other: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[OTHER]...", help="A second votes file to compare it with, or more to merge."
        ),
    ] = None,
    merge: Annotated[
        Path | None,
        typer.Option(
            "--merge",
            "--out",
            "-o",
            metavar="FILE",
            help="Merge the files into this one. They must be from the same judge.",
        ),
    ] = None,
    limit: Annotated[
        int, typer.Option("--limit", metavar="N", min=0, help="Show at most N questions in each list.")
    ] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every question listed.")] = False,
) -> None:
    """Summarise a votes file, compare two, or merge several."""
    from rubric.analysis.calibration.votes import compare_votes, summarize_votes
    from rubric.commands.console import print_stderr, print_stdout
    from rubric.judging.storage.merging import merge_files
    from rubric.judging.storage.votes_file import read_votes
    from rubric.reports.votes import render_votes_comparison, render_votes_summary
    from rubric.support import jsontext
    from rubric.support.display import plural
    from rubric.support.errors import RubricError

    if merge is not None:
        summary = summarize_votes(merge_files([file, *(other or ())], merge))
        counts = f"{plural(summary.questions, 'question')} and {plural(summary.votes, 'vote')}"
        print_stdout(jsontext.pretty(summary) if as_json else f"`{merge}` has {counts} of `{summary.judge}`")
    elif other and len(other) > 1:
        raise RubricError("only two votes files can be compared", "to merge them, add `--merge FILE`")
    elif not other:
        summary = summarize_votes(read_votes(file))
        print_stdout(jsontext.pretty(summary) if as_json else render_votes_summary(summary, limit))
    else:
        comparison = compare_votes(read_votes(file), read_votes(other[0]))
        if not comparison.n:
            print_stderr("warning: the files share no question; record both from the same rubric and dump")
        print_stdout(jsontext.pretty(comparison) if as_json else render_votes_comparison(comparison, limit))
